"""Products of which only a part is wanted."""

import math
import operator

import numpy as np

from ..._kernels import CANONICAL, Buffer, Matrix, backend, same_device
from ..._kernels.devices import ones
from ..core.axes import Shape, as_axes
from ..core.canonical import canonical_rows, coalesced, ready_for
from ..core.compact import compacted, compacted_factors, uncompacted
from ..core.convert import compressed, with_values
from ..core.dense import as_dense
from ..core.dtypes import loop_for, promote
from ..core.operand import AnyArray, Sparse, is_wide, native, stored
from .products import mismatch

_TOP_BIT = np.uint64(1 << 63)


def check_factors(pattern: Shape, left: Shape, right: Shape) -> None:
    if len(pattern) != 2 or len(left) != 2 or right != (left[1], pattern[1]) or left[0] != pattern[0]:
        raise ValueError(f"U @ V must have the pattern's shape {pattern}, but U has shape {left} and V {right}")


def sddmm(P: Sparse, U: Buffer, V: Buffer) -> Sparse:
    check_factors(P.shape, U.shape, V.shape)
    C = coalesced(native(P))
    rows, columns = (V.T, U) if C._form.transposed else (U, V.T)
    values = backend(C.data).sddmm(stored(C), rows, columns, promote(U.dtype, V.dtype))
    return with_values(C, values, copy=C is P, order=CANONICAL)


def gram(A: Sparse, given: AnyArray) -> Buffer:
    """As a rule only the upper triangle is computed: entry (i, j) meets its row from itself on."""
    weights = None if given is None else as_dense(given, A)
    if A.ndim != 2 or (given is not None and (weights is None or weights.shape != A.shape[:1])):
        raise ValueError(f"gram needs a 2-D array and one weight a row, not shapes {A.shape} and {np.shape(given)}")
    A, used = compacted(native(A), 0)
    if used is not None and weights is not None:
        weights = np.pad(weights[used], (0, 1))
    dtype, kernels = promote(A.dtype, A.dtype if weights is None else weights.dtype), backend(A.data)
    M = canonical_rows(compressed(A, "csr"))
    if weights is None and dtype.kind != "c" and np.square(np.diff(M.indptr).astype(np.float64)).sum() < M.n**2 / 2:
        return kernels.spgemm_dense(kernels.transpose(M), M, dtype)  # fewer products than cells to mirror
    T = kernels.transpose(M.with_data(np.arange(len(M.data), dtype=M.indptr.dtype, like=M.data)))
    left = T.with_data(kernels.sample(Matrix(T.indptr, None, T.data, T.data, T.m, len(M.data)), M.data[None]))
    if weights is not None:
        left = left.with_data(kernels.sample(left, weights[None], np.multiply, loop_for(np.multiply, dtype, dtype)))
    return kernels.mirror(kernels.spgemm_dense(left, M, dtype, starts=T.data))


def _ranked_dtype(dtype: np.dtype) -> np.dtype:
    if dtype.kind == "c":
        raise TypeError("complex values have no order: rank abs(A) instead")
    return dtype if dtype.kind == "f" else np.dtype(np.longdouble if dtype == np.uint64 else np.int64)


def _greatest(left: Matrix, right: Matrix, dtype: np.dtype, k: int, threshold: float | None, explicit: bool) -> Matrix:
    if operator.index(k) < 0:
        raise ValueError(f"k must not be negative, but it is {k}")
    kernels, least = backend(left.data), None
    if threshold is not None:
        if threshold != threshold:
            raise ValueError("the threshold must not be NaN")
        limit = 2**63 - 1
        exact = threshold if dtype.kind == "f" else math.floor(min(max(threshold, -limit), limit))
        least = np.asarray(exact, dtype, like=left.data)
    M = kernels.spgemm_topk(left, right, dtype, min(k, right.n), least, explicit)
    return kernels.sort_rows(M, False)


def matmul_topk(A: Sparse, B: Sparse, k: int, threshold: float | None, explicit: bool) -> Sparse:
    if A.ndim != 2 or B.ndim != 2:
        raise ValueError(f"matmul_topk needs two dimensions, but the operands have shapes {A.shape} and {B.shape}")
    if A.shape[1] != B.shape[0]:
        raise mismatch(A.shape, B.shape)
    same_device(A.data, B.data)
    dtype = _ranked_dtype(promote(A.dtype, B.dtype))
    left, right = (compressed(ready_for(X, dtype), "csr") for X in compacted_factors(native(A), native(B)))
    return A._from_matrix("csr", (left.m, right.n), _greatest(left, right, dtype, k, threshold, explicit), CANONICAL)


def topk(A: Sparse, k: int, axis: int, explicit: bool) -> Sparse:
    if A.ndim > 2:
        raise ValueError(f"topk needs one or two dimensions, but the array has shape {A.shape}")
    (axis,) = as_axes([axis], A.ndim)
    if A.ndim == 1:
        return _topk_of_lines(A, k, "csr", explicit)
    B, used = compacted(A, 1 - axis)
    return uncompacted(_topk_of_lines(B, k, "csr" if axis else "csc", explicit), 1 - axis, used, A.shape[1 - axis])


def _signed_keys(values: Buffer) -> Buffer:
    """uint64 values as int64 ones in the same order, but for zero, which alone becomes zero."""
    keys = (values ^ _TOP_BIT).view(np.int64)
    return (keys - (keys <= 0)) * (values != 0)


def _unsigned_values(keys: Buffer) -> Buffer:
    return (keys + (keys < 0)).view(np.uint64) ^ _TOP_BIT


def _topk_of_lines(A: Sparse, k: int, format: str, explicit: bool) -> Sparse:
    """The greatest elements of each row ("csr") or column ("csc"), found as those of I @ A."""
    if A.dtype == np.uint64:  # no ranked dtype holds them all: on many platforms long double is float64
        A = coalesced(A)
        best = _topk_of_lines(with_values(A, _signed_keys(A.data), copy=False), k, format, explicit=True)
        best.data = _unsigned_values(best.data)
        return best
    dtype = _ranked_dtype(A.dtype)
    M = compressed(ready_for(A, dtype), format)
    steps = np.arange(M.m + 1, dtype=np.int64 if is_wide((), M.m) else np.int32, like=M.data)
    identity = Matrix(steps, None, steps[:-1], ones(M.m, dtype, like=M.data), M.m, M.m)
    C = _greatest(identity, M, dtype, k, None, explicit)
    C = C.with_data(C.data.astype(A.dtype, copy=False))
    return A._from_matrix(format, A.shape, C, CANONICAL).asformat(A.format)
