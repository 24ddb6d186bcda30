"""NumPy's index arithmetic. The kernel takes large, plain input; NumPy takes the rest, and words every error."""

import contextlib
import math
from typing import Any

import numpy as np

from ..._kernels import Buffer, backend
from ..._kernels.tuning import NUMPY_RAVEL_INDICES
from ..core.axes import as_shape
from ..core.dense import as_dense


def _suits_kernel(arrays: list[Buffer], shape: tuple[int, ...], order: object) -> bool:
    exact = all(a.dtype.kind in "iu" and a.dtype != np.uint64 for a in arrays)
    large = any(a.size >= NUMPY_RAVEL_INDICES or not isinstance(a, np.ndarray) for a in arrays)
    return exact and large and order in ("C", "F") and 0 < len(shape) < 64 and min(shape) > 0


def ravel_multi_index(multi_index: Any, dims: Any, mode: Any, order: Any) -> Buffer:
    with contextlib.suppress(ValueError, TypeError, KeyError, AttributeError):
        arrays: Any = [as_dense(indices) for indices in multi_index]
        shape = as_shape((dims,))
        modes = [mode] * len(shape) if isinstance(mode, str) else list(mode)
        if _suits_kernel(arrays, shape, order) and len(modes) == len(shape):
            arrays = np.broadcast_arrays(*arrays)
            step = 1 if order == "C" else -1  # Fortran's order is C's with the axes reversed
            coords, kernels = [indices.reshape(-1) for indices in arrays[::step]], backend(arrays[0])
            (flat,) = kernels.reshape_coords(coords, shape[::step], (math.prod(shape),), True, modes[::step])
            return flat.reshape(arrays[0].shape)
    return np.ravel_multi_index(multi_index, dims, mode, order)


def unravel_index(indices: Any, dims: Any, order: Any) -> tuple[Buffer, ...]:
    with contextlib.suppress(ValueError, TypeError, AttributeError):
        flat, shape, step = as_dense(indices), as_shape((dims,)), 1 if order == "C" else -1
        if flat is not None and _suits_kernel([flat], shape, order):
            coords = backend(flat).reshape_coords((flat.reshape(-1),), (math.prod(shape),), shape[::step], True)
            return tuple(axis.reshape(flat.shape) for axis in coords[::step])
    return np.unravel_index(indices, dims, order)
