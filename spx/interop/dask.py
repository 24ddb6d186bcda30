"""Keeps Dask arrays of spx chunks right and sparse in joins, products and reductions.

Left alone, Dask would take a chunk for one of scipy's matrices and contract it with `*`. There are two remedies.
Dask's dispatch tables choose a function by a chunk's type, in whichever process computes. And four functions that
build graphs are wrapped, to build other graphs for spx's chunks. A wrapper is never part of a graph, and a graph
with no spx chunk is the one that Dask builds by itself.
"""

from __future__ import annotations

import operator
from collections.abc import Callable, Sequence
from functools import partial, reduce, wraps
from types import ModuleType
from typing import TypeAlias

import dask.array as da
import numpy as np
from dask.array import core, dispatch, reductions, routines

from .._api.creation import asarray
from .._arrays.base import Layout
from .._arrays.mixins.operators import MatrixSemantics
from .._ops.core.axes import Axis
from .._ops.core.operand import AnyArray, Sparse, is_sparse
from .._ops.matmul.axes import TensordotAxes, tensordot_axes
from .._ops.matmul.products import mismatch

Chunk: TypeAlias = Sparse | np.ndarray
Builder: TypeAlias = Callable[..., da.Array]


# Steps that run on chunks.


def _as_array(chunk: Chunk) -> AnyArray:
    """A chunk on which NumPy's functions and `*` do what Dask expects, as they do not on a matrix."""
    return asarray(chunk) if isinstance(chunk, MatrixSemantics) else chunk


def _like(template: AnyArray, result: Chunk) -> Chunk:
    """The way back from `_as_array`: what was made from a matrix is a matrix, if it can be."""
    return template._adopt(result) if is_sparse(template) and template._is_matrix and is_sparse(result) else result


def _concatenate(chunks: Sequence[Chunk], axis: int = 0) -> Chunk:
    return _like(next(filter(is_sparse, chunks)), np.concatenate([_as_array(chunk) for chunk in chunks], axis))


def _take(chunk: Sparse, indices: np.ndarray, axis: int = 0) -> Chunk:
    return _like(chunk, np.take(_as_array(chunk), indices, axis))


def _tensordot(a: Chunk, b: Chunk, axes: tuple[Sequence[int], Sequence[int]]) -> Chunk:
    return np.tensordot(_as_array(a), _as_array(b), axes)


def _einsum(subscripts: str, *chunks: Chunk, dtype: np.dtype | None = None, **_: object) -> Chunk:
    result = np.einsum(subscripts, *map(_as_array, chunks))
    return result if dtype is None else result.astype(dtype, copy=False)


def _elementwise(operation: Callable[[Chunk, Chunk], Chunk], a: Chunk, b: Chunk) -> Chunk:
    return _like(a if is_sparse(a) else b, operation(_as_array(a), _as_array(b)))


def _add_up(chunks: Sparse | list[Sparse], **_: object) -> Sparse:
    return reduce(operator.add, chunks) if isinstance(chunks, list) else chunks


def _extreme(function: Callable[..., Sparse], chunk: Sparse, axis: Axis, keepdims: bool) -> np.ndarray:
    """Dask's own step skips a chunk of `size` 0, which for a sparse one means only that it is all zeros."""
    if 0 in chunk.shape:
        return np.empty(chunk.shape, chunk.dtype)
    return function(chunk, axis=axis, keepdims=keepdims).toarray()


def _moments(chunk: Sparse, axis: Axis, keepdims: bool, dtype: np.dtype, computing_meta: bool = False) -> object:
    """Dask's own first step of a variance subtracts the mean from the chunk, which makes it dense."""
    if computing_meta:
        return np.empty(chunk.shape, chunk.dtype)
    counts = dispatch.numel_lookup(chunk, axis=axis, keepdims=keepdims).astype(np.int64)
    total = chunk.sum(axis, np.result_type(dtype, chunk.dtype), keepdims=keepdims)
    squares = np.zeros(counts.shape) if 0 in chunk.shape else chunk.var(axis, dtype, keepdims=keepdims) * counts
    return {"total": total, "n": counts, "M": squares.astype(dtype)[..., None]}


# The tables follow inheritance, so these entries serve every class and subclass. Right results rest on them,
# so they come before anything that a new version of Dask may have dropped.
dispatch.concatenate_lookup.register(Layout, _concatenate)
dispatch.take_lookup.register(Layout, _take)
dispatch.tensordot_lookup.register(Layout, _tensordot)
dispatch.einsum_lookup.register(Layout, _einsum)

# Functions that build graphs. This part holds every undocumented name of Dask's that spx uses.

