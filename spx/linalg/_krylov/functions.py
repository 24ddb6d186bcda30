"""The action of any function of a matrix, by restarted Arnoldi (Eiermann and Ernst, 2006)."""

import math
import warnings
from collections.abc import Callable

import numpy as np

from ..._kernels import Buffer
from ..._kernels.groups.solvers import solvers
from ..._ops.core.dispatch import overridable
from .._products import MatrixLike, Operator, as_array, as_operator, blas_held
from .._vectors import copied, epsilon, new_basis, norm, unit_scale, working_dtype
from .arnoldi import RESTART, orthonormalise
from .system import absolute_tolerance


def _cycle(A: Operator, V: Buffer) -> Buffer:
    """Fill V from its first row. Returns the Hessenberg matrix, whose last row is zero if the space is invariant."""
    H, total = np.zeros((len(V), len(V) - 1), V.dtype), V[0].copy()
    for j in range(1, len(V)):
        negligible = epsilon(V.dtype) * math.sqrt(A.combine(V[j], 1, V[j - 1]).real)
        H[:j, j - 1], length = orthonormalise(V[:j], V[j], total)
        if length <= negligible or j == A.shape[0]:
            return H[: j + 1, :j]
        H[j, j - 1] = length
    return H


def _apply(f: Callable[[Buffer], Buffer], A: Operator, V: Buffer, t: float, tolerance: float, cycles: int) -> Buffer:
    """f(t A) V[0]. The cycles' Hessenberg matrices join into one, and f of that gives each basis its weights."""
    y, H = np.zeros_like(V[:1]), np.zeros((1, 0), V.dtype)
    for _ in range(cycles):
        block, start = _cycle(A, V), H.shape[1]
        H = np.pad(H, (0, block.shape[1]))
        H[start:, start:] = block
        weights = np.asarray(f(t * H[:-1]))[start:, 0]
        basis = V[: len(weights)].astype(np.result_type(V.dtype, weights.dtype), copy=False)
        y = y.astype(np.result_type(y.dtype, basis.dtype), copy=False)
        solvers(y).mix(y, weights[None], basis.astype(y.dtype, copy=False), True)
        if H[-1, -1] == 0 or not np.linalg.norm(weights) > tolerance:
            return y[0]
        V[0] = V[-1]
    if abs(t * H[-1, -1] * weights[-1]) > tolerance:  # the first term of the error
        warnings.warn(f"funm_multiply_krylov did not converge in {cycles} restarts", RuntimeWarning, stacklevel=4)
    return y[0]


@overridable
def funm_multiply_krylov(
    f: Callable[[Buffer], Buffer],
    A: MatrixLike,
    b: Buffer,
    *,
    assume_a: str = "general",
    t: float = 1.0,
    atol: float = 0.0,
    rtol: float = 1e-06,
    restart_every_m: int | None = None,
    max_restarts: int = 20,
) -> Buffer:
    """Compute ``f(t * A) @ b`` from products with `A`, and from `f` of small dense matrices.

    Parameters
    ----------
    f : callable
        A matrix function, such as `scipy.linalg.expm`.
    A : sparse array, ndarray or LinearOperator of shape (n, n)
    b : ndarray of shape (n,)
    assume_a : {"general", "gen", "hermitian", "her"}
        The method is the same for all.
    t : float
    atol, rtol : float
        The method stops once a cycle changes the result by at most ``max(rtol * norm(b), atol)``.
    restart_every_m : int, default 20
        The products in a cycle.
    max_restarts : int, default 20
        The most cycles to make. A RuntimeWarning says if they do not suffice.

    Returns
    -------
    ndarray of shape (n,)

    Examples
    --------
    >>> import numpy as np, scipy.linalg, spx
    >>> spx.linalg.funm_multiply_krylov(scipy.linalg.sqrtm, spx.diags_array([4.0, 9]), np.ones(2))
    array([2., 3.])
    """
    if assume_a not in ("general", "gen", "hermitian", "her"):
        raise ValueError(f"{assume_a} is not a recognized matrix structure")
    matrix, steps = as_operator(A), RESTART if restart_every_m is None else int(restart_every_m)
    b = as_array(b, matrix)
    if b.ndim != 1 or matrix.shape != 2 * b.shape:
        raise ValueError(
            f"argument 'b' must be a 1D array that fits A, but the shapes are {b.shape} and {matrix.shape}"
        )
    for name, count in ("restart_every_m", steps), ("max_restarts", int(max_restarts)):
        if count <= 0:
            raise ValueError(f"argument '{name}' must be positive.")
    b, atol = copied(b, working_dtype(matrix.dtype, b.dtype)), absolute_tolerance(atol)
    if not b.any():
        return b
    length = norm(b * (scale := unit_scale(b))) / scale
    V = new_basis(min(steps, len(b)) + 1, len(b), b)
    V[0] = b / length
    with blas_held(matrix):
        return length * _apply(f, matrix, V, t, max(rtol, atol / length), int(max_restarts))
