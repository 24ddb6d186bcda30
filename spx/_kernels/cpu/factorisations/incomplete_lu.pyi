from ...api import Array
from ...matrix import Matrix

def incomplete_lu(matrix: Matrix, shift: float, tolerance: float, definite: bool) -> tuple[Array, int]: ...
