import numpy as np

from ...api import Loop
from ...matrix import Buffer, Matrix

def sample(
    matrix: Matrix,
    dense: Buffer,
    ufunc: np.ufunc | None = None,
    dtypes: Loop | None = None,
    reflected: bool = False,
    out: Buffer | None = None,
) -> Buffer: ...
