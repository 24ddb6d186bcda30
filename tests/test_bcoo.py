import copy
import io
import itertools
import operator
import pickle

import numpy as np
import pytest
import scipy.sparse
from test_index import draw_key

import spx

from support import check, fetch, last_bits, property_test, put, threaded

LAYOUTS = [(n, b, d) for n in range(6) for b in range(n + 1) for d in range(n + 1 - b)]


def any_shape(draw, ndims=(3, 2, 4, 1, 0)):
    return tuple(draw.one_of([3, 2, 3, 1, 4, 0]) for _ in range(draw.one_of(ndims)))


def some_axes(draw, ndim):
    return draw.rng.permutation(ndim)[: draw.integer(0, ndim)].tolist()


def contraction(draw, shape):
    """A second shape, dimension numbers that join it to the first, and the same as einsum's operands."""
    used = some_axes(draw, len(shape))
    count, extra = draw.integer(0, len(used)), list(range(len(shape), len(shape) + draw.integer(0, 2)))
    names = draw.rng.permutation(np.array(used + extra, int)).tolist()
    numbers = [(axes, [names.index(axis) for axis in axes]) for axes in (used[:count], used[count:])]
    out = used[count:] + [k for k in range(len(shape)) if k not in used] + [k for k in names if k in extra]
    other = tuple(shape[k] if k in used else 2 for k in names)
    return other, numbers, lambda D, E: np.einsum(D, range(len(shape)), E, names, out)


@pytest.mark.parametrize(("ndim", "n_batch", "n_dense"), LAYOUTS)
def test_every_layout(ndim, n_batch, n_dense, threads):
    rng, shape = np.random.default_rng(0), (2, 3, 2, 4, 3)[:ndim]
    D, X = rng.integers(1, 9, shape) * (rng.random(shape) < 0.3), rng.integers(1, 9, shape)
    A = spx.bcoo_fromdense(D, n_batch=n_batch, n_dense=n_dense)
    assert (A.n_batch, A.n_dense, A.has_canonical_format) == (n_batch, n_dense, True)
    for result in A, A.todense(), spx.bcoo_sum_duplicates(A), A.sort_indices(), A.T.T:
        check(result, D)
    check(spx.bcoo_extract(A, X) * (D != 0), X * (D != 0))
    for axis in range(ndim):
        numbers = ([axis], [axis]), ([], [])
        check(spx.bcoo_dot_general(A, X, dimension_numbers=numbers), np.tensordot(D, X, (axis, axis)))
        check(spx.bcoo_reduce_sum(A, axes=[axis]), D.sum(axis))
    for _, b, d in [layout for layout in LAYOUTS if layout[0] == ndim]:
        B = A.update_layout(n_batch=b, n_dense=d, on_inefficient=None)
        assert (B.n_batch, B.n_dense) == (b, d)
        check(B.todense(), D)


@property_test
def test_todense_and_tidying(draw):
    A, D = draw.batched(any_shape(draw))
    check(A.todense(), D)
    merged, ordered = spx.bcoo_sum_duplicates(A), spx.bcoo_sort_indices(A)
    assert merged.has_canonical_format and ordered.indices_sorted and ordered.nse == A.nse
    assert merged.indices.shape[:-2] == A.indices.shape[:-2]
    for result in (
        merged,
        ordered,
        A.sum_duplicates(),
        A.sum_duplicates(A.nse + 2),
        A.copy(),
        A.tocoo() if A.ndim else A,
    ):
        check(result, D)


@property_test
def test_fromdense_and_extract(draw):
    A, _ = draw.batched(any_shape(draw))
    X, stored = draw.dense(A.shape, "dlF"), fetch(A.with_data(put(np.ones(A.data.shape, bool))).todense())
    check(spx.bcoo_fromdense(put(X), n_batch=A.n_batch, n_dense=A.n_dense, nse=X.size + 1), X)
    check(spx.bcoo_extract(A, put(X)), np.where(stored, X, 0))
    counts = fetch(A.with_data(put(np.ones(A.data.shape, X.dtype))).todense())
    check(spx.bcoo_extract(A, put(X), assume_unique=True), X * counts)


@property_test
def test_dot_general(draw):
    A, D = draw.batched(any_shape(draw))
    other, numbers, product = contraction(draw, A.shape)
    B, E = draw.batched(other)
    for left, right in (A, put(E)), (put(D), B), (A, B):
        result = spx.bcoo_dot_general(left, right, dimension_numbers=numbers)
        assert isinstance(result, spx.bcoo_array) == (left is A and right is B)
        check(result, product(D, E))


