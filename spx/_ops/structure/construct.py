"""Arrays made of other arrays: grids of blocks and Kronecker products."""

import math
from collections.abc import Sequence
from itertools import accumulate

import numpy as np

from ..._kernels import Matrix, backend, same_device
from ..core.axes import Shape
from ..core.canonical import check_bounds, coalesced, ready_for, ready_in_order
from ..core.convert import cast_in_order, compressed, coordinates
from ..core.dtypes import promote
from ..core.operand import Sparse, is_wide, stored

Grid = list[list[Sparse | None]]


def _shape_2d(A: Sparse) -> Shape:
    if len(A.shape) > 2:
        raise ValueError(f"blocks must have one or two dimensions, but one has shape {A.shape}")
    return A.shape if len(A.shape) == 2 else (1, *A.shape)


def _extents(grid: Grid) -> tuple[list[int], list[int]]:
    """The height of each row of blocks and the width of each column."""
    extents: tuple[dict[int, int], dict[int, int]] = {}, {}
    for i, row in enumerate(grid):
        for j, block in enumerate(row):
            for axis, length in enumerate(() if block is None else _shape_2d(block)):
                expected = extents[axis].setdefault(j if axis else i, length)
                if length != expected:
                    line = f"blocks[:,{j}] has incompatible column" if axis else f"blocks[{i},:] has incompatible row"
                    raise ValueError(
                        f"{line} dimensions. Got blocks[{i},{j}].shape[{axis}] == {length}, expected {expected}. "
                        f"Mismatching dimensions along axis {axis}: { {length, expected} } "
                        f"are incompatible dimensions for axis {axis}"
                    )
    return [extents[0].get(i, 0) for i in range(len(grid))], [extents[1].get(j, 0) for j in range(len(grid[0]))]


def assemble(
    template: Sparse, blocks: list[Sparse], corners: Sequence[Shape], shape: Shape, format: str, dtype: np.dtype | None
) -> Sparse:
    """An array with each native block at its corner. For "csr" and "csc", blocks come in that order."""
    for block in blocks:
        same_device(blocks[0].data, block.data)
    common = promote(*{block.data.dtype for block in blocks}) if blocks else np.dtype(float)
    blocks = [ready_in_order(block, common) for block in blocks]
    if format == "coo":
        matrices = [_coordinate_form(block) if block._form.transposed else stored(block) for block in blocks]
    else:
        matrices = [compressed(block if block.ndim == 2 else block.reshape(1, -1), format) for block in blocks]
    flip = -1 if format == "csc" else 1  # the kernel builds CSC as the transpose
    placed = [(M, corner[::flip]) for M, corner in zip(matrices, corners, strict=True) if M.m]
    m, n = shape[::flip]
    kernels = backend(blocks[0].data if blocks else template.data)
    M = kernels.stack([M for M, _ in placed], [corner for _, corner in placed], m, n, common, format != "coo")
    result = template._from_matrix(format, shape, M)
    return cast_in_order(result, dtype)


def _coordinate_form(A: Sparse) -> Matrix:
    return backend(A.data).expand(stored(A)).swapped()


def block_grid(template: Sparse, grid: Grid, format: str | None, dtype: np.dtype | None, formats: set[str]) -> Sparse:
    """`formats` are those of the blocks as the user gave them: if all are CSR or all CSC, so is the result."""
    heights, widths = _extents(grid)
    tops, lefts = [0, *accumulate(heights)], [0, *accumulate(widths)]
    if format is None and formats in ({"csr"}, {"csc"}):
        (format,) = formats
    places = [(i, j) for i in range(len(heights)) for j in range(len(widths))]
    cells = [(block, (tops[i], lefts[j])) for i, j in places if (block := grid[i][j]) is not None]
    if format == "csc":
        cells.sort(key=lambda cell: cell[1][::-1])
    blocks = [block for block, _ in cells]
    direct = format if format in ("csr", "csc") else "coo"
    corners, shape = [corner for _, corner in cells], (tops[-1], lefts[-1])
    if direct != "coo" and formats == {direct}:
        joined = assemble(template, blocks, corners, shape, direct, None)
        return joined if dtype is None else joined.astype(dtype, copy=False)
    # scipy reaches any other format through COO, and so merges duplicates.
    joined = assemble(template, blocks, corners, shape, direct, dtype)
    return joined.asformat(format) if direct == "coo" else coalesced(joined)


