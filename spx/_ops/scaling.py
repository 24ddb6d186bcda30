"""Scaling rows and columns, in the operand's format."""

from typing import Any

import numpy as np

from .._kernels import CANONICAL, Buffer, backend
from .convert import entries, with_values
from .dtypes import FLOAT64, loop_for, promote
from .extremes import lines
from .mixed import sample
from .operand import Sparse, as_axes, as_dense, native
from .order import coalesced, order_of
from .reduce import flat_sums
from .values import call


def _along(A: Sparse, factors: Buffer, axis: int) -> Buffer:
    """One factor for each position along `axis`, shaped to broadcast."""
    if A.ndim != 2:
        raise ValueError(f"rows and columns need two dimensions, but the array has shape {A.shape}")
    return factors.reshape((-1, 1) if axis == 0 else (1, -1))


def scale_in_place(A: Sparse, given: Any, axis: int) -> None:
    factors = as_dense(given)
    if factors is None or factors.size != max(factors.shape, default=1) or factors.size != A.shape[axis % A.ndim]:
        raise ValueError(f"shape {A.shape} needs {A.shape[axis % A.ndim]} factors, not shape {np.shape(given)}")
    loop = loop_for(np.multiply, A.data.dtype, factors.dtype)
    if not np.can_cast(loop[2], A.data.dtype, "same_kind"):
        raise TypeError(f"cannot scale values of {A.data.dtype} in place by factors of {factors.dtype}: use astype first")
    if not A.data.flags.writeable:
        raise ValueError("the array's data is read-only")
    if order_of(A) != CANONICAL and not np.isfinite(factors).all():
        A._become(coalesced(A))  # duplicates must add up before they meet an infinity
    data, factors = A.data[: A.nnz], _along(A, factors.copy(), axis)
    if data.dtype == loop[2] and data.flags.c_contiguous and data.flags.aligned:
        sample(A, factors, np.multiply, loop, False, data)
    else:
        backend(data).copy_into(data, sample(A, factors, np.multiply, loop))


def _norms(A: Sparse, norm: str, axis: int) -> tuple[Buffer, Buffer]:
    """The norms along an axis, and a buffer of one real for each entry that is free for reuse."""
    data = entries(A)
    sizes = call(np.square, data) if norm == "l2" and data.dtype.kind == "f" else call(np.absolute, data)
    if norm == "l2" and data.dtype.kind == "c":
        call(np.square, sizes, out=sizes)
    B = with_values(A, sizes, copy=False)
    if norm == "max":
        return backend(data).row_extremes(lines(B, (axis,)), np.maximum, False), sizes
    sums = flat_sums(B, (axis,), promote(sizes.dtype, FLOAT64))
    norms = (np.sqrt(sums) if norm == "l2" else sums).astype(sizes.dtype, copy=False)
    if np.isinf(norms).any() and np.isfinite(data).all():
        raise FloatingPointError("overflow in a norm")
    return norms, sizes


def _divided(A: Sparse, norms: Buffer, axis: int, spare: Buffer) -> Buffer:
    divisors, dtype = _along(A, np.where(norms == 0, 1, norms), 1 - axis), promote(A.data.dtype)
    return sample(A, divisors, np.divide, (dtype,) * 3, False, spare if spare.dtype == dtype else None)


def normalize(A: Sparse, norm: str, axis: int) -> Sparse:
    if norm not in ("l1", "l2", "max"):
        raise ValueError(f"norm must be 'l1', 'l2' or 'max', not {norm!r}")
    if A.ndim != 2:
        raise ValueError(f"normalize needs two dimensions, but the array has shape {A.shape}")
    (axis,), B = as_axes([axis], 2), coalesced(native(A))
    B = B if B.dtype.kind in "fc" else with_values(B, entries(B).astype(FLOAT64), copy=B is A)
    try:
        with np.errstate(over="raise", under="raise"):
            norms, spare = _norms(B, norm, axis)
    except FloatingPointError:  # values too large or too small to square: bring them near 1 first
        with np.errstate(under="ignore"):
            norms, spare = _norms(B, "max", axis)
            B = with_values(B, _divided(B, norms, axis, spare), copy=B is A)
            norms, spare = _norms(B, norm, axis)
    return with_values(B, _divided(B, norms, axis, spare), copy=B is A, order=CANONICAL)
