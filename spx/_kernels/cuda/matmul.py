"""Products with dense operands, and sampled products."""

import cupy
import numpy as np

from ..matrix import Buffer, Matrix
from .buffers import normalised, plain, summable, surveyed, widened
from .launch import PREAMBLE, Template, blocks_for, kernel
from .products import products
from .sort import transpose

# From here on, transposing A first costs less than an atomic addition for each product.
SORTED_WIDTH, SORTED_ENTRIES = 16, 1 << 20

_sample_products = Template("rows.cuh products.cu", "sample_products<{}, {}>")
_sampled_spgemm = cupy.ElementwiseKernel(
    "P row, P col, raw I Ap, raw I Aj, raw T Ax, raw I Bp, raw I Bj, raw T Bx",
    "T total",
    """
    total = T(0);
    Size q = Bp[col], end = Bp[col + 1];
    for (Size p = Ap[row]; p < Ap[row + 1] && q < end; p++) {
      q = first_at_least(Bj, Aj[p], q, end);
      if (q < end && Bj[q] == Aj[p]) total += Ax[p] * Bx[q];
    }
    """,
    "spx_sampled_spgemm",
    preamble=PREAMBLE,
)


def deliver(result: Buffer, out: Buffer, accumulate: bool) -> Buffer:
    if out is None:
        return result
    out[...] = out + result if accumulate else result
    return out


@kernel
def spmm(matrix: Matrix, dense: Buffer, dtype: np.dtype, out: Buffer = None, accumulate: bool = False) -> Buffer:
    return deliver(products(matrix, dense, dtype, False), out, accumulate)


@kernel
def spmm_transposed(
    matrix: Matrix, dense: Buffer, dtype: np.dtype, out: Buffer = None, accumulate: bool = False
) -> Buffer:
    wide = dense.ndim == 2 and dense.shape[1] >= SORTED_WIDTH
    if wide and matrix.indptr is not None and matrix.data.size >= SORTED_ENTRIES:
        return spmm(transpose(matrix), dense, dtype, out, accumulate)
    return deliver(products(matrix, dense, dtype, True), out, accumulate)


@kernel
def sddmm(matrix: Matrix, U: Buffer, V: Buffer, dtype: np.dtype) -> Buffer:
    M, working = surveyed(matrix, expanded=True)[0], summable(dtype)
    out = cupy.empty(len(M.cols), working)
    operands = M.rows, M.cols, plain(U, working), plain(V, working)
    _sample_products[M.cols.dtype, working](blocks_for(8 * len(out)), *operands, out, len(out), U.shape[1])
    return out.astype(dtype, copy=False)


@kernel
def sampled_spgemm(matrix: Matrix, left: Matrix, right: Matrix, dtype: np.dtype) -> Buffer:
    P, working = surveyed(matrix, expanded=True)[0], summable(dtype)
    A, B = (widened(normalised(M)) for M in (left, right))
    operands = [buffer for M in (A, B) for buffer in (M.indptr, M.cols, plain(M.data, working))]
    return _sampled_spgemm(P.rows, P.cols, *operands, cupy.empty(len(P.cols), working)).astype(dtype, copy=False)
