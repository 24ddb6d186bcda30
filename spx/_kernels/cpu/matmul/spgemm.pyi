import numpy as np

from ...matrix import Matrix

def spgemm(left: Matrix, right: Matrix, dtype: np.dtype, keep_zeros: bool = False, wide: bool = False) -> Matrix: ...
