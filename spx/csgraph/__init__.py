"""Graph algorithms, with the names and signatures of `scipy.sparse.csgraph`, and `pagerank` and `triangles`.

A graph of n nodes is an n x n array whose entry (i, j) is the weight of the edge from i to j. In a sparse array every
stored entry is an edge, even a zero. In a dense one, zero, infinity and NaN mean that there is no edge, and in a
masked one the mask says so.
"""

from scipy.sparse.csgraph import NegativeCycleError

from ._analysis import pagerank, triangles
from ._components import connected_components, minimum_spanning_tree
from ._conversions import (
    csgraph_from_dense,
    csgraph_from_masked,
    csgraph_masked_from_dense,
    csgraph_to_dense,
    csgraph_to_masked,
)
from ._flow import maximum_flow
from ._laplacian import laplacian
from ._matching import maximum_bipartite_matching, min_weight_full_bipartite_matching, structural_rank
from ._predecessors import construct_dist_matrix, reconstruct_path
from ._shortest_paths import bellman_ford, dijkstra, floyd_warshall, johnson, shortest_path
from ._traversal import (
    breadth_first_order,
    breadth_first_tree,
    depth_first_order,
    depth_first_tree,
    reverse_cuthill_mckee,
)
from ._yen import yen

__all__ = [
    "NegativeCycleError", "bellman_ford", "breadth_first_order", "breadth_first_tree", "connected_components",
    "construct_dist_matrix", "csgraph_from_dense", "csgraph_from_masked", "csgraph_masked_from_dense",
    "csgraph_to_dense", "csgraph_to_masked", "depth_first_order", "depth_first_tree", "dijkstra", "floyd_warshall",
    "johnson", "laplacian", "maximum_bipartite_matching", "maximum_flow", "min_weight_full_bipartite_matching",
    "minimum_spanning_tree", "pagerank", "reconstruct_path", "reverse_cuthill_mckee", "shortest_path",
    "structural_rank", "triangles", "yen",
]  # fmt: skip

for _name in __all__[1:]:
    globals()[_name].__module__ = __name__  # pickles name a function by its module
