"""DIA: products, arithmetic and conversions. A result has the offsets, in the order and at the length, of scipy's."""

import numpy as np
import scipy.sparse

from ..._kernels import Buffer, Matrix, backend, is_huge
from ..._kernels.groups.formats import Diagonals, formats
from ..._kernels.tuning import SERIAL_SUM_TERMS
from ..core.axes import Shape
from ..core.canonical import order_of, renumber
from ..core.convert import coordinates
from ..core.dtypes import accumulator_dtype, loop_for, promote
from ..core.operand import INT32_MAX, Sparse, new_tuple
from ..core.warn import warn_inefficient
from ..elementwise.values import call
from ..matmul.products import mismatch

MANY_DIAGONALS = 100  # above which scipy warns


def view(A: Sparse) -> Diagonals:
    return new_tuple(Diagonals, (A.data, A.offsets, *A._shape))


def check(A: Sparse) -> None:
    """Any offset is sound, since what lies outside the array is padding."""
    if A.data.ndim != 2 or A.offsets.shape != A.data.shape[:1]:
        raise ValueError(f"DIA data of shape {A.data.shape} does not fit offsets of shape {A.offsets.shape}")
    if A.offsets.dtype.kind not in "iu":
        raise ValueError(f"offsets must be integers, not {A.offsets.dtype}")


def _from_diagonals(A: Sparse, shape: Shape, data: Buffer, offsets: Buffer | list[int]) -> Sparse:
    """A result in A's family, on a copy of the offsets."""
    if max(shape) > INT32_MAX:
        offsets = np.array(offsets, np.int64)
    elif isinstance(offsets, np.ndarray) and offsets.dtype == np.int32:
        offsets = offsets.copy()
    else:  # one that is far outside must not wrap into the array
        listed = offsets if isinstance(offsets, list) else offsets.tolist()
        fit = not listed or max(-min(listed), max(listed)) <= INT32_MAX
        offsets = np.array(listed, np.int32 if fit else np.int64)
    return A._new(A._family["dia"], shape, {"data": data, "offsets": offsets})


def with_diagonals(A: Sparse, data: Buffer, copy: bool = True) -> Sparse:
    """A's offsets, copied or shared, with other values."""
    return A._new(A._family["dia"], A._shape, {"data": data, "offsets": A.offsets.copy() if copy else A.offsets})


def cropped(A: Sparse) -> Sparse:
    """A without the diagonals and the columns that lie outside it."""
    check(A)
    m, n = A._shape
    inside = (-m < A.offsets) & (A.offsets < n)
    if inside.all() and A.data.shape[1] <= n:
        return A
    return _from_diagonals(A, A._shape, A.data[inside, :n], A.offsets[inside])


def transpose(A: Sparse) -> Sparse:
    data = formats(A.data).dia_transpose(view(A))
    return _from_diagonals(A, A._shape[::-1], data, -A.offsets)


def times_dense(A: Sparse, X: Buffer, transposed: bool = False) -> Buffer:
    """A @ X or A.T @ X, for a 1-D or 2-D X of the right height."""
    return formats(X).dia_spmm(view(A), X, promote(A.data.dtype, X.dtype), transposed)


def times_diagonals(A: Sparse, B: Sparse) -> Sparse:
    """A @ B, for two DIA arrays."""
    if A._shape[1] != B._shape[0]:
        raise mismatch(A._shape, B._shape)
    check(A)
    check(B)
    m, n = A._shape[0], B._shape[1]
    length, right = min(n, B.data.shape[1]), B.offsets.tolist()
    offsets = sorted(k for k in {a + b for a in A.offsets.tolist() for b in right} if -m < k < length)
    data = formats(A.data).dia_spgemm(view(A), view(B), offsets, length, promote(A.data.dtype, B.data.dtype))
    return _from_diagonals(A, (m, n), data, offsets)


