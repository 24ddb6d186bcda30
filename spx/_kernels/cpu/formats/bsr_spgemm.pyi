import numpy as np

from ...matrix import Matrix

def bsr_spgemm(left: Matrix, right: Matrix, dtype: np.dtype) -> Matrix: ...
