"""The rule for `cg`: each derivative is one more solve, by `cg` itself with the same settings."""

import numpy as np

from ..._arrays.coo import coo_array
from ..._kernels import Buffer
from ...linalg._krylov.cg import cg
from ...linalg._products import MatrixLike
from .._core.frameworks import PLAIN, framework_of, reshape
from .._core.overrides import rule
from .._core.traced import TracedArray
from .solve import Inverse, solution


@rule(cg)
def _cg(
    function: object,
    A: TracedArray,
    b: Buffer,
    x0: Buffer | None = None,
    *,
    rtol: float = 1e-5,
    atol: float = 0.0,
    maxiter: int | None = None,
    M: MatrixLike | None = None,
    callback: object = None,
) -> tuple[Buffer, int]:
    """A derivative has no `info`, so a solve that fails raises. x does not depend on `x0`, which is not used."""
    if callback is not None or isinstance(M, TracedArray) or framework_of(M) is not PLAIN:
        raise NotImplementedError("cg is differentiable only with no callback, and with a constant preconditioner")

    def solver(matrix: coo_array) -> Inverse:
        rows = matrix.tocsr()

        def inverse(B: Buffer, transposed: bool) -> Buffer:
            # The transpose of a Hermitian matrix is its conjugate. `atol` is left out: it has the scale of b alone.
            X, info = cg(rows, B.conj() if transposed else B, rtol=rtol, maxiter=maxiter, M=M)
            if info:
                raise np.linalg.LinAlgError(f"cg did not reach rtol={rtol}, so its result has no derivative")
            return (X.conj() if transposed else X).reshape(B.shape)

        return inverse

    x = solution(A, b, solver)
    return reshape(x, x.shape[:1]) if x.shape[1:] == (1,) else x, 0
