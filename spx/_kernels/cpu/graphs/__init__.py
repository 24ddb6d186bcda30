"""The kernels of `groups.graphs`."""

# ruff: noqa: E402
from ..runtime import builds

builds.load("graphs.floyd_warshall")

from .adjacency import both_ways, edge_ends, is_symmetric, lightest_edges
from .assignment import cheapest_assignment
from .bellman_ford import bellman_ford_paths
from .breadth_first import breadth_first_order, cuthill_mckee_order, hop_paths
from .depth_first import depth_first_order, strong_components
from .dijkstra import dijkstra_paths
from .flow import greatest_flow
from .floyd_warshall import close_paths
from .matching import maximum_matching
from .pagerank import stationary_ranks
from .path_trees import path_lengths, tree_roots, tree_weights
from .triangles import count_triangles
from .union_find import spanning_forest, weak_components
from .yen import detours
