"""Graph algorithms on random awkward graphs, against scipy's, networkx's and brute force."""

import itertools
import os
import re
import warnings

import numpy as np
import pytest
import scipy.optimize
import scipy.sparse
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import csgraph as theirs

import spx
from spx import csgraph as ours

from support import ROOT, buffers, from_entries, run_python, threaded

WEIGHTS = {
    "small": lambda rng, count: rng.integers(1, 4, count),
    "zeros": lambda rng, count: rng.integers(0, 3, count),
    "equal": lambda rng, count: np.full(count, 2),
    "real": lambda rng, count: rng.random(count) + 1e-3,
    "wide": lambda rng, count: 10 ** rng.uniform(-30, 30, count),
}


def rounds(count=60):
    """Seeded generators, on 1, 2, 3 and 16 threads in turn. SPX_EXAMPLES asks for more."""
    for seed in range(int(os.environ.get("SPX_EXAMPLES", count))):
        with threaded((1, 2, 3, 16)[seed % 4]):
            yield np.random.default_rng(seed)


def random_graph(rng, weights=tuple(WEIGHTS), sizes=(1, 2, 5, 12, 40, 150), shape=None, formats=("csr", "csc", "coo")):
    """Read-only, and perhaps unsorted, symmetric, or with loops and parallel edges."""
    m, n = shape or (int(rng.choice(sizes)),) * 2
    count = int(max(m, n) * rng.choice([0.5, 1.2, 3, 8]))
    coords, kind = rng.integers(0, [[m], [n]], (2, count)), rng.choice(weights)
    values = WEIGHTS[kind](rng, count).astype(float if kind in ("real", "wide") else rng.choice(list("ddlh")))
    if m == n and rng.integers(3) == 0:
        coords, values = np.hstack([coords, coords[::-1]]), np.tile(values, 2)
    if rng.integers(2):
        _, first = np.unique(coords[0] * n + coords[1], return_index=True)
        coords, values = coords[:, first], values[first]
    A = from_entries(rng.choice(formats), (m, n), coords, values, rng.choice([np.int32, np.int64]))
    for buffer in buffers(A):
        buffer.flags.writeable = False
    return A


def for_scipy(A):
    """A copy with int32 indices, which all of scipy's functions take."""
    B = A.to_scipy(copy=True)
    if B.format == "coo":
        B.coords = tuple(indices.astype(np.int32) for indices in B.coords)
    else:
        B.indices, B.indptr = B.indices.astype(np.int32), B.indptr.astype(np.int32)
    return B


def lightest(A, directed=True):
    """The dense weights that a search sees, with infinity for no edge."""
    W = theirs.csgraph_to_dense(for_scipy(A).tocsr().astype(float, copy=False), np.inf)
    return W if directed else np.minimum(W, W.T)


def assert_same(got, expected):
    if isinstance(expected, tuple):
        assert len(got) == len(expected)
        for pair in zip(got, expected, strict=True):
            assert_same(*pair)
    elif scipy.sparse.issparse(expected):
        assert type(got) is getattr(spx, type(expected).__name__)
        assert_same(got.data, expected.data)
        assert_array_equal(buffers(got)[1], buffers(expected)[1])
        assert_array_equal(buffers(got)[2], buffers(expected)[2])
    else:
        assert type(got) is type(expected) and np.asarray(got).dtype == np.asarray(expected).dtype
        assert np.shape(got) == np.shape(expected)
        assert_allclose(got, expected, rtol=1e-13)


def assert_leads_back(W, distances, predecessors):
    """Each predecessor's edge accounts for the distance, and they form no circle."""
    for row, before in zip(distances, predecessors, strict=True):
        (nodes,) = np.nonzero(before >= 0)
        assert_allclose(row[before[nodes]] + W[before[nodes], nodes], row[nodes], rtol=1e-12, atol=1e-12)
        assert np.isin(row[before < 0], (0, np.inf)).all() and (before[before < 0] == -9999).all()
        roots = np.where(before < 0, np.arange(len(row)), before)
        for _ in range(len(row).bit_length()):
            roots = roots[roots]
        assert (before[roots] < 0).all()


def test_scipys_own_tests_pass():
    output = run_python(ROOT / "tests" / "scipy_csgraph_suite.py", 3).stdout
    assert int(re.search(r"(\d+) passed", output)[1]) > 1200


