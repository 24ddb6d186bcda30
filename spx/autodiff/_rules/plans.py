"""Plans for moving traced values among patterns. A plan is made from the indices alone, by concrete operations."""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from ..._kernels import CANONICAL, Buffer, backend
from ..._kernels.devices import full
from ..._ops.bcoo import layout, order
from ..._ops.core.axes import Shape
from ..._ops.core.canonical import (
    check_bounds,
    coalesced,
    order_of,
    ordering_keys,
    ready_in_order,
    unless_unmerged,
    without_duplicates,
)
from ..._ops.core.convert import coordinates, with_values
from ..._ops.core.dense import plain_view
from ..._ops.core.dtypes import FLOAT64, promote
from ..._ops.core.operand import AnyArray, Sparse, is_sparse, one_row, stored
from ..._ops.structure import shape
from .._core.frameworks import PLAIN, Array, cast, copy, dtype_of, framework_of, reshape, shape_of, together
from .sparse import Pattern, gather


class Operand(NamedTuple):
    """A sparse operand: a concrete pattern, native or BCOO, and a value for each element of that pattern's data."""

    pattern: Sparse
    data: Array

    @property
    def shape(self) -> Shape:
        return self.pattern.shape

    @property
    def dtype(self) -> np.dtype:
        return dtype_of(self.data)


def slots(P: Sparse) -> Shape:
    """The shape of the data that gives every batch element values of its own."""
    return (*P.shape[: P.n_batch], *P.data.shape[P.n_batch :]) if P._form.batched else (P.nnz,)


def filled(P: Sparse, values: Buffer) -> Sparse:
    """A concrete array on P's very indices. Unlike `with_data`, it leaves no mark on P."""
    return layout.with_data(P, values) if P._form.batched else with_values(P, values, copy=False)


def ones(P: Sparse, dtype: np.dtype = np.dtype(np.float32)) -> Sparse:  # noqa: B008 - a dtype cannot change
    """A pattern whose entries cannot cancel."""
    return filled(P, full(slots(P), 1, dtype, like=P.data))


def same_pattern(P: Sparse, Q: Sparse) -> bool:
    """Whether two arrays store the same cells in the same way, so that their data line up."""
    if (P.format, P.shape) != (Q.format, Q.shape):
        return False
    left, right = ([getattr(X, name) for name in X._form.buffers if name != "data"] for X in (P, Q))
    return all(a is b or np.array_equal(a, b) for a, b in zip(_flat(left), _flat(right), strict=True))


def _flat(buffers: Sequence[Buffer | tuple[Buffer, ...]]) -> list[Buffer]:
    return [buffer for held in buffers for buffer in (held if isinstance(held, tuple) else (held,))]


def _numbered(P: Sparse, first: int = 0) -> Sparse:
    return filled(P, np.arange(first, first + P.data.size, like=P.data).reshape(P.data.shape))


def elements(P: Sparse) -> tuple[Sequence[Buffer], Buffer]:
    """The coordinates of each stored element, and its position in the flattened data."""
    C = layout.lower(_numbered(P)) if P._form.batched else _numbered(P)
    coords, positions = coordinates(C)
    check_bounds(coords, C.shape)
    return coords, positions


def _locate(unique: Sequence[Buffer], wanted: Sequence[Buffer], lengths: Shape) -> Buffer:
    """For each of the wanted coordinates, its place among the unique ones; or -1."""
    keys, bound = ordering_keys([np.concatenate(pair) for pair in zip(unique, wanted, strict=True)], lengths)
    kernels, (keys, queries) = backend(keys), np.split(keys, [len(unique[0])])
    row = kernels.sort_rows(one_row(keys, np.arange(1, len(keys) + 1, like=keys), bound), False)
    return kernels.look_up(row, np.zeros_like(queries), queries, canonical=True) - 1


def _is_canonical(P: Sparse) -> bool:
    return (order.order_of(P) if P._form.batched else order_of(P)) == CANONICAL


def _coalesced(P: Sparse) -> Sparse:
    return ones(P).coalesce() if P._form.batched else coalesced(ones(P))


def _merging(P: Sparse, Q: Sparse) -> tuple[Buffer, Buffer]:
    """The position of each of P's elements in its data, and in that of a pattern Q that holds each cell once."""
    (coords, sources), (cells, targets) = elements(P), elements(Q)
    return sources, targets[_locate(cells, coords, Q.shape or (1,))]


def merged(A: Operand, P: Sparse | None = None) -> Operand:
    """A sorted, with its duplicates added up; or on a pattern P that is its own, or has each of its cells once."""
    if P is None:
        if _is_canonical(A.pattern):
            return A
        P = _coalesced(A.pattern)
    elif P.data.shape == A.pattern.data.shape and same_pattern(A.pattern, P):
        return Operand(P, A.data)
    sources, targets = _merging(A.pattern, P := ones(P))
    return Operand(P, reshape(gather(A.data, sources, P.data.size, targets), P.data.shape))


def distinct(A: Operand) -> Operand:
    """A as a concrete array is made ready for a non-linear function: merged, if it has duplicates."""
    P = A.pattern
    unique = order.without_duplicates(P) if P._form.batched else unless_unmerged(P, without_duplicates(P)[0])
    return A if unique is P else merged(A, unique)


def only_first(A: Operand) -> Array:
    """A's data with each cell's value kept in one entry: a gradient gives every duplicate all of it."""
    if _is_canonical(A.pattern):
        return A.data
    sources, cells = _merging(ones(A.pattern), _coalesced(A.pattern))
    first = sources[np.unique(cells, return_index=True)[1]]
    return reshape(gather(A.data, first, math.prod(A.data.shape), first), A.data.shape)


