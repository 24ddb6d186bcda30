from ...api import Array
from ...groups.graphs import Detours
from ...matrix import Matrix

def detours(matrix: Matrix, sink: int, remaining: Array) -> Detours: ...
