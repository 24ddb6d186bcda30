"""Between the compressed, coordinate and transposed forms."""

from ...matrix import Matrix
from ..runtime.launch import kernel
from ..support.buffers import peek, surveyed
from .sort import compress_sorted, sort_by_cells, sort_by_rows


@kernel
def expand(matrix: Matrix) -> Matrix:
    return peek(matrix) if matrix[0] is None else surveyed(matrix, columns=False, expanded=True)[0]


@kernel
def compress(matrix: Matrix) -> Matrix:
    return compress_sorted(peek(matrix))


@kernel
def transpose(matrix: Matrix) -> Matrix:
    M, report = surveyed(matrix, expanded=True)
    # Sorting within the new rows too costs less now than it would afterwards.
    unsorted = report.rows_fall and M.rows is not M.cols
    return compress_sorted((sort_by_cells if unsorted else sort_by_rows)(M.swapped()), M)
