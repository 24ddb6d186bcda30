"""Forward and reverse derivatives, with JAX's calling conventions."""

import functools
from collections.abc import Callable, Mapping, Sequence
from typing import ParamSpec, TypeAlias

import numpy as np

from .._rules import plans
from .frameworks import Array, cast, dtype_of, fit_cotangent, shape_of, spec_of
from .snapshots import snapshot
from .traced import TracedArray, is_any_sparse, operand
from .traces import Batched, Dual, Forward, Tape, Unknown
from .trees import Leaf, Tree, leaves, like, matching, outline, rebuilt, unshared, values_of

Arguments = ParamSpec("Arguments")
Function: TypeAlias = Callable[..., Tree]
Argnums: TypeAlias = int | Sequence[int]
PullBack: TypeAlias = Callable[[Sequence[Leaf]], list[Array]]


def input_values(primals: Tree) -> list[Array]:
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
    fun: Function, primals: Tree, tangents: Sequence[Array], has_aux: bool
) -> tuple[Tree, list[Array | None], list[Tree]]:
    """Run `fun` in forward mode: its result, the tangent (or None) of each leaf of that, and any auxiliary result."""
    with Forward() as trace:
        duals = (Dual(trace, snapshot(x), t) for x, t in zip(input_values(primals), tangents, strict=True))
        result = fun(*rebuilt(primals, map(like, leaves(primals), duals)))

    def split(leaf: Leaf) -> tuple[Leaf, Array | None]:
        value, tangent = trace.split(leaf.data if isinstance(leaf, TracedArray) else leaf)
        if isinstance(leaf, TracedArray):
            value = leaf.with_data(value)
        return (value if tangent is None else next(unshared([value]))), tangent

    if has_aux and not (isinstance(result, tuple | list) and len(result) == 2):
        raise TypeError("with has_aux=True the function must return a pair")
    out, *aux = result if has_aux else (result,)
    parts = [split(leaf) for leaf in leaves(out)]
    aux = [rebuilt(tree, (split(leaf)[0] for leaf in leaves(tree))) for tree in aux]
    return rebuilt(out, (value for value, _ in parts)), [tangent for _, tangent in parts], aux


def _data(leaf: Leaf) -> Array:
    return TracedArray.of(leaf).data if is_any_sparse(leaf) else values_of(leaf)


def _fits(primal: Leaf, tangent: Leaf) -> bool:
    if not (is_any_sparse(primal) and is_any_sparse(tangent)):
        return is_any_sparse(primal) == is_any_sparse(tangent)
    return plans.same_pattern(TracedArray.of(primal).pattern, TracedArray.of(tangent).pattern)


def jvp(fun: Function, primals: Sequence[Tree], tangents: Sequence[Tree], has_aux: bool = False) -> tuple[Tree, ...]:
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
        The function's result, and its derivative nested in the same way.

    Examples
    --------
    >>> import numpy as np, spx
    >>> from spx.autodiff import jvp
    >>> A = spx.csr_array([[1.0, 0], [2, 3]])
    >>> jvp(lambda x: (A @ x) ** 2, (np.ones(2),), (np.array([1.0, 0]),))
    (array([ 1., 25.]), array([ 2., 20.]))
    """
    directions = []
    for primal, tangent in zip(leaves(primals), matching(primals, tangents, "tangents"), strict=True):
        if not _fits(primal, tangent):
            raise ValueError("the tangent of a sparse array must have its pattern, and that of a dense one be dense")
        spec, direction = spec_of(values_of(primal)), values_of(tangent)
        if direction.shape != spec.shape:
            raise ValueError(f"a tangent of shape {direction.shape} does not fit a value of shape {spec.shape}")
        directions.append(snapshot(cast(direction, spec.dtype)))
    out, found, aux = push_forward(fun, primals, directions, has_aux)
    results = (like(y, np.zeros_like(_data(y)) if t is None else t) for y, t in zip(leaves(out), found, strict=True))
    return out, rebuilt(out, unshared(results, leaves((primals, out)))), *aux


def _seed(y: Leaf, cotangent: Leaf) -> Array:
    """A cotangent for the data of an output. Each duplicate of a sparse one meets all of its cell's."""
    if shape_of(cotangent) != y.shape:
        raise ValueError(f"a cotangent of shape {np.shape(cotangent)} does not fit a result of shape {y.shape}")
    if not is_any_sparse(y):
        return cast(cotangent.toarray() if is_any_sparse(cotangent) else values_of(cotangent), y.dtype)
    return fit_cotangent(plans.values_at(operand(cotangent), y.pattern), spec_of(y.data))


