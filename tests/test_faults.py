"""Small inputs on which sparse libraries are known to go wrong, with the right values."""

import numpy as np
import pytest

import spx

from support import check, run_capped


@pytest.mark.capped
def test_a_result_past_int32_or_memory_raises_memory_error():
    run_capped("""
        n = 2**16
        A = spx.csr_array(np.ones((1, n), np.int8))
        for huge in (lambda: A[np.zeros(n, int)], lambda: A.T.tocsr() @ A, lambda: spx.kron(A, A), lambda: A + A.T):
            with pytest.raises(MemoryError):
                huge()
        assert A.sum() == n
    """)


@pytest.mark.capped
def test_memory_follows_entries_not_shape():
    run_capped("""
        A = spx.csr_array(([3.0], ([1], [1])), shape=(400_000, 400_000))
        A[:, :20_000] *= -1
        A[5:, 5:] = 0
        assert A[1, 1] == -3 and A.nnz == 1
        n = 3 * 10**9
        W = spx.csr_array(([2.0], [n - 1], [0, 1]), shape=(1, n))
        assert (spx.csr_array([[3.0]]) @ W).data[0] == 6 and (W @ W.T).data[0] == 4
        assert (W + W).max(axis=0).data[0] == 4 and W[:, [n - 1, 0]].sum() == 2 and W.argmax() == n - 1
        assert W.multiply(W).reshape(3, -1).sum() == 4 and spx.hstack([W, W]).nnz == 2
    """)


@pytest.mark.capped
def test_sums_of_a_very_wide_array_need_only_their_result():
    run_capped(
        """
        m, n, per_row = 128, 100_000_000, 100_000
        rng = np.random.default_rng(0)
        cols = rng.integers(0, n, m * per_row, dtype=np.int32)
        A = spx.csr_array((np.ones(m * per_row), cols, np.arange(m + 1, dtype=np.int32) * per_row), shape=(m, n))
        assert (A.sum(axis=1) == per_row).all() and A.sum(axis=0).sum() == A.nnz
        """,
        megabytes=(800 + 154) * 10**6 // 2**20 + 100,  # the result, the array, and a thread's stack and heap
    )


@pytest.mark.parametrize(
    ("cls", "arguments"),
    [
        (spx.csr_array, ([1.0], [7], [0, 1])),
        (spx.csr_array, ([1.0], [-1], [0, 1])),
        (spx.csr_array, ([1.0], [0], [0, 2])),
        (spx.csr_array, ([1.0], [0.5], [0, 1])),
        (spx.csc_array, ([1.0, 1.0], [0, 0], [0, 2, 1, 2])),
        (spx.coo_array, ([1.0], ([0], [3]))),
        (spx.bsr_array, ([[[1.0]]], [7], [0, 1])),
    ],
)
def test_constructors_check_indices(cls, arguments):
    with pytest.raises(ValueError, match=r"ind(ex|ices|ptr)"):
        cls(arguments, shape=(1, 3))


def test_flags_are_right_after_sorting_and_never_trusted():
    A = spx.csr_array(([7.0, 8.0], [2, 0], [0, 2]), shape=(1, 3))
    assert not A.has_canonical_format
    A.sort_indices()
    assert A.has_canonical_format
    A.indices[:] = 1
    check(A.multiply(A), [[0, 225.0, 0]])
    assert A.max() == A[0, 1] == 15


def test_division_divides():
    check(spx.csr_array([[3.0, 0.0], [49.0, 0.0]]) / np.array([[10.0], [49.0]]), [[0.3, 0], [1, 0]])


def test_duplicate_bools_add_up_as_bools():
    A = spx.csr_array((np.array([True, True]), [1, 1], [0, 2]), shape=(1, 2))
    assert [A.sum(axis=1)[0], (A @ np.ones(2))[0], (A * 2).sum(), A.mean()] == [1, 1, 2, 0.5]


def test_mixed_index_widths():
    A = spx.csr_array(np.array([[1.0, 0, 2], [0, 3, 0]]))
    A.indptr, A.data[0] = A.indptr.astype(np.int64), 0
    A.eliminate_zeros()
    assert A.tocoo().nnz == 2
