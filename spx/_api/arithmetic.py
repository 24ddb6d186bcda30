"""The public functions that can write into a dense result."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.sparse import issparse

from .._arrays.base import own
from .._ops.core.dispatch import overridable
from .._ops.elementwise.ufuncs import add_into
from .._ops.matmul.products import matmul_into


def _sparse_first(name: str, a: Any, b: Any) -> tuple[Any, Any, bool]:
    """The first sparse operand, the other operand, and whether they changed places."""
    if not (issparse(a) or issparse(b)):
        raise TypeError(f"spx.{name} needs a sparse operand; for two dense ones use numpy.{name}")
    sparse, other = (a, b) if issparse(a) else (b, a)
    return own(sparse), own(other) if issparse(other) else other, sparse is not a


def _documented(formula: str, operands: str) -> Callable[[Any], Any]:
    def decorate(function: Any) -> Any:
        function.__doc__ = f"""Return ``{formula}``, or write or add it to a dense array.

    Parameters
    ----------
    a, b : {operands}
        At least one is sparse.
    out : ndarray, optional
        Where to put the result. It may be the dense operand itself, and is untouched by an error.
    accumulate : bool, default False
        Add the result to `out`.

    Returns
    -------
    ndarray or sparse array
        `out` if it was given. Otherwise sparse if both operands are, and dense if not.
    """
        return overridable(function)

    return decorate


@_documented("a + b", "sparse array, array_like or scalar")
def add(a: Any, b: Any, /, *, out: np.ndarray | None = None, accumulate: bool = False) -> Any:
    return add_into(np.add, *_sparse_first("add", a, b), out, accumulate)


@_documented("a - b", "sparse array, array_like or scalar")
def subtract(a: Any, b: Any, /, *, out: np.ndarray | None = None, accumulate: bool = False) -> Any:
    return add_into(np.subtract, *_sparse_first("subtract", a, b), out, accumulate)


@_documented("a @ b", "sparse array or array_like")
def matmul(a: Any, b: Any, /, *, out: np.ndarray | None = None, accumulate: bool = False) -> Any:
    return matmul_into(*_sparse_first("matmul", a, b), out, accumulate)
