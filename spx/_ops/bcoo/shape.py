"""Moving a BCOO array's entries: transposes, reshapes, joins and selections."""

import math
from collections.abc import Sequence

import numpy as np

from ..._kernels import Buffer
from ..core.axes import Shape, as_axes, check_shape
from ..core.operand import AnyArray, Sparse
from ..core.slots import split
from ..indexing import index
from ..indexing.key import Key, parse
from ..matmul.axes import free_axes
from ..reduce.sums import summed_duplicates
from ..structure import construct, shape
from .layout import layout_from, lift, lower


def transpose(A: Sparse, given: Sequence[int]) -> Sparse:
    axes = as_axes(given, A.ndim)
    if len(axes) != A.ndim:
        raise ValueError(f"{tuple(given)} is not a permutation of the {A.ndim} axes")
    first, last, new = A.n_batch, A.ndim - A.n_dense, tuple(A.shape[axis] for axis in axes)
    if sorted(axes[:first]) + sorted(axes[first:last]) != list(range(last)):
        return lift(A, shape.permute(lower(A), axes), *layout_from([(A, axis) for axis in axes]))
    sparse = [axis - first for axis in axes[first:last]]
    data = A.data.transpose(*axes[:first], first, *(axis - A.n_sparse + 1 for axis in axes[last:]))
    indices = A.indices.transpose(*axes[:first], first, first + 1)
    indices = indices if sparse == sorted(sparse) else indices.take(np.asarray(sparse, like=indices), axis=-1)
    B = A._from_slots(data, indices, new, False, A.unique_indices)
    shape.carry_order(A, B, sparse, split(A).sparse)
    return B


def _axes_within(new: Shape, group: Shape) -> int:
    """How many leading axes of a new shape lie within a group of old ones."""
    sizes = [math.prod(new[:k]) for k in range(1, len(new) + 1)] if group else []
    whole = math.prod(group)
    return len([size for size in sizes if size and whole % size == 0])


def reshape(A: Sparse, given: object, order: str = "C") -> Sparse:
    """The batch and the dense axes keep their kind as far as the new shape has axes that span the same."""
    new = check_shape(shape.infer_shape(given, A.shape), range(65))
    if new == A.shape:
        return A
    batch, _, dense = split(A)
    n_batch = _axes_within(new, batch)
    n_dense = _axes_within(new[n_batch:][::-1], dense)
    layout = (n_batch, n_dense) if order == "C" and 0 not in new else (0, 0)
    return lift(A, shape.reshape(lower(A), (new or (1,),), order), *layout, new)


def squeeze(A: Sparse, given: Sequence[int]) -> Sparse:
    axes = as_axes(given, A.ndim)
    if any(A.shape[axis] != 1 for axis in axes):
        raise ValueError(f"cannot squeeze axes {axes} of shape {A.shape}: their lengths must be 1")
    C, kept = lower(A), free_axes(A.ndim, axes)
    lengths = tuple(A.shape[axis] for axis in kept)
    return _with_axes(A, shape.reshape(C, (lengths or (1,),)), kept)


def reduce_sum(A: Sparse, given: Sequence[int]) -> Sparse:
    """A cell of the result is stored if any entry adds to it, even if the sum is zero."""
    kept, C = free_axes(A.ndim, as_axes(given, A.ndim)), lower(A)
    coords = [C.coords[axis] for axis in kept] or [np.zeros_like(C.coords[0])]
    fewer = C._from_coords(tuple(A.shape[axis] for axis in kept) or (1,), coords, C.data)
    return _with_axes(A, summed_duplicates(fewer), kept)


def _with_axes(A: Sparse, C: Sparse, kept: Sequence[int]) -> Sparse:
    """A COO array that has some of A's axes, as BCOO in which they keep their kind."""
    return lift(A, C, *layout_from([(A, axis) for axis in kept]), tuple(A.shape[axis] for axis in kept))


