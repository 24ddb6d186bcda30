"""Norms of rows, of columns and of whole arrays."""

import math
import numbers
from typing import Any

import numpy as np

from ..._kernels import Buffer, backend
from ..core.axes import Shape
from ..core.canonical import without_duplicates
from ..core.compact import compacted
from ..core.convert import entries, in_pieces, merged_values, with_values
from ..core.dtypes import FLOAT64, promote, real_dtype, sum_dtype
from ..core.operand import Result, Sparse, native, stored
from ..elementwise.values import call
from .extremes import lines
from .sums import flat_sums, follows_pointers, nonzero_counts, reduced_axes

_FROBENIUS = None, "fro", "f"
_KEEP_INTEGERS = 1, math.inf, -math.inf


def _mapped(A: Sparse, ufunc: np.ufunc, *scalars: float) -> Sparse:
    return with_values(A, call(ufunc, entries(A), *scalars), copy=False)


def _power_sums(A: Sparse, p: float, axes: Shape) -> Buffer:
    """The sums of |entry| ** p for a real array, in 64 bits or more."""
    kernels, floats = backend(A.data), A.dtype.kind == "f"
    if floats and p in (1, 2) and len(axes) == A.ndim:
        sums = kernels.row_distances(in_pieces(A), p == 2)
        return sums if len(sums) == 1 else sums.sum(keepdims=True)
    if floats and p in (1, 2) and follows_pointers(A, axes):
        return kernels.row_distances(stored(A), p == 2)
    sizes = _mapped(A, np.square if p == 2 else np.absolute)
    sizes = sizes if p in (1, 2) else _mapped(sizes, np.power, p)
    return flat_sums(sizes, axes, promote(A.dtype, FLOAT64) if floats else A.dtype)


def vector_norms(A: Sparse, p: float, axes: Shape) -> Buffer:
    """The p-norms over some axes of a native array without duplicates, flat."""
    if p == 0:
        return nonzero_counts(A, axes)
    kernels, dtype = backend(A.data), A.data.dtype
    if dtype.kind not in "fc":  # squares would wrap, as would abs(-128) in int8
        dtype = sum_dtype(dtype) if p in _KEEP_INTEGERS else FLOAT64
        A = with_values(A, kernels.copy(entries(A), dtype), copy=False)
    if dtype.kind == "c" or math.isinf(p):
        A = _mapped(A, np.absolute)
    if math.isinf(p):
        return kernels.row_extremes(lines(A, axes), np.maximum if p > 0 else np.minimum, False)
    sums = _power_sums(A, p, axes)
    if p < 0:  # a zero's power is infinite
        sums = np.where(nonzero_counts(A, axes) < float(math.prod(A.shape[k] for k in axes)), sums + np.inf, sums)
    if p == 2:
        call(np.sqrt, sums, out=sums)
    elif p != 1:
        call(np.power, sums, 1 / p, out=sums)
    return sums.astype(real_dtype(dtype), copy=False) if dtype.kind in "fc" else sums


def norm(A: Sparse, order: Any, axis: Any) -> Result:
    """Any norm but the spectral one."""
    axes = reduced_axes(A, axis)
    if order in _FROBENIUS and (axis is None or len(axes) == A.ndim == 2):
        A = merged_values(A)
        return vector_norms(A, 2, reduced_axes(A, None))[0]
    A = without_duplicates(native(A))[0]
    if A.ndim > 2:
        raise ValueError(f"beyond two dimensions only the default norm is defined, and the shape is {A.shape}")
    if len(axes) == 1:
        if not isinstance(order, numbers.Real | None):
            raise ValueError(f"Invalid norm order for vectors: {order!r}")
        return vector_norms(A, 2 if order is None else float(order), axes)
    if order == -2:
        raise NotImplementedError("the least singular value is not computed: use spx.linalg.svds with which='SM'")
    if order not in (1, -1, math.inf, -math.inf):
        raise ValueError(f"Invalid norm order for matrices: {order!r}")
    summed = (axis or axes)[abs(order) != 1] % 2
    sums = vector_norms(compacted(A, 1 - summed)[0], 1, (summed,))
    return sums.max() if order > 0 else sums.min()
