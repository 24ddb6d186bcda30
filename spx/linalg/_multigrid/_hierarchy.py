"""Ever coarser versions of a matrix, by smoothed aggregation (Vaněk, Mandel and Brezina).

Strongly coupled unknowns form aggregates, each of which is one unknown of the next level. The interpolation P is
constant on each aggregate and then smoothed by one Jacobi step, and the next matrix is R @ A @ P. For an unsymmetric
matrix R is made from A.T as P is from A (Sala and Tuminaro), so that each leans the way of its own flow.
"""

from typing import NamedTuple

import numpy as np

from ..._kernels import Matrix, cpu
from ..._kernels.groups.factorisations import Smoother, factorisations
from ..._kernels.groups.graphs import graphs
from ..._ops.core.operand import stored
from .._direct._systems import EPSILON, as_array, permuted
from . import _tuning

_REAL = np.dtype(np.float64)


class Renumbering(NamedTuple):
    order: np.ndarray  # the unknown that has each new number
    numbers: np.ndarray  # of each unknown


class Level(NamedTuple):
    unknowns: int
    entries: int
    smoother: Smoother | None = None  # of each level but one that has an `inverse`
    restriction: Matrix | None = None  # to the next level, if there is one
    interpolation: Matrix | None = None
    matrix: Matrix | None = None  # of a level that is visited twice
    inverse: np.ndarray | None = None


def renumbered(A: Matrix) -> tuple[Matrix, Renumbering] | None:
    """A in breadth-first order, if A's own numbering puts neighbours far apart.

    Sweeps would then miss the cache, and much of each row would lie in other threads' blocks.
    """
    if A.m < _tuning.LEAST_RENUMBERED:
        return None
    places = np.linspace(0, len(A.cols) - 1, _tuning.SAMPLED_ROWS, dtype=np.int32)
    distances = abs(A.cols[places] - A.indptr.searchsorted(places, side="right"))
    if (distances > A.m // 8).mean() < _tuning.SCATTERED:
        return None
    order = graphs(A.data).cuthill_mckee_order(A, np.zeros(A.m, np.int32), np.arange(A.m))
    matrix, numbers = permuted(A, order)
    return matrix, Renumbering(order.astype(np.intp), numbers.astype(np.intp))


def _upwinded(A: Matrix) -> Matrix:
    """A plus the least diffusion that keeps its convection from making couplings of the wrong sign (Kuzmin and Turek).

    Gauss-Seidel diverges on those, which central differences have, and coarse levels too.
    """
    array = as_array(A)
    sign = 1 if np.sign(array.diagonal().real).sum() >= 0 else -1
    real = as_array(A.with_data(sign * A.data.real))
    pairs = real + 1j * real.T.tocsr()  # each entry beside its mirror
    own, mirror = pairs.data.real, pairs.data.imag
    amounts = np.minimum(np.maximum(own, mirror).clip(0), abs(own - mirror) / 2)
    if not amounts.any():
        return A
    diffusion = pairs.with_data(sign * amounts)
    places = np.arange(A.m + 1, dtype=np.int32)
    totals = as_array(Matrix(places, None, places[:-1], diffusion.sum(axis=1), A.m, A.n))
    return stored(array - diffusion + totals)


def _piecewise_constant(labels: np.ndarray, count: int) -> Matrix:
    """The matrix with a one at (i, labels[i]) for each unknown that has an aggregate."""
    starts, kept = np.zeros(len(labels) + 1, np.int32), labels >= 0
    np.cumsum(kept, out=starts[1:])
    return Matrix(starts, None, labels[kept], np.ones(starts[-1]), len(labels), count)


def _would_fill(A: Matrix, weights: Matrix, constant: Matrix) -> bool:
    """Whether smoothing would make the next level dense, as it does around a hub or in a small world."""
    if int(np.diff(weights.indptr).max()) ** 2 > len(A.data):
        return True
    rows = np.random.default_rng(0).integers(A.m, size=_tuning.SAMPLED_ROWS)
    sample = stored(as_array(A)[rows])
    reach = cpu.spgemm(cpu.spgemm(sample, weights, _REAL), constant, _REAL)
    return len(reach.data) > _tuning.MOST_GROWTH * len(sample.data)


def _transfers(A: Matrix, floors: np.ndarray, damping: float, symmetric: bool) -> tuple[Matrix, Matrix, Matrix] | None:
    """The restriction, the interpolation and the aggregates, or None if a coarser level would not help."""
    kernels = factorisations(A.data)
    A = A.with_data(np.ascontiguousarray(A.data.real))
    weights, strongest = kernels.strong_weights(A, floors, _tuning.STRONG, damping)
    undirected = weights
    if not symmetric:
        transpose = cpu.transpose(A)
        both = stored(as_array(A) + as_array(transpose))
        undirected, strongest = kernels.strong_weights(both, floors, _tuning.STRONG, damping)
    labels, count = kernels.aggregate(undirected, strongest, _tuning.BALANCE)
    if not 0 < count <= _tuning.SLOWEST_COARSENING * A.m:
        return None
    constant = _piecewise_constant(labels, count)
    if A.m > _tuning.SAMPLED_ROWS and _would_fill(A, undirected, constant):
        return cpu.transpose(constant), constant, constant
    interpolation = adjoint = cpu.spgemm(weights, constant, _REAL)
    if not symmetric:
        adjoint = cpu.spgemm(kernels.strong_weights(transpose, floors, _tuning.STRONG, damping)[0], constant, _REAL)
    return cpu.transpose(adjoint), interpolation, constant


def _pseudoinverse(A: Matrix, floors: np.ndarray) -> np.ndarray:
    """The inverse, but for directions in which the matrix is no more than rounding errors, as a Laplacian has."""
    scales = 1 / np.sqrt(np.where(floors > 0, floors, floors.max(initial=0) or 1))
    left, values, right = np.linalg.svd(as_array(A).toarray() * scales * scales[:, None])
    kept = values > 1
    return (right[kept].conj().T / values[kept] @ left[:, kept].conj().T) * scales * scales[:, None]


def hierarchy(A: Matrix, symmetric: bool, given: np.dtype) -> list[Level]:
    """The levels, from A's own down. None of them shares a buffer with A, whose values were `given` in that dtype."""
    kernels = factorisations(A.data)
    # A coarse diagonal entry sums many fine entries, and is zero if it is no more than their rounding errors.
    noise = max(16 * EPSILON, float(np.finfo(given).eps) / 2)
    floors, levels = noise * abs(as_array(A).diagonal()), list[Level]()
    while True:
        A = A if symmetric else _upwinded(A)
        level = Level(A.m, len(A.data))
        if A.m <= _tuning.COARSEST:
            return [*levels, level._replace(inverse=_pseudoinverse(A, floors))]
        level = level._replace(smoother=kernels.gauss_seidel(A, floors))
        if levels and level.entries <= _tuning.CHEAP_LEVEL * levels[-1].entries:
            level = level._replace(matrix=A)
        transfers = _transfers(A, floors, _tuning.COARSE_DAMPING if levels else _tuning.FINE_DAMPING, symmetric)
        if transfers is None:
            return [*levels, level]
        R, P, aggregates = transfers
        levels.append(level._replace(restriction=R, interpolation=P))
        A, floors = kernels.galerkin(R, A, P), cpu.spmm_transposed(aggregates, floors, _REAL)
