import numpy as np

from ...api import Array
from ...matrix import Matrix

def spmm_transposed(
    matrix: Matrix, dense: Array, dtype: np.dtype, out: Array | None = None, accumulate: bool = False
) -> Array: ...
