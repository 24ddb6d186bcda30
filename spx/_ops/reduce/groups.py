"""Reductions over labelled rows."""

from functools import reduce

import numpy as np
from numpy.typing import ArrayLike

from ..._kernels import Buffer, Matrix, backend, is_huge
from ..._kernels.devices import ones
from ..._kernels.tuning import MEANS_PER_VARIANCE
from ..core.canonical import canonical_rows, ready_for
from ..core.convert import compressed
from ..core.dense import as_dense
from ..core.dtypes import FLOAT64, accumulator_dtype, mean_dtype, promote, real_dtype, sum_dtype
from ..core.operand import Sparse, native
from ..elementwise.values import is_nonzero
from .statistics import line_squares, real_parts, with_zeros


def read_groups(given: ArrayLike, A: Sparse, n_groups: int | None) -> tuple[Buffer, int]:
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


def _at_every_cell(members: Matrix, M: Matrix, labels: Buffer, sizes: Buffer, divisors: Buffer, how: str) -> Buffer:
    """Means or variances. Row g of `members` lists the rows of group g."""
    kernels, dtype = backend(M.data), promote(M.data.dtype, FLOAT64)

    def squares_of(M: Matrix) -> Buffer:
        means = kernels.spgemm_dense(members, M, real_dtype(dtype))
        means /= sizes[:, None]
        found = kernels.group_deviations(members, M, labels, means)
        return with_zeros(found[..., 0], found[..., 1], means, sizes[:, None])

    if how == "mean":
        totals = kernels.spgemm_dense(members, M, dtype)
    else:
        totals = reduce(np.add, map(squares_of, real_parts(M, real_dtype(dtype))))
    totals /= divisors[:, None]
    return totals


def _at_used_cells(members: Matrix, M: Matrix, sizes: Buffer, divisors: Buffer, how: str, wanted: np.dtype) -> Buffer:
    """As `_at_every_cell`, for a result of mostly zeros. Each cell's entries become a row of their own."""
    kernels = backend(M.data)
    M = kernels.take_rows(M, members.cols)
    M = kernels.expand(kernels.sort_rows(M._replace(indptr=M.indptr[members.indptr], m=members.m), False))
    opens = ones(len(M.cols) + 1, bool, like=M.cols)
    opens[1:-1] = (M.cols[1:] != M.cols[:-1]) | (M.rows[1:] != M.rows[:-1])
    indptr = np.flatnonzero(opens).astype(M.cols.dtype)
    groups, cols = M.rows[indptr[:-1]], M.cols[indptr[:-1]]
    cells = Matrix(indptr, None, M.cols, M.data, len(cols), M.n)
    if how == "mean":
        totals = kernels.sum_rows(cells, promote(M.data.dtype, FLOAT64))
    else:
        totals = line_squares(cells, True, sizes[groups])
    values = (totals / (divisors + (divisors == 0))[groups]).astype(wanted, copy=False)
    result = kernels.to_dense(kernels.compress(Matrix(None, groups, cols, values, M.m, M.n)), False)
    result[divisors == 0] /= 0
    return result


def group_reduce(A: Sparse, groups: ArrayLike, how: str, n_groups: int | None, ddof: float) -> Buffer:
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
        M, dtype = M.with_data(is_nonzero(M.data)), np.dtype(np.intp)
    if how in ("sum", "count"):
        return kernels.spgemm_dense(members, M, accumulator_dtype(dtype)).astype(dtype, copy=False)
    sizes, wanted = np.diff(members.indptr).astype(FLOAT64), mean_dtype(A.dtype)
    divisors, wanted = (sizes, wanted) if how == "mean" else (np.maximum(sizes - ddof, 0), real_dtype(wanted))
    with np.errstate(invalid="ignore", divide="ignore"):  # an empty group has no mean
        if is_huge(count * M.n // (1 if how == "var" else MEANS_PER_VARIANCE), len(M.data)):
            return _at_used_cells(members, M, sizes, divisors, how, wanted)
        return _at_every_cell(members, M, labels, sizes, divisors, how).astype(wanted, copy=False)
