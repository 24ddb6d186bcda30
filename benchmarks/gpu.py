"""The `operations` suite on a GPU, beside cupyx.scipy.sparse and torch.sparse, with the device's copy rate."""

from functools import cache
from importlib import import_module
from typing import Any

import numpy as np
import scipy.sparse

from . import operations
from .measure import Calls, best_time, weighted_sum
from .operations import Inputs, bytes_read

INPUTS = ["stencil-50M", "graph-50M", "text-50M", "cells-50M", "square-50k"]
BASELINE, TOLERANCE = "CuPy", 1e-4
__all__ = ["BASELINE", "INPUTS", "LIBRARIES", "TOLERANCE", "Inputs", "bandwidth", "bytes_read", "fingerprint"]
PEAK = None


def fingerprint(result: Any) -> float:
    """As in `measure`, but on the device."""
    cupy = import_module("cupy")
    if type(result).__module__ == "torch" and result.layout != import_module("torch").strided:
        result = result.to_sparse_coo()
        values, coords = cupy.asarray(result._values()), cupy.asarray(result._indices())
    elif hasattr(result, "tocoo"):
        result = (result.to_cupyx() if hasattr(result, "to_cupyx") else result).tocoo()
        values, coords = result.data, (result.row, result.col)
    else:
        values = cupy.asarray(result).ravel()
        return weighted_sum(values, cupy.arange(len(values)))
    return weighted_sum(values, coords[0].astype(np.int64) * result.shape[-1] + coords[1])


class OnDevice:
    """The same inputs, each moved on first use."""

    def __init__(self, given: Inputs, sparse: Any, dense: Any) -> None:
        self._given, self._sparse, self._dense = given, sparse, dense
        self.dense = cache(lambda *shape, **options: dense(given.dense(*shape, **options)))

    def _moved(self, value: Any) -> Any:
        if isinstance(value, tuple):
            return tuple(map(self._moved, value))
        return self._sparse(value) if scipy.sparse.issparse(value) else self._dense(value) if np.ndim(value) else value

    def __getattr__(self, name: str) -> Any:
        setattr(self, name, self._moved(getattr(self._given, name)))
        return getattr(self, name)


def finished(calls: Calls, synchronize: Any) -> Calls:
    def timed(call: Any) -> Any:
        return lambda: (call(), synchronize())[0]

    return {name: timed(call) for name, call in calls.items()}


def with_cupy_buffers(module: Any, given: Inputs) -> Calls:
    cupy = import_module("cupy")

    def sparse(A: Any) -> Any:
        return module.csr_array(tuple(map(cupy.asarray, (A.data, A.indices, A.indptr))), shape=A.shape)

    return finished(
        operations.scipy_like(module, OnDevice(given, sparse, cupy.asarray)), cupy.cuda.Device().synchronize
    )


def with_torch(given: Inputs) -> Calls:
    cuda = import_module("torch").cuda
    return finished(operations.with_torch(given, "cuda"), cuda.synchronize) if cuda.is_available() else {}


def bandwidth() -> float:
    """Bytes read and written each second by a copy on the device."""
    cupy = import_module("cupy")
    source, target = cupy.ones(2**27), cupy.empty(2**27)
    copy = finished({"": lambda: cupy.copyto(target, source)}, cupy.cuda.Device().synchronize)[""]
    return 2 * source.nbytes / best_time(copy)


LIBRARIES = {
    "spx": lambda given: with_cupy_buffers(import_module("spx"), given),
    "CuPy": lambda given: with_cupy_buffers(import_module("cupyx.scipy.sparse"), given),
    "torch": with_torch,
}
