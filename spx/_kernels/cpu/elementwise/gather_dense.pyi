from typing import Any

import numpy as np

from ...matrix import Matrix

def sample(
    matrix: Matrix,
    dense: np.ndarray,
    ufunc: np.ufunc | None = None,
    dtypes: tuple[Any, ...] | None = None,
    reflected: bool = False,
    out: Any = None,
) -> np.ndarray: ...
