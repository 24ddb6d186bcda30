"""Kernels, and the choice of back end from the buffers at hand."""

from functools import cache

import numpy as np

from . import cpu
from .api import Backend
from .devices import Device, device_of, is_device, move, same_device, to_host
from .matrix import CANONICAL, SORTED, UNSORTED, Buffer, Matrix, is_huge

__all__ = [
    "CANONICAL", "SORTED", "UNSORTED", "Buffer", "Device", "Matrix", "backend", "cpu", "device_of", "is_device",
    "is_huge", "move", "same_device", "to_host",
]  # fmt: skip


@cache
def _cuda() -> Backend:
    from . import cuda  # it imports CuPy

    return cuda


def backend(buffer: Buffer) -> Backend:
    """The kernels that can read `buffer`."""
    if isinstance(buffer, np.ndarray):
        return cpu
    if is_device(buffer):
        return _cuda()
    raise TypeError(f"a sparse array's buffers must be NumPy or CuPy arrays, not {type(buffer).__name__}")
