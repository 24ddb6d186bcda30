import numpy as np

from ...api import Loop
from ...matrix import Matrix

def merge(left: Matrix, right: Matrix, ufunc: np.ufunc, dtypes: Loop, keep_zeros: bool = False) -> Matrix | None: ...
