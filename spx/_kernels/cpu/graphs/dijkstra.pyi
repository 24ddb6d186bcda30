from ...api import Array
from ...groups.graphs import Paths
from ...matrix import Matrix

def dijkstra_paths(matrix: Matrix, sources: Array, limit: float, with_predecessors: bool) -> Paths: ...
