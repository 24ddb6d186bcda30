"""`A[key]`."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from ..._kernels import CANONICAL, Buffer, Matrix, backend
from ..._kernels.tuning import SCANS_PER_CHECK
from ..core.axes import Shape
from ..core.canonical import check_bounds, ordering_keys
from ..core.convert import compressed, dense_to_compressed
from ..core.dense import dense_result
from ..core.operand import Result, Sparse, is_wide, one_row, stored
from ..structure.shape import reshape, unravel
from .key import Index, Key, parse, wrap_index


def getitem(A: Sparse, key: object) -> Result:
    if not A._form.compressed:
        return _index_coo(A, parse(key, A))
    if type(key) is int and len(A._shape) == 2 and not A._form.transposed:
        M = pick_rows(stored(A), wrap_index(key, A.shape[0]))
        return A._from_matrix("csr", (1, M.n), M) if A._is_matrix else A._from_coords((M.n,), (M.cols,), M.data)
    return _index_compressed(A, parse(key, A))


def major_and_minor(A: Sparse, indices: list[Any]) -> list[Any]:
    """One index for each of A's axes, as the row and column indices of `stored(A)`."""
    if len(indices) == 1:
        return [0, *indices]
    return indices[::-1] if A._form.transposed else indices


def is_pointwise(key: Key) -> bool:
    """Whether a key into a compressed array names single cells, not rows and columns."""
    return all(type(index) is int for index in key.indices) or any(len(group.axes) > 1 for group in key.groups)


def points(A: Sparse, key: Key) -> list[Buffer]:
    """The major and minor indices of a pointwise key's cells."""
    flat = key.groups[0].indices if key.groups else [np.array([index], like=A.data) for index in key.indices]
    return [np.zeros_like(flat[0]), flat[0]] if len(flat) == 1 else major_and_minor(A, flat)


def look_up(M: Matrix, rows: Buffer, cols: Buffer, positions: bool = False) -> Buffer:
    kernels = backend(M.data)
    canonical = len(rows) > SCANS_PER_CHECK * M.m and kernels.order(M) == CANONICAL
    return kernels.look_up(M, rows, cols, canonical, positions)


def pick_rows(M: Matrix, index: Index, copy: bool = True) -> Matrix:
    kernels = backend(M.data)
    if isinstance(index, int):
        index = range(index, index + 1)
    if not isinstance(index, range):
        return kernels.take_rows(M, index.ravel())
    if index.step != 1 or not index:
        return kernels.take_rows(M, np.arange(index.start, index.stop, index.step, like=M.data))
    M = kernels.row_span(M, index.start, index.stop)
    return Matrix(M.indptr, None, kernels.copy(M.cols), kernels.copy(M.data), M.m, M.n) if copy else M


def pick_columns(M: Matrix, index: Index) -> Matrix:
    if isinstance(index, int):
        index = range(index, index + 1)
    kernels = backend(M.data)
    return kernels.select_range(M, index) if isinstance(index, range) else kernels.take_columns(M, index.ravel())


def submatrix(M: Matrix, rows: Index, cols: Index) -> Matrix:
    if type(cols) is range and cols == range(M.n):
        return pick_rows(M, rows)
    return pick_columns(pick_rows(M, rows, copy=False), cols)


def _is_reversed_row(A: Sparse, key: Key) -> bool:
    """Whether a key is ``A[i, ::-1]`` or the like, for which scipy stores the entries backwards too."""
    row, cols = key.indices[0], key.indices[-1]
    return not A._form.transposed and type(row) is int and type(cols) is range and cols.step < 0


