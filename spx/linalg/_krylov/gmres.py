"""The restarted generalised minimum residual method (Saad and Schultz, 1986), preconditioned on the left."""

import math
import warnings
from collections.abc import Callable
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg import solve_triangular

from ..._kernels import Buffer
from ..._kernels.groups.solvers import solvers
from ..._ops.core.dispatch import overridable
from .._products import MatrixLike, blas_held
from .._vectors import epsilon, new_basis
from .arnoldi import RESTART, orthonormalise
from .system import Guess, SolveResult, System

_STALLED_CYCLES = 30  # with no new least residual, after which only rounding is changing it


class _Hessenberg:
    """The y that minimises |beta e1 - H y|, as Arnoldi's matrix H gains columns. Rotations keep H triangular."""

    def __init__(self, beta: float) -> None:
        self._columns: list[list[complex]] = []
        self._rotations: list[tuple[complex, complex, float]] = []  # c, its conjugate, and s
        self._right: list[complex] = [beta]

    def append(self, column: list[complex], below: float, negligible: float) -> float:
        """Add a column, unless it depends on the others. Returns the norm of the residual."""
        pivot = column[0]
        for i, (c, conjugate, s) in enumerate(self._rotations):
            column[i], pivot = conjugate * pivot + s * column[i + 1], c * column[i + 1] - s * pivot
        if (length := math.hypot(abs(pivot), below)) > negligible:
            c, s, last = pivot / length, below / length, self._right.pop()
            column[-1] = length
            self._columns.append(column)
            self._rotations.append((c, c.conjugate(), s))
            self._right += c.conjugate() * last, -s * last
        return abs(self._right[-1])

    def solve(self) -> Buffer:
        size = len(self._columns)
        R = np.zeros((size, size), np.result_type(type(self._right[0]), float))
        for j, column in enumerate(self._columns):
            R[: j + 1, j] = column
        return solve_triangular(R, np.array(self._right[:size]), check_finite=False)


def _cycle(
    system: System, V: Buffer, steps: int, reduction: float, report: Callable[[np.float64], object] | None
) -> tuple[float, bool]:
    """Improve x within a Krylov space. Returns the first |M r|, and whether that fell by the given factor."""
    A, M, kernels, eps = system.A, system.M, solvers(V), epsilon(V.dtype)
    total, Av = system.r, system.vector() if M else V[0]
    first = math.sqrt(M.combine(V[0], 1, system.r).real) if M else system.r_norm
    if not 0 < first < math.inf:
        return 0, True
    kernels.combine(total, 1 / first, V[0] if M else system.r)
    V[0] = total
    H = _Hessenberg(first)
    for j in range(1, steps + 1):
        if M:
            A.combine(Av, 1, V[j - 1])
        negligible = eps * math.sqrt((M.combine(V[j], 1, Av) if M else A.combine(V[j], 1, V[j - 1])).real)
        h, length = orthonormalise(V[:j], V[j], total)
        residual = H.append(h.tolist(), length, negligible)
        system.iterations += 1
        if report is not None:
            report(np.float64(residual / system.b_norm))
        if reached := not (residual > reduction * first and length > negligible):
            break
    y = H.solve()
    kernels.mix(system.x[None], y[None], V[: len(y)], True)
    return first, reached


def _solve(system: System, restart: int, report: Callable[[np.float64], object] | None, legacy: bool) -> SolveResult:
    system.renumber()
    V = new_basis(restart + 1, len(system.x), system.x)
    cycles, stalled, least, caution = 0, 0, math.inf, 1.0
    while not system.is_solved():
        left = system.maxiter - (system.iterations if legacy else cycles)
        if left <= 0 or stalled > _STALLED_CYCLES or not least or not math.isfinite(system.r_norm):
            return system.failure()
        reduction = caution * system.tolerance / system.r_norm
        first, reached = _cycle(system, V, min(restart, left) if legacy else restart, reduction, report)
        system.report()
        if reached:  # if another cycle is needed, M r was a poor guide to r
            caution /= 4
        cycles, stalled, least = cycles + 1, 0 if first < least else stalled + 1, min(first, least)
    return system.result(0)


@overridable
def gmres(
    A: MatrixLike,
    b: ArrayLike,
    x0: Guess = None,
    *,
    rtol: float = 1e-05,
    atol: float = 0.0,
    restart: int | None = None,
    maxiter: int | None = None,
    M: MatrixLike | None = None,
    callback: Callable[..., object] | None = None,
    callback_type: Literal["x", "pr_norm", "legacy"] | None = None,
) -> SolveResult:
    """Solve ``A @ x = b`` by the restarted generalised minimum residual method, for any square `A`.

    Parameters
    ----------
    A : sparse array, ndarray or LinearOperator of shape (n, n)
    b : array of shape (n,) or (n, 1)
    x0, rtol, atol
        As in `cg`.
    restart : int, optional
        The iterations in a cycle, each of which stores a vector; 20 by default.
    maxiter : int, optional
        The most cycles to make; ``10 * n`` by default.
    M : sparse array, ndarray or LinearOperator, optional
        A preconditioner, near the inverse of `A`.
    callback : callable, optional
    callback_type : {"x", "pr_norm", "legacy"}, optional
        With "x" the callback gets `x` after each cycle. With "pr_norm" it gets ``norm(M @ r) / norm(b)`` after each
        iteration. "legacy" is the same, and makes `maxiter` count iterations.

    Returns
    -------
    SolveResult
        The pair ``(x, info)``, where `info` is 0 on success and otherwise `maxiter`.

    Examples
    --------
    >>> import numpy as np, spx
    >>> A = spx.csr_array([[4.0, 1], [0, 3]])
    >>> spx.linalg.gmres(A, np.array([6.0, 6]))
    (array([1., 2.]), 0)
    """
    if callback is not None and callback_type is None:
        message = (
            "gmres called without specifying `callback_type`. scipy will change its default: pass 'legacy' for now"
        )
        warnings.warn(message, DeprecationWarning, stacklevel=3)
    if callback_type not in (None, "x", "pr_norm", "legacy"):
        raise ValueError(f"Unknown callback_type: {callback_type!r}")
    if restart is not None and restart < 1:
        raise ValueError(f"restart must be positive, not {restart}")
    after_cycle, after_iteration = (callback, None) if callback_type == "x" else (None, callback)
    system = System(A, b, x0, M, rtol, atol, maxiter, after_cycle)
    legacy = after_iteration is not None and callback_type != "pr_norm"
    with blas_held(system.A, system.calls_out or callback is not None):
        return _solve(system, min(restart or RESTART, len(system.x)), after_iteration, legacy)
