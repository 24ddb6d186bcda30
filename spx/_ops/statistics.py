"""Variances, medians, truth tests, and reductions over labelled rows."""

import math
from functools import reduce
from typing import Any

import numpy as np

from .._kernels import Buffer, Matrix, backend
from .convert import all_entries, compressed
from .dtypes import FLOAT64, promote, sum_dtype
from .extremes import lines
from .operand import Axis, Shape, Sparse, as_dense, native, stored
from .order import canonical_rows, ready_for, without_duplicates
from .reduce import keyed, nonzero_counts, summarise
from .values import call


def _real(dtype: np.dtype) -> np.dtype:
    return np.finfo(dtype).dtype


def _mean_dtype(dtype: np.dtype) -> np.dtype:
    return promote(dtype) if dtype.kind in "fc" else FLOAT64


def _parts(M: Matrix, dtype: np.dtype) -> list[Matrix]:
    """A matrix's real and imaginary parts, as floats: a variance is the sum of theirs."""
    if M.data.dtype.kind == "c":
        return [M.with_data(M.data.real), M.with_data(M.data.imag)]
    return [M if M.data.dtype.kind == "f" else M.with_data(backend(M.data).copy(M.data, dtype))]


def _with_zeros(squares: Buffer, entries: Buffer, means: Buffer, counts: Any) -> Buffer:
    """Add the squared distances of the unstored zeros from the means."""
    zeros = np.subtract(counts, entries, out=backend(means).new_array(means.shape, means.dtype))
    zeros *= means  # first, so that a mean too large to square does no harm where there are no zeros
    zeros *= means
    zeros += squares
    return zeros


def _squares(A: Sparse, axes: Shape, count: float) -> Buffer:
    """The flat sums of squared distances from the means, for a native array without duplicates."""
    kernels, dtype = backend(A.data), _real(promote(A.dtype, FLOAT64))
    if len(axes) == A.ndim:
        M, by_rows = all_entries(A), True
    else:
        by_rows = A.format != "coo" and axes[0] == (A.format == "csr")
        M = kernels.normalised(stored(A) if by_rows else keyed(A, axes))

    def of(M: Matrix) -> Buffer:
        means = (kernels.sum_rows if by_rows else kernels.sum_columns)(M, dtype) / count
        if by_rows:
            return _with_zeros(kernels.row_distances(M, True, means), np.diff(M.indptr).astype(dtype), means, count)
        squares, counts = kernels.column_deviations(M, means)
        return _with_zeros(squares, counts, means, count)

    return reduce(np.add, map(of, _parts(M, dtype)))


def variance(
    A: Sparse, axis: Axis, dtype: Any, out: Buffer, ddof: float, keepdims: bool, exclude: bool, root: bool
) -> Any:
    def flat(A: Sparse, axes: Shape) -> Buffer:
        count = float(math.prod(A.shape[k] for k in axes))
        result = _squares(without_duplicates(A)[0], axes, count) / max(count - ddof, 0)
        wanted = _real(_mean_dtype(A.dtype)) if dtype is None else dtype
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


def read_groups(given: Any, A: Sparse, n_groups: int | None) -> tuple[Buffer, int]:
    labels, rows = as_dense(given, A), A.shape[0]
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
    A, (labels, count) = native(A), read_groups(groups, A, n_groups)
    dtype = sum_dtype(A.dtype) if how == "sum" else promote(A.dtype, FLOAT64)
    kernels, M = backend(A.data), compressed(ready_for(A, dtype), "csr")
    M = canonical_rows(M) if how in ("var", "count") else kernels.normalised(M)
    rows = np.flatnonzero(labels >= 0).astype(M.indptr.dtype)
    members = kernels.transpose(
        Matrix(None, rows, labels[rows].astype(rows.dtype), np.ones_like(rows, bool), M.m, count)
    )
    if how == "count":
        M, dtype = M.with_data(call(np.not_equal, M.data, A.dtype.type(0))), np.dtype(np.intp)
    if how in ("sum", "count"):
        return kernels.spgemm_dense(members, M, promote(dtype, FLOAT64) if dtype.kind in "fc" else dtype).astype(
            dtype, copy=False
        )
    sizes = np.diff(members.indptr).astype(FLOAT64)[:, None]

    def means_of(M: Matrix, dtype: np.dtype) -> Buffer:
        sums = kernels.spgemm_dense(members, M, dtype)
        return np.divide(sums, sizes, out=sums)

    def squares_of(M: Matrix) -> Buffer:
        means = means_of(M, _real(dtype))
        found = kernels.group_deviations(members, M, labels, means)
        return _with_zeros(found[..., 0], found[..., 1], means, sizes.astype(means.dtype))

    with np.errstate(invalid="ignore", divide="ignore"):  # an empty group has no mean
        if how == "mean":
            return means_of(M, dtype).astype(_mean_dtype(A.dtype), copy=False)
        squares = reduce(np.add, map(squares_of, _parts(M, _real(dtype))))
        squares /= np.maximum(sizes - ddof, 0)
    return squares.astype(_real(_mean_dtype(A.dtype)), copy=False)
