"""Variances, medians, truth tests, and reductions over labelled rows."""

import math
from typing import Any

import numpy as np

from .._kernels import Buffer, Matrix, backend
from .convert import entries, with_values
from .dtypes import FLOAT64, loop_for, promote, sum_dtype
from .extremes import lines
from .operand import Axis, Shape, Sparse, as_dense, is_wide, native
from .order import coalesced, order_of, ready_for, without_duplicates
from .reduce import flat_sums, keyed, nonzero_counts, summarise
from .mixed import sample
from .values import call


def _mean_dtype(dtype: np.dtype) -> np.dtype:
    return promote(dtype) if dtype.kind in "fc" else FLOAT64


def _squares(M: Matrix, sums: Buffer, counts: Any) -> Buffer:
    """For each column, the sum of squared distances from the mean of its `counts` elements, zeros included."""
    if sums.dtype.kind == "c":
        return sum(_squares(M.with_data(part(M.data)), part(sums), counts) for part in (np.real, np.imag))
    means = sums / counts
    squares, stored = backend(M.data).column_deviations(M, means)
    return squares + np.where(stored == counts, 0, means) ** 2 * (counts - stored)


def variance(A: Sparse, axis: Axis, dtype: Any, out: Buffer, ddof: float, keepdims: bool, exclude: bool, root: bool) -> Any:
    def flat(A: Sparse, axes: Shape) -> Buffer:
        A, count = without_duplicates(A)[0], float(math.prod(A.shape[k] for k in axes))
        result = _squares(keyed(A, axes), flat_sums(A, axes, promote(A.dtype, FLOAT64)), count) / max(count - ddof, 0)
        wanted = np.zeros(0, _mean_dtype(A.dtype)).real.dtype if dtype is None else dtype
        return (np.sqrt(result) if root else result).astype(wanted, copy=False)

    return summarise(flat, A, axis, out, keepdims, exclude)


def any_nonzero(A: Sparse, axes: Shape) -> Buffer:
    return nonzero_counts(A, axes) > 0


def all_nonzero(A: Sparse, axes: Shape) -> Buffer:
    return nonzero_counts(A, axes) == min(math.prod(A.shape[k] for k in axes), 2**62)


def median(A: Sparse, axes: Shape) -> Buffer:
    """Only a line that is at least half stored can have a median other than zero, and it is cheap to densify."""
    M, kernels = lines(A, axes), backend(A.data)
    result = np.zeros(M.m, _mean_dtype(A.dtype), like=M.data)
    if len(full := np.flatnonzero(np.diff(M.indptr).astype(np.int64) >= (M.n + 1) // 2)):
        result[full] = np.median(kernels.to_dense(kernels.take_rows(M, full), False), axis=1)
    if A.dtype.kind in "fc":
        result[kernels.sum_rows(M.with_data(np.isnan(M.data)), np.dtype(bool))] = np.nan
    return result


def read_groups(given: Any, rows: int, n_groups: int | None) -> tuple[Buffer, int]:
    labels = as_dense(given)
    if labels is None or labels.shape != (rows,):
        raise ValueError(f"groups must hold one label for each of the {rows} rows, not shape {np.shape(given)}")
    if labels.dtype.kind not in "iub" and rows:
        raise TypeError(
            f"groups must be integers, not {labels.dtype}: number them with np.unique(groups, return_inverse=True)"
        )
    needed = max(int(labels.max()) + 1, 0) if rows else 0
    if n_groups is not None and n_groups < needed:
        raise ValueError(f"n_groups is {n_groups}, but one label is {needed - 1}")
    return labels.astype(np.int64), needed if n_groups is None else n_groups


def group_reduce(A: Sparse, groups: Any, how: str, n_groups: int | None, ddof: float) -> Buffer:
    if how not in ("sum", "mean", "var", "count"):
        raise ValueError(f"how must be 'sum', 'mean', 'var' or 'count', not {how!r}")
    if A.ndim != 2:
        raise ValueError(f"group_reduce needs two dimensions, but the array has shape {A.shape}")
    A, (labels, count) = native(A), read_groups(groups, A.shape[0], n_groups)
    dtype = sum_dtype(A.dtype) if how == "sum" else promote(A.dtype, FLOAT64)
    A = coalesced(A) if how in ("var", "count") else ready_for(A, dtype)
    (m, n), kernels, data = A.shape, backend(A.data), entries(A)
    # Each entry's place in the result, which has one more row for the entries of no group.
    labels, size = np.where(labels < 0, count, labels), (count + 1) * n
    index_dtype = np.dtype(np.int64 if is_wide((), size) else np.int32)
    order_of(A)
    columns = A.coords[1] if A.format == "coo" else A.indices if A.format == "csr" else A.tocoo(copy=False).coords[1]
    offsets = (labels * n).astype(index_dtype)[:, None]
    keys = sample(with_values(A, columns[: len(data)], copy=False), offsets, np.add, loop_for(np.add, *[index_dtype] * 2))
    M = Matrix(None, keys, keys, data, m, size)
    if how == "count":
        M, dtype = M.with_data(call(np.not_equal, data, A.dtype.type(0))), np.dtype(np.intp)
    result = kernels.sum_columns(M, dtype).reshape(count + 1, n)
    if how in ("sum", "count"):
        return result[:count]
    sizes = np.bincount(labels, minlength=count + 1).astype(FLOAT64)[:, None]
    with np.errstate(invalid="ignore", divide="ignore"):  # an empty group has no mean
        if how == "mean":
            return (result[:count] / sizes[:count]).astype(_mean_dtype(A.dtype), copy=False)
        squares = _squares(M, result.reshape(-1), sizes.repeat(n)).reshape(count + 1, n)
        result = squares[:count] / np.maximum(sizes[:count] - ddof, 0)
    return result.astype(np.zeros(0, _mean_dtype(A.dtype)).real.dtype, copy=False)
