"""Copies of what a backward pass will read, since users edit buffers in place between the two passes."""

import functools
from collections.abc import Callable
from typing import Any
from weakref import WeakValueDictionary

import numpy as np

from ..._kernels import Buffer, backend, is_device
from ..._ops.core.operand import Sparse, is_sparse
from .frameworks import Params

# Neither table keeps a copy alive: it goes with the last tape or compiled function that holds it.
_latest: WeakValueDictionary[object, Buffer] = WeakValueDictionary()  # by the memory that it was taken from
_copies: WeakValueDictionary[int, Buffer] = WeakValueDictionary()  # by its own id


def is_buffer(x: object) -> bool:
    return isinstance(x, np.ndarray) or is_device(x)


def owner(x: Buffer) -> Buffer:
    """The array whose memory `x` views."""
    while x.base is not None and is_buffer(x.base):
        x = x.base
    return x


def is_snapshot(x: Buffer) -> bool:
    return id(owner(x)) in _copies


def with_buffers(A: Sparse, function: Callable[[Buffer], Buffer]) -> Sparse:
    """A native or BCOO array with a function applied to each of its buffers, and all else kept."""
    B = object.__new__(type(A))
    vars(B).update(vars(A))
    for name in A._form.buffers:
        held = vars(B)[name]
        vars(B)[name] = tuple(map(function, held)) if isinstance(held, tuple) else function(held)
    return B


@functools.singledispatch
def snapshot(x: Any) -> Any:
    """`x` as it is now, whatever is done to it later. Nothing may write to the result, which others may hold too.

    What cannot change is returned itself. Tracers and the parameters of primitives register their own way.
    """
    if is_buffer(x):
        return _snapshot_of_buffer(x)
    return with_buffers(x, snapshot) if is_sparse(x) else x


def _snapshot_of_buffer(x: Buffer) -> Buffer:
    if is_snapshot(x):
        return x
    if 0 in x.strides and any(stride == 0 and length > 1 for stride, length in zip(x.strides, x.shape, strict=True)):
        unrepeated = x[tuple(slice(None if stride else 1) for stride in x.strides)]
        return np.broadcast_to(_snapshot_of_buffer(unrepeated), x.shape)
    # A loop that multiplies by one matrix a thousand times must not hold a thousand copies of it.
    source = id(owner(x)), x.shape, x.strides, x.dtype
    kept = _latest.get(source)
    if kept is None or not np.array_equal(kept, x):
        kept = _latest[source] = backend(x).copy(x) if x.flags.c_contiguous else x.copy(order="K")
        _copies[id(owner(kept))] = owner(kept)
    return kept


def snapshot_of_params(params: Params) -> Params:
    return {name: snapshot(value) for name, value in params.items()}


def snapshot_of_pattern(A: Sparse) -> Sparse:
    """A snapshot of a native or BCOO array's indices, with values that take no memory."""
    blank = np.broadcast_to(np.zeros((), np.float32, like=A.data), A.data.shape)
    return with_buffers(A, lambda buffer: blank if buffer is A.data else snapshot(buffer))
