from ...groups.factorisations import Graph, Tree
from ...matrix import Buffer

def elimination_tree(graph: Graph, order: Buffer) -> Tree: ...
