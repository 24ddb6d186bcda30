from ...api import Array
from ...matrix import Matrix

def within_pattern(matrix: Matrix, mask: Matrix) -> Array: ...
