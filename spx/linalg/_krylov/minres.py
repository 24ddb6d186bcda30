"""The minimum residual method for Hermitian systems (Paige and Saunders, 1975)."""

import math

from numpy.typing import ArrayLike

from ..._kernels import Buffer
from ..._kernels.groups.solvers import solvers
from ..._ops.core.dispatch import overridable
from .._products import MatrixLike, Operator
from .._vectors import epsilon, new_vector
from .rotations import rotation
from .system import Callback, Guess, SolveResult, System, operators

# Powers of epsilon, a little above the least that rounding lets these two measures of a null vector reach.
_NULL_IMAGE, _NULL_QUOTIENT = 0.35, 0.8


def _preconditioned_norm(M: Operator, z: Buffer, u: Buffer, rounding: float) -> float:
    """z = M u. Returns the root of <u, z>."""
    squares = M.combine(z, 1, u, against=u).real
    if squares < -rounding * rounding:
        raise ValueError("indefinite preconditioner")
    return math.sqrt(abs(squares))


def _iterate(system: System) -> None:
    """Lanczos's vectors are u / beta, and z is M u. Reflections (c, s) make his tridiagonal matrix triangular.

    A column of that triangle is (far, near, gamma), and w and older_w are the latest search directions.
    """
    A, M, x, r = system.A, system.M, system.x, system.r
    combine, eps = solvers(x).combine, epsilon(x.dtype)
    u, (older_u, w, older_w) = r.copy(), (new_vector(len(x), x, zeroed=True) for _ in range(3))
    z, next_z = (system.vector(), system.vector()) if M else (u, older_u)
    phi = beta = _preconditioned_norm(M, z, u, 0) if M else system.r_norm
    older_beta, c, s, next_near, next_far, A_norm = math.inf, -1.0, 0.0, 0.0, 0.0, 0.0
    while beta:
        alpha = A.combine(older_u, 1 / beta, z, -system.shift / beta, z, -beta / older_beta, older_u, z).real / beta
        u, older_u = older_u, u
        squares = combine(u, 1, u, -alpha / beta, older_u).real
        older_beta, beta = beta, _preconditioned_norm(M, next_z, u, eps * A_norm) if M else math.sqrt(squares)
        A_norm = max(A_norm, math.hypot(alpha, beta))

        far, near, pivot = next_far, c * next_near + s * alpha, s * next_near - c * alpha
        next_far, next_near = s * beta, -c * beta
        # These are |A r| / |r| and r's Rayleigh quotient. Once r is a null vector, x could only grow without bound.
        if math.hypot(pivot, next_near) <= eps**_NULL_IMAGE * A_norm and abs(c * pivot) <= eps**_NULL_QUOTIENT * A_norm:
            system.is_singular = True
            return
        c, s, gamma = rotation(pivot, beta)
        tau, phi = c * phi, s * phi

        combine(older_w, 1 / older_beta / gamma, z, -near / gamma, w, -far / gamma, older_w)
        w, older_w, z, next_z = older_w, w, next_z, z
        combine(x, 1, x, tau, w)
        # phi measures the residual in M's norm, and the tolerance is on the plain one.
        if system.step(combine(r, s * s, r, -tau / gamma, u).real if M else phi * phi):
            return


def _check_hermitian(A: Operator, v: Buffer, name: str) -> None:
    """<A v, A v> = <v, A A v> if A is Hermitian."""
    Av, AAv = v.copy(), v.copy()
    squares = A.combine(Av, 1, v).real
    if abs(squares - A.combine(AAv, 1, Av, against=v)) > epsilon(v.dtype) ** (1 / 3) * squares:
        raise ValueError(f"non-symmetric {name}")


@overridable
def minres(
    A: MatrixLike,
    b: ArrayLike,
    x0: Guess = None,
    *,
    rtol: float = 1e-05,
    shift: float = 0.0,
    maxiter: int | None = None,
    M: MatrixLike | None = None,
    callback: Callback = None,
    show: bool = False,
    check: bool = False,
) -> SolveResult:
    """Solve ``(A - shift * I) @ x = b`` by the minimum residual method, for a Hermitian `A`.

    `A` may be indefinite. If it is singular and there is no solution, `x` is a least-squares one and `info` is not 0.

    Parameters
    ----------
    A : sparse array, ndarray or LinearOperator of shape (n, n)
    b : array of shape (n,) or (n, 1)
    x0, M, callback
        As in `cg`.
    rtol : float
        Success means that the residual's norm is at most ``rtol * norm(b)``.
    shift : float
    maxiter : int, optional
        The most iterations to make; ``5 * n`` by default.
    show : bool
        Whether to print a summary.
    check : bool
        Whether to test that `A` and `M` are Hermitian, and raise ValueError if not.

    Returns
    -------
    SolveResult
        The pair ``(x, info)``, where `info` is 0 on success and otherwise `maxiter`.

    Examples
    --------
    >>> import numpy as np, spx
    >>> A = spx.csr_array([[1.0, 2], [2, -1]])
    >>> spx.linalg.minres(A, np.array([4.0, 3]))
    (array([2., 1.]), 0)
    """
    matrix, preconditioner = operators(A, M)
    maxiter = 5 * matrix.shape[0] if maxiter is None else maxiter
    # scipy's callback gets a new array each time, so a program may keep it.
    report = None if callback is None else lambda x: callback(x.copy())
    system = System(matrix, b, x0, preconditioner, rtol, 0, maxiter, report, float(shift))
    for operator, name in ((matrix, "matrix"), (preconditioner, "preconditioner")) if check else ():
        if operator:
            _check_hermitian(operator, system.b, name)
    result = system.solve(_iterate)
    if show:
        outcome = "did not converge" if result.info else "converged"
        print(f"minres {outcome} in {result.iterations} iterations, with a residual of {result.residual_norm:.4e}")
    return result