def searched_graph(rng):
    """Without duplicates in COO, whose sums depend on their order, so that distances agree to the last bit."""
    A = random_graph(rng)
    return A.tocsr().tocoo() if A.format == "coo" else A


def test_dijkstra():
    for rng in rounds(120):
        A, directed, unweighted = searched_graph(rng), bool(rng.integers(2)), rng.integers(4) == 0
        n = A.shape[0]
        indices = [None, rng.integers(-n, n), rng.integers(0, n, (2, 3))][rng.integers(3)]
        options = {"directed": directed, "indices": indices, "unweighted": unweighted}
        options["limit"] = rng.choice([np.inf, np.inf, 0, 2, 4.5])
        expected = theirs.dijkstra(for_scipy(A), **options)
        assert_array_equal(ours.dijkstra(A, **options), expected, strict=True)
        distances, predecessors = ours.dijkstra(A, return_predecessors=True, **options)
        assert_array_equal(distances, expected)
        W = lightest(A, directed)
        W = np.where(np.inf > W, 1, W) if unweighted else W
        assert_leads_back(W, distances.reshape(-1, n), predecessors.reshape(-1, n))
        with threaded(1):
            assert_array_equal(ours.dijkstra(A, return_predecessors=True, **options)[1], predecessors)


def test_hops_from_many_sources_of_a_shallow_graph(threads):
    A = spx.random_array((400, 400), density=0.01, format="csr", rng=0)
    for limit in np.inf, 3:
        expected = theirs.dijkstra(A.to_scipy(), unweighted=True, limit=limit)
        assert_array_equal(ours.dijkstra(A, unweighted=True, limit=limit), expected)


def test_dijkstra_from_the_nearest_source():
    for rng in rounds():
        A = searched_graph(rng)
        indices, full = rng.integers(0, A.shape[0], 3), theirs.dijkstra(for_scipy(A))
        distances, predecessors, sources = ours.dijkstra(A, indices=indices, return_predecessors=True, min_only=True)
        assert_array_equal(distances, full[indices].min(axis=0))
        assert_leads_back(lightest(A), [distances], [predecessors])
        (reached,) = np.nonzero(distances < np.inf)
        assert_array_equal(full[sources[reached], reached], distances[reached])
        assert np.isin(sources[reached], indices).all() and (np.delete(sources, reached) == -9999).all()


@pytest.mark.parametrize("weights", ["real", "wide", "two scales", "falling"])
def test_dijkstra_on_weights_that_strain_its_buckets(weights):
    rng, n = np.random.default_rng(0), 3000
    rows = np.repeat(np.arange(n), 40)
    cols = np.minimum(rows + np.tile(np.arange(1, 41), n), n - 1) if weights != "wide" else rng.integers(0, n, 40 * n)
    if weights in WEIGHTS:
        values = WEIGHTS[weights](rng, len(rows))
    elif weights == "two scales":
        values = rng.choice([1e-9, 1], len(rows), p=[0.02, 0.98]) * (1 + rng.random(len(rows)))
    else:  # each node improves on all that the one before it offered
        values = (cols - rows) ** 2.0
    A = from_entries("csr", (n, n), (rows, cols), values)
    distances, predecessors = ours.dijkstra(A, indices=[0, 7], return_predecessors=True)
    assert_array_equal(distances, theirs.dijkstra(A.to_scipy(), indices=[0, 7]))
    assert_leads_back(lightest(A), distances, predecessors)


def test_floyd_warshall_has_scipys_ties():
    for rng in rounds():
        A = random_graph(rng, ["small", "real", "equal"], formats=("csr", "csc"))
        options = {"directed": bool(rng.integers(2)), "unweighted": rng.integers(4) == 0}
        for graph, copy in (A, for_scipy(A)), (A.toarray(), A.toarray(order="C")):
            expected = theirs.floyd_warshall(copy, return_predecessors=True, **options)
            assert_same(ours.floyd_warshall(graph, return_predecessors=True, **options), expected)
            assert_array_equal(ours.floyd_warshall(graph, **options), expected[0])
        assert_same(ours.shortest_path(A, **options), theirs.shortest_path(for_scipy(A), **options))


