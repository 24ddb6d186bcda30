"""Forward and back substitution."""

import cupy

from ...matrix import Buffer, Matrix
from ..runtime.launch import Template, kernel
from ..structure.convert import transpose
from ..support.buffers import surveyed

_sweep = Template("solvers/triangular.cu", "sweep<{}, {}>")


@kernel
def solve_triangular(matrix: Matrix, x: Buffer, lower: bool, unit_diagonal: bool, transposed: bool) -> bool:
    M, singular = transpose(matrix) if transposed else surveyed(matrix)[0], cupy.zeros(1, bool)
    if x.size:
        flags = bool(lower), bool(unit_diagonal)
        _sweep[M.cols.dtype, x.dtype](x.size // M.n, M.indptr, M.cols, M.data, x, M.n, *flags, singular)
    return not singular.any()
