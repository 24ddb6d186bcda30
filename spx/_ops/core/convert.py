"""Conversions among CSR, CSC, COO and dense arrays, and copies."""

import math
from collections.abc import Callable
from typing import Literal

import numpy as np
from numpy.typing import DTypeLike

from ..._kernels import CANONICAL, SORTED, UNSORTED, Buffer, Matrix, backend, same_device
from ..._kernels.tuning import PIECE_ENTRIES, PIECES
from .canonical import canonical_rows, coalesced, order_of, ravel, ready_in_order, unless_unmerged, without_duplicates
from .dense import plain_view
from .dtypes import promote, supported
from .operand import Sparse, is_wide, native, one_row, stored


def entries(A: Sparse) -> Buffer:
    """The stored values, without the spare room that a compressed array may have at its end."""
    return A.data if not A._form.compressed else backend(A.data).normalised(stored(A)).data


def all_entries(A: Sparse) -> Matrix:
    """The stored values as one row, for a reduction that reads no columns."""
    if not A._form.compressed:
        return one_row(A.coords[0][: len(A.data)], A.data, 1)
    M = backend(A.data).normalised(stored(A))
    return one_row(M.cols, M.data, 1)


def merged_values(A: Sparse) -> Sparse:
    """A native array that holds each of A's stored elements once, for a reduction that reads no indices."""
    values = A._form.values(A)
    if values is None:
        return without_duplicates(native(A))[0]
    return A._from_matrix("csr", (1,), one_row(np.zeros(len(values), np.int32), values, 1))


def in_pieces(A: Sparse) -> Matrix:
    """As `all_entries`, but many values are cut into several rows, for threads to share."""
    M = all_entries(A)
    if (count := len(M.data)) <= PIECES * PIECE_ENTRIES:
        return M
    cuts = np.arange(PIECES + 1, like=M.data) * count // PIECES
    return M._replace(indptr=cuts.astype(M.indptr.dtype), m=PIECES)


def with_values(A: Sparse, values: Buffer, *, copy: bool = True, order: int = UNSORTED) -> Sparse:
    """A's pattern, copied or shared, with other values."""
    if not A._form.compressed:
        coords = [backend(indices).copy(indices) for indices in A.coords] if copy else A.coords
        return A._from_coords(A.shape, coords, values, order)
    indptr, _, cols, _, m, n = stored(A)
    if len(cols) != len(values):
        cols = cols[: len(values)]
    if copy:
        indptr, cols = backend(cols).copy(indptr), backend(cols).copy(cols)
    return A._from_matrix(A.format, A.shape, Matrix(indptr, None, cols, values, m, n), order)


def copy(A: Sparse) -> Sparse:
    B = with_values(A, backend(A.data).copy(entries(A)))
    if not A._form.compressed:
        B.unique_indices, B.indices_sorted = A.unique_indices, A.indices_sorted
    return B


def astype(A: Sparse, dtype: DTypeLike, casting: str, always_copy: bool) -> Sparse:
    dtype = supported(dtype)
    if dtype == A.data.dtype:
        return A.copy() if always_copy else A
    if casting != "unsafe":
        np.zeros(0, A.data.dtype).astype(dtype, casting=casting)  # type: ignore[call-overload]
    B = coalesced(A)
    return with_values(B, backend(B.data).copy(entries(B), dtype), copy=B is A, order=CANONICAL)


def cast_in_order(A: Sparse, dtype: np.dtype | None) -> Sparse:
    """A's values cast as scipy's constructors cast them: in their order, on the same indices."""
    if dtype is None or dtype == A.data.dtype:
        return A
    B = ready_in_order(A, dtype)
    return with_values(B, backend(B.data).copy(entries(B), dtype), copy=False)


def map_merged(A: Sparse, function: Callable[[Buffer], Buffer]) -> Sparse:
    """A non-linear function of the values, after duplicates have added up."""
    merged, is_sorted = without_duplicates(A)
    B = unless_unmerged(A, merged)
    values = function(entries(B))
    values = values.astype(promote(values.dtype), copy=False)
    C = with_values(B, values, copy=B is A, order=CANONICAL if is_sorted and B is merged else UNSORTED)
    if not is_sorted:
        C.unique_indices, C._sorted_by = True, B._sorted_by
    return C


def compressed(A: Sparse, format: str) -> Matrix:
    """A's rows ("csr") or columns ("csc") in compressed form, which may share its buffers."""
    M = stored(A)
    if M.indptr is None:
        return canonical_rows(M if format == "csr" else M.swapped())
    return M if A._form.transposed == (format == "csc") else backend(M.data).transpose(M)


def to_compressed(A: Sparse, format: str, copy: bool = True) -> Sparse:
    """A COO or compressed array in another compressed `format`. As in scipy, only a 1-D one may share its buffers."""
    if len(A.shape) != 2 and (format == "csc" or len(A.shape) > 2):
        allowed = "2D" if format == "csc" else "1D or 2D"
        raise ValueError(f"Cannot convert a {A.ndim}d sparse array. {format.upper()} format must be {allowed}")
    if A._form.compressed:
        return A._from_matrix(format, A.shape, compressed(A, format), SORTED)
    M, kernels = canonical_rows(stored(A)) if A.ndim == 1 else compressed(A, format), backend(A.data)
    cols, data = (
        kernels.copy(new) if (copy or A.ndim == 2) and np.may_share_memory(new, old) else new
        for new, old in ((M.cols, A.coords[-1 if format == "csr" else 0]), (M.data, A.data))
    )
    return A._from_matrix(format, A.shape, Matrix(M.indptr, None, cols, data, M.m, M.n), CANONICAL)


