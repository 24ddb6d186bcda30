"""Sums along rows and columns."""

import cupy
import numpy as np

from ..matrix import Buffer, Matrix
from .buffers import expand, normalised, surveyed
from .launch import kernel
from .products import products


def _sums(matrix: Matrix, dtype: np.dtype, by_columns: bool) -> Buffer:
    wide = np.promote_types(dtype, np.float64) if dtype.kind in "fc" else dtype
    return products(matrix, None, wide, by_columns, exact=dtype.char in "dD").astype(dtype, copy=False)


@kernel
def sum_rows(matrix: Matrix, dtype: np.dtype) -> Buffer:
    return _sums(matrix, dtype, False)


@kernel
def sum_columns(matrix: Matrix, dtype: np.dtype) -> Buffer:
    return _sums(matrix, dtype, True)


@kernel
def row_distances(matrix: Matrix, squared: bool, centres: Buffer = None) -> Buffer:
    M = normalised(matrix)
    offsets = M.data.astype(np.float64) - (0 if centres is None else centres[expand(M).rows])
    return sum_rows(M.with_data(offsets * offsets if squared else abs(offsets)), offsets.dtype)


@kernel
def column_deviations(matrix: Matrix, centres: Buffer) -> tuple[Buffer, Buffer]:
    M = surveyed(Matrix(None, matrix.cols, matrix.cols, matrix.data, matrix.n, matrix.n))[0]
    offsets = M.data - centres[M.cols]
    squares, counts = (sum_columns(M.with_data(x), centres.dtype) for x in (offsets * offsets, cupy.ones_like(offsets)))
    return squares, counts
