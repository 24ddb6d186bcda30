"""Elementwise work, through CuPy's ufuncs."""

from typing import Any

import cupy
import numpy as np

from ..matrix import CANONICAL, Buffer, Matrix
from .buffers import checked, index_dtype, kernel, normalised, plain, rows_of
from .convert import distinct_entries, from_rows, order, sorting


def has_loop(ufunc: np.ufunc, dtypes: tuple[np.dtype, ...]) -> bool:
    return True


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
    result = function(*operands).astype(dtypes[-1], copy=False)
    return result if out is None else copy_into(out, result)


@kernel
def copy_into(target: Buffer, source: Buffer) -> Buffer:
    cupy.copyto(target, source, casting="unsafe")
    return target


@kernel
def copy(source: Buffer, dtype: Any = None) -> Buffer:
    return source.astype(dtype or source.dtype, order="C")


@kernel
def outer(ufunc: np.ufunc, a: Buffer, b: Buffer, dtype: np.dtype) -> Buffer:
    return apply(ufunc, (a[:, None], b), (dtype,) * 3).reshape(-1)


@kernel
def mirror(square: Buffer) -> Buffer:
    return cupy.where(cupy.tri(len(square), k=-1, dtype=bool), square.T, square)


@kernel
def spread(matrix: Matrix, out: Buffer, mode: str, source: Buffer = None) -> None:
    M = distinct_entries(matrix, out.dtype)
    if source is not None:
        copy_into(out, source)
    if mode == "subtract_from":
        cupy.negative(out, out=out)
    combine = cupy.subtract if mode == "subtract" else cupy.add
    out[M.rows, M.cols] = M.data if mode == "assign" else combine(out[M.rows, M.cols], M.data)


@kernel
def sample(
    matrix: Matrix, dense: Buffer, ufunc: Any = None, dtypes: Any = None, reflected: bool = False, out: Buffer = None
) -> Buffer:
    M = checked(matrix)
    values = dense[rows_of(M), M.cols] if 1 not in dense.shape else _along_one_axis(M, dense)
    return values if ufunc is None else apply(ufunc, (values, M.data) if reflected else (M.data, values), dtypes, out)


def _along_one_axis(M: Matrix, dense: Buffer) -> Buffer:
    """The values at the entries of an array that broadcasts."""
    indices = rows_of(M) if dense.shape[0] != 1 else M.cols if dense.shape[1] != 1 else cupy.zeros_like(M.cols)
    return plain(dense).reshape(-1)[indices]


@kernel
def merge(left: Matrix, right: Matrix, ufunc: np.ufunc, dtypes: Any, keep_zeros: bool = False) -> Matrix | None:
    if min(order(left), order(right)) != CANONICAL:
        return None
    A, B = normalised(left), normalised(right)
    indices = index_dtype(max(A.cols.itemsize, B.cols.itemsize) > 4)
    rows, cols = (cupy.concatenate(pair, dtype=indices) for pair in [(rows_of(A), rows_of(B)), (A.cols, B.cols)])
    permutation, first = sorting(rows, cols, A.m, A.n)
    cells, kept = cupy.empty_like(permutation), permutation[first]
    cells[permutation] = first.cumsum() - 1
    a, b = cupy.zeros(len(kept), dtypes[0]), cupy.zeros(len(kept), dtypes[1])
    a[cells[: len(A.data)]], b[cells[len(A.data) :]] = A.data.astype(a.dtype), B.data.astype(b.dtype)
    values = apply(ufunc, (a, b), dtypes)
    chosen = slice(None) if keep_zeros else cupy.flatnonzero(values)
    return from_rows(rows[kept[chosen]], cols[kept[chosen]], values[chosen], A.m, A.n)
