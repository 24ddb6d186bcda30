"""Elementwise operations on BCOO arrays: on the data alone where the pattern stays, and otherwise as COO does."""

from collections.abc import Callable

import numpy as np
from numpy.typing import DTypeLike

from ..._kernels import Buffer
from ..core.axes import broadcast_shapes
from ..core.dtypes import loop_for, promote, scalar_type, supported
from ..core.operand import AnyArray, Sparse, is_sparse
from ..core.slots import fill_slots, fold_slots, live_blocks
from ..elementwise.values import call
from .layout import lift, lower, with_data
from .order import without_duplicates
from .primitives import leading, ready_for, values_at
from .shape import broadcast_in_dim


def map_merged(A: Sparse, function: Callable[[Buffer], Buffer]) -> Sparse:
    """A function of the values that maps zero to zero, after duplicates have added up."""
    A = without_duplicates(A)
    data = function(A.data)
    return with_data(A, data.astype(promote(data.dtype), copy=False))


def astype(A: Sparse, dtype: DTypeLike) -> Sparse:
    dtype = supported(dtype)
    B = ready_for(A, dtype)
    return with_data(B, B.data.astype(dtype, copy=B is A))


def scale_data(ufunc: np.ufunc, A: Sparse, X: AnyArray) -> Buffer:
    """The data of A * X or A / X, slot by slot, for an X that broadcasts to A's shape."""
    loop = loop_for(ufunc, A.dtype, scalar_type(X))
    if np.ndim(X) == 0:
        return call(ufunc, A.data, X, loop=loop)
    if broadcast_shapes(A.shape, X.shape) != A.shape:
        raise ValueError(f"shape {X.shape} does not broadcast to the sparse array's {A.shape}")
    live = fold_slots(leading(A), [[]])[1]
    others = live_blocks(with_data(A, values_at(A, X.astype(loop[1], copy=False))), live)
    return fill_slots(A, live, call(ufunc, live_blocks(A, live), others, loop=loop))


def scale(ufunc: np.ufunc, A: Sparse, X: Buffer) -> Sparse:
    """A * X or A / X for a scalar or dense X."""
    new = broadcast_shapes(A.shape, np.shape(X))
    A = ready_for(A, loop_for(ufunc, A.dtype, scalar_type(X))[0])
    A = A if new == A.shape else broadcast_in_dim(A, new, range(len(new) - A.ndim, len(new)))
    data = scale_data(ufunc, A, X)
    if not np.isfinite(data).all() and (merged := without_duplicates(A)) is not A:
        return with_data(merged, scale_data(ufunc, merged, X))  # duplicates must add up before they meet an infinity
    return with_data(A, data)


def through_coo(function: Callable[..., AnyArray], *operands: AnyArray) -> AnyArray:
    """What `function` gives for the operands as COO, with a sparse result as BCOO again."""
    sparse = [x for x in operands if is_sparse(x)]
    result = function(*(lower(x) if is_sparse(x) else x for x in operands))
    ndim = max(x.ndim if is_sparse(x) else np.ndim(x) for x in operands)
    if not is_sparse(result):
        return result.reshape(()) if ndim == 0 and hasattr(result, "reshape") else result
    n_batch = max((ndim - x.ndim + x.n_batch for x in sparse if x.n_batch or x.ndim == ndim), default=0)
    n_dense = min(ndim - n_batch, *(x.n_dense for x in sparse))
    return lift(sparse[0], result, n_batch, n_dense, result.shape if ndim else ())


def add_or_subtract(ufunc: np.ufunc, A: Sparse, B: Sparse) -> Sparse:
    if A.indices is B.indices and A.shape == B.shape and A.dtype == B.dtype:
        return with_data(A, ufunc(A.data, B.data))
    return through_coo(ufunc, A, B)
