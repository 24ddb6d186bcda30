"""The kernels of BSR and DIA: values against dense NumPy, and layouts against scipy."""

import itertools
import operator

import numpy as np
import pytest
import scipy.sparse

import spx
import spx.linalg

from support import DTYPES, check, in_blocks, threaded

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning", "ignore::scipy.sparse.SparseEfficiencyWarning")
BLOCKS = [(1, 1), (2, 2), (3, 3), (3, 6), (6, 6), (1, 4), (5, 1), (9, 17)]


def cases(count):
    """A seeded generator and a dtype for each case, with threading forced on in most."""
    for seed in range(count):
        with threaded([1, 2, 3, 16][seed % 4]):
            yield np.random.default_rng(seed), DTYPES[seed % len(DTYPES)]


def dense_of(A):
    """With no help from spx."""
    D = np.zeros(A.shape, A.dtype)
    if A.format == "dia":
        for (d, j), value in np.ndenumerate(A.data[:, : A.shape[1]]):
            if 0 <= j - A.offsets[d] < A.shape[0]:
                D[j - A.offsets[d], j] = value
        return D
    height, width = A.blocksize
    for i, j, block in zip(np.repeat(np.arange(len(A.indptr) - 1), np.diff(A.indptr)), A.indices, A.data, strict=True):
        D[i * height : (i + 1) * height, j * width : (j + 1) * width] += block
    return D


def by_diagonals(rng, shape, dtype):
    offsets = rng.permutation(np.arange(-shape[0] - 1, shape[1] + 2))[: rng.integers(7)]
    length = shape[1] if rng.integers(2) else rng.integers(shape[1] + 3)
    return spx.dia_array((rng.integers(0, 4, (len(offsets), length)).astype(dtype), offsets), shape=shape)


def same_layout(found, expected):
    assert (found.format, found.shape, found.dtype) == (expected.format, expected.shape, expected.dtype)
    assert found.data.shape == expected.data.shape
    for name in {"indices", "indptr", "offsets", "coords"} & vars(expected).keys():
        np.testing.assert_array_equal(getattr(found, name), getattr(expected, name), strict=True)
    check(found, expected.toarray())


def check_reads(A, rng):
    D, (m, n) = dense_of(A), A.shape
    for columns in (), (1,), (3,), (6,), (31,):
        X, Y = (rng.integers(0, 3, (length, *columns)).astype(rng.choice([A.dtype, "d"])) for length in (n, m))
        check(A @ X, D @ X)
        check(Y.T @ A, Y.T @ D)
    for axis in None, 0, 1:
        check(A.sum(axis), D.sum(axis))
        check(A.mean(axis), D.mean(axis), rtol=1e-6)
    assert A.count_nonzero() == np.count_nonzero(D) and (A.copy().min(), A.max()) == (D.min(), D.max())
    assert spx.linalg.norm(A) == pytest.approx(np.linalg.norm(D.astype(complex)), 1e-6)
    for k in 0, 2, -3, n, -m - 1:
        check(A.diagonal(k), D.diagonal(k))
    for result in A.tocsr(), A.tocoo(), A.T.T, A.copy(), A.tocsc().tobsr(), A.tocoo().todia():
        check(result, D)
    check(A.T, D.T)
    check(A * 2.5, D * 2.5)
    check(A.multiply(column := rng.integers(0, 3, (m, 1)).astype(A.dtype)), D * column)


def check_arithmetic(A, B, P):
    D, E = dense_of(A), dense_of(B)
    for call in (operator.add, operator.mul, operator.sub)[: 2 if A.dtype == B.dtype == bool else 3]:
        check(result := call(A, B), call(D, E))
        assert result.format == A.format
    check(result := A @ P, D @ dense_of(P))
    assert result.format == A.format


@pytest.mark.parametrize("blocksize", BLOCKS)
def test_blocks_hold_numpys_values(blocksize):
    for rng, dtype in cases(len(DTYPES)):
        m, n, k = rng.integers(1, 12, 3)
        A, B = in_blocks(rng, m, n, blocksize, dtype), in_blocks(rng, m, n, blocksize, rng.choice([dtype, "f"]))
        check_reads(A.copy(), rng)
        check_arithmetic(A, B, in_blocks(rng, n, k, (blocksize[1], rng.integers(1, 8)), B.dtype))
        check(A + A * 2, dense_of(A) + dense_of(A * 2))
        D = dense_of(A)
        for change in A.eliminate_zeros, A.sort_indices, A.sum_duplicates:
            change()
            check(A, D)


def test_diagonals_hold_numpys_values():
    for rng, dtype in cases(3 * len(DTYPES)):
        m, n, k = map(int, rng.integers(2, 12, 3))
        A, other = by_diagonals(rng, (m, n), dtype), rng.choice([dtype, "f"])
        check_reads(A, rng)
        check_arithmetic(A, by_diagonals(rng, (m, n), other), by_diagonals(rng, (n, k), other))


def test_diagonals_longer_than_a_strip():
    for rng, _ in cases(4):
        A, B = (
            spx.dia_array((rng.integers(0, 3, (3, 5000)) * 1.0, k), (4000, 5000)) for k in ([1500, 0, -7], [0, 3, 9])
        )
        C, D, X = A.to_scipy().tocsr(), B.to_scipy().tocsr(), rng.integers(0, 3, (5000, 2)) * 1.0
        check(A @ X, C @ X)
        check(X[:4000, 0] @ A, X[:4000, 0] @ C)
        for found, expected in (A, C), (A - B, C - D), (A @ B.T, C @ D.T):
            assert (found.tocsr().to_scipy() != expected).nnz == 0


