"""XLA's gather and convolution, as joins of entries: no window is ever listed cell by cell."""

from collections.abc import Sequence
from typing import Any, Protocol, TypeAlias

import numpy as np

from ..._kernels import Buffer, Matrix, backend
from ..core.axes import Shape
from ..core.canonical import coalesced
from ..core.operand import Sparse, is_wide
from ..structure.shape import permute, unravel
from .layout import layout_from, lift, lower

ConvolutionAxes: TypeAlias = Sequence[Any]  # three strings, or three sequences of axes
Padding: TypeAlias = str | Sequence[Sequence[int]]


class GatherAxes(Protocol):
    """What is read of a ``jax.lax.GatherDimensionNumbers``."""

    @property
    def offset_dims(self) -> Sequence[int]: ...
    @property
    def collapsed_slice_dims(self) -> Sequence[int]: ...
    @property
    def start_index_map(self) -> Sequence[int]: ...


def _join(keys: Buffer, low: Buffer, high: Buffer) -> tuple[Buffer, Buffer]:
    """Every pair (query, position) with low[query] <= keys[position] < high[query]."""
    order = keys.argsort()
    first, last = keys[order].searchsorted(low), keys[order].searchsorted(high)
    indptr = np.concatenate([np.zeros(1, np.int64, like=keys), (last - first).cumsum()])
    steps = np.arange(int(indptr[-1]), like=keys)
    queries = backend(keys).expand(Matrix(indptr, None, steps, steps, len(low), len(steps))).rows
    return queries, order[steps + (first - indptr[:-1])[queries]]


def gather(A: Sparse, start_indices: Buffer, numbers: GatherAxes, sizes: Shape, drop: bool) -> Sparse:
    """A window of `sizes` at each start. One that overhangs is moved inside, or with `drop` left empty."""
    paired = dict(zip(*(getattr(numbers, f"{x}_batching_dims", ()) for x in ("operand", "start_indices")), strict=True))
    kept = [axis for axis in range(A.ndim) if axis not in (*numbers.collapsed_slice_dims, *paired)]
    if len(sizes) != A.ndim or not all(
        0 <= sizes[k] <= n if k in kept else sizes[k] == 1 <= n for k, n in enumerate(A.shape)
    ):
        raise ValueError(f"slice sizes {sizes} must fit shape {A.shape}, and be 1 along collapsed axes")
    if start_indices.dtype.kind not in "iu" or start_indices.shape[-1:] != (len(numbers.start_index_map),):
        raise ValueError(f"start_indices must be integers, {len(numbers.start_index_map)} along the last axis")
    if len(numbers.offset_dims) != len(kept):
        raise ValueError(f"offset_dims {numbers.offset_dims} must name one place for each of the axes {kept}")
    C, outer = lower(A), start_indices.shape[:-1]
    count = int(np.prod(outer))
    places = unravel(np.arange(count, like=C.data), outer, True)
    starts = np.zeros((A.ndim or 1, count), np.int64, like=C.data)
    for k, axis in enumerate(numbers.start_index_map):
        starts[axis] = start_indices[..., k].reshape(-1)
    for axis, place in paired.items():
        starts[axis] = places[place]
    sizes = sizes or (1,)
    inside = np.stack([starts[k].clip(0, C.shape[k] - size) for k, size in enumerate(sizes)])
    narrowest = min(range(C.ndim), key=lambda axis: sizes[axis] / max(C.shape[axis], 1))
    windows, positions = _join(C.coords[narrowest], inside[narrowest], inside[narrowest] + sizes[narrowest])
    within = [indices[positions] - inside[axis][windows] for axis, indices in enumerate(C.coords)]
    keep = (inside == starts).all(axis=0)[windows] | (not drop)
    for indices, size in zip(within, sizes, strict=True):
        keep &= (indices >= 0) & (indices < size)
    # Each axis of the result: its source, its length and its coordinates.
    axes: list[tuple[tuple[Sparse, int] | None, int, Buffer]] = [
        (None, length, indices[windows]) for length, indices in zip(outer, places, strict=True)
    ]
    for place, axis in sorted(zip(numbers.offset_dims, kept, strict=True)):
        axes.insert(place, ((A, axis), sizes[axis], within[axis]))
    new, coords = tuple(axis[1] for axis in axes), [axis[2][keep] for axis in axes] or [within[0][keep]]
    return lift(
        A, C._from_coords(new or (1,), coords, C.data[positions[keep]]), *layout_from([a[0] for a in axes]), new
    )