@property_test
def test_sampled_product(draw):
    U = draw.dense(any_shape(draw), "dlF")
    other, numbers, product = contraction(draw, U.shape)
    V = draw.dense(other, "df")
    P, _ = draw.batched(np.shape(product(U, V)))
    data = spx.bcoo_dot_general_sampled(put(U), put(V), P.indices, dimension_numbers=numbers)
    check(data, spx.bcoo_extract(P, put(np.asarray(product(U, V))), assume_unique=True).data)


@property_test
def test_matmul(draw):
    shapes = [((2, 3, 4), (2, 4, 2)), ((3, 4), (2, 4, 2)), ((2, 1, 3, 4), (3, 4, 1)), ((2, 3, 4), (4,)), ((4,), (4,))]
    (A, D), (B, E) = (draw.batched(shape) for shape in draw.one_of([*shapes, ((4,), (2, 4, 3))]))
    for left, right in (A, B), (A, put(E)), (put(D), B), (A.tocoo(), B), (A, B.tocoo()):
        check(left @ right, D @ E)


@property_test
def test_moving_entries(draw):
    A, D = draw.batched(any_shape(draw))
    axes, flipped = draw.rng.permutation(A.ndim).tolist(), some_axes(draw, A.ndim)
    check(spx.bcoo_transpose(A, permutation=axes), D.transpose(axes))
    check(abs(A.coalesce().transpose(axes)), abs(D.transpose(axes)), rtol=last_bits())
    check(spx.bcoo_rev(A, flipped), np.flip(D, flipped))
    check(spx.bcoo_reduce_sum(A, axes=flipped), D.sum(tuple(flipped), D.dtype))
    shape = draw.one_of([(D.size,), D.shape[::-1], (1, *D.shape, 1), (*D.shape[:1], int(np.prod(D.shape[1:])))])
    check(spx.bcoo_reshape(A, new_sizes=shape, dimensions=axes), D.transpose(axes).reshape(shape))
    check(A.reshape(shape, order="F"), D.reshape(shape, order="F"))
    ones = [axis for axis in range(A.ndim) if A.shape[axis] == 1]
    check(spx.bcoo_squeeze(A, dimensions=ones), D.squeeze())


@property_test
def test_broadcast_and_concatenate(draw):
    A, D = draw.batched(any_shape(draw, (2, 3, 1)))
    places = sorted(draw.rng.permutation(A.ndim + 2)[: A.ndim].tolist())
    E = np.expand_dims(D, [axis for axis in range(A.ndim + 2) if axis not in places])
    shape = tuple(draw.one_of([1, 2]) if n == 1 else n for n in E.shape)
    check(spx.bcoo_broadcast_in_dim(A, shape=shape, broadcast_dimensions=places), np.broadcast_to(E, shape))
    axis = draw.integer(0, A.ndim - 1)
    B, E = draw.batched((*A.shape[:axis], 2, *A.shape[axis + 1 :]))
    check(spx.bcoo_concatenate([A, B, A], dimension=axis), np.concatenate([D, E, D], axis))
    check(spx.bcoo_array.stack([A, A.tocoo(), put(D)]), np.stack([D, D, D]))


@property_test
def test_indexing_and_slices(draw):
    A, D = draw.batched(any_shape(draw, (2, 3, 4, 1)))
    for key in draw_key(draw, A.shape), draw_key(draw, A.shape[:1]), (None, ..., None):
        check(A[key], D[key])
    starts, strides = [draw.integer(0, n) for n in A.shape], [draw.integer(1, 2) for _ in A.shape]
    key = tuple(map(slice, starts, A.shape, strides))
    check(spx.bcoo_slice(A, start_indices=starts, limit_indices=A.shape, strides=strides), D[key])
    sizes = [n - start for n, start in zip(A.shape, starts, strict=True)]
    check(spx.bcoo_dynamic_slice(A, [9] * A.ndim, sizes), D[tuple(slice(start, None) for start in starts)])


@pytest.mark.parametrize("function", [operator.add, operator.sub, operator.mul, np.maximum, operator.gt])
@property_test
def test_elementwise(draw, function):
    shape = any_shape(draw)
    other = draw.one_of([shape, shape[1:], tuple(draw.one_of([n, 1]) for n in shape), (2, *shape)])
    (A, D), (B, E) = draw.batched(shape, "dflb"), draw.batched(other, "dfl")
    for left, right in (A, B), (A, put(E)), (put(D), B):
        check(function(left, right), function(D, E))
    check(function(A, A), function(D, D))


@property_test
def test_scalars_casts_and_reductions(draw):
    A, D = draw.batched(any_shape(draw, (2, 3, 1)), "dflb")
    for function in (lambda x: -x * 2.5, lambda x: x / 4, lambda x: x**2, np.sign, lambda x: x.astype(bool)):
        check(function(A), function(D))
    axis = draw.one_of([None, 0, -1])
    check(A.sum(axis), D.sum(axis))
    check(np.add.reduce(A), D.sum(0))


