"""Sums along rows."""

import numpy as np

from ...api import Array
from ...matrix import Matrix
from ..runtime.launch import kernel
from ..support.products import sums_of_lines


@kernel
def sum_rows(matrix: Matrix, dtype: np.dtype) -> Array:
    return sums_of_lines(matrix, dtype, False)
