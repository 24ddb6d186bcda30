"""A @ X for a dense X."""

import numpy as np

from ...matrix import Buffer, Matrix
from ..runtime.launch import kernel
from ..support.buffers import deliver
from ..support.products import products


@kernel
def spmm(matrix: Matrix, dense: Buffer, dtype: np.dtype, out: Buffer | None = None, accumulate: bool = False) -> Buffer:
    return deliver(products(matrix, dense, dtype, False), out, accumulate)
