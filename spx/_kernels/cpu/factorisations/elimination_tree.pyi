from ...api import Array
from ...groups.factorisations import Graph, Tree

def elimination_tree(graph: Graph, order: Array) -> Tree: ...
