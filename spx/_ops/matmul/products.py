"""The `@` operator."""

from typing import Any

import numpy as np
from scipy.sparse import issparse

from ..._kernels import CANONICAL, Buffer, Matrix, backend
from ..core.axes import Shape
from ..core.canonical import ready_for
from ..core.compact import compacted_factors, is_hollow
from ..core.convert import can_write_directly, compressed, coordinates, to_dense
from ..core.dense import as_dense, check_out, deliver, is_scalar, is_writable, plain_view
from ..core.dtypes import promote
from ..core.operand import Result, Sparse, native, stored
from ..elementwise.values import is_nonzero
from .algebra import multiply_matrices
from .contract import batched_matmul


def mismatch(left: Shape, right: Shape) -> ValueError:
    return ValueError(
        f"matmul: dimension mismatch with signature (n,k={left[-1]}),(k={right[-2:][0]},m)->(n,m): "
        f"the operands have shapes {left} and {right}"
    )


def times_dense(
    A: Sparse, X: Buffer, transposed: bool = False, out: Buffer | None = None, accumulate: bool = False
) -> Buffer:
    """A @ X or A.T @ X, for a 2-D A and a 1-D or 2-D X of the right height. `out` needs a native A."""
    if A._form.through is not None:
        return A._form.times_dense(A, X, transposed)
    dtype = A.data.dtype
    if X.dtype is not dtype:
        dtype = promote(dtype, X.dtype)
        A = ready_for(A, dtype)
    kernels = backend(A.data)
    kernel = kernels.spmm if A._form.transposed == transposed else kernels.spmm_transposed
    return kernel(stored(A), X, dtype if dtype.isnative else promote(dtype), out, accumulate)


def sparse_dense(A: Sparse, X: Buffer) -> Result:
    shape = A.shape
    if len(shape) > 2 or X.ndim > 2:
        return batched_matmul(A, X)
    if X.shape[0] != shape[-1]:
        raise mismatch(shape, X.shape)
    result = times_dense(A, X)
    return result if len(shape) == 2 else result[0]


def dense_sparse(X: Buffer, A: Sparse) -> Result:
    shape = A.shape
    if len(shape) > 2 or X.ndim > 2:
        return batched_matmul(X, A)
    if X.shape[-1] != shape[0]:
        raise mismatch(X.shape, shape)
    return times_dense(A, X.T, transposed=True).T if len(shape) == 2 else times_dense(A, X.T)[0]


def _is_diagonal(A: Sparse) -> bool:
    """Whether A is square, and stores just its diagonal, in order."""
    indptr, rows, cols, data, m, n = stored(A)
    if A.ndim != 2 or data.shape != cols.shape or cols.shape != (m,) or m != n:
        return False
    steps = np.arange(n + 1, like=data)
    lines, expected = (rows, steps[:n]) if indptr is None else (indptr, steps)
    return lines.shape == expected.shape and bool((cols == steps[:n]).all() and (lines == expected).all())


def _scaled(A: Sparse, B: Sparse, format: str, dtype: np.dtype) -> Matrix | None:
    """A @ B by scaling, if one is diagonal and the other canonical. That is many times faster than adding up rows."""
    if not ((left := _is_diagonal(A)) or _is_diagonal(B)):
        return None
    diagonal, other = (A, B) if left else (B, A)
    kernels = backend(A.data)
    if other.ndim != 2 or other.format != format or kernels.order(stored(other)) != CANONICAL:
        return None
    M = kernels.normalised(stored(other))
    factors = diagonal.data[:, None] if left != other._form.transposed else diagonal.data[None]
    with np.errstate(all="ignore"):  # as in any product
        data = kernels.sample(M, factors, np.multiply, (dtype,) * 3)
    M = (kernels.widened(M) if stored(diagonal).cols.itemsize > 4 else M).with_data(data)
    if not is_nonzero(data).all():
        return kernels.drop_zeros(M)
    return M._replace(indptr=kernels.copy(M.indptr), cols=kernels.copy(M.cols))


