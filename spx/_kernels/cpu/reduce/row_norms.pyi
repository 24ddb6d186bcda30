from ...api import Array
from ...matrix import Matrix

def row_distances(matrix: Matrix, squared: bool, centres: Array | None = None) -> Array: ...
