from ...api import Array
from ...matrix import Matrix

def cheapest_assignment(matrix: Matrix) -> Array | None: ...
