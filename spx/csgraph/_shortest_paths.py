"""Shortest paths. The names are scipy's, and each runs the quickest kernel that the weights allow."""

import sys
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse.csgraph import NegativeCycleError

from .._kernels import Buffer, Matrix, cpu
from .._kernels.groups.graphs import NO_NODE, Paths, graphs
from ._conversions import csgraph_to_dense
from ._memory import require_memory
from ._view import FLOAT64, Floats, GraphLike, Nodes, dense_entries, is_dense, out_edges, sparse_graph, undirected, warn

Distances = Floats | tuple[Floats, Nodes]

_DENSE_SHARE = 1 / 4  # of all pairs: with so many edges "auto" means "FW", as in scipy
_BLOCK = 1 << 22  # distances that NumPy is given at once, so that Ctrl-C is soon answered
_BAND = 128  # rows
_NEGATIVE_CYCLE = "Negative cycle detected: some distances have no lower bound"


class Edges(NamedTuple):
    """A graph made ready for searches."""

    matrix: Matrix
    least: float  # weight, leaving NaN aside
    step: float | None  # the weight of every edge, if they all have one and it is not negative


def edges_of(graph: GraphLike, directed: bool, unweighted: bool) -> Edges:
    M = cpu.normalised(out_edges(graph, directed=directed, weighted=not unweighted))
    weights = M.data
    least = float(np.fmin.reduce(weights)) if len(weights) else 0.0
    step: float | None = 1.0
    if len(weights) and not unweighted:
        step = least if 0 <= weights[0] == weights[-1] == least < np.inf and weights.max() == least else None
    return Edges(M if directed else undirected(M, step is None), least, step)


def _sources(indices: ArrayLike | None, n: int) -> Nodes:
    if indices is None:
        return np.arange(n, dtype=np.int32)
    nodes = np.asarray(indices)
    if nodes.dtype.kind not in "iu":
        nodes = np.trunc(nodes.astype(float))
    if nodes.size and not -n <= nodes.min().item() <= nodes.max().item() < n:
        raise ValueError("indices out of range 0...N")
    return np.asarray(nodes.astype(np.int32) % max(n, 1))


def search(edges: Edges, sources: Nodes, with_predecessors: bool, limit: float = np.inf) -> Paths:
    """Shortest paths from each row of `sources`."""
    M, kernels = edges.matrix, graphs(edges.matrix.data)
    require_memory((len(sources), M.n), 12 if with_predecessors else 8)
    if edges.step is not None:
        return kernels.hop_paths(M, sources, edges.step, min(limit, sys.float_info.max), with_predecessors)
    if not edges.least < 0:
        return kernels.dijkstra_paths(M, sources, limit, with_predecessors)
    if (paths := kernels.bellman_ford_paths(M, sources, limit, with_predecessors)) is None:
        raise NegativeCycleError(_NEGATIVE_CYCLE)
    return paths


def potentials(edges: Edges) -> Floats:
    """Each node's distance from the nearest node, itself included. A negative cycle anywhere raises."""
    return search(edges, _sources(None, edges.matrix.n)[None], False)[0][0]


def _search_reweighted(edges: Edges, sources: Nodes, with_predecessors: bool) -> Paths:
    """Johnson's method: adding h[i] - h[j] to the weight from i to j leaves none negative, and changes no path."""
    M = edges.matrix
    require_memory((len(sources), M.n), 12 if with_predecessors else 8)
    h = potentials(edges)
    if not np.isfinite(h).all():
        return search(edges, sources, with_predecessors)
    weights = np.maximum(M.data + h[cpu.expand(M).rows] - h[M.cols], 0)  # rounding may leave one below
    distances, predecessors = search(Edges(M.with_data(weights), 0, None), sources, with_predecessors)
    rows = _BLOCK // M.n + 1
    for start in range(0, len(sources), rows):
        distances[start : start + rows] += h - h[sources[start : start + rows]]
    return distances, predecessors


def _shaped(paths: Paths, sources: Nodes) -> Distances:
    distances, predecessors = paths
    shape = (*sources.shape, distances.shape[1])
    return distances.reshape(shape) if predecessors is None else (distances.reshape(shape), predecessors.reshape(shape))


def _warn_if_negative(edges: Edges) -> None:
    if edges.least < 0:
        warn("Graph has negative weights: dijkstra is not meant for them. Consider johnson or bellman_ford.")


