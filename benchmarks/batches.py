"""The BCOO primitives beside jitted JAX and torch, and index arithmetic beside NumPy."""

import argparse
from functools import partial
from importlib import import_module
from typing import Any

import numpy as np

from .measure import Calls

# Batches x rows x entries in each.
INPUTS = ["32x1000x20000-sorted", "32x1000x20000-shuffled", "4096x48x100-sorted", "4096x48x100-shuffled"]
BASELINE, TOLERANCE = "JAX", 1e-4
NUMBERS = ((2,), (1,)), ((0,), (0,))


class Inputs:
    def __init__(self, name: str, options: argparse.Namespace) -> None:
        sizes, _, order = name.partition("-")
        (batches, n, nse), rng = map(int, sizes.split("x")), np.random.default_rng(0)
        cells = np.array([rng.choice(n * n, nse, replace=False) for _ in range(batches)], np.int32)
        self.sorted, self.shape = order == "sorted", (batches, n, n)
        self.indices = np.stack(np.divmod(np.sort(cells) if self.sorted else cells, n), axis=-1)
        self.data, self.X = rng.random((batches, nse), np.float32) + 1, rng.random((batches, n, 32), np.float32)
        self.coords = np.arange(batches).repeat(nse), *self.indices.reshape(-1, 2).T.astype(np.int64, order="C")

    def __str__(self) -> str:
        return f"{self.shape}, {self.data.size:,} entries of float32"

    def dense(self) -> np.ndarray:
        dense = np.zeros(self.shape, np.float32)
        dense[self.coords] = self.data.ravel()
        return dense


def jax_like(module: Any, cls: Any, given: Inputs, prepare: Any, place: Any) -> Calls:
    flags = {"indices_sorted": given.sorted, "unique_indices": given.sorted}
    A = cls((place(given.data), place(given.indices)), shape=given.shape, **flags)
    X, x, dense, nse = place(given.X), place(given.X[..., 0].copy()), place(given.dense()), given.data.shape[1]
    product = partial(module.bcoo_dot_general, dimension_numbers=NUMBERS)
    return {
        "dot_general": prepare(product, A, X),
        "dot_general, vectors": prepare(product, A, x),
        "todense": prepare(module.bcoo_todense, A),
        "fromdense": prepare(partial(module.bcoo_fromdense, nse=nse, n_batch=1), dense),
        "extract": prepare(module.bcoo_extract, A, dense),
        "sum_duplicates": prepare(partial(module.bcoo_sum_duplicates, nse=nse), A),
    }


def index_arithmetic(module: Any, given: Inputs) -> Calls:
    flat = np.ravel_multi_index(given.coords, given.shape)
    return {
        "ravel_multi_index": lambda: module.ravel_multi_index(given.coords, given.shape),
        "unravel_index": lambda: module.unravel_index(flat, given.shape),
    }


def with_spx(given: Inputs) -> Calls:
    spx = import_module("spx")
    return jax_like(spx, spx.bcoo_array, given, partial, np.asarray) | index_arithmetic(spx, given)


def with_jax(given: Inputs) -> Calls:
    jax, sparse = import_module("jax"), import_module("jax.experimental.sparse")

    def prepare(function: Any, *arguments: Any) -> Any:
        compiled = jax.jit(function)
        return lambda: jax.block_until_ready(compiled(*arguments))

    return jax_like(sparse, sparse.BCOO, given, prepare, jax.numpy.asarray)


def with_torch(given: Inputs) -> Calls:
    torch = import_module("torch")
    X, dense, values = map(torch.from_numpy, (given.X, given.dense(), given.data.ravel()))
    make = partial(torch.sparse_coo_tensor, torch.from_numpy(np.array(given.coords)), values, given.shape)
    A = make(is_coalesced=given.sorted)
    return {
        "dot_general": lambda: torch.bmm(A, X),
        "todense": A.to_dense,
        "fromdense": dense.to_sparse,
        "extract": lambda: dense.sparse_mask(A),
        "sum_duplicates": lambda: make().coalesce(),
    }


LIBRARIES = {"spx": with_spx, "JAX": with_jax, "torch": with_torch, "NumPy": partial(index_arithmetic, np)}
