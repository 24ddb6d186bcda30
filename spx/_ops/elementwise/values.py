"""Functions of each stored value, alone or with a scalar, that leave zero as zero."""

from typing import Any

import numpy as np

from ..._kernels import CANONICAL, Buffer, Matrix, backend, is_device, to_host
from ..core.canonical import coalesced, ready_for, unless_unmerged
from ..core.convert import entries, map_merged, with_values
from ..core.dense import is_writable
from ..core.dtypes import BOOL, accumulator_dtype, loop_for, promote, scalar_type
from ..core.operand import Scalar, Sparse, one_row, stored


def call(
    ufunc: np.ufunc, *operands: Any, loop: tuple[np.dtype, ...] | None = None, out: Buffer | None = None
) -> Buffer:
    """A ufunc of equal-shaped buffers and scalars, on all threads."""
    loop = loop or loop_for(ufunc, *map(scalar_type, operands))
    arrays = [x if type(x) is np.ndarray or is_device(x) else np.asarray(x, loop[k]) for k, x in enumerate(operands)]
    return backend(arrays[-1] if is_device(arrays[-1]) else arrays[0]).apply(ufunc, tuple(arrays), loop, out)


def is_nonzero(data: Buffer) -> Buffer:
    """Whether each value is. NumPy compares floats much faster than it finds their truth."""
    return call(np.not_equal, data, data.dtype.type(0))


def is_surely_finite(M: Matrix) -> bool:
    """Whether the sum of the stored values is finite, as it is only if each is. A sum makes no array of truths."""
    if M.data.dtype.kind not in "fc":
        return True
    values, dtype = one_row(M.cols, M.data, 1), accumulator_dtype(promote(M.data.dtype))
    return bool(np.isfinite(backend(M.data).sum_rows(values, dtype)[0]))


def unary(ufunc: np.ufunc, A: Sparse) -> Sparse:
    if ufunc in (np.negative, np.positive, np.conjugate) and A.data.dtype != BOOL:
        return with_values(A, call(ufunc, entries(A)))
    return map_merged(A, lambda values: call(ufunc, values))


def negative(A: Sparse) -> Sparse:
    return unary(np.negative, A)


def conjugate(A: Sparse, copy: bool) -> Sparse:
    return with_values(A, call(np.conjugate, entries(A)), copy=copy)


def component(A: Sparse, name: str) -> Sparse:
    """The "real" or the "imag" part. As in scipy, it is a view of A's values."""
    data = A.data[: len(entries(A))]
    return with_values(A, np.zeros_like(data) if name == "imag" and data.dtype.kind != "c" else getattr(data, name))


def scale(ufunc: np.ufunc, A: Sparse, scalar: Scalar, dtype: np.dtype) -> Sparse:
    """A * scalar or A / scalar, in `dtype`."""
    B = unless_unmerged(A, ready_for(A, dtype) if distributes(ufunc, scalar) else coalesced(A))
    return with_values(B, call(ufunc, entries(B), scalar, loop=(dtype,) * 3), copy=B is A)


def scale_in_place(ufunc: np.ufunc, A: Sparse, scalar: Scalar) -> None:
    scalar, none = to_host(scalar), np.zeros(0, A.data.dtype)
    ufunc(none, scalar, out=none)  # NumPy's refusal of a lossy cast
    if not distributes(ufunc, scalar) and (merged := unless_unmerged(A, coalesced(A))) is not A:
        A._become(merged)
    if not is_writable(A.data):
        raise ValueError("the array's data is read-only")
    call(ufunc, A.data, scalar, out=A.data)


def distributes(ufunc: np.ufunc, scalar: Any) -> bool:
    """Whether scaling duplicates one by one scales their sum: 2 * inf - 1 * inf is not inf."""
    return bool(abs(scalar) != np.inf and (ufunc is np.multiply or scalar != 0))


def with_scalar(ufunc: np.ufunc, A: Sparse, scalar: Scalar, reflected: bool = False) -> Sparse:
    """ufunc(A, scalar) on A's pattern, in canonical order."""
    return map_merged(
        coalesced(A) if not A._form.compressed else A,
        lambda x: call(ufunc, scalar, x) if reflected else call(ufunc, x, scalar),
    )


def where_true(ufunc: np.ufunc, A: Sparse, scalar: Scalar) -> Sparse:
    """The entries of a native array for which a comparison holds, as a boolean array."""
    A, kernels = coalesced(A), backend(A.data)
    loop = loop_for(ufunc, A.data.dtype, scalar_type(scalar))
    fits = (
        type(scalar) is not int or loop[1].kind not in "iu" or np.iinfo(loop[1]).min <= scalar <= np.iinfo(loop[1]).max
    )
    if fits and A.ndim <= 2:
        M = kernels.select_where(stored(A), ufunc, np.asarray(scalar, loop[1]), loop, None)
        return A._from_matrix(A.format, A.shape, M, CANONICAL)
    return without_zeros(with_values(A, ufunc(entries(A), scalar), copy=False), CANONICAL)


def without_zeros(A: Sparse, order: int) -> Sparse:
    """A native array without its stored zeros, on new buffers. `order` is what holds of A."""
    kernels = backend(A.data)
    if A.ndim <= 2:
        return A._from_matrix(A.format, A.shape, kernels.drop_zeros(stored(A)), order)
    kept = [
        kernels.drop_zeros(one_row(indices, A.data, length)) for indices, length in zip(A.coords, A.shape, strict=True)
    ]
    return A._from_coords(A.shape, [M.cols for M in kept], kept[0].data, order)
