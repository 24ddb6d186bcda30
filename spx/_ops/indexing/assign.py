"""`A[key] = value` and `setdiag`, at a cost that follows the entries."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.sparse import issparse

from ..._kernels import CANONICAL, Buffer, Matrix, backend, is_device, same_device
from ..._kernels.devices import full, ones
from ..core.axes import Shape
from ..core.canonical import canonical_rows, coalesced, ordering_keys
from ..core.convert import cast_in_order, coordinates, dense_to_coords, to_dense
from ..core.dtypes import loop_for, promote
from ..core.operand import Sparse, is_wide, native, stored
from ..core.warn import warn_inefficient
from ..elementwise.union import merge
from ..structure.shape import ravel_axes, repeat_entries, reshape_coords
from .index import is_pointwise, look_up, major_and_minor, match, pick_columns, points
from .key import Index, Key, parse

_MISSING = -1
_SCIPYS_FEW = 0.001  # of the entries: scipy inserts fewer new cells than this one by one


def _fitted_shape(given: Shape, shape: Shape) -> Shape:
    """The shape in which a value broadcasts to a selection. As in scipy, axes of length 1 may move."""
    if [length for length in given if length != 1] == [length for length in shape if length != 1]:
        return shape
    fitted = ((1,) * len(shape) + given)[len(given) :]
    if math.prod(fitted) != math.prod(given) or any(a not in (1, b) for a, b in zip(fitted, shape, strict=True)):
        if not shape:
            raise ValueError("Trying to assign a sequence to an item")
        raise ValueError(f"shape mismatch in assignment: {given} and {shape} could not be broadcast together")
    return fitted


def _as_value(A: Sparse, value: Any) -> Any:
    if not issparse(value):
        if getattr(value, "ndim", 0):
            same_device(A.data, value)
        return np.asarray(value, A.data.dtype, like=A.data)
    return coalesced(native(A._adopt(value))).astype(A.data.dtype, copy=False)


def _nonzeros(value: Any, shape: Shape) -> tuple[Sequence[Buffer], Buffer]:
    """The entries of a value after broadcasting it to `shape`."""
    fitted = _fitted_shape(value.shape, shape) or (1,)
    if issparse(value):
        coords, data = coordinates(value)
        coords = coords if value.shape == fitted else tuple(reshape_coords(coords, value.shape, fitted))
    else:
        coords, data = dense_to_coords(value.reshape(fitted))
    return repeat_entries(coords, data, fitted, shape or (1,))


def _is_last(cells: Buffer) -> Buffer:
    """Which entries no later one repeats."""
    is_last = np.zeros(len(cells), bool, like=cells)
    is_last[len(cells) - 1 - np.unique(cells[::-1], return_index=True)[1]] = True
    return is_last


def _targets(A: Sparse, key: Key, value: Any) -> tuple[list[Buffer], Buffer]:
    """The cells of A that a value's entries go to. Where an index repeats, its last place counts."""
    coords, data = _nonzeros(value, key.shape)
    targets = {
        axis: index.start + index.step * coords[key.slices[axis]].astype(np.int64)
        if type(index) is range
        else full(len(data), index, like=data)
        for axis, index in enumerate(key.indices)
        if type(index) in (int, range)
    }
    keep = ones(len(data), bool, like=data)
    for axes, indices, result_axes in key.groups:
        places = ravel_axes(coords, key.shape, result_axes)[0]
        targets |= {axis: index[places] for axis, index in zip(axes, indices, strict=True)}
        cells = ordering_keys(indices, tuple(A.shape[axis] for axis in axes))[0]
        keep &= _is_last(cells)[places]
    chosen = slice(None) if keep.all() else keep
    return [targets[axis][chosen] for axis in range(A.ndim)], data[chosen]


def _positions_within(M: Matrix, rows: Any, cols: Any) -> Buffer:
    """The positions of the entries in a region, found by indexing a matrix of positions."""
    kernels = backend(M.data)
    rows = range(rows, rows + 1) if type(rows) is int else rows
    if type(rows) is range and rows.step == 1 and rows:
        start, stop = rows.start, rows.stop
        part = kernels.row_span(M, start, stop)
        positions = np.arange(int(M.indptr[start]), int(M.indptr[stop]), dtype=part.indptr.dtype, like=M.data)
    else:
        rows = np.arange(rows.start, rows.stop, rows.step, like=M.data) if type(rows) is range else np.unique(rows)
        part = kernels.take_rows(M, rows)
        positions = (M.indptr[rows] - part.indptr[:-1]).repeat(np.diff(part.indptr))
        positions += np.arange(len(positions), dtype=positions.dtype, like=M.data)
    return pick_columns(part.with_data(positions), cols if type(cols) in (int, range) else np.unique(cols)).data


