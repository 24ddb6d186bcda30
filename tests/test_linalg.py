import numpy as np
import pytest
import scipy.sparse.csgraph
import scipy.sparse.linalg
from threadpoolctl import threadpool_info

import spx

from support import check, from_entries


def blas_threads():
    return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}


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


def test_solvers_hold_blas_to_one_thread_and_restore_it(A):
    before, seen = blas_threads(), set()
    x, _ = spx.linalg.cg(A, np.ones(20), rtol=1e-12, callback=lambda x: seen.update(blas_threads()))
    check(A @ x, np.ones(20), rtol=1e-9)
    with pytest.raises(ValueError, match="shape"):
        spx.linalg.cg(A, np.ones(3))
    assert seen <= {1} and blas_threads() == before


def test_algorithms_see_checked_merged_operands_and_change_nothing():
    A = from_entries("csr", (2, 2), ([0, 0, 0, 1], [1, 0, 1, 1]), np.array([1.0, 2, 3, 4]))
    check(spx.linalg.spsolve(A, np.array([6.0, 4])), [1.0, 1], rtol=1e-12)
    assert spx.csgraph.dijkstra(A)[0, 1] == 4
    assert A.indices.tolist() == [1, 0, 1, 1]
    A.indices[0] = 10**6
    with pytest.raises(ValueError, match="1000000"):
        spx.csgraph.connected_components(A)
