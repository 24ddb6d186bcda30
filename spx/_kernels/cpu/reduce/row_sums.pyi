import numpy as np

from ...api import Array
from ...matrix import Matrix

def sum_rows(matrix: Matrix, dtype: np.dtype) -> Array: ...
