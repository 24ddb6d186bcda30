"""Variances, medians and truth tests."""

import math
from functools import reduce

import numpy as np
from numpy.typing import DTypeLike

from ..._kernels import Buffer, Matrix, backend
from ..core.axes import Axis, Shape
from ..core.canonical import without_duplicates
from ..core.convert import all_entries
from ..core.dtypes import FLOAT64, mean_dtype, promote, real_dtype
from ..core.operand import Sparse, stored
from .extremes import lines
from .sums import follows_pointers, keyed, nonzero_counts, summarise


def real_parts(M: Matrix, dtype: np.dtype) -> list[Matrix]:
    """A matrix's real and imaginary parts, as floats: a variance is the sum of theirs."""
    if M.data.dtype.kind == "c":
        return [M.with_data(M.data.real), M.with_data(M.data.imag)]
    return [M if M.data.dtype.kind == "f" else M.with_data(backend(M.data).copy(M.data, dtype))]


def with_zeros(squares: Buffer, entries: Buffer, means: Buffer, counts: Buffer | float) -> Buffer:
    """Add the squared distances of the unstored zeros from the means."""
    zeros = np.subtract(counts, entries, out=backend(means).new_array(means.shape, means.dtype))
    zeros *= means  # first, so that a mean too large to square does no harm where there are no zeros
    zeros *= means
    zeros += squares
    return zeros


def line_squares(M: Matrix, by_rows: bool, counts: Buffer | float) -> Buffer:
    """For each row or column of `counts` elements, the sum of their squared distances from their mean."""
    kernels, dtype = backend(M.data), real_dtype(promote(M.data.dtype, FLOAT64))

    def of(M: Matrix) -> Buffer:
        means = (kernels.sum_rows if by_rows else kernels.sum_columns)(M, dtype) / counts
        if by_rows:
            return with_zeros(kernels.row_distances(M, True, means), np.diff(M.indptr).astype(dtype), means, counts)
        squares, entries = kernels.column_deviations(M, means)
        return with_zeros(squares, entries, means, counts)

    return reduce(np.add, map(of, real_parts(M, dtype)))


def _squares(A: Sparse, axes: Shape, count: float) -> Buffer:
    """`line_squares` over the axes of a native array without duplicates."""
    if len(axes) == A.ndim:
        return line_squares(all_entries(A), True, count)
    by_rows = follows_pointers(A, axes)
    return line_squares(backend(A.data).normalised(stored(A) if by_rows else keyed(A, axes)), by_rows, count)


def variance(
    A: Sparse,
    axis: Axis,
    dtype: DTypeLike | None,
    out: Buffer | None,
    ddof: float,
    keepdims: bool,
    exclude: bool,
    root: bool,
) -> Buffer:
    def flat(A: Sparse, axes: Shape) -> Buffer:
        count = float(math.prod(A.shape[k] for k in axes))
        result = _squares(without_duplicates(A)[0], axes, count) / max(count - ddof, 0)
        wanted = real_dtype(mean_dtype(A.dtype)) if dtype is None else dtype
        return (np.sqrt(result) if root else result).astype(wanted, copy=False)

    return summarise(flat, A, axis, out, keepdims, exclude)


def any_nonzero(A: Sparse, axes: Shape) -> Buffer:
    return nonzero_counts(A, axes) > 0


def all_nonzero(A: Sparse, axes: Shape) -> Buffer:
    return nonzero_counts(A, axes) == min(math.prod(A.shape[k] for k in axes), 2**62)


def median(A: Sparse, axes: Shape) -> Buffer:
    """Only a line that is at least half stored can have a median other than zero, and it is cheap to densify."""
    M, kernels = lines(A, axes), backend(A.data)
    result = np.zeros(M.m, mean_dtype(A.dtype), like=M.data)
    if len(full := np.flatnonzero(np.diff(M.indptr).astype(np.int64) >= (M.n + 1) // 2)):
        result[full] = np.median(kernels.to_dense(kernels.take_rows(M, full), False), axis=1)
    if A.dtype.kind in "fc":
        result[kernels.sum_rows(M.with_data(np.isnan(M.data)), np.dtype(bool))] = np.nan
    return result