def closure(W):
    D = np.where(np.eye(len(W), dtype=bool), np.minimum(W, 0), W)
    for k in range(len(D)):
        D = np.minimum(D, D[:, [k]] + D[[k]])
    return D


@pytest.mark.filterwarnings("ignore:Graph has negative weights")
@pytest.mark.parametrize("method", ["auto", "D", "BF", "J", "FW"])
def test_negative_weights(method):
    cycles = []
    for rng in rounds(40):
        B = random_graph(rng, ["zeros"], sizes=(2, 5, 12, 40)).tocoo()
        heights = rng.integers(0, 9, B.shape[0])
        values = B.data + heights[B.row] - heights[B.col] - rng.integers(2) * (rng.random(B.nnz) < 0.2)
        A = from_entries("csr", B.shape, B.coords, values.astype(float))
        expected = closure(lightest(A))
        cycles.append((expected.diagonal() < 0).any())
        if cycles[-1]:
            with pytest.raises(theirs.NegativeCycleError):
                ours.shortest_path(A, method)
            continue
        distances, predecessors = ours.shortest_path(A, method, return_predecessors=True)
        assert_array_equal(distances, expected)
        assert_leads_back(lightest(A), distances, predecessors)
        assert_array_equal(ours.construct_dist_matrix(A, predecessors), expected)
    assert any(cycles) and not all(cycles)


def test_yen():
    for rng in rounds(100):
        A, directed = random_graph(rng, ["small", "zeros", "real", "equal"], sizes=(2, 5, 7)), bool(rng.integers(2))
        W, n, K = lightest(A, directed), A.shape[0], int(rng.choice([1, 4, 1000]))
        middles = (middle for size in range(n - 1) for middle in itertools.permutations(range(1, n - 1), size))
        every = np.sort([W[(0, *middle), (*middle, n - 1)].sum() for middle in middles])
        lengths, predecessors = ours.yen(A, 0, n - 1, K, directed=directed, return_predecessors=True)
        assert_allclose(lengths, every[every < np.inf][:K], rtol=1e-12)
        assert len(np.unique(predecessors, axis=0)) == len(lengths)
        for length, before in zip(lengths, predecessors, strict=True):
            assert_allclose(W[before[before >= 0], before >= 0].sum(), length, rtol=1e-12)


@pytest.mark.parametrize("name", ["breadth_first", "depth_first"])
def test_traversals_are_scipys(name):
    for rng in rounds(100):
        A = random_graph(rng, ["small", "real"])
        arguments = rng.integers(A.shape[0]), bool(rng.integers(2))
        B, order, tree = for_scipy(A), f"{name}_order", f"{name}_tree"
        assert_same(getattr(ours, order)(A, *arguments), getattr(theirs, order)(B, *arguments))
        assert_same(getattr(ours, tree)(A, *arguments), getattr(theirs, tree)(B, *arguments).sorted_indices())


def test_components_are_scipys():
    for rng in rounds(100):
        A = random_graph(rng)
        assert_same(ours.connected_components(A), theirs.connected_components(for_scipy(A)))
        B = for_scipy(A).tocsr().astype(float, copy=False)
        count, labels = ours.connected_components(A, connection="strong")
        if B.nnz == B.tocoo().tocsr().nnz:  # parallel edges can hang scipy
            assert_same((count, labels), theirs.connected_components(for_scipy(A), connection="strong"))
        reaches = theirs.dijkstra(B) < np.inf
        assert_array_equal(labels[:, None] == labels, reaches & reaches.T)


def test_a_graph_large_enough_for_every_prefetch_and_batch():
    rng, n = np.random.default_rng(0), 200_000
    rows = np.append(rng.integers(0, n, 3 * n), np.zeros(3000, int))  # node 0 has more edges than a batch holds
    A = from_entries("coo", (n, n), (rows, rng.integers(0, n, len(rows))), rng.random(len(rows))).tocsr()
    for name, options in [
        ("breadth_first_order", {"i_start": 0}),
        ("depth_first_order", {"i_start": 0}),
        ("connected_components", {"connection": "strong"}),
        ("connected_components", {}),
        ("dijkstra", {"indices": 0, "return_predecessors": True}),
    ]:
        assert_same(getattr(ours, name)(A, **options), getattr(theirs, name)(A.to_scipy(), **options))


