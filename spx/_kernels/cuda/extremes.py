"""The greatest or least element of each row or column."""

import cupy
import numpy as np

from ..matrix import Buffer, Matrix
from .buffers import peek, plain, summable, verdict
from .launch import Template, kernel
from .rows import reduce_rows
from .tiles import tiled

_RANKINGS: dict[np.ufunc, str] = {
    np.maximum: "Ranking<true, true>",
    np.minimum: "Ranking<false, true>",
    np.fmax: "Ranking<true, false>",
    np.fmin: "Ranking<false, false>",
}

_best_in_rows = Template("rows.cuh extremes.cu", "best_in_rows<{}, {}, {}>")
_finish_rows = Template("rows.cuh extremes.cu", "finish_rows<Best<{0}, {1}, {2}>, {1}>")
_best_in_columns = Template("rows.cuh extremes.cu", "best_in_columns<{}, {}, {}>")


def _along_rows(M: Matrix, ufunc: np.ufunc, explicit: bool, values: Buffer, columns: Buffer) -> Buffer:
    types, reducer = (_RANKINGS[ufunc], M.cols.dtype, M.data.dtype), (M.cols, values, columns, not explicit)
    reduce_rows(_best_in_rows[types], _finish_rows[types], tiled(M, columns=False), reducer, M.data)
    verdict(M)
    return columns if values is None else values


@kernel
def row_extremes(matrix: Matrix, ufunc: np.ufunc, explicit: bool) -> Buffer:
    M = peek(matrix)
    return _along_rows(M, ufunc, explicit, cupy.empty(M.m, M.data.dtype), None)


@kernel
def row_arg_extremes(matrix: Matrix, largest: bool, explicit: bool, positions: bool = False) -> Buffer:
    M = peek(matrix)
    M = M._replace(cols=cupy.arange(len(M.cols), dtype=M.cols.dtype)) if positions else M
    return _along_rows(M, np.maximum if largest else np.minimum, explicit, None, cupy.empty(M.m, np.int64))


@kernel
def column_extremes(matrix: Matrix, ufunc: np.ufunc, explicit: bool) -> Buffer:
    M = peek(matrix)
    data, pattern = plain(M.data, summable(M.data.dtype)), tiled(M)
    launch, best = _best_in_columns[_RANKINGS[ufunc], M.cols.dtype, data.dtype], cupy.zeros(M.n, data.dtype)
    if not explicit:
        # Zero is the one to beat. Only a full column of losers has no zero.
        launch(pattern.tiles, pattern, data, best, losers := cupy.zeros(M.n, M.cols.dtype), False)
        if not verdict(M).total:
            return best.astype(M.data.dtype, copy=False)
        return cupy.where(losers == M.m, column_extremes(M, ufunc, True), best.astype(M.data.dtype, copy=False))
    for any_entry in True, False:
        launch(pattern.tiles, pattern, data, best, None, any_entry)
    verdict(M)
    return best.astype(M.data.dtype, copy=False)
