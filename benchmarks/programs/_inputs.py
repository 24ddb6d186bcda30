"""Seeded stand-ins for the real matrices that the programs read, of about the same shapes and sizes."""

from pathlib import Path

import numpy as np
import scipy.sparse as sp

from ..families import matrix


def _undirected(A: sp.csr_array) -> sp.csr_array:
    upper = sp.triu(A, 1, format="csr")
    return sp.csr_array((upper + upper.T) != 0, dtype=float)


def _roads(rng: np.random.Generator, side: int = 1200) -> sp.csr_array:
    """A grid with a third of its streets missing."""
    nodes = np.arange(side * side, dtype=np.int32).reshape(side, side)
    starts, ends = np.r_[nodes[:, :-1].ravel(), nodes[:-1].ravel()], np.r_[nodes[:, 1:].ravel(), nodes[1:].ravel()]
    kept = rng.random(len(starts)) < 2 / 3
    lengths = rng.integers(1, 5000, kept.sum()).astype(float)
    A = sp.csr_array((lengths, (starts[kept], ends[kept])), shape=(nodes.size, nodes.size))
    return A + A.T


def _communities(rng: np.random.Generator, nodes: int = 2800, groups: int = 7) -> sp.csr_array:
    starts = rng.integers(nodes, size=4 * nodes, dtype=np.int32)
    within = (starts + groups * rng.integers(nodes, size=len(starts), dtype=np.int32)) % nodes
    ends = np.where(rng.random(len(starts)) < 0.95, within, rng.permutation(starts))
    A = sp.csr_array((np.ones(len(starts)), (starts, ends)), shape=(nodes, nodes))
    return _undirected(A + A.T)


def _counts(
    rng: np.random.Generator, shape: tuple[int, int], length: int, groups: int
) -> tuple[sp.csr_array, np.ndarray]:
    """Rows of Zipfian counts, where each group of rows prefers its own columns; and the groups."""
    m, n = shape
    labels = rng.integers(groups, size=m)
    ranks = (n ** rng.random((m, length))).astype(np.int32) - 1
    shifted = (ranks + (labels * (n // groups))[:, None]) % n
    columns = np.where(rng.random(ranks.shape) < 0.2, shifted, ranks).astype(np.int32).ravel()
    rows = np.arange(m, dtype=np.int32).repeat(length)
    return sp.csr_array((np.ones(rows.size, np.int64), (rows, columns)), shape=shape), labels


def write(folder: Path) -> None:
    rng = np.random.default_rng(0)
    news, topics = _counts(rng, (18_846, 5000), 110, 20)
    cells, types = _counts(rng, (2700, 13_714), 1900, 8)
    matrices = {"email_enron": _undirected(matrix("graph-370k")), "road_ne": _roads(rng), "news20": news}
    matrices |= {"cora_graph": _communities(rng), "pbmc3k": cells.astype(np.float32)}
    for name, A in matrices.items():
        sp.save_npz(folder / f"{name}.npz", A)
    np.save(folder / "news20.labels.npy", topics)
    np.save(folder / "pbmc3k.labels.npy", types)