def test_spanning_trees_are_scipys():
    for rng in rounds(100):
        A = random_graph(rng)
        assert_same(ours.minimum_spanning_tree(A), theirs.minimum_spanning_tree(for_scipy(A)))


def test_reverse_cuthill_mckee_is_scipys():
    for rng in rounds():
        A = for_scipy(random_graph(rng, ["small", "real"]).tocsr())
        A.sum_duplicates()
        assert_same(ours.reverse_cuthill_mckee(A), theirs.reverse_cuthill_mckee(A))
        assert_same(ours.reverse_cuthill_mckee(A + A.T, True), theirs.reverse_cuthill_mckee(A + A.T, True))
        cancelling = scipy.sparse.triu(A, 1, "csr") - scipy.sparse.triu(A, 1, "csr").T
        assert_same(ours.reverse_cuthill_mckee(cancelling), ours.reverse_cuthill_mckee(abs(cancelling)))


def test_laplacians_are_scipys():
    for rng in rounds(150):
        A = random_graph(rng, ["small", "zeros", "real"], sizes=(1, 2, 5, 40))
        options = {name: bool(rng.integers(2)) for name in ("normed", "use_out_degree", "symmetrized")}
        expected, degrees = theirs.laplacian(A.toarray(), return_diag=True, **options)
        L, found = ours.laplacian(A, return_diag=True, **options)
        assert (type(L), L.dtype, found.dtype) == (spx.coo_array, expected.dtype, degrees.dtype)
        assert_allclose(L.toarray(), expected, rtol=1e-12)
        assert_allclose(found, degrees, rtol=1e-12)
        assert_same(ours.laplacian(A.toarray(), return_diag=True, **options), (expected, degrees))
        x = rng.random(A.shape[0])
        assert_allclose(ours.laplacian(A, form="lo", **options) @ x, expected @ x, atol=1e-9)
        if A.format != "coo" and A.dtype == float and not options["symmetrized"]:
            assert_array_equal(L.coords, theirs.laplacian(for_scipy(A), **options).coords)


def test_matchings():
    for rng in rounds(150):
        A = random_graph(rng, shape=tuple(int(size) for size in rng.choice([1, 3, 20, 21, 150], 2)))
        pattern = from_entries("coo", A.shape, A.tocoo().coords, np.ones(A.nnz)).toarray() > 0
        size = pattern[scipy.optimize.linear_sum_assignment(pattern, maximize=True)].sum()
        column_of, row_of = ours.maximum_bipartite_matching(A, "column"), ours.maximum_bipartite_matching(A)
        (rows,) = np.nonzero(column_of >= 0)
        assert len(rows) == (row_of >= 0).sum() == ours.structural_rank(A) == size
        assert pattern[rows, column_of[rows]].all() and (row_of[column_of[rows]] == rows).all()


def test_assignments():
    solved = []
    for rng in rounds(200):
        shape, maximize = rng.choice([1, 3, 20, 20, 21, 60], 2), bool(rng.integers(2))
        W = WEIGHTS[rng.choice(["small", "real", "equal"])](rng, shape) / 10 - rng.choice([0, 0.15])
        W *= rng.random(shape) < rng.choice([0.1, 0.3, 1])
        A = spx.csr_array(W).asformat(rng.choice(["csr", "csc", "coo"]))
        try:
            best = scipy.optimize.linear_sum_assignment(np.where(W == 0, np.inf, -W if maximize else W))
        except ValueError:
            with pytest.raises(ValueError, match="no full matching"):
                ours.min_weight_full_bipartite_matching(A, maximize)
            continue
        rows, columns = ours.min_weight_full_bipartite_matching(A, maximize)
        assert len(set(columns)) == min(shape) and (np.diff(rows) > 0).all() and W[rows, columns].all()
        assert_allclose(W[rows, columns].sum(), W[best].sum(), atol=1e-12)
        solved.append(shape)
    assert len(solved) > 50


