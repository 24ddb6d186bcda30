import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import scipy.sparse.linalg

import spx

from support import Place, check, from_entries, property_test, threaded

pytestmark = pytest.mark.skipif(Place.device != "cpu", reason="plans are for the CPU")


def slices(P):
    return P._prepared._slices


@property_test
def test_a_plan_multiplies_as_its_array_does(draw):
    A, D = draw.sparse()
    P, columns = spx.plan(A), draw.one_of([(), (), (1,), (3,)])
    x, y = (draw.dense((length, *columns), draw.one_of(["fd", "?hlfdgD"])) for length in D.shape[::-1])
    check(P @ x, D @ x)
    check(P.T @ y, D.T @ y)
    check(P.H @ y, D.conj().T @ y)
    check(y.T @ P, y.T @ D)
    check(P.T.T.dot(x), D @ x)


def patterns(rng):
    """Several panels and bands: scattered, along diagonals, and with one row that holds most entries."""
    n, count = 150_000, 400_000
    yield (3000, n), rng.integers(0, [[3000], [n]], (2, count))
    rows = np.repeat(np.arange(n), 3)
    yield (n, n), (rows, (rows + np.tile([0, 1, 70_000], n)) % n)
    yield (90, n), (np.maximum(rng.integers(-900, 90, count), 5), rng.integers(0, n, count))


@pytest.mark.parametrize("dtype", ["f", "d"])
@pytest.mark.parametrize("scale", [0, 1, 40_000, 0.5, 1 + 2**-30], ids=["same", "short", "long", "halves", "fine"])
def test_every_way_of_storing_values_is_exact(scale, dtype, threads):
    rng = np.random.default_rng(0)
    for shape, coords in patterns(rng):
        A = from_entries("coo", shape, coords, np.ones(len(coords[0]), dtype)).tocsr()
        A.data[:] = rng.integers(-3, 4, A.nnz) * scale if scale else 3
        P, (x, y) = spx.plan(A), (rng.integers(-1, 2, length).astype(dtype) for length in shape[::-1])
        check(P @ x, A.to_scipy() @ x)
        check(P.T @ y, A.to_scipy().T @ y)
        assert all(slices(P).values())


def test_padding_keeps_unstored_zeros_away_from_infinities():
    A = spx.csr_array([[0, 2.0, 0], [np.nan, 0, 0], [0, 0, 0], [1, 0, 1]])
    check(spx.plan(A) @ np.array([1, np.inf, 2]), [np.inf, np.nan, 0, 3])


def test_entries_too_scattered_for_slices_use_the_plain_kernel():
    A = spx.csr_array(([2.0, 3.0], ([0, 1], [5, 19_999_999])), shape=(2, 20_000_000))
    P = spx.plan(A)
    check(P @ np.ones(A.shape[1]), [2.0, 3.0])
    assert slices(P) == {False: None}


@pytest.mark.parametrize("format", ["csr", "csc", "coo", "lil"])
def test_a_plan_is_immutable_and_pickles(format):
    D = np.arange(6.0).reshape(2, 3)
    A = spx.asarray(D, format=format)
    P = spx.plan(A)
    A *= 0
    check(P @ np.ones(3), D.sum(axis=1))
    check(pickle.loads(pickle.dumps(P.T)) @ np.ones(2), D.sum(axis=0))


def test_bad_operands_are_refused():
    with pytest.raises(ValueError, match=r"shape \(3,\)"):
        spx.plan(spx.coo_array(np.ones(3)))
    with pytest.raises(ValueError, match="imension mismatch"):
        spx.plan(spx.eye_array(3)) @ np.ones(4)


def test_threads_share_a_plan():
    A, x = spx.random_array((300, 300), density=0.1, rng=0), np.arange(300.0)
    P = spx.plan(A)
    with threaded(2), ThreadPoolExecutor(8) as pool:
        for result in pool.map(lambda _: P.T @ (P @ x), range(64)):
            check(result, A.T @ (A @ x), rtol=1e-12)


def test_long_solves_lay_their_matrix_out(monkeypatch):
    from spx._kernels.cpu import plans

    made, slice_rows = [], plans.slice_rows
    monkeypatch.setattr(plans, "slice_rows", lambda *arguments: made.append(1) or slice_rows(*arguments))
    A, b = spx.diags_array([-1.0, 2.01, -1.0], offsets=[-1, 0, 1], shape=(9000, 9000), format="csr"), np.ones(9000)
    spx.linalg.cg(A, b, maxiter=5)
    assert not made
    check(A @ spx.linalg.cg(A=A, b=b, rtol=1e-10)[0], b, rtol=1e-7)
    assert len(made) == 1
    check(spx.linalg.lsqr(A, b, iter_lim=80)[0], scipy.sparse.linalg.lsqr(A.to_scipy(), b, iter_lim=80)[0], rtol=1e-6)
    assert len(made) == 3
    check(spx.linalg.eigsh(A, 1, sigma=0)[0], [0.01], rtol=1e-5)
