"""Elementwise operations on a sparse array and a dense one."""

from typing import Any

import numpy as np

from ..._kernels import CANONICAL, UNSORTED, Buffer, backend
from ..core.axes import broadcast_shapes
from ..core.canonical import coalesced, order_of, ready_for, unless_unmerged
from ..core.convert import can_write_directly, coordinates, entries, spread, to_dense
from ..core.dense import check_out, deliver, plain_view
from ..core.dtypes import loop_for
from ..core.operand import AnyArray, Sparse, stored
from ..structure.shape import broadcast_to, fold
from .values import call


def _lies_by_columns(ufunc: np.ufunc, A: Sparse, X: Buffer) -> bool:
    """Whether scipy gives A + X or A - X in Fortran order. Compiled code downstream may insist on one order."""
    if ufunc is np.subtract:
        return A._form.transposed and not X.flags.c_contiguous
    return A._form.transposed if A._form.compressed else X.flags.f_contiguous and not X.flags.c_contiguous


def add_dense(
    ufunc: np.ufunc, A: Sparse, X: Buffer, reflected: bool = False, out: Buffer | None = None, accumulate: bool = False
) -> Buffer:
    """A + X or A - X (X - A if `reflected`) as a dense array, in one pass."""
    shape, dtype = broadcast_shapes(A.shape, X.shape), loop_for(ufunc, A.data.dtype, X.dtype)[2]
    check_out(out, shape, dtype, accumulate)
    A = ready_for(A, dtype)
    if A.shape != shape:
        dense = to_dense(A)
        return deliver(ufunc(*((X, dense) if reflected else (dense, X)), dtype=dtype), out, accumulate)
    source = X if X.shape == shape else np.broadcast_to(X, shape)
    mode = "add" if ufunc is np.add else "subtract" if reflected else "subtract_from"
    if out is not None and out.dtype == dtype:
        target = plain_view(out)
        in_place = out is X and X.shape == shape
        if can_write_directly(target, A, *(() if in_place else (X,))):
            if accumulate:
                (np.subtract if mode == "subtract_from" else np.add)(target, source, out=target)
                spread(A, target, "subtract" if mode == "subtract" else "add")
            else:
                spread(A, target, mode, None if in_place else source)
            return out
    result = backend(A.data).new_array(shape, dtype, _lies_by_columns(ufunc, A, source))
    spread(A, result, mode, source)
    return deliver(result, out, accumulate)


def sample(A: Sparse, X: Buffer, ufunc: np.ufunc | None = None, *loop_and_order: Any) -> Buffer:
    """The `sample` kernel for any native array, and an X that broadcasts to its shape."""
    kernels = backend(A.data)
    if A.ndim > 2:
        X = X.reshape((1,) * (A.ndim - X.ndim) + X.shape)
        order_of(A)
        M = fold(A, [], [axis for axis in range(A.ndim) if X.shape[axis] != 1])
        return kernels.sample(M, X.reshape(1, -1), ufunc, *loop_and_order)
    X = X[(None,) * (2 - X.ndim)]
    return kernels.sample(stored(A), X.T if A._form.transposed else X, ufunc, *loop_and_order)


def on_pattern(ufunc: np.ufunc, A: Sparse, X: Buffer, loop: tuple[np.dtype, ...], reflected: bool = False) -> Sparse:
    """ufunc(A, X) at A's entries after broadcasting, as COO that shares its indices. Unstored zeros stay zero."""
    linear = ufunc in (np.multiply, np.divide)
    shape = broadcast_shapes(A.shape, X.shape)
    B = broadcast_to(unless_unmerged(A, ready_for(A, loop[reflected]) if linear else coalesced(A)), shape)
    kernels, order = backend(B.data), order_of(B)
    if kernels.has_loop(ufunc, loop):
        values = sample(B, X, ufunc, loop, reflected)
    else:
        values = call(ufunc, *(entries(B), sample(B, X))[:: -1 if reflected else 1], loop=loop)
    if linear and order != CANONICAL and not np.isfinite(values).all():
        merged = unless_unmerged(B, coalesced(B))  # duplicates must add up before they meet an infinity
        if merged is not B:
            return on_pattern(ufunc, merged, X, loop, reflected)
    result = A._from_coords(shape, coordinates(B)[0], values, UNSORTED if B._form.transposed else order)
    if order == CANONICAL and not B._form.transposed and len(shape) == 2 and min(A.shape) > 1:
        result.has_canonical_format = True
    return result


def densely(ufunc: np.ufunc, A: Sparse, X: AnyArray, reflected: bool = False) -> Buffer:
    """ufunc(A, X) for an operation whose result is dense by nature."""
    broadcast_shapes(A.shape, np.shape(X))
    dense = to_dense(A, "F" if np.ndim(X) and X.flags.f_contiguous and not X.flags.c_contiguous else "C")
    operands = (X, dense) if reflected else (dense, X)
    if np.shape(X) != A.shape or not dense.flags.c_contiguous or X.dtype.kind not in "biufc":
        return ufunc(*operands)
    loop = loop_for(ufunc, operands[0].dtype, operands[1].dtype)
    return call(ufunc, *operands, loop=loop, out=dense if loop[2] == dense.dtype else None)
