"""From predecessors to trees and distances."""

import numpy as np
from numpy.typing import ArrayLike

from .._kernels import Matrix, cpu
from .._kernels.groups.graphs import NO_NODE, graphs
from .._ops.core.operand import Sparse
from ._memory import require_memory
from ._shortest_paths import dense_weights
from ._view import Floats, GraphLike, Nodes, out_edges, result_like, sparse_graph


def tree_of(A: Sparse, predecessors: Nodes, directed: bool) -> Matrix:
    M = out_edges(A, directed=directed)
    weights = graphs(M.data).tree_weights(M, predecessors, directed)
    has_parent = predecessors >= 0
    indptr = np.zeros(M.n + 1, np.int32)
    np.cumsum(has_parent, out=indptr[1:])
    return cpu.transpose(Matrix(indptr, None, predecessors[has_parent], weights[has_parent], M.n, M.n))


def reconstruct_path(csgraph: GraphLike, predecessors: ArrayLike, directed: bool = True) -> Sparse:
    """Make the tree that joins each node to its predecessor.

    Parameters
    ----------
    csgraph : (n, n) sparse array, array_like or masked array
        The graph that gives the tree its weights.
    predecessors : (n,) array_like of int
        Negative for a node that has none.
    directed : bool, default True
        If False, an edge takes the lesser weight of its two directions.

    Returns
    -------
    (n, n) csr_array of float64
        With an entry at ``(predecessors[j], j)``.

    Examples
    --------
    >>> from spx import csgraph
    >>> csgraph.reconstruct_path([[0, 1, 5], [0, 0, 2], [0, 0, 0]], [-9999, 0, 1]).toarray()
    array([[0., 1., 0.],
           [0., 0., 2.],
           [0., 0., 0.]])
    """
    A, given = sparse_graph(csgraph), np.asarray(predecessors)
    n = A.shape[0]
    if given.dtype.kind not in "iuf" or (given.dtype.kind == "f" and (given != np.trunc(given)).any()):
        raise ValueError("`predecessors` must be of an integral dtype")
    if given.ndim != 1 or len(given) > n or (given >= n).any():
        raise ValueError(f"`predecessors` must hold a node below {n}, or a negative number, for each of {n} nodes")
    nodes = np.full(n, NO_NODE, np.int32)
    (children,) = np.nonzero(given >= 0)
    nodes[children] = given[children]
    return result_like(csgraph, A, tree_of(A, nodes, directed))


def construct_dist_matrix(
    graph: GraphLike, predecessors: ArrayLike, directed: bool = True, null_value: float = np.inf
) -> Floats:
    """Add up the weights along the paths that predecessors describe.

    Parameters
    ----------
    graph : (n, n) sparse array, array_like or masked array
    predecessors : (n, n) ndarray of int32
        As `shortest_path` gives them: row i leads back to node i.
    directed : bool, default True
        If False, an edge takes the lesser weight of its two directions.
    null_value : float, default inf
        The distance where there is no path.

    Returns
    -------
    (n, n) ndarray of float64

    Examples
    --------
    >>> from spx import csgraph
    >>> _, predecessors = csgraph.shortest_path([[0, 1], [0, 0]], return_predecessors=True)
    >>> csgraph.construct_dist_matrix([[0, 7], [0, 0]], predecessors)
    array([[ 0.,  7.],
           [inf,  0.]])
    """
    A, predecessors = sparse_graph(graph), np.asarray(predecessors)
    if predecessors.dtype != np.int32:
        raise TypeError("Type of predecessors array should be np.int32")
    if predecessors.shape != A.shape:
        raise ValueError("graph and predecessors must have the same shape")
    require_memory(A.shape, 16)
    return graphs(A.data).path_lengths(dense_weights(A, directed), predecessors, null_value)
