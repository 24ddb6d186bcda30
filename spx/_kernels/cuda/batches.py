"""Index arithmetic, and the slots of BCOO arrays."""

import math
from collections.abc import Sequence
from typing import Any

import cupy
import numpy as np

from ..matrix import Buffer
from .buffers import any_outside, index_dtype, kernel
from .buffers import owners as owners_of


@kernel
def reshape_coords(
    coords: Sequence[Buffer], shape: Sequence[int], new_shape: Sequence[int], wide: bool, modes: Any = None
) -> tuple[Buffer, ...]:
    if math.prod(shape) >= 2**63:
        raise ValueError(f"shape {tuple(shape)} has more elements than a 64-bit index can number")
    if len(coords) != len(shape) or any(c.shape != (len(coords[0]),) or c.dtype.kind not in "iub" for c in coords):
        raise ValueError(f"shape {tuple(shape)} needs one 1-D array of integers for each axis, all of one length")
    flat, targets = cupy.zeros(len(coords[0]), np.int64), []
    for axis, (indices, length) in enumerate(zip(coords, shape, strict=True)):
        indices, mode = indices.astype(np.int64), modes[axis] if modes and length else "raise"
        if mode not in ("wrap", "clip") and (mode != "raise" or any_outside(indices, length)):
            raise ValueError(f"an index is out of bounds for axis {axis} with size {length}, in mode {mode!r}")
        flat = flat * length + (indices % length if mode == "wrap" else indices.clip(0, max(length - 1, 0)))
    for length in reversed(new_shape):
        targets.append((flat % max(length, 1)).astype(index_dtype(wide)))
        flat //= max(length, 1)
    return tuple(reversed(targets))


def fold_slots(
    indices: Buffer, owners: np.ndarray, lengths: tuple[int, ...], weights: np.ndarray, offsets: np.ndarray, wide: bool
) -> tuple[Buffer, Buffer | None]:
    with indices.device:
        if indices.size and (least := int(indices.min())) < 0:
            raise ValueError(f"indices must not be negative, but one is {least}")
        slots = indices[cupy.asarray(owners)].astype(np.int64)
        flat = cupy.asarray(offsets)[:, :, None] + cupy.zeros(indices.shape[1], np.int64)
        for axis in range(len(lengths)):
            flat += cupy.asarray(weights[:, axis])[:, None, None] * slots[..., axis]
        flat = flat.reshape(len(weights), math.prod(slots.shape[:2])).astype(index_dtype(wide))
        live = cupy.flatnonzero((slots < cupy.asarray(lengths, np.int64)).all(axis=2))
        return (flat, None) if len(live) == flat.shape[1] else (flat[:, live], live)


@kernel
def pad_rows(indptr: Buffer, blocks: Buffer, fill: int, out: Buffer) -> None:
    batches = owners_of(indptr, len(blocks))
    out[...] = fill
    out[batches, cupy.arange(len(blocks)) - indptr[batches]] = blocks.astype(out.dtype, copy=False)
