"""What operations ask of their operands, and the checks they share."""

from __future__ import annotations

import functools
import operator
import os
import sys
import warnings
from collections.abc import Callable, Iterable, Sequence
from typing import Any, Protocol, TypeAlias

import numpy as np
from scipy.sparse import SparseEfficiencyWarning

from .._kernels import UNSORTED, Buffer, Matrix, is_device, same_device

Shape: TypeAlias = tuple[int, ...]
Axis: TypeAlias = int | tuple[int, ...] | None

NATIVE_FORMATS = ("csr", "csc", "coo")
INT32_MAX = 2**31 - 1
FOREIGN: dict[type, Callable[[Any], Any]] = {}  # BCOO and the autodiff layer add their types
OVERRIDES: list[Callable[..., Any]] = []
_PACKAGE = os.path.dirname(os.path.dirname(__file__)) + os.sep
_quickly = tuple.__new__  # skips a named tuple's constructor, which is a tenth of a small product's time


class Sparse(Protocol):
    """An spx array or matrix. Besides these members it has scipy's public ones."""

    data: Buffer
    _format: str
    _shape: Shape
    _is_matrix: bool

    def _from_matrix(self, format: str, shape: Shape, matrix: Matrix, order: int = UNSORTED) -> Sparse:
        """A result in this operand's family. `order` is what is known to hold of `matrix`."""

    def _from_coords(self, shape: Shape, coords: Sequence[Buffer], data: Buffer, order: int = UNSORTED) -> Sparse:
        """A COO result in this operand's family."""

    def _adopt(self, other: Any) -> Sparse:
        """Any sparse array's buffers, in this operand's family."""

    def _become(self, other: Sparse) -> None:
        """Take over the buffers, shape and flags of an array of the same format."""

    def __getattr__(self, name: str) -> Any: ...

    def __setattr__(self, name: str, value: Any) -> None: ...

    def __neg__(self) -> Sparse: ...

    def __getitem__(self, key: Any) -> Any: ...

    def __add__(self, other: Any) -> Any: ...


def native(A: Sparse) -> Sparse:
    """A in a format that kernels read."""
    return A if A._format in NATIVE_FORMATS else A.tocoo() if A._format == "bcoo" else A.tocsr()


def is_sparse(value: Any) -> bool:
    """Whether `value` is an spx array of any format, BCOO included."""
    return hasattr(type(value), "_from_coords")


def wrapper_for(value: Any) -> Callable[[Any], Any] | None:
    """If `value` is of a kind that scipy's formats cannot meet, what makes one of them able to."""
    return next((wrap for kind, wrap in FOREIGN.items() if isinstance(value, kind)), None)


def overridable(function: Callable[..., Any]) -> Any:
    """Let the autodiff layer take over a public function, whenever an argument is of one of its types."""

    @functools.wraps(function)
    def wrapper(*args: Any, **options: Any) -> Any:
        for override in OVERRIDES:
            if (result := override(wrapper, args, options)) is not NotImplemented:
                return result
        return function(*args, **options)

    return wrapper


def stored(A: Sparse) -> Matrix:
    """The buffers of a native 1-D or 2-D array as they lie: CSC gives the transpose, 1-D one row."""
    format, shape = A._format, A._shape
    if format == "csr":
        return _quickly(Matrix, (A.indptr, None, A.indices, A.data, shape[0] if len(shape) == 2 else 1, shape[-1]))
    if format == "csc":
        return _quickly(Matrix, (A.indptr, None, A.indices, A.data, shape[1], shape[0]))
    if len(A.coords) != len(shape):
        raise ValueError(f"mismatching number of index arrays for shape; got {len(A.coords)}, expected {len(shape)}")
    if len(shape) == 2:
        return _quickly(Matrix, (None, *A.coords, A.data, *shape))
    return one_row(A.coords[0], A.data, shape[0])


def one_row(cols: Buffer, data: Buffer, n: int) -> Matrix:
    count = len(cols)
    indptr = np.array((0, count), np.int64 if count > INT32_MAX else cols.dtype, like=cols)
    return _quickly(Matrix, (indptr, None, cols, data, 1, n))


def is_wide(indices: Iterable[Buffer], *sizes: int) -> bool:
    """scipy's rule: a result has int64 indices if an operand has, or if its sizes need them."""
    return max(sizes, default=0) > INT32_MAX or any(buffer.itemsize > 4 for buffer in indices)


def is_scalar(value: Any) -> bool:
    return value.ndim == 0 if isinstance(value, np.ndarray) or is_device(value) else np.isscalar(value)


def as_dense(value: Any, A: Sparse | None = None) -> Buffer | None:
    """`value` as a plain array, or None if it is nothing like one. It must be on A's device; a list goes there."""
    if type(value) is np.ndarray or is_device(value):
        if A is not None and value.ndim:
            same_device(getattr(A, "data", None), value)
        return value
    if getattr(value, "__array_ufunc__", True) is None or wrapper_for(value):
        return None
    array = np.asarray(value)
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


def check_out(out: Buffer, shape: Shape, dtype: np.dtype, accumulate: bool, casting: Any = "same_kind") -> None:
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


def as_shape(given: Any) -> Shape:
    """A shape from an integer, a sequence, or the `*args` of a method that takes either."""
    if isinstance(given, tuple) and len(given) == 1:
        given = given[0]
    return tuple(map(operator.index, given)) if np.iterable(given) else (operator.index(given),)


def check_shape(shape: Shape, dimensions: Sequence[int]) -> Shape:
    if len(shape) not in dimensions:
        raise ValueError(f"shape must have length in {dimensions}. Got {shape}")
    if min(shape, default=0) < 0:
        raise ValueError(f"'shape' elements cannot be negative. Got {shape}")
    if max(shape, default=0) >= 2**63 - 1:
        raise OverflowError(f"shape {shape} has an axis too long for 64-bit indices")
    return shape


def as_axes(axes: Iterable[Any], ndim: int) -> Shape:
    """Distinct axes, counted from the front."""
    numbers = []
    for axis in axes:
        if isinstance(axis, bool) or not isinstance(axis, int | np.integer):
            raise TypeError(f"axis must be an integer or a tuple of integers, not {type(axis).__name__}")
        if not -ndim <= axis < ndim:
            raise np.exceptions.AxisError(f"axis out of range for ndim {ndim}: {axis}")
        numbers.append(int(axis) % ndim)
    if len(set(numbers)) < len(numbers):
        raise ValueError(f"duplicate value in axis {tuple(numbers)}")
    return tuple(numbers)


def broadcast_shapes(first: Shape, second: Shape) -> Shape:
    """As NumPy's, which refuses shapes too large to be dense."""
    if first == second:
        return first
    ndim = max(len(first), len(second))
    pairs = list(zip((1,) * (ndim - len(first)) + first, (1,) * (ndim - len(second)) + second, strict=True))
    if any(a != b and 1 not in (a, b) for a, b in pairs):
        raise ValueError(f"inconsistent shapes {first} and {second}: they cannot be broadcast together")
    return tuple(b if a == 1 else a for a, b in pairs)


def warn_inefficient(message: str) -> None:
    """Warn at the line of the user's code that called into spx."""
    frame, level = sys._getframe(), 1
    while frame.f_back is not None and frame.f_code.co_filename.startswith(_PACKAGE):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, SparseEfficiencyWarning, stacklevel=level)
