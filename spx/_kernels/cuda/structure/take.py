"""Picking rows, columns and single cells out of a compressed matrix."""

import cupy

from ...long_rows import look_up_in_sorted_copy
from ...matrix import Buffer, Matrix, is_huge
from ...tuning import ALWAYS_SCANNED_ROW, SCANS_PER_SORT
from ..runtime.launch import PREAMBLE, Template, kernel, mailbox, wait, word
from ..support.buffers import INT64, index_dtype, normalised, peek, plain, surveyed, verdict, with_indices
from ..support.tiles import running_sums, tiled_ranges
from .filter import select_renumbered

_copy_ranges = Template("structure/copies.cu", "copy_ranges<{}, {}, {}>")
_extents = cupy.ElementwiseKernel(
    "R row, raw I indptr, int64 room, uint64 report",
    "int64 start, int64 length",
    """
    start = indptr[row], length = indptr[row + 1] - start;
    if (outside(start, room + 1) || outside(length, room - start + 1)) tell((Size*)report, DAMAGED), length = 0;
    """,
    "spx_extents",
    preamble=PREAMBLE,
)
_number_columns = cupy.ElementwiseKernel(
    "R column, uint64 report",
    "raw I numbers",
    "if (atomicCAS((Word<I>*)&numbers[column], 0, i + 1)) tell((Size*)report, TIES)",
    "spx_number_columns",
    preamble=PREAMBLE,
)

# value = A[row, col]; position = where that is: -1 if nowhere, -2 if in several places.
_look_up = cupy.ElementwiseKernel(
    "int64 row, int64 col, raw I indptr, raw I cols, raw T data, int64 n, bool canonical, uint64 report",
    "T value, int64 position",
    """
    Size p = indptr[row], stop = indptr[row + 1];
    if (canonical) {
      p = first_at_least(cols, col, p, stop);
      stop = p < stop ? p + 1 : stop;
    }
    value = T(0);
    position = -1;
    for (; p < stop; p++) {
      if (outside(cols[p], n)) tell((Size*)report, DAMAGED);
      if (cols[p] == col) {
        value += data[p];
        position = position == -1 ? p : -2;
      }
    }
    """,
    "spx_look_up",
    preamble=PREAMBLE,
)


def _ranges(M: Matrix, starts: Buffer, lengths: Buffer) -> Matrix:
    """The matrix whose rows are these ranges of M's entries."""
    offsets = running_sums(lengths, mailbox.address)
    total = verdict(M).total
    indices, ranges = index_dtype(M.cols.itemsize > 4, total, len(starts)), tiled_ranges(offsets, total)
    cols, data = cupy.empty(total, indices), cupy.empty(total, M.data.dtype)
    _copy_ranges[M.cols.dtype, indices, word(data)](ranges.tiles, ranges, starts, M.cols, M.data, cols, data)
    return Matrix(offsets.astype(indices, copy=False), None, cols, data, len(starts), M.n)


@kernel
def take_rows(matrix: Matrix, rows: Buffer) -> Matrix:
    M, extents = peek(matrix), (cupy.empty(len(rows), INT64), cupy.empty(len(rows), INT64))
    return _ranges(M, *_extents(plain(rows, INT64), M.indptr, len(M.cols), mailbox.address, *extents))


@kernel
def row_span(matrix: Matrix, start: int, stop: int) -> Matrix:
    M = normalised(matrix)
    if stop - start == M.m:
        return M._replace(indptr=M.indptr.copy())
    indptr = M.indptr[start : stop + 1]
    entries = slice(int(indptr[0]), int(indptr[-1]))
    return Matrix(indptr - entries.start, None, M.cols[entries], M.data[entries], stop - start, M.n)


@kernel
def take_columns(matrix: Matrix, columns: Buffer) -> Matrix:
    M = peek(matrix)
    if len(columns) <= M.n and not is_huge(M.n, len(M.cols) + len(columns)):
        numbers = _number_columns(plain(columns, INT64), mailbox.address, cupy.zeros(M.n + 1, M.cols.dtype))
        if not wait().ties:
            return select_renumbered(M, numbers, len(columns))
    # Each entry is repeated for the places at which its column is wanted.
    M, places = surveyed(M)[0], cupy.argsort(columns, kind="stable")
    first, last = (cupy.searchsorted(columns[places], M.cols, side) for side in ("left", "right"))
    copies = _ranges(M._replace(cols=places, data=places), first, last - first)
    data = M.data[surveyed(copies, columns=False, expanded=True)[0].rows]
    C = Matrix(copies.indptr[M.indptr], None, copies.cols, data, M.m, len(columns))
    return with_indices(C, index_dtype(M.cols.itemsize > 4, len(data), len(columns)))


def _scans_cost_more_than_a_sort(M: Matrix, rows: Buffer) -> bool:
    if len(rows) <= SCANS_PER_SORT:
        return False
    scanned = int((M.indptr[1:][rows] - M.indptr[rows]).sum(dtype=INT64))
    return scanned > SCANS_PER_SORT * len(M.cols) + ALWAYS_SCANNED_ROW * len(rows)


@kernel
def look_up(matrix: Matrix, rows: Buffer, cols: Buffer, canonical: bool = False, positions: bool = False) -> Buffer:
    M = normalised(matrix)
    if not canonical and _scans_cost_more_than_a_sort(M, rows):
        return look_up_in_sorted_copy(M, rows, cols, positions)
    found = cupy.empty(len(rows), M.data.dtype), cupy.empty(len(rows), INT64)
    _look_up(plain(rows, INT64), plain(cols, INT64), M.indptr, M.cols, M.data, M.n, canonical, mailbox.address, *found)
    verdict(M)
    return found[positions]
