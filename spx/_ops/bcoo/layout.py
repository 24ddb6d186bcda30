"""Between BCOO and COO, and between layouts."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import DTypeLike

from ..._kernels import CANONICAL, SORTED, UNSORTED, Buffer, Matrix, backend
from ..core.axes import Shape
from ..core.canonical import coalesced, order_of
from ..core.convert import coordinates
from ..core.operand import Sparse, is_wide, native
from ..core.slots import fold_elements, live_blocks, split
from ..structure.shape import ravel_axes


def lower(A: Sparse) -> Sparse:
    """A as COO, with every element of its dense blocks stored. An array without axes gets one."""
    coords, live = fold_elements(A, [[axis] for axis in range(A.ndim)] or [[]])
    C = A._from_coords(A.shape or (1,), coords, live_blocks(A, live).reshape(-1))
    C.unique_indices, C.indices_sorted = A.unique_indices, A.has_canonical_format
    return C


def check_layout(ndim: int, n_batch: int, n_dense: int) -> None:
    if n_batch < 0 or n_dense < 0 or n_batch + n_dense > ndim:
        raise ValueError(f"n_batch={n_batch} and n_dense={n_dense} do not fit an array of {ndim} axes")


def pack(
    indptr: Buffer,
    coords: Sequence[Buffer],
    blocks: Buffer,
    lengths: Shape,
    nse: int | None,
    index_dtype: DTypeLike | None = None,
) -> tuple[Buffer, Buffer]:
    """Padded (batches, nse, block) data and (batches, nse, axes) indices, from slots that come batch by batch."""
    kernels, counts = backend(blocks), np.diff(indptr)
    needed = int(counts.max()) if len(counts) else 0
    nse = needed if nse is None else nse
    if nse < needed:
        raise ValueError(f"nse={nse} is too small: one batch element has {needed} entries")
    dtype: np.dtype = np.dtype(index_dtype or (np.int64 if is_wide((), *lengths) else np.int32))
    if dtype not in (np.int32, np.int64) or max(lengths, default=0) > np.iinfo(dtype).max:
        raise ValueError(f"index_dtype must be int32 or int64 and hold the lengths {lengths}, but it is {dtype}")
    indices = np.empty((len(counts), nse, len(lengths)), dtype, like=blocks)
    data = np.empty((len(counts), nse, blocks.shape[1]), blocks.dtype, like=blocks)
    for axis, length in enumerate(lengths):
        kernels.pad_rows(indptr, coords[axis][:, None], length, indices[..., axis, None])
    kernels.pad_rows(indptr, blocks, 0, data)
    return data, indices


def _as_blocks(C: Sparse, n_dense: int) -> tuple[Sequence[Buffer], Buffer]:
    """The leading coordinates and the dense blocks of a COO array, in C order."""
    C, n_leading = coalesced(C), C.ndim - n_dense
    opens = np.arange(len(C.data), like=C.data) == 0
    for indices in C.coords[:n_leading]:
        opens[1:] |= indices[1:] != indices[:-1]
    within, size = ravel_axes(C.coords, C.shape, range(n_leading, C.ndim))
    M = Matrix(None, opens.cumsum() - 1, within, C.data, int(opens.sum()), size)
    return [indices[opens] for indices in C.coords], backend(C.data).to_dense(M, False)


def lift(template: Sparse, C: Sparse, n_batch: int, n_dense: int, shape: Shape | None = None) -> Sparse:
    """Any sparse array as BCOO, in `template`'s class. Give `shape` if the result has no axes."""
    C, shape = native(C), C.shape if shape is None else shape
    check_layout(len(shape), n_batch, n_dense)
    C = C._from_coords(C.shape, *coordinates(C))
    order = CANONICAL if n_dense else order_of(C)
    coords, blocks = _as_blocks(C, n_dense) if n_dense else (C.coords, C.data[:, None])
    owners, batches = ravel_axes(coords, shape, range(n_batch))
    kernels, sparse = backend(blocks), range(n_batch, len(shape) - n_dense)
    if order == UNSORTED:
        numbers = np.arange(len(owners), like=owners)
        M = kernels.transpose(Matrix(None, owners, owners, numbers, batches, batches))
        coords, blocks = [indices[M.data] for indices in coords], blocks[M.data]
    else:
        M = kernels.compress(Matrix(None, owners, owners, owners, batches, batches))
    data, indices = pack(M.indptr, [coords[axis] for axis in sparse], blocks, tuple(shape[k] for k in sparse), None)
    return from_packed(template, data, indices, shape, n_batch, order >= SORTED, order == CANONICAL)


def from_packed(
    template: Sparse, data: Buffer, indices: Buffer, shape: Shape, n_batch: int, is_sorted: bool, unique: bool
) -> Sparse:
    batch, (nse, n_sparse) = shape[:n_batch], indices.shape[1:]
    data, indices = data.reshape(*batch, nse, *shape[n_batch + n_sparse :]), indices.reshape(*batch, nse, n_sparse)
    # With no sparse axis there is no way to mark a slot as padding.
    return template._from_slots(data, indices, shape, is_sorted, unique and (n_sparse > 0 or nse <= 1))


def layout_from(sources: Sequence[tuple[Sparse, int] | None]) -> tuple[int, int]:
    """n_batch and n_dense for a result whose axes each come from an operand's axis, or are new (None).

    Leading axes stay batch axes, and trailing ones dense, for as long as they were so.
    """
    kinds = "".join(
        "n"
        if source is None
        else ("b" * source[0].n_batch + "s" * source[0].n_sparse + "d" * source[0].n_dense)[source[1]]
        for source in sources
    )
    rest = kinds.lstrip("bn")
    return len(kinds) - len(rest), len(rest[len(rest.rstrip("dn")) :].lstrip("n"))


def update_layout(A: Sparse, n_batch: int, n_dense: int) -> Sparse:
    return A if (n_batch, n_dense) == (A.n_batch, A.n_dense) else lift(A, lower(A), n_batch, n_dense, A.shape)


def is_inefficient(A: Sparse, n_batch: int, n_dense: int) -> bool:
    """Whether a layout would make a batch or dense axis of one that is longer than 1 and is not so now."""
    check_layout(A.ndim, n_batch, n_dense)
    return math.prod(A.shape[A.n_batch : n_batch] + A.shape[A.ndim - n_dense : A.ndim - A.n_dense]) > 1


def with_data(A: Sparse, data: Buffer) -> Sparse:
    B = A._from_slots(data, A.indices, A.shape, A.indices_sorted, A.unique_indices)
    B._sorted_by = A._sorted_by
    split(B)
    return B
