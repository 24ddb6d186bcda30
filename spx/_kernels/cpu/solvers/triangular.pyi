from ...api import Array
from ...matrix import Matrix

def solve_triangular(matrix: Matrix, x: Array, lower: bool, unit_diagonal: bool, transposed: bool) -> bool: ...
