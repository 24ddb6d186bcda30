"""Sums along rows."""

import numpy as np

from ...matrix import Buffer, Matrix
from ..runtime.launch import kernel
from ..support.products import sums_of_lines


@kernel
def sum_rows(matrix: Matrix, dtype: np.dtype) -> Buffer:
    return sums_of_lines(matrix, dtype, False)
