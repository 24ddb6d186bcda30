from ...groups.graphs import Paths
from ...matrix import Buffer, Matrix

def bellman_ford_paths(matrix: Matrix, sources: Buffer, limit: float, with_predecessors: bool) -> Paths | None: ...
