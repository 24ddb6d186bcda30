"""Graphs on which algorithms are known to hang, crash or err; bad input; Ctrl-C; and results too large."""

import contextlib
import itertools
import signal
import sys

import numpy as np
import pytest
import scipy.sparse
from numpy.testing import assert_allclose, assert_array_equal

import spx
from spx import csgraph as g
from spx.csgraph import _memory

from support import FORMATS, buffers, from_entries, messy, threaded

ROADS = np.array([[0, 4, 1, 0], [0, 0, 0, 5], [0, 2, 0, 9], [3, 0, 0, 0]])
DISTANCES = np.array([[0, 3, 1, 8], [8, 0, 9, 5], [10, 2, 0, 7], [3, 6, 4, 0]])
METHODS = ["auto", "FW", "D", "BF", "J"]
# Each call, and what it gives on ROADS.
ON_ANY_GRAPH = {
    **{method: (lambda A, method=method: g.shortest_path(A, method), DISTANCES) for method in METHODS},
    "undirected": (lambda A: g.dijkstra(A, False, 0), [0, 3, 1, 3]),
    "hops": (lambda A: g.dijkstra(A, indices=[0] * 9, unweighted=True)[8], [0, 1, 1, 2]),
    "yen": (lambda A: g.yen(A, 0, 3, 3), [8, 9, 10]),
    "weak": (lambda A: g.connected_components(A)[0], 1),
    "strong": (lambda A: g.connected_components(A, connection="strong")[0], 1),
    "breadth first": (lambda A: g.breadth_first_tree(A, 1).sum(), 9),
    "depth first": (lambda A: len(g.depth_first_order(A, 0, False)[0]), 4),
    "spanning tree": (lambda A: g.minimum_spanning_tree(A).sum(), 6),
    "path": (lambda A: g.reconstruct_path(A, [-9999, 2, 0, 1], False).sum(), 8),
    "laplacian": (lambda A: g.laplacian(A).diagonal(), ROADS.sum(0)),
    "normed laplacian": (lambda A: g.laplacian(A, True).diagonal(), np.ones(4)),
    "pagerank": (lambda A: g.pagerank(A).argmax(), 3),
    "triangles": (g.triangles, 4),
}
ON_SPARSE = ON_ANY_GRAPH | {
    "matching": (g.maximum_bipartite_matching, [3, 2, 0, 1]),
    "assignment": (lambda A: g.min_weight_full_bipartite_matching(A)[1], [2, 3, 1, 0]),
    "rank": (g.structural_rank, 4),
    "ordering": (lambda A: sorted(g.reverse_cuthill_mckee(A)), range(4)),
    "dense": (g.csgraph_to_dense, ROADS),
}
ON_INTEGER_CSR = ON_SPARSE | {"flow": (lambda A: g.maximum_flow(A, 0, 3).flow_value, 5)}


def check_roads(A, calls):
    for name, (call, expected) in calls.items():
        assert_array_equal(call(A), expected, err_msg=name)


@pytest.mark.filterwarnings("ignore:Input matrix should be")
@pytest.mark.parametrize("library", [spx, scipy.sparse])
@pytest.mark.parametrize("format", [*FORMATS, "bsr", "dia", "dok", "lil"])
def test_every_format(format, library):
    for kind, dtype in itertools.product(["array", "matrix"], "dfBl"):
        options = {"blocksize": (2, 2)} if format == "bsr" else {}
        check_roads(getattr(library, f"{format}_{kind}")(ROADS.astype(dtype), **options), ON_SPARSE)


def test_a_batched_array_without_batches():
    check_roads(spx.bcoo_array(ROADS), ON_SPARSE)


def test_every_layout_of_buffers():
    for pointers, columns, values in itertools.product(["i4", "i8"], ["i4", "i8", ">i4"], ["i8", "u8", ">i2"]):
        A = spx.csr_array(ROADS)
        A.indptr, A.indices = A.indptr.astype(pointers), np.repeat(A.indices, 2).astype(columns)[::2]
        A.data = np.append(A.data, 1)[::-1].astype(values)[:0:-1]
        check_roads(A, ON_INTEGER_CSR)


def test_every_kind_of_dense_graph():
    frozen = ROADS.astype(float)
    frozen.flags.writeable = False
    for W in frozen, ROADS.tolist(), np.asfortranarray(ROADS, float), np.ma.masked_equal(ROADS, 0), ROADS.astype("u1"):
        check_roads(W, ON_ANY_GRAPH)
    assert_array_equal(g.floyd_warshall(frozen, overwrite=True), DISTANCES)