def dijkstra(
    csgraph: GraphLike,
    directed: bool = True,
    indices: ArrayLike | None = None,
    return_predecessors: bool = False,
    unweighted: bool = False,
    limit: float = np.inf,
    min_only: bool = False,
) -> Distances | tuple[Floats, Nodes, Nodes]:
    """Find shortest paths in a graph without negative weights.

    A negative weight gives a warning, and then the result of `bellman_ford`.

    Parameters
    ----------
    csgraph, directed, indices, return_predecessors, unweighted
        As for `shortest_path`.
    limit : float, default inf
        Nodes farther than this count as out of reach, and the search stops there.
    min_only : bool, default False
        Find each node's distance from the nearest of `indices`, in one search.

    Returns
    -------
    distances, predecessors : ndarray
        As for `shortest_path`, but of shape (n,) with `min_only`.
    sources : (n,) ndarray of int32
        With both `min_only` and `return_predecessors`: the nearest of `indices`, or -9999.

    Examples
    --------
    >>> from spx import csgraph
    >>> csgraph.dijkstra([[0, 1, 5], [0, 0, 2], [0, 0, 0]], indices=0, limit=2)
    array([ 0.,  1., inf])
    """
    edges = edges_of(csgraph, directed, unweighted)
    _warn_if_negative(edges)
    sources = _sources(indices, edges.matrix.n)
    if limit < 0:
        raise ValueError("limit must be >= 0")
    if not min_only:
        return _shaped(search(edges, sources.reshape(-1, 1), return_predecessors, limit), sources)
    (distances,), predecessors = search(edges, sources.reshape(1, -1), return_predecessors, limit)
    if predecessors is None:
        return distances
    nearest = graphs(distances).tree_roots(predecessors[0])
    nearest[distances == np.inf] = NO_NODE
    return distances, predecessors[0], nearest


def bellman_ford(
    csgraph: GraphLike,
    directed: bool = True,
    indices: ArrayLike | None = None,
    return_predecessors: bool = False,
    unweighted: bool = False,
) -> Distances:
    """Find shortest paths in a graph that may have negative weights, searching anew from each source.

    Parameters
    ----------
    csgraph, directed, indices, return_predecessors, unweighted
        As for `shortest_path`.

    Returns
    -------
    distances, predecessors : ndarray
        As for `shortest_path`.

    Raises
    ------
    NegativeCycleError
        If one of `indices` reaches a cycle of negative weight.

    Examples
    --------
    >>> from spx import csgraph
    >>> csgraph.bellman_ford([[0, 4, 3], [0, 0, -2], [0, 0, 0]], indices=0)
    array([0., 4., 2.])
    """
    edges = edges_of(csgraph, directed, unweighted)
    sources = _sources(indices, edges.matrix.n)
    return _shaped(search(edges, sources.reshape(-1, 1), return_predecessors), sources)


def johnson(
    csgraph: GraphLike,
    directed: bool = True,
    indices: ArrayLike | None = None,
    return_predecessors: bool = False,
    unweighted: bool = False,
) -> Distances:
    """Find shortest paths in a graph that may have negative weights, removing those once for all sources.

    Parameters
    ----------
    csgraph, directed, indices, return_predecessors, unweighted
        As for `shortest_path`.

    Returns
    -------
    distances, predecessors : ndarray
        As for `shortest_path`.

    Raises
    ------
    NegativeCycleError
        If there is a cycle of negative weight anywhere.

    Examples
    --------
    >>> from spx import csgraph
    >>> csgraph.johnson([[0, 4, 3], [0, 0, -2], [0, 0, 0]], indices=[0, 1])
    array([[ 0.,  4.,  2.],
           [inf,  0., -2.]])
    """
    edges = edges_of(csgraph, directed, unweighted)
    sources = _sources(indices, edges.matrix.n)
    if unweighted:
        _warn_if_negative(edges)
    method = _search_reweighted if edges.least < 0 and not unweighted else search
    return _shaped(method(edges, sources.reshape(-1, 1), return_predecessors), sources)


