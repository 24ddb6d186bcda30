"""NumPy's index arithmetic, on all threads."""

from collections.abc import Sequence

from numpy.typing import ArrayLike

from .._kernels import Buffer
from .._ops.indexing import ravel


def ravel_multi_index(
    multi_index: Sequence[ArrayLike], dims: Sequence[int], mode: str | Sequence[str] = "raise", order: str = "C"
) -> Buffer:
    """Convert coordinates to flat indices, exactly as `numpy.ravel_multi_index` does.

    Parameters
    ----------
    multi_index : sequence of array_like
        One integer array for each axis.
    dims : tuple of int
        The shape. Its product must fit in 64 bits.
    mode : {"raise", "wrap", "clip"} or a tuple of them, default "raise"
        What an index out of range does.
    order : {"C", "F"}, default "C"

    Returns
    -------
    ndarray of int64

    Examples
    --------
    >>> import spx
    >>> spx.ravel_multi_index(([0, 2], [1, 3]), (3, 4))
    array([ 1, 11])
    """
    return ravel.ravel_multi_index(multi_index, dims, mode, order)


def unravel_index(indices: ArrayLike, shape: Sequence[int], order: str = "C") -> tuple[Buffer, ...]:
    """Convert flat indices to coordinates, exactly as `numpy.unravel_index` does.

    Parameters
    ----------
    indices : array_like of int
    shape : tuple of int
    order : {"C", "F"}, default "C"

    Returns
    -------
    tuple of ndarray
        One int64 array for each axis, shaped like `indices`.

    Examples
    --------
    >>> import spx
    >>> spx.unravel_index([1, 11], (3, 4))
    (array([0, 2]), array([1, 3]))
    """
    return ravel.unravel_index(indices, shape, order)
