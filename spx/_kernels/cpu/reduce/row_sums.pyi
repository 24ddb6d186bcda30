import numpy as np

from ...matrix import Matrix

def sum_rows(matrix: Matrix, dtype: np.dtype) -> np.ndarray: ...
