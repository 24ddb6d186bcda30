from ...api import Array
from ...groups.graphs import Paths
from ...matrix import Matrix

def bellman_ford_paths(matrix: Matrix, sources: Array, limit: float, with_predecessors: bool) -> Paths | None: ...
