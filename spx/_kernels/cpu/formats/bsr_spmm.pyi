import numpy as np

from ...matrix import Buffer, Matrix

def bsr_spmm(matrix: Matrix, dense: Buffer, dtype: np.dtype, transposed: bool = False) -> Buffer: ...
