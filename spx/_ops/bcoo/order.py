"""Sorting and merging slots. A pattern that batches share is sorted once, and stays shared."""

import math
from collections.abc import Sequence
from typing import cast

import numpy as np

from ..._kernels import CANONICAL, UNSORTED, Buffer, Matrix, backend
from ..._kernels.devices import full, ones
from ..._kernels.tuning import LONG_BATCH_ENTRIES
from ..core.canonical import canonical_rows, ordering_keys, sort_coords
from ..core.operand import Sparse
from ..core.slots import fold_slots, pattern_only, split
from ..structure.shape import unravel
from .layout import pack


def _own_slots(A: Sparse, axes: Sequence[int] | None = None) -> tuple[Matrix, Buffer | None]:
    """One row for each of A's distinct patterns, with columns that order its live slots; and which those are."""
    own, sparse = A.indices.shape[:-2], split(A).sparse
    pattern = pattern_only(A, own + sparse)
    axes, size = [len(own) + k for k in axes or range(len(sparse))], math.prod(sparse)
    if size < 2**63 - 1:
        (rows, cols), live = fold_slots(pattern, [range(len(own)), axes])
    else:
        (rows, *coords), live = fold_slots(pattern, [range(len(own)), *([axis] for axis in axes)])
        cols, size = ordering_keys(coords, tuple(pattern.shape[axis] for axis in axes))
    return Matrix(None, rows, cols, cols, math.prod(own), size), live


def order_of(A: Sparse, axes: Sequence[int] | None = None) -> int:
    """UNSORTED, SORTED or CANONICAL, with the sparse axes in the given order. Padding is passed over."""
    return backend(A.data).order(_own_slots(A, axes)[0])


def _sorted(M: Matrix, merge: bool) -> Matrix:
    """Long rows are sorted faster in buckets."""
    if len(M.cols) < LONG_BATCH_ENTRIES * M.m:
        kernels = backend(M.data)
        return canonical_rows(kernels.compress(M), merge)
    (rows, cols), data = sort_coords((M.rows, M.cols), M.data, (M.m, M.n), merge)
    return backend(data).compress(Matrix(None, rows, cols, data, M.m, M.n))


def _sorting(A: Sparse) -> tuple[Matrix, Buffer]:
    """The sorted patterns, with each entry's slot as its value; and which entries repeat none before."""
    M, live = _own_slots(A)
    M = _sorted(M.with_data(np.arange(len(M.cols), like=M.cols) if live is None else live), merge=False)
    first = ones(len(M.cols) + 1, bool, like=M.cols)
    first[1:-1] = M.cols[1:] != M.cols[:-1]
    first[M.indptr] = True
    return M, first[:-1]


def repeats(A: Sparse) -> Buffer | None:
    """A mask over the indices' slots of those that repeat an earlier one. None if none do."""
    if order_of(A, A._sorted_by) == CANONICAL:
        return None
    M, first = _sorting(A)
    mask = np.zeros(A.indices.shape[:-1], bool, like=first)
    mask.reshape(-1)[M.data[~first]] = True
    return None if first.all() else mask


def tidy(A: Sparse, merge: bool, nse: int | None = None) -> Sparse:
    """A with each batch element sorted and its padding last; with `merge`, its duplicates added up."""
    (batch, sparse, dense), own, kernels = split(A), A.indices.shape[:-2], backend(A.data)
    # Batch axes along which the pattern is shared join the dense block.
    shared = [axis for axis, length in enumerate(own) if length == 1]
    last = range(-len(shared), 0)
    outer = tuple(A.data.shape[axis] if axis in shared else length for axis, length in enumerate(batch))
    data = np.moveaxis(np.broadcast_to(A.data, (*outer, A.nse, *dense)), shared, list(last))
    block = data.shape[len(own) - len(shared) + 1 :]
    blocks = data.reshape(math.prod(own) * A.nse, math.prod(block))
    if blocks.shape[1] == 1 and math.prod(sparse) < 2**63 - 1:
        M, live = _own_slots(A)
        M = _sorted(M.with_data(blocks[:, 0] if live is None else blocks[:, 0].take(live)), merge)
        indptr, coords, blocks = M.indptr, unravel(M.cols, sparse, A.indices.itemsize > 4), M.data[:, None]
    else:
        M, first = _sorting(A)
        first |= not merge
        starts = np.flatnonzero(first)
        members = np.concatenate([starts, full(1, len(first), like=starts)]), None, M.data, np.ones_like(first)
        blocks = kernels.spmm(Matrix(*members, len(starts), len(blocks)), blocks, blocks.dtype)
        indptr, coords = (
            starts.searchsorted(M.indptr),
            A.indices.reshape(math.prod(own) * A.nse, len(sparse))[M.data[starts]].T,
        )
    data, indices = pack(indptr, coords, blocks, sparse, nse if merge else A.nse, A.indices.dtype)
    nse = indices.shape[1]
    data = np.moveaxis(data.reshape(*(n for n in own if n != 1), nse, *block), list(last), shared)
    unique = (merge or A.unique_indices) and (bool(sparse) or nse <= 1)
    return A._from_slots(
        data.astype(data.dtype, order="C", copy=False), indices.reshape(*own, nse, len(sparse)), A.shape, True, unique
    )


def without_duplicates(A: Sparse) -> Sparse:
    return A if order_of(A, A._sorted_by) == CANONICAL else tidy(A, merge=True)


def check_flags(A: Sparse) -> None:
    """Check the indices, and the promises made of them."""
    if order_of(A) == UNSORTED and A.indices_sorted:
        raise ValueError("indices_sorted=True, but the indices are not in C order")
    if A.unique_indices and repeats(A) is not None:
        raise ValueError("unique_indices=True, but some indices repeat")


def without_zeros(A: Sparse) -> Sparse:
    """A with padding in place of the slots that hold only zeros."""
    own, sparse = A.indices.shape[:-2], split(A).sparse
    shared = [axis for axis, length in enumerate(own) if length == 1]
    nonzero = cast("Buffer", A.data.any(axis=tuple(range(len(own) + 1, A.data.ndim))))
    used = cast("Buffer", nonzero.any(axis=tuple(shared), keepdims=True))
    indices = np.where(used[..., None], A.indices, np.asarray(sparse, A.indices.dtype, like=A.indices))
    return A._from_slots(A.data, indices, A.shape, A.indices_sorted, A.unique_indices)
