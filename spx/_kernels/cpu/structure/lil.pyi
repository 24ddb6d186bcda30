import numpy as np

from ...matrix import Matrix

def from_lists(columns: np.ndarray, values: np.ndarray, m: int, n: int, dtype: np.dtype) -> Matrix: ...
