from typing import Any

import numpy as np

from ...matrix import Matrix

def merge(
    left: Matrix, right: Matrix, ufunc: np.ufunc, dtypes: tuple[Any, ...], keep_zeros: bool = False
) -> Matrix | None: ...
