"""`vmap`: a function of one element, applied to a batch in one kernel call."""

import functools
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from ..._arrays.bcoo import bcoo_array
from ..._ops.bcoo.shape import broadcast_in_dim
from ..._ops.core.axes import Shape
from ..._ops.core.convert import coordinates
from .._rules import plans
from .frameworks import permute
from .traced import TracedArray, is_any_sparse
from .tracers import Batched, Batching
from .transforms import Function, writable
from .trees import leaves, matching, rebuilt, values_of


def _move_axis(x: Any, source: int, destination: int) -> Any:
    axes = list(range(x.ndim))
    axes.insert(normalize_axis_index(destination, x.ndim), axes.pop(normalize_axis_index(source, x.ndim)))
    return permute(x, axes)


def with_batches(leaf: Any, outer: Shape, values: Any) -> Any:
    """A BCOO array whose new leading axes share a sparse array's pattern."""
    P = TracedArray.of(leaf).pattern
    if P.format != "bcoo":
        coords, data = coordinates(P)
        P = bcoo_array((data, np.stack(coords, axis=-1)), shape=P.shape)
    return broadcast_in_dim(P, outer + P.shape, range(len(outer), len(outer) + P.ndim)).with_data(values)


def _enter(trace: Batching, leaf: Any) -> Any:
    """One element of a batch that lies along the first axis."""
    if not is_any_sparse(leaf):
        return Batched(trace, leaf)
    A = TracedArray.of(leaf)
    if A.format != "bcoo" or not A.n_batch:
        raise ValueError("vmap can map a sparse array only along a batch axis of a bcoo_array")
    if A.indices.shape[0] != 1 or not A.shape[0]:
        return Batched(trace, leaf)
    return TracedArray(plans.ones(A.pattern[0]), Batched(trace, values_of(A)))


def _leave(trace: Batching, leaf: Any, size: int, axis: int | None) -> Any:
    values = values_of(leaf)
    if axis is None:
        if trace.owns(values):
            raise ValueError("out_axes is None for a result that varies along the batch")
        return leaf
    values = values.value if trace.owns(values) else writable(np.broadcast_to(values, (size, *values.shape)))
    return _move_axis(with_batches(leaf, (size,), values) if is_any_sparse(leaf) else values, 0, axis)


def vmap(fun: Function, in_axes: Any = 0, out_axes: Any = 0) -> Function:
    """Make a function that applies `fun` along an axis, in batched kernels.

    Parameters
    ----------
    fun : callable
    in_axes : int, None or a nest of them, default 0
        The axis to map in each positional argument; None for one that is not mapped. A `bcoo_array` may
        be mapped along a batch axis. Keyword arguments are mapped along their first axis.
    out_axes : int, None or a nest of them, default 0
        Where the batch goes in each result. A sparse result becomes a `bcoo_array`.

    Returns
    -------
    callable
    """

    @functools.wraps(fun)
    def transformed(*args: Any, **options: Any) -> Any:
        given = leaves((args, options))
        axes = matching((args, options), (in_axes, 0), "in_axes", prefix=True)
        mapped = {
            k: _move_axis(x if is_any_sparse(x) else values_of(x), axis, 0)
            for k, (x, axis) in enumerate(zip(given, axes, strict=True))
            if axis is not None
        }
        if len(sizes := {x.shape[0] for x in mapped.values()}) != 1:
            raise ValueError(f"vmap needs mapped axes of one length, but found the lengths {sorted(sizes)}")
        with Batching() as trace:
            elements = (_enter(trace, mapped[k]) if k in mapped else x for k, x in enumerate(given))
            args, options = rebuilt((args, options), elements)
            out = fun(*args, **options)
            places = zip(leaves(out), matching(out, out_axes, "out_axes", prefix=True), strict=True)
            return rebuilt(out, iter([_leave(trace, leaf, max(sizes), axis) for leaf, axis in places]))

    return transformed
