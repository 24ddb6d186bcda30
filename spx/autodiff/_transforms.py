"""The transformations, with JAX's calling conventions."""

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from .._arrays.bcoo import bcoo_array
from .._ops.bcoo.shape import broadcast_in_dim
from .._ops.core.axes import Shape
from .._ops.core.convert import coordinates
from . import _dense  # noqa: F401 - it fills the table of known functions
from . import _plans as plans
from ._registry import cast, fit_cotangent, permute, reshape, spec_of
from ._traced import TracedArray, is_any_sparse, operand
from ._tracers import Batched, Batching, Dual, Forward, Tape, Unknown
from ._trees import leaves, like, matching, rebuilt, values_of

Function = Callable[..., Any]
Argnums = int | Sequence[int]


def _inputs(primals: Any) -> list[Any]:
    values = [values_of(leaf) for leaf in leaves(primals)]
    for x in values:
        if x.dtype.kind not in "fc":
            raise TypeError(f"only floats and complex numbers can be differentiated, not {x.dtype}")
        if isinstance(x, Batched) and is_any_sparse(x.value):
            raise NotImplementedError(
                "within vmap, a bcoo_array can be differentiated only if its batch shares one pattern: "
                "differentiate the sum over the batch, outside vmap"
            )
    return values


def _push(fun: Function, primals: Any, tangents: Sequence[Any], has_aux: bool) -> tuple[Any, list[Any], list[Any]]:
    """Run `fun` in forward mode: its result, the tangent (or None) of each leaf of that, and any auxiliary result."""
    with Forward() as trace:
        duals = map(functools.partial(Dual, trace), _inputs(primals), tangents)
        result = fun(*rebuilt(primals, map(like, leaves(primals), duals)))

    def untraced(leaf: Any) -> Any:
        return leaf.with_data(trace.split(leaf.data)[0]) if isinstance(leaf, TracedArray) else trace.split(leaf)[0]

    def tangent_of(leaf: Any) -> Any:
        return trace.split(leaf.data if isinstance(leaf, TracedArray) else leaf)[1]

    if has_aux and not (isinstance(result, tuple | list) and len(result) == 2):
        raise TypeError("with has_aux=True the function must return a pair")
    out, *aux = result if has_aux else (result,)
    plain, *plain_aux = (rebuilt(tree, map(untraced, leaves(tree))) for tree in (out, *aux))
    return plain, [tangent_of(leaf) for leaf in leaves(out)], plain_aux


def _data_spec(leaf: Any) -> Any:
    return TracedArray.of(leaf).data if is_any_sparse(leaf) else values_of(leaf)


def _same_pattern(A: Any, B: Any) -> bool:
    P, Q = (TracedArray.of(x).pattern for x in (A, B))
    if (P.format, P.shape) != (Q.format, Q.shape):
        return False
    indices = [(x.indices,) if x.format == "bcoo" else coordinates(x)[0] for x in (P, Q)]
    return all(map(np.array_equal, *indices))


def jvp(fun: Function, primals: Sequence[Any], tangents: Sequence[Any], has_aux: bool = False) -> tuple[Any, ...]:
    """Evaluate a function and its derivative along a direction, in forward mode.

    Parameters
    ----------
    fun : callable
    primals, tangents : tuple
        The arguments, and a direction nested as they are. The direction for a sparse array has its
        pattern, as ``A.with_data(v)`` does.
    has_aux : bool, default False
        Whether `fun` returns a pair whose second part is not differentiated.

    Returns
    -------
    out, tangent_out[, aux]
    """
    directions = []
    for primal, tangent in zip(leaves(primals), matching(primals, tangents, "tangents"), strict=True):
        if is_any_sparse(primal) != is_any_sparse(tangent) or (
            is_any_sparse(primal) and not _same_pattern(primal, tangent)
        ):
            raise ValueError("the tangent of a sparse array must have its pattern, and that of a dense one be dense")
        spec, direction = spec_of(values_of(primal)), values_of(tangent)
        if direction.shape != spec.shape:
            raise ValueError(f"a tangent of shape {direction.shape} does not fit a value of shape {spec.shape}")
        directions.append(cast(direction, spec.dtype))
    out, found, aux = _push(fun, primals, directions, has_aux)
    results = (
        like(y, np.zeros_like(_data_spec(y)) if t is None else t) for y, t in zip(leaves(out), found, strict=True)
    )
    return out, rebuilt(out, results), *aux


def _seed(y: Any, cotangent: Any) -> Any:
    """A cotangent for the data of an output. Each duplicate of a sparse one meets all of its cell's."""
    shape = y.shape if hasattr(y, "shape") else ()
    if tuple(getattr(cotangent, "shape", ())) != shape:
        raise ValueError(f"a cotangent of shape {np.shape(cotangent)} does not fit a result of shape {shape}")
    if not is_any_sparse(y):
        return cast(cotangent.toarray() if is_any_sparse(cotangent) else values_of(cotangent), values_of(y).dtype)
    return fit_cotangent(plans.values_at(operand(cotangent), TracedArray.of(y).pattern), spec_of(_data_spec(y)))


