"""Graph algorithms.

A graph is a compressed square `matrix` A whose row i lists the edges that leave node i. Every stored entry is an edge,
and a kernel that reads weights reads them as float64. Nodes are int32 in results, and a missing one is `NO_NODE`.
A node out of range is a ValueError. No result depends on the number of threads, and every kernel heeds Ctrl-C.
"""

from typing import Protocol, TypeAlias

from ..matrix import Buffer, Matrix
from . import Group

NO_NODE = -9999

Paths: TypeAlias = tuple[Buffer, Buffer | None]
"""Distances, and predecessors if they were asked for. Row r is for the nearest of the nodes in row r of the 2-D
`sources`. Nodes farther than `limit` count as out of reach, at distance infinity."""

Path: TypeAlias = tuple[list[int], list[float]]
"""The nodes of a path, and the distance along it to each."""


class Detours(Protocol):
    """Searches for paths to one sink that visit no node twice."""

    def finish(self, nodes: list[int], distances: list[float], banned: tuple[int, ...]) -> Path | None:
        """The shortest path to the sink that begins with the given one, and takes none of `banned` next."""

    def bounds(self, nodes: list[int], distances: list[float], first: int) -> list[tuple[float, int]]:
        """For each place from `first` at which a path can be left: a lower bound on such a detour, and the place."""


class Graphs(Protocol):
    def is_symmetric(self, matrix: Matrix, weighted: bool) -> bool:
        """Whether A is canonical and has the pattern of A.T, and if `weighted` its values too."""

    def both_ways(self, matrix: Matrix, weighted: bool) -> Matrix:
        """Each node's edges in A, and then those in A.T.

        If `weighted`, each neighbour comes once, at its least weight. Otherwise the result's values mean nothing.
        """

    def lightest_edges(self, matrix: Matrix, missing: float) -> Buffer:
        """The dense matrix of the least weight from i to j, in which NaN is infinite, or `missing` for no edge."""

    def edge_ends(self, matrix: Matrix) -> Buffer:
        """The length of each row, plus one where it has a loop."""

    def breadth_first_order(self, matrix: Matrix, start: int, with_predecessors: bool) -> tuple[Buffer, Buffer | None]:
        """The nodes as a breadth-first search finds them, taking each row in its stored order; and predecessors."""

    def depth_first_order(self, matrix: Matrix, start: int) -> tuple[Buffer, Buffer]:
        """The nodes as a depth-first search finds them, taking each row in its stored order; and predecessors."""

    def cuthill_mckee_order(self, matrix: Matrix, degrees: Buffer, seeds: Buffer) -> Buffer:
        """A breadth-first order in which each node's children come by rising degree, and then by number.

        `seeds` is a permutation of the nodes, of which the first that is left starts each search.
        """

    def weak_components(self, matrix: Matrix) -> tuple[int, Buffer]:
        """Their number, and each node's label. They are numbered in the order of their least nodes."""

    def strong_components(self, matrix: Matrix, backwards: bool) -> tuple[int, Buffer]:
        """Their number, and each node's label.

        They are numbered as a depth-first search finishes them, which takes each row forwards or `backwards`.
        """

    def spanning_forest(self, matrix: Matrix) -> Matrix:
        """The entries of a minimum spanning forest that are not zero. Of equal weights the one stored first wins."""

    def hop_paths(self, matrix: Matrix, sources: Buffer, step: float, limit: float, with_predecessors: bool) -> Paths:
        """Shortest paths when every edge has the weight `step`, which is not negative."""

    def dijkstra_paths(self, matrix: Matrix, sources: Buffer, limit: float, with_predecessors: bool) -> Paths:
        """Shortest paths when no weight is negative."""

    def bellman_ford_paths(
        self, matrix: Matrix, sources: Buffer, limit: float, with_predecessors: bool
    ) -> Paths | None:
        """Shortest paths, or None if a source reaches a negative cycle."""

    def close_paths(self, distances: Buffer, predecessors: Buffer | None) -> bool:
        """Turn a dense matrix of weights into that of distances, and fill `predecessors`. False for a negative cycle.

        Both are n x n, writable and in C order, of float64 without NaN and of int32. Infinity means no edge.
        """

    def detours(self, matrix: Matrix, sink: int, remaining: Buffer) -> Detours:
        """Searches in a graph without negative cycles. `remaining` holds each node's distance to the sink."""

    def tree_weights(self, matrix: Matrix, predecessors: Buffer, directed: bool) -> Buffer:
        """A[predecessors[j], j] for each node j, where parallel edges add up.

        Unless `directed`, it is the lesser of the two directions that have an edge, and infinity if neither has.
        """

    def tree_roots(self, predecessors: Buffer) -> Buffer:
        """The root above each node, for predecessors that a kernel has made."""

    def path_lengths(self, weights: Buffer, predecessors: Buffer, missing: float) -> Buffer:
        """The lengths of the paths that n x n predecessors describe, in a dense graph. `missing` stands for no path."""

    def maximum_matching(self, matrix: Matrix) -> tuple[Buffer, Buffer]:
        """For A of any shape: the column matched to each row, and the row matched to each column, or -1."""

    def cheapest_assignment(self, matrix: Matrix) -> Buffer | None:
        """For A with finite costs and m <= n: a different column for each row at least cost, or else None."""

    def greatest_flow(self, arcs: Matrix, capacities: Matrix, source: int, sink: int) -> tuple[int, Buffer]:
        """The value of a maximum flow, and the net flow along each of `arcs` as int64.

        `capacities` has sorted rows of int64. `arcs` is the canonical pattern of it and its transpose.
        """

    def stationary_ranks(self, matrix: Matrix, teleport: Buffer, damping: float, tolerance: float) -> Buffer:
        """PageRank, with errors that add up to at most `tolerance`. `teleport` sums to 1, and 0 <= damping < 1."""

    def count_triangles(self, matrix: Matrix, per_node: bool) -> Buffer:
        """For a symmetric canonical pattern: the triangles at each node, or their total as an array of one."""


graphs = Group[Graphs]("graphs", "spx.csgraph")
