import numpy as np
import pytest

import spx

from support import FORMATS, Place, buffers, check, fetch, from_entries, property_test, put


@property_test
def test_between_formats(draw):
    (A, D), format = (
        draw.sparse(special=True),
        draw.one_of([*FORMATS, "bsr", "lil", "dok"][: 6 if Place.device == "cpu" else 3]),
    )
    B = A.asformat(format, copy=True)
    assert B.format == format
    check(B, D)
    check(B.asformat(A.format), D)
    assert not np.may_share_memory(B.tocoo().data, A.data)


@property_test
def test_to_and_from_dense(draw):
    A, D = draw.sparse(draw.shape((2, 1, 3)), special=True)
    order = draw.one_of("CF")
    check(A.toarray(order), D)
    assert getattr(A.toarray(order).flags, f"{order.lower()}_contiguous")
    check(A.toarray(out=put(np.ones(D.shape, D.dtype, order))), D)
    X = draw.dense(D.shape, special=True)
    B = spx.asarray(put(X), format=A.format)
    check(B, X)
    assert B.nnz == np.count_nonzero(X)


@property_test
def test_from_triplets(draw):
    A, D = draw.sparse(formats=["coo"], special=True)
    B = draw.one_of([spx.csr_array, spx.csc_array])((A.data, A.coords), shape=A.shape)
    check(B, D)
    assert fetch(B).to_scipy().has_canonical_format


@property_test
def test_tidying_leaves_shared_buffers_alone(draw):
    A, D = draw.sparse(draw.shape((2, 1, 3)), special=True)
    sharer = A.with_data(A.data)
    if A.format != "coo":
        A.sort_indices()
        check(A, D)
        assert fetch(A).to_scipy().has_sorted_indices and A.nnz == sharer.nnz
    A.sum_duplicates()
    assert A.has_canonical_format
    check(A, D)
    A.eliminate_zeros()
    check(A, D)
    assert A.nnz == np.count_nonzero(D)
    check(sharer, D)


@property_test
def test_reshape_and_transpose(draw):
    A, D = draw.sparse(draw.shape((2, 1, 3, 4)))
    A = A.coalesce() if A.format == "coo" and draw.flag() else A
    shape, order = draw.one_of([(D.size,), D.shape[::-1], (1, D.size), (*D.shape, 1)]), draw.one_of("CF")
    check(A.reshape(shape, order=order), D.reshape(shape, order=order))
    check(A.T, D.T)
    assert A.T.data is A.data
    axes = draw.rng.permutation(A.ndim).tolist()
    check(spx.permute_dims(A, axes), D.transpose(axes))


@property_test
def test_resize(draw):
    (A, D), shape = draw.sparse(), draw.shape()
    expected, common = np.zeros(shape, D.dtype), tuple(slice(min(pair)) for pair in zip(shape, D.shape, strict=True))
    expected[common] = D[common]
    A.resize(shape)
    check(A, expected)


@property_test
def test_a_transposed_coalesced_array_is_still_right(draw):
    A, D = draw.sparse(dtypes="dl", formats=["coo"])
    T = A.coalesce().T
    assert T.unique_indices
    check(T, D.T)
    check(T @ A, D.T @ D)
    check(T + T, 2 * D.T)
    check(T.tocsr(), D.T)
    check(T.coalesce(), D.T)


def test_axes_whose_product_passes_64_bits():
    n = 2**40
    A = from_entries("coo", (n, n, 4), ([n - 1, 5, n - 1], [7, n - 2, 7], [3, 0, 3]), np.array([1, 2, 3]), np.int64)
    B = A.coalesce()
    assert [c.tolist() for c in buffers(B)] == [[2, 4], [5, n - 1], [n - 2, 7], [0, 3]]
    C = B.reshape(2 * n, 2 * n)
    assert (int(C.row[1]), int(C.col[1])) == divmod(((n - 1) * n + 7) * 4 + 3, 2 * n)
    assert (A + A).data.tolist() == [4, 8]


@pytest.mark.parametrize("format", FORMATS)
def test_asarray_to_scipy_and_with_data_share_buffers(format):
    theirs = spx.eye_array(3, format=format).to_scipy()
    assert type(theirs).__module__.startswith("scipy")
    A, values = spx.asarray(theirs), np.arange(3)
    assert all(mine is given for mine, given in zip(buffers(A), buffers(theirs), strict=True))
    assert A.with_data(values).data is values
    assert not np.shares_memory(spx.asarray(theirs, copy=True).data, theirs.data)
    with pytest.raises(ValueError, match="needs a copy"):
        spx.asarray(theirs, dtype=int, copy=False)
    with pytest.raises(ValueError, match="stores 3 entries"):
        A.with_data([1.0])


@pytest.mark.parametrize("format", ["csr", "coo"])
def test_transposing_more_entries_than_the_cache_holds(format, threads):
    D = np.random.default_rng(0).integers(0, 4, (900, 1000))
    check(spx.asarray(D, format=format).tocsc(), D)
