"""Sums and extremes down columns."""

import cupy
import numpy as np

from ...matrix import Buffer, Matrix
from ..runtime.launch import Template, kernel
from ..support.buffers import peek, plain, summable, surveyed, verdict
from ..support.products import sums_of_lines
from ..support.tiles import tiled
from .row_extremes import RANKINGS

_best_in_columns = Template("support/rows.cuh reduce/extremes.cu", "best_in_columns<{}, {}, {}>")


@kernel
def sum_columns(matrix: Matrix, dtype: np.dtype) -> Buffer:
    return sums_of_lines(matrix, dtype, True)


@kernel
def column_deviations(matrix: Matrix, centres: Buffer) -> tuple[Buffer, Buffer]:
    M = surveyed(Matrix(None, matrix.cols, matrix.cols, matrix.data, matrix.n, matrix.n))[0]
    offsets = M.data - centres[M.cols]
    squares, counts = (sum_columns(M.with_data(x), centres.dtype) for x in (offsets * offsets, cupy.ones_like(offsets)))
    return squares, counts


@kernel
def column_extremes(matrix: Matrix, ufunc: np.ufunc, explicit: bool) -> Buffer:
    M = peek(matrix)
    data, pattern = plain(M.data, summable(M.data.dtype)), tiled(M)
    launch, best = _best_in_columns[RANKINGS[ufunc], M.cols.dtype, data.dtype], cupy.zeros(M.n, data.dtype)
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
