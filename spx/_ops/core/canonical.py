"""Sorting and merging entries. Nothing here trusts a flag or writes to an operand's buffers."""

import math
from collections.abc import Sequence

import numpy as np

from ..._kernels import CANONICAL, SORTED, UNSORTED, Buffer, Matrix, backend, is_huge
from ..._kernels.tuning import ENTRIES_PER_BUCKET
from .axes import Shape
from .operand import Sparse, is_wide, one_row, stored


def renumber(indices: Buffer) -> tuple[Buffer, Buffer]:
    """The distinct indices in order, and each index's place among them."""
    distinct, places = np.unique(indices, return_inverse=True)
    return distinct, places.astype(indices.dtype, copy=False)


def ravel(coords: Sequence[Buffer], shape: Shape) -> Buffer:
    """C-order positions. There may be no axes only if the caller passes one of length 1."""
    if len(shape) == 1:
        return coords[0]
    size = math.prod(shape)
    return backend(coords[0]).reshape_coords(coords, shape, (size,), is_wide((), size))[0]


def ordering_keys(coords: Sequence[Buffer], shape: Shape) -> tuple[Buffer, int]:
    """Integers that order and tell apart entries as their coordinates do, and a bound on them."""
    if math.prod(shape) < 2**63 - 1:
        return ravel(coords, shape), math.prod(shape)
    keys, bound = coords[0], shape[0]
    for indices, length in zip(coords[1:], shape[1:], strict=True):
        check_bounds((indices,), (length,))
        if bound * length >= 2**63 - 1:
            (leading, keys), (trailing, indices) = renumber(keys), renumber(indices)
            bound, length = len(leading), len(trailing)
        keys, bound = ravel((keys, indices), (bound, length)), bound * length
    check_bounds(coords[:1], shape[:1])
    return keys, bound


def check_bounds(coords: Sequence[Buffer], shape: Shape) -> None:
    for indices, length in zip(coords, shape, strict=True):
        backend(indices).order(one_row(indices, indices, length))


def order_of(A: Sparse) -> int:
    """UNSORTED, SORTED or CANONICAL. Raises if an index is out of range."""
    if len(A.shape) <= 2:
        return backend(A.data).order(stored(A))
    keys, bound = ordering_keys(A.coords, A.shape)
    return backend(A.data).order(one_row(keys, A.data, bound))


def canonical_rows(M: Matrix, merge: bool = True) -> Matrix:
    """The sorted and merged compressed form of M, sharing its columns and values if they are so already."""
    kernels = backend(M.data)
    order = kernels.order(M)
    if order == CANONICAL or (order == SORTED and not merge):
        return kernels.compress(M) if M.indptr is None else kernels.normalised(M)
    if M.indptr is not None:
        return kernels.sort_rows(M, merge)
    if order == UNSORTED:
        C = kernels.transpose(M.swapped())  # sorted already if M came column by column
        return C if kernels.order(C) == CANONICAL else kernels.sort_rows(C, merge, consume=True)
    return kernels.sort_rows(kernels.compress(M), merge)


def sort_coords(coords: Sequence[Buffer], data: Buffer, shape: Shape, merge: bool) -> tuple[Sequence[Buffer], Buffer]:
    """Entries in C order, by a counting sort into buckets and then a sort of each bucket."""
    kernels, size, wide = backend(data), math.prod(shape), is_wide(coords, *shape)
    if len(shape) == 2 and not is_huge(shape[0], len(data)) and shape[0] * 1024 > len(data):
        M = kernels.expand(canonical_rows(Matrix(None, coords[0], coords[1], data, shape[0], shape[1]), merge))
        return (M.rows, M.cols), M.data
    if size >= 2**63 - 1:
        keys, bound = ordering_keys(coords, shape)
        distinct, first = np.unique(keys, return_index=True)
        (keys,), data = sort_coords((keys,), data, (bound,), merge)
        return [indices[first[distinct.searchsorted(keys)]] for indices in coords], data
    width = -(-size // (len(data) // ENTRIES_PER_BUCKET + 1)) or 1
    buckets = (-(-size // width), width)
    rows, cols = kernels.reshape_coords(coords, shape, buckets, is_wide((), *buckets))
    M = kernels.expand(canonical_rows(Matrix(None, rows, cols, data, *buckets), merge))
    return kernels.reshape_coords((M.rows, M.cols), buckets, shape, wide), M.data


def coalesced(A: Sparse) -> Sparse:
    """A itself if it is canonical, and otherwise a canonical copy."""
    if order_of(A) == CANONICAL:
        return A
    if not A._form.compressed:
        return A._from_coords(A.shape, *sort_coords(A.coords, A.data, A.shape, merge=True), CANONICAL)
    return A._from_matrix(A.format, A.shape, backend(A.data).sort_rows(stored(A), True), CANONICAL)


def in_c_order(A: Sparse) -> Sparse:
    """A native array as canonical CSR or COO."""
    if A._form.transposed:
        A = A.tocoo() if is_huge(A.shape[0], A.data.size) else A.tocsr()
    return coalesced(A)


def without_duplicates(A: Sparse) -> tuple[Sparse, bool]:
    """As `coalesced`, but a transpose of a coalesced array is checked and left as it is. Also whether it is sorted."""
    if not A._form.compressed and (axes := A._sorted_by) and not A.indices_sorted and len(A.coords) == len(axes):
        back = A._from_coords(tuple(A.shape[axis] for axis in axes), [A.coords[axis] for axis in axes], A.data)
        if order_of(back) == CANONICAL:
            return A, False
    return coalesced(A), True


def unless_unmerged(A: Sparse, merged: Sparse) -> Sparse:
    """`merged`, or A if it had no duplicates to merge: a result's values then line up with A's, as in scipy."""
    return A if merged is A or merged.nnz == A.nnz else merged


def sorted_copy(A: Sparse) -> Sparse:
    """A compressed array with sorted rows, duplicates and all."""
    return A._from_matrix(A.format, A.shape, backend(A.data).sort_rows(stored(A), False), SORTED)


def ready_for(A: Sparse, dtype: np.dtype) -> Sparse:
    """A in a state where casting its entries one by one to `dtype` casts the array.

    Duplicates add up in the array's own dtype first: True + True is True, and integers wrap.
    """
    own = A.data.dtype
    if own == dtype or (own.kind in "fc" and dtype.kind in "fc"):
        return A
    if own.kind in "iu" and dtype.kind != "b" and (order_of(A) == CANONICAL or _cannot_wrap(A)):
        return A
    return without_duplicates(A)[0]


def ready_in_order(A: Sparse, dtype: np.dtype) -> Sparse:
    """As `ready_for`, for a result that shows the order of A's entries."""
    return unless_unmerged(A, ready_for(A, dtype))


def _cannot_wrap(A: Sparse) -> bool:
    addends = len(A.data) if not A._form.compressed else int(np.diff(A.indptr).max())
    limits = np.iinfo(A.data.dtype)
    return int(A.data.min()) * addends >= limits.min and int(A.data.max()) * addends <= limits.max
