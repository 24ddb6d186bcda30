from typing import Any

import numpy as np

def has_loop(ufunc: np.ufunc, dtypes: tuple[Any, ...]) -> bool: ...
