"""Dense operands and results, and the `out` argument."""

from typing import Any

import numpy as np

from ..._kernels import Buffer, is_device, same_device
from .axes import Shape
from .dispatch import wrapper_for
from .operand import Sparse


def is_scalar(value: Any) -> bool:
    return value.ndim == 0 if isinstance(value, np.ndarray) or is_device(value) else np.isscalar(value)


def as_dense(value: Any, A: Sparse | None = None) -> Buffer | None:
    """`value` as a plain array, or None if it is nothing like one. It must be on A's device; a list goes there."""
    if type(value) is np.ndarray or is_device(value):
        if A is not None and value.ndim:
            same_device(getattr(A, "data", None), value)
        return value
    if wrapper_for(value) or (getattr(value, "__array_ufunc__", True) is None and not hasattr(value, "__array__")):
        return None
    try:
        array = np.asarray(value)
    except (TypeError, ValueError, RuntimeError):
        if hasattr(value, "__array_ufunc__"):  # an array that refuses to be made dense gets its own turn
            return None
        raise
    if array.ndim and is_device(like := getattr(A, "data", None)):
        return np.asarray(array, like=like) if isinstance(value, list | tuple | range) else as_dense(array, A)
    return None if array.dtype == object and array.ndim == 0 else array


def is_writable(buffer: Buffer) -> bool:
    return getattr(buffer.flags, "writeable", True)


def plain_view(array: Buffer) -> Buffer:
    return array.view(np.ndarray) if isinstance(array, np.ndarray) else array


def dense_result(A: Sparse, array: Buffer) -> Buffer:
    """The matrix classes give their dense results as `numpy.matrix`."""
    return array.view(np.matrix) if A._is_matrix and array.ndim <= 2 and not is_device(array) else array


def check_out(out: Buffer | None, shape: Shape, dtype: np.dtype, accumulate: bool, casting: Any = "same_kind") -> None:
    if out is None:
        if accumulate:
            raise ValueError("accumulate=True needs an `out` to add into")
    elif not (isinstance(out, np.ndarray) or is_device(out)):
        raise TypeError(f"`out` must be a dense array, not {type(out).__name__}")
    elif out.shape != shape:
        raise ValueError(
            f"output parameter has the wrong dimensions: out dimensions do not match shape, {out.shape} for {shape}"
        )
    elif not is_writable(out):
        raise ValueError("`out` is read-only")
    elif not np.can_cast(dtype, out.dtype, casting):
        raise TypeError(f"cannot write a result of dtype {dtype} to an `out` of dtype {out.dtype}")


def deliver(result: Buffer, out: Buffer | None, accumulate: bool) -> Buffer:
    """Hand over a dense result that could not be computed in `out` itself."""
    if out is None:
        return result
    same_device(result, out)
    if accumulate:
        np.add(out, result, out=out, casting="unsafe")
    else:
        np.copyto(out, result, casting="unsafe")
    return out
