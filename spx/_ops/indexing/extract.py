"""Diagonals, triangles and the list of non-zeros."""

import operator

import numpy as np

from ..._kernels import CANONICAL, UNSORTED, Buffer, backend, is_huge
from ..core.canonical import coalesced, in_c_order, order_of, sort_coords
from ..core.convert import coordinates
from ..core.dtypes import accumulator_dtype, sum_dtype
from ..core.operand import Sparse, native, stored
from ..elementwise.values import without_zeros


def diagonal(A: Sparse, k: int) -> Buffer:
    if A.ndim != 2:
        raise ValueError("diagonal requires two dimensions")
    M, k = stored(A), -operator.index(k) if A._form.transposed else operator.index(k)
    return backend(A.data).diagonal(M, min(max(k, -M.m), M.n))


def trace(A: Sparse, k: int) -> np.generic:
    if A.ndim == 2 and not A._form.compressed and is_huge(min(A.shape), len(A.data)):
        return band(A, k, k, None).sum()
    elements = diagonal(A, k)
    total = sum_dtype(elements.dtype)
    added = elements.sum(dtype=accumulator_dtype(total))
    return added if added.dtype == total else added.astype(total)


def band(A: Sparse, least: int, greatest: int, format: str | None) -> Sparse:
    """The entries with least <= column - row <= greatest, as COO unless `format` says otherwise."""
    A = native(A)
    if A.ndim != 2:
        raise ValueError(f"a triangle needs two dimensions, but the array has shape {A.shape}")
    by_columns, direct = A._form.transposed, A._form.compressed and format == A.format
    least, greatest = (-greatest, -least) if by_columns else (least, greatest)
    M = backend(A.data).select_diagonals(stored(A), least, greatest, direct)
    if direct:
        return coalesced(A._from_matrix(A.format, A.shape, M))
    return A._from_matrix("coo", A.shape, M.swapped() if by_columns else M).asformat(format)


def nonzeros(A: Sparse) -> tuple[tuple[Buffer, ...], Buffer]:
    """The coordinates and values of the non-zero elements, in C order, on new buffers."""
    return coordinates(without_zeros(in_c_order(native(A)), CANONICAL))


def stored_nonzeros(A: Sparse) -> tuple[Buffer, ...]:
    """The coordinates of the non-zero entries in scipy's order: as stored, but for CSC row by row."""
    if A._form.transposed:
        huge = is_huge(A.shape[0], A.data.size)
        A = A._from_coords(A.shape, *sort_coords(*coordinates(A), A.shape, merge=False)) if huge else A.tocsr()
    order_of(A)
    return coordinates(without_zeros(A, UNSORTED))[0]
