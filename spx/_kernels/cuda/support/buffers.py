"""Checking device buffers."""

from typing import Any

import cupy
import numpy as np

from ... import cpu
from ...devices import to_host
from ...matrix import CANONICAL, SORTED, UNSORTED, Buffer, Matrix
from ..runtime.launch import C_TYPES, Report, Template, kernel, wait
from .tiles import tiled

INT32_MAX = 2**31 - 1
INT32, INT64 = np.dtype(np.int32), np.dtype(np.int64)

_survey = Template("support/survey.cu", "survey<{}>")


def plain(buffer: Buffer, dtype: Any = None) -> Buffer:
    return buffer.astype(buffer.dtype if dtype is None else dtype, "C", copy=False)


def index_dtype(wide: bool, *sizes: int) -> np.dtype:
    return INT64 if wide or max(sizes, default=0) > INT32_MAX else INT32


def summable(dtype: np.dtype) -> np.dtype:
    """What products and sums run in: a bool's or an integer's sum is int64's, cast back."""
    return dtype if dtype.kind in "fc" else INT64


def damage(*matrices: Matrix) -> ValueError:
    """The error for damaged buffers, in the CPU back end's words."""
    try:
        for M in matrices:
            cpu.order(Matrix._make([*map(to_host, M[:4]), M.m, M.n]))
    except ValueError as error:
        return error
    return ValueError("the array's buffers were changed while it was being read")


def verdict(*matrices: Matrix) -> Report:
    """Wait for the kernels that read some matrices, and raise if they found damage."""
    if (report := wait()).damaged:
        raise damage(*matrices)
    return report


def peek(M: Matrix) -> Matrix:
    """M on contiguous buffers with one index dtype, after the checks that need no look at the device."""
    indptr, rows, cols, data, m, n = M
    major = rows if indptr is None else indptr
    if data.dtype not in C_TYPES:
        raise TypeError(f"sparse arrays do not support dtype {data.dtype}")
    sound = major.ndim == cols.ndim == data.ndim == 1 and major.dtype.kind in "iu" and cols.dtype.kind in "iu"
    if not sound or len(cols) != len(data) or len(major) != (len(cols) if indptr is None else m + 1):
        raise damage(M)
    narrow = major.dtype == cols.dtype == INT32 or (np.can_cast(major.dtype, INT32) and np.can_cast(cols.dtype, INT32))
    dtype = index_dtype(not narrow, m, n)
    major, cols, data = plain(major, dtype), plain(cols, dtype), plain(data)
    return Matrix(None, major, cols, data, m, n) if indptr is None else Matrix(major, None, cols, data, m, n)


def trimmed(M: Matrix, report: Report) -> Matrix:
    """M without its spare room."""
    if M.indptr is None or report.entries == len(M.cols):
        return M
    return M._replace(cols=M.cols[: report.entries], data=M.data[: report.entries])


def start_survey(M: Matrix, columns: bool = True, rows: Buffer | None = None) -> None:
    """Have the pointers checked, with `columns` the indices and their order too, and each entry's row put in `rows`."""
    pattern = tiled(M, columns)
    _survey[M.cols.dtype](pattern.tiles, pattern, rows)


def surveyed(matrix: Matrix, columns: bool = True, expanded: bool = False) -> tuple[Matrix, Report]:
    """A matrix as `normalised` gives it, or `expanded` to coordinates, and what `start_survey` found."""
    M = peek(matrix)
    rows = cupy.empty(len(M.cols), M.cols.dtype) if expanded and M.indptr is not None else None
    start_survey(M, columns, rows)
    M = trimmed(M, report := verdict(M))
    return M if rows is None else Matrix(None, rows[: report.entries], *M[2:]), report


def order_in(report: Report) -> int:
    return UNSORTED if report.falls or report.rows_fall else SORTED if report.ties else CANONICAL


@kernel
def normalised(matrix: Matrix) -> Matrix:
    return peek(matrix) if matrix[0] is None else surveyed(matrix, columns=False)[0]


@kernel
def widened(matrix: Matrix) -> Matrix:
    return with_indices(matrix, INT64)


def with_indices(M: Matrix, dtype: np.dtype) -> Matrix:
    indptr, rows = (None if buffer is None else plain(buffer, dtype) for buffer in (M.indptr, M.rows))
    return Matrix(indptr, rows, plain(M.cols, dtype), M.data, M.m, M.n)


def new_matrix(m: int, n: int, entries: int, indices: np.dtype, dtype: np.dtype, compressed: bool) -> Matrix:
    major = cupy.empty(m + 1 if compressed else entries, indices)
    cols, data = cupy.empty(entries, indices), cupy.empty(entries, dtype)
    return Matrix(major, None, cols, data, m, n) if compressed else Matrix(None, major, cols, data, m, n)


def strided(X: Buffer) -> tuple[Any, ...]:
    """A Dense of dense.cu. An axis of length 1 broadcasts."""
    return X, *[stride // X.itemsize if length > 1 else 0 for stride, length in zip(X.strides, X.shape, strict=True)]


def deliver(result: Buffer, out: Buffer | None, accumulate: bool) -> Buffer:
    if out is None:
        return result
    out[...] = out + result if accumulate else result
    return out
