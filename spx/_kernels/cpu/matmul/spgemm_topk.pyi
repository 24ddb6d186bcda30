import numpy as np

from ...api import Array
from ...matrix import Matrix

def spgemm_topk(
    left: Matrix, right: Matrix, dtype: np.dtype, k: int, threshold: Array | None, explicit: bool
) -> Matrix: ...
