"""Norms of compressed rows, and their spread about a centre."""

import numpy as np

from ...matrix import Buffer, Matrix
from ..runtime.launch import kernel
from ..structure.convert import expand
from ..support.buffers import normalised
from .row_sums import sum_rows


@kernel
def row_distances(matrix: Matrix, squared: bool, centres: Buffer | None = None) -> Buffer:
    M = normalised(matrix)
    offsets = M.data.astype(np.float64) - (0 if centres is None else centres[expand(M).rows])
    return sum_rows(M.with_data(offsets * offsets if squared else abs(offsets)), offsets.dtype)
