"""The public functions that can write into a dense result."""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np
from scipy.sparse import issparse

from .._arrays.base import own
from .._ops.core.dispatch import overridable
from .._ops.core.operand import Operand, Result, Sparse
from .._ops.elementwise.ufuncs import add_into
from .._ops.matmul.products import matmul_into

_Function: TypeAlias = Callable[..., Result]


def _sparse_first(name: str, a: Operand, b: Operand) -> tuple[Sparse, object, bool]:
    """The first sparse operand, the other operand, and whether they changed places."""
    if not (issparse(a) or issparse(b)):
        raise TypeError(f"spx.{name} needs a sparse operand; for two dense ones use numpy.{name}")
    sparse, other = (a, b) if issparse(a) else (b, a)
    return own(sparse), own(other) if issparse(other) else other, sparse is not a


def _documented(formula: str, operands: str, dense: str, accumulated: str) -> Callable[[_Function], _Function]:
    """Give a function the docstring that all three share. `dense` and `accumulated` are for its example."""

    def decorate(function: _Function) -> _Function:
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

    Examples
    --------
    >>> import numpy as np, spx
    >>> a, b = spx.coo_array([[0, 2]]), np.array({dense})
    >>> out = np.array([[100, 100]])
    >>> spx.{function.__name__}(a, b, out=out, accumulate=True)
    array({accumulated})
    """
        return overridable(function)

    return decorate


@_documented("a + b", "sparse array, array_like or scalar", dense="[[1, 1]]", accumulated="[[101, 103]]")
def add(a: Operand, b: Operand, /, *, out: np.ndarray | None = None, accumulate: bool = False) -> Result:
    return add_into(np.add, *_sparse_first("add", a, b), out, accumulate)


@_documented("a - b", "sparse array, array_like or scalar", dense="[[1, 1]]", accumulated="[[ 99, 101]]")
def subtract(a: Operand, b: Operand, /, *, out: np.ndarray | None = None, accumulate: bool = False) -> Result:
    return add_into(np.subtract, *_sparse_first("subtract", a, b), out, accumulate)


@_documented("a @ b", "sparse array or array_like", dense="[[1, 2], [3, 4]]", accumulated="[[106, 108]]")
def matmul(a: Operand, b: Operand, /, *, out: np.ndarray | None = None, accumulate: bool = False) -> Result:
    return matmul_into(*_sparse_first("matmul", a, b), out, accumulate)
