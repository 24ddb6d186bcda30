"""Sorting entries.

CuPy's argsort passes over every bit of a key, and the permutation must then be followed at random. This radix
sort passes over only the bits that an axis uses, and takes the whole entry along.
"""

import cupy
import numpy as np

from ...matrix import UNSORTED, Buffer, Matrix
from ..runtime.launch import BLOCK, PREAMBLE, Report, Template, blocks_for, kernel, word
from ..support.buffers import INT64, index_dtype, order_in, plain, surveyed
from ..support.products import products
from ..support.tiles import running_sums
from .filter import last_of_each_cell

KEYS = 16  # for each thread
_DIGIT_BITS = BLOCK.bit_length() - 1

_count_digits = Template("structure/sort.cu", "count_digits<{}, {}>")
_move_by_digit = Template("structure/sort.cu", "move_by_digit<{}, {}, {}>")
_pointers = cupy.ElementwiseKernel(
    "raw R rows, int64 count", "I start", "start = first_at_least(rows, i, 0, count)", "spx_pointers", preamble=PREAMBLE
)


def sort_by_rows(M: Matrix) -> Matrix:
    """A stable sort of checked coordinates."""
    records, count, total_bits = M[1:4], len(M.data), int(M.m - 1).bit_length()
    passes, tiles = -(-total_bits // _DIGIT_BITS) if count else 0, blocks_for(count, BLOCK * KEYS)
    part = INT64 if M.data.itemsize > 8 else word(M.data)
    for k in range(passes):
        shift = k * total_bits // passes
        bits = (k + 1) * total_bits // passes - shift
        counts, moved = cupy.empty(tiles << bits, np.int32), tuple([cupy.empty(count, x.dtype) for x in records])
        _count_digits[M.rows.dtype, KEYS](tiles, records[0], count, shift, bits, counts)
        _move_by_digit[M.rows.dtype, part, KEYS](
            tiles, records, moved, M.data.itemsize // part.itemsize, count, shift, bits, running_sums(counts)
        )
        records = moved
    return Matrix(None, *records, M.m, M.n)


def sort_by_cells(M: Matrix) -> Matrix:
    return sort_by_rows(sort_by_rows(M.swapped()).swapped())


def compress_sorted(M: Matrix, original: Matrix | None = None) -> Matrix:
    """The compressed form of entries that come row by row, on buffers that `original` does not hold."""
    dtype = index_dtype(M.cols.itemsize > 4, len(M.cols))
    indptr = _pointers(M.rows, len(M.rows), cupy.empty(M.m + 1, dtype))
    unmoved = original is not None and M.data is original.data
    return Matrix(indptr, None, M.cols.astype(dtype, copy=unmoved), M.data.copy() if unmoved else M.data, M.m, M.n)


def _merged(M: Matrix) -> Matrix:
    """Sorted coordinates with their duplicates added up, as the rows of a matrix: a cell may have millions."""
    cells = last_of_each_cell(M)
    indptr: Buffer = cupy.zeros(len(cells.data) + 1, cells.data.dtype)
    indptr[1:] = cells.data
    runs = Matrix(indptr, None, plain(M.cols, indptr.dtype), M.data, len(cells.data), 1)
    return cells.with_data(products(runs, None, M.data.dtype, False))


def _in_order(M: Matrix, report: Report, merge: bool) -> Matrix:
    if order_in(report) == UNSORTED:
        M = sort_by_cells(M)
        report = surveyed(M)[1] if merge else report
    return _merged(M) if merge and report.ties else M


def merged_cells(matrix: Matrix) -> Matrix:
    """The canonical coordinate form."""
    return _in_order(*surveyed(matrix, expanded=True), merge=True)


@kernel
def sort_rows(matrix: Matrix, merge: bool, consume: bool = False) -> Matrix:
    M, report = surveyed(matrix, expanded=True)
    return compress_sorted(_in_order(M, report, merge), None if consume else M)


@kernel
def order(matrix: Matrix) -> int:
    return order_in(surveyed(matrix)[1])