def test_a_graph_of_no_nodes():
    A = spx.csr_array((0, 0))
    for method in METHODS:
        assert g.shortest_path(A, method).shape == (0, 0)
    assert g.connected_components(A)[0] == g.triangles(A) == g.structural_rank(A) == 0
    assert g.minimum_spanning_tree(A).shape == g.laplacian(A).shape == (0, 0)
    assert g.pagerank(A).shape == g.reverse_cuthill_mckee(A).shape == (0,)


@pytest.mark.parametrize(
    ("format", "dtype", "length"), [("csr", "d", 2), ("csc", "d", 2), ("coo", "d", 200), ("csr", "b", 200)]
)
def test_parallel_edges_mean_what_they_do_to_scipy(format, dtype, length):
    A = from_entries(format, (2, 2), ([0, 0, 0], [1, 1, 1]), np.array([99, 2, 99], dtype))
    assert g.dijkstra(A, indices=0)[1] == g.minimum_spanning_tree(A).sum() == length
    assert g.csgraph_to_dense(A)[0, 1] == g.floyd_warshall(A)[0, 1] == (200 if format == "coo" else 2)
    assert g.breadth_first_tree(A, 0).sum() == 200 == -g.laplacian(A).toarray()[0, 1]
    assert g.connected_components(A, connection="strong")[0] == 2 and A.nnz == 3


def test_a_stored_zero_is_an_edge():
    A = spx.csr_array(([0.0, 2.0], [1, 2], [0, 1, 2, 2]), shape=(3, 3))
    for method, graph in itertools.product(METHODS, [A, g.csgraph_to_masked(A)]):
        assert_array_equal(g.shortest_path(graph, method, False)[0], [0, 0, 2])
    predecessors = g.dijkstra(A, False, return_predecessors=True)[1]
    assert g.breadth_first_tree(A, 0, False).sum() == g.construct_dist_matrix(A, predecessors, False)[0, 2] == 2


@pytest.mark.parametrize("method", METHODS)
def test_tiny_weights_are_edges(method):
    for scale in 1e-10, 5e-324, 1e300:
        assert_allclose(g.shortest_path(ROADS * scale, method), DISTANCES * scale, rtol=1e-14)


@pytest.mark.parametrize("method", METHODS)
def test_stored_infinity_and_nan_lead_nowhere(method):
    for weight in np.inf, np.nan:
        A = spx.csr_array([[0, weight, 1], [0, 0, 0], [0, 0, 0]])
        assert_array_equal(g.shortest_path(A, method, directed=False)[0], [0, np.inf, 1])


@pytest.mark.filterwarnings("ignore:Graph has negative weights")
@pytest.mark.parametrize("method", METHODS)
def test_every_method_finds_a_negative_cycle(method):
    for W, directed in ([[0, -1], [0, 0]], False), ([[-1, 1], [1, 0]], True), ([[0, -np.inf], [1, 0]], True):
        with pytest.raises(g.NegativeCycleError):
            g.shortest_path(spx.csr_array(W), method, directed)


def test_dijkstra_warns_of_a_negative_weight():
    with pytest.warns(UserWarning, match="negative weights") as caught:
        assert_array_equal(g.dijkstra([[0, 2, 3], [0, 0, 0], [0, -2, 0]], indices=0), [0, 1, 3])
    assert caught[0].filename == __file__


def test_a_cycle_of_length_zero_is_not_negative():
    assert_allclose(g.shortest_path([[0, 0.7, 0], [0, 0, 0.1], [-0.8, 0, 0]], indices=0), [0, 0.7, 0.8])


