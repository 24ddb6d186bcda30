"""The dtypes of results."""

from functools import cache

import numpy as np
from numpy.typing import DTypeLike

BOOL = np.dtype(bool)
FLOAT64 = np.dtype(np.float64)
_SUPPORTED = "?bBhHiIlLqQfdgFDG"


def supported(dtype: DTypeLike) -> np.dtype:
    """`dtype` in native byte order, if sparse arrays can hold it."""
    dtype = np.dtype(dtype)
    if dtype.char not in _SUPPORTED:
        raise ValueError(
            f"scipy.sparse does not support dtype {dtype}, and nor does spx: use bool, an integer, "
            "or a float or complex type of at least 32 bits"
        )
    return dtype if dtype.isnative else dtype.newbyteorder("=")


@cache
def promote(*dtypes: np.dtype) -> np.dtype:
    """NumPy's common dtype, with float32 in place of float16."""
    if any(dtype.kind not in "biufc" for dtype in dtypes):
        raise TypeError(f"no supported conversion for types: {', '.join(map(str, dtypes))}")
    common = np.result_type(*dtypes)
    return np.dtype(np.float32) if common == np.float16 else common


@cache
def loop_for(ufunc: np.ufunc, *operands: np.dtype | type) -> tuple[np.dtype, ...]:
    """The dtypes of a ufunc's operands and result. A Python type stands for a weak scalar."""
    if any(isinstance(dtype, np.dtype) and dtype.kind not in "biufc" for dtype in operands):
        raise TypeError(f"no supported conversion for types: {', '.join(map(str, operands))}")
    loop = ufunc.resolve_dtypes((*operands, None))
    if object in loop:  # NumPy compares integers with Python's, of any size, by a special rule
        return loop_for(ufunc, *(np.dtype(np.int64) if dtype is int else dtype for dtype in operands))
    return tuple(map(promote, loop))


def scalar_type(value: object) -> np.dtype | type:
    if type(value) in (int, float, complex):
        return type(value)
    return value.dtype if hasattr(value, "dtype") else np.asarray(value).dtype


@cache
def sum_dtype(dtype: np.dtype) -> np.dtype:
    return np.zeros(0, dtype).sum().dtype


def accumulator_dtype(dtype: np.dtype) -> np.dtype:
    """The dtype in which a sum of such values is added up: double precision at least, for floats."""
    return promote(dtype, FLOAT64) if dtype.kind in "fc" else dtype


def mean_dtype(dtype: np.dtype) -> np.dtype:
    return promote(dtype) if dtype.kind in "fc" else FLOAT64


def real_dtype(dtype: np.dtype) -> np.dtype:
    return np.finfo(dtype).dtype


@cache
def quotient_dtype(dtype: np.dtype) -> np.dtype:
    """scipy divides by scalars and sparse arrays in float64 whenever the dividend fits it."""
    return FLOAT64 if np.can_cast(dtype, FLOAT64) else dtype
