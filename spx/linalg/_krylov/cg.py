"""Conjugate gradients (Hestenes and Stiefel, 1952)."""

import math

import numpy as np
from numpy.typing import ArrayLike

from ..._kernels.groups.solvers import solvers
from ..._ops.core.dispatch import overridable
from .._products import MatrixLike, as_array
from .._vectors import working_dtype
from .system import Callback, Guess, SolveResult, System, operators


def _iterate(system: System) -> None:
    A, M, x, r = system.A, system.M, system.x, system.r
    combine, p, q = solvers(x).combine, system.vector(), system.vector()
    z = q if M else r  # the two are never needed at once
    squares = system.r_norm * system.r_norm
    rho: complex = math.inf
    while True:
        previous, rho = rho, M.combine(z, 1, r, against=r) if M else squares  # z = M r
        combine(p, 1, z, rho / previous, p)
        curvature = A.combine(q, 1, p, against=p)  # q = A p
        if rho == 0 or curvature == 0:
            return
        alpha = rho / curvature
        combine(x, 1, x, alpha, p)
        squares = combine(r, 1, r, -alpha, q).real
        if system.step(squares):
            return


@overridable
def cg(
    A: MatrixLike,
    b: ArrayLike,
    x0: Guess = None,
    *,
    rtol: float = 1e-05,
    atol: float = 0.0,
    maxiter: int | None = None,
    M: MatrixLike | None = None,
    callback: Callback = None,
) -> SolveResult:
    """Solve ``A @ x = b`` by conjugate gradients, for a Hermitian positive definite `A`.

    Parameters
    ----------
    A : sparse array, ndarray or LinearOperator of shape (n, n)
    b : array of shape (n,), (n, 1) or (n, k)
        Several columns are solved for in turn, on one layout of `A`.
    x0 : array of the shape of `b`, or "Mb", optional
        The first guess; zero by default.
    rtol, atol : float
        Success means ``norm(b - A @ x) <= max(rtol * norm(b), atol)``.
    maxiter : int, optional
        The most iterations to make; ``10 * n`` by default.
    M : sparse array, ndarray or LinearOperator, optional
        A positive definite preconditioner, near the inverse of `A`.
    callback : callable, optional
        Called as ``callback(x)`` after each iteration.

    Returns
    -------
    SolveResult
        The pair ``(x, info)``, where `info` is 0 on success and otherwise `maxiter`.

    Examples
    --------
    >>> import numpy as np, spx
    >>> A = spx.csr_array([[4.0, 1], [1, 3]])
    >>> spx.linalg.cg(A, np.array([6.0, 7]))
    (array([1., 2.]), 0)
    """
    matrix, preconditioner = operators(A, M)
    B = as_array(b, matrix)
    if B.ndim != 2 or B.shape[1] == 1 or len(B) != matrix.shape[0]:
        return System(matrix, B, x0, preconditioner, rtol, atol, maxiter, callback).solve(_iterate)
    X0 = None if x0 is None or isinstance(x0, str) else as_array(x0, matrix)
    if X0 is not None and X0.shape != B.shape:
        raise ValueError(f"shapes of b {B.shape} and x0 {X0.shape} are incompatible")
    X, info = np.empty_like(B, working_dtype(matrix.dtype, B.dtype)), 0
    iterations, norms = np.zeros(B.shape[1], int), np.zeros(B.shape[1])
    for j in range(B.shape[1]):
        guess = x0 if X0 is None else X0[:, j]
        result = System(matrix, B[:, j], guess, preconditioner, rtol, atol, maxiter, callback).solve(_iterate)
        X[:, j], iterations[j], norms[j] = result.x, result.iterations, result.residual_norm
        info = info or result.info
    return SolveResult._of(X, info, iterations, norms)
