"""Transposing, reshaping, resizing and broadcasting."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from ..._kernels import Buffer, Matrix, backend
from ..core.axes import Shape, as_axes, as_shape, check_shape
from ..core.canonical import check_bounds, ravel
from ..core.convert import coordinates
from ..core.operand import Sparse, is_wide, native, one_row, stored
from ..core.slots import fold_elements, live_blocks


def transpose(A: Sparse, axes: Sequence[int] | None = None) -> Sparse:
    """A view with its axes permuted."""
    shape, form = A._shape, A._form
    if axes is not None and (form.compressed or A._is_matrix):
        if not np.array_equal(axes, range(len(shape))[::-1]):
            raise ValueError(
                "Sparse arrays/matrices do not support an 'axes' parameter because swapping dimensions is the "
                "only logical permutation. Convert to coo_array for others."
            )
    elif axes is not None:
        if not hasattr(axes, "__len__") or len(axes) != len(shape):
            raise ValueError(f"axes don't match matrix dimensions: {axes} for shape {shape}")
        if len(set(axes)) < len(shape):
            raise ValueError(f"repeated axis in transpose: {axes}")
        return permute(A, as_axes(axes, len(shape)))
    if not form.compressed:
        return permute(A, range(len(shape))[::-1])
    if len(shape) == 1:
        return A
    return A._from_matrix("csr" if form.transposed else "csc", shape[::-1], stored(A))


def permute(A: Sparse, axes: Sequence[int]) -> Sparse:
    """A COO view. Uniqueness survives; order does only if the axes longer than 1 keep theirs."""
    shape, coords = A.shape, A.coords
    B = A._from_coords(tuple([shape[axis] for axis in axes]), [coords[axis] for axis in axes], A.data)
    B.unique_indices = A.unique_indices
    carry_order(A, B, axes, shape)
    return B


def carry_order(A: Sparse, B: Sparse, axes: Sequence[int], lengths: Shape) -> None:
    """Tell B, whose axes are A's permuted, by which of them its entries are sorted."""
    old = range(len(lengths)) if A.indices_sorted else A._sorted_by
    if old:
        B._sorted_by = tuple([axes.index(axis) for axis in old])
        long_axes = [axis for axis in B._sorted_by if lengths[axes[axis]] > 1]
        B.indices_sorted = long_axes == sorted(long_axes)


