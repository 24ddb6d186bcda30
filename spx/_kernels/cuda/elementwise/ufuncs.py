"""Elementwise work on plain buffers, through CuPy's ufuncs."""

from typing import Any

import cupy
import numpy as np

from ...matrix import Buffer
from ..runtime.launch import kernel
from .copies import copy_into


def _as_operand(x: Buffer, dtype: np.dtype) -> Any:
    return dtype.type(x[()]) if isinstance(x, np.ndarray) else x.astype(dtype, copy=False)


@kernel
def apply(
    ufunc: np.ufunc, operands: tuple[Buffer, ...], dtypes: tuple[np.dtype, ...], out: Buffer | None = None
) -> Buffer:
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
def outer(ufunc: np.ufunc, a: Buffer, b: Buffer, dtype: np.dtype) -> Buffer:
    return apply(ufunc, (a[:, None], b), (dtype,) * 3).reshape(-1)
