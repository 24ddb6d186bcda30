import numpy as np

from ...api import Array
from ...matrix import Matrix

def sddmm(matrix: Matrix, U: Array, V: Array, dtype: np.dtype) -> Array: ...
def sampled_spgemm(matrix: Matrix, left: Matrix, right: Matrix, dtype: np.dtype) -> Array: ...