def ready(A: Operand) -> Operand:
    """Duplicates of bools and integers add up before they are cast."""
    if A.dtype.kind in "fc":
        return A
    if framework_of(A.data) is not PLAIN or A.pattern._form.batched:
        return merged(A)
    P = ready_in_order(filled(*A), FLOAT64)
    return Operand(P, P.data)


def as_native(A: Operand) -> Operand:
    """A BCOO operand as COO, without its padding."""
    return moved(layout.lower, A) if A.pattern._form.batched else A


def values_at(source: Operand | Array, P: Sparse) -> Array:
    """Data for the pattern P: the elements there of a dense array or an `Operand` that broadcasts to P's shape."""
    P, whole, own = ones(P) if P._form.batched else P, P.shape or (1,), shape_of(source) or (1,)
    if isinstance(source, Operand):
        source = merged(source)
        if P._form.native and same_pattern(source.pattern, P):
            return copy(source.data)
    coords, places = elements(P)
    coords = coords[len(whole) - len(own) :]
    if isinstance(source, Operand):
        cells, positions = elements(source.pattern)
        found = _locate(cells, [indices * (length != 1) for indices, length in zip(coords, own, strict=True)], own)
        source, positions, places = source.data, positions[found[found >= 0]], places[found >= 0]
    else:
        positions = shape.ravel_axes(coords, own, [axis for axis, length in enumerate(own) if length != 1])[0]
    every = len(places) == P.data.size
    return reshape(gather(source, positions, P.data.size, None if every else places), P.data.shape)


def to_dense(A: Operand) -> Array:
    coords, positions = elements(A.pattern)
    cells, size = shape.ravel_axes(coords, A.shape, range(len(A.shape)))
    return reshape(gather(A.data, positions, size, cells), A.shape)


def moved(function: Callable[..., Any], *operands: Operand | Array) -> Any:
    """The result of a function that only moves or adds up entries, found by running it on their numbers."""
    if _adds_duplicates(function, operands):
        operands = tuple(merged(x) if isinstance(x, Operand) else x for x in operands)
    values = [x.data if isinstance(x, Operand) else x for x in operands]
    firsts = np.cumsum([1, *(math.prod(x.shape) for x in values)]).tolist()  # 0 stands for no entry
    given = list(map(_numbers_for, operands, firsts))
    result = function(*given)
    numbers = _values(result)
    own = np.asarray(_values(given[0]), like=numbers)
    if len(values) == 1 and numbers.size == own.size and np.array_equal(numbers.reshape(-1), own.reshape(-1)):
        data = values[0] if np.may_share_memory(numbers, own) else copy(values[0])
    else:
        data = _gathered(values, firsts, numbers.reshape(-1))
    data = reshape(data, numbers.shape)
    return Operand(result, data) if is_sparse(result) else data


def _values(x: AnyArray) -> Buffer:
    return x.data if is_sparse(x) else np.asarray(x) if np.isscalar(x) else plain_view(x)


def _numbers_for(x: Operand | Array, first: int) -> AnyArray:
    """Every element of a traced dense array is an entry, as a zero has a derivative too. A constant's zeros are not."""
    if isinstance(x, Operand):
        return _numbered(x.pattern, first)
    if framework_of(x) is not PLAIN:
        return np.arange(first, first + math.prod(x.shape)).reshape(tuple(x.shape))
    return np.arange(first, first + x.size, like=x).reshape(x.shape) * (x != 0)


def _adds_duplicates(function: Callable[..., Any], operands: Sequence[Operand | Array]) -> bool:
    if all(_is_canonical(x.pattern) for x in operands if isinstance(x, Operand)):
        return False
    units = (ones(x.pattern) if isinstance(x, Operand) else _numbers_for(x, 1) > 0 for x in operands)
    return bool((_values(function(*units)) > 1).any())


def _gathered(values: Sequence[Array], firsts: Sequence[int], numbers: Buffer) -> Array:
    """The elements with the given numbers, where those of `values[k]` are numbered from `firsts[k]`."""
    dtype, terms = promote(*map(dtype_of, values)), []
    for x, first, last in zip(values, firsts, firsts[1:], strict=False):
        places = np.flatnonzero((numbers >= first) & (numbers < last))
        positions = (numbers[places] - first).astype(np.int64, copy=False)
        terms.append(gather(cast(x, dtype), positions, len(numbers), None if len(places) == len(numbers) else places))
    first_term, *others = together(*terms)
    return sum(others, first_term)


def fold(A: Operand, row_axes: Sequence[int], column_axes: Sequence[int]) -> tuple[Pattern, Array]:
    """A as a matrix: its pattern, and a value for each entry."""
    P = A.pattern
    if P._form.native and P.ndim == 2 and len(row_axes) == len(column_axes) == 1:
        return Pattern(backend(P.data).normalised(stored(P)), (row_axes[0] == 1) != P._form.transposed), A.data
    M = shape.fold(_numbered(P), row_axes, column_axes)
    in_place = len(M.data) == P.data.size == math.prod(slots(P))
    return Pattern(M), reshape(A.data, M.data.shape) if in_place else gather(A.data, M.data)


def unfold(
    P: Sparse, row_axes: Sequence[int], column_axes: Sequence[int], compute: Callable[[Pattern], Array]
) -> Array:
    """Data for the pattern P, from values that are computed on its folded form."""
    P = _numbered(ones(P))
    pattern, positions = fold(Operand(P, P.data), row_axes, column_axes)
    values = compute(pattern)
    if len(positions) != P.data.size:
        values = gather(values, np.arange(len(positions), like=positions), P.data.size, positions)
    return reshape(values, P.data.shape)
