import numpy as np

from ...api import Array, Loop
from ...matrix import Matrix

def sample(
    matrix: Matrix,
    dense: Array,
    ufunc: np.ufunc | None = None,
    dtypes: Loop | None = None,
    reflected: bool = False,
    out: Array | None = None,
) -> Array: ...
