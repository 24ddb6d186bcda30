import numpy as np

from ...api import Loop
from ...matrix import Buffer

def apply(ufunc: np.ufunc, operands: tuple[Buffer, ...], dtypes: Loop, out: Buffer | None = None) -> Buffer: ...
def outer(ufunc: np.ufunc, a: Buffer, b: Buffer, dtype: np.dtype) -> Buffer: ...
