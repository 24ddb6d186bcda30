"""Timing one library's calls, in a process of its own."""

import re
import time
import tracemalloc
import warnings
from collections.abc import Callable
from importlib import import_module
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse

Calls = dict[str, Callable[[], Any]]
BUDGET = 0.2  # seconds for each call's repeats


class Measurement(NamedTuple):
    seconds: float
    peak_bytes: int  # of NumPy's allocations
    result_bytes: int
    fingerprint: float


def best_time(call: Callable[[], Any]) -> float:
    best, batch, runs, deadline = np.inf, 1, 0, time.perf_counter() + BUDGET
    while runs < (3 if best < 1 else 1) or time.perf_counter() < deadline:
        start = time.perf_counter()
        for _ in range(batch):
            call()
        best = min(best, (time.perf_counter() - start) / batch)
        batch, runs = int(1e-3 / best) + 1, runs + 1
    return best


def as_host(result: Any) -> Any:
    """Any library's result as a NumPy or scipy array."""
    library = type(result).__module__.partition(".")[0]
    if library == "graphblas":
        return result.to_dense(0) if result.ndim == 1 else import_module("graphblas").io.to_scipy_sparse(result)
    if library == "torch":
        if result.layout == import_module("torch").strided:
            return result.detach().cpu().numpy()
        result = result.cpu().to_sparse_coo()
        return scipy.sparse.coo_array((result._values().numpy(), result._indices().numpy()), shape=result.shape)
    if hasattr(result, "n_batch"):
        return result.todense()
    return result.to_scipy() if hasattr(result, "to_scipy") else result


def fingerprint(result: Any) -> float:
    """A weighted sum of the elements, which tells where each stands."""
    if isinstance(result, tuple):
        return sum(map(fingerprint, result))
    result = as_host(result)
    if scipy.sparse.issparse(result):
        result = result.tocoo()
        values, places = result.data, np.ravel_multi_index(result.coords, result.shape)
    else:
        values = np.asarray(result).ravel()
        places = np.arange(len(values))
    return float(np.abs(np.sum(values * (1.0 + places % 101))))


def size_of(result: Any) -> int:
    if scipy.sparse.issparse(result):
        indices = result.coords if result.format == "coo" else (result.indices, result.indptr)
        return sum(buffer.nbytes for buffer in (result.data, *indices))
    return result.nbytes if isinstance(result, np.ndarray) else 0


def measure(suite: str, library: str, inputs: Any, only: str) -> dict[str, Measurement]:
    warnings.simplefilter("ignore")
    try:
        calls = import_module(f"benchmarks.{suite}").LIBRARIES[library](inputs)
    except ImportError:
        return {}
    found = {}
    for name in filter(re.compile(only).search, calls):
        try:
            result = calls[name]()
        except Exception:
            if library == "spx":
                raise
            continue  # a peer that refuses this input is not in the race
        summary = size_of(result), fingerprint(result)
        del result
        seconds = best_time(calls[name])
        if library == "spx":
            import_module("spx._kernels.cpu.buffers").release_workspace()
        tracemalloc.start()
        if library in ("spx", "scipy") and seconds < 2:
            calls[name]()
        found[name] = Measurement(seconds, tracemalloc.get_traced_memory()[1], *summary)
        tracemalloc.stop()
    return found
