"""Kernels, and the choice of back end from the buffers at hand."""

from types import ModuleType

import numpy as np

from . import cpu
from .matrix import CANONICAL, SORTED, UNSORTED, Buffer, Matrix

__all__ = ["CANONICAL", "SORTED", "UNSORTED", "Buffer", "Matrix", "backend", "cpu"]


def backend(buffer: Buffer) -> ModuleType:
    """The kernels that can read `buffer`."""
    if isinstance(buffer, np.ndarray):
        return cpu
    raise TypeError(f"a sparse array's buffers must be NumPy arrays, not {type(buffer).__name__}")