def sparse_sparse(A: Sparse, B: Sparse) -> Result:
    if A.ndim > 2 or B.ndim > 2:
        return batched_matmul(A, B)
    if A.shape[-1] != B.shape[0]:
        raise mismatch(A.shape, B.shape)
    if (A.ndim, B.ndim) == (2, 1) and is_hollow(A, 0, len(A.data)):
        return batched_matmul(A, B)  # it makes no pointer for each row
    dtype, shape = promote(A.data.dtype, B.data.dtype), A.shape[:-1] + B.shape[1:]
    A, B, format = ready_for(A, dtype), ready_for(B, dtype), A._form.nearest_compressed
    if (C := _scaled(A, B, format, dtype)) is not None:
        return A._from_matrix(format, shape, C)
    if B.ndim == 1:
        (rows,), data = coordinates(B)
        right = Matrix(None, rows, np.zeros_like(rows), data, B.shape[0], 1), False
    else:
        right = stored(B), B._form.transposed
    if A._form.transposed:
        C = multiply_matrices(right[0], not right[1], stored(A), False, dtype)
    else:
        C = multiply_matrices(stored(A), False, *right, dtype)
    if len(shape) == 2:
        return A._from_matrix(format, shape, C)
    if not shape:
        return np.asarray(C.data.sum(dtype=dtype), like=C.data)
    along_rows = A.ndim == 2 and not A._form.transposed
    return A._from_coords(shape, [backend(C.data).expand(C).rows if along_rows else C.cols], C.data)


def matmul(A: Sparse, other: object, reflected: bool = False) -> Result:
    """A @ other, or other @ A."""
    if issparse(other):
        B = native(A._adopt(other))
        return sparse_sparse(B, native(A)) if reflected else sparse_sparse(native(A), B)
    X = as_dense(other, A)
    if X is None:
        return NotImplemented
    if is_scalar(X):
        raise ValueError("Scalar operands are not allowed, use '*' instead")
    source = A if A._form.has_product and X.ndim <= 2 else native(A)
    result = dense_sparse(X, source) if reflected else sparse_dense(source, X)
    if A._is_matrix and isinstance(other, np.matrix):
        return result.view(np.matrix)
    return result


def _sparse_into(A: Sparse, B: Sparse, out: Buffer, accumulate: bool) -> Buffer:
    """The product of two matrices, with no sparse result on the way."""
    if A.shape[1] != B.shape[0]:
        raise mismatch(A.shape, B.shape)
    dtype = promote(A.data.dtype, B.data.dtype)
    check_out(out, (A.shape[0], B.shape[1]), dtype, accumulate)
    direct = out.dtype == dtype and can_write_directly(out, A) and can_write_directly(out, B)
    flip, (A, B) = direct and not out.flags.c_contiguous, compacted_factors(A, B)
    left, right = (compressed(ready_for(X, dtype), "csc" if flip else "csr") for X in ((B, A) if flip else (A, B)))
    if not direct:
        return deliver(backend(A.data).spgemm_dense(left, right, dtype), out, accumulate)
    backend(A.data).spgemm_dense(left, right, dtype, out.T if flip else out, accumulate)
    return out


def matmul_into(A: Sparse, other: Any, reflected: bool, out: Buffer | None, accumulate: bool) -> Result:
    """As `matmul`, writing or adding to `out`: directly, where its layout allows."""
    X = None if issparse(other) else as_dense(other, A)
    if X is not None and out is not None and type(X) is type(plain_view(out)) and A.ndim == 2 and 1 <= X.ndim <= 2:
        A, (X, target) = native(A), (X.T, plain_view(out).T) if reflected else (X, plain_view(out))
        m, n = A.shape[::-1] if reflected else A.shape
        fits = X.shape[0] == n and target.shape == (m, *X.shape[1:]) and out.dtype == promote(A.dtype, X.dtype)
        if fits and target.flags.c_contiguous and is_writable(out) and can_write_directly(out, A, X):
            times_dense(A, X, reflected, target, accumulate)
            return out
    if issparse(other) and out is not None and A.ndim == other.ndim == 2:
        A, B = native(A), native(A._adopt(other))
        return _sparse_into(B, A, out, accumulate) if reflected else _sparse_into(A, B, out, accumulate)
    result = matmul(A, other, reflected)
    if result is NotImplemented:
        raise TypeError(f"cannot multiply a sparse array and {type(other).__name__}")
    check_out(out, result.shape, result.dtype, accumulate)
    return deliver(to_dense(result) if issparse(result) and out is not None else result, out, accumulate)
