"""Forward and reverse derivatives, with JAX's calling conventions."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ..._ops.core.convert import coordinates
from .._rules import plans
from .frameworks import cast, fit_cotangent, spec_of
from .traced import TracedArray, is_any_sparse, operand
from .tracers import Batched, Dual, Forward, Tape, Unknown
from .trees import leaves, like, matching, rebuilt, values_of

Function = Callable[..., Any]
Argnums = int | Sequence[int]


def input_values(primals: Any) -> list[Any]:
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


def push_forward(
    fun: Function, primals: Any, tangents: Sequence[Any], has_aux: bool
) -> tuple[Any, list[Any], list[Any]]:
    """Run `fun` in forward mode: its result, the tangent (or None) of each leaf of that, and any auxiliary result."""
    with Forward() as trace:
        duals = map(functools.partial(Dual, trace), input_values(primals), tangents)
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
    out, found, aux = push_forward(fun, primals, directions, has_aux)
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


def linearize(fun: Function, primals: Any, has_aux: bool) -> tuple[Any, Function, list[Any]]:
    """The result; a function from its leaves' cotangents to those of the inputs' values; any auxiliary result."""
    inputs = input_values(primals)
    with Tape() as tape:
        unknowns = [Unknown(tape, spec_of(x)) for x in inputs]
        out, tangents, aux = push_forward(fun, primals, unknowns, has_aux)

    def pull_back(cotangents: Sequence[Any]) -> list[Any]:
        found = tape.pull_back([(t, _seed(y, ct)) for t, y, ct in zip(tangents, leaves(out), cotangents, strict=True)])
        return [
            found[t.number] if t.number in found else np.zeros_like(x) for t, x in zip(unknowns, inputs, strict=True)
        ]

    return out, pull_back, aux


def once_a_cell(leaf: Any, values: Any) -> Any:
    return plans.only_first(plans.Operand(TracedArray.of(leaf).pattern, values)) if is_any_sparse(leaf) else values


def writable(x: Any) -> Any:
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
    out, pull_back, aux = linearize(fun, primals, has_aux)

    def pull(cotangent: Any) -> Any:
        found = zip(leaves(primals), pull_back(matching(out, cotangent, "the cotangent")), strict=True)
        return rebuilt(primals, (like(leaf, writable(once_a_cell(leaf, values))) for leaf, values in found))

    return out, pull, *aux


def select_arguments(
    fun: Function, argnums: Argnums, args: Sequence[Any], options: dict[str, Any]
) -> tuple[Function, Any]:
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
        out, pull, *aux = vjp(*select_arguments(fun, argnums, args, options), has_aux=has_aux)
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
