"""Sums, means and counts over axes."""

import math
from collections.abc import Callable

import numpy as np
from numpy.typing import DTypeLike

from ..._kernels import CANONICAL, Buffer, Matrix, backend, is_huge
from ..._kernels.devices import full, ones
from ..core.axes import Axis, Shape, as_axes
from ..core.canonical import coalesced, ordering_keys, ready_for
from ..core.compact import compact_indices
from ..core.convert import all_entries, astype, coordinates, entries, merged_values, with_values
from ..core.dense import check_out, deliver, dense_result
from ..core.dtypes import BOOL, mean_dtype, promote, sum_dtype
from ..core.operand import INT32_MAX, Sparse, is_wide, native, stored
from ..elementwise.values import call, is_nonzero
from ..structure.shape import ravel_axes, unravel


def reduced_axes(A: Sparse, axis: Axis, exclude: bool = False) -> Shape:
    ndim = len(A.shape)
    if axis is None:
        return tuple(range(ndim))
    if type(axis) is int and 0 <= axis < ndim and not exclude:
        return (axis,)
    axes = as_axes(axis if isinstance(axis, tuple) else (axis,), ndim)
    axes = tuple(k for k in range(ndim) if (k in axes) != exclude)
    if not axes:
        raise ValueError("sparse does not accept 0D axis (): reducing over no axis would only densify. Use toarray.")
    return axes


def reduced_shape(A: Sparse, axes: Shape, keepdims: bool) -> Shape:
    """The matrix classes keep two dimensions unless everything is reduced."""
    if keepdims or (A._is_matrix and len(axes) == 1):
        return tuple([1 if k in axes else length for k, length in enumerate(A.shape)])
    return () if len(axes) == len(A.shape) else tuple([length for k, length in enumerate(A.shape) if k not in axes])


def flat_sums(A: Sparse, axes: Shape, dtype: np.dtype) -> Buffer:
    """The sums of a native array's entries, each cast to `dtype`, in C order of the other axes."""
    kernels, ndim = backend(A.data), len(A.shape)
    if len(axes) == ndim:
        return kernels.sum_rows(all_entries(A), dtype)
    if ndim == 2:
        return (kernels.sum_rows if axes[0] != A._form.transposed else kernels.sum_columns)(stored(A), dtype)
    return kernels.sum_columns(keyed(A, axes), dtype)


def sums_in_any_format(A: Sparse, axes: Shape, dtype: np.dtype) -> Buffer:
    """As `flat_sums`, after duplicates have added up in their own dtype."""
    sums = A._form.sums(A, axes, dtype)
    return flat_sums(ready_for(native(A), dtype), axes, dtype) if sums is None else sums


def sparse_sums(A: Sparse, axes: Shape) -> Sparse | Buffer:
    """A native array's sums in its own dtype, as COO; or as a dense array of no axes, if none is left."""
    kernels, dtype, used = backend(A.data), promote(A.dtype), None
    shape = tuple(length for axis, length in enumerate(A.shape) if axis not in axes)
    if is_huge(math.prod(shape), len(A.data)):
        M = kernels.normalised(keyed(A, axes))
        used, (keys,) = compact_indices(M.n, M.cols)
        flat = kernels.sum_columns(Matrix(None, keys, keys, M.data, M.m, len(used)), dtype)
    else:
        flat = flat_sums(A, axes, dtype)
    return sparse_result(A, flat, used, shape) if shape else flat.reshape(())


def summed_duplicates(A: Sparse) -> Sparse:
    """As `coalesced` for COO, but as accurate as a sum over an axis however often a cell is repeated."""
    (keys, size), count = ordering_keys(A.coords, A.shape), len(A.data)
    if is_huge(size, count):
        distinct, (keys,) = compact_indices(size, keys)
        size = len(distinct)
    sums = backend(A.data).sum_columns(Matrix(None, keys, keys, A.data, min(count, INT32_MAX), size), A.dtype)
    some_entry = full(size, -1, like=keys)
    some_entry[keys] = np.arange(count, like=keys)
    used = np.flatnonzero(some_entry >= 0)
    return A._from_coords(A.shape, [indices[some_entry[used]] for indices in A.coords], sums[used], CANONICAL)


def sparse_result(A: Sparse, flat: Buffer, used: Buffer | None, shape: Shape) -> Sparse:
    """A flat dense reduction as COO. If it was compacted, `used` gives the position of each element."""
    found = backend(flat).from_dense(flat[None])
    positions = found.cols if used is None else used[found.cols]
    return A._from_coords(shape, unravel(positions, shape, is_wide((), *shape)), found.data, CANONICAL)


