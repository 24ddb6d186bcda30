"""Keeping and picking entries."""

from typing import Any

import cupy
import numpy as np

from ..matrix import Buffer, Matrix
from .buffers import PREAMBLE, checked, damage, index_dtype, kernel, normalised, plain, rows_of, spans
from .dense import apply

# value = A[row, col]; position = where that is: -1 if nowhere, -2 if in several places.
_look_up = cupy.ElementwiseKernel(
    "int64 row, int64 col, raw I indptr, raw I cols, raw T data, int64 n, bool canonical",
    "T value, int64 position, raw int32 damaged",
    """
    long long p = indptr[row], stop = indptr[row + 1];
    if (canonical) {
      p = first_at_least(cols, col, p, stop);
      stop = p < stop ? p + 1 : stop;
    }
    value = T(0);
    position = -1;
    for (; p < stop; p++) {
      if (outside(cols[p], n)) damaged[0] = 1;
      if (cols[p] == col) {
        value += data[p];
        position = position == -1 ? p : -2;
      }
    }
    """,
    "spx_look_up",
    preamble=PREAMBLE,
)


def select(M: Matrix, keep: Buffer, values: Buffer, compressed: bool | None = None) -> Matrix:
    """The marked entries with their `values`, or with True if there are none."""
    kept = cupy.flatnonzero(keep)
    data = cupy.ones(len(kept), bool) if values is None else values[kept]
    if M.indptr is None or compressed is False:
        return Matrix(None, rows_of(M)[kept], M.cols[kept], data, M.m, M.n)
    return Matrix(cupy.searchsorted(kept, M.indptr).astype(M.indptr.dtype), None, M.cols[kept], data, M.m, M.n)


@kernel
def select_where(matrix: Matrix, ufunc: np.ufunc, scalar: Any, dtypes: Any, values: Buffer) -> Matrix:
    M = normalised(matrix)
    return select(M, apply(ufunc, (M.data, scalar), dtypes), values)


@kernel
def drop_zeros(matrix: Matrix) -> Matrix:
    M = normalised(matrix)
    return select(M, M.data, M.data)


@kernel
def select_range(matrix: Matrix, columns: range) -> Matrix:
    M, step = checked(matrix), columns.step if len(columns) > 1 else 1
    offsets = M.cols.astype(np.int64) - (columns.start if columns else 0)
    places = offsets // step
    keep = (places * step == offsets) & (places >= 0) & (places < len(columns))
    return select(M._replace(cols=places.astype(M.cols.dtype), n=len(columns)), keep, M.data)


@kernel
def select_diagonals(matrix: Matrix, least: int, greatest: int, compressed: bool) -> Matrix:
    M = checked(matrix)
    offsets, (least, greatest) = (
        M.cols.astype(np.int64) - rows_of(M),
        (min(max(k, -M.m), M.n) for k in (least, greatest)),
    )
    return select(M, (offsets >= least) & (offsets <= greatest), M.data, compressed)


@kernel
def take_rows(matrix: Matrix, rows: Buffer) -> Matrix:
    M = normalised(matrix)
    offsets, _, positions = spans(M.indptr[:-1][rows], M.indptr[1:][rows])
    dtype = index_dtype(M.cols.itemsize > 4, len(positions), len(rows))
    return Matrix(offsets.astype(dtype), None, M.cols[positions].astype(dtype), M.data[positions], len(rows), M.n)


@kernel
def row_span(matrix: Matrix, start: int, stop: int) -> Matrix:
    M = normalised(matrix)
    indptr = M.indptr[start : stop + 1]
    entries = slice(int(indptr[0]), int(indptr[-1]))
    return Matrix(indptr - entries.start, None, M.cols[entries], M.data[entries], stop - start, M.n)


@kernel
def take_columns(matrix: Matrix, columns: Buffer) -> Matrix:
    M, places = checked(matrix), cupy.argsort(columns, kind="stable")
    first, last = (cupy.searchsorted(columns[places], M.cols, side) for side in ("left", "right"))
    offsets, entries, positions = spans(first, last)
    dtype = index_dtype(M.cols.itemsize > 4, len(positions), len(columns))
    return Matrix(
        offsets[M.indptr].astype(dtype), None, places[positions].astype(dtype), M.data[entries], M.m, len(columns)
    )


@kernel
def look_up(matrix: Matrix, rows: Buffer, cols: Buffer, canonical: bool = False, positions: bool = False) -> Buffer:
    M, damaged = normalised(matrix), cupy.zeros(1, np.int32)
    found = cupy.empty(len(rows), M.data.dtype), cupy.empty(len(rows), np.int64)
    _look_up(
        plain(rows, np.int64),
        plain(cols, np.int64),
        M.indptr,
        M.cols,
        M.data,
        np.int64(M.n),
        canonical,
        *found,
        damaged,
    )
    if damaged:
        raise damage(M)
    return found[positions]