def test_a_matching_among_very_many_dead_ends():
    depth = 40
    edges = [(row, row) for row in range(2 * depth)]
    edges += [(row, row // 2 * 2 + k) for row in range(2 * depth - 2) for k in (2, 3)]
    edges += [(row, row + k) for row in range(2 * depth, 3 * depth + 1) for k in (0, 1)]
    n = 3 * depth + 3
    edges += [(n - 2, 0), (n - 2, 1), (n - 1, 2 * depth)]
    assert g.structural_rank(spx.csr_array((np.ones(len(edges)), np.transpose(edges)), shape=(n, n))) == n - 1


def test_an_assignment_with_near_ties():
    W = np.array([[9, 2, 4, 9], [9, 1, 2, 1], [9, 3, 5, 9], [8, 3, 4, 8]]) / 10
    assert_allclose(W[g.min_weight_full_bipartite_matching(spx.csr_array(W))].sum(), 1.6)


def test_flows_do_not_wrap():
    for capacity in 3 * 10**9, 2**32 + 5, 2**63 - 1, np.uint64(2**64 - 1):
        A = spx.csr_array(np.array([[0, capacity, 0], [capacity, 0, 2**31], [0, 0, 0]], type(capacity)))
        result = g.maximum_flow(A, 0, 2)
        assert result.flow_value == result.flow[0, 1] == 2**31
    with pytest.raises(OverflowError):
        g.maximum_flow(spx.csr_array(np.full((3, 3), 2**62)), 0, 2)


@pytest.mark.parametrize("dtype", "?bBiIlL")
def test_laplacians_do_not_wrap(dtype):
    W = np.zeros((201, 201))
    W[0, 1:] = W[1:, 0] = 1
    for normed, make in itertools.product([False, True], [np.asarray, spx.csr_array]):
        expected = g.laplacian(W, normed)
        assert_allclose(g.laplacian(make(W.astype(dtype)), normed) @ np.eye(201), expected)
        assert_allclose(g.laplacian(make(W.astype(dtype)), normed, form="lo") @ np.eye(201), expected, atol=1e-15)
    assert g.laplacian(spx.csr_array(2**62 * np.eye(4, k=1, dtype=int))).diagonal()[3] == 2**62
    with pytest.raises(OverflowError):
        g.laplacian(np.full((3, 3), 2**62))


@pytest.mark.parametrize("make", [np.array, spx.coo_array, scipy.sparse.coo_array, spx.csr_array, spx.dia_array])
def test_a_laplacian_overwrites_wholly_or_not_at_all(make):
    for dtype in "di":
        A = make(ROADS.astype(dtype))
        L = g.laplacian(A, copy=False)
        in_place = getattr(A, "format", "coo") == "coo"
        assert (L is A) == in_place
        assert_array_equal(A @ np.eye(4), g.laplacian(ROADS) if in_place else ROADS)


def test_the_laplacian_of_many_diagonals_stays_dia():
    A = spx.diags_array([1.0] * 150, offsets=range(150), shape=(200, 200))
    L = g.laplacian(A, symmetrized=True)
    assert type(L) is spx.dia_array
    assert_array_equal(L.toarray(), g.laplacian(A.toarray(), symmetrized=True))


def test_overwriting():
    W, A = ROADS.astype(float), scipy.sparse.csr_array(ROADS, dtype=float)
    g.shortest_path(W, "D", overwrite=True)
    assert_array_equal(W, ROADS)
    assert g.shortest_path(W, "FW", overwrite=True) is W
    assert_array_equal(W, DISTANCES)
    assert_array_equal(g.minimum_spanning_tree(A, overwrite=True).toarray(), A.toarray())
    A.check_format()


@pytest.mark.parametrize("node", [-5, 4, 10**7, 2**32, 2**62])
def test_a_node_out_of_range_is_refused(node):
    A = spx.csr_array(ROADS)
    calls = [g.breadth_first_order, g.depth_first_order, g.breadth_first_tree, g.depth_first_tree]
    calls += [lambda A, i, search=search: search(A, indices=[0, i]) for search in (g.dijkstra, g.johnson)]
    calls += [lambda A, i: g.yen(A, 0, i, 1), lambda A, i: g.maximum_flow(A, i, 0)]
    calls += [lambda A, i: g.reconstruct_path(A, [0, 0, 0, abs(i)])]
    for call in calls:
        with pytest.raises(ValueError):
            call(A, node)


@pytest.mark.parametrize("node", [0, 4, 2**31 - 1])
def test_predecessors_that_do_not_lead_back_are_refused(node):
    with pytest.raises(ValueError, match="leads back"):
        g.construct_dist_matrix(ROADS, np.full((4, 4), node, np.int32))


def test_pagerank_refuses_bad_arguments():
    for options in {"damping": 1}, {"tol": 0}, {"personalization": [1, 1]}, {"personalization": np.zeros(4)}:
        with pytest.raises(ValueError, match=next(iter(options))):
            g.pagerank(ROADS, **options)
    for weight in -1, np.nan, np.inf:
        with pytest.raises(ValueError, match="weights"):
            g.pagerank(spx.csr_array([[0, weight], [1, 0]]))


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("format", FORMATS)
def test_damaged_buffers_are_refused_or_harmless(format):
    outcomes = set()
    for seed in range(60):
        rng = np.random.default_rng(seed)
        A = messy(format, rng.choice(["d", "l"]), *((6, 15), (40, 300))[seed % 2], seed)
        place = rng.integers(3)
        buffer = buffers(A)[place].copy()
        buffer[rng.integers(len(buffer))] = rng.choice([-1, 0, 6, 7, 40, 300, 301, 2**30, -(2**31), 2**31 - 1])
        buffer = [buffer, buffer, buffer, buffer[:-1], buffer[::-1], np.tile(buffer, 2), buffer[None]][rng.integers(7)]
        if format == "coo" and place:
            A.coords = (buffer, A.coords[1]) if place == 1 else (A.coords[0], buffer)
        else:
            setattr(A, ("data", "indices", "indptr")[place], buffer)
        for name, (call, _) in (ON_INTEGER_CSR if format == "csr" else ON_SPARSE).items():
            outcome = "refused"
            with threaded(1 + seed % 3), contextlib.suppress(ValueError, g.NegativeCycleError):
                call(A)
                outcome = "answered"
            outcomes.add((name, outcome))
    assert {(name, "refused") for name in ON_SPARSE} < outcomes


class Interrupt(Exception):
    pass


@pytest.mark.skipif(sys.platform == "win32", reason="needs a timer signal")
@pytest.mark.parametrize("name", ["dijkstra", "bellman_ford", "floyd_warshall", "pagerank"])
def test_a_signal_stops_a_long_call(name, threads):
    """Left alone, each of these calls would take many seconds. The handler would then run after the call."""
    n = 400_000
    backwards = spx.diags_array(-np.ones(n - 1), offsets=-1, format="csr")
    ring = spx.diags_array([np.ones(999), [1]], offsets=[-1, 999], format="csr")
    call = {
        "dijkstra": lambda: g.dijkstra(dense, indices=np.zeros(20_000, int)),
        "bellman_ford": lambda: g.johnson(backwards, indices=0),
        "floyd_warshall": lambda: g.floyd_warshall(np.ones((3000, 3000)), return_predecessors=True),
        "pagerank": lambda: g.pagerank(ring, damping=1 - 1e-9, personalization=np.arange(1000)),
    }[name]
    dense, calls = spx.csr_array(np.random.default_rng(0).random((500, 500))), []

    def handler(*_):
        calls.append(None)
        if len(calls) == 8:  # more than the steps outside a kernel account for
            raise Interrupt

    earlier = signal.signal(signal.SIGVTALRM, handler)
    signal.setitimer(signal.ITIMER_VIRTUAL, 0.03, 0.03)
    try:
        with pytest.raises(Interrupt):
            call()
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, earlier)


def test_a_result_that_cannot_fit_is_refused(monkeypatch):
    A = spx.eye_array(3_000_000, format="csr")
    for call in g.shortest_path, g.floyd_warshall, g.csgraph_to_dense, lambda A: g.johnson(-A):
        with pytest.raises(MemoryError):
            call(A)
    monkeypatch.setattr(_memory, "_obtainable", lambda: 1e9)
    with pytest.raises(MemoryError, match="20000 x 20000"):
        g.dijkstra(spx.eye_array(20_000))


def test_pagerank_along_a_one_way_street_out_of_a_two_way_town():
    """Over-relaxation suits the town, but grows without bound along the street."""
    W = np.eye(700, k=1)
    W[:60, :60] = 1
    expected = np.linalg.solve(np.eye(700) - 0.85 * (W / np.maximum(W.sum(1, keepdims=True), 1)).T, np.ones(700))
    assert abs(g.pagerank(W) - expected / expected.sum()).sum() < 1e-9


@pytest.mark.filterwarnings("ignore::PendingDeprecationWarning")
def test_a_numpy_matrix_gives_the_kind_of_tree_that_it_does_in_scipy():
    graph = np.matrix([[0, 1.0], [0, 0]])
    calls = {"minimum_spanning_tree": (), "breadth_first_tree": (0,), "reconstruct_path": (np.int32([-9999, 0]),)}
    for name, arguments in calls.items():
        ours, theirs = (getattr(module, name)(graph, *arguments) for module in (g, scipy.sparse.csgraph))
        assert type(ours).__name__ == type(theirs).__name__
