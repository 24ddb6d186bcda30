"""Sparse operations on traced values: each is a plan made from the indices alone, then primitives on the values.

A sparse operand here has a concrete `pattern` and, for each element of its data, a value in `data`.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from ..._kernels import CANONICAL, Buffer, backend
from ..._kernels.devices import full
from ..._ops.bcoo import layout, order
from ..._ops.core.axes import Shape
from ..._ops.core.canonical import check_bounds, coalesced, order_of, ordering_keys
from ..._ops.core.convert import coordinates
from ..._ops.core.operand import is_sparse, one_row, stored
from ..._ops.matmul import contract
from ..._ops.structure import shape
from .._core.frameworks import PLAIN, framework_of, permute, reshape, together
from .sparse import Pattern, gather, sddmm, spgemm, spmm


class Operand(NamedTuple):
    pattern: Any
    data: Any


def slots(P: Any) -> Shape:
    """The shape of the data that gives every batch element values of its own."""
    return (*P.shape[: P.n_batch], *P.data.shape[P.n_batch :]) if P.format == "bcoo" else (P.nnz,)


def ones(P: Any) -> Any:
    """A pattern whose entries cannot cancel."""
    return P.with_data(full(slots(P), 1, np.float32, like=P.data))


def _numbered(A: Operand, first: int = 0) -> Any:
    size = math.prod(A.data.shape)
    return A.pattern.with_data(np.arange(first, first + size, like=A.pattern.data).reshape(tuple(A.data.shape)))


def _elements(A: Operand) -> tuple[Sequence[Buffer], Buffer]:
    """The coordinates of each stored element, and its position in the flattened data."""
    C = layout.lower(_numbered(A)) if A.pattern.format == "bcoo" else _numbered(A)
    coords, positions = coordinates(C)
    check_bounds(coords, C.shape)
    return coords, positions


def _locate(unique: Sequence[Buffer], wanted: Sequence[Buffer], lengths: Shape) -> Buffer:
    """For each of the wanted coordinates, its place among the unique ones; or -1."""
    keys, bound = ordering_keys([np.concatenate(pair) for pair in zip(unique, wanted, strict=True)], lengths)
    kernels, (keys, queries) = backend(keys), np.split(keys, [len(unique[0])])
    row = kernels.sort_rows(one_row(keys, np.arange(1, len(keys) + 1, like=keys), bound), False)
    return kernels.look_up(row, np.zeros_like(queries), queries, canonical=True) - 1


def _is_canonical(P: Any) -> bool:
    return (order.order_of(P) if P.format == "bcoo" else order_of(P)) == CANONICAL


def _merging(A: Operand, P: Any) -> tuple[Buffer, Buffer]:
    """The position of each of A's elements in its data, and in that of a pattern that holds each cell once."""
    (coords, sources), (cells, targets) = _elements(A), _elements(Operand(P, P.data))
    return sources, targets[_locate(cells, coords, P.shape or (1,))]


def merged(A: Operand, P: Any = None) -> Operand:
    """A with its duplicates added up, on the pattern P if one is given."""
    if P is None and _is_canonical(A.pattern):
        return A
    if P is None:
        P = ones(A.pattern).coalesce() if A.pattern.format == "bcoo" else coalesced(ones(A.pattern))
    sources, targets = _merging(A, P := ones(P))
    return Operand(P, reshape(gather(A.data, sources, P.data.size, targets), P.data.shape))


def only_first(A: Operand) -> Any:
    """A's data with each cell's value kept in one entry: a gradient gives every duplicate all of it."""
    if _is_canonical(A.pattern):
        return A.data
    sources, cells = _merging(A, merged(Operand(A.pattern, ones(A.pattern).data)).pattern)
    first = sources[np.unique(cells, return_index=True)[1]]
    return reshape(gather(A.data, first, math.prod(A.data.shape), first), A.data.shape)


def ready(A: Operand) -> Operand:
    """Duplicates of a constant's bools and integers add up before they are cast."""
    if framework_of(A.data) is not PLAIN or A.data.dtype.kind in "fc":
        return A
    P = A.pattern.with_data(A.data)
    P = order.without_duplicates(P) if P.format == "bcoo" else coalesced(P)
    return Operand(P, P.data)


def values_at(source: Any, P: Any) -> Any:
    """Data for the pattern P: the elements there of a dense array or an `Operand` that broadcasts to P's shape."""
    blank = Operand(P, ones(P).data)
    (coords, places), whole = _elements(blank), P.shape or (1,)
    own = tuple(source.pattern.shape if isinstance(source, Operand) else source.shape) or (1,)
    coords = [indices * (length != 1) for indices, length in zip(coords[len(whole) - len(own) :], own, strict=True)]
    if isinstance(source, Operand):
        source = merged(source)
        cells, positions = _elements(source)
        found = _locate(cells, coords, own)
        source, positions, places = source.data, positions[found[found >= 0]], places[found >= 0]
    else:
        positions = shape.ravel_axes(coords, own, range(len(own)))[0]
    every = len(places) == blank.data.size
    return reshape(gather(source, positions, blank.data.size, None if every else places), blank.data.shape)


