"""Index arithmetic, and the slots of BCOO arrays."""

import math
from collections.abc import Sequence
from typing import Any

import cupy
import numpy as np

from ..matrix import Buffer, Matrix
from .buffers import INT64, expand, index_dtype, plain
from .launch import PREAMBLE, kernel, mailbox, wait

_MODES = "raise", "wrap", "clip"

# flat = flat * length + index. An index out of range reports its axis, counted from 1, unless the mode mends it.
_fold_axis = cupy.ElementwiseKernel(
    "I index, int64 length, int64 mode, int64 axis, uint64 report",
    "int64 flat",
    """
    Size k = index;
    if (outside(k, length)) {
      if (mode == 0) tell((Size*)report, DAMAGED, axis + 1);
      k = mode == 1 ? (k % length + length) % length : k < 0 ? 0 : length - 1;
    }
    flat = axis ? flat * length + k : k;
    """,
    "spx_fold_axis",
    preamble=PREAMBLE,
)
_split_axis = cupy.ElementwiseKernel(
    "int64 length", "int64 flat, I index", "index = flat % length, flat /= length", "spx_split_axis"
)

# flat[g, i] = offsets[g, batch] + weights[g] . indices[owners[batch], s], for slot i, which is slot s of a batch.
_fold_slots = cupy.ElementwiseKernel(
    "raw I indices, raw int64 owners, raw int64 lengths, raw int64 weights, raw int64 offsets, "
    "int64 batches, int64 nse, int64 axes, int64 groups, uint64 report",
    "raw F flat, bool live",
    """
    Size batch = i / nse, first = (owners[batch] * nse + i % nse) * axes;
    live = true;
    for (Size k = 0; k < axes; k++) {
      if (indices[first + k] < 0) tell((Size*)report, DAMAGED);
      live &= !outside(indices[first + k], lengths[k]);
    }
    for (Size g = 0; g < groups; g++) {
      Size sum = offsets[g * batches + batch];
      for (Size k = 0; k < axes; k++) sum += weights[g * axes + k] * (Size)indices[first + k];
      flat[g * batches * nse + i] = sum;
    }
    """,
    "spx_fold_slots",
    preamble=PREAMBLE,
)


@kernel
def reshape_coords(
    coords: Sequence[Buffer], shape: Sequence[int], new_shape: Sequence[int], wide: bool, modes: Any = None
) -> tuple[Buffer, ...]:
    if math.prod(shape) >= 2**63:
        raise ValueError(f"shape {tuple(shape)} has more elements than a 64-bit index can number")
    if len(coords) != len(shape) or any(c.shape != (len(coords[0]),) or c.dtype.kind not in "iub" for c in coords):
        raise ValueError(f"shape {tuple(shape)} needs one 1-D array of integers for each axis, all of one length")
    numbers = [_MODES.index(modes[axis]) if modes and length else 0 for axis, length in enumerate(shape)]
    flat, dtype = cupy.empty(len(coords[0]), INT64), index_dtype(wide)
    for axis, (indices, length) in enumerate(zip(coords, shape, strict=True)):
        _fold_axis(indices, length, numbers[axis], axis, mailbox.address, flat)
    if bad := wait().damaged:
        raise ValueError(f"an index is out of bounds for axis {bad - 1} with size {shape[bad - 1]}")
    trailing = [_split_axis(length or 1, flat, cupy.empty(len(flat), dtype))[1] for length in new_shape[:0:-1]]
    return (flat.astype(dtype, copy=False), *reversed(trailing))[: len(new_shape)]


def fold_slots(
    indices: Buffer, owners: np.ndarray, lengths: tuple[int, ...], weights: np.ndarray, offsets: np.ndarray, wide: bool
) -> tuple[Buffer, Buffer | None]:
    with indices.device:
        tables = [cupy.asarray(np.ravel(table).astype(INT64)) for table in (owners, lengths, weights, offsets)]
        live = cupy.empty(len(owners) * indices.shape[1], bool)
        flat = cupy.empty((len(weights), len(live)), index_dtype(wide))
        sizes = len(owners), *indices.shape[1:], len(weights)
        _fold_slots(plain(indices).reshape(-1), *tables, *sizes, mailbox.address, flat.reshape(-1), live)
        if wait().damaged:
            raise ValueError(f"indices must not be negative, but one is {int(indices.min())}")
        return (flat, None) if live.all() else (flat.take(kept := cupy.flatnonzero(live), axis=1), kept)


@kernel
def pad_rows(indptr: Buffer, blocks: Buffer, fill: int, out: Buffer) -> None:
    positions = cupy.arange(len(blocks))
    batches = expand(Matrix(indptr, None, positions, positions, len(indptr) - 1, 0)).rows
    out[...] = fill
    out[batches, positions - indptr[batches]] = blocks.astype(out.dtype, copy=False)
