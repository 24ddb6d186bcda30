import numpy as np

from ...matrix import Matrix

def bsr_merge(left: Matrix, right: Matrix, ufunc: np.ufunc, dtype: np.dtype) -> Matrix: ...
