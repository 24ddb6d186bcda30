from typing import Any

import numpy as np

from ...matrix import Matrix

def stack(matrices: list[Any], corners: list[Any], m: int, n: int, dtype: np.dtype, compressed: bool) -> Matrix: ...