@pytest.mark.parametrize("forbidden", [1e18, 1e300, np.finfo(float).max])
def test_assignments_with_a_huge_cost_for_forbidden_pairs(forbidden):
    for rng in rounds(100):
        shape = rng.choice([4, 12, 13], 2)
        W, allowed = rng.integers(1, 50, shape), rng.random(shape) < rng.choice([0.2, 0.4])
        best = scipy.optimize.linear_sum_assignment(np.where(allowed, W, 1e6))
        pairs = ours.min_weight_full_bipartite_matching(spx.csr_array(np.where(allowed, W, forbidden)))
        assert allowed[pairs].sum() == allowed[best].sum()
        assert not allowed[best].all() or W[pairs].sum() == W[best].sum()


def test_flows():
    for rng in rounds(150):
        B = random_graph(rng, ["small", "zeros", "equal"], sizes=(2, 5, 12, 40, 150)).tocoo()
        values = B.data.astype(int) * rng.integers(1, rng.choice([2, 1000]), B.nnz)
        A = from_entries("csr", B.shape, B.coords, values, rng.choice([np.int32, np.int64]))
        source, sink = rng.choice(A.shape[0], 2, replace=False)
        result, expected = ours.maximum_flow(A, source, sink), theirs.maximum_flow(for_scipy(A), source, sink)
        assert_same(result.flow_value, expected.flow_value)
        assert_same((result.flow.indptr, result.flow.indices), (expected.flow.indptr, expected.flow.indices))
        F, net = result.flow.toarray(), np.zeros(A.shape[0])
        net[[source, sink]] = result.flow_value, -result.flow_value
        assert F.dtype == np.int32 and (F == -F.T).all() and (A.toarray() >= F).all() and (F.sum(1) == net).all()


def test_pagerank():
    for rng in rounds(100):
        A, damping, tol = random_graph(rng), rng.choice([0, 0.5, 0.85, 0.99]), rng.choice([1e-3, 1e-9])
        n, W = A.shape[0], A.toarray().astype(float)
        wanted = [None, rng.random(n), np.eye(n)[0]][rng.integers(3)]
        jump = np.full(n, 1 / n) if wanted is None else wanted / wanted.sum()
        P = np.array([row / row.sum() if row.any() else jump for row in W])
        expected = np.linalg.solve(np.eye(n) - damping * P.T, (1 - damping) * jump)
        ranks = ours.pagerank(A, damping=damping, personalization=wanted, tol=tol)
        assert abs(ranks - expected).sum() <= tol and ranks.min() >= 0 and abs(ranks.sum() - 1) < 1e-14


def test_pagerank_and_triangles_are_networkxs():
    nx = pytest.importorskip("networkx")
    G = nx.karate_club_graph()
    A = nx.to_scipy_sparse_array(G)
    assert_allclose(ours.pagerank(A), list(nx.pagerank(G, tol=1e-14, max_iter=500).values()), atol=1e-9)
    assert ours.triangles(A, per_node=True).tolist() == list(nx.triangles(G).values())


def test_triangles():
    for rng in rounds():
        A = random_graph(rng)
        P = 1.0 * (lightest(A, False) < np.inf)
        np.fill_diagonal(P, 0)
        expected = (P @ P * P).sum(1).astype(np.int64) // 2
        assert_same((ours.triangles(A), ours.triangles(A, per_node=True)), (int(expected.sum() // 3), expected))


def test_conversions_are_scipys():
    for rng in rounds():
        A = random_graph(rng, ["small", "zeros", "real"], formats=("csr", "csc"))
        assert_same(ours.csgraph_to_dense(A, -1), theirs.csgraph_to_dense(for_scipy(A), -1))
        masked, expected = ours.csgraph_to_masked(A), theirs.csgraph_to_masked(for_scipy(A))
        assert_same((masked.data, masked.mask), (expected.data, np.ma.getmaskarray(expected)))
        assert_same(ours.csgraph_from_masked(masked), theirs.csgraph_from_masked(masked))
        W = rng.permutation(np.resize([0, 1, 2, np.nan, np.inf, -np.inf], 25)).reshape(5, 5)
        options = [0, 1, None, np.nan, np.inf][rng.integers(5)], bool(rng.integers(2)), bool(rng.integers(2))
        with warnings.catch_warnings(action="ignore"):
            expected = theirs.csgraph_from_dense(W, *options), theirs.csgraph_masked_from_dense(W, *options)
        assert_same(ours.csgraph_from_dense(W, *options), expected[0])
        assert_array_equal(ours.csgraph_masked_from_dense(W, *options).mask, expected[1].mask)