def broadcast_in_dim(A: Sparse, new: Shape, given: Sequence[int]) -> Sparse:
    places = as_axes(given, len(check_shape(new, range(65))))
    if len(places) != A.ndim or any(n not in (1, new[place]) for n, place in zip(A.shape, places, strict=True)):
        raise ValueError(f"cannot broadcast shape {A.shape} to {new} along dimensions {tuple(given)}")
    A, places = transpose(A, sorted(range(A.ndim), key=places.__getitem__)), tuple(sorted(places))
    n_batch = len(new) - A.ndim + A.n_batch
    if new[n_batch:] == A.shape[A.n_batch :] and all(place < n_batch for place in places[: A.n_batch]):
        added = tuple(axis for axis in range(n_batch) if axis not in places)
        if len(added) == n_batch - A.n_batch:
            data, indices = np.expand_dims(A.data, added), np.expand_dims(A.indices, added)
            return A._from_slots(data, indices, new, A.indices_sorted, A.unique_indices)
    own = tuple(A.shape[places.index(axis)] if axis in places else 1 for axis in range(len(new)))
    C = shape.broadcast_to(shape.reshape(lower(A), (own,)), new)
    return lift(A, C, *layout_from([(A, places.index(k)) if k in places else None for k in range(len(new))]))


def concatenate(arrays: Sequence[Sparse], axis: int) -> Sparse:
    C = construct.concatenate([lower(A) for A in arrays], as_axes([axis], arrays[0].ndim)[0])
    return lift(arrays[0], C, min(A.n_batch for A in arrays), min(A.n_dense for A in arrays))


def getitem(A: Sparse, given: object) -> AnyArray:
    key, (batch, _, _) = parse(given, A), split(A)
    rest = range(len(batch), A.ndim)
    whole = all(key.slices.get(axis) == len(key.shape) - A.ndim + axis for axis in rest)
    if whole and key.shape and all(key.indices[axis] == range(A.shape[axis]) for axis in rest):
        return _take_batches(A, key)
    C = index.getitem(lower(A), given) if A.ndim else shape.reshape(lower(A), (key.shape or (1,),))
    if not key.shape:
        return C if A.ndim else C.data.sum(dtype=A.dtype)
    sources: dict[int, tuple[Sparse, int]] = {place: (A, axis) for axis, place in key.slices.items()}
    sources |= {place: (A, max(group.axes)) for group in key.groups for place in group.result_axes}
    return lift(A, C, *layout_from([sources.get(place) for place in range(len(key.shape))]))


def _take_batches(A: Sparse, key: Key) -> Sparse:
    """Whole batch elements, at a cost that follows the result."""
    outer = key.shape[: len(key.shape) - A.ndim + A.n_batch]

    def along(indices: Buffer, axes: Sequence[int]) -> Buffer:
        return indices.reshape([length if axis in axes else 1 for axis, length in enumerate(outer)])

    picks = {
        axis: along(np.arange(r.start, r.stop, r.step, like=A.data), [key.slices[axis]]) if type(r) is range else r
        for axis, r in enumerate(key.indices[: A.n_batch])
    }
    for axes, arrays, result_axes in key.groups:
        picks |= {axis: along(indices, result_axes) for axis, indices in zip(axes, arrays, strict=True)}
    anchor = np.zeros((1,) * len(outer), np.int64, like=A.data)
    data, indices = (
        buffer[None][(anchor, *(0 if buffer.shape[axis] == 1 else pick for axis, pick in picks.items()))].copy()
        for buffer in (A.data, A.indices)
    )
    return A._from_slots(data, indices, key.shape, A.indices_sorted, A.unique_indices)


def window(A: Sparse, starts: Sequence[int], limits: Sequence[int], strides: Sequence[int]) -> Sparse:
    fits = len(starts) == len(limits) == len(strides) == A.ndim and min(strides, default=1) > 0
    if not fits or not all(0 <= a <= b <= n for a, b, n in zip(starts, limits, A.shape, strict=True)):
        raise ValueError(f"starts {starts}, limits {limits} and strides {strides} are no slice of shape {A.shape}")
    return getitem(A, tuple(map(slice, starts, limits, strides))) if A.ndim else A
