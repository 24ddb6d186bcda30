"""Whole Jacobians, as a batch of forward or reverse derivatives."""

import functools
import math
from collections.abc import Callable, Sequence

import numpy as np

from .batching import vmap, with_batches
from .frameworks import Array, reshape
from .traced import is_any_sparse
from .transforms import Argnums, Arguments, input_values, linearize, once_a_cell, push_forward, select_arguments
from .trees import Leaf, Tree, leaves, rebuilt, unshared, values_of


def _basis(arrays: Sequence[Array]) -> tuple[list[Array], list[slice]]:
    """The unit vectors of the space that the arrays span together, cut up to fit them; and which belong to each."""
    ends = np.cumsum([0, *(math.prod(x.shape) for x in arrays)]).tolist()
    spans = list(map(slice, ends, ends[1:]))
    units = [np.eye(ends[-1], s.stop - s.start, -s.start, x.dtype) for x, s in zip(arrays, spans, strict=True)]
    return [unit.reshape(ends[-1], *x.shape) for unit, x in zip(units, arrays, strict=True)], spans


def _jacobian(out: Tree, chosen: Tree, block: Callable[[int, int], Array], aux: list[Tree]) -> Tree:
    """Nest the blocks, each of an output's elements by an input's values, as the outputs and then the inputs are."""

    def finished(i: int, y: Array, j: int, x: Leaf) -> Leaf:
        values = reshape(block(i, j), (math.prod(np.shape(y)), *values_of(x).shape))
        if not is_any_sparse(x):
            return reshape(values, np.shape(y) + values.shape[1:])
        values = vmap(functools.partial(once_a_cell, x))(values)
        return with_batches(x, np.shape(y), reshape(values, np.shape(y) + values.shape[1:]))

    rows = (
        rebuilt(chosen, (finished(i, y, *item) for item in enumerate(leaves(chosen))))
        for i, y in enumerate(leaves(out))
    )
    blocks = rebuilt(out, rows)
    jacobian = rebuilt(blocks, unshared(leaves(blocks), leaves(chosen)))
    return (jacobian, *aux) if aux else jacobian


def _check_jacobian(out: Tree, spanned: Sequence[Array], name: str) -> None:
    if any(map(is_any_sparse, leaves(out))):
        raise TypeError("a Jacobian needs a dense result: call toarray(), or take the result's data")
    if any(x.dtype.kind != "f" for x in spanned):
        raise TypeError(f"{name} must be real floats: for complex ones use jvp or vjp")


def jacfwd(fun: Callable[Arguments, Tree], argnums: Argnums = 0, has_aux: bool = False) -> Callable[Arguments, Tree]:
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

    Examples
    --------
    >>> import numpy as np, spx
    >>> from spx.autodiff import jacfwd
    >>> A = spx.csr_array([[1.0, 0], [2, 3]])
    >>> jacfwd(lambda x: A @ x**2)(np.ones(2))
    array([[2., 0.],
           [4., 6.]])
    """

    @functools.wraps(fun)
    def transformed(*args: Arguments.args, **options: Arguments.kwargs) -> Tree:
        (partial, chosen), kept = select_arguments(fun, argnums, args, options), []
        units, spans = _basis(inputs := input_values(chosen))

        def column(directions: list[Array]) -> list[Array]:
            out, tangents, aux = push_forward(partial, (chosen,), directions, has_aux)
            _check_jacobian(out, inputs, "the arguments of jacfwd")
            kept.extend([out, aux])
            return [np.zeros_like(values_of(y)) if t is None else t for y, t in zip(leaves(out), tangents, strict=True)]

        columns = vmap(column, out_axes=-1)(units)
        return _jacobian(kept[0], chosen, lambda i, j: columns[i][..., spans[j]], kept[1])

    return transformed


def jacrev(fun: Callable[Arguments, Tree], argnums: Argnums = 0, has_aux: bool = False) -> Callable[Arguments, Tree]:
    """Make a function that gives the Jacobian of `fun`, by rows in reverse mode.

    Parameters
    ----------
    fun, argnums, has_aux
        As for `jacfwd`.

    Returns
    -------
    callable

    Examples
    --------
    >>> import numpy as np, spx
    >>> from spx.autodiff import jacrev
    >>> A = spx.csr_array([[1.0, 0], [2, 3]])
    >>> jacrev(lambda values: A.with_data(values) @ np.array([10.0, 20]))(A.data)
    array([[10.,  0.,  0.],
           [ 0., 10., 20.]])
    """

    @functools.wraps(fun)
    def transformed(*args: Arguments.args, **options: Arguments.kwargs) -> Tree:
        partial, chosen = select_arguments(fun, argnums, args, options)
        out, pull_back, aux = linearize(partial, (chosen,), has_aux)
        _check_jacobian(out, outputs := [values_of(y) for y in leaves(out)], "the results of jacrev")
        units, spans = _basis(outputs)
        rows = vmap(pull_back)(units)
        return _jacobian(out, chosen, lambda i, j: rows[j][spans[i]], aux)

    return transformed