def _linearize(fun: Function, primals: Any, has_aux: bool) -> tuple[Any, Function, list[Any]]:
    """The result; a function from its leaves' cotangents to those of the inputs' values; any auxiliary result."""
    inputs = _inputs(primals)
    with Tape() as tape:
        unknowns = [Unknown(tape, spec_of(x)) for x in inputs]
        out, tangents, aux = _push(fun, primals, unknowns, has_aux)

    def pull_back(cotangents: Sequence[Any]) -> list[Any]:
        found = tape.pull_back([(t, _seed(y, ct)) for t, y, ct in zip(tangents, leaves(out), cotangents, strict=True)])
        return [
            found[t.number] if t.number in found else np.zeros_like(x) for t, x in zip(unknowns, inputs, strict=True)
        ]

    return out, pull_back, aux


def _once_a_cell(leaf: Any, values: Any) -> Any:
    return plans.only_first(plans.Operand(TracedArray.of(leaf).pattern, values)) if is_any_sparse(leaf) else values


def _writable(x: Any) -> Any:
    return x.copy() if isinstance(x, np.ndarray) and not x.flags.writeable else x


def vjp(fun: Function, *primals: Any, has_aux: bool = False) -> tuple[Any, ...]:
    """Evaluate a function, and return its reverse-mode derivative as a function.

    Parameters
    ----------
    fun : callable
    *primals
        Arrays, sparse arrays and scalars, nested in tuples, lists and dicts.
    has_aux : bool, default False
        Whether `fun` returns a pair whose second part is not differentiated.

    Returns
    -------
    out, pull_back[, aux]
        ``pull_back(cotangent)`` gives a tuple with one cotangent for each argument. That of a sparse
        array is a sparse array on its pattern. As in JAX, nothing is conjugated.
    """
    out, pull_back, aux = _linearize(fun, primals, has_aux)

    def pull(cotangent: Any) -> Any:
        found = zip(leaves(primals), pull_back(matching(out, cotangent, "the cotangent")), strict=True)
        return rebuilt(primals, (like(leaf, _writable(_once_a_cell(leaf, values))) for leaf, values in found))

    return out, pull, *aux


def _select(fun: Function, argnums: Argnums, args: Sequence[Any], options: dict[str, Any]) -> tuple[Function, Any]:
    """`fun` as a function of one tree: the chosen argument, or a tuple of them."""
    numbers = [argnums] if isinstance(argnums, int) else list(argnums)
    if not all(-len(args) <= k < len(args) for k in numbers) or len({k % len(args) for k in numbers}) < len(numbers):
        raise TypeError(f"argnums={argnums} must name different ones of the {len(args)} positional arguments")

    def partial(chosen: Any) -> Any:
        new = dict(zip((k % len(args) for k in numbers), [chosen] if isinstance(argnums, int) else chosen, strict=True))
        return fun(*(new.get(k, x) for k, x in enumerate(args)), **options)

    return partial, args[argnums] if isinstance(argnums, int) else tuple(args[k] for k in numbers)


def value_and_grad(fun: Function, argnums: Argnums = 0, has_aux: bool = False) -> Function:
    """Make a function that gives both the value and the gradient of `fun`.

    Parameters
    ----------
    fun : callable
        Returns a real scalar.
    argnums : int or sequence of int, default 0
        The positional arguments to differentiate with respect to.
    has_aux : bool, default False
        Whether `fun` returns a pair whose second part is not differentiated.

    Returns
    -------
    callable
        It returns ``(value, gradient)``, or ``((value, aux), gradient)``. The gradient is nested as the
        argument is. For a sparse array it is the dense gradient on that array's pattern.
    """

    @functools.wraps(fun)
    def transformed(*args: Any, **options: Any) -> Any:
        out, pull, *aux = vjp(*_select(fun, argnums, args, options), has_aux=has_aux)
        if isinstance(out, tuple | list | dict | None) or is_any_sparse(out) or np.shape(out) != ():
            raise TypeError(f"a gradient needs a function that returns a scalar, not {out!r}: use jacrev or vjp")
        if (spec := spec_of(out)).dtype.kind != "f":
            raise TypeError(f"a gradient needs a real floating-point result, not {spec.dtype}")
        return (out, *aux) if has_aux else out, pull(np.ones_like(values_of(out)))[0]

    return transformed