def coordinates(A: Sparse) -> tuple[tuple[Buffer, ...], Buffer]:
    """The coordinates and values of a native array, sharing what they can."""
    if not A._form.compressed:
        return A.coords, A.data
    kernels = backend(A.data)
    if len(A.shape) == 1:
        M = kernels.normalised(stored(A))
        return (M.cols,), M.data
    M = kernels.expand(stored(A))
    return ((M.cols, M.rows) if A._form.transposed else (M.rows, M.cols)), M.data


def to_coo(A: Sparse, copy: bool) -> Sparse:
    """A compressed array as COO."""
    kernels = backend(A.data)
    order = kernels.order(stored(A))
    coords, data = coordinates(A)
    if copy:
        minor = 0 if A._form.transposed else len(coords) - 1
        coords = tuple(kernels.copy(indices) if axis == minor else indices for axis, indices in enumerate(coords))
        data = kernels.copy(data)
    B = A._from_coords(A.shape, coords, data, UNSORTED if A._form.transposed else order)
    if order == CANONICAL and not A._form.transposed:
        B.has_canonical_format = True
    else:
        B.unique_indices = order == CANONICAL
    return B


def dense_to_coords(dense: Buffer) -> tuple[tuple[Buffer, ...], Buffer]:
    """The non-zeros of a dense array of any shape, in C order."""
    kernels = backend(dense)
    if dense.ndim == 2:
        M = kernels.expand(dense_to_compressed(dense))
        return (M.rows, M.cols), M.data
    M = kernels.from_dense(dense.reshape(1, dense.size))
    if dense.ndim == 1:
        return (M.cols,), M.data
    return kernels.reshape_coords((M.cols,), (dense.size,), dense.shape, is_wide((), *dense.shape)), M.data


def dense_to_compressed(dense: Buffer) -> Matrix:
    """The rows of a 2-D array, read in the order in which it lies."""
    kernels = backend(dense)
    if dense.flags.f_contiguous and not dense.flags.c_contiguous:
        return kernels.transpose(kernels.from_dense(dense.T))
    return kernels.from_dense(dense)


def spread(A: Sparse, out: Buffer, mode: str, source: Buffer | None = None) -> None:
    """The `spread` kernel for any native array. Beyond 2-D, `out` is contiguous."""
    kernels = backend(A.data)
    if len(A.shape) > 2:
        flip = not out.flags.c_contiguous
        if source is not None:
            source = (source.T if flip else source).reshape(-1)
        flat = ravel(A.coords[::-1], A.shape[::-1]) if flip else ravel(A.coords, A.shape)
        M, out = one_row(flat, A.data, math.prod(A.shape)), (out.T if flip else out).reshape(-1)
    else:
        M = stored(A)
    if out.ndim == 1:
        out, source = out[None], None if source is None else source[None]
    elif A._form.transposed:
        out, source = out.T, None if source is None else source.T
    kernels.spread(M, out, mode, source)


def new_dense(A: Sparse, order: str | None) -> Buffer:
    shape, flipped, kernels = A._shape, A._form.transposed, backend(A.data)
    if order is not None and str(order).upper() not in ("C", "F"):
        raise ValueError(f"order must be 'C' or 'F', not {order!r}")
    fortran = flipped if order is None else order in "Ff"
    if len(shape) == 2:
        dense = kernels.to_dense(stored(A), fortran != flipped)
        return dense.T if flipped else dense
    step = -1 if fortran else 1
    flat = stored(A) if len(shape) == 1 else one_row(ravel(A.coords[::step], shape[::step]), A.data, math.prod(shape))
    return kernels.to_dense(flat, False).reshape(shape, order="F" if fortran else "C")


def to_dense(A: Sparse, order: Literal["C", "F"] | None = None, out: Buffer | None = None) -> Buffer:
    A = native(A)
    if out is None:
        return new_dense(A, order)
    if order is not None:
        raise ValueError("order cannot be specified if out is not None")
    if out.shape != A.shape or out.dtype != A.data.dtype:
        raise ValueError("out array must be same dtype and shape as sparse array")
    if not (out.flags.c_contiguous or out.flags.f_contiguous):
        raise ValueError("Output array must be C or F contiguous")
    if can_write_directly(out, A):
        out[...] = 0
        spread(A, plain_view(out), "add")
    else:
        out[...] = to_dense(A)
    return out


def can_write_directly(out: Buffer, A: Sparse, *others: Buffer) -> bool:
    """Whether a kernel may write to the user's `out`. Damage is found now, while `out` is whole."""
    same_device(A.data, out)
    order_of(A)
    buffers = (A.data, *(A.coords if not A._form.compressed else (A.indices, A.indptr)), *others)
    plain = (
        getattr(out.flags, "aligned", True)
        and out.dtype.isnative
        and (out.flags.c_contiguous or out.flags.f_contiguous)
    )
    return plain and not any(np.may_share_memory(out, buffer) for buffer in buffers)
