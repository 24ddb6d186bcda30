"""Copies and casts of dense buffers."""

from typing import Any

import cupy

from ...api import Array
from ..runtime.launch import kernel


@kernel
def copy_into(target: Array, source: Array) -> Array:
    cupy.copyto(target, source, casting="unsafe")
    return target


@kernel
def copy(source: Array, dtype: Any = None) -> Array:
    # Unlike astype and copy, copyto is a plain memcpy where it can be.
    return copy_into(cupy.empty(source.shape, dtype or source.dtype), source)
