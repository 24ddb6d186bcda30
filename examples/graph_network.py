"""A two-layer graph network in torch, which learns a weight for every edge.

    python examples/graph_network.py [graph.npz features.npz labels.npy]

Without files it makes a seeded graph of communities. It trains on the first 20 nodes of each class
and tests on the last 1,000 nodes, which for Cora is the Planetoid split.
"""

import sys
from typing import Any

import numpy as np
import torch
from torch.nn import functional

import spx
import spx.autodiff.torch


class GraphNetwork(torch.nn.Module):
    def __init__(self, graph: Any, features: int, classes: int, hidden: int = 16) -> None:
        super().__init__()
        self.graph = (graph + spx.eye_array(graph.shape[0])).tocsr()
        self.edges = torch.nn.Parameter(torch.zeros(self.graph.nnz))
        self.first = torch.nn.Parameter(torch.nn.init.xavier_uniform_(torch.empty(features, hidden)))
        self.second = torch.nn.Linear(hidden, classes, bias=False)

    def forward(self, features: Any) -> torch.Tensor:
        A = self.graph.with_data(self.edges.exp())
        scale = A.sum(axis=1, keepdims=True).rsqrt()
        features = features.with_data(functional.dropout(torch.from_numpy(features.data), training=self.training))
        hidden = torch.relu(scale * (A @ (scale * (features @ self.first))))
        return scale * (A @ (scale * self.second(functional.dropout(hidden, training=self.training))))


def communities(nodes: int = 1500, classes: int = 5) -> tuple[Any, Any, np.ndarray]:
    """Most edges, and some words, stay within a class."""
    rng, labels = np.random.default_rng(0), np.arange(nodes) % classes

    def links(width: int, count: int, loyalty: float) -> Any:
        rows, cols = np.arange(nodes).repeat(count), rng.integers(0, width, nodes * count)
        cols = np.where(rng.random(len(cols)) < loyalty, cols - cols % classes + labels[rows], cols)
        return spx.csr_array((np.ones(len(cols)), (rows, cols)), shape=(nodes, width))

    graph = links(nodes, 3, 0.8)
    return graph + graph.T, links(300, 15, 0.3), labels


def main(*paths: str) -> None:
    if len(paths) not in (0, 3):
        sys.exit(__doc__)
    graph, features, labels = (*map(spx.load_npz, paths[:2]), np.load(paths[2])) if paths else communities()
    graph, features = spx.asarray(graph), spx.asarray(features, dtype=np.float32)
    features = (features / features.sum(axis=1, keepdims=True)).tocsr()
    train = np.concatenate([np.flatnonzero(labels == label)[:20] for label in np.unique(labels)])
    targets = torch.from_numpy(labels.astype(np.int64))

    torch.manual_seed(0)
    model = GraphNetwork(graph, features.shape[1], int(labels.max()) + 1)
    optimizer = torch.optim.Adam(model.parameters(), lr=0.01, weight_decay=5e-4)
    for _ in range(200):
        optimizer.zero_grad()
        functional.cross_entropy(model(features)[train], targets[train]).backward()
        optimizer.step()
    right = model.eval()(features).argmax(dim=1) == targets
    weights = model.edges.detach().exp()
    print(f"edge weights from {weights.min():.2f} to {weights.max():.2f}")
    print(f"test accuracy {right[-1000:].float().mean():.3f}")


if __name__ == "__main__":
    main(*sys.argv[1:])