def combine(A: Sparse, B: Sparse, ufunc: np.ufunc) -> Sparse:
    """A + B, A - B or A * B, for two DIA arrays of one shape."""
    check(A)
    check(B)
    (m, n), dtype = A._shape, loop_for(ufunc, A.data.dtype, B.data.dtype)[2]
    left, right, lengths = A.offsets.tolist(), B.offsets.tolist(), (A.data.shape[1], B.data.shape[1])
    if ufunc is np.multiply:
        offsets, length = sorted({*left} & {*right}), min(lengths)
        if not (_is_finite_beyond(A, offsets, length) and _is_finite_beyond(B, offsets, length)):
            return from_entries(to_csr(A).multiply(to_csr(B)))  # an infinity times an unstored zero is NaN
    else:
        offsets, length = left if left == right else sorted({*left, *right}), max(lengths)
        if left != right and (lengths[0] != lengths[1] or len(offsets) > max(len(left), len(right))):
            length = max(min(m + offsets[-1], n), 0)
    if left == right == offsets and lengths == (length, length):
        data = call(ufunc, A.data, B.data)
    else:
        data = formats(A.data).dia_merge(view(A), view(B), ufunc, offsets, length, dtype)
    return _from_diagonals(A, A._shape, data, offsets)


def _is_finite_beyond(A: Sparse, offsets: list[int], length: int) -> bool:
    """Whether A's values are finite outside the first `length` columns of those diagonals."""
    kept = set(offsets)
    others = [d for d, k in enumerate(A.offsets.tolist()) if k not in kept]
    return all(np.isfinite(part).all() for part in (A.data[:, length:], A.data[others]) if part.size)


def scaled(A: Sparse, X: Buffer, ufunc: np.ufunc, dtype: np.dtype) -> Sparse:
    """A * X or A / X in `dtype`, for a dense X that broadcasts to A's shape. A zero on a diagonal stays zero."""
    check(A)
    m, n = A._shape
    source = A.data[:, :n]
    data, length = backend(source).new_array(source.shape, dtype, False, True), source.shape[1]
    if X.shape in ((n,), (1, n)):  # the diagonals are aligned by column already
        return with_diagonals(A, ufunc(source, X[..., :length], data, where=source != 0, dtype=dtype))
    factors = np.broadcast_to(X, A._shape)
    for d, k in enumerate(A.offsets.tolist()):
        start, stop = max(k, 0), min(m + k, length)
        if start < stop:
            line = source[d, start:stop]
            ufunc(line, factors.diagonal(k)[: stop - start], data[d, start:stop], where=line != 0, dtype=dtype)
    return with_diagonals(A, data)


def values(A: Sparse) -> Buffer:
    check(A)
    m, n = A._shape
    inside = [line[max(k, 0) : max(min(m + k, n), 0)] for k, line in zip(A.offsets.tolist(), A.data, strict=True)]
    return np.concatenate(inside) if inside else A.data.ravel()


def sums(A: Sparse, axes: Shape, dtype: np.dtype) -> Buffer | None:
    """The flat sums; or None if there are too many diagonals to add up in turn, accurately."""
    if dtype.kind in "fc" and len(A.data) > SERIAL_SUM_TERMS:
        return None
    lines = formats(A.data).dia_sums(view(A), accumulator_dtype(dtype), axes == (0,))
    return (lines if len(axes) == 1 else np.add.reduce(lines, keepdims=True)).astype(dtype, copy=False)


def to_csr(A: Sparse) -> Sparse:
    return A._from_matrix("csr", A._shape, formats(A.data).dia_to_csr(view(A)))


def from_entries(A: Sparse) -> Sparse:
    """A native array by diagonals, which run as far as its last column with an entry."""
    if A.ndim != 2:
        raise ValueError(f"Cannot convert a {A.ndim}d sparse array. DIA format must be 2D")
    order_of(A)
    (m, n), ((rows, cols), values) = A._shape, coordinates(A)
    offsets = call(np.subtract, cols, rows, loop=(np.dtype(np.intp),) * 3)
    if is_huge(m + n, len(values)):
        used, places = renumber(offsets)
    else:
        numbers = np.zeros(m + n, cols.dtype)  # by offset, so that the negative ones come last
        numbers[offsets] = 1
        used = np.flatnonzero(np.concatenate([numbers[n:], numbers[:n]])) - m
        numbers[used] = np.arange(len(used))
        places = numbers.take(offsets)
    if len(used) > MANY_DIAGONALS:
        warn_inefficient(f"Constructing a DIA matrix with {len(used)} diagonals is inefficient")
    data = backend(values).to_dense(Matrix(None, places, cols, values, len(used), int(cols.max(initial=-1)) + 1), False)
    return A._adopt(scipy.sparse.dia_array((data, used), shape=(m, n)))
