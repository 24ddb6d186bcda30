"""Cutting a matrix into the tiles of tiles.cuh, and adding up what they count."""

from collections.abc import Callable
from typing import Any, NamedTuple

import cupy
import numpy as np

from ...matrix import Buffer, Matrix
from ...tuning import FEW_COUNTS, FEW_TILES
from ..runtime.launch import TILE, Template, blocks_for, mailbox

_find_cuts = Template("", "find_cuts<Pattern<{}>>")
_tile_sums = Template("support/scan.cu", "tile_sums<{}>")
_running_sums = Template("support/scan.cu", "running_sums<{}>")


class Pattern(NamedTuple):
    indptr: Buffer | None
    rows: Buffer | None
    cols: Buffer | None
    m: int
    n: int
    room: int  # the length of the buffers
    cuts: Buffer | None
    report: int

    @property
    def tiles(self) -> int:
        return blocks_for(self.room if self.indptr is None else self.room + self.m, TILE)


def with_cuts(path: Any, find_cuts: Template = _find_cuts) -> Any:
    if path.tiles <= FEW_TILES:
        return path
    cuts = cupy.empty((path.tiles + 1, 3), np.int64)
    find_cuts[next(x for x in path[:3] if x is not None).dtype](blocks_for(len(cuts)), path, len(cuts), cuts)
    return path._replace(cuts=cuts)


def tiled(M: Matrix, columns: bool = True) -> Pattern:
    """A matrix that has passed `peek`. A kernel then reads and checks its `columns` only if asked."""
    cols = M.cols if columns else None
    return with_cuts(Pattern(M.indptr, M.rows, cols, int(M.m), int(M.n), len(M.cols), None, mailbox.address))


def tiled_ranges(offsets: Buffer, total: int) -> Pattern:
    """Ranges laid end to end, as the rows of a matrix with no columns."""
    return with_cuts(Pattern(offsets, None, None, len(offsets) - 1, 0, total, None, 0))


def running_sums(counts: Buffer, report: int = 0) -> Buffer:
    """0, and then the cumulative sums in int64. The last is the report's `total`."""
    sums, bases = cupy.empty(len(counts) + 1, np.int64), None
    tiles = blocks_for(len(sums), TILE)
    if len(counts) > FEW_COUNTS:
        _tile_sums[counts.dtype](tiles, counts, len(counts), totals := cupy.empty(tiles, np.int64))
        bases = running_sums(totals)
    _running_sums[counts.dtype](tiles, counts, len(counts), bases, sums, report)
    return sums


def count_then_fill(
    run: Callable[[Any, tuple[Buffer | None, ...]], None], path: Any, allocate: Callable[[], Matrix]
) -> Matrix:
    """Run a kernel that takes an Output twice. `allocate` must wait for the report, and make room for its total."""
    run(path, (counts := cupy.empty(path.tiles, np.int32), None, None, None, None, None))
    offsets = running_sums(counts, mailbox.address)
    result = allocate()
    run(path._replace(report=0), (None, offsets, *result[:4]))
    return result
