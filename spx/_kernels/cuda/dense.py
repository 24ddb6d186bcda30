"""Elementwise work with dense arrays."""

from typing import Any

import cupy
import numpy as np

from ..matrix import Buffer, Matrix
from .buffers import new_array, peek, plain, surveyed, trimmed, verdict
from .launch import Template, kernel, word
from .tiles import tiled

_spread = Template("dense.cu", "spread<{}, {}>")
_sample = Template("dense.cu", "sample<{}, {}>")


def _as_operand(x: Buffer, dtype: np.dtype) -> Any:
    return dtype.type(x[()]) if isinstance(x, np.ndarray) else x.astype(dtype, copy=False)


@kernel
def apply(ufunc: np.ufunc, operands: tuple[Buffer, ...], dtypes: tuple[np.dtype, ...], out: Buffer = None) -> Buffer:
    function = getattr(cupy, ufunc.__name__, None)
    if function is None or getattr(np, ufunc.__name__, None) is not ufunc:
        raise NotImplementedError(f"CuPy has no {ufunc.__name__}: use A.to_device('cpu')")
    operands = tuple(map(_as_operand, operands, dtypes))
    if ufunc is np.power and dtypes[1].kind == "i" and (operands[1] < 0).any():
        raise ValueError("Integers to negative integer powers are not allowed.")
    if out is not None and out.dtype == dtypes[-1]:
        return function(*operands, out=out)
    result = function(*operands).astype(dtypes[-1], copy=False)
    return result if out is None else copy_into(out, result)


@kernel
def copy_into(target: Buffer, source: Buffer) -> Buffer:
    cupy.copyto(target, source, casting="unsafe")
    return target


@kernel
def copy(source: Buffer, dtype: Any = None) -> Buffer:
    # Unlike astype and copy, copyto is a plain memcpy where it can be.
    return copy_into(cupy.empty(source.shape, dtype or source.dtype), source)


@kernel
def outer(ufunc: np.ufunc, a: Buffer, b: Buffer, dtype: np.dtype) -> Buffer:
    return apply(ufunc, (a[:, None], b), (dtype,) * 3).reshape(-1)


@kernel
def mirror(square: Buffer) -> Buffer:
    return cupy.where(cupy.tri(len(square), k=-1, dtype=bool), square.T, square)


def _strided(X: Buffer) -> tuple[Any, ...]:
    """A Dense of dense.cu. An axis of length 1 broadcasts."""
    return X, *[stride // X.itemsize if length > 1 else 0 for stride, length in zip(X.strides, X.shape, strict=True)]


def _spread_onto(matrix: Matrix, out: Buffer, mode: str) -> None:
    M = peek(matrix)
    pattern, flags = tiled(M), (mode == "subtract", mode == "assign")
    _spread[M.cols.dtype, out.dtype](pattern.tiles, pattern, plain(M.data, out.dtype), _strided(out), *flags)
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
