"""Reading a BCOO array's slots as flat indices, which is all that other operations need of it."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..._kernels import Buffer, backend
from .axes import Shape
from .operand import Sparse, is_wide


class Split(NamedTuple):
    """A shape's three groups of axes."""

    batch: Shape
    sparse: Shape
    dense: Shape


def split(A: Sparse) -> Split:
    """The groups of A's axes. Raises if its buffers do not fit its shape."""
    data, indices, shape = A.data.shape, A.indices.shape, A.shape
    if len(indices) < 2 or A.indices.dtype.kind not in "iu":
        raise ValueError(f"indices must be integers of shape (*batch, nse, n_sparse), not {A.indices.dtype} {indices}")
    first, last = len(indices) - 2, len(indices) - 2 + indices[-1]
    groups = Split(shape[:first], shape[first:last], shape[last:])
    batches_fit = all(a in (1, n) and b in (1, n) for a, b, n in zip(data, indices, groups.batch, strict=False))
    if last > len(shape) or data[first:] != (indices[-2], *groups.dense) or not batches_fit:
        raise ValueError(
            f"data of shape {data} and indices of shape {indices} do not make an array of shape {shape}: "
            "they must be (*batch, nse, *dense) and (*batch, nse, n_sparse), where a batch axis may have length 1"
        )
    return groups


def _grid(lengths: Shape, weights: Sequence[int]) -> np.ndarray:
    """The weighted sum of the coordinates of each position of a shape, in C order."""
    total = np.zeros(1, np.int64)
    for length, weight in zip(lengths, weights, strict=True):
        total = np.add.outer(total, np.arange(length) * weight).ravel()
    return total


def _weights(shape: Shape, axes: Sequence[int]) -> list[int]:
    weights, step = [0] * len(shape), 1
    for axis in reversed(axes):
        weights[axis], step = step, step * shape[axis]
    if step >= 2**63:
        raise ValueError(f"axes {tuple(axes)} of shape {shape} have more elements than a 64-bit index can number")
    return weights


def pattern_only(A: Sparse, shape: Shape) -> Sparse:
    """An array of A's indices and no dense axes, whose data costs nothing."""
    data = np.broadcast_to(np.zeros((), bool, like=A.data), A.indices.shape[:-1])
    return A._from_slots(data, A.indices, shape, False, False)


def fold_slots(A: Sparse, groups: Sequence[Sequence[int]]) -> tuple[Buffer, Buffer | None]:
    """For each group of axes, where in it each live slot's block begins; and which slots are live, or None if all."""
    batch, sparse, _ = split(A)
    own, weights = A.indices.shape[:-2], [_weights(A.shape, axes) for axes in groups]
    return backend(A.indices).fold_slots(
        A.indices.reshape(math.prod(own), *A.indices.shape[-2:]),
        _grid(batch, _weights(own, [axis for axis, length in enumerate(own) if length != 1])),
        sparse,
        np.array([row[len(batch) :][: len(sparse)] for row in weights], np.int64).reshape(len(groups), len(sparse)),
        np.array([_grid(batch, row[: len(batch)]) for row in weights], np.int64),
        is_wide((), *(math.prod(A.shape[axis] for axis in axes) for axes in groups)),
    )


def live_blocks(A: Sparse, live: Buffer | None) -> Buffer:
    """The data of the live slots, one dense block a row."""
    batch, _, dense = split(A)
    data = A.data if A.data.shape[: len(batch)] == batch else np.broadcast_to(A.data, (*batch, A.nse, *dense))
    blocks = data.reshape(math.prod(batch) * A.nse, math.prod(dense))
    return blocks if live is None else blocks.take(live, axis=0)


def fill_slots(A: Sparse, live: Buffer | None, values: Buffer) -> Buffer:
    """A data buffer for A's pattern, with `values` in the live slots and zeros in the padding."""
    batch, _, dense = split(A)
    if live is not None:
        blocks, values = values, np.zeros((math.prod(batch) * A.nse, math.prod(dense)), values.dtype, like=values)
        values[live] = blocks.reshape(len(live), math.prod(dense))
    return values.reshape(*batch, A.nse, *dense)


def fold_elements(A: Sparse, groups: Sequence[Sequence[int]]) -> tuple[list[Buffer], Buffer | None]:
    """As `fold_slots`, for each element of each live slot's block."""
    (starts, live), dense = fold_slots(A, groups), split(A).dense
    if math.prod(dense) == 1:
        return list(starts), live
    within = [np.asarray(_grid(dense, _weights(A.shape, axes)[-len(dense) :]), like=starts) for axes in groups]
    return [backend(starts).outer(np.add, *pair, starts.dtype) for pair in zip(starts, within, strict=True)], live