def block_diagonal(template: Sparse, blocks: list[Sparse], format: str | None, dtype: np.dtype | None) -> Sparse:
    corners = [(0, 0)]  # of each block, and last the shape
    for height, width in map(_shape_2d, blocks):
        top, left = corners[-1]
        corners.append((top + height, left + width))
    direct = format if format in ("csr", "csc") else "coo"
    result = assemble(template, blocks, corners[:-1], corners[-1], direct, dtype)
    return result.asformat(format) if direct == "coo" else coalesced(result)


def concatenate(arrays: Sequence[Sparse], axis: int) -> Sparse:
    """Native arrays of any number of axes, end to end along one, as COO."""
    first, dtype = arrays[0], promote(*{A.data.dtype for A in arrays})
    if len({(A.ndim, A.shape[:axis], A.shape[axis + 1 :]) for A in arrays}) > 1:
        raise ValueError(f"shapes {[A.shape for A in arrays]} must agree along every axis but {axis}")
    offsets = [0, *accumulate(A.shape[axis] for A in arrays)]
    shape = (*first.shape[:axis], offsets[-1], *first.shape[axis + 1 :])
    parts = [coordinates(ready_for(A, dtype)) for A in arrays]
    for A, (coords, _) in zip(arrays, parts, strict=True):
        same_device(first.data, A.data)
        check_bounds(coords, A.shape)
    index_dtype = np.int64 if is_wide((coords[0] for coords, _ in parts), *shape) else np.int32
    columns = [[coords[k].astype(index_dtype, copy=False) for coords, _ in parts] for k in range(first.ndim)]
    columns[axis] = [indices + offset for indices, offset in zip(columns[axis], offsets, strict=False)]
    data = np.concatenate([values for _, values in parts], dtype=dtype)
    return first._from_coords(shape, [np.concatenate(pieces) for pieces in columns], data)


def kron(template: Sparse, A: Sparse, B: Sparse) -> Sparse:
    """The Kronecker product of native arrays, as COO."""
    same_device(A.data, B.data)
    ndim, dtype = max(A.ndim, B.ndim), promote(A.data.dtype, B.data.dtype)
    (a_coords, a), (b_coords, b) = coordinates(ready_in_order(A, dtype)), coordinates(ready_in_order(B, dtype))
    check_bounds(a_coords, A.shape)
    check_bounds(b_coords, B.shape)
    a_shape, b_shape = (1,) * (ndim - A.ndim) + A.shape, (1,) * (ndim - B.ndim) + B.shape
    shape, kernels = tuple(map(math.prod, zip(a_shape, b_shape, strict=True))), backend(a)
    if max(shape) >= 2**63 - 1:
        raise OverflowError(f"the product's shape {shape} has an axis too long for 64-bit indices")
    index_dtype = np.dtype(np.int64 if is_wide(a_coords, *shape) else np.int32)
    a_coords = (np.zeros_like(a_coords[0]),) * (ndim - A.ndim) + a_coords
    b_coords = (np.zeros_like(b_coords[0]),) * (ndim - B.ndim) + b_coords
    coords = [
        kernels.outer(np.add, np.multiply(coarse, length, dtype=index_dtype), fine, index_dtype)
        for coarse, fine, length in zip(a_coords, b_coords, b_shape, strict=True)
    ]
    return template._from_coords(shape, coords, kernels.outer(np.multiply, a, b, dtype))
