"""A matrix times a dense operand, or times ones: what products and sums have in common."""

import cupy
import numpy as np

from ...matrix import Buffer, Matrix
from ...tuning import COPIED_BYTES, ENTRIES_PER_COPY, MOST_COPIES
from ..runtime.launch import Template, blocks_for
from .buffers import peek, plain, summable, verdict
from .rows import reduce_rows
from .tiles import tiled

_PACK_BYTES = 16

_multiply_rows = Template("support/rows.cuh support/products.cu", "multiply_rows<{}, {}, {}>")
_finish_rows = Template("support/rows.cuh support/products.cu", "finish_rows<Sum<{1}>, {0}>")
_multiply_columns = Template("support/rows.cuh support/products.cu", "multiply_columns<{}, {}, {}>")
_multiply_wide = Template("support/rows.cuh support/products.cu", "multiply_wide<{}, {}, {}, {}>")
_add_layers = cupy.ElementwiseKernel(
    "raw T layers, int64 count, int64 n",
    "T total",
    "total = T(0); for (long long k = count; k--;) total += layers[k * n + i]",
    "spx_add_layers",
)


def _along_rows(M: Matrix, x: Buffer | None, dtype: np.dtype) -> Buffer:
    y, indices = cupy.empty(M.m, dtype), M.cols.dtype
    kernels = _multiply_rows[indices, M.data.dtype, dtype], _finish_rows[indices, dtype]
    reduce_rows(*kernels, tiled(M, columns=x is not None), (y,), M.data, x)
    return y


def _down_columns(M: Matrix, x: Buffer | None, dtype: np.dtype, exact: bool) -> Buffer:
    n, pattern = int(M.n), tiled(M._replace(rows=None) if x is None else M)
    most = min(MOST_COPIES, pattern.tiles, COPIED_BYTES // (n * dtype.itemsize or 1))
    copies = max(min(most, len(M.cols) // (n * ENTRIES_PER_COPY or 1)), 1)
    y = cupy.zeros((layers := copies * (1 + exact)) * n, dtype)
    _multiply_columns[M.cols.dtype, M.data.dtype, dtype](pattern.tiles, pattern, M.data, x, y, copies, exact)
    return y if layers == 1 else _add_layers(y, layers, n, cupy.empty(n, dtype))


def _wide(M: Matrix, X: cupy.ndarray, transposed: bool) -> Buffer:
    Y, pattern = cupy.zeros((M.n if transposed else M.m, X.shape[1]), X.dtype), tiled(M)
    # Atomic additions are quickest where neighbouring threads have neighbouring elements.
    packed = M.indptr is not None and not transposed and (X.data.ptr | X.shape[1] * X.itemsize) % _PACK_BYTES == 0
    pack = _PACK_BYTES // X.itemsize if packed else 1
    width = X.shape[1] // pack
    lanes = min(1 << (width - 1).bit_length(), 32)
    grid = pattern.tiles, min(blocks_for(width, lanes), 65535)
    _multiply_wide[M.cols.dtype, M.data.dtype, X.dtype, pack](grid, pattern, M.data, X, Y, width, lanes, transposed)
    return Y


def products(matrix: Matrix, X: Buffer | None, dtype: np.dtype, transposed: bool, exact: bool = False) -> Buffer:
    """A @ X or A.T @ X in `dtype`; the sums if X is None. If `exact`, long sums lose little to rounding."""
    M, working = peek(matrix), summable(dtype)
    X = None if X is None else plain(X, working)
    if X is not None and X.shape[1:] not in ((), (1,)):
        Y = _wide(M, X, transposed)
    elif transposed or M.indptr is None:
        Y = _down_columns(M if transposed else M.swapped(), X, working, exact)
    else:
        Y = _along_rows(M, X, working)
    verdict(M)
    return (Y[:, None] if X is not None and Y.ndim < X.ndim else Y).astype(dtype, copy=False)


def sums_of_lines(matrix: Matrix, dtype: np.dtype, by_columns: bool) -> Buffer:
    wide = np.promote_types(dtype, np.float64) if dtype.kind in "fc" else dtype
    return products(matrix, None, wide, by_columns, exact=dtype.char in "dD").astype(dtype, copy=False)