def linearize(fun: Function, primals: Tree, has_aux: bool) -> tuple[Tree, PullBack, list[Tree]]:
    """The result; a function from its leaves' cotangents to those of the inputs' values; any auxiliary result."""
    inputs = input_values(primals)
    with Tape() as tape:
        unknowns = [Unknown(tape, spec_of(x)) for x in inputs]
        out, tangents, aux = push_forward(fun, primals, unknowns, has_aux)
    outputs = [outline(y) for y in leaves(out)]

    def pull_back(cotangents: Sequence[Leaf]) -> list[Array]:
        found = tape.pull_back([(t, _seed(y, ct)) for t, y, ct in zip(tangents, outputs, cotangents, strict=True)])
        return [
            found[t.number] if t.number in found else np.zeros_like(x) for t, x in zip(unknowns, inputs, strict=True)
        ]

    return out, pull_back, aux


def once_a_cell(leaf: Leaf, values: Array) -> Array:
    return plans.only_first(plans.Operand(TracedArray.of(leaf).pattern, values)) if is_any_sparse(leaf) else values


def vjp(fun: Function, *primals: Tree, has_aux: bool = False) -> tuple[Tree, ...]:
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

    Examples
    --------
    >>> import numpy as np, spx
    >>> from spx.autodiff import vjp
    >>> A = spx.csr_array([[1.0, 0], [2, 3]])
    >>> out, pull_back = vjp(lambda x: A @ x, np.ones(2))
    >>> pull_back(np.array([0.0, 1]))
    (array([2., 3.]),)
    """
    inputs = rebuilt(primals, map(outline, leaves(primals)))
    out, pull_back, aux = linearize(fun, primals, has_aux)
    nesting = rebuilt(out, iter(leaves(out)))  # the user may yet change a list or dict of results

    def pull(cotangent: Tree) -> tuple[Tree, ...]:
        cotangents = matching(nesting, cotangent, "the cotangent")
        found = zip(leaves(inputs), pull_back(cotangents), strict=True)
        return rebuilt(inputs, unshared((like(x, once_a_cell(x, values)) for x, values in found), cotangents))

    return out, pull, *aux


def select_arguments(
    fun: Function, argnums: Argnums, args: Sequence[Tree], options: Mapping[str, object]
) -> tuple[Function, Tree]:
    """`fun` as a function of one tree: the chosen argument, or a tuple of them."""
    numbers = [argnums] if isinstance(argnums, int) else list(argnums)
    if not all(-len(args) <= k < len(args) for k in numbers) or len({k % len(args) for k in numbers}) < len(numbers):
        raise TypeError(f"argnums={argnums} must name different ones of the {len(args)} positional arguments")

    def partial(chosen: Tree) -> Tree:
        new = dict(zip((k % len(args) for k in numbers), [chosen] if isinstance(argnums, int) else chosen, strict=True))
        return fun(*(new.get(k, x) for k, x in enumerate(args)), **options)

    return partial, args[argnums] if isinstance(argnums, int) else tuple(args[k] for k in numbers)


def value_and_grad(
    fun: Callable[Arguments, Tree], argnums: Argnums = 0, has_aux: bool = False
) -> Callable[Arguments, tuple[Tree, Tree]]:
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

    Examples
    --------
    >>> import numpy as np, spx
    >>> from spx.autodiff import value_and_grad
    >>> A = spx.csr_array([[1.0, 0], [2, 3]])
    >>> value, gradient = value_and_grad(lambda x: np.sum(A @ x))(np.ones(2))
    >>> print(value, gradient)
    6.0 [3. 3.]
    """

    @functools.wraps(fun)
    def transformed(*args: Arguments.args, **options: Arguments.kwargs) -> Tree:
        out, pull, *aux = vjp(*select_arguments(fun, argnums, args, options), has_aux=has_aux)
        if isinstance(out, tuple | list | dict | None) or is_any_sparse(out) or np.shape(out) != ():
            raise TypeError(f"a gradient needs a function that returns a scalar, not {out!r}: use jacrev or vjp")
        if dtype_of(out).kind != "f":
            raise TypeError(f"a gradient needs a real floating-point result, not {dtype_of(out)}")
        return (out, *aux) if has_aux else out, pull(np.ones_like(values_of(out)))[0]

    return transformed


def grad(fun: Callable[Arguments, Tree], argnums: Argnums = 0, has_aux: bool = False) -> Callable[Arguments, Tree]:
    """Make a function that gives the gradient of `fun`.

    Parameters
    ----------
    fun, argnums, has_aux
        As for `value_and_grad`.

    Returns
    -------
    callable
        It returns the gradient, or ``(gradient, aux)``.

    Examples
    --------
    >>> import numpy as np, spx
    >>> from spx.autodiff import grad
    >>> A = spx.csr_array([[1.0, 0], [2, 3]])
    >>> grad(lambda A: np.sum(A @ np.array([10.0, 20])))(A).toarray()
    array([[10.,  0.],
           [10., 20.]])
    """

    @functools.wraps(fun)
    def transformed(*args: Arguments.args, **options: Arguments.kwargs) -> Tree:
        value, gradient = value_and_grad(fun, argnums, has_aux)(*args, **options)
        return (gradient, value[1]) if has_aux else gradient

    return transformed
