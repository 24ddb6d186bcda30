from typing import Any

import numpy as np

from ...matrix import Matrix

def slice_rows(matrix: Matrix, dtype: np.dtype) -> tuple[Any, ...] | None: ...
