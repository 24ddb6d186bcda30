"""Stabilised biconjugate gradients (van der Vorst, 1992), preconditioned on the right."""

import math

from numpy.typing import ArrayLike

from ..._kernels.groups.solvers import solvers
from ..._ops.core.dispatch import overridable
from .._products import MatrixLike
from .._vectors import epsilon
from .system import Callback, Guess, SolveResult, System

_RHO_VANISHED, _OMEGA_VANISHED = -10, -11  # scipy's codes


def _iterate(system: System) -> int | None:
    A, M, x, r = system.A, system.M, system.x, system.r
    combine, dot = solvers(x).combine, solvers(x).dot
    shadow, p, v, t = r.copy(), r.copy(), system.vector(), system.vector()
    Mp, Mr = (system.vector(), system.vector()) if M else (p, r)
    rho: complex = system.r_norm * system.r_norm
    negligible = epsilon(x.dtype) ** 2 * system.r_norm
    while True:
        if M:
            M.combine(Mp, 1, p)
        if (slope := A.combine(v, 1, Mp, against=shadow)) == 0:  # v = A M p
            return _OMEGA_VANISHED
        alpha = rho / slope
        if system.is_small(combine(r, 1, r, -alpha, v).real):
            combine(x, 1, x, alpha, Mp)
            system.iterations += 1
            return None

        if M:
            M.combine(Mr, 1, r)
        t_squares = A.combine(t, 1, Mr)  # t = A M r
        omega = dot(t, r) / t_squares if t_squares else 0
        combine(x, 1, x, alpha, Mp, omega, Mr)
        squares = combine(r, 1, r, -omega, t).real
        if system.step(squares):
            return None

        previous, rho = rho, dot(shadow, r)
        if abs(rho) <= negligible * math.sqrt(squares):
            return _RHO_VANISHED
        if omega == 0:
            return _OMEGA_VANISHED
        beta = rho / previous * alpha / omega
        combine(p, 1, r, beta, p, -beta * omega, v)


@overridable
def bicgstab(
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
    """Solve ``A @ x = b`` by stabilised biconjugate gradients, for any square `A`.

    Parameters
    ----------
    A : sparse array, ndarray or LinearOperator of shape (n, n)
    b : array of shape (n,) or (n, 1)
    x0, rtol, atol, maxiter, callback
        As in `cg`.
    M : sparse array, ndarray or LinearOperator, optional
        A preconditioner, near the inverse of `A`.

    Returns
    -------
    SolveResult
        The pair ``(x, info)``. `info` is 0 on success, -10 or -11 after a breakdown, and otherwise `maxiter`.

    Examples
    --------
    >>> import numpy as np, spx
    >>> A = spx.csr_array([[4.0, 1], [0, 3]])
    >>> spx.linalg.bicgstab(A, np.array([6.0, 6]))
    (array([1., 2.]), 0)
    """
    return System(A, b, x0, M, rtol, atol, maxiter, callback).solve(_iterate)
