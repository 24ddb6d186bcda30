"""The algorithms that scipy runs, on checked arrays and with spx's classes as results."""

import functools
from collections.abc import Callable
from typing import Any

import scipy.sparse.csgraph
from scipy.sparse import issparse

from .._arrays.base import adopt, checked, own
from .._arrays.mixins.devices import require_host


def _as_operand(given: Any, name: str) -> Any:
    if not issparse(given):
        return given
    require_host(given, name)
    return checked(adopt(given).to_scipy())


def _as_result(result: Any) -> Any:
    if type(result) is tuple:
        return tuple(map(_as_result, result))
    if issparse(getattr(result, "flow", None)):
        result.flow = adopt(result.flow)
    return own(result) if issparse(result) else result


def delegated(name: str) -> Callable[..., Any]:
    function = getattr(scipy.sparse.csgraph, name)

    @functools.wraps(function)
    def wrapper(*args: Any, **options: Any) -> Any:
        args = tuple(_as_operand(value, name) for value in args)
        return _as_result(function(*args, **{key: _as_operand(value, name) for key, value in options.items()}))

    wrapper.__module__ = "spx.csgraph"
    return wrapper
