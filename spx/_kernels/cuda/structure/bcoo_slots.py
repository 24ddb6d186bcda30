"""Between the padded, batched slots of a BCOO array and flat entries."""

import cupy
import numpy as np

from ...matrix import Buffer, Matrix
from ..runtime.launch import PREAMBLE, kernel, mailbox, wait
from ..support.buffers import INT64, index_dtype, plain
from .convert import expand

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


def fold_slots(
    indices: cupy.ndarray,
    owners: np.ndarray,
    lengths: tuple[int, ...],
    weights: np.ndarray,
    offsets: np.ndarray,
    wide: bool,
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
