"""Where a BCOO array meets a dense one, and products."""

import math
from typing import cast

import numpy as np
from numpy.typing import DTypeLike

from ..._kernels import CANONICAL, Buffer, Matrix, backend, same_device
from ..core.dtypes import promote, supported
from ..core.operand import AnyArray, Sparse, is_sparse, is_wide, one_row
from ..core.slots import fill_slots, fold_slots, live_blocks, pattern_only, split
from ..matmul import contract
from ..matmul.axes import Contraction
from ..structure.shape import unravel
from .layout import check_layout, from_packed, layout_from, lift, pack, with_data
from .order import repeats, without_duplicates


def todense(A: Sparse) -> Buffer:
    (batch, sparse, dense), kernels = split(A), backend(A.data)
    ((cells,), live), count = fold_slots(leading(A), [range(A.ndim - len(dense))]), math.prod(batch + sparse)
    blocks = live_blocks(A, live)
    if blocks.shape[1] == 1:
        return kernels.to_dense(Matrix(None, np.zeros_like(cells), cells, blocks[:, 0], 1, count), True).reshape(
            A.shape
        )
    numbers = np.arange(len(cells), like=cells)
    placing = Matrix(None, cells, numbers, np.ones_like(cells, bool), count, len(cells))
    return kernels.spmm(placing, blocks, blocks.dtype).reshape(A.shape)


def leading(A: Sparse) -> Sparse:
    """A's pattern, without its dense axes."""
    return pattern_only(A, A.shape[: A.ndim - A.n_dense])


def fromdense(
    template: Sparse, X: Buffer, nse: int | None, n_batch: int, n_dense: int, index_dtype: DTypeLike | None
) -> Sparse:
    check_layout(X.ndim, n_batch, n_dense)
    X, kernels, sparse = X.astype(supported(X.dtype), copy=False), backend(X), X.shape[n_batch : X.ndim - n_dense]
    cube = X.reshape(math.prod(X.shape[:n_batch]), math.prod(sparse), math.prod(X.shape[X.ndim - n_dense :]))
    M = kernels.from_dense(cube[..., 0] if cube.shape[2] == 1 else cast("Buffer", cube.any(axis=2)))
    blocks = M.data[:, None] if cube.shape[2] == 1 else cube[kernels.expand(M).rows, M.cols]
    data, indices = pack(M.indptr, unravel(M.cols, sparse, is_wide((), *sparse)), blocks, sparse, nse, index_dtype)
    return from_packed(template, data, indices, X.shape, n_batch, True, True)


def values_at(A: Sparse, X: Buffer) -> Buffer:
    """A data buffer that holds X, which broadcasts to A's shape, at each of A's slots."""
    return _sampled(A, X)[0]


def _sampled(A: Sparse, X: Buffer) -> tuple[Buffer, Matrix]:
    """As `values_at`; and where in X the live slots' blocks lie, as one row."""
    same_device(A.data, X)
    X = X.reshape((1,) * (A.ndim - X.ndim) + X.shape)
    first_dense = A.ndim - len(split(A).dense)
    (cells,), live = fold_slots(leading(A), [[axis for axis in range(first_dense) if X.shape[axis] != 1]])
    rows = X.reshape(math.prod(X.shape[:first_dense]), *X.shape[first_dense:])
    places = one_row(cells, cells, len(rows))
    if A.n_dense:
        blocks = np.broadcast_to(rows.take(cells, axis=0), (len(cells), *A.shape[first_dense:]))
    else:
        blocks = backend(X).sample(places, rows[None])
    return fill_slots(A, live, blocks), places


def only_first(A: Sparse, data: Buffer) -> Buffer:
    """Values for A's slots, with those of repeated indices kept only in the first."""
    mask = repeats(A)
    return data if mask is None else np.where(mask.reshape(mask.shape + (1,) * A.n_dense), data.dtype.type(0), data)


def extract(A: Sparse, X: Buffer, assume_unique: bool) -> Sparse:
    if X.shape != A.shape:
        raise ValueError(f"the sparse array has shape {A.shape}, but the dense one {X.shape}")
    data, places = _sampled(A, X.astype(supported(X.dtype), copy=False))
    unique = assume_unique or backend(data).order(places) == CANONICAL
    return with_data(A, data if unique else only_first(A, data))


def ready_for(A: AnyArray, dtype: np.dtype) -> AnyArray:
    """An operand whose entries can be cast one by one: duplicates add up in their own dtype."""
    if not is_sparse(A) or A.dtype == dtype or (A.dtype.kind in "fc" and dtype.kind in "fc"):
        return A
    A = without_duplicates(A)
    return with_data(A, A.data.astype(dtype))


def dot_general(A: AnyArray, B: AnyArray, plan: Contraction) -> AnyArray:
    """A contraction whose result, if both operands are sparse, keeps their leading batch axes."""
    dtype = promote(A.dtype, B.dtype)
    C = contract.dot_general(ready_for(A, dtype), ready_for(B, dtype), plan)
    if not (is_sparse(A) and is_sparse(B)):
        return C
    if not is_sparse(C):
        return fromdense(A, C, None, 0, 0, None)
    sources = [*((A, axis) for axis in plan.left.outer), *((B, axis) for axis in plan.right.free)]
    return lift(A, C, layout_from(sources)[0], 0)


def matmul(A: AnyArray, B: AnyArray) -> AnyArray:
    dtype = promote(A.dtype, B.dtype)
    C = contract.batched_matmul(ready_for(A, dtype), ready_for(B, dtype))
    if not is_sparse(C):
        return C[()]
    n_batch = max(C.ndim - X.ndim + min(X.n_batch, X.ndim - 2) for X in (A, B) if X.ndim > 1)
    return lift(A, C, min(max(n_batch, 0), C.ndim - 1), 0)
