from typing import Any

import numpy as np

def sliced_matmul(layout: tuple[Any, ...], x: np.ndarray, dtype: np.dtype) -> np.ndarray: ...
