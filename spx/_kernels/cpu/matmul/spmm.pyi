import numpy as np

from ...matrix import Buffer, Matrix

def spmm(
    matrix: Matrix, dense: Buffer, dtype: np.dtype, out: Buffer | None = None, accumulate: bool = False
) -> Buffer: ...
