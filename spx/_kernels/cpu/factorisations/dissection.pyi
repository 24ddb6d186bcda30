from ...groups.factorisations import Graph
from ...matrix import Buffer

def dissect(graph: Graph, leaf: int) -> Buffer: ...
