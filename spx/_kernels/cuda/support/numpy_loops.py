"""The ufuncs that the kernels implement themselves."""

import numpy as np

OPERATIONS = np.add, np.subtract, np.multiply  # as in union.cu


def has_loop(ufunc: np.ufunc, dtypes: tuple[np.dtype, ...]) -> bool:
    return ufunc in OPERATIONS
