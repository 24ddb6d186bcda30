from ...api import Array
from ...matrix import Matrix

def stationary_ranks(matrix: Matrix, teleport: Array, damping: float, tolerance: float) -> Array: ...