def _axis_orders(numbers: ConvolutionAxes | None, ndim: int) -> list[Sequence[int]]:
    """For the input, the kernel and the output: the batch (or output feature) axis, the feature axis, and space."""
    if numbers is None:
        return [range(ndim)] * 3
    if not isinstance(numbers[0], str):
        return list(numbers)
    space = [name for name in numbers[1] if name not in "OI"]
    return [
        [spec.index(name) for name in (*lead, *space)] for spec, lead in zip(numbers, ("NC", "OI", "NC"), strict=True)
    ]


def _padding(given: Padding, lengths: Buffer, spans: Buffer, strides: Buffer) -> tuple[Buffer, Buffer]:
    if not isinstance(given, str):
        before, after = np.array(given, np.int64).reshape(len(lengths), 2).T
        return before, after
    if given.upper() not in ("VALID", "SAME", "SAME_LOWER"):
        raise ValueError(f"padding must be 'VALID', 'SAME', 'SAME_LOWER' or pairs of integers, not {given!r}")
    total = np.maximum((-(-lengths // strides) - 1) * strides + spans - lengths, 0) * (given.upper() != "VALID")
    before = (total + (given.upper() == "SAME_LOWER")) // 2
    return before, total - before


def convolve(
    template: Sparse,
    X: Sparse,
    W: Sparse,
    steps: Sequence[Sequence[int] | None],
    padding: Padding,
    numbers: ConvolutionAxes | None,
    groups: int,
) -> Sparse:
    """The correlation of two COO arrays of one dtype. `steps` are the strides and the two dilations."""
    if X.ndim != W.ndim or X.ndim < 2:
        raise ValueError(f"the input and the kernel need as many axes, two or more, but have {X.shape} and {W.shape}")
    orders = _axis_orders(numbers, X.ndim)
    X, W = permute(X, orders[0]), permute(W, orders[1])
    strides, spread, dilation = (np.ones(X.ndim - 2, np.int64) if s is None else np.array(s, np.int64) for s in steps)
    if any(s.shape != (X.ndim - 2,) or (s < 1).any() for s in (strides, spread, dilation)):
        raise ValueError(f"strides and dilations must each be {X.ndim - 2} positive integers")
    if groups < 1 or X.shape[1] != groups * W.shape[1] or W.shape[0] % groups:
        raise ValueError(f"{groups} groups do not join {X.shape[1]} input features to a kernel of {W.shape[:2]}")
    lengths = np.maximum((np.array(X.shape[2:], np.int64) - 1) * spread + 1, 0)
    spans = np.maximum((np.array(W.shape[2:], np.int64) - 1) * dilation + 1, 0)
    before, after = _padding(padding, lengths, spans, strides)
    space = np.maximum((lengths + before + after - spans) // strides + 1, 0).tolist()
    features = W.coords[1] + W.coords[0] // max(W.shape[0] // groups, 1) * W.shape[1]
    w, x = _join(X.coords[1], features, features + 1)
    coords, keep = [X.coords[0][x], W.coords[0][w]], np.ones_like(w, bool)
    for k, length in enumerate(space):
        offset = X.coords[2 + k][x] * spread[k] + before[k] - W.coords[2 + k][w] * dilation[k]
        keep &= (offset >= 0) & (offset % strides[k] == 0) & (offset < length * strides[k])
        coords.append(offset // strides[k])
    new = (X.shape[0], W.shape[0], *space)
    dtype = np.int64 if is_wide((), *new) else np.int32
    C = X._from_coords(new, [indices[keep].astype(dtype) for indices in coords], X.data[x[keep]] * W.data[w[keep]])
    return lift(template, coalesced(permute(C, np.argsort(orders[2]).tolist())), 0, 0)
