"""Running scipy's own code safely on spx's arrays."""

import functools
from collections.abc import Callable
from contextlib import nullcontext
from typing import Any, TypeVar

import numpy as np
from scipy.sparse import issparse
from scipy.sparse.linalg import LinearOperator

from .._arrays.base import adopt, own
from .._arrays.mixins.devices import require_host
from .._kernels import CANONICAL
from .._kernels.cpu.runtime.blas import serial_blas
from .._ops.core.canonical import order_of
from .._ops.core.dispatch import overridable
from .._ops.core.operand import Sparse
from .._ops.matmul.prepared import Prepared
from ._operators import Plan
from ._tuning import PATIENCE

Result = TypeVar("Result")
Value = TypeVar("Value")


def _as_operand(given: Value, name: str) -> Value | Sparse:
    """A checked spx array of the algorithm's own, free of duplicates: some sort in place, and some trust indices."""
    if not issparse(given):
        return given
    require_host(given, name)
    array = adopt(given)
    if not array._form.native:
        array._form.check(array)
    elif order_of(array) != CANONICAL:
        array.sum_duplicates()
    return array


def _as_matrix(A: Sparse, inexact: bool, by_products: bool) -> Sparse | Plan:
    """The first argument. Bools and integers would wrap, or be rounded to single precision."""
    if (inexact or by_products) and (issparse(A) or isinstance(A, np.ndarray)) and A.dtype.kind in "biu":
        A = A.astype(float)
    if by_products and issparse(A) and A._form.native and A.ndim == 2 and not hasattr(A, "psolve"):
        return Plan(Prepared(A, PATIENCE))
    return A


def _as_result(result: Any, arguments: list[object]) -> Any:
    if type(result) is tuple:
        return tuple(_as_result(part, arguments) for part in result)
    if isinstance(result, np.ndarray):
        shared = any(isinstance(given, np.ndarray) and np.may_share_memory(result, given) for given in arguments)
        return result.copy() if shared else result
    return own(result) if issparse(result) else result


def guarded(
    function: Callable[..., Result], *, inexact: bool = False, iterative: bool = False, by_products: bool = False
) -> Callable[..., Result]:
    """One of scipy's functions, on checked operands, with results that are spx's and alias no dense operand.

    An `inexact` one needs its matrix A in floating point. An `iterative` one alternates products with BLAS calls.
    One `by_products` is both, and uses nothing else of A, which is then laid out as by `spx.plan`.
    """

    @functools.wraps(function)
    def wrapper(*args: Any, **options: Any) -> Result:
        given: dict[Any, Any] = dict(enumerate(args)) | options
        checked = {key: _as_operand(value, function.__name__) for key, value in given.items()}
        A = checked.get(first := "A" if "A" in checked else 0)
        if A is not None:
            checked[first] = _as_matrix(A, inexact, by_products)
        sparse = issparse(getattr(A, "A", A) if isinstance(A, LinearOperator) else A)
        positional = [checked.pop(place) for place in range(len(args))]
        with serial_blas() if sparse and (iterative or by_products) else nullcontext():
            return _as_result(function(*positional, **checked), list(given.values()))

    return overridable(wrapper)


def has_long_doubles(*operands: object) -> bool:
    """The kernels lack that precision, which some of scipy's functions keep."""
    return any(getattr(getattr(x, "dtype", None), "char", "d") in "gG" for x in operands)