def finish(A: Sparse, flat: Buffer, shape: Shape, out: Buffer | None = None, accumulate: bool = False) -> Buffer:
    """Shape a flat dense reduction, and hand it over."""
    if out is not None:
        return deliver(flat.reshape(out.shape), out, accumulate)
    return dense_result(A, flat.reshape(shape)) if shape else flat[0]


def check_reduction_out(A: Sparse, out: Buffer | None, shape: Shape, dtype: np.dtype, accumulate: bool) -> None:
    check_out(out, (1, 1) if A._is_matrix and not shape else shape, dtype, accumulate, "unsafe")


def total(
    A: Sparse, axis: Axis, dtype: DTypeLike | None, out: Buffer | None, keepdims: bool, exclude: bool, accumulate: bool
) -> Buffer:
    axes = reduced_axes(A, axis, exclude)
    own, shape = A.dtype, reduced_shape(A, axes, keepdims)
    wanted = sum_dtype(own) if dtype is None else np.dtype(dtype)
    if out is not None or accumulate:
        check_reduction_out(A, out, shape, wanted, accumulate)
        if out is not None and dtype is None and wanted.kind in "fc" and out.dtype.kind in "fc":
            wanted = promote(wanted, out.dtype)
    working = promote(wanted)
    if dtype is not None and not np.can_cast(own, working, "same_kind"):
        A = astype(native(A), working, "unsafe", False)
    flat = sums_in_any_format(A, axes, working)
    return finish(A, flat.astype(wanted, copy=False), shape, out, accumulate)


def mean(
    A: Sparse, axis: Axis, dtype: DTypeLike | None, out: Buffer | None, keepdims: bool, exclude: bool, accumulate: bool
) -> Buffer:
    axes = reduced_axes(A, axis, exclude)
    shape, default = reduced_shape(A, axes, keepdims), mean_dtype(A.dtype)
    wanted = default if dtype is None else np.dtype(dtype)
    check_reduction_out(A, out, shape, wanted, accumulate)
    working = promote(default, wanted) if wanted.kind in "fc" else default
    flat = sums_in_any_format(A, axes, working)
    call(np.divide, flat, float(math.prod([A.shape[k] for k in axes])), loop=(working,) * 3, out=flat)
    return finish(A, flat.astype(wanted, copy=False), shape, out, accumulate)


def summarise(
    function: Callable[[Sparse, Shape], Buffer],
    A: Sparse,
    axis: Axis,
    out: Buffer | None,
    keepdims: bool,
    exclude: bool,
) -> Buffer:
    """A dense reduction, from a function of a native array and axes that gives it flat."""
    A, axes = native(A), reduced_axes(A, axis, exclude)
    flat, shape = function(A, axes), reduced_shape(A, axes, keepdims)
    check_reduction_out(A, out, shape, flat.dtype, False)
    return finish(A, flat, shape, out)


def keyed(A: Sparse, axes: Shape) -> Matrix:
    """A native array as a matrix with one column for each element of a reduction over `axes`."""
    if A.ndim == 2 and len(axes) == 1 and A._form.follows_pointers(1 - axes[0]):
        return stored(A)
    coords, data = coordinates(A)
    keys, size = ravel_axes(coords, A.shape, [k for k in range(A.ndim) if k not in axes])
    # Column reductions read no rows, only their number: it says how long a sum may be.
    addends = min(math.prod(A.shape[k] for k in axes), 2**31 - 1)
    return Matrix(None, keys, keys, data, addends, size)


def follows_pointers(A: Sparse, axes: Shape) -> bool:
    """Whether a reduction is of each compressed row or column."""
    return len(axes) == 1 and A._form.follows_pointers(axes[0])


def nonzero_counts(A: Sparse, axes: Shape) -> Buffer:
    A = coalesced(native(A))
    marks = is_nonzero(entries(A))
    if follows_pointers(A, axes) and marks.all():
        return np.subtract(A.indptr[1:], A.indptr[:-1], dtype=np.intp)
    return flat_sums(with_values(A, marks, copy=False), axes, np.dtype(np.intp))


def count_nonzero(A: Sparse, axis: Axis) -> Buffer | np.intp:
    axes = reduced_axes(A, axis)
    if len(axes) == A.ndim:
        return np.count_nonzero(is_nonzero(entries(merged_values(A))))
    return nonzero_counts(A, axes).reshape([length for k, length in enumerate(A.shape) if k not in axes])


def stored_counts(A: Sparse, axis: int) -> Buffer:
    """How many entries a native 2-D array stores along an axis."""
    axes = reduced_axes(A, axis)
    if follows_pointers(A, axes):
        return np.diff(A.indptr)
    marks = ones(len(entries(A)), BOOL, like=A.data)
    return flat_sums(with_values(A, marks, copy=False), axes, np.dtype(np.intp))
