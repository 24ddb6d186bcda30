from typing import Any

import numpy as np

from ...matrix import Matrix

def spgemm_dense(
    left: Matrix,
    right: Matrix,
    dtype: np.dtype,
    out: np.ndarray | None = None,
    accumulate: bool = False,
    starts: Any = None,
) -> np.ndarray: ...
def group_deviations(left: Matrix, right: Matrix, labels: np.ndarray, centres: np.ndarray) -> np.ndarray: ...
def mirror(square: np.ndarray) -> np.ndarray: ...
