from ...api import Array
from ...matrix import Matrix

def greatest_flow(arcs: Matrix, capacities: Matrix, source: int, sink: int) -> tuple[int, Array]: ...
