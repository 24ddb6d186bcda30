"""`spx.csgraph` beside scipy and the graph libraries. Theirs start from graphs built untimed, and spx from CSR."""

import argparse
from collections.abc import Callable
from functools import cache, cached_property
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp
import scipy.spatial

from . import families
from .measure import Calls, weighted_sum

INPUTS = ["road-4M", "graph-4M", "mesh-1M", "neighbours-1.5M", "neighbours-30k", "mesh-600"]
BASELINE, TOLERANCE, PEAK = "scipy", 1e-6, None
NEIGHBOURS, DAMPING = 15, 0.85
# The most nodes on which a call is timed.
MOST_NODES = {
    "dijkstra, 16 sources": 200_000,
    "hops, 64 sources": 110_000,
    "dijkstra, all pairs": 3000,
    "floyd_warshall": 500,
    "johnson, 16 sources": 3000,
    "yen, 10 paths": 15_000,
    "assignment": 40_000,
}


def _edges(points: np.ndarray, rows: np.ndarray, cols: np.ndarray) -> sp.csr_array:
    pattern = sp.csr_array((np.ones(len(rows)), (np.int32(rows), np.int32(cols))), shape=(len(points),) * 2).tocoo()
    pattern.data = np.linalg.norm(points[pattern.row] - points[pattern.col], axis=1)
    return pattern.tocsr()


def road(rng: np.random.Generator, entries: int) -> sp.csr_array:
    """A jittered grid that has lost a third of its streets: 2.6 edges a node, and long paths."""
    side = int((entries / 2.6) ** 0.5)
    grid = np.arange(side * side).reshape(side, side)
    ends = np.hstack([[grid[:, :-1].ravel(), grid[:, 1:].ravel()], [grid[:-1].ravel(), grid[1:].ravel()]])
    ends = ends[:, rng.random(ends.shape[1]) < 0.65]
    points = np.column_stack(np.divmod(grid.ravel(), side)) + rng.random((side * side, 2))
    return _edges(points, *np.hstack([ends, ends[::-1]]))


