import numpy as np

from ...api import Array
from ...groups.plans import Slices

def sliced_matmul(layout: Slices, x: Array, dtype: np.dtype) -> Array: ...