@pytest.mark.parametrize("blocksize", BLOCKS[:6])
def test_blocks_are_laid_out_as_scipys(blocksize):
    for rng, _ in cases(8):
        A, B = (in_blocks(rng, 6, 12, blocksize) for _ in range(2))
        for call in (
            lambda A: A.T,
            lambda A: A.tocsr(),
            lambda A: A.tocoo(),
            lambda A: A.tocsr().tobsr(),
            lambda A: A.tobsr((2, 3)),
            lambda A: A.tocsr().todia(),
            lambda A: A * 2,
            lambda A: A / 2,
            lambda A: A.astype(complex),
        ):
            same_layout(call(A.copy()), call(A.to_scipy(copy=True)))
        A.sum_duplicates(), B.sum_duplicates()
        for call, other in itertools.product((operator.add, operator.sub, operator.mul), (A, B, B.tocsr())):
            found, expected = call(A, other), call(A.to_scipy(), other.to_scipy())
            assert found.blocksize == expected.blocksize and found.nnz == expected.nnz
        for other in B.T, B.T.tocsr(), B.T.tobsr((2, 2)):
            found, expected = A @ other, A.to_scipy() @ other.to_scipy()
            same_layout(found.sorted_indices(), expected.sorted_indices())


def test_diagonals_are_laid_out_as_scipys():
    choices = [[0], [1, -1], [-1, 1], [-3, -2], [2, 0, -1, 1], [-1, 0, 1]]
    for first, second in itertools.product(choices, repeat=2):
        A, B = (spx.diags_array(np.arange(1.0, len(k) + 1), offsets=k, shape=(6, 6)) for k in (first, second))
        for call in operator.add, operator.sub, operator.mul, operator.matmul, lambda A, B: A.T, lambda A, B: A.tocsr():
            if call is not operator.matmul or first != [-3, -2] != second:
                same_layout(call(A, B), call(A.to_scipy(), B.to_scipy()))


def test_a_product_with_blocks_in_very_many_columns():
    B = spx.bsr_array((np.arange(8.0).reshape(2, 2, 2), [2**49, 5], [0, 2]), shape=(2, 2**51))
    C = (spx.bsr_array(2 * np.eye(2), blocksize=(2, 2)) @ B).sorted_indices()
    assert C.shape == B.shape and C.indices.tolist() == [5, 2**49]
    check(C.data, 2 * B.data[::-1])


def test_blocks_share_a_csr_arrays_values_only_where_scipys_do():
    for sp in spx, scipy.sparse:
        A = sp.eye_array(3, format="csr")
        results = A.tobsr((1, 1), copy=False), A.tobsr((1, 1)), A.asformat("bsr")
        assert [np.shares_memory(A.data, B.data) for B in results] == [True, False, False]


@pytest.mark.parametrize("format", ["bsr", "dia"])
def test_sums_keep_their_accuracy_along_a_long_line(format):
    row = np.r_[1.0, np.full(3999, 2.0**-54)] * np.ones((2, 1))
    for D, axis in (row, 1), (row.T, 0), (row[:, :200].astype("f") ** 0.47, 1):
        A = spx.bsr_array(D, blocksize=(2, 2)) if format == "bsr" else spx.dia_array(D)
        check(A.sum(axis), D.astype(np.longdouble).sum(axis).astype(D.dtype), rtol=3e-14)


def test_an_infinity_meets_a_diagonal_that_the_other_factor_lacks():
    D, E = np.diag([np.inf, 1, 2], 1) + np.eye(4), np.eye(4)
    check(spx.dia_array(D) * spx.dia_array(E), D * E)
    check(spx.dia_array(np.diag([1.0, 0, 2])) * np.full(3, np.inf), np.diag([np.inf, 0, np.inf]))


@pytest.mark.parametrize("format", ["bsr", "dia"])
def test_the_accelerator_runs_them(format, monkeypatch):
    rng = np.random.default_rng(0)
    A = in_blocks(rng, 4, 4, (2, 2)) if format == "bsr" else spx.diags_array([1.0, 2], offsets=[0, 1], shape=(8, 8))
    D, A = dense_of(A), A.to_scipy()
    for module in scipy.sparse._bsr, scipy.sparse._dia, scipy.sparse._csr:
        for name in [name for name in vars(module) if name.startswith(("bsr_mat", "bsr_t", "dia_", "csr_tobsr"))]:
            if not name.endswith(("_array", "_matrix")):
                monkeypatch.setattr(module, name, None)
    monkeypatch.setattr(scipy.sparse._bsr, "_sparsetools", None)
    with spx.accelerate():
        check(A @ D, D @ D)
        check(D @ A, D @ D)
        check(A.sum(axis=1), D.sum(axis=1))
        for result, expected in (A @ A, D @ D), (A - 2 * A.T, D - 2 * D.T), (A.tocsr().asformat(format), D):
            assert type(result) is type(A)
            check(result.toarray(), expected)


def test_accelerated_blocks_are_sorted_in_their_own_buffers():
    data, indices = np.arange(8.0).reshape(2, 2, 2), np.int32([1, 0])
    with spx.accelerate():
        scipy.sparse.bsr_array((data, indices, np.int32([0, 2]))).sort_indices()
    assert indices.tolist() == [0, 1] and data[0, 0, 0] == 4
