"""Writing a matrix's entries into a dense array, and reading one at them."""

from typing import Any

import cupy
import numpy as np

from ..matrix import Buffer, Matrix
from .buffers import new_array, peek, plain, surveyed, trimmed, verdict
from .launch import Template, kernel, word
from .sort import merged_cells
from .tiles import tiled
from .ufuncs import apply

_spread = Template("dense.cu", "spread<{}, {}>")
_sample = Template("dense.cu", "sample<{}, {}>")


def _strided(X: Buffer) -> tuple[Any, ...]:
    """A Dense of dense.cu. An axis of length 1 broadcasts."""
    return X, *[stride // X.itemsize if length > 1 else 0 for stride, length in zip(X.strides, X.shape, strict=True)]


def _spread_onto(matrix: Matrix, out: Buffer, mode: str) -> None:
    M = peek(matrix)
    M = M.with_data(plain(M.data, out.dtype))
    if out.dtype.kind != "b" and out.itemsize < 4:  # these have no atomic addition
        M = merged_cells(M)
    pattern, flags = tiled(M), (mode == "subtract", mode == "assign")
    _spread[M.cols.dtype, out.dtype](pattern.tiles, pattern, M.data, _strided(out), *flags)
    verdict(M)


@kernel
def spread(matrix: Matrix, out: Buffer, mode: str, source: Buffer = None) -> None:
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


@kernel
def sample(
    matrix: Matrix, dense: Buffer, ufunc: Any = None, dtypes: Any = None, reflected: bool = False, out: Buffer = None
) -> Buffer:
    M = peek(matrix) if out is None else surveyed(matrix)[0]  # damage must be found while `out` is whole
    fused = ufunc is np.multiply
    if fused:
        dense = dense.astype(dtypes[2], copy=False)
    values, pattern = out if fused and out is not None else cupy.empty(len(M.cols), dense.dtype), tiled(M)
    factors, dtype = (plain(M.data, dense.dtype), dense.dtype) if fused else (None, word(dense))
    _sample[M.cols.dtype, dtype](pattern.tiles, pattern, factors, _strided(dense), values)
    M = trimmed(M, verdict(M))
    values = values if len(values) == len(M.data) else values[: len(M.data)]
    if fused or ufunc is None:
        return values
    return apply(ufunc, (values, M.data) if reflected else (M.data, values), dtypes, out)
