"""Reading a dense array at a sparse one's entries."""

from typing import Any

import cupy
import numpy as np

from ...matrix import Buffer, Matrix
from ..runtime.launch import Template, kernel, word
from ..support.buffers import peek, plain, strided, surveyed, trimmed, verdict
from ..support.tiles import tiled
from .ufuncs import apply

_sample = Template("elementwise/dense.cu", "sample<{}, {}>")


@kernel
def sample(
    matrix: Matrix,
    dense: Buffer,
    ufunc: Any = None,
    dtypes: Any = None,
    reflected: bool = False,
    out: Buffer | None = None,
) -> Buffer:
    M = peek(matrix) if out is None else surveyed(matrix)[0]  # damage must be found while `out` is whole
    fused = ufunc is np.multiply
    if fused:
        dense = dense.astype(dtypes[2], copy=False)
    values, pattern = out if fused and out is not None else cupy.empty(len(M.cols), dense.dtype), tiled(M)
    factors, dtype = (plain(M.data, dense.dtype), dense.dtype) if fused else (None, word(dense))
    _sample[M.cols.dtype, dtype](pattern.tiles, pattern, factors, strided(dense), values)
    M = trimmed(M, verdict(M))
    values = values if len(values) == len(M.data) else values[: len(M.data)]
    if fused or ufunc is None:
        return values
    return apply(ufunc, (values, M.data) if reflected else (M.data, values), dtypes, out)
