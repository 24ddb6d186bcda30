"""Norms of sparse arrays."""

from typing import Any

import scipy.sparse.linalg
from scipy.sparse import issparse

from .._arrays.base import own
from .._ops.core.dispatch import overridable
from .._ops.reduce import norms
from .._ops.reduce.sums import reduced_axes
from ._borrowed import guarded

_scipys_norm = guarded(scipy.sparse.linalg.norm)


@overridable
def norm(x: Any, ord: float | str | None = None, axis: int | tuple[int, int] | None = None) -> Any:
    """Return a norm of a sparse array, or of each of its rows or columns.

    All but the spectral norm run on spx's kernels, on a GPU too. Integers are widened first, so they do not wrap.

    Parameters
    ----------
    x : sparse array
    ord : float or "fro", optional
        As in `numpy.linalg.norm`, without a matrix's -2 and "nuc". By default, the root of the sum of squares.
    axis : int or pair of int, optional
        The axis along which vectors lie, or the axes of the rows and of the columns.

    Returns
    -------
    scalar or ndarray
    """
    if not issparse(x) or (ord == 2 and len(reduced_axes(x, axis)) == 2):
        return _scipys_norm(x, ord, axis)
    return norms.norm(own(x), ord, axis)
