"""MKL at its best: a handle that is kept, hinted and optimised before the timing starts."""

import ctypes
import os
from collections.abc import Callable
from functools import cache
from importlib import import_module, metadata
from typing import Any

import numpy as np

PLAIN, TRANSPOSED, ROW_MAJOR, GENERAL, EXPECTED_CALLS = 10, 11, 101, 20, 10_000


class Description(ctypes.Structure):
    _fields_ = (("type", ctypes.c_int), ("mode", ctypes.c_int), ("diag", ctypes.c_int))


@cache
def runtime() -> ctypes.CDLL:
    path = next(file.locate() for file in metadata.files("mkl") if "libmkl_rt" in file.name)
    os.environ["MKL_RT"] = str(path)
    return ctypes.CDLL(str(path))


def load() -> Callable[[Any, Any], Any]:
    """Load MKL, and return its product of two sparse matrices."""
    runtime()
    return import_module("sparse_dot_mkl").dot_product_mkl


def call(name: str, *arguments: Any) -> None:
    pointers = [ctypes.c_void_p(x.ctypes.data) if isinstance(x, np.ndarray) else x for x in arguments]
    if status := getattr(runtime(), f"mkl_sparse_{name}")(*pointers):
        raise RuntimeError(f"mkl_sparse_{name} returned {status}")


class Plan:
    """A @ X or A.T @ X, for a real CSR array and an X of `width` columns."""

    def __init__(self, A: Any, width: int, transposed: bool) -> None:
        self.letter, self.scalar = {"d": ("d", ctypes.c_double), "f": ("s", ctypes.c_float)}[A.dtype.char]
        self.buffers = indptr, indices, data = *(np.asarray(x, np.int32) for x in (A.indptr, A.indices)), A.data
        self.handle, self.general = ctypes.c_void_p(), Description(GENERAL, 0, 0)
        self.operation, self.height = TRANSPOSED if transposed else PLAIN, A.shape[transposed]
        call(f"{self.letter}_create_csr", ctypes.byref(self.handle), 0, *A.shape, indptr, indptr[1:], indices, data)
        hint = ("set_mv_hint",) if width == 1 else ("set_mm_hint", ROW_MAJOR, width)
        call(hint[0], self.handle, self.operation, self.general, *hint[1:], EXPECTED_CALLS)
        call("optimize", self.handle)

    def __del__(self) -> None:
        call("destroy", self.handle)

    def __call__(self, X: np.ndarray) -> np.ndarray:
        Y, zero = np.empty((self.height, *X.shape[1:]), X.dtype), self.scalar(0)
        head = self.operation, self.scalar(1), self.handle, self.general
        if X.ndim == 1:
            call(f"{self.letter}_mv", *head, X, zero, Y)
        else:
            call(f"{self.letter}_mm", *head, ROW_MAJOR, X, X.shape[1], X.shape[1], zero, Y, X.shape[1])
        return Y
