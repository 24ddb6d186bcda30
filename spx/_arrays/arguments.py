"""Reading the arguments that the CSR, CSC and COO constructors share."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike
from scipy.sparse import issparse

from .._kernels import Buffer, backend, is_device, same_device
from .._ops.core.axes import Shape, as_shape, check_shape
from .._ops.core.dense import as_dense
from .._ops.core.dtypes import supported
from .._ops.core.operand import INT32_MAX, AnyArray, Sparse, is_wide


def beside(A: Any, given: object) -> Buffer:
    """A dense operand for a sparse array, on its device."""
    dense = as_dense(given, A)
    return read_values(given if dense is None else np.asarray(dense, like=A.data), None, False)


def is_shape(given: tuple[Any, ...]) -> bool:
    if given and type(given[0]) is np.ndarray and given[0].ndim:  # the commonest answer, quickly
        return False
    return all(
        isinstance(length, int | np.integer) or (np.ndim(length) == 0 and not issparse(length)) for length in given
    )


def read_shape(A: Sparse, given: object) -> Shape:
    dimensions = (2,) if A._is_matrix else A._form.ndims
    return check_shape(as_shape((given,)), dimensions)


def read_values(given: AnyArray, dtype: DTypeLike | None, copy: bool) -> Buffer:
    values = given if is_device(given) else np.asarray(given, dtype)
    dtype = supported(dtype or values.dtype)
    return backend(values).copy(values, dtype) if copy or dtype != values.dtype else values


def _values_fit_int32(indices: Buffer) -> bool:
    return indices.dtype == np.int32 or not indices.size or 0 <= indices.min() <= indices.max() <= INT32_MAX


def read_indices(given: Sequence[Any], shape: Shape, copy: bool, data: Buffer, is_matrix: bool = False) -> list[Buffer]:
    """Index buffers of one dtype: int32 if scipy would choose it, and otherwise int64.

    A matrix shares an int32 buffer that comes beside a wider one, such as a list, if the wider one's values fit.
    """
    like = data if is_device(data) else None
    arrays = [x if is_device(x) else np.asarray(x, like=None if isinstance(x, np.ndarray) else like) for x in given]
    for indices in arrays:
        same_device(data, indices)
        if (
            indices.dtype.kind not in "iub"
            and indices.size
            and not (indices.dtype.kind == "f" and (indices % 1 == 0).all())
        ):
            raise ValueError(f"indices must be integers, but some of these {indices.dtype} values are not")
    narrow = all(np.can_cast(indices.dtype, np.int32) for indices in arrays)
    if is_matrix and not narrow and any(indices.dtype == np.int32 for indices in arrays):
        narrow = all(map(_values_fit_int32, arrays))
    dtype = np.dtype(np.int32 if narrow and max(shape, default=0) <= INT32_MAX else np.int64)
    return [backend(a).copy(a, dtype) if copy or a.dtype != dtype else a for a in arrays]


def read_dense(A: Sparse, given: AnyArray, dtype: DTypeLike | None) -> Buffer:
    if np.isscalar(given) and not A._is_matrix:
        raise ValueError("scipy sparse array classes do not support instantiation from a scalar")
    dense = given if is_device(given) else np.asarray(given)
    if dtype is not None and (dense.dtype.kind not in "biufc" or dense.dtype.char == "e"):
        dense = dense.astype(dtype)
    dense = dense.astype(supported(dense.dtype), copy=False)
    if A._is_matrix and dense.ndim > 2 and A.format == "coo":
        raise TypeError(f"expected 2D array or matrix, not {dense.ndim}D")
    return np.atleast_2d(dense) if A._is_matrix else dense


def empty_indices(length: int, shape: Shape) -> Buffer:
    return np.zeros(length, np.int64 if is_wide((), *shape) else np.int32)
