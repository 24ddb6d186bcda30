from typing import Any

import numpy as np

from ...matrix import Matrix

def spgemm_topk(left: Matrix, right: Matrix, dtype: np.dtype, k: int, threshold: Any, explicit: bool) -> Matrix: ...
