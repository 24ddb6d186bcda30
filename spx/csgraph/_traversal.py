"""Breadth-first and depth-first searches, and the ordering that narrows a matrix's band."""

import numpy as np
from numpy.typing import NDArray

from .._kernels import Matrix
from .._kernels.groups.graphs import graphs
from .._ops.core.operand import Sparse
from ._predecessors import tree_of
from ._view import (
    GraphLike,
    Nodes,
    is_dense,
    out_edges,
    result_like,
    sparse_graph,
    stored_edges,
    symmetric_pattern,
    undirected,
)


def _neighbours(graph: GraphLike, directed: bool) -> Matrix:
    M = out_edges(graph, directed=directed, weighted=False)
    return M if directed else undirected(M, weighted=False)


def breadth_first_order(
    csgraph: GraphLike, i_start: int, directed: bool = True, return_predecessors: bool = True
) -> Nodes | tuple[Nodes, Nodes]:
    """List the nodes that a breadth-first search reaches, in the order that it finds them.

    Parameters
    ----------
    csgraph : (n, n) sparse array, array_like or masked array
    i_start : int
        The node to start from.
    directed : bool, default True
        If False, every edge may be followed both ways.
    return_predecessors : bool, default True

    Returns
    -------
    order : ndarray of int32
    predecessors : (n,) ndarray of int32
        Only if asked for. The node from which each was found, or -9999.

    Examples
    --------
    >>> from spx import csgraph
    >>> csgraph.breadth_first_order([[0, 1, 1], [0, 0, 1], [0, 0, 0]], 0)
    (array([0, 1, 2], dtype=int32), array([-9999,     0,     0], dtype=int32))
    """
    M = _neighbours(csgraph, directed)
    order, predecessors = graphs(M.data).breadth_first_order(M, int(i_start), return_predecessors)
    return order if predecessors is None else (order, predecessors)


def depth_first_order(
    csgraph: GraphLike, i_start: int, directed: bool = True, return_predecessors: bool = True
) -> Nodes | tuple[Nodes, Nodes]:
    """List the nodes that a depth-first search reaches, in the order that it finds them.

    Parameters
    ----------
    csgraph, i_start, directed, return_predecessors
        As for `breadth_first_order`.

    Returns
    -------
    order, predecessors : ndarray of int32
        As for `breadth_first_order`.

    Examples
    --------
    >>> from spx import csgraph
    >>> csgraph.depth_first_order([[0, 1, 1], [0, 0, 1], [0, 0, 0]], 0)
    (array([0, 1, 2], dtype=int32), array([-9999,     0,     1], dtype=int32))
    """
    M = _neighbours(csgraph, directed)
    order, predecessors = graphs(M.data).depth_first_order(M, int(i_start))
    return (order, predecessors) if return_predecessors else order


def breadth_first_tree(csgraph: GraphLike, i_start: int, directed: bool = True) -> Sparse:
    """Make the tree of the edges by which a breadth-first search finds the nodes.

    Parameters
    ----------
    csgraph, i_start, directed
        As for `breadth_first_order`.

    Returns
    -------
    (n, n) csr_array of float64
        Its edges point away from `i_start`, and keep their weights.

    Examples
    --------
    >>> from spx import csgraph
    >>> csgraph.breadth_first_tree([[0, 1, 5], [0, 0, 2], [0, 0, 0]], 0).data
    array([1., 5.])
    """
    A = sparse_graph(csgraph)
    return result_like(csgraph, A, tree_of(A, breadth_first_order(A, i_start, directed)[1], directed))


def depth_first_tree(csgraph: GraphLike, i_start: int, directed: bool = True) -> Sparse:
    """Make the tree of the edges by which a depth-first search finds the nodes.

    Parameters
    ----------
    csgraph, i_start, directed
        As for `breadth_first_order`.

    Returns
    -------
    (n, n) csr_array of float64
        Its edges point away from `i_start`, and keep their weights.

    Examples
    --------
    >>> from spx import csgraph
    >>> csgraph.depth_first_tree([[0, 1, 5], [0, 0, 2], [0, 0, 0]], 0).data
    array([1., 2.])
    """
    A = sparse_graph(csgraph)
    return result_like(csgraph, A, tree_of(A, depth_first_order(A, i_start, directed)[1], directed))


def reverse_cuthill_mckee(graph: GraphLike, symmetric_mode: bool = False) -> NDArray[np.integer]:
    """Find an order of rows and columns that brings a matrix's entries near its diagonal.

    Parameters
    ----------
    graph : (n, n) sparse array or matrix
        Only its pattern matters.
    symmetric_mode : bool, default False
        Promise that the pattern is symmetric. Otherwise that of the transpose is added to it.

    Returns
    -------
    (n,) ndarray of int
        The permutation p, for ``graph[p][:, p]``.

    Examples
    --------
    >>> import spx
    >>> spx.csgraph.reverse_cuthill_mckee(spx.csr_array([[1, 0, 1], [0, 1, 1], [1, 1, 1]]))
    array([1, 2, 0], dtype=int32)
    """
    if is_dense(graph):
        raise TypeError("Input graph must be sparse")
    M = stored_edges(graph)
    kernels, dtype = graphs(M.data), M.cols.dtype
    if not symmetric_mode:
        M = symmetric_pattern(M)
    degrees = kernels.edge_ends(M)
    seeds = np.argsort(degrees.astype(dtype, copy=False))  # ties fall as they do in scipy
    return kernels.cuthill_mckee_order(M, degrees, seeds)[::-1].astype(dtype)
