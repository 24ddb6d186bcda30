"""Elementwise operations on two sparse arrays."""

import math

import numpy as np

from ..._kernels import CANONICAL, UNSORTED, Buffer, Matrix, backend, is_device, is_huge
from ..._kernels.devices import full
from ..._kernels.groups.masks import masks
from ..._kernels.tuning import MASKED_ENTRIES, MASKED_RATIO
from ..core.axes import Shape, broadcast_shapes
from ..core.canonical import canonical_rows, coalesced, ordering_keys
from ..core.convert import compressed, coordinates, entries, spread, with_values
from ..core.dtypes import loop_for
from ..core.operand import Sparse, is_wide, one_row
from ..matmul.products import sparse_sparse
from ..structure.shape import broadcast_to, ravel_axes, reshape
from .values import call, is_surely_finite, without_zeros


def _masked_product(large: Matrix, small: Matrix, loop: tuple[np.dtype, ...]) -> Matrix | None:
    """An elementwise product on the pattern of a much smaller factor, so that the other is neither sorted nor merged.

    None where that would not pay, or where an infinity or NaN of the larger factor might meet an unstored zero.
    """
    count = len(large.data)
    if count < max(MASKED_ENTRIES, MASKED_RATIO * len(small.data)) or is_huge(large.n, count) or is_device(large.data):
        return None
    if not is_surely_finite(large):
        return None
    small = canonical_rows(small)
    met = masks(large.data).restricted(large, small)
    with np.errstate(all="ignore"):
        return backend(met.data).drop_zeros(met.with_data(call(np.multiply, met.data, small.data, loop=loop)))


def merge(ufunc: np.ufunc, left: Matrix, right: Matrix, loop: tuple[np.dtype, ...], keep_zeros: bool) -> Matrix:
    """ufunc(left, right) where either compressed matrix has an entry."""
    kernels = backend(left.data)
    if not kernels.has_loop(ufunc, loop):
        # Align the values by adding zeros on the other's pattern, and let NumPy make the call.
        a, b = (
            merge(
                np.add,
                M,
                N.with_data(np.zeros_like(N.data, M.data.dtype)),
                loop_for(np.add, M.data.dtype, M.data.dtype),
                True,
            )
            for M, N in ((left, right), (right, left))
        )
        result = a.with_data(call(ufunc, a.data, b.data, loop=loop))
        return result if keep_zeros else kernels.drop_zeros(result)
    if ufunc is np.multiply and not keep_zeros:
        large, small = (left, right) if len(left.data) > len(right.data) else (right, left)
        if (product := _masked_product(large, small, loop)) is not None:
            return product
    merged = kernels.merge(left, right, ufunc, loop, keep_zeros)
    if merged is None:
        merged = kernels.merge(canonical_rows(left), canonical_rows(right), ufunc, loop, keep_zeros)
    if merged is None:
        raise ValueError("the array's buffers were changed while it was being read")
    return merged


def combine(
    ufunc: np.ufunc, A: Sparse, B: Sparse, loop: tuple[np.dtype, ...] | None = None, keep_zeros: bool = False
) -> Sparse:
    """ufunc(A, B) for native arrays, where either has an entry after broadcasting."""
    shape, loop = broadcast_shapes(A.shape, B.shape), loop or loop_for(ufunc, A.data.dtype, B.data.dtype)
    format = A._form.nearest_compressed
    if A.shape != B.shape:
        if ufunc is np.multiply and (product := _multiply_without_repeating(A, B, shape, loop)) is not None:
            return product.asformat(format) if len(shape) <= 2 else product
        A, B = broadcast_to(A, shape), broadcast_to(B, shape)
    if len(shape) <= 2:
        C = merge(ufunc, compressed(A, format), compressed(B, format), loop, keep_zeros)
        return A._from_matrix(format, shape, C, CANONICAL)
    A, B = coalesced(A), coalesced(B)
    coords, split = [np.concatenate(pair) for pair in zip(A.coords, B.coords, strict=True)], len(A.data)
    keys, bound = ordering_keys(coords, shape)
    C = merge(ufunc, one_row(keys[:split], A.data, bound), one_row(keys[split:], B.data, bound), loop, keep_zeros)
    if bound == math.prod(shape):
        coords = list(backend(keys).reshape_coords((C.cols,), (bound,), shape, is_wide(coords, *shape)))
    else:
        distinct, first = np.unique(keys, return_index=True)
        coords = [indices[first[distinct.searchsorted(C.cols)]] for indices in coords]
    return A._from_coords(shape, coords, C.data, CANONICAL)


def _multiply_without_repeating(A: Sparse, B: Sparse, shape: Shape, loop: tuple[np.dtype, ...]) -> Sparse | None:
    """A broadcast product in memory that follows its entries; None if inf or NaN must be repeated."""
    A, B = coalesced(A), coalesced(B)
    if not all(X.shape == shape or np.isfinite(entries(X)).all() for X in (A, B)):
        return None
    if shape not in (A.shape, B.shape) and len(shape) == 2:
        column, row = (A, B) if A.shape == (shape[0], 1) else (B, A)
        if column.shape == (shape[0], 1) and row.shape[-1] == shape[1] and shape[0] != 1:
            return A._adopt(sparse_sparse(column, reshape(row, (1, shape[1]))))
    swap = B.shape == shape
    whole, small = (B, A) if swap else (broadcast_to(A, shape), B)
    values = _values_at(small, coordinates(whole)[0], shape)
    product = call(np.multiply, *((values, entries(whole)) if swap else (entries(whole), values)), loop=loop)
    return A._adopt(without_zeros(with_values(whole, product, copy=False), UNSORTED))


def _values_at(A: Sparse, coords: tuple[Buffer, ...], shape: Shape) -> Buffer:
    """The elements at `coords` of a canonical A broadcast to `shape`."""
    own, data = coordinates(A)
    long_axes = [axis for axis in range(-A.ndim, 0) if A.shape[axis] != 1]
    (keys, size), (wanted, _) = ravel_axes(own, A.shape, long_axes), ravel_axes(coords, shape, long_axes)
    row, kernels = canonical_rows(one_row(keys, data, size)), backend(data)
    if is_huge(size, len(wanted)):
        return kernels.look_up(row, np.zeros_like(wanted), wanted, canonical=True)
    dense = np.zeros((1, size), data.dtype, like=data)
    kernels.spread(row, dense, "add")
    return kernels.sample(one_row(wanted, wanted, size), dense)


def combine_densely(ufunc: np.ufunc, A: Sparse, B: Sparse, loop: tuple[np.dtype, ...] | None = None) -> Buffer:
    """ufunc(A, B) as a dense array, for a ufunc that does not map two zeros to zero."""
    loop = loop or loop_for(ufunc, A.data.dtype, B.data.dtype)
    C = combine(ufunc, A, B, loop, keep_zeros=True)
    with np.errstate(all="ignore"):
        background = ufunc(np.zeros((), loop[0]), np.zeros((), loop[1]))
    out = full(C.shape, background, loop[2], like=C.data)
    spread(C, out, "assign")
    return out
