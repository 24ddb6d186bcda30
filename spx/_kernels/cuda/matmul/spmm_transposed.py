"""A.T @ X for a dense X."""

import numpy as np

from ...matrix import Buffer, Matrix
from ...tuning import TRANSPOSED_ENTRIES, TRANSPOSED_WIDTH
from ..runtime.launch import kernel
from ..structure.convert import transpose
from ..support.buffers import deliver
from ..support.products import products
from .spmm import spmm


@kernel
def spmm_transposed(
    matrix: Matrix, dense: Buffer, dtype: np.dtype, out: Buffer | None = None, accumulate: bool = False
) -> Buffer:
    wide = dense.ndim == 2 and dense.shape[1] >= TRANSPOSED_WIDTH
    if wide and matrix.indptr is not None and matrix.data.size >= TRANSPOSED_ENTRIES:
        return spmm(transpose(matrix), dense, dtype, out, accumulate)
    return deliver(products(matrix, dense, dtype, True), out, accumulate)
