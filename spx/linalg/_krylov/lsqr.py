"""LSQR (Paige and Saunders, 1982): conjugate gradients on the normal equations, by way of a bidiagonal matrix."""

import math

import numpy as np
import scipy.sparse.linalg
from numpy.typing import ArrayLike

from ..._kernels import Buffer
from ..._kernels.groups.solvers import solvers
from ..._ops.core.dispatch import overridable
from .._borrowed import guarded, has_long_doubles
from .._products import MatrixLike
from .._vectors import new_vector
from .bidiagonal import LeastSquares, Stop, StoppingRule
from .rotations import rotation

Result = tuple[Buffer, int, int, float, float, float, float, float, float, Buffer]

_scipys_lsqr = guarded(scipy.sparse.linalg.lsqr, by_products=True)


def _solve(problem: LeastSquares, rule: StoppingRule, maxiter: int, calc_var: bool) -> Result:
    """The names are the paper's. The search direction w is updated at the start of the step that uses it."""
    dx, damp, combine = problem.dx, problem.damp, solvers(problem.dx).combine
    w = new_vector(len(dx), dx)
    variances = np.zeros_like(dx, np.promote_types(dx.dtype, float) if calc_var else float)
    rho_bar = alpha = problem.alpha
    phi_bar = r_norm = problem.beta
    AHr_norm, stop, iterations = alpha * r_norm, Stop.NOT_YET, 0
    A_norm = inverse_norm = damping_norm = x_norm = w_weight = 0.0
    while AHr_norm and not stop and iterations < maxiter:
        iterations += 1
        w_norm = math.sqrt(combine(w, 1 / alpha, problem.v, w_weight, w).real)
        beta, next_alpha = problem.advance()
        A_norm, alpha = math.hypot(A_norm, alpha, beta, damp), next_alpha

        c, s, rho_bar = rotation(rho_bar, damp)  # eliminate the damping
        damping_norm, phi_bar = math.hypot(damping_norm, s * phi_bar), c * phi_bar
        c, s, rho = rotation(rho_bar, beta)  # and then the subdiagonal
        rho_bar, phi, phi_bar, w_weight = -c * alpha, c * phi_bar, s * phi_bar, -s * alpha / rho
        x_norm = math.sqrt(combine(dx, 1, dx, phi / rho, w).real)

        if calc_var:
            variances += (w / rho) ** 2
        inverse_norm = math.hypot(inverse_norm, w_norm / rho)
        r_norm, AHr_norm = math.hypot(phi_bar, damping_norm), alpha * abs(s * phi)
        stop = rule(r_norm, AHr_norm, A_norm, x_norm, A_norm * inverse_norm)

    istop = rule.confirmed(stop or Stop.NOT_CONVERGED, r_norm, AHr_norm, A_norm) if stop or AHr_norm else 0
    squares = (r_norm - damp * x_norm) * (r_norm + damp * x_norm)
    undamped = math.copysign(math.sqrt(abs(squares)), squares) if damp else r_norm
    r1norm, r2norm, arnorm, xnorm = np.array([undamped, r_norm, AHr_norm, x_norm]) / problem.scale
    anorm, acond = np.array([A_norm, A_norm * inverse_norm])
    return problem.solution(), istop, iterations, r1norm, r2norm, anorm, acond, arnorm, xnorm, variances


@overridable
def lsqr(
    A: MatrixLike,
    b: ArrayLike,
    damp: float = 0.0,
    atol: float = 1e-6,
    btol: float = 1e-6,
    conlim: float = 1e8,
    iter_lim: int | None = None,
    show: bool = False,
    calc_var: bool = False,
    x0: ArrayLike | None = None,
) -> Result:
    """Minimise ``norm(A @ x - b)**2 + damp**2 * norm(x - x0)**2`` by LSQR.

    Parameters
    ----------
    A : sparse array, ndarray or LinearOperator of shape (m, n)
    b : array of shape (m,)
    damp : float
    atol, btol : float
        The relative errors allowed in `A` and `b`. With ``r = b - A @ x``, the method stops once
        ``norm(r) <= btol * norm(b) + atol * norm(A) * norm(x)`` or ``norm(A.T @ r) <= atol * norm(A) * norm(r)``.
    conlim : float
        It also stops once its estimate of the condition number reaches this. 0 sets no limit.
    iter_lim : int, optional
        The most iterations to make; ``2 * n`` by default.
    show : bool
        Whether to print a log. scipy's code then runs.
    calc_var : bool
        Whether to estimate the diagonal of the inverse of ``A.T @ A + damp**2 * I``.
    x0 : array of shape (n,), optional
        The first guess; zero by default.

    Returns
    -------
    x : ndarray
    istop : int
        0 if the guess was exact; 1 or 2 if the first or second test above was met; 3 for `conlim`; 4 to 6 for the
        same at the limit of rounding; 7 if the method did not converge.
    itn : int
        The number of iterations.
    r1norm, r2norm, anorm, acond, arnorm, xnorm : float
        Estimates of ``norm(r)`` without and with the damping, of the damped matrix's Frobenius norm and condition
        number, of the norm of the gradient, and of ``norm(x - x0)``.
    var : ndarray
        The diagonal that `calc_var` asks for, or zeros.

    Examples
    --------
    >>> import numpy as np, spx
    >>> A = spx.csr_array([[1.0, 0], [0, 1], [1, 1]])
    >>> spx.linalg.lsqr(A, np.array([1.0, 2, 6]))[:3]
    (array([2., 3.]), 2, 2)
    """
    if show or has_long_doubles(A, b, x0):
        return _scipys_lsqr(A, b, damp, atol, btol, conlim, iter_lim, show, calc_var, x0)
    problem = LeastSquares(A, b, x0, damp)
    maxiter = 2 * problem.A.shape[1] if iter_lim is None else iter_lim
    return _solve(problem, StoppingRule(problem, atol, btol, conlim), maxiter, calc_var)
