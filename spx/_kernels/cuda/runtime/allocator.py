"""New arrays, from CuPy's pool."""

import cupy
import numpy as np

from ...matrix import Buffer


def new_array(shape: tuple[int, ...], dtype: np.dtype, by_columns: bool = False, zeroed: bool = False) -> Buffer:
    return (cupy.zeros if zeroed else cupy.empty)(shape, dtype, order="F" if by_columns else "C")
