"""LSMR (Fong and Saunders, 2011): the minimum residual method on the normal equations."""

import math

import numpy as np
import scipy.sparse.linalg
from numpy.typing import ArrayLike

from ..._kernels import Buffer
from ..._kernels.groups.solvers import solvers
from ..._ops.core.dispatch import overridable
from .._borrowed import guarded, has_long_doubles
from .._products import MatrixLike
from .._vectors import new_vector, norm
from .bidiagonal import LeastSquares, Stop, StoppingRule
from .rotations import rotation

Result = tuple[Buffer, int, int, float, float, float, float, float]

_scipys_lsmr = guarded(scipy.sparse.linalg.lsmr, by_products=True)


def _solve(problem: LeastSquares, rule: StoppingRule, maxiter: int) -> Result:
    """The names are the paper's. LSQR's residual is phi_bar, and ours exceeds it by a part at right angles to it.

    That part is A (x - LSQR's x). The two iterates differ along h_bar, so one scalar recurrence gives its length.
    """
    dx, x0, damp, combine = problem.dx, problem.x0, problem.damp, solvers(problem.dx).combine
    h, h_bar = new_vector(len(dx), dx), new_vector(len(dx), dx)
    A_norm = alpha_bar = alpha = problem.alpha
    r_norm = phi_bar = problem.beta
    zeta_bar, stop, iterations = alpha * r_norm, Stop.NOT_YET, 0
    rho = rho_bar = c_bar = condition = 1.0
    theta = s_bar = damping_norm = image_norm = x_norm = greatest = 0.0
    least = math.inf
    while zeta_bar and not stop and iterations < maxiter:
        iterations += 1
        combine(h, 1 / alpha, problem.v, -theta / rho, h)
        beta, next_alpha = problem.advance()
        A_norm, alpha = math.hypot(A_norm, beta, alpha if iterations > 1 else 0), next_alpha

        older_pivots = rho * rho_bar
        c, s, alpha_hat = rotation(alpha_bar, damp)  # eliminate the damping
        damping_norm, phi_bar = math.hypot(damping_norm, s * phi_bar), c * phi_bar
        c, s, rho = rotation(alpha_hat, beta)  # then the subdiagonal
        theta, alpha_bar, phi_bar = s * alpha, c * alpha, s * phi_bar
        theta_bar, pivot = s_bar * rho, c_bar * rho
        c_bar, s_bar, rho_bar = rotation(pivot, theta)  # and then that of the transposed triangle
        zeta, zeta_bar = c_bar * zeta_bar, -s_bar * zeta_bar

        h_bar_weight = -theta_bar * rho / older_pivots
        combine(h_bar, 1, h, h_bar_weight, h_bar)
        x_norm = math.sqrt(combine(dx, 1, dx, zeta / rho / rho_bar, h_bar).real)
        if x0 is not None:
            x_norm = math.sqrt(abs(x_norm * x_norm + 2 * solvers(dx).dot(x0, dx).real + norm(x0) ** 2))

        image_norm = math.hypot(rho, h_bar_weight * image_norm)  # |A h_bar|
        r_norm = math.hypot(damping_norm, phi_bar, image_norm / rho * zeta_bar * s_bar / pivot)
        condition = max(greatest, pivot) / min(least, pivot)
        greatest, least = max(greatest, rho_bar), min(least, rho_bar)
        stop = rule(r_norm, abs(zeta_bar), A_norm, x_norm, condition)

    istop = rule.confirmed(stop or Stop.NOT_CONVERGED, r_norm, abs(zeta_bar), A_norm) if stop or zeta_bar else 0
    normr, normar, normx = np.array([r_norm, abs(zeta_bar), x_norm]) / problem.scale
    return problem.solution(), istop, iterations, normr, normar, np.float64(A_norm), np.float64(condition), normx


@overridable
def lsmr(
    A: MatrixLike,
    b: ArrayLike,
    damp: float = 0.0,
    atol: float = 1e-6,
    btol: float = 1e-6,
    conlim: float = 1e8,
    maxiter: int | None = None,
    show: bool = False,
    x0: ArrayLike | None = None,
) -> Result:
    """Minimise ``norm(A @ x - b)**2 + damp**2 * norm(x - x0)**2`` by LSMR.

    Its gradient falls at every step, so it is safer than `lsqr` to stop early.

    Parameters
    ----------
    A : sparse array, ndarray or LinearOperator of shape (m, n)
    b : array of shape (m,)
    damp, atol, btol, conlim, show, x0
        As in `lsqr`.
    maxiter : int, optional
        The most iterations to make; ``min(m, n)`` by default.

    Returns
    -------
    x : ndarray
    istop, itn : int
        As in `lsqr`.
    normr, normar, norma, conda, normx : float
        Estimates of the norms of the residual, the gradient and `A`, of the condition number, and of ``norm(x)``.

    Examples
    --------
    >>> import numpy as np, spx
    >>> A = spx.csr_array([[1.0, 0], [0, 1], [1, 1]])
    >>> spx.linalg.lsmr(A, np.array([1.0, 2, 6]))[:3]
    (array([2., 3.]), 2, 2)
    """
    if show or has_long_doubles(A, b, x0):
        return _scipys_lsmr(A, b, damp, atol, btol, conlim, maxiter, show, x0)
    problem = LeastSquares(A, b, x0, damp)
    if problem.b_norm == 0 and x0 is not None:  # as in scipy, the answer is then zero
        problem = LeastSquares(problem.A, b, np.zeros_like(problem.dx), damp)
    return _solve(
        problem, StoppingRule(problem, atol, btol, conlim), min(problem.A.shape) if maxiter is None else maxiter
    )
