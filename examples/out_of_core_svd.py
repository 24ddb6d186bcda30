"""A truncated SVD of a matrix that is larger than the workers' memory, from row blocks on disk.

    python examples/out_of_core_svd.py [blocks] [entries in each] [memory limit of a worker, in MB]

Each pass reads every block again, multiplies it, and lets it go. By default 1.2 GB of seeded blocks
meet two workers of 400 MB.
"""

import sys
import tempfile
from pathlib import Path

import dask
import dask.array as da
import numpy as np
from distributed import Client, LocalCluster

import spx

COLUMNS, RANK, PASSES, ENTRIES_PER_ROW = 2000, 5, 4, 100


def write_block(path: Path, entries: int, seed: int) -> None:
    """Each row draws half of its columns from one of a few topics."""
    rng, rows = np.random.default_rng(seed), entries // ENTRIES_PER_ROW
    cols = rng.integers(0, COLUMNS, (rows, ENTRIES_PER_ROW), np.int32)
    cols[:, ::2] = cols[:, ::2] % 100 + 100 * rng.integers(0, RANK, (rows, 1), np.int32)
    indptr = np.arange(rows + 1, dtype=np.int32) * ENTRIES_PER_ROW
    spx.save_npz(path, spx.csr_array((rng.random(cols.size), cols.ravel(), indptr), shape=(rows, COLUMNS)), False)


def singular_values(X: da.Array, rank: int, passes: int) -> np.ndarray:
    """Subspace iteration on X.T @ X. A block meets both products in one task, so it is read once a pass."""
    W = np.random.default_rng(0).standard_normal((X.shape[1], 2 * rank))
    for _ in range(passes):
        Q = np.linalg.qr(W).Q
        parts = X.map_blocks(
            lambda A, Q=Q: (A.T @ (A @ Q))[None], new_axis=2, chunks=(1, *Q.shape), meta=np.empty((0, 0, 0))
        )
        W = parts.sum(axis=0).compute()
    return np.sqrt(np.linalg.eigvalsh(Q.T @ W)[::-1][:rank])


def main(blocks: int = 100, entries: int = 1_000_000, megabytes: int = 400) -> None:
    cluster = LocalCluster(
        n_workers=2, threads_per_worker=1, memory_limit=f"{megabytes}MB", host="127.0.0.1", dashboard_address=None
    )
    with tempfile.TemporaryDirectory() as folder, cluster, Client(cluster):
        paths = [Path(folder, f"{k}.npz") for k in range(blocks)]
        dask.compute(*(dask.delayed(write_block)(path, entries, k) for k, path in enumerate(paths)))
        shape, meta = (entries // ENTRIES_PER_ROW, COLUMNS), spx.csr_array((0, 0))
        X = da.concatenate([da.from_delayed(dask.delayed(spx.load_npz)(path), shape, meta=meta) for path in paths])
        size = sum(path.stat().st_size for path in paths) / 1e6
        print(f"{X.shape[0]:,} x {X.shape[1]:,}: {size:.0f} MB on disk, two workers of {megabytes} MB")
        print("singular values:", *singular_values(X, RANK, PASSES).round(2))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