def infer_shape(given: object, old: Shape) -> Shape:
    """A new shape for the same elements, with a negative length worked out."""
    shape, size = as_shape(given), math.prod(old)
    unknown = [axis for axis, length in enumerate(shape) if length < 0]
    if len(unknown) > 1:
        raise ValueError("can only specify one unknown dimension")
    known = math.prod(length for length in shape if length >= 0)
    fits = (known > 0 and size % known == 0) if unknown else known == size
    if not fits:
        raise ValueError(f"cannot reshape array of size {size} into shape {shape}")
    return tuple(size // known if length < 0 else length for length in shape)


def reshape_coords(coords: Sequence[Buffer], old: Shape, new: Shape, order: str = "C") -> Sequence[Buffer]:
    if order not in ("C", "F"):
        raise ValueError("'order' must be 'C' or 'F'")
    if order == "F":
        return reshape_coords(coords[::-1], old[::-1], new[::-1])[::-1]
    kernels, wide = backend(coords[0]), is_wide(coords, *new)
    if math.prod(old) < 2**63:
        return kernels.reshape_coords(coords, old, new, wide)
    # Positions pass 64 bits: Python's integers are slow, but exact.
    check_bounds(coords, old)
    flat: Any = sum(indices.astype(object) * math.prod(old[axis + 1 :]) for axis, indices in enumerate(coords))
    result = []
    for length in reversed(new):
        result.append((flat % length).astype(np.int64 if wide else np.int32))
        flat = flat // length
    return result[::-1]


def reshape(A: Sparse, given: object, order: str = "C", copy: bool = False) -> Sparse:
    shape = check_shape(infer_shape(given, A.shape), (2,) if A._is_matrix else range(1, 65))
    if shape == A.shape:
        return A.copy() if copy else A
    coords, data = coordinates(A)
    B = A._from_coords(shape, reshape_coords(coords, A.shape, shape, order), backend(data).copy(data) if copy else data)
    if not A._form.compressed:
        B.unique_indices, B.indices_sorted = A.unique_indices, A.indices_sorted and order == "C"
    return B


def resize(A: Sparse, given: object) -> Sparse:
    """The entries that fit a new shape. COO changes its number of axes through flat positions."""
    shape, kernels = as_shape(given), backend(A.data)
    if not A._form.compressed and max(len(shape), A.ndim) > 2:
        raise ValueError("only 1-D or 2-D input accepted" if A.ndim > 2 else "shape argument must be 1-D or 2-D")
    check_shape(shape, (2,) if A._is_matrix or A._form.transposed else (1, 2))
    if not A._form.compressed and len(shape) != A.ndim:
        M = one_row(ravel(A.coords, A.shape), A.data, math.prod(A.shape))
        M = kernels.select_range(M, range(min(M.n, math.prod(shape))))
        return A._from_coords(shape, reshape_coords((M.cols,), (math.prod(shape),), shape), M.data)
    M = stored(A)
    if len(shape) == 1:
        m, n = 1, shape[0]
    else:
        m, n = shape[::-1] if A._form.transposed else shape
    if M.indptr is None:
        M = kernels.select_range(M.swapped(), range(min(m, M.m))).swapped() if m < M.m else M
    elif m != M.m:
        M = kernels.row_span(M, 0, min(m, M.m))
        M = M._replace(indptr=np.pad(M.indptr, (0, m - M.m), mode="edge"), m=m)
    if n < M.n:
        M = kernels.select_range(M, range(n))
    if is_wide((), m, n):
        M = kernels.widened(M)
    return A._from_matrix(A.format, shape, M._replace(m=m, n=n))


def broadcast_to(A: Sparse, shape: Shape) -> Sparse:
    """A with each entry repeated along the axes that broadcasting stretches."""
    if A.shape == shape:
        return A
    coords, data = coordinates(native(A))
    check_bounds(coords, A.shape)
    return A._from_coords(shape, *repeat_entries(coords, data, A.shape, shape))


def repeat_entries(coords: Sequence[Buffer], data: Buffer, old: Shape, new: Shape) -> tuple[list[Buffer], Buffer]:
    """The entries of an array of shape `old` after broadcasting it to `new`."""
    dtype = np.int64 if is_wide(coords, *new) else np.int32
    missing = len(new) - len(old)
    result = [np.zeros(len(data), dtype, like=data)] * missing + [indices.astype(dtype) for indices in coords]
    for axis, (had, length) in enumerate(zip((1,) * missing + old, new, strict=True)):
        if had != length and len(data):
            positions = np.tile(np.arange(length, dtype=dtype, like=data), len(data))
            result = [positions if k == axis else indices.repeat(length) for k, indices in enumerate(result)]
            data = data.repeat(length)
    return [indices.copy() for indices in result[:missing]] + result[missing:], data


def ravel_axes(coords: Sequence[Buffer], shape: Shape, axes: Sequence[int]) -> tuple[Buffer, int]:
    """Each entry's position within the given axes, and how many positions there are."""
    if not axes:
        return np.zeros(len(coords[0]), np.int32, like=coords[0]), 1
    lengths = tuple(shape[axis] for axis in axes)
    return ravel([coords[axis] for axis in axes], lengths), math.prod(lengths)


def fold(A: Sparse, row_axes: Sequence[int], column_axes: Sequence[int]) -> Matrix:
    """A as a matrix in coordinate form, with some axes ravelled into rows and some into columns."""
    if A._form.batched:
        (rows, cols), live = fold_elements(A, [row_axes, column_axes])
        m, n = (math.prod(A.shape[axis] for axis in axes) for axes in (row_axes, column_axes))
        return Matrix(None, rows, cols, live_blocks(A, live).reshape(-1), m, n)
    coords, data = coordinates(A)
    (rows, m), (cols, n) = ravel_axes(coords, A.shape, row_axes), ravel_axes(coords, A.shape, column_axes)
    return Matrix(None, rows, cols, data, m, n)


def unravel(flat: Buffer, shape: Shape, wide: bool) -> tuple[Buffer, ...]:
    return backend(flat).reshape_coords((flat,), (math.prod(shape),), shape, wide) if shape else ()
