"""Scaling rows and columns, in the operand's format."""

import numpy as np
from numpy.typing import ArrayLike

from ..._kernels import CANONICAL, Buffer, backend
from ..core.axes import as_axes
from ..core.canonical import coalesced, order_of
from ..core.compact import compacted
from ..core.convert import entries, with_values
from ..core.dense import as_dense, is_writable
from ..core.dtypes import FLOAT64, loop_for, promote
from ..core.operand import Sparse, native
from ..reduce.norms import vector_norms
from ..reduce.sums import follows_pointers
from .mixed import sample
from .values import call

_ORDERS = {"l1": 1, "l2": 2, "max": np.inf}


def _along(A: Sparse, factors: Buffer, axis: int) -> Buffer:
    """One factor for each position along `axis`, shaped to broadcast."""
    if A.ndim != 2:
        raise ValueError(f"rows and columns need two dimensions, but the array has shape {A.shape}")
    return factors.reshape((-1, 1) if axis == 0 else (1, -1))


def scale_in_place(A: Sparse, given: ArrayLike, axis: int) -> None:
    factors = as_dense(given, A)
    if factors is None or factors.size != max(factors.shape, default=1) or factors.size != A.shape[axis % A.ndim]:
        raise ValueError(f"shape {A.shape} needs {A.shape[axis % A.ndim]} factors, not shape {np.shape(given)}")
    loop = loop_for(np.multiply, A.data.dtype, factors.dtype)
    if not np.can_cast(loop[2], A.data.dtype, "same_kind"):
        raise TypeError(
            f"cannot scale values of {A.data.dtype} in place by factors of {factors.dtype}: use astype first"
        )
    if not is_writable(A.data):
        raise ValueError("the array's data is read-only")
    if not np.isfinite(factors).all():
        if order_of(A) != CANONICAL:
            A._become(coalesced(A))  # duplicates must add up before they meet an infinity
    elif not A._form.follows_pointers(1 - axis):
        order_of(A)  # damaged indices must be found before any value changes
    data, factors = A.data[: A.nnz], _along(A, factors.copy(), axis)
    if data.dtype == loop[2] and data.flags.c_contiguous and getattr(data.flags, "aligned", True):
        sample(A, factors, np.multiply, loop, False, data)
    else:
        backend(data).copy_into(data, sample(A, factors, np.multiply, loop))


def _divided(A: Sparse, norms: Buffer, axis: int) -> Sparse:
    divisors, dtype = _along(A, call(np.add, norms, call(np.equal, norms, 0)), 1 - axis), promote(A.data.dtype)
    return with_values(A, sample(A, divisors, np.divide, (dtype,) * 3), copy=False)


def normalize(A: Sparse, norm: str, axis: int) -> Sparse:
    if norm not in _ORDERS:
        raise ValueError(f"norm must be 'l1', 'l2' or 'max', not {norm!r}")
    if A.ndim != 2:
        raise ValueError(f"normalize needs two dimensions, but the array has shape {A.shape}")
    (axis,), B = as_axes([axis], 2), coalesced(native(A))
    unit = _normalized(compacted(B, 1 - axis)[0], _ORDERS[norm], axis)
    return with_values(B, unit.data, copy=B is A, order=CANONICAL)


def _normalized(B: Sparse, p: float, axis: int) -> Sparse:
    """A canonical array with unit p-norms along `axis`, on the same indices."""
    B = B if B.dtype.kind in "fc" else with_values(B, entries(B).astype(FLOAT64), copy=False)
    try:
        with np.errstate(over="raise", under="raise"):
            norms = vector_norms(B, p, (axis,))
        if not follows_pointers(B, (axis,)) and np.isinf(norms).any() and np.isfinite(entries(B)).all():
            raise FloatingPointError("a sum down columns reports no overflow by itself")
    except FloatingPointError:  # values too large or too small to square: bring them near 1 first
        with np.errstate(under="ignore"):
            B = _divided(B, vector_norms(B, np.inf, (axis,)), axis)
            norms = vector_norms(B, p, (axis,))
    return _divided(B, norms, axis)
