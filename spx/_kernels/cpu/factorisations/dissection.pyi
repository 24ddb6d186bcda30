from ...api import Array
from ...groups.factorisations import Graph

def dissect(graph: Graph, leaf: int) -> Array: ...
