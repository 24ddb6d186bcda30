"""A @ X for a dense X."""

import numpy as np

from ...api import Array
from ...matrix import Matrix
from ..runtime.launch import kernel
from ..support.buffers import deliver
from ..support.products import products


@kernel
def spmm(matrix: Matrix, dense: Array, dtype: np.dtype, out: Array | None = None, accumulate: bool = False) -> Array:
    return deliver(products(matrix, dense, dtype, False), out, accumulate)
