"""The few shortest paths between two nodes."""

import heapq
import itertools
import operator
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from .._kernels import cpu
from .._kernels.groups.graphs import NO_NODE, Detours, Path, graphs
from ._memory import require_memory
from ._shortest_paths import Distances, Edges, edges_of, potentials, search
from ._view import GraphLike


class _Candidate(NamedTuple):
    """All paths that follow `path` up to `place`, and then go to none of `banned`."""

    length: float  # of the best of them, or while `unfinished` a lower bound
    unfinished: bool
    number: int  # breaks ties
    path: Path
    place: int
    banned: tuple[int, ...]


def _paths_by_length(detours: Detours, source: int) -> Iterator[Path]:
    """Yen's method, in which a detour is searched for only once its lower bound comes first."""
    numbers = itertools.count()
    candidates = [_Candidate(0.0, True, next(numbers), ([source], [0.0]), 0, ())]
    while candidates:
        _, unfinished, number, (nodes, distances), place, banned = heapq.heappop(candidates)
        if unfinished:
            if path := detours.finish(nodes[: place + 1], distances[: place + 1], banned):
                heapq.heappush(candidates, _Candidate(path[1][-1], False, number, path, place, banned))
            continue
        path = nodes, distances
        yield path
        for bound, fork in detours.bounds(nodes, distances, place):
            taken = (*banned, nodes[fork + 1]) if fork == place else (nodes[fork + 1],)
            heapq.heappush(candidates, _Candidate(bound, True, next(numbers), path, fork, taken))


def _detours(edges: Edges, directed: bool, sink: int) -> Detours:
    M = edges.matrix
    if edges.step is not None:
        M = M.with_data(np.full(len(M.cols), edges.step))
    elif edges.least < 0:
        potentials(edges)  # as in scipy, a negative cycle raises wherever it lies
    backwards = edges._replace(matrix=cpu.transpose(M)) if directed else edges
    (remaining,), _ = search(backwards, np.array([[sink]], np.int32), False)
    return graphs(M.data).detours(M, sink, remaining)


def yen(
    csgraph: GraphLike,
    source: int,
    sink: int,
    K: int,
    *,
    directed: bool = True,
    return_predecessors: bool = False,
    unweighted: bool = False,
) -> Distances:
    """Find the K shortest paths between two nodes that visit no node twice.

    Parameters
    ----------
    csgraph, directed, return_predecessors, unweighted
        As for `shortest_path`.
    source, sink : int
    K : int
        The most paths to return.

    Returns
    -------
    lengths : (k,) ndarray of float64
        In rising order. k is less than K if there are no more paths.
    predecessors : (k, n) ndarray of int32
        Only if asked for. The node before each on that path, or -9999.

    Raises
    ------
    NegativeCycleError
        If there is a cycle of negative weight anywhere.

    Examples
    --------
    >>> from spx import csgraph
    >>> csgraph.yen([[0, 1, 5], [0, 0, 2], [0, 0, 0]], 0, 2, K=3)
    array([3., 5.])
    """
    edges = edges_of(csgraph, directed, unweighted)
    n = edges.matrix.n
    if not (0 <= source < n and 0 <= sink < n):
        raise ValueError(f"must have 0 <= source < N and 0 <= sink < N, but N={n}, source={source} and sink={sink}")
    if operator.index(K) < 0:
        raise ValueError(f"K must not be negative, but is {K}")
    found = itertools.islice(_paths_by_length(_detours(edges, directed, int(sink)), int(source)), K)
    paths = sorted(found, key=lambda path: path[1][-1])  # rounding may have swapped near ties
    lengths = np.array([distances[-1] for _, distances in paths], float)
    if not return_predecessors:
        return lengths
    require_memory((len(paths), n), 4)
    predecessors = np.full((len(paths), n), NO_NODE, np.int32)
    for row, (nodes, _) in zip(predecessors, paths, strict=True):
        row[nodes[1:]] = nodes[:-1]
    return lengths, predecessors