def _put(
    A: Sparse, rows: Buffer, cols: Buffer, data: Buffer, cleared: Sequence[Index] | None = None, warn: bool = True
) -> None:
    """Zero the `cleared` region of a compressed array, then set cells: in place if all are stored."""
    M = original = stored(A)
    positions = look_up(M, rows, cols, positions=True)
    if len(positions) and positions.min() < 0:
        missing = positions == _MISSING
        if warn and missing.any():
            warn_inefficient(
                f"Changing the sparsity structure of a {type(A).__name__} is expensive. lil and dok are more efficient."
            )
        dtype = np.int64 if is_wide((M.indptr, M.cols)) else np.int32
        zeros = np.zeros(int(np.count_nonzero(missing)), M.data.dtype, like=data)
        new = canonical_rows(Matrix(None, rows[missing].astype(dtype), cols[missing].astype(dtype), zeros, M.m, M.n))
        M = merge(np.add, M, new, loop_for(np.add, zeros.dtype, zeros.dtype), keep_zeros=True)
        positions = backend(data).look_up(M, rows, cols, canonical=True, positions=True)
    elif np.may_share_memory(data, M.data):
        data = data.copy()
    if cleared is not None:
        M.data[_positions_within(M, *cleared)] = 0
    M.data[positions] = data
    if M is not original:
        A._become(A._from_matrix(A.format, A.shape, M, CANONICAL))


def _replace(A: Sparse, removed: Buffer, coords: Sequence[Buffer], data: Buffer) -> None:
    """Drop some entries of a COO array and append others."""
    keep = ones(len(A.data), bool, like=A.data)
    keep[removed] = False
    joined = [np.concatenate([old[keep], new], dtype=old.dtype) for old, new in zip(A.coords, coords, strict=True)]
    A._become(A._from_coords(A.shape, joined, np.concatenate([A.data[keep], data])))


def setitem(A: Sparse, given: object, value: Any) -> None:
    key, value = parse(given, A), _as_value(A, value)
    if 0 in value.shape and (issparse(value) or 0 in key.shape):
        return
    if not A._form.compressed:
        coords, data = _targets(A, key, value)
        if not key.shape and not len(data):  # a zero that is assigned to one cell is stored
            coords, data = [full(1, index, like=A.data) for index in key.indices], np.zeros(1, data.dtype, like=data)
        _replace(A, match(A, key)[0], coords, data)
    elif not is_pointwise(key):
        coords, data = _targets(A, key, value)
        rows, cols = [np.zeros_like(coords[0]), *coords] if A.ndim == 1 else major_and_minor(A, coords)
        _put(A, rows, cols, data, cleared=major_and_minor(A, key.indices))
    else:
        rows, cols = points(A, key)
        dense = (to_dense(value) if issparse(value) else value).reshape(_fitted_shape(value.shape, key.shape))
        data = (dense if dense.shape == key.shape else np.broadcast_to(dense, key.shape)).ravel()
        # Zeros that were not listed one by one make no new entries.
        skips_zeros = issparse(value) or (dense.size == 1 and not dense.any())
        if key.groups and (skips_zeros or is_device(data)):  # NumPy, but not CuPy, gives a repeated cell its last value
            M = stored(A)
            needed = _is_last(ordering_keys((rows, cols), (M.m, M.n))[0])
            if skips_zeros:
                needed &= (data != 0) | (look_up(M, rows, cols, positions=True) != _MISSING)
            rows, cols, data = rows[needed], cols[needed], data[needed]
        _put(A, rows, cols, data)


def _rebuilds(A: Sparse, rows: Buffer, cols: Buffer) -> bool:
    """Whether scipy would set these cells by joining arrays, so that an array of values widens A's dtype."""
    if not A._form.compressed:
        return len(rows) > 0
    major, minor = major_and_minor(A, [rows, cols])
    missing = int(np.count_nonzero(look_up(stored(A), major, minor, positions=True) == _MISSING))
    return missing > 0 and missing >= _SCIPYS_FEW * A.nnz


def setdiag(A: Sparse, given: object, k: int) -> None:
    """Zeros are stored too: scikit-learn sets a diagonal to make its zeros explicit."""
    if A.ndim != 2:
        error = ValueError if not A._form.compressed else NotImplementedError
        raise error("setting a diagonal requires two dimensions")
    (m, n), data = A.shape, _as_value(A, given)
    uncast = data if issparse(given) or not data.ndim else np.asarray(given, like=A.data)
    if (k > 0 and k >= n) or (k < 0 and -k >= m):
        raise ValueError(f"k exceeds array dimensions: {k} for shape {A.shape}")
    count = min(m + min(k, 0), n - max(k, 0), len(data) if data.ndim else m)
    data = np.broadcast_to(data[:count].ravel() if data.ndim else data, (count,))
    rows = np.arange(max(-k, 0), max(-k, 0) + count, like=A.data)
    if uncast.dtype != data.dtype and uncast.dtype.kind in "biufc" and _rebuilds(A, rows, rows + k):
        A._become(cast_in_order(A, promote(A.data.dtype, uncast.dtype)))
        data = np.broadcast_to(uncast[:count].ravel().astype(A.data.dtype), (count,))
    if A._form.compressed:
        major, minor = major_and_minor(A, [rows, rows + k])
        _put(A, major, minor, data, warn=False)
        return
    numbered = stored(A).with_data(np.arange(len(A.data), like=A.data))
    old = backend(A.data).select_diagonals(numbered, k, k, False)
    _replace(A, old.data[old.rows < max(-k, 0) + count], (rows, rows + k), data)
