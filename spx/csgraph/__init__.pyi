"""spx.csgraph as type checkers see it. A function with scipy's signature and a dense result has scipy-stubs' types."""

from scipy.sparse.csgraph import (
    NegativeCycleError,
    bellman_ford,
    breadth_first_order,
    connected_components,
    construct_dist_matrix,
    csgraph_masked_from_dense,
    csgraph_to_dense,
    csgraph_to_masked,
    depth_first_order,
    dijkstra,
    floyd_warshall,
    johnson,
    maximum_bipartite_matching,
    min_weight_full_bipartite_matching,
    reverse_cuthill_mckee,
    shortest_path,
    structural_rank,
    yen,
)

from .._stubs.graphs import (
    breadth_first_tree,
    csgraph_from_dense,
    csgraph_from_masked,
    depth_first_tree,
    laplacian,
    maximum_flow,
    minimum_spanning_tree,
    pagerank,
    reconstruct_path,
    triangles,
)

__all__ = [
    "NegativeCycleError", "bellman_ford", "breadth_first_order", "breadth_first_tree", "connected_components",
    "construct_dist_matrix", "csgraph_from_dense", "csgraph_from_masked", "csgraph_masked_from_dense",
    "csgraph_to_dense", "csgraph_to_masked", "depth_first_order", "depth_first_tree", "dijkstra", "floyd_warshall",
    "johnson", "laplacian", "maximum_bipartite_matching", "maximum_flow", "min_weight_full_bipartite_matching",
    "minimum_spanning_tree", "pagerank", "reconstruct_path", "reverse_cuthill_mckee", "shortest_path",
    "structural_rank", "triangles", "yen",
]  # fmt: skip
