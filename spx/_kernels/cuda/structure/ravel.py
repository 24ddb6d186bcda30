"""Index arithmetic: coordinates in one shape to coordinates in another."""

import math
from collections.abc import Sequence

import cupy

from ...matrix import Buffer
from ..runtime.launch import PREAMBLE, kernel, mailbox, wait
from ..support.buffers import INT64, index_dtype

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


@kernel
def reshape_coords(
    coords: Sequence[Buffer],
    shape: Sequence[int],
    new_shape: Sequence[int],
    wide: bool,
    modes: Sequence[str] | None = None,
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
