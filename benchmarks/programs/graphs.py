"""networkx round trip, PageRank, triangles, components, shortest paths, spectral clustering."""

import sys

import networkx as nx
import numpy as np
from scipy import sparse
from scipy.sparse import csgraph
from sklearn.cluster import SpectralClustering

DATA = sys.argv[1]
enron, road, cora = (sparse.load_npz(f"{DATA}/{name}.npz") for name in ("email_enron", "road_ne", "cora_graph"))

G = nx.from_scipy_sparse_array(enron)
rank = max(nx.pagerank(G).values())
A = nx.to_scipy_sparse_array(G)
P = sparse.diags_array(1 / A.sum(axis=1)) @ A
r = np.full(A.shape[0], 1 / A.shape[0])
for _ in range(100):
    r = 0.85 * (r @ P) + 0.15 / len(r)
triangles = (enron @ enron).multiply(enron).sum() / 6

components, _ = csgraph.connected_components(road, directed=False)
far = csgraph.dijkstra(road, indices=np.arange(3) * (road.shape[0] // 3))
tree = csgraph.minimum_spanning_tree(road)
hops = csgraph.shortest_path(enron, unweighted=True, indices=np.arange(50))

_, part = csgraph.connected_components(cora)
keep = part == np.bincount(part).argmax()
W = cora[keep][:, keep].astype(float)
labels = SpectralClustering(7, affinity="precomputed", random_state=0, assign_labels="cluster_qr").fit_predict(W)

print(
    f"graphs rank={rank:.6e} power={r.max():.6e} triangles={triangles:.0f} components={components}",
    f"far={far[np.isfinite(far)].sum():.0f} tree={tree.nnz} hops={hops[np.isfinite(hops)].sum():.0f}",
    f"clusters={np.sort(np.bincount(labels))}",
)
