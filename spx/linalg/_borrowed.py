"""Running scipy's algorithms on spx's arrays."""

import functools
from collections.abc import Callable
from contextlib import nullcontext
from types import ModuleType
from typing import Any

from scipy.sparse import issparse
from scipy.sparse.linalg import LinearOperator

from .._arrays.base import adopt, own
from .._arrays.mixins.devices import require_host
from .._kernels import CANONICAL
from .._kernels.cpu.runtime.blas import serial_blas
from .._ops.core.canonical import order_of
from .._ops.core.dispatch import overridable
from .._ops.matmul.prepared import Prepared
from ._operators import Plan

_PATIENCE = 30  # products
_LEAST_PLANNED = 20_000  # entries


def _as_operand(given: Any, name: str) -> Any:
    """A checked spx array of the algorithm's own, free of duplicates: some sort in place, and some trust indices."""
    if not issparse(given):
        return given
    require_host(given, name)
    array = adopt(given)
    if not array._form.native:
        return array._readable()
    if order_of(array) != CANONICAL:
        array.sum_duplicates()
    return array


def _as_result(result: Any) -> Any:
    if type(result) is tuple:
        return tuple(map(_as_result, result))
    if issparse(getattr(result, "flow", None)):
        result.flow = adopt(result.flow)
    return own(result) if issparse(result) else result


def _planned(A: Any) -> Any:
    """A as an operator that lays itself out once a solver has gone on for long enough to repay that."""
    if not issparse(A) or not A._form.native or A.ndim != 2 or A.dtype.char not in "fd":
        return A
    return Plan(Prepared(A, _PATIENCE)) if A.nnz >= _LEAST_PLANNED else A


def guarded(
    function: Callable[..., Any], module: str = "spx.linalg", *, iterative: bool = False, by_products: bool = False
) -> Callable[..., Any]:
    """One of scipy's functions, on checked operands and with spx's classes as results.

    An `iterative` one alternates products with BLAS calls, and one `by_products` uses nothing else of its matrix.
    """

    @functools.wraps(function)
    def wrapper(*args: Any, **options: Any) -> Any:
        args = tuple(_as_operand(value, function.__name__) for value in args)
        options = {name: _as_operand(value, function.__name__) for name, value in options.items()}
        operand = args[0] if args else options.get("A")
        sparse = issparse(getattr(operand, "A", operand) if isinstance(operand, LinearOperator) else operand)
        if by_products and len(args) < 4 and options.get("sigma") is None:  # a shift, fourth in eigs, is factorised
            args, options = (*map(_planned, args[:1]), *args[1:]), options | ({} if args else {"A": _planned(operand)})
        with serial_blas() if iterative and sparse else nullcontext():
            return _as_result(function(*args, **options))

    wrapper.__module__ = module
    return overridable(wrapper)


def borrow(source: ModuleType, module: str) -> dict[str, Any]:
    """The public names of one of scipy's modules, with its functions guarded."""
    names = {name: value for name in source.__all__ if not isinstance(value := getattr(source, name), ModuleType)}
    return {name: value if isinstance(value, type) else guarded(value, module) for name, value in names.items()}


def by_products(function: Callable[..., Any]) -> Callable[..., Any]:
    return guarded(function, iterative=True, by_products=True)


def has_long_doubles(*operands: object) -> bool:
    """The kernels lack that precision, which some of scipy's functions keep."""
    return any(getattr(getattr(x, "dtype", None), "char", "d") in "gG" for x in operands)
