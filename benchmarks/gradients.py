"""A sparse product forwards and backwards: the gradients of sum((A @ X) * W) for A's values and for X."""

import argparse
from importlib import import_module
from typing import Any

import numpy as np

from .families import matrix
from .measure import Calls, resident_peak

INPUTS = ["stencil-1M", "graph-1M", "text-1M", "cells-1M", "graph-10k"]
BASELINE, TOLERANCE, PEAK = "JAX", 1e-4, resident_peak
NAMES = "with spx.autodiff", "with torch", "with jax.jit"


class Inputs:
    def __init__(self, name: str, options: argparse.Namespace) -> None:
        self.A = matrix(name).real.astype(np.float32)
        self.W, self.X = (np.random.default_rng(0).random((length, 32), np.float32) for length in self.A.shape)

    def __str__(self) -> str:
        return f"{self.A.shape[0]:,} x {self.A.shape[1]:,}, {self.A.nnz:,} entries of float32, 32 columns"


def in_torch(given: Inputs, product: Any, parameter: Any) -> Any:
    torch = import_module("torch")
    X, W = torch.from_numpy(given.X).requires_grad_(), torch.from_numpy(given.W)

    def call() -> tuple[Any, Any]:
        by_values, by_X = torch.autograd.grad(product(parameter, X), (parameter, X), W)
        return by_values.values() if by_values.is_sparse_csr else by_values, by_X

    return call


def in_jax(given: Inputs, product: Any) -> Any:
    jax = import_module("jax")
    compiled = jax.jit(lambda values, X, W: jax.vjp(product, values, X)[1](W))
    arguments = [jax.numpy.asarray(x) for x in (given.A.data, given.X, given.W)]
    return lambda: jax.block_until_ready(compiled(*arguments))


def with_spx(given: Inputs) -> Calls:
    spx = import_module("spx")
    A = spx.asarray(given.A)

    def product(values: Any, X: Any) -> Any:
        return A.with_data(values) @ X

    calls = [lambda: spx.autodiff.vjp(product, A.data, given.X)[1](given.W)]
    calls.append(in_torch(given, product, import_module("spx.autodiff.torch").torch.tensor(A.data).requires_grad_()))
    import_module("spx.autodiff.jax")
    return dict(zip(NAMES, [*calls, in_jax(given, product)], strict=True))


def with_torch(given: Inputs) -> Calls:
    torch, A = import_module("torch"), given.A
    tensor = torch.sparse_csr_tensor(*map(torch.from_numpy, (A.indptr, A.indices, A.data)), A.shape)
    return dict.fromkeys(NAMES, in_torch(given, torch.sparse.mm, tensor.requires_grad_()))


def with_jax(given: Inputs) -> Calls:
    sparse, indices = import_module("jax.experimental.sparse"), np.stack(given.A.tocoo().coords, axis=1)
    options = {"shape": given.A.shape, "indices_sorted": True, "unique_indices": True}
    return dict.fromkeys(NAMES, in_jax(given, lambda values, X: sparse.BCOO((values, indices), **options) @ X))


LIBRARIES = {"spx": with_spx, "JAX": with_jax, "torch": with_torch}
