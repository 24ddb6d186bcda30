"""Sums along rows and columns."""

import cupy
import numpy as np

from ..matrix import Buffer, Matrix
from .buffers import checked, kernel, rows_of
from .matmul import products


def _sums(matrix: Matrix, dtype: np.dtype, by_columns: bool) -> Buffer:
    wide = np.promote_types(dtype, np.float64) if dtype.kind in "fc" else dtype
    return products(matrix, None, wide, by_columns, compensated=dtype.char in "dD").astype(dtype, copy=False)


@kernel
def sum_rows(matrix: Matrix, dtype: np.dtype) -> Buffer:
    # A sum over everything comes as one row, whose columns mean nothing.
    return _sums(matrix._replace(cols=cupy.zeros_like(matrix.cols)) if matrix.n == 1 else matrix, dtype, False)


@kernel
def sum_columns(matrix: Matrix, dtype: np.dtype) -> Buffer:
    if matrix.rows is matrix.cols:  # the rows mean nothing
        matrix = matrix._replace(m=matrix.n)
    return _sums(matrix, dtype, True)


@kernel
def row_distances(matrix: Matrix, squared: bool, centres: Buffer = None) -> Buffer:
    M = checked(matrix._replace(cols=cupy.zeros_like(matrix.cols), n=1))
    offsets = M.data.astype(np.float64) - (0 if centres is None else centres[rows_of(M)])
    return sum_rows(M.with_data(offsets * offsets if squared else abs(offsets)), offsets.dtype)


@kernel
def column_deviations(matrix: Matrix, centres: Buffer) -> tuple[Buffer, Buffer]:
    M = checked(Matrix(None, matrix.cols, matrix.cols, matrix.data, matrix.n, matrix.n))
    offsets = M.data - centres[M.cols]
    squares, counts = (sum_columns(M.with_data(x), centres.dtype) for x in (offsets * offsets, cupy.ones_like(offsets)))
    return squares, counts
