import numpy as np

from ...api import Array
from ...matrix import Matrix

def row_extremes(matrix: Matrix, ufunc: np.ufunc, explicit: bool) -> Array: ...
def row_arg_extremes(matrix: Matrix, largest: bool, explicit: bool, positions: bool = False) -> Array: ...
