from ...api import Array
from ...matrix import Matrix

def count_triangles(matrix: Matrix, per_node: bool) -> Array: ...
