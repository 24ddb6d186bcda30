"""The solvers' work arrays."""

import functools
import math

import numpy as np

from .._kernels import Buffer, backend
from .._kernels.groups.solvers import solvers

HOST: Buffer = np.empty(0)
_CACHE_LINE = 64
_SAFE_SQUARES = 1e-200, 1e200  # sums of squares that leave room for products with a matrix


def working_dtype(*dtypes: np.dtype) -> np.dtype:
    """The common dtype among the four that the kernels offer. Others count as double precision."""
    if any(dtype.kind not in "biufcO" for dtype in dtypes):
        raise TypeError(f"a solver needs numbers, not {', '.join(map(str, dtypes))}")
    return np.result_type(*(t.char if t.char in "fdFD" else "D" if t.kind == "c" else "d" for t in dtypes))


@functools.cache
def epsilon(dtype: np.dtype) -> float:
    return float(np.finfo(dtype).eps)


def new_vector(length: int, like: Buffer, zeroed: bool = False) -> Buffer:
    return backend(like).new_array((length,), like.dtype, False, zeroed)


def new_basis(count: int, length: int, like: Buffer) -> Buffer:
    """Unfilled rows, each an odd number of cache lines long, so that they fall into different sets of a cache."""
    per_line = _CACHE_LINE // like.itemsize
    return backend(like).new_array((count, (-(-length // per_line) | 1) * per_line), like.dtype)[:, :length]


def copied(x: Buffer, dtype: np.dtype) -> Buffer:
    """A flat, contiguous copy."""
    return x.astype(dtype, order="C").reshape(-1)


def contiguous(x: Buffer, dtype: np.dtype) -> Buffer:
    """x as the kernels read it, copied only if need be."""
    usable = x.dtype == dtype and x.flags.c_contiguous and getattr(x.flags, "aligned", True)
    return x if usable else x.astype(dtype, order="C")


def norm(x: Buffer) -> float:
    return math.sqrt(solvers(x).dot(x, x).real)


def unit_scale(x: Buffer) -> float:
    """The power of two that brings the largest element of x near 1, or as near as x's dtype can hold such a factor."""
    return math.ldexp(1.0, min(-math.frexp(float(abs(x).max()))[1], np.finfo(x.dtype).maxexp - 1))


def safe_scale(x: Buffer) -> float:
    """1, or if the squares of x would overflow or underflow, its `unit_scale`."""
    return 1.0 if not x.size or _SAFE_SQUARES[0] < solvers(x).dot(x, x).real < _SAFE_SQUARES[1] else unit_scale(x)


class RandomVectors:
    """The same random vectors on every call, from a seed that no caller's own vector is likely to share."""

    def __init__(self, length: int, like: Buffer) -> None:
        self._length, self._like, self._generator = length, like, np.random.default_rng(0x5BA25E_1A2C205)

    def draw(self) -> Buffer:
        return np.asarray(self._generator.uniform(-1, 1, self._length), self._like.dtype, like=self._like)