def dense_weights(graph: GraphLike, directed: bool, overwrite: bool = False) -> Floats:
    """The least weight from each node to each other, in C order, with infinity for no edge."""
    if is_dense(graph):
        values, null = dense_entries(graph)
        in_place = overwrite and values.dtype == FLOAT64 and values.flags.carray
        require_memory(values.shape, 2 if in_place else 10)  # with the masks
        weights: Buffer = values if in_place else np.array(values, FLOAT64, order="C")
        weights[null | np.isnan(weights)] = np.inf
    else:
        weights = csgraph_to_dense(graph, np.inf)
    if not directed:
        for start in range(0, len(weights), _BAND):  # all at once would need a second matrix
            band = slice(start, start + _BAND)
            np.minimum(weights[band], weights[:, band].T, out=weights[band])
    return weights


def floyd_warshall(
    csgraph: GraphLike,
    directed: bool = True,
    return_predecessors: bool = False,
    unweighted: bool = False,
    overwrite: bool = False,
) -> Distances:
    """Find the shortest paths between all nodes, in n**3 steps however many edges there are.

    Parameters
    ----------
    csgraph, directed, return_predecessors, unweighted, overwrite
        As for `shortest_path`.

    Returns
    -------
    distances, predecessors : (n, n) ndarray
        As for `shortest_path`.

    Raises
    ------
    NegativeCycleError
        If there is a cycle of negative weight anywhere.

    Examples
    --------
    >>> from spx import csgraph
    >>> csgraph.floyd_warshall([[0, 4], [1, 0]], directed=False)
    array([[0., 1.],
           [1., 0.]])
    """
    if not is_dense(csgraph):
        csgraph = sparse_graph(csgraph)
        require_memory(csgraph.shape, 12 if return_predecessors else 8)
    distances = dense_weights(csgraph, directed, overwrite)
    if unweighted:
        distances[distances < np.inf] = 1
    require_memory(distances.shape, 4 * return_predecessors)
    predecessors = np.empty(distances.shape, np.int32) if return_predecessors else None
    if not graphs(distances).close_paths(distances, predecessors):
        raise NegativeCycleError(_NEGATIVE_CYCLE)
    return distances if predecessors is None else (distances, predecessors)


def shortest_path(
    csgraph: GraphLike,
    method: str = "auto",
    directed: bool = True,
    return_predecessors: bool = False,
    unweighted: bool = False,
    overwrite: bool = False,
    indices: ArrayLike | None = None,
) -> Distances:
    """Find the shortest paths from some nodes, or from all, to every node.

    Parameters
    ----------
    csgraph : (n, n) sparse array, array_like or masked array
        The lengths of the edges.
    method : {"auto", "D", "BF", "J", "FW"}, default "auto"
        `dijkstra`, `bellman_ford`, `johnson` or `floyd_warshall`. "auto" picks one that suits the graph.
    directed : bool, default True
        If False, every edge may be followed both ways.
    return_predecessors : bool, default False
    unweighted : bool, default False
        Count edges, whatever their lengths.
    overwrite : bool, default False
        Let "FW" put the distances in `csgraph`, if that is a dense array of float64 in C order.
    indices : int or array_like of int, optional
        The sources; all nodes by default. "FW" does not take them.

    Returns
    -------
    distances : (*indices.shape, n) ndarray of float64
        Infinite where there is no path.
    predecessors : (*indices.shape, n) ndarray of int32
        Only if asked for. The node before each on a shortest path, or -9999.

    Raises
    ------
    NegativeCycleError
        If the method meets a cycle of negative weight.
    MemoryError
        At once, if the result cannot fit.

    Examples
    --------
    >>> from spx import csgraph
    >>> csgraph.shortest_path([[0, 1, 5], [0, 0, 2], [0, 0, 0]], indices=0, return_predecessors=True)
    (array([0., 1., 3.]), array([-9999,     0,     1], dtype=int32))
    """
    graph = csgraph
    if method == "auto":
        graph = sparse_graph(csgraph)
        method = "FW" if indices is None and graph.data.size >= _DENSE_SHARE * graph.shape[0] ** 2 else "J"
    if method == "FW":
        if indices is not None:
            raise ValueError("Cannot specify indices with method == 'FW'.")
        return floyd_warshall(csgraph, directed, return_predecessors, unweighted, overwrite)
    if method not in ("D", "BF", "J"):
        raise ValueError(f"unrecognized method '{method}'")
    function = dijkstra if method == "D" else bellman_ford if method == "BF" else johnson
    return function(graph, directed, indices, return_predecessors, unweighted)  # type: ignore[return-value]