def _index_compressed(A: Sparse, key: Key) -> Result:
    shape, M = key.shape, stored(A)
    if len(shape) > 2 and not key.groups and not A._is_matrix:  # only through None, as Dask asks
        return _index_coo(A.tocoo(), key)
    if len(shape) > 2:
        raise IndexError(
            f"Indexing that leads to >2D is not supported by {A.format} format. Try converting to COO format"
        )
    if is_pointwise(key):
        rows, cols = points(A, key)
        found = look_up(M, rows, cols).reshape(shape)
        if not shape:
            return found[()]
        if len(shape) == 1 and (key.groups or A._is_matrix):
            return dense_result(A, found)
        M = dense_to_compressed(found.T if A._form.transposed and len(shape) == 2 else np.atleast_2d(found))
        return A._from_matrix(A.format if len(shape) == 2 else "csr", shape, M)
    C = submatrix(M, *major_and_minor(A, key.indices))
    if _is_reversed_row(A, key):
        C = C._replace(cols=C.cols[::-1].copy(), data=C.data[::-1].copy())
    natural: Shape = (C.n, C.m) if A._form.transposed else (C.m, C.n)  # before axes are dropped or added
    if A.ndim == 1:
        natural = (C.n,)
    result = A._from_matrix(A.format, natural, C)
    if len(key.groups) == 2 and key.groups[0].result_axes > key.groups[1].result_axes != []:
        return result.T.asformat(A.format)  # the row indices run across the result, and the column indices down it
    if key.groups and key.slices and A.ndim == 2 and len(key.groups[0].result_axes) > 1:
        raise IndexError("index results in >2 dimensions")
    if natural == shape or (A._is_matrix and len(shape) == 1):
        return result
    if len(shape) == 1 and A.ndim == 2:
        return A._from_coords(shape, (C.cols if C.m == 1 else backend(C.data).expand(C).rows,), C.data)
    result = reshape(result, (shape,))
    return result.tocsr() if A.ndim == 1 and key.groups else result


def match(A: Sparse, key: Key) -> tuple[Buffer, dict[int, Buffer]]:
    """The positions of a COO array's entries that a key selects, and their coordinates in the result.

    An entry appears once for each time that it is selected.
    """
    if {indices.shape for indices in A.coords} != {(len(A.data),)} or A.data.ndim != 1:
        raise ValueError("all index and data arrays must be 1-D, and have the same length")
    positions: Buffer | None = None
    found: dict[int, Buffer] = {}
    whole = [axis for axis in key.slices if key.indices[axis] == range(A.shape[axis])]
    steps: list[tuple[list[int], Any, list[int]]] = [
        ([axis], index, [key.slices[axis]] if axis in key.slices else [])
        for axis, index in enumerate(key.indices)
        if type(index) in (int, range) and axis not in whole
    ]
    steps += key.groups
    for axes, index, result_axes in steps:
        coords = [A.coords[axis] if positions is None else A.coords[axis][positions] for axis in axes]
        keys, bound = coords[0], A.shape[axes[0]]
        if len(axes) > 1:
            both = [np.concatenate(pair) for pair in zip(coords, index, strict=True)]
            keys, bound = ordering_keys(both, tuple(A.shape[axis] for axis in axes))
            keys, index = keys[: len(coords[0])], keys[len(coords[0]) :]
        elif type(index) is list:
            index = index[0]
        places: Sequence[Buffer] = ()
        if type(index) is int:
            check_bounds([keys], (bound,))
            (hits,) = (keys == index).nonzero()
        else:
            numbers = np.arange(len(keys), dtype=np.int64 if is_wide((), len(keys)) else np.int32, like=keys)
            picked = pick_columns(one_row(keys, numbers, bound), index)
            hits, flat = picked.data, picked.cols
            places = unravel(flat, tuple(key.shape[axis] for axis in result_axes), is_wide(A.coords, *key.shape))
        positions = hits if positions is None else positions[hits]
        found = {axis: indices[hits] for axis, indices in found.items()} | dict(zip(result_axes, places, strict=True))
    if positions is None:
        positions = np.arange(len(A.data), like=A.data)
    for axis in whole:
        found[key.slices[axis]] = A.coords[axis][positions]
        check_bounds([found[key.slices[axis]]], (A.shape[axis],))
    return positions, found


def _index_coo(A: Sparse, key: Key) -> Result:
    positions, found = match(A, key)
    data = A.data[positions]
    if not key.shape:
        return data.sum(dtype=data.dtype.type)
    dtype = np.int64 if key.groups or is_wide(A.coords, *key.shape) else np.int32
    coords = [
        found[axis].astype(dtype, copy=False) if axis in found else np.zeros(len(data), dtype, like=data)
        for axis in range(len(key.shape))
    ]
    return A._from_coords(key.shape, coords, data)


def rows(A: Sparse) -> Iterator[Sparse]:
    """The rows of a 2-D array in turn: COO for `coo_array`, and otherwise CSR."""
    if A._form.compressed or A._is_matrix:
        M, format = compressed(A, "csr"), "csr"
    else:  # each row keeps its duplicates and their order, as under indexing
        M, format = backend(A.data).transpose(stored(A).swapped()), "coo"
    for i in range(M.m):
        yield A._from_matrix(format, (1, M.n) if A._is_matrix else (M.n,), pick_rows(M, i))
