"""Checking eigenpairs before they are handed back, and reporting a search that failed."""

import math
import warnings

import numpy as np
from scipy.sparse.linalg import ArpackNoConvergence

from ..._kernels.api import Array
from .._products import Operator
from .._vectors import new_basis, norm
from .lanczos import Space


def no_convergence(steps: int, k: int, values: Array, rows: Array) -> ArpackNoConvergence:
    message = f"No convergence ({steps} products, {len(values)}/{k} eigenvectors converged)"
    return ArpackNoConvergence(message, values, rows.T)


def check_residual(
    space: Space, A: Operator, M: Operator | None, values: Array, rows: Array, shift: float, tol: float
) -> None:
    """Warn unless A y = lambda M y holds for the sum of the pairs. Lanczos's estimates assume that A is Hermitian."""
    if not np.isfinite(values).all():
        return
    y, weighted = sums = new_basis(2, space.size, rows)
    space.kernels.mix(sums, np.array([np.ones_like(values), values]), rows)
    x = space.fixed
    Ax, Mx = (float(abs(K.product(x) if K else x).max()) for K in (A, M))
    size = max(Ax, (abs(shift) + abs(values).max()) * Mx) * norm(y) * math.sqrt(len(values))
    residual = A.product(y).copy()
    residual -= M.product(weighted) if M else weighted
    if (error := float(abs(residual).max())) > (space.eps ** (1 / 3) + 10 * tol) * size:
        message = f"the eigenvectors have a relative residual of {error / size:.1e}: the operator is not Hermitian"
        warnings.warn(message, RuntimeWarning, stacklevel=4)
