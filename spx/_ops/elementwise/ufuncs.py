"""NumPy's ufuncs on sparse arrays: the result is sparse where zero maps to zero."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import issparse

from ..._kernels import CANONICAL, Buffer, is_device
from ..core.axes import broadcast_shapes
from ..core.callers import is_augmented_assignment
from ..core.convert import to_dense
from ..core.dense import check_out, deliver, dense_result, is_writable
from ..core.dispatch import wrapper_for
from ..core.dtypes import loop_for
from ..core.operand import Result, Sparse, is_sparse, native
from ..core.warn import warn_inefficient
from ..matmul.products import matmul, matmul_into
from . import values
from .binary import MIRRORED, add_or_subtract, classify, compare, divide, multiply
from .mixed import add_dense, densely, on_pattern
from .union import combine, combine_densely

_ZERO_ABSORBS = (np.logical_and, np.bitwise_and)
_AUGMENTED = (np.add, np.subtract, np.multiply, np.matmul)
_QUOTIENTS = (np.divide, np.floor_divide, np.remainder)
_REDUCTIONS = {np.add: "sum", np.maximum: "max", np.minimum: "min", np.fmax: "nanmax", np.fmin: "nanmin"}


def is_foreign_array(value: object) -> bool:
    """Whether `value` is another library's array, which may know what to do with a sparse one. pandas does not."""
    if isinstance(value, np.ndarray | np.generic) or is_sparse(value) or not hasattr(value, "shape"):
        return False
    return not (issparse(value) or is_device(value) or wrapper_for(value) or hasattr(value, "__pandas_priority__"))


def keeps_zero(ufunc: np.ufunc, *operands: ArrayLike) -> bool:
    with np.errstate(all="ignore"):
        return not ufunc(*operands).any()


def _warn_dense(ufunc: np.ufunc) -> None:
    warn_inefficient(f"{ufunc.__name__} does not map zero to zero here, so its result is dense.")


def unary(ufunc: np.ufunc, A: Sparse) -> Result:
    if keeps_zero(ufunc, np.zeros((), A.dtype)):
        return values.unary(ufunc, native(A))
    _warn_dense(ufunc)
    return ufunc(to_dense(A))


def binary(ufunc: np.ufunc, A: Sparse, given: object, reflected: bool) -> Result:
    """ufunc(A, given) or ufunc(given, A). Those that are also operators behave as the operators do."""
    kind, other = classify(A, given)
    if kind is None:
        return NotImplemented
    if ufunc in MIRRORED:
        return compare(A, other, MIRRORED[ufunc] if reflected else ufunc)
    if ufunc is np.multiply:
        return multiply(A, other, reflected)
    if ufunc is np.divide:
        return divide(A, other, reflected)
    if ufunc in (np.add, np.subtract) and (kind != "scalar" or other == 0):
        return add_or_subtract(A, other, ufunc, reflected)
    A, zero, step = native(A), A.dtype.type(0), -1 if reflected else 1
    if kind == "sparse":
        left, right = (other, A) if reflected else (A, other)
        if keeps_zero(ufunc, np.zeros((), left.dtype), np.zeros((), right.dtype)):
            return combine(ufunc, left, right)
        _warn_dense(ufunc)
        return combine_densely(ufunc, left, right)
    if kind == "scalar":
        if keeps_zero(ufunc, *(zero, other)[::step]):
            return values.without_zeros(values.with_scalar(ufunc, A, other, reflected), CANONICAL)
        _warn_dense(ufunc)
    elif ufunc in _ZERO_ABSORBS or (ufunc is np.power and keeps_zero(ufunc, *(zero, other)[::step])):
        return on_pattern(ufunc, A, other, loop_for(ufunc, *(A.dtype, other.dtype)[::step]), reflected)
    return densely(ufunc, A, other, reflected)


def add_into(
    ufunc: np.ufunc, A: Sparse, other: object, reflected: bool, out: Buffer | None, accumulate: bool
) -> Result:
    """np.add or np.subtract, written or added to `out` if there is one."""
    kind, X = classify(A, other)
    if kind is None:
        raise TypeError(f"cannot {ufunc.__name__} a sparse array and {type(other).__name__}")
    if kind == "sparse":
        return _into(add_or_subtract(A, X, ufunc, reflected), out, accumulate)
    if kind == "scalar":
        X = np.asarray(X, np.result_type(A.dtype, X), like=native(A).data)
    result = add_dense(ufunc, native(A), X, reflected, out, accumulate)
    return result if out is not None else dense_result(A, result)


def _into(result: Result, out: Buffer | None, accumulate: bool = False) -> Result:
    check_out(out, result.shape, result.dtype, accumulate)
    return deliver(to_dense(result) if issparse(result) and out is not None else result, out, accumulate)


def _augmented(ufunc: np.ufunc, X: Buffer, A: Sparse) -> Result:
    """X += A and its kin give the plain operator's result, as in scipy. A sum that fits X is made in place."""
    if ufunc is np.matmul:
        return matmul(A, X, reflected=True)
    if ufunc is np.multiply:
        return A.multiply(X)
    fits = loop_for(ufunc, X.dtype, A.dtype)[2] == X.dtype and broadcast_shapes(X.shape, A.shape) == X.shape
    if fits and is_writable(X) and not np.ma.isMaskedArray(X):
        return add_into(ufunc, A, X, True, X, False)
    return binary(ufunc, A, X, reflected=True)


def dispatch(A: Sparse, ufunc: np.ufunc, method: str, inputs: tuple[Any, ...], options: dict[str, Any]) -> Result:
    """NumPy's `__array_ufunc__`. What has no sparse meaning is refused, never densified."""
    if method == "reduce" and ufunc in _REDUCTIONS and inputs[0] is A:
        (out,) = options.pop("out", (None,))
        options = {name: value for name, value in options.items() if value is not None or name == "axis"}
        return getattr(A, _REDUCTIONS[ufunc])(out=out, **{"axis": 0} | options)
    if method != "__call__" or ufunc.nout != 1 or ufunc.nin > 2 or not any(x is A for x in inputs):
        return NotImplemented
    (out,) = options.pop("out", (None,))
    if ufunc is np.matmul:
        options.pop("axes", None)  # ndarray's @= passes the default ones
    if (dtype := options.pop("dtype", None)) is not None and ufunc not in MIRRORED:  # the operands are cast first
        place = next(k for k, x in enumerate(inputs) if x is A)
        inputs = tuple(x.astype(dtype, copy=False) if hasattr(x, "astype") else x for x in inputs)
        A = inputs[place]
    if options:
        raise TypeError(f"{ufunc.__name__} on a sparse array does not take {', '.join(options)}")
    if ufunc.nin == 1:
        return _into(unary(ufunc, A), out)
    reflected = inputs[0] is not A
    other = inputs[not reflected]
    if is_foreign_array(other) and getattr(other, "__array_ufunc__", None):
        return NotImplemented
    if reflected and ufunc in _QUOTIENTS and not issparse(other):
        raise TypeError(f"unsupported operand for {ufunc.__name__}: a sparse divisor is mostly zero; use its toarray()")
    if reflected and out is other and ufunc in _AUGMENTED and is_augmented_assignment():
        return _augmented(ufunc, out, A)
    if ufunc is np.matmul:
        return matmul(A, other, reflected) if out is None else matmul_into(A, other, reflected, out, False)
    if ufunc.signature is not None:
        return NotImplemented
    if ufunc in (np.add, np.subtract) and out is not None:
        return add_into(ufunc, A, other, reflected, out, False)
    result = binary(ufunc, A, other, reflected)
    return result if out is None or result is NotImplemented else _into(result, out)