def mesh(rng: np.random.Generator, entries: int) -> sp.csr_array:
    """The Delaunay triangulation of random points, numbered in no order."""
    points = rng.random((entries // 6, 2))
    indptr, cols = scipy.spatial.Delaunay(points).vertex_neighbor_vertices
    return _edges(points, np.repeat(np.arange(len(points)), np.diff(indptr)), cols)


def neighbours(rng: np.random.Generator, entries: int) -> sp.csr_array:
    """From each random point in three dimensions to its nearest few. It is not symmetric."""
    points = rng.normal(size=(entries // NEIGHBOURS, 3))
    nearest = scipy.spatial.KDTree(points).query(points, NEIGHBOURS + 1)[1][:, 1:]
    return _edges(points, np.repeat(np.arange(len(points)), NEIGHBOURS), nearest.ravel())


def graph(name: str) -> sp.csr_array:
    """A file without distinct positive weights is given some, alike in both directions."""
    family, _, size = name.partition("-")
    if family in ("road", "mesh", "neighbours"):
        entries = int(float(size.rstrip("kM")) * families.SIZES.get(size[-1], 1))
        return globals()[family](np.random.default_rng(entries), entries)
    A = families.matrix(name)
    if Path(name).is_file() and not 0 < A.data.min() < A.data.max():
        marks, (rows, cols) = np.random.default_rng(0).random(A.shape[0]), A.tocoo().coords
        A.data = (marks[rows] + marks[cols]) % 1 + 0.01
    return A


class Inputs:
    def __init__(self, label: str, options: argparse.Namespace) -> None:
        self.A = graph(label)
        self.n = self.A.shape[0]
        self.source = int(np.diff(self.A.indptr).argmax())
        self.sources = np.random.default_rng(0).choice(self.n, 64)
        reached = sp.csgraph.breadth_first_order(self.A, self.source, return_predecessors=False)
        far = reached[len(reached) // 2 :]
        self.sink = int(far[np.bincount(self.A.indices)[far].argmax()])

    def __str__(self) -> str:
        return f"{self.n} nodes, {self.A.nnz} edges"

    def with_values(self, values: np.ndarray) -> sp.csr_array:
        return sp.csr_array((values, self.A.indices, self.A.indptr), shape=self.A.shape)

    @cached_property
    def entries(self) -> sp.coo_array:
        return self.A.tocoo()

    @cached_property
    def capacities(self) -> sp.csr_array:
        return self.with_values((self.A.data * (99 / self.A.data.max())).astype(np.int32) + 1)

    @cached_property
    def costs(self) -> sp.csr_array:
        """A dear diagonal makes sure that there is an assignment."""
        return self.capacities + 1000 * sp.eye_array(self.n, dtype=np.int32, format="csr")

    @cached_property
    def signed(self) -> sp.csr_array:
        """Many negative weights, but no negative cycle."""
        heights = 2 * self.A.data.mean() * np.random.default_rng(0).random(self.n)
        return self.with_values(self.A.data + heights[self.entries.row] - heights[self.entries.col])

    @cached_property
    def simple(self) -> sp.csr_array:
        """Symmetric and without loops, as triangles are counted on."""
        upper = sp.triu(self.A + self.A.T, 1, "csr").astype(bool).astype(float)
        return upper + upper.T

    def fitting(self, calls: Calls) -> Calls:
        return {name: call for name, call in calls.items() if self.n <= MOST_NODES.get(name, self.n)}


class Answer(NamedTuple):
    """A library's result, and how to read from it, untimed, the values that all right answers share."""

    result: Any
    read: Callable[[Any], Any]


def fingerprint(answer: Any) -> float:
    values = np.asarray(answer.read(answer.result) if isinstance(answer, Answer) else answer, float).ravel()
    return weighted_sum(np.where(values < 1e300, values, -1), np.arange(len(values)))


def scipy_like(given: Inputs, sparse: Any, g: Any) -> Calls:
    A, capacities, costs, signed, simple = map(
        sparse.csr_array, (given.A, given.capacities, given.costs, given.signed, given.simple)
    )
    source, sink, sources = given.source, given.sink, given.sources
    return given.fitting({
        "weak components": lambda: g.connected_components(A)[0],
        "strong components": lambda: g.connected_components(A, connection="strong")[0],
        "breadth first": lambda: len(g.breadth_first_order(A, source)[0]),
        "depth first": lambda: len(g.depth_first_order(A, source)[0]),
        "dijkstra": lambda: g.dijkstra(A, indices=source),
        "dijkstra, 16 sources": lambda: g.dijkstra(A, indices=sources[:16]),
        "dijkstra, all pairs": lambda: g.dijkstra(A),
        "hops, 64 sources": lambda: g.dijkstra(A, indices=sources, unweighted=True),
        "floyd_warshall": lambda: g.floyd_warshall(A),
        "johnson, 16 sources": lambda: g.johnson(signed, indices=sources[:16]),
        "yen, 10 paths": lambda: g.yen(A, source, sink, 10),
        "spanning tree": lambda: Answer(g.minimum_spanning_tree(A), lambda tree: tree.sum()),
        "laplacian, normed": lambda: Answer(g.laplacian(A, normed=True), lambda L: L.sum(axis=1)),
        "cuthill-mckee": lambda: g.reverse_cuthill_mckee(simple, symmetric_mode=True),
        "matching": lambda: Answer(g.maximum_bipartite_matching(A), lambda rows: (rows >= 0).sum()),
        "assignment": lambda: Answer(g.min_weight_full_bipartite_matching(costs), lambda pairs: costs[pairs].sum()),
        "flow": lambda: g.maximum_flow(capacities, source, sink).flow_value,
    })  # fmt: skip


def with_spx(given: Inputs) -> Calls:
    spx = import_module("spx")
    A, simple = spx.csr_array(given.A), spx.csr_array(given.simple)
    return scipy_like(given, spx, spx.csgraph) | {
        "pagerank": lambda: spx.csgraph.pagerank(A),
        "triangles": lambda: spx.csgraph.triangles(simple),
    }


def with_scipy(given: Inputs) -> Calls:
    def power_method() -> np.ndarray:
        weights = given.A.sum(axis=1)
        shares = np.divide(DAMPING, weights, out=np.zeros(given.n), where=weights > 0)
        ranks, earlier, transposed = np.full(given.n, 1 / given.n), 0, given.A.T
        while abs(ranks - earlier).sum() > 1e-9:
            earlier, ranks = ranks, transposed @ (ranks * shares)
            ranks += (1 - ranks.sum()) / given.n
        return ranks

    def triangles() -> float:
        order = np.diff(given.simple.indptr).argsort()
        upper = sp.triu(given.simple[order][:, order], 1, "csr")
        return (upper @ upper).multiply(upper).sum()

    return scipy_like(given, sp, sp.csgraph) | {"pagerank": power_method, "triangles": triangles}


def with_fastscipy(given: Inputs) -> Calls:
    """Only the calls that it replaces."""
    import_module("fastscipy").patch()
    replaced = ("weak", "strong", "dijkstra", "hops", "johnson")
    return {name: call for name, call in scipy_like(given, sp, sp.csgraph).items() if name.startswith(replaced)}


def with_networkit(given: Inputs) -> Calls:
    nk = import_module("networkit")

    def build(A: Any, **kind: bool) -> Any:
        A = A.tocoo()
        return nk.GraphFromCoo((A.data, (np.uint64(A.row), np.uint64(A.col))), given.n, **kind)

    def solved(algorithm: Any) -> Any:
        algorithm.run()
        return algorithm

    G = build(given.A, directed=True, weighted=True)
    plain, undirected = cache(lambda: build(given.A, directed=True)), cache(lambda: build(given.A, weighted=True))
    ranks = {"tol": 1e-9, "distributeSinks": nk.centrality.SinkHandling.DistributeSinks}

    def count_reached(search: Any) -> int:
        return np.less(search.getDistances(), 1e300).sum()

    def distances(algorithm: Any) -> Answer:
        return Answer(solved(algorithm), lambda done: done.getDistances())

    return given.fitting({
        "weak components": lambda: solved(nk.components.ConnectedComponents(undirected())).numberOfComponents(),
        "strong components": lambda: solved(nk.components.StronglyConnectedComponents(G)).numberOfComponents(),
        "breadth first": lambda: Answer(solved(nk.distance.BFS(plain(), given.source, False)), count_reached),
        "dijkstra": lambda: distances(nk.distance.Dijkstra(G, given.source, False)),
        "dijkstra, 16 sources": lambda: distances(nk.distance.SPSP(G, given.sources[:16].tolist())),
        "dijkstra, all pairs": lambda: distances(nk.distance.APSP(G)),
        "hops, 64 sources": lambda: distances(nk.distance.SPSP(plain(), given.sources.tolist())),
        "pagerank": lambda: Answer(solved(nk.centrality.PageRank(G, DAMPING, **ranks)), lambda done: done.scores()),
    })  # fmt: skip


def with_igraph(given: Inputs) -> Calls:
    igraph, n, ends = import_module("igraph"), given.n, np.column_stack(given.entries.coords)
    G = igraph.Graph(n + 1, ends, directed=True)  # a lone node stops it from remembering that G is connected
    weights, capacities, sides = given.A.data.tolist(), given.capacities.data.tolist(), [False] * n + [True] * n
    bipartite = cache(lambda: igraph.Graph(2 * n, ends + np.array([0, n])))
    simple = cache(lambda: igraph.Graph(n, np.column_stack(sp.triu(given.simple).coords)))
    base = igraph.GraphBase

    def distances(sources: Any) -> Answer:
        return Answer(G.distances(sources, weights=weights), lambda rows: np.array(rows)[:, :n])

    return given.fitting({
        "weak components": lambda: Answer(base.connected_components(G, "weak"), max),
        "strong components": lambda: Answer(base.connected_components(G, "strong"), max),
        "breadth first": lambda: len(G.bfs(given.source)[0]),
        "dijkstra": lambda: distances(given.source),
        "spanning tree": lambda: Answer(G.spanning_tree(weights, False), lambda edges: given.A.data[edges].sum()),
        "matching": lambda: Answer(
            base._maximum_bipartite_matching(bipartite(), sides), lambda mates: (np.array(mates) >= 0).sum() // 2
        ),
        "flow": lambda: G.maxflow_value(given.source, given.sink, capacities),
        "pagerank": lambda: Answer(G.pagerank(weights=weights), lambda ranks: np.divide(ranks[:n], 1 - ranks[n])),
        "triangles": lambda: Answer(
            simple().transitivity_undirected(),
            lambda share: share * sum(degree * (degree - 1) for degree in simple().degree()) / 6,
        ),
    })  # fmt: skip


def with_rustworkx(given: Inputs) -> Calls:
    rx = import_module("rustworkx")
    G = rx.PyGraph()
    G.add_nodes_from(range(given.n))
    G.add_edges_from(list(zip(*(x.tolist() for x in (*given.entries.coords, given.A.data)), strict=True)))
    return {
        "weak components": lambda: rx.number_connected_components(G),
        "spanning tree": lambda: Answer(rx.minimum_spanning_edges(G, float), lambda edges: sum(e[2] for e in edges)),
    }


def with_graphblas(given: Inputs) -> Calls:
    gb, algorithms = import_module("graphblas"), import_module("graphblas_algorithms")
    G = algorithms.DiGraph(gb.io.from_scipy_sparse(given.A))
    simple = algorithms.Graph(gb.io.from_scipy_sparse(given.simple))
    return {
        "breadth first": lambda: algorithms.single_source_shortest_path_length(G, given.source).nvals,
        "pagerank": lambda: Answer(
            algorithms.pagerank(G, tol=1e-9 / given.n, max_iter=1000), lambda ranks: ranks.to_dense(0)
        ),
        "triangles": lambda: algorithms.total_triangles(simple),
    }


def with_ortools(given: Inputs) -> Calls:
    network = import_module("ortools.graph.python.max_flow").SimpleMaxFlow()
    network.add_arcs_with_capacity(*given.entries.coords, given.capacities.data)
    costs = given.costs.tocoo()
    market = import_module("ortools.graph.python.linear_sum_assignment").SimpleLinearSumAssignment()
    market.add_arcs_with_cost(*costs.coords, costs.data)
    return given.fitting({
        "flow": lambda: Answer(network.solve(given.source, given.sink), lambda _: network.optimal_flow()),
        "assignment": lambda: Answer(market.solve(), lambda _: market.optimal_cost()),
    })  # fmt: skip


def with_edsger(given: Inputs) -> Calls:
    tails, heads = given.entries.coords
    edges = import_module("pandas").DataFrame({"tail": tails, "head": heads, "weight": given.A.data})
    search = import_module("edsger.path").Dijkstra(edges, check_edges=False)
    return {"dijkstra": lambda: search.run(given.source)}


LIBRARIES = {
    "spx": with_spx,
    "scipy": with_scipy,
    "fastscipy": with_fastscipy,
    "networkit": with_networkit,
    "igraph": with_igraph,
    "rustworkx": with_rustworkx,
    "graphblas": with_graphblas,
    "ortools": with_ortools,
    "edsger": with_edsger,
}
