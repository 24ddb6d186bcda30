"""Writing a sparse matrix's entries into a dense one of the same shape."""

import cupy

from ...matrix import Buffer, Matrix
from ..runtime.allocator import new_array
from ..runtime.launch import Template, kernel
from ..structure.sort import merged_cells
from ..support.buffers import peek, plain, strided, verdict
from ..support.tiles import tiled

_spread = Template("elementwise/dense.cu", "spread<{}, {}>")


def _spread_onto(matrix: Matrix, out: Buffer, mode: str) -> None:
    M = peek(matrix)
    M = M.with_data(plain(M.data, out.dtype))
    if out.dtype.kind != "b" and out.itemsize < 4:  # these have no atomic addition
        M = merged_cells(M)
    pattern, flags = tiled(M), (mode == "subtract", mode == "assign")
    _spread[M.cols.dtype, out.dtype](pattern.tiles, pattern, M.data, strided(out), *flags)
    verdict(M)


@kernel
def spread(matrix: Matrix, out: Buffer, mode: str, source: Buffer | None = None) -> None:
    if source is not None:
        cupy.copyto(out, source, casting="unsafe")
    if mode == "subtract_from":
        cupy.negative(out, out=out)
    _spread_onto(matrix, out, mode)


@kernel
def to_dense(matrix: Matrix, by_columns: bool) -> Buffer:
    out = new_array((matrix.m, matrix.n), matrix.data.dtype, by_columns, zeroed=True)
    _spread_onto(matrix, out, "add")
    return out
