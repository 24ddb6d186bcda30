import numpy as np
import pytest

import spx

from support import DTYPES, FLOATS, FORMATS, buffers, check, from_entries, meaning, property_test, put

WIDTHS = [1, 2, 3, 7, 20, 0, 4, 8, 16, 33, 60, 130, 300]


@property_test
def test_products_with_dense_operands(draw):
    A, D = draw.sparse(draw.shape((2, 1)), special=False)
    columns = draw.one_of([(), *((width,) for width in WIDTHS[:5])])
    X, Y = draw.dense((D.shape[-1], *columns)), draw.dense((*columns, D.shape[0]))
    check(A @ put(X), D @ X)
    check(put(Y) @ A, Y @ D)
    check(A.T @ put(Y.T), D.T @ Y.T)


@pytest.mark.parametrize("dtype", ["f", "d"])
@property_test
def test_every_width_of_the_vector_kernels(draw, dtype):
    (A, D), width = draw.sparse(dtypes=[dtype]), draw.one_of([*WIDTHS, draw.integer(2, 140)])
    X, Y = draw.dense((D.shape[1], width), [dtype]), draw.dense((D.shape[0], width), [dtype])
    check(A @ put(X), D @ X)
    check(A.T @ put(Y), D.T @ Y)


@property_test
def test_integer_duplicates_wrap_before_the_cast(draw):
    A, D = draw.sparse(dtypes="bBh?", special=True)
    x = draw.dense(D.shape[1:], "dl")
    check(A @ put(x), D @ x)


@property_test
def test_out_and_accumulate(draw):
    (A, D), columns = draw.sparse(dtypes=FLOATS), draw.one_of([(), (3,), (20,)])
    X, accumulate = draw.dense((D.shape[1], *columns), FLOATS), draw.flag()
    out = np.array(draw.dense((D.shape[0], *columns), [(D @ X).dtype, "D"]))
    expected, X, out = D @ X + accumulate * out, put(X), put(out)
    if draw.flag():
        assert spx.matmul(A, X, out=out, accumulate=accumulate) is out
    else:
        spx.matmul(X.T, A.T, out=out.T, accumulate=accumulate)
    check(out, expected, dtype=False)


@pytest.mark.parametrize("format", FORMATS)
def test_out_may_be_the_operand(format, threads):
    D, X = np.arange(9.0).reshape(3, 3), np.arange(6.0).reshape(3, 2)
    expected = D @ X + X
    check(spx.matmul(spx.asarray(D, format=format), X, out=X, accumulate=True), expected)


@property_test
def test_sparse_with_sparse(draw):
    (m, k), n = draw.shape(), draw.one_of([4, 0, 1, 60])
    (A, D), (B, E) = draw.sparse(draw.one_of([(m, k), (k,)])), draw.sparse(draw.one_of([(k, n), (k,)]))
    check(A @ B, D @ E)


@property_test
def test_products_with_a_diagonal_or_a_permutation(draw):
    A, D = draw.sparse(draw.one_of([(4, 4), (7, 3), (1, 1), (0, 2), (90, 70)]))
    on_left, index_dtype = draw.flag(), draw.one_of("il")
    n = D.shape[not on_left]
    values, columns = draw.values(n, draw.dtype(DTYPES)), np.roll(np.arange(n), draw.one_of([0, 0, 0, 1]))
    B = from_entries(draw.one_of(FORMATS), (n, n), (np.arange(n), columns), values, index_dtype).to_device(A.device)
    C, expected = (B @ A, meaning(B) @ D) if on_left else (A @ B, D @ meaning(B))
    check(C, expected)
    assert C.nnz == np.count_nonzero(expected) and C.indices.itemsize == max(buffers(X)[1].itemsize for X in (A, B))
    assert not any(np.may_share_memory(x, y) for x in buffers(C) for y in buffers(A) + buffers(B))


@pytest.mark.parametrize("columns", [10**5, 10**7, 3 * 10**9])
def test_sparse_with_very_wide_sparse(columns, threads):
    rng = np.random.default_rng(0)
    D, E = (rng.integers(0, 3, shape) * (rng.random(shape) < 0.3) for shape in [(30, 40), (40, 50)])
    places, (i, j) = np.sort(rng.choice(columns, 50, replace=False)), E.nonzero()
    C = spx.csr_array(D) @ from_entries("csr", (40, columns), (i, places[j]), E[i, j], np.int64)
    check(C[:, places], D @ E)
    assert C.nnz == np.count_nonzero(D @ E)


@property_test
def test_batches_broadcast(draw):
    left, right = draw.one_of([((2,), (2,)), ((), (3,)), ((3, 1), (2,)), ((1,), (2, 3)), ((2,), ())])
    A, D = draw.sparse((*left, 3, 4), "dlF")
    B, E = draw.sparse((*right, 4, 2), "dlF")
    check(A @ B, D @ E)
    check(A @ put(E), D @ E)
    check(put(D) @ B, D @ E)


@property_test
def test_tensordot_and_dot(draw):
    (A, D), (B, E) = draw.sparse((3, 4, 2), "dl"), draw.sparse((2, 3, 2, 5), "dl")
    axes = draw.one_of([0, 1, ([0, 2], [1, 0]), (0, 1)])
    check(A.tensordot(B, axes), np.tensordot(D, E, axes))
    check(A.tensordot(put(E), axes), np.tensordot(D, E, axes))
    check(A.dot(B), np.tensordot(D, E, (-1, -2)))


@pytest.mark.parametrize("format", FORMATS)
def test_unstored_zeros_stay_zero_against_inf(format):
    A = spx.asarray([[2.0, 0], [0, 0]], format=format)
    check(A @ np.array([1, np.inf]), [2.0, 0])
    check(A @ spx.diags_array([1e308, np.inf]), [[np.inf, 0], [0, 0]])
    check(A @ np.array([[1, 1], [np.nan, np.inf]]), [[2.0, 2], [0, 0]])


def test_errors_name_the_cause():
    A = spx.eye_array(3, format="csr")
    with pytest.raises(ValueError, match=r"shapes \(3, 3\) and \(4,\)"):
        A @ np.ones(4)
    with pytest.raises(TypeError, match="no supported conversion"):
        A @ np.array(["a", "b", "c"])
    with pytest.raises(ValueError, match="needs an `out`"):
        spx.matmul(A, np.ones(3), accumulate=True)
    with pytest.raises(TypeError, match="dtype float64 to an `out` of dtype int"):
        spx.matmul(A, np.ones(3), out=np.zeros(3, int))


@pytest.mark.parametrize("dtype", "fd")
@pytest.mark.parametrize("lengths", [[5], [8], [11], [0] * 40 + [30], range(7), range(25), [1, 2] * 700 + [1500]])
def test_many_short_rows(lengths, dtype, threads):
    rng, m, n = np.random.default_rng(0), 20_000, 50
    indptr = np.append(0, np.resize(lengths, m).cumsum())
    data, cols, x = rng.integers(-9, 9, indptr[-1]).astype(dtype), rng.integers(0, n, indptr[-1]), np.arange(n)
    A, D = spx.csr_array((data, cols, indptr), shape=(m, n)), np.zeros((m, n), dtype)
    np.add.at(D, (np.repeat(np.arange(m), np.diff(indptr)), cols), data)
    check(A @ x.astype(dtype), D @ x.astype(dtype))
    check(A.sum(axis=1), D.sum(axis=1))
    A.indices[-3] = n
    with pytest.raises(ValueError, match=r"index|indices"):
        A @ x.astype(dtype)
