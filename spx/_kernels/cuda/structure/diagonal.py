"""One diagonal of a matrix, as a dense array."""

import cupy

from ...matrix import Buffer, Matrix
from ..elementwise.scatter_dense import spread
from ..runtime.launch import kernel
from .filter import select_diagonals


@kernel
def diagonal(matrix: Matrix, k: int) -> Buffer:
    count = min(matrix.m + min(k, 0), matrix.n - max(k, 0))
    M, out = select_diagonals(matrix, k, k, False), cupy.zeros((1, count), matrix.data.dtype)
    places = M.rows if k >= 0 else M.cols
    spread(Matrix(None, cupy.zeros_like(places), places, M.data, 1, count), out, "add")
    return out[0]
