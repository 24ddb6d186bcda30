"""Two measures that scipy lacks: PageRank, and triangles."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._kernels.groups.graphs import graphs
from ._view import Floats, GraphLike, out_edges, stored_edges, symmetric_pattern


def _teleport(personalization: ArrayLike | None, n: int) -> Floats:
    if personalization is None:
        return np.full(n, 1 / n)
    weights = np.asarray(personalization, float)
    if weights.shape != (n,):
        raise ValueError(f"personalization must have a weight for each of {n} nodes, but has shape {weights.shape}")
    if not (weights.min() >= 0 and 0 < weights.max() < np.inf):
        raise ValueError("personalization must be finite and not negative, and must not be all zero")
    weights = weights / weights.max()  # so that the sum cannot overflow
    return weights / weights.sum()


def pagerank(
    A: GraphLike, *, damping: float = 0.85, personalization: ArrayLike | None = None, tol: float = 1e-9
) -> Floats:
    """Find the share of its time that a random walk spends at each node.

    At each step the walk follows an edge with probability `damping`, choosing in proportion to the weights.
    Otherwise, and always at a node with no way out, it jumps to a random node. The values are those of networkx.

    Parameters
    ----------
    A : (n, n) sparse array, array_like or masked array
        The weight of the edge from i to j, which must be finite and not negative. Parallel edges add up.
    damping : float, default 0.85
        At least 0 and less than 1.
    personalization : (n,) array_like, optional
        How likely a jump is to land on each node, in any unit. By default all are alike.
    tol : float, default 1e-9
        The most that the errors of all nodes may add up to, rounding aside.

    Returns
    -------
    (n,) ndarray of float64
        It sums to 1.

    Examples
    --------
    >>> from spx import csgraph
    >>> csgraph.pagerank([[0, 1, 1], [0, 0, 1], [1, 0, 0]]).round(3)
    array([0.388, 0.215, 0.397])
    """
    if not 0 <= damping < 1:
        raise ValueError(f"damping must be at least 0 and less than 1, not {damping}")
    if not tol > 0:
        raise ValueError(f"tol must be positive, not {tol}")
    M = out_edges(A, parallel=True)
    if M.n == 0:
        return np.zeros(0)
    return graphs(M.data).stationary_ranks(M, _teleport(personalization, M.n), damping, tol)


def triangles(A: GraphLike, *, per_node: bool = False) -> int | NDArray[np.int64]:
    """Count the sets of three nodes that are all joined to each other.

    Directions, weights, loops and parallel edges make no difference.

    Parameters
    ----------
    A : (n, n) sparse array, array_like or masked array
    per_node : bool, default False
        Count the triangles that each node is part of. These add up to three times the total.

    Returns
    -------
    int or (n,) ndarray of int64

    Examples
    --------
    >>> from spx import csgraph
    >>> A = [[0, 1, 1, 0], [0, 0, 1, 0], [0, 0, 0, 1], [0, 0, 0, 0]]
    >>> csgraph.triangles(A), csgraph.triangles(A, per_node=True)
    (1, array([1, 1, 1, 0]))
    """
    M = symmetric_pattern(stored_edges(A))
    counts = graphs(M.data).count_triangles(M, per_node)
    return counts if per_node else int(counts[0])
