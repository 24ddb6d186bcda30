"""Views of spx's own tracers, and writes to them, which reach whatever shares their memory in NumPy.

A traced value never changes. A write gives each tracer that it touches a new value, and finds which those are by
making the same write on arrays of integers that NumPy has laid out in the same way.
"""

import math
import operator
import weakref
from collections.abc import Callable
from typing import Any

import numpy as np

from ..._kernels import to_host
from .._core.frameworks import Array, cast, peek
from .._core.tracers import Tracer, View
from .sparse import gather

_UNTOUCHED = -1


def _view_of(x: Tracer) -> View:
    if x.lies is None:
        shape, strides = x.shape, getattr(peek(x), "strides", range(x.ndim, 0, -1))

        def lay_out() -> Array:
            axes = sorted(range(len(shape)), key=lambda axis: -abs(strides[axis]))
            return np.full([shape[axis] for axis in axes], _UNTOUCHED).transpose(np.argsort(axes))

        x.lies = View(lay_out, None, [weakref.ref(x)])
    return x.lies


def as_view(x: Tracer, result: Array, step: Callable[[Array], Array]) -> Array:
    """Record that NumPy would make `result` by `step(x)`, which may or may not copy."""
    if isinstance(result, Tracer) and result.ndim and x.ndim:
        parent = _view_of(x)
        result.lies = View(step, parent, parent.family)
        parent.family.append(weakref.ref(result))
    return result


def _read_key(key: object) -> tuple[Any, ...]:
    items = key if isinstance(key, tuple) else (key,)
    if any(isinstance(item, Tracer) for item in items):
        raise NotImplementedError("spx.autodiff has no rule for indexing by an array that vmap batches")
    return tuple(map(to_host, items))


def getitem(x: Tracer, given: object) -> Array:
    """The key picks from each axis's coordinates, broadcast at no cost, and so gives flat positions."""
    key, blank = _read_key(given), np.broadcast_to(0, x.shape)
    picked = blank[key]
    positions = np.zeros(picked.shape, np.int64)
    grid: tuple[Array, ...] = np.indices(x.shape, sparse=True)
    for axis, coordinates in enumerate(grid):
        positions += np.broadcast_to(coordinates, x.shape)[key] * math.prod(x.shape[axis + 1 :])
    result = gather(x, positions.reshape(-1)).reshape(positions.shape)
    return as_view(x, result, operator.itemgetter(key)) if np.may_share_memory(picked, blank) else result


def _laid_out(view: View, memory: dict[View, Array]) -> Array:
    """The array of integers that stands for a view. `memory` holds those made so far."""
    if view not in memory:
        memory[view] = view.step() if view.parent is None else view.step(_laid_out(view.parent, memory))
    return memory[view]


def setitem(x: Tracer, given: object, value: Any) -> None:
    key, own = _read_key(given), _view_of(x)
    value = value.detached() if isinstance(value, Tracer) else value if hasattr(value, "shape") else np.asarray(value)
    value = cast(value, x.dtype)
    family = [member for reference in own.family if (member := reference()) is not None and member.lies]
    own.family[:] = map(weakref.ref, family)
    if len(family) == 1 and given is Ellipsis and isinstance(value, Tracer) and value.shape == x.shape:
        x.become(value)
        return
    memory: dict[View, Array] = {}
    sources = [_laid_out(_view_of(member), memory) for member in family]
    memory[own][key] = np.arange(value.size).reshape(value.shape)
    for member, source in zip(family, map(np.ravel, sources), strict=True):
        written, kept = np.flatnonzero(source != _UNTOUCHED), np.flatnonzero(source == _UNTOUCHED)
        if len(written):
            old, new = gather(member, kept, len(source), kept), gather(value, source[written], len(source), written)
            member.become((old + new).reshape(member.shape))


Tracer.known |= {operator.getitem: getitem, operator.setitem: setitem}
