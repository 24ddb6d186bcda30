"""Timing one library's calls, in a process of its own."""

import argparse
import ctypes
import platform
import re
import time
import tracemalloc
import warnings
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse

Calls = dict[str, Callable[[], Any]]
BUDGET = 0.2  # seconds for each call's repeats


class Measurement(NamedTuple):
    seconds: float
    peak_bytes: int  # 0 if not measured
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
            return result.detach().numpy()
        result = result.to_sparse_coo()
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
    return weighted_sum(values, places)


def weighted_sum(values: Any, places: Any) -> float:
    return float(abs((values * (1.0 + places % 101)).sum()))


def size_of(result: Any) -> int:
    if scipy.sparse.issparse(result):
        names = [name for name in ("indices", "indptr", "offsets") if hasattr(result, name)]
        indices = result.coords if result.format == "coo" else [getattr(result, name) for name in names]
        return sum(buffer.nbytes for buffer in (result.data, *indices))
    return getattr(result, "nbytes", 0) if type(result).__name__ in ("ndarray", "matrix") else 0


def allocated_peak(call: Callable[[], Any], library: str) -> int:
    """The most that NumPy held for a call, touched or not. Other libraries allocate by themselves."""
    if library not in ("spx", "scipy"):
        return 0
    tracemalloc.start()
    call()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def resident_peak(call: Callable[[], Any], library: str) -> int:
    """How far a call raises the process's resident memory, on Linux with glibc."""
    if platform.libc_ver()[0] != "glibc":
        return 0

    def high_water() -> int:
        return 1024 * int(re.findall(r"VmHWM:\s+(\d+)", Path("/proc/self/status").read_text())[0])

    ctypes.CDLL(None).malloc_trim(0)
    Path("/proc/self/clear_refs").write_text("5")
    before = high_water()
    call()
    return high_water() - before


def measure(suite: str, library: str, inputs: Any, options: argparse.Namespace) -> dict[str, Measurement]:
    warnings.simplefilter("ignore")
    try:
        module = import_module(f"benchmarks.{suite}")
        calls = module.LIBRARIES[library](inputs)
    except ImportError:
        if library == "spx":
            raise
        return {}
    if library == "spx" and options.no_spare:
        import_module("spx").set_spare_memory(0)
    found = {}
    for name in filter(re.compile(options.only).search, calls):
        try:
            result = calls[name]()
        except Exception as error:
            if library == "spx":
                raise
            print(f"  {library} is not in the race for {name}: {repr(error)[:70]}")
            continue
        summary = size_of(result), getattr(module, "fingerprint", fingerprint)(result)
        del result
        seconds = best_time(calls[name])
        if library == "spx":  # so that the peak counts what would be reused
            spx = import_module("spx")
            spx.set_spare_memory(spx.set_spare_memory(0))
        gauge = getattr(module, "PEAK", allocated_peak)
        peak = gauge(calls[name], library) if gauge and seconds < 2 else 0
        found[name] = Measurement(seconds, peak, *summary)
    return found
