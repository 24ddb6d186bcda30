import numpy as np

from ...matrix import Matrix

def spmm_transposed(
    matrix: Matrix, dense: np.ndarray, dtype: np.dtype, out: np.ndarray | None = None, accumulate: bool = False
) -> np.ndarray: ...
