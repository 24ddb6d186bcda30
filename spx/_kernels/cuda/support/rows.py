"""Launching the row reductions of rows.cuh."""

from collections.abc import Callable
from typing import Any

import cupy

from ..runtime.launch import blocks_for
from .tiles import Pattern

_CARRY_BYTES = 80  # for the widest: two complex128 values with their positions, and a row


def reduce_rows(
    reduce: Callable[..., None], finish: Callable[..., None], pattern: Pattern, reducer: tuple[Any, ...], *operands: Any
) -> None:
    tiles = pattern.tiles
    carries = cupy.cuda.alloc(tiles * _CARRY_BYTES)
    reduce(tiles, pattern, reducer, carries.ptr, *operands)
    finish(blocks_for(tiles), pattern, reducer, carries.ptr, tiles)
