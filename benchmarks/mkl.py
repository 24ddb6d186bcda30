"""MKL at its best: a handle that is kept, hinted and optimised before the timing starts."""

import ctypes
from functools import cache
from importlib import metadata
from typing import Any

import numpy as np
import scipy.sparse

PLAIN, TRANSPOSED, ROW_MAJOR, GENERAL, EXPECTED_CALLS = 10, 11, 101, 20, 10_000


class Description(ctypes.Structure):
    _fields_ = (("type", ctypes.c_int), ("mode", ctypes.c_int), ("diag", ctypes.c_int))


def path() -> str:
    return str(next(file.locate() for file in metadata.files("mkl") if "libmkl_rt" in file.name))


@cache
def runtime() -> ctypes.CDLL:
    return ctypes.CDLL(path())


def call(name: str, *arguments: Any) -> None:
    pointers = [ctypes.c_void_p(x.ctypes.data) if isinstance(x, np.ndarray) else x for x in arguments]
    if status := getattr(runtime(), f"mkl_sparse_{name}")(*pointers):
        raise RuntimeError(f"mkl_sparse_{name} returned {status}")


class Handle:
    """One of MKL's matrices. A result stays in MKL's memory, as GraphBLAS's and torch's stay in theirs."""

    def __init__(self, dtype: np.dtype) -> None:
        self.letter, self.scalar = {"d": ("d", ctypes.c_double), "f": ("s", ctypes.c_float)}[dtype.char]
        self.dtype, self.handle = dtype, ctypes.c_void_p()

    def __del__(self) -> None:
        if getattr(self, "handle", None):
            call("destroy", self.handle)

    def __matmul__(self, other: "Handle") -> "Handle":
        product = Handle(self.dtype)
        call("spmm", PLAIN, self.handle, other.handle, ctypes.byref(product.handle))
        return product

    def to_scipy(self) -> scipy.sparse.csr_array:
        base, m, n = (ctypes.c_int() for _ in range(3))
        starts, ends, indices = (ctypes.POINTER(ctypes.c_int)() for _ in range(3))
        data = ctypes.POINTER(self.scalar)()
        call(f"{self.letter}_export_csr", self.handle, *map(ctypes.byref, (base, m, n, starts, ends, indices, data)))
        indptr = np.append(starts[0], np.ctypeslib.as_array(ends, (m.value,)))
        entries = [np.ctypeslib.as_array(buffer, (indptr[-1],)) for buffer in (data, indices)]
        return scipy.sparse.csr_array((*entries, indptr), shape=(m.value, n.value), copy=True)


class Csr(Handle):
    """A handle on the buffers of a real CSR array."""

    def __init__(self, A: scipy.sparse.csr_array) -> None:
        super().__init__(A.dtype)
        self.buffers = indptr, indices, data = *(np.asarray(x, np.int32) for x in (A.indptr, A.indices)), A.data
        call(f"{self.letter}_create_csr", ctypes.byref(self.handle), 0, *A.shape, indptr, indptr[1:], indices, data)


class Plan(Csr):
    """A @ X or A.T @ X, for an X of `width` columns."""

    def __init__(self, A: scipy.sparse.csr_array, width: int, transposed: bool) -> None:
        super().__init__(A)
        self.general = Description(GENERAL, 0, 0)
        self.operation, self.height = TRANSPOSED if transposed else PLAIN, A.shape[transposed]
        hint = ("set_mv_hint",) if width == 1 else ("set_mm_hint", ROW_MAJOR, width)
        call(hint[0], self.handle, self.operation, self.general, *hint[1:], EXPECTED_CALLS)
        call("optimize", self.handle)

    def __call__(self, X: np.ndarray) -> np.ndarray:
        Y, zero = np.empty((self.height, *X.shape[1:]), X.dtype), self.scalar(0)
        head = self.operation, self.scalar(1), self.handle, self.general
        if X.ndim == 1:
            call(f"{self.letter}_mv", *head, X, zero, Y)
        else:
            call(f"{self.letter}_mm", *head, ROW_MAJOR, X, X.shape[1], X.shape[1], zero, Y, X.shape[1])
        return Y
