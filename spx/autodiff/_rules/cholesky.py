"""The rules for `cholesky`. A solve is the `solve` primitive, and the derivative of log det A is inv(A).T.

Only the entries of the inverse where A has entries are needed, and the factor gives those at about its own cost.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..._arrays.coo import coo_array
from ..._kernels import Buffer
from ..._ops.core.warn import warn_inefficient
from ...linalg._direct._cholesky import Cholesky, cholesky
from ...linalg._direct._ordering import Ordering
from ...linalg._direct._systems import floating
from .._core.frameworks import Spec, reshape
from .._core.overrides import rule
from .._core.primitive import Primitive, broadcasting
from .._core.traced import is_any_sparse, operand
from . import plans
from .solve import System, solve
from .sparse import as_columns, from_columns, spmm


@dataclass(frozen=True, eq=False)
class _Inverse:
    factor: Cholesky

    def __call__(self, B: Buffer, transposed: bool) -> Buffer:
        return self.factor._inverse(B, transposed).astype(B.dtype, copy=False)


def _for_each(values: Buffer, system: System, out: Spec, read: Callable[[Cholesky], Any]) -> Buffer:
    """Read something off the factor of each of a batch of matrices."""
    result = np.empty(out.shape, out.dtype)
    for element in np.ndindex(values.shape[:-1]):
        inverse = system.inverse(values[element])
        assert isinstance(inverse, _Inverse)
        result[element] = read(inverse.factor)
    return result


def _coordinates(system: System) -> tuple[Buffer, Buffer]:
    entries = system.pattern.repeated((), (), ())
    return entries.rows, entries.cols


def _mirrored_result(values: Any, *, system: System) -> Spec:
    return Spec(tuple(values.shape), floating(values.dtype))


def _mirrored_inverse(values: Buffer, *, system: System) -> Buffer:
    """inv(A)[j, i] for each entry (i, j) of A."""
    rows, cols = _coordinates(system)
    out = _mirrored_result(values, system=system)
    return _for_each(values, system, out, lambda factor: factor._inverse_entries(cols, rows))


def _mirrored_inverse_jvp(tangent: Any, out: Any, values: Any, *, system: System) -> Any:
    """The change of inv(A) is -inv(A) @ dA @ inv(A)."""
    warn_inefficient("the second derivative of logdet forms the dense inverse")
    (rows, cols), n = _coordinates(system), system.pattern.shape[0]
    identity = np.eye(n, dtype=np.float32).reshape((1,) * (len(values.shape) - 1) + (n, n))
    inverse = solve(values, identity, system=system, transposed=False)
    change = solve(values, spmm(tangent, inverse, pattern=system.pattern), system=system, transposed=False)
    return -change[..., cols, rows]


mirrored_inverse = Primitive(
    "mirrored_inverse", _mirrored_inverse, result=_mirrored_result, jvp=[_mirrored_inverse_jvp], batch=broadcasting
)


def _logdet_result(values: Any, *, system: System) -> Spec:
    return Spec(tuple(values.shape[:-1]), np.finfo(floating(values.dtype)).dtype)


def _logdet(values: Buffer, *, system: System) -> Buffer:
    return _for_each(values, system, _logdet_result(values, system=system), Cholesky.logdet)


def _logdet_jvp(tangent: Any, out: Any, values: Any, *, system: System) -> Any:
    return (tangent * mirrored_inverse(values, system=system)).sum(-1)


logdet = Primitive("logdet", _logdet, result=_logdet_result, jvp=[_logdet_jvp], batch=broadcasting)


def _solve_with(factor_solve: Callable[[Any], Any], n: int, b: Any) -> Any:
    if is_any_sparse(b):
        raise NotImplementedError("a solve is differentiable for a dense b")
    b = operand(b)
    if len(b.shape) not in (1, 2) or b.shape[0] != n:
        raise ValueError(f"b is of incompatible size: its shape must be ({n},) or ({n}, k), not {tuple(b.shape)}")
    return reshape(factor_solve(reshape(b, (n, 1)) if len(b.shape) == 1 else b), b.shape)


class TracedCholesky:
    """The factor of a matrix with traced values. Its solves, its `logdet` and their derivatives share one factor."""

    def __init__(self, A: Any, factorise: Callable[[coo_array], Cholesky]) -> None:
        A = operand(A)
        self.shape, self._factorise = A.pattern.shape, factorise
        if len(self.shape) != 2 or self.shape[0] != self.shape[1]:
            raise ValueError(f"cholesky can only factor square matrices, but the shape is {self.shape}")
        pattern, self._values = plans.fold(A, [0], [1])
        self._system = System(pattern, lambda matrix: _Inverse(factorise(matrix)), stacks=False)

    def solve(self, b: Any) -> Any:
        return _solve_with(lambda B: solve(self._values, B, system=self._system, transposed=False), self.shape[0], b)

    def logdet(self) -> Any:
        return logdet(self._values, system=self._system)

    def refactor(self, A: Any) -> "TracedCholesky":
        return TracedCholesky(A, self._factorise)


@rule(cholesky)
def _cholesky(function: Any, A: Any, ordering: Ordering = "auto") -> TracedCholesky:
    return TracedCholesky(A, lambda matrix: function(matrix, ordering))


@rule(Cholesky.refactor)
def _refactor(function: Any, factor: Cholesky, A: Any) -> TracedCholesky:
    return TracedCholesky(A, factor.refactor)


def _substitution_result(B: Any, *, factor: Cholesky, transposed: bool) -> Spec:
    return Spec(tuple(B.shape), floating(np.promote_types(factor.dtype, B.dtype)))


def _substitute(B: Buffer, *, factor: Cholesky, transposed: bool) -> Buffer:
    out = _substitution_result(B, factor=factor, transposed=transposed)
    X = factor._inverse(as_columns(B), transposed).astype(out.dtype, copy=False)
    return from_columns(X, B.shape[:-2], B.shape[-1])


substitute: Primitive = Primitive(
    "substitute",
    _substitute,
    result=_substitution_result,
    transpose=[lambda ct, B, *, factor, transposed: substitute(ct, factor=factor, transposed=not transposed)],
    batch=broadcasting,
)


@rule(Cholesky.solve)
def _solve_for_traced_side(function: Any, factor: Cholesky, b: Any) -> Any:
    return _solve_with(lambda B: substitute(B, factor=factor, transposed=False), factor.shape[0], b)
