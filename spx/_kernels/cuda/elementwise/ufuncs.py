"""Elementwise work on plain buffers, through CuPy's ufuncs."""

from typing import Any

import cupy
import numpy as np

from ...api import Array
from ..runtime.launch import kernel
from .copies import copy_into


def _as_operand(x: Array, dtype: np.dtype) -> Any:
    return dtype.type(x[()]) if isinstance(x, np.ndarray) else x.astype(dtype, copy=False)


@kernel
def apply(
    ufunc: np.ufunc, operands: tuple[Array, ...], dtypes: tuple[np.dtype, ...], out: Array | None = None
) -> Array:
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
def outer(ufunc: np.ufunc, a: Array, b: Array, dtype: np.dtype) -> Array:
    return apply(ufunc, (a[:, None], b), (dtype,) * 3).reshape(-1)
