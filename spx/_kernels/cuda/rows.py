"""Launching the row reductions of rows.cuh."""

from collections.abc import Callable
from typing import Any

import cupy
import numpy as np

from .launch import BLOCK, blocks_for
from .tiles import Pattern

_CARRY_BYTES = 80  # for the widest: two complex128 values with their positions, and a row


def reduce_rows(
    reduce: Callable[..., None], finish: Callable[..., None], pattern: Pattern, reducer: tuple[Any, ...], *operands: Any
) -> None:
    tiles = pattern.tiles
    carries = cupy.empty(tiles * _CARRY_BYTES, np.uint8)
    reduce(tiles, pattern, reducer, carries, *operands)
    finish(blocks_for(tiles, BLOCK // 32), pattern, reducer, carries, tiles)
