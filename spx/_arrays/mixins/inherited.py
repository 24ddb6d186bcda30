"""BSR, DIA, DOK and LIL: scipy's storage, and scipy's code for the methods that a format does not define.

What scipy's code cannot give in the format (reductions, broadcasting, ufuncs) goes through spx's CSR.
"""

from collections.abc import Callable
from functools import cache
from typing import Self, TypeVar

import numpy as np
import scipy.sparse
from numpy.typing import DTypeLike

from ..._ops.core.dense import is_scalar
from ..._ops.core.operand import Result, Sparse
from ..base import Layout, ScipySparse
from .native import Native
from .operators import Operators
from .reductions import Reductions
from .ufunc_methods import ZERO_KEEPING_UFUNCS

Method = TypeVar("Method", bound=Callable[..., object])

_BORROWED = (
    "__abs__", "__neg__", "__round__", "conjugate", "copy", "getcol", "getrow", "getrowview", "reshape",
    "tobsr", "tocoo", "tocsc", "tocsr", "todia", "todok", "tolil", "transpose",
)  # fmt: skip
_UNARY = {np.absolute: "__abs__", np.conjugate: "conjugate"} | {ufunc: ufunc.__name__ for ufunc in ZERO_KEEPING_UFUNCS}
_BINARY = {np.add: "add", np.subtract: "sub", np.multiply: "mul", np.divide: "truediv"}
_DENSE = np.generic, np.ndarray


def documented_as(model: Callable[..., object]) -> Callable[[Method], Method]:
    """Give a method the docstring of the one that it stands in for."""

    def decorate(method: Method) -> Method:
        method.__doc__ = model.__doc__
        return method

    return decorate


def is_any_sparse(value: object) -> bool:
    """Whether `value` is scipy's or spx's."""
    return not isinstance(value, _DENSE) and scipy.sparse.issparse(value)  # the second test is the slow one


def plain_key(key: object) -> object:
    """An index with pandas' masks and their kin as NumPy arrays, which are all that scipy's code reads."""
    if type(key) is tuple:
        return tuple(map(plain_key, key))
    return np.asarray(key) if hasattr(key, "__array__") and not isinstance(key, _DENSE) else key


@cache
def by_scipy(cls: type, name: str) -> Callable[..., Result]:
    """scipy's method, with its sparse results in the operand's family."""
    method = getattr(cls, name)

    def wrapper(self: "Inherited", *args: object, **options: object) -> Result:
        result = method(self, *args, **options)
        return self._handed_back(result) if result is not self and is_any_sparse(result) else result

    wrapper.__name__, wrapper.__doc__ = name, method.__doc__ or getattr(Native, name, wrapper).__doc__
    return wrapper


class Inherited(Operators, Reductions):
    def __init_subclass__(cls, **options: type) -> None:
        super().__init_subclass__(**options)
        if "_plain" in cls.__dict__:
            for name in _BORROWED:
                if getattr(getattr(cls, name, None), "__module__", "").startswith("scipy."):
                    setattr(cls, name, by_scipy(cls._scipy_class, name))

    def _handed_back(self, result: ScipySparse) -> Sparse:
        if self._calls_init:
            return self._reconstructed(self._adopt(result))
        if type(self) is self._plain and isinstance(result, Layout) and result._family is self._family:
            return result
        result = self._adopt(result)
        self._finalize(result)
        return result

    def _by_method(self, ufunc: np.ufunc, inputs: tuple[Result, ...]) -> Result:
        if ufunc in _UNARY:
            method = getattr(self, _UNARY[ufunc], None)  # DOK and LIL lack most
            return NotImplemented if method is None else method()
        if ufunc is np.negative and self.dtype != bool:
            return -self
        if ufunc not in _BINARY:
            return NotImplemented
        reflected = inputs[0] is not self
        other = inputs[not reflected]
        if ufunc in (np.add, np.subtract) and not is_any_sparse(other):
            return NotImplemented
        return getattr(self, f"__{'r' * reflected}{_BINARY[ufunc]}__")(other)

    def _extreme(self, ufunc: np.ufunc, other: object) -> Result:
        result = super()._extreme(ufunc, other)
        return result.asformat(self._format) if is_scalar(other) and ufunc(0, other) else result

    def __getitem__(self, key: object) -> Result:
        result = self._scipy_class.__getitem__(self, plain_key(key))
        return self._handed_back(result) if is_any_sparse(result) else result

    def __radd__(self, other: object) -> Result:
        return self._adopt(other) + self if is_any_sparse(other) else self.__add__(other)

    def __rsub__(self, other: object) -> Result:
        return self._adopt(other).__sub__(self) if is_any_sparse(other) else super().__rsub__(other)

    def __rmatmul__(self, other: object) -> Result:
        return self._adopt(other).__matmul__(self) if is_any_sparse(other) else super().__rmatmul__(other)

    def _scale_in_place(self, ufunc: np.ufunc, other: Result) -> Self:
        """Multiply or divide this array by a number."""
        raise NotImplementedError

    def __imul__(self, other: object) -> Self:
        return self._scale_in_place(np.multiply, other) if is_scalar(other) else NotImplemented

    def __itruediv__(self, other: object) -> Self:
        return self._scale_in_place(np.divide, other) if is_scalar(other) else NotImplemented

    @documented_as(Native.power)
    def power(self, n: complex, dtype: DTypeLike | None = None) -> Sparse:
        return self.tocsr().power(n, dtype)

    @documented_as(Reductions.count_nonzero)
    def count_nonzero(self, axis: int | tuple[int, ...] | None = None) -> Result:
        if axis is None:
            return super().count_nonzero()
        if not _counts_along_axes(self._scipy_class):
            self._scipy_class((1, 1)).count_nonzero(0)  # for scipy's error
        return self.tocsr().count_nonzero(axis)


@cache
def _counts_along_axes(cls: ScipySparse) -> bool:
    try:
        cls((1, 1)).count_nonzero(0)
    except NotImplementedError:
        return False
    return True
