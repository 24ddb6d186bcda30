"""NumPy's index arithmetic, on all threads."""

from typing import Any

from .._ops.indexing import ravel


def ravel_multi_index(multi_index: Any, dims: Any, mode: Any = "raise", order: str = "C") -> Any:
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
    """
    return ravel.ravel_multi_index(multi_index, dims, mode, order)


def unravel_index(indices: Any, shape: Any, order: str = "C") -> Any:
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
    """
    return ravel.unravel_index(indices, shape, order)
