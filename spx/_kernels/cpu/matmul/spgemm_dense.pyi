import numpy as np

from ...api import Array
from ...matrix import Matrix

def spgemm_dense(
    left: Matrix,
    right: Matrix,
    dtype: np.dtype,
    out: Array | None = None,
    accumulate: bool = False,
    starts: Array | None = None,
) -> Array: ...
def group_deviations(left: Matrix, right: Matrix, labels: Array, centres: Array) -> Array: ...
def mirror(square: Array) -> Array: ...
