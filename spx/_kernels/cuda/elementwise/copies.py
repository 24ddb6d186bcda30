"""Copies and casts of dense buffers."""

from typing import Any

import cupy

from ...matrix import Buffer
from ..runtime.launch import kernel


@kernel
def copy_into(target: Buffer, source: Buffer) -> Buffer:
    cupy.copyto(target, source, casting="unsafe")
    return target


@kernel
def copy(source: Buffer, dtype: Any = None) -> Buffer:
    # Unlike astype and copy, copyto is a plain memcpy where it can be.
    return copy_into(cupy.empty(source.shape, dtype or source.dtype), source)