def moved(function: Callable[..., Any], *operands: Operand) -> Any:
    """The result of a function that only moves entries, found by running it on their numbers. 0 is no entry."""
    operands = tuple(merged(ready(A)) for A in operands)
    firsts = np.cumsum([1, *(math.prod(A.data.shape) for A in operands)]).tolist()
    result = function(*map(_numbered, operands, firsts))
    numbers = result.data if is_sparse(result) else result.view(np.ndarray) if type(result) is np.matrix else result
    flat, terms = np.asarray(numbers, like=operands[0].pattern.data).reshape(-1), []
    for A, first, last in zip(operands, firsts, firsts[1:], strict=False):
        places = np.flatnonzero((flat >= first) & (flat < last))
        terms.append(gather(A.data, flat[places] - first, len(flat), None if len(places) == len(flat) else places))
    first_term, *others = together(*terms)
    data = reshape(sum(others, first_term), np.shape(numbers))
    return Operand(result, data) if is_sparse(result) else data


def fold(A: Operand, row_axes: Sequence[int], column_axes: Sequence[int]) -> tuple[Pattern, Any]:
    """A as a matrix: its pattern, and a value for each entry."""
    P = A.pattern
    if P.format != "bcoo" and P.ndim == 2 and len(row_axes) == len(column_axes) == 1:
        return Pattern(backend(P.data).normalised(stored(P)), (row_axes[0] == 1) != (P.format == "csc")), A.data
    M = shape.fold(_numbered(A), row_axes, column_axes)
    in_place = len(M.data) == math.prod(A.data.shape) == math.prod(slots(P))
    return Pattern(M), reshape(A.data, M.data.shape) if in_place else gather(A.data, M.data)


def _unfold(P: Any, row_axes: Sequence[int], column_axes: Sequence[int], compute: Callable[[Pattern], Any]) -> Any:
    """Data for the pattern P, from values that are computed on its folded form."""
    pattern, positions = fold(
        Operand(P, np.arange(math.prod(slots(P)), like=P.data).reshape(slots(P))), row_axes, column_axes
    )
    values, size = compute(pattern), math.prod(slots(P))
    if len(positions) != size:
        values = gather(values, np.arange(len(positions), like=positions), size, positions)
    return reshape(values, slots(P))


def _as_matrix(X: Any, row_axes: Sequence[int], column_axes: Sequence[int]) -> Any:
    lengths = [math.prod(X.shape[axis] for axis in axes) for axes in (row_axes, column_axes)]
    return reshape(permute(X, [*row_axes, *column_axes]), lengths)


def total(A: Operand, kept: Sequence[int]) -> Any:
    """The dense sum over all axes but the `kept` ones."""
    coords, positions = _elements(A)
    cells, size = shape.ravel_axes(coords, A.pattern.shape, kept)
    return reshape(gather(A.data, positions, size, cells), [A.pattern.shape[axis] for axis in kept])


def dot_general(A: Any, B: Any, contracted: Any, paired: Any, P: Any = None) -> Any:
    """As the concrete one, where either operand may be an `Operand`. P is the result's pattern, if known."""
    a, b = (x.pattern if isinstance(x, Operand) else x for x in (A, B))
    contract.check_axes(a, b, contracted, paired)
    a_free, b_free = (contract.free_axes(x.ndim, contracted[k], paired[k]) for k, x in enumerate((a, b)))
    lengths, batch = contract.result_shape(a, b, contracted, paired), range(len(paired[0]))
    if not isinstance(A, Operand):
        result, middle = dot_general(B, A, contracted[::-1], paired[::-1]), len(batch) + len(b_free)
        return permute(result, [*batch, *range(middle, len(lengths)), *range(len(batch), middle)])
    if not isinstance(B, Operand):
        pattern, values = fold(A, [*paired[0], *a_free], [*paired[0], *contracted[0]])
        return reshape(spmm(values, _as_matrix(B, [*paired[1], *contracted[1]], b_free), pattern=pattern), lengths)
    (left, a_values), (right, b_values) = (
        fold(x, [*paired[k], *free], contracted[k]) for k, (x, free) in enumerate([(A, a_free), (B, b_free)])
    )
    if not lengths:
        origin = np.zeros(1, np.int32, like=a.data)
        return reshape(
            spgemm(a_values, b_values, pattern=Pattern(one_row(origin, origin, 1)), left=left, right=right), ()
        )
    P, middle = contract.dot_general(ones(a), ones(b), contracted, paired) if P is None else P, len(batch) + len(a_free)
    axes = range(middle), [*batch, *range(middle, len(lengths))]
    return Operand(P, _unfold(P, *axes, lambda C: spgemm(a_values, b_values, pattern=C, left=left, right=right)))


def sampled(P: Any, U: Any, V: Any, contracted: Any, paired: Any) -> Any:
    """Data for the pattern P: the product of two dense arrays there."""
    u_free, v_free = (contract.free_axes(X.ndim, contracted[k], paired[k]) for k, X in enumerate((U, V)))
    U, V = _as_matrix(U, [*paired[0], *u_free], contracted[0]), _as_matrix(V, [*paired[1], *v_free], contracted[1])
    middle = len(paired[0]) + len(u_free)
    axes = range(middle), [*range(len(paired[0])), *range(middle, P.ndim)]
    return _unfold(P, *axes, lambda pattern: sddmm(U, V, pattern=pattern))
