"""Products computed only at a pattern's entries."""

import cupy
import numpy as np

from ...matrix import Buffer, Matrix
from ..runtime.launch import PREAMBLE, Template, blocks_for, kernel
from ..support.buffers import normalised, plain, summable, surveyed, widened

_sample_products = Template("support/rows.cuh support/products.cu", "sample_products<{}, {}>")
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
