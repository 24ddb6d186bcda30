import numpy as np

from ...matrix import Buffer, Matrix

def spmm_transposed(
    matrix: Matrix, dense: Buffer, dtype: np.dtype, out: Buffer | None = None, accumulate: bool = False
) -> Buffer: ...
