import numpy as np

from ...matrix import Buffer, Matrix

def sum_rows(matrix: Matrix, dtype: np.dtype) -> Buffer: ...
