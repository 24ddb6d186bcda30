"""Leaving out the empty rows or columns of a very long axis, so that memory follows entries and not shape.

An operation that needs a workspace as long as an axis runs on the compacted array instead. If its result
has that axis, `uncompacted` puts the entries back in their places.
"""

import numpy as np

from ..._kernels import Buffer, backend, is_huge
from .canonical import check_bounds, renumber
from .operand import Sparse, is_wide, stored


def compact_indices(length: int, *buffers: Buffer) -> tuple[Buffer, list[Buffer]]:
    """The positions along an axis that some index buffer uses, in order, and each buffer as places among those."""
    check_bounds(buffers, (length,) * len(buffers))
    used, places = renumber(np.concatenate(buffers))
    ends = np.cumsum([len(indices) for indices in buffers]).tolist()
    return used, [places[end - len(indices) : end] for indices, end in zip(buffers, ends, strict=True)]


def is_hollow(A: Sparse, axis: int, entries: int) -> bool:
    """Whether an axis of a native array dwarfs so many entries. One with pointers has paid for its length."""
    has_pointers = A.ndim == 2 and A._form.follows_pointers(1 - axis)
    return not has_pointers and is_huge(A.shape[axis], entries)


def compacted(A: Sparse, axis: int) -> tuple[Sparse, Buffer | None]:
    """A native array without the empty lines along `axis`, and the positions kept; or A and None, if that gains little.

    The entries keep their order. One empty line is left at the end, to stand for the others in a minimum.
    """
    if not is_hollow(A, axis, len(A.data)):
        return A, None
    used, (places,) = compact_indices(A.shape[axis], _indices(A, axis))
    return _with_indices(A, axis, places, len(used) + 1), used


def compacted_factors(A: Sparse, B: Sparse) -> tuple[Sparse, Sparse]:
    """Two native matrices with the product of A and B, and no hollow inner axis."""
    entries = len(A.data) + len(B.data)
    if not (is_hollow(A, 1, entries) and is_hollow(B, 0, entries)):
        return A, B
    used, (left, right) = compact_indices(A.shape[1], _indices(A, 1), _indices(B, 0))
    return _with_indices(A, 1, left, len(used)), _with_indices(B, 0, right, len(used))


def uncompacted(A: Sparse, axis: int, used: Buffer | None, length: int) -> Sparse:
    """The inverse of `compacted`, for an array in the format that it was given."""
    return A if used is None else _with_indices(A, axis, used[_indices(A, axis)], length)


def _indices(A: Sparse, axis: int) -> Buffer:
    return backend(A.data).normalised(stored(A)).cols if A._form.compressed else A.coords[axis]


def _with_indices(A: Sparse, axis: int, indices: Buffer, length: int) -> Sparse:
    shape = (*A.shape[:axis], length, *A.shape[axis + 1 :])
    dtype = np.int64 if is_wide((indices, _indices(A, axis)), *shape) else np.int32
    if not A._form.compressed:
        coords = [*A.coords[:axis], indices, *A.coords[axis + 1 :]]
        return A._from_coords(shape, [buffer.astype(dtype, copy=False) for buffer in coords], A.data)
    M = backend(A.data).normalised(stored(A))
    M = M._replace(indptr=M.indptr.astype(dtype, copy=False), cols=indices.astype(dtype, copy=False), n=length)
    return A._from_matrix(A.format, shape, M)
