"""The greatest or least element of each row, and where it is."""

import cupy
import numpy as np

from ...matrix import Buffer, Matrix
from ..runtime.launch import Template, kernel
from ..support.buffers import peek, verdict
from ..support.rows import reduce_rows
from ..support.tiles import tiled

RANKINGS: dict[np.ufunc, str] = {
    np.maximum: "Ranking<true, true>",
    np.minimum: "Ranking<false, true>",
    np.fmax: "Ranking<true, false>",
    np.fmin: "Ranking<false, false>",
}

_best_in_rows = Template("support/rows.cuh reduce/extremes.cu", "best_in_rows<{}, {}, {}>")
_finish_rows = Template("support/rows.cuh reduce/extremes.cu", "finish_rows<Best<{0}, {1}, {2}>, {1}>")


def _along_rows(M: Matrix, ufunc: np.ufunc, explicit: bool, values: Buffer | None, columns: Buffer | None) -> None:
    types, reducer = (RANKINGS[ufunc], M.cols.dtype, M.data.dtype), (M.cols, values, columns, not explicit)
    reduce_rows(_best_in_rows[types], _finish_rows[types], tiled(M, columns=False), reducer, M.data)
    verdict(M)


@kernel
def row_extremes(matrix: Matrix, ufunc: np.ufunc, explicit: bool) -> Buffer:
    M = peek(matrix)
    values = cupy.empty(M.m, M.data.dtype)
    _along_rows(M, ufunc, explicit, values, None)
    return values


@kernel
def row_arg_extremes(matrix: Matrix, largest: bool, explicit: bool, positions: bool = False) -> Buffer:
    M = peek(matrix)
    M = M._replace(cols=cupy.arange(len(M.cols), dtype=M.cols.dtype)) if positions else M
    columns = cupy.empty(M.m, np.int64)
    _along_rows(M, np.maximum if largest else np.minimum, explicit, None, columns)
    return columns
