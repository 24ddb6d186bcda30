"""The greatest and least elements, and where they are."""

import math

import numpy as np

from ..._kernels import Buffer, Matrix, backend, is_huge
from ..core.axes import Axis, Shape
from ..core.canonical import canonical_rows, coalesced, in_c_order
from ..core.compact import compact_indices
from ..core.convert import compressed, in_pieces, merged_values
from ..core.dense import dense_result
from ..core.operand import Sparse, native, one_row, stored
from ..structure.shape import fold
from .sums import reduced_axes, reduced_shape, sparse_result


def _check_options(A: Sparse, name: str, out: object, explicit: bool) -> None:
    if explicit and A.format == "dia":
        raise NotImplementedError("explicit=True has no meaning for DIA format, which pads its diagonals with zeros")
    if out is not None:
        raise ValueError(f"Sparse {name} does not support an 'out' parameter.")


def lines(A: Sparse, axes: Shape) -> Matrix:
    """A canonical compressed matrix with one row for each element of a reduction over `axes`."""
    if A.ndim == 2 and len(axes) == 1:
        return canonical_rows(compressed(A, "csr" if axes[0] else "csc"))
    return canonical_rows(fold(A, [k for k in range(A.ndim) if k not in axes], axes))


def _overall(ufunc: np.ufunc, A: Sparse, explicit: bool) -> Buffer:
    M = in_pieces(merged_values(A))
    kernels = backend(M.data)
    explicit = explicit or len(M.data) == math.prod(A._shape)
    if M.m > 1:
        M = one_row(M.cols[: M.m], kernels.row_extremes(M, ufunc, True), 1)
    with_a_zero = Matrix(M.indptr, None, M.cols, M.data, 1, len(M.data) + 1)
    return kernels.row_extremes(with_a_zero, ufunc, explicit)[0]


def _along(ufunc: np.ufunc, A: Sparse, axes: Shape, explicit: bool) -> tuple[Buffer, Buffer | None]:
    """A reduction, flat; and the positions of its elements, if those of empty lines were left out."""
    kernels, kept, used = backend(A.data), [k for k in range(A.ndim) if k not in axes], None
    if is_huge(math.prod(A.shape[k] for k in kept), len(A.data)) and (not A._form.follows_pointers(axes[0])):
        M = fold(coalesced(A), kept, axes)
        used, (rows,) = compact_indices(M.m, M.rows)
        flat = kernels.row_extremes(canonical_rows(M._replace(rows=rows, m=len(used))), ufunc, explicit)
    elif A._form.follows_pointers(1 - axes[0]) and A.dtype.char in "?bBhHiIlqfd":
        flat = kernels.column_extremes(canonical_rows(stored(A)), ufunc, explicit)
    else:
        flat = kernels.row_extremes(lines(A, axes), ufunc, explicit)
    return flat, used


def extreme(
    ufunc: np.ufunc, A: Sparse, axis: Axis, out: object, explicit: bool, keepdims: bool, exclude: bool
) -> Sparse | Buffer:
    """ufunc.reduce: a scalar over all axes, and otherwise COO."""
    _check_options(A, "min/max", out, explicit)
    axes = reduced_axes(A, axis, exclude)
    if 0 in [A._shape[k] for k in axes]:
        raise ValueError("zero-size array to reduction operation")
    shape = reduced_shape(A, axes, keepdims)
    if not shape:
        return _overall(ufunc, A, explicit)
    A = native(A)
    if len(axes) == A.ndim:
        return sparse_result(A, np.reshape(_overall(ufunc, A, explicit), 1), None, shape)
    return sparse_result(A, *_along(ufunc, A, axes, explicit), shape)


def _stored_winner(A: Sparse, largest: bool) -> int | None:
    """The flat place of a canonical CSR or COO array's extreme, if that is beyond zero."""
    M, find = in_pieces(A), backend(A.data).row_arg_extremes
    winners = find(M, largest, True, positions=True)
    p = int((winners if M.m == 1 else find(one_row(winners, M.data[winners], len(M.data)), largest, True))[0])
    if not len(M.data) or not (M.data[p] > 0 if largest else M.data[p] < 0):
        return None
    if not A._form.compressed:
        coords = [indices[p] for indices in A.coords]
    else:
        coords = [np.count_nonzero(A.indptr <= p) - 1, A.indices[p]][-A.ndim :]
    return sum(int(index) * math.prod(A.shape[axis + 1 :]) for axis, index in enumerate(coords))


def arg_extreme(name: str, A: Sparse, axis: Axis, out: object, explicit: bool, keepdims: bool) -> Buffer | int:
    """`name` is "argmax" or "argmin"."""
    _check_options(A, name, out, explicit)
    A, axes = native(A), reduced_axes(A, axis)
    everything, shape = len(axes) == A.ndim, reduced_shape(A, axes, keepdims)
    if 0 in [A._shape[k] for k in axes]:
        raise ValueError(
            f"Cannot apply {name} " + ("to an empty matrix." if everything else "along a zero-sized dimension.")
        )
    if everything and explicit and A.nnz == 0:
        raise ValueError(f"Cannot apply {name} to zero matrix when explicit=True.")
    if everything:
        A = in_c_order(A)
        if not shape and (place := _stored_winner(A, name == "argmax")) is not None:
            return place
        M = fold(A, [], axes)
        M = one_row(M.cols, M.data, M.n)
    else:
        M = lines(A, axes)
    flat = backend(A.data).row_arg_extremes(M, name == "argmax", explicit)
    return dense_result(A, flat.reshape(shape)) if shape else int(flat[0])