def test_sizes_follow_the_true_entries():
    eye = spx.bcoo_array(spx.eye_array(50_000))
    assert (eye @ eye).nse == 50_000
    total = eye
    for _ in range(3):
        total = total + total.T
    assert total.nse == 50_000 and total.sum() == 400_000


def test_padding_never_moves_into_range():
    A = spx.bcoo_array(([1, 9], [[0], [2]]), shape=(2,))
    check(spx.bcoo_concatenate([A, A], dimension=0), [1, 0, 1, 0])
    shared = spx.bcoo_array(([[1, 9], [2, 9]], [[[0], [2]]]), shape=(2, 2))
    check(shared.reshape(4), [1, 0, 2, 0])
    check(shared.update_layout(n_batch=0), [[1, 0], [2, 0]])


def test_axes_whose_product_passes_64_bits():
    n = 2**40
    A = spx.bcoo_array(([[1, 2, 3]], [[[n - 1, 7], [5, n - 2], [n - 1, 7]]]), shape=(2, n, n))
    assert (A.coalesce().data.tolist(), A.coalesce().indices.tolist()) == ([[2, 4]], [[[5, n - 2], [n - 1, 7]]])
    assert A.reshape(2, n // 2, 2 * n)[1, n // 2 - 1, n + 7] == 4


def test_long_batches_are_sorted_in_buckets():
    rng = np.random.default_rng(0)
    A = spx.bcoo_array((rng.integers(0, 9, (2, 5000)), rng.integers(0, 61, (2, 5000, 2))), shape=(2, 60, 60))
    with threaded(3):
        check(A.coalesce(), A.todense())
        check(A.sort_indices(), A.todense())


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: spx.bcoo_array(([1], [[-1]]), shape=(2,)), "negative"),
        (lambda: spx.bcoo_array(([1, 2], [[0]]), shape=(2,)), r"data of shape \(2,\)"),
        (lambda: spx.bcoo_array(([1, 2], [[1], [0]]), shape=(2,), indices_sorted=True), "not in C order"),
        (lambda: spx.bcoo_array(([1, 2], [[1], [1]]), shape=(2,), unique_indices=True), "repeat"),
        (lambda: spx.bcoo_fromdense(np.ones(3), nse=2), "nse=2 is too small"),
        (lambda: spx.bcoo_sum_duplicates(spx.bcoo_array(np.ones(3)), nse=2), "nse=2 is too small"),
        (lambda: spx.bcoo_array(np.eye(2)).update_layout(n_dense=1), "on_inefficient"),
        (lambda: spx.bcoo_array.from_rows([5], [[1, 2]], shape=(3, 2)), "below 3"),
        (lambda: spx.bcoo_array(np.eye(2)) @ np.ones(3), "mismatch"),
    ],
)
def test_errors_name_the_cause(make, message):
    with pytest.raises(ValueError, match=message):
        make()


def test_damaged_buffers_are_refused():
    for name, value in itertools.product(["data", "indices"], [np.zeros(7, int), np.full((2, 2), -5)]):
        A = spx.bcoo_array(np.eye(2))
        setattr(A, name, value)
        for operation in spx.bcoo_todense, spx.bcoo_sum_duplicates, lambda A: A @ np.ones(2), lambda A: A + A.T:
            with pytest.raises((ValueError, TypeError)):
                operation(A)


def test_conversions_and_files():
    D = np.array([[0, 0], [1.5, 2], [0, 0], [3, 0]])
    A, stream = spx.bcoo_array.from_rows([3, 1], D[[3, 1]], shape=(4, 2)), io.BytesIO()
    assert (A.n_sparse, A.n_dense, A.has_canonical_format) == (1, 1, True)
    spx.save_npz(stream, A)
    loaded = spx.load_npz(io.BytesIO(stream.getvalue()))
    assert loaded.has_canonical_format and loaded.n_dense == 1
    for B in loaded, pickle.loads(pickle.dumps(A)), A.tocsr(), spx.bcoo_array(scipy.sparse.csc_array(D), n_batch=1):
        check(B, D)
    assert type(A.to_scipy()) is scipy.sparse.coo_array


def test_a_subclass_survives():
    class Tagged(spx.bcoo_array):
        tag = None

        def __sparse_finalize__(self, source):
            self.tag = source.tag

    A = Tagged(np.arange(8.0).reshape(2, 2, 2), n_batch=1)
    A.tag = "kept"
    for B in A.T, A.mT, A + A.mT, A @ A, A * 2, A[0], A[:, 1], abs(A), A.reshape(-1), A.coalesce(), copy.deepcopy(A):
        assert (type(B), B.tag) == (Tagged, "kept")
