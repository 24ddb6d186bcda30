"""Running a search, and checking its eigenpairs before they are handed back."""

import math
import warnings

import numpy as np

from ..._kernels import Buffer
from .._products import blas_held
from .._vectors import new_basis, norm
from .pencil import Pencil
from .search import Request, Search


def _check_residual(pencil: Pencil, values: Buffer, rows: Buffer, tol: float) -> None:
    """Warn unless A y = lambda M y holds for the sum of the pairs. Lanczos's estimates assume that A is Hermitian."""
    space, A, M = pencil.space, pencil.A, pencil.M
    y, weighted = sums = new_basis(2, space.size, rows)
    space.kernels.mix(sums, np.array([np.ones_like(values), values]), rows)
    A_size = 1 / space.factor if A is space.operator else float(abs(A.product(space.fixed)).max())
    M_size = float(abs(M.product(space.fixed)).max()) if M else 1
    size = max(A_size, (abs(pencil.sigma or 0) + abs(values).max()) * M_size) * norm(y) * math.sqrt(len(values))
    residual = A.product(y).copy()
    residual -= M.product(weighted) if M else weighted
    if (error := float(abs(residual).max())) > (space.eps ** (1 / 3) + 10 * tol) * size:
        message = f"the eigenvectors have a relative residual of {error / size:.1e}: the operator is not Hermitian"
        warnings.warn(message, RuntimeWarning, stacklevel=5)


def find(pencil: Pencil, request: Request, check: bool = True) -> tuple[Buffer, Buffer, str | None]:
    """The eigenvalues from the most wanted, their vectors as rows, and what went wrong if the search failed."""
    with blas_held(pencil.A):
        search = Search(pencil.space, request)
        converged, (theta, rows) = search.run(), search.best()
        values = pencil.eigenvalues(theta)
        if not converged:
            return (
                values,
                rows,
                f"No convergence ({search.steps} products, {len(values)}/{request.k} eigenvectors converged)",
            )
        del search  # and its basis
        if check and np.isfinite(values).all():
            _check_residual(pencil, values, rows, request.tol)
    return values, rows, None
