"""Order, and conversions between forms."""

from collections.abc import Sequence

import cupy
import numpy as np

from ..matrix import CANONICAL, Buffer, Matrix
from .buffers import checked, index_dtype, kernel, normalised, pointers, rows_of
from .matmul import products

_weakest_order = cupy.ReductionKernel(
    "I row, I col, I next_row, I next_col",
    "int32 order",
    "row != next_row ? 2 * (row < next_row) : (col <= next_col) + (col < next_col)",
    "a < b ? a : b",
    "order = a",
    "2",
    "spx_weakest_order",
)


@kernel
def order(matrix: Matrix) -> int:
    M = checked(matrix)
    rows = rows_of(M)
    return int(_weakest_order(rows[:-1], M.cols[:-1], rows[1:], M.cols[1:]))


@kernel
def expand(matrix: Matrix) -> Matrix:
    M = normalised(matrix)
    return M._replace(indptr=None, rows=rows_of(M))


def from_rows(rows: Buffer, cols: Buffer, data: Buffer, m: int, n: int) -> Matrix:
    """The compressed form of entries that come row by row."""
    dtype = index_dtype(cols.itemsize > 4, len(cols), m, n)
    return Matrix(pointers(rows, m, dtype), None, cols.astype(dtype, copy=False), data, m, n)


@kernel
def compress(matrix: Matrix) -> Matrix:
    return from_rows(*normalised(matrix)[1:])


@kernel
def transpose(matrix: Matrix) -> Matrix:
    M = checked(matrix)
    by_column = cupy.argsort(M.cols, kind="stable")
    return from_rows(M.cols[by_column], rows_of(M)[by_column], M.data[by_column], M.n, M.m)


def sorting(rows: Buffer, cols: Buffer, m: int, n: int) -> tuple[Buffer, Buffer]:
    """The stable permutation into C order, and which entries then differ from the one before."""
    if m * n < 2**63:
        permutation = cupy.argsort(rows.astype(np.int64) * n + cols, kind="stable")
    else:
        permutation = cupy.argsort(cols, kind="stable")
        permutation = permutation[cupy.argsort(rows[permutation], kind="stable")]
    rows, cols, first = rows[permutation], cols[permutation], cupy.ones(len(rows), bool)
    first[1:] = (rows[1:] != rows[:-1]) | (cols[1:] != cols[:-1])
    return permutation, first


def sorted_entries(M: Matrix, merge: bool) -> Matrix:
    """A checked matrix in C order, in coordinate form."""
    rows = rows_of(M)
    permutation, first = sorting(rows, M.cols, M.m, M.n)
    data = M.data[permutation]
    if merge and len(kept := permutation[first]) < len(data):
        cells = first.cumsum() - 1
        permutation, data = (
            kept,
            products(Matrix(None, cells, cells, data, len(kept), len(kept)), None, data.dtype, False),
        )
    return Matrix(None, rows[permutation], M.cols[permutation], data, M.m, M.n)


@kernel
def sort_rows(matrix: Matrix, merge: bool, consume: bool = False) -> Matrix:
    return from_rows(*sorted_entries(checked(matrix), merge)[1:])


def distinct_entries(matrix: Matrix, dtype: np.dtype) -> Matrix:
    """A matrix's entries in `dtype`, one for each cell, in coordinate form."""
    M = normalised(matrix)
    M = M._replace(indptr=None, rows=rows_of(M), data=M.data.astype(dtype, copy=False))
    return M if order(M) == CANONICAL else sorted_entries(M, merge=True)


@kernel
def to_dense(matrix: Matrix, by_columns: bool) -> Buffer:
    M = distinct_entries(matrix, matrix.data.dtype)
    out = cupy.zeros((M.m, M.n), M.data.dtype, "F" if by_columns else "C")
    out[M.rows, M.cols] = M.data
    return out


@kernel
def from_dense(dense: Buffer) -> Matrix:
    rows, cols = cupy.nonzero(dense)
    return from_rows(rows, cols.astype(index_dtype(False, *dense.shape)), dense[rows, cols], *dense.shape)


@kernel
def stack(
    matrices: Sequence[Matrix], corners: Sequence[Sequence[int]], m: int, n: int, dtype: np.dtype, compressed: bool
) -> Matrix:
    pieces = [checked(M) for M in matrices]
    indices = index_dtype(any(M.cols.itemsize > 4 for M in pieces), m, n)
    parts = [(cupy.zeros(0, indices), cupy.zeros(0, indices), cupy.zeros(0, dtype))]
    for M, (top, left) in zip(pieces, corners, strict=True):
        parts.append(
            (rows_of(M).astype(indices) + top, M.cols.astype(indices) + left, M.data.astype(dtype, copy=False))
        )
    rows, cols, data = (cupy.concatenate(buffers) for buffers in zip(*parts, strict=True))
    if not compressed:
        return Matrix(None, rows, cols, data, m, n)
    by_row = cupy.argsort(rows, kind="stable") if any(left for _, left in corners) else slice(None)
    return from_rows(rows[by_row], cols[by_row], data[by_row], m, n)
