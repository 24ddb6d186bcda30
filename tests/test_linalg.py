import itertools

import numpy as np
import pytest
import scipy.sparse.csgraph
import scipy.sparse.linalg

import spx

from support import FORMATS, check, fetch, from_entries, property_test, run_python


@pytest.fixture
def A():
    return spx.diags_array([-1.0, 4.0, -1.0], offsets=[-1, 0, 1], shape=(20, 20), format="csc")


@pytest.mark.parametrize("name", ["linalg", "csgraph"])
def test_scipys_names_are_offered(name):
    theirs = getattr(scipy.sparse, name)
    public = {key for key in theirs.__all__ if not isinstance(getattr(theirs, key), type(theirs))}
    assert set(getattr(spx, name).__all__) >= public


def test_results_are_spx_classes(A):
    D = A.toarray()
    check(spx.linalg.inv(A), np.linalg.inv(D), rtol=1e-12)
    check(spx.linalg.matrix_power(A, 3), D @ D @ D)
    check(spx.linalg.expm(A), scipy.linalg.expm(D), rtol=1e-9)
    check(spx.linalg.spsolve(A, np.ones(20)), np.linalg.solve(D, np.ones(20)), rtol=1e-12)
    check(spx.linalg.norm(A), np.linalg.norm(D), rtol=1e-12)
    check(spx.csgraph.laplacian(abs(A)), scipy.sparse.csgraph.laplacian(abs(D)))
    assert type(spx.csgraph.minimum_spanning_tree(abs(A))) is spx.csr_array
    assert type(spx.csgraph.maximum_flow(abs(A).tocsr().astype(np.int32), 0, 5).flow) is spx.csr_array


def test_solvers_hold_blas_to_one_thread_only_for_a_sparse_matrix():
    """In a process of its own, as the limit applies only where there is no other thread."""
    run_python("""
        import numpy as np, pytest, spx.linalg, threadpoolctl
        def counts():
            return {pool["num_threads"] for pool in threadpoolctl.threadpool_info() if pool["user_api"] == "blas"}
        with threadpoolctl.threadpool_limits(2, "blas"):
            before = counts()
            for solve in spx.linalg.cg, spx.linalg.cgs:
                for A, expected in (spx.eye_array(3), {1}), (np.eye(3), before):
                    seen = set()
                    solve(A, np.ones(3), callback=lambda x: seen.update(counts()))
                    assert seen == (expected if before else set()) and counts() == before
                with pytest.raises(ZeroDivisionError):
                    solve(spx.eye_array(3), np.ones(3), callback=lambda x: 1 / 0)
                assert counts() == before
    """)


def test_algorithms_see_checked_operands_and_leave_them_as_scipys_do():
    A = from_entries("csr", (2, 2), ([0, 0, 0, 1], [1, 0, 1, 1]), np.array([1.0, 2, 3, 4]))
    assert spx.csgraph.dijkstra(A)[0, 1] == 1  # parallel edges
    assert A.indices.tolist() == [1, 0, 1, 1]
    check(spx.linalg.spsolve(A, np.array([6.0, 4])), [1.0, 1], rtol=1e-12)
    assert A.indices.tolist() == [0, 1, 1]
    A.indices[0] = 10**6
    with pytest.raises(ValueError, match="1000000"):
        spx.csgraph.connected_components(A)


def check_norm(A, D, order, axis):
    """NumPy's float32 sums drift, so the dense array is widened."""
    expected = np.linalg.norm(D.astype(np.result_type(D, float)), order, axis)
    np.testing.assert_allclose(fetch(spx.linalg.norm(A, order, axis)), expected, rtol=1e-6)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@property_test
def test_vector_norms(draw):
    (A, D), axis = draw.sparse(draw.shape(least=1), special=True), draw.one_of([0, 1, -1])
    order = draw.one_of([None, 0, 1, 2, 3, 0.5, -1, np.inf, -np.inf])
    check_norm(A, D, order, axis)


@property_test
def test_matrix_norms(draw):
    (A, D), axis = draw.sparse(draw.shape(least=1), special=True), draw.one_of([None, (0, 1), (-1, 0)])
    order = draw.one_of([None, "fro", 1, -1, np.inf, -np.inf])
    check_norm(A, D, order, axis)


@pytest.mark.parametrize("kind", ["array", "matrix"])
@pytest.mark.parametrize("format", [*FORMATS, "bsr", "dia", "dok", "lil"])
def test_norms_have_scipys_dtypes_and_shapes(format, kind):
    D = np.array([[3, 0, -4, 0], [0, 1, 2, 0], [0, 0, 0, 0], [5, 0, 0, 1]])
    for dtype, order, axis in itertools.product("lfdD", [None, 1, 2, np.inf], [None, 0, 1]):
        theirs = getattr(scipy.sparse, f"{format}_{kind}")(D.astype(dtype))
        found, expected = (sp.linalg.norm(theirs, order, axis) for sp in (spx, scipy.sparse))
        assert type(found) is type(expected)
        check(found, expected, rtol=1e-5)


def test_norms_of_small_integers_do_not_wrap():
    A = spx.csr_array(np.array([[-128, 96]], np.int8))
    assert [spx.linalg.norm(A, order, 1)[0] for order in (1, 2, np.inf)] == [224, 160, 128]


def test_the_norm_of_many_entries(threads):
    check(spx.linalg.norm(spx.csr_array(np.full((400, 400), 0.1, np.float32))), np.float32(40), rtol=2e-7)


@pytest.mark.parametrize(
    ("order", "axis", "error"),
    [("fro", 1, ValueError), (3, None, ValueError), (1, (0, 0), ValueError), (1, 2, ValueError), (1, 0.5, TypeError)],
)
def test_a_norm_that_does_not_exist(A, order, axis, error):
    with pytest.raises(error, match=r"order|axis"):
        spx.linalg.norm(A, order, axis)
