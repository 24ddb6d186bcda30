from ...api import Array
from ...matrix import Matrix

def maximum_matching(matrix: Matrix) -> tuple[Array, Array]: ...