def grad(fun: Function, argnums: Argnums = 0, has_aux: bool = False) -> Function:
    """Make a function that gives the gradient of `fun`.

    Parameters
    ----------
    fun, argnums, has_aux
        As for `value_and_grad`.

    Returns
    -------
    callable
        It returns the gradient, or ``(gradient, aux)``.
    """

    @functools.wraps(fun)
    def transformed(*args: Any, **options: Any) -> Any:
        value, gradient = value_and_grad(fun, argnums, has_aux)(*args, **options)
        return (gradient, value[1]) if has_aux else gradient

    return transformed


def _move_axis(x: Any, source: int, destination: int) -> Any:
    axes = list(range(x.ndim))
    axes.insert(normalize_axis_index(destination, x.ndim), axes.pop(normalize_axis_index(source, x.ndim)))
    return permute(x, axes)


def _with_batches(leaf: Any, outer: Shape, values: Any) -> Any:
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
    values = values.value if trace.owns(values) else _writable(np.broadcast_to(values, (size, *values.shape)))
    return _move_axis(_with_batches(leaf, (size,), values) if is_any_sparse(leaf) else values, 0, axis)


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


def _basis(arrays: Sequence[Any]) -> tuple[list[Any], list[slice]]:
    """The unit vectors of the space that the arrays span together, cut up to fit them; and which belong to each."""
    ends = np.cumsum([0, *(math.prod(x.shape) for x in arrays)]).tolist()
    spans = list(map(slice, ends, ends[1:]))
    units = [np.eye(ends[-1], s.stop - s.start, -s.start, x.dtype) for x, s in zip(arrays, spans, strict=True)]
    return [unit.reshape(ends[-1], *x.shape) for unit, x in zip(units, arrays, strict=True)], spans


def _jacobian(out: Any, chosen: Any, block: Callable[[int, int], Any], aux: list[Any]) -> Any:
    """Nest the blocks, each of an output's elements by an input's values, as the outputs and then the inputs are."""

    def finished(i: int, y: Any, j: int, x: Any) -> Any:
        values = reshape(block(i, j), (math.prod(np.shape(y)), *values_of(x).shape))
        if not is_any_sparse(x):
            return reshape(values, np.shape(y) + values.shape[1:])
        values = vmap(functools.partial(_once_a_cell, x))(values)
        return _with_batches(x, np.shape(y), reshape(values, np.shape(y) + values.shape[1:]))

    rows = (
        rebuilt(chosen, (finished(i, y, *item) for item in enumerate(leaves(chosen))))
        for i, y in enumerate(leaves(out))
    )
    return (rebuilt(out, rows), *aux) if aux else rebuilt(out, rows)


def _check_jacobian(out: Any, spanned: Sequence[Any], name: str) -> None:
    if any(map(is_any_sparse, leaves(out))):
        raise TypeError("a Jacobian needs a dense result: call toarray(), or take the result's data")
    if any(x.dtype.kind != "f" for x in spanned):
        raise TypeError(f"{name} must be real floats: for complex ones use jvp or vjp")


def jacfwd(fun: Function, argnums: Argnums = 0, has_aux: bool = False) -> Function:
    """Make a function that gives the Jacobian of `fun`, by columns in forward mode.

    Parameters
    ----------
    fun : callable
        Returns dense arrays.
    argnums, has_aux
        As for `value_and_grad`.

    Returns
    -------
    callable
        The Jacobian has the result's axes and then the argument's. For a sparse argument it is a
        `bcoo_array` on that pattern.
    """

    @functools.wraps(fun)
    def transformed(*args: Any, **options: Any) -> Any:
        (partial, chosen), kept = _select(fun, argnums, args, options), []
        units, spans = _basis(inputs := _inputs(chosen))

        def column(directions: list[Any]) -> list[Any]:
            out, tangents, aux = _push(partial, (chosen,), directions, has_aux)
            _check_jacobian(out, inputs, "the arguments of jacfwd")
            kept.extend([out, aux])
            return [np.zeros_like(values_of(y)) if t is None else t for y, t in zip(leaves(out), tangents, strict=True)]

        columns = vmap(column, out_axes=-1)(units)
        return _jacobian(kept[0], chosen, lambda i, j: columns[i][..., spans[j]], kept[1])

    return transformed


def jacrev(fun: Function, argnums: Argnums = 0, has_aux: bool = False) -> Function:
    """Make a function that gives the Jacobian of `fun`, by rows in reverse mode.

    Parameters
    ----------
    fun, argnums, has_aux
        As for `jacfwd`.

    Returns
    -------
    callable
    """

    @functools.wraps(fun)
    def transformed(*args: Any, **options: Any) -> Any:
        partial, chosen = _select(fun, argnums, args, options)
        out, pull_back, aux = _linearize(partial, (chosen,), has_aux)
        _check_jacobian(out, outputs := [values_of(y) for y in leaves(out)], "the results of jacrev")
        units, spans = _basis(outputs)
        rows = vmap(pull_back)(units)
        return _jacobian(out, chosen, lambda i, j: rows[j][spans[i]], aux)

    return transformed