_MOMENT_STEP = reductions.moment_chunk
_EXTREME_STEPS = {reductions.chunk_max: np.max, reductions.chunk_min: np.min}


def _holds(x: object, cls: type = Layout) -> bool:
    """Whether an operand is an spx array, or a Dask array that declares such chunks."""
    return isinstance(x._meta if isinstance(x, da.Array) else x, cls)


def _with_array_chunks(x: da.Array | Chunk) -> da.Array | Chunk:
    if isinstance(x, da.Array) and _holds(x, MatrixSemantics):
        return x.map_blocks(_as_array, meta=_as_array(x._meta))
    return _as_array(x)


def _for_our_chunks(module: ModuleType, name: str) -> Callable[[Builder], None]:
    """Have one of Dask's functions call `ours(original, ...)` whenever it is given spx's chunks."""

    def install(ours: Builder) -> None:
        original = getattr(module, name)

        @wraps(original)
        def wrapper(*args: object, **options: object) -> da.Array:
            return ours(original, *args, **options) if any(map(_holds, args)) else original(*args, **options)

        setattr(module, name, wrapper)
        if module is routines and getattr(da, name) is original:  # users call these by their public names
            setattr(da, name, wrapper)

    return install


def _are_sparse_matrices(a: da.Array, b: da.Array) -> bool:
    return _holds(a) and _holds(b) and a.ndim == b.ndim == 2


@_for_our_chunks(routines, "matmul")
def _matmul_graph(original: Builder, a: da.Array, b: da.Array) -> da.Array:
    """Dask gives each product of two chunks a third axis. Sparse ones are added up as the matrices that they are."""
    if not _are_sparse_matrices(a, b):
        return original(_with_array_chunks(a), _with_array_chunks(b))
    a, b = da.asanyarray(a), da.asanyarray(b)
    if a.shape[1] != b.shape[0] and not np.isnan(a.shape[1] + b.shape[0]):  # `blockwise` would broadcast
        raise mismatch(a.shape, b.shape)
    meta = a._meta @ b._meta
    terms = da.blockwise(
        operator.matmul, "ijk", a, "ik", b, "kj", adjust_chunks={"k": 1}, meta=np.empty((0, 0, 0), meta.dtype)
    )
    return da.reduction(terms, _add_up, _add_up, axis=2, dtype=meta.dtype, concatenate=False, meta=meta)


@_for_our_chunks(routines, "tensordot")
def _tensordot_graph(original: Builder, lhs: da.Array, rhs: da.Array, axes: TensordotAxes = 2) -> da.Array:
    """Dask adds up the products of chunks with `sum`, whose result is dense. `matmul` keeps them sparse."""
    if _are_sparse_matrices(lhs, rhs):
        left_axes, right_axes = tensordot_axes(lhs.ndim, rhs.ndim, axes)
        if len(left_axes) == 1:
            return routines.matmul(lhs if left_axes[0] else lhs.T, rhs.T if right_axes[0] else rhs)
    return original(_with_array_chunks(lhs), _with_array_chunks(rhs), axes)


@_for_our_chunks(core, "elemwise")
def _elementwise_graph(original: Builder, operation: object, *operands: object, **options: object) -> da.Array:
    """In Dask `*` and `**` are elementwise, also where the chunks are matrices."""
    if operation in (operator.mul, operator.pow) and any(_holds(x, MatrixSemantics) for x in operands):
        operation = partial(_elementwise, operation)
    return original(operation, *operands, **options)


@_for_our_chunks(reductions, "reduction")
def _reduction_graph(original: Builder, x: da.Array, chunk: object, *args: object, **options: object) -> da.Array:
    step, keywords = getattr(chunk, "func", chunk), getattr(chunk, "keywords", {})
    if step is _MOMENT_STEP and keywords.get("order", 2) == 2 and "sum" not in keywords:
        chunk = _moments
    elif step in _EXTREME_STEPS:
        chunk = partial(_extreme, _EXTREME_STEPS[step])
    return original(_with_array_chunks(x), chunk, *args, **options)


class _UfuncsOnInstances:
    """Dask leaves a chunk as it is only if it has `__array_ufunc__`, or is of one of scipy's own classes.

    NumPy looks for that method on the class, and would then make `x * A` elementwise. So only instances show it.
    """

    def __get__(self, matrix: Sparse | None, owner: type) -> Callable[..., object]:
        if matrix is None:
            raise AttributeError("__array_ufunc__")
        return lambda ufunc, method, *inputs, **options: getattr(ufunc, method)(*map(_as_array, inputs), **options)


MatrixSemantics.__array_ufunc__ = _UfuncsOnInstances()  # type: ignore[attr-defined]
