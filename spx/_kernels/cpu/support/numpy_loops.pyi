import numpy as np

from ...api import Loop

def has_loop(ufunc: np.ufunc, dtypes: Loop) -> bool: ...
