"""Graph algorithms, with the names and signatures of `scipy.sparse.csgraph`."""

from scipy.sparse.csgraph import NegativeCycleError

from ._delegated import delegated

__all__ = [
    "NegativeCycleError",
    "bellman_ford",
    "breadth_first_order",
    "breadth_first_tree",
    "connected_components",
    "construct_dist_matrix",
    "csgraph_from_dense",
    "csgraph_from_masked",
    "csgraph_masked_from_dense",
    "csgraph_to_dense",
    "csgraph_to_masked",
    "depth_first_order",
    "depth_first_tree",
    "dijkstra",
    "floyd_warshall",
    "johnson",
    "laplacian",
    "maximum_bipartite_matching",
    "maximum_flow",
    "min_weight_full_bipartite_matching",
    "minimum_spanning_tree",
    "reconstruct_path",
    "reverse_cuthill_mckee",
    "shortest_path",
    "structural_rank",
    "yen",
]

bellman_ford = delegated("bellman_ford")
breadth_first_order = delegated("breadth_first_order")
breadth_first_tree = delegated("breadth_first_tree")
connected_components = delegated("connected_components")
construct_dist_matrix = delegated("construct_dist_matrix")
csgraph_from_dense = delegated("csgraph_from_dense")
csgraph_from_masked = delegated("csgraph_from_masked")
csgraph_masked_from_dense = delegated("csgraph_masked_from_dense")
csgraph_to_dense = delegated("csgraph_to_dense")
csgraph_to_masked = delegated("csgraph_to_masked")
depth_first_order = delegated("depth_first_order")
depth_first_tree = delegated("depth_first_tree")
dijkstra = delegated("dijkstra")
floyd_warshall = delegated("floyd_warshall")
johnson = delegated("johnson")
laplacian = delegated("laplacian")
maximum_bipartite_matching = delegated("maximum_bipartite_matching")
maximum_flow = delegated("maximum_flow")
min_weight_full_bipartite_matching = delegated("min_weight_full_bipartite_matching")
minimum_spanning_tree = delegated("minimum_spanning_tree")
reconstruct_path = delegated("reconstruct_path")
reverse_cuthill_mckee = delegated("reverse_cuthill_mckee")
shortest_path = delegated("shortest_path")
structural_rank = delegated("structural_rank")
yen = delegated("yen")
