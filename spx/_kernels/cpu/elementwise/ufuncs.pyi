from typing import Any

import numpy as np

def apply(
    ufunc: np.ufunc, operands: tuple[Any, ...], dtypes: tuple[Any, ...], out: np.ndarray | None = None
) -> np.ndarray: ...
def outer(ufunc: np.ufunc, a: np.ndarray, b: np.ndarray, dtype: np.dtype) -> np.ndarray: ...
