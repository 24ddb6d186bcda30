"""`vmap`: a function of one element, applied to a batch in one kernel call."""

import functools
from collections.abc import Callable

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from ..._arrays.bcoo import bcoo_array
from ..._ops.bcoo.shape import broadcast_in_dim
from ..._ops.core.axes import Shape
from ..._ops.core.convert import coordinates
from .._rules import plans
from .frameworks import Array, permute
from .traced import TracedArray, is_any_sparse
from .tracers import Tracer
from .traces import Batched, Batching
from .transforms import Arguments
from .trees import Leaf, Tree, leaves, matching, rebuilt, unshared, values_of


def _move_axis(x: Leaf, source: int, destination: int) -> Leaf:
    axes = list(range(x.ndim))
    axes.insert(normalize_axis_index(destination, x.ndim), axes.pop(normalize_axis_index(source, x.ndim)))
    return permute(x, axes)


def with_batches(leaf: Leaf, outer: Shape, values: Array) -> Leaf:
    """A BCOO array whose new leading axes share a sparse array's pattern."""
    P: Leaf = TracedArray.of(leaf).pattern
    if not P._form.batched:
        coords, data = coordinates(P)
        P = bcoo_array((data, np.stack(coords, axis=-1)), shape=P.shape)
    return broadcast_in_dim(P, outer + P.shape, range(len(outer), len(outer) + P.ndim)).with_data(values)


def _enter(trace: Batching, leaf: Leaf) -> Leaf:
    """One element of a batch that lies along the first axis."""
    if not is_any_sparse(leaf):
        return Batched(trace, leaf.detached() if isinstance(leaf, Tracer) else leaf)
    A = TracedArray.of(leaf)
    if not A.pattern._form.batched or not A.n_batch:
        raise ValueError("vmap can map a sparse array only along a batch axis of a bcoo_array")
    if A.indices.shape[0] != 1 or not A.shape[0]:
        return Batched(trace, leaf)
    return TracedArray(plans.ones(A.pattern[0]), Batched(trace, values_of(A)))


def _leave(trace: Batching, leaf: Leaf, size: int, axis: int | None) -> Leaf:
    values = values_of(leaf)
    batch = trace.whole(values)
    if axis is None:
        if batch is not None:
            raise ValueError("out_axes is None for a result that varies along the batch")
        return leaf
    values = np.broadcast_to(values, (size, *values.shape)) if batch is None else batch
    return _move_axis(with_batches(leaf, (size,), values) if is_any_sparse(leaf) else values, 0, axis)


def vmap(fun: Callable[Arguments, Tree], in_axes: Tree = 0, out_axes: Tree = 0) -> Callable[Arguments, Tree]:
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

    Examples
    --------
    One pattern, with two sets of values:

    >>> import numpy as np, spx
    >>> from spx.autodiff import vmap
    >>> A = spx.csr_array([[1.0, 0], [2, 3]])
    >>> vmap(lambda values: A.with_data(values) @ np.ones(2))(np.array([[1.0, 1, 1], [2, 3, 4]]))
    array([[1., 2.],
           [2., 7.]])
    """

    @functools.wraps(fun)
    def transformed(*args: Arguments.args, **options: Arguments.kwargs) -> Tree:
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
            return rebuilt(out, unshared([_leave(trace, leaf, max(sizes), axis) for leaf, axis in places], given))

    return transformed
