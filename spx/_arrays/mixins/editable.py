"""What DOK and LIL share: their values are Python's objects, on which scipy's code does the arithmetic."""

from typing import Self

import numpy as np
from numpy.typing import DTypeLike

from ..._ops.core.dense import is_scalar
from ..._ops.core.operand import Result, Sparse
from .conversions import Conversions
from .inherited import Inherited, by_scipy, documented_as
from .operators import Operators

_INTEGERS = frozenset((int, *(np.dtype(code).type for code in "bBhHiIlLqQ")))
_NUMBERS = _INTEGERS | {bool, float, np.bool_, np.float32, np.float64}


def is_plain_number(value: Result) -> bool:
    return type(value) in _NUMBERS or (type(value) is np.ndarray and not value.ndim and value.dtype.type in _NUMBERS)


class Editable(Inherited):
    def _names_a_cell(self, key: Result) -> bool:
        """Whether an index is a row and a column as they stand, as in most calls on these formats."""
        if type(key) is not tuple or not len(key) == len(self._shape) == 2:
            return False
        (i, j), (m, n) = key, self._shape
        return type(i) in _INTEGERS and type(j) in _INTEGERS and 0 <= i < m and 0 <= j < n

    def _scipys(self, name: str, *args: object) -> Result:
        return by_scipy(self._scipy_class, name)(self, *args)

    def _misleads_scipy(self) -> bool:
        """Whether scipy's product with a number would differ from NumPy's."""
        return False

    @documented_as(Operators.multiply)
    def multiply(self, other: Result) -> Result:
        if not is_scalar(other):
            return super().multiply(other)
        if self._misleads_scipy():
            return super().multiply(other).asformat(self._format)
        return self._scipys("multiply", other)

    def __truediv__(self, other: Result) -> Result:
        if not is_scalar(other):
            return super().__truediv__(other)
        if other == 0 or self.dtype.kind not in "fc":
            return super().__truediv__(other).asformat(self._format)
        return self._scipys("__truediv__", other)

    def _overwrite(self, result: Sparse) -> Self:
        """Take on a result. The dtype widens where scipy would truncate the values."""
        if result.shape != self.shape:
            raise ValueError(f"a result of shape {result.shape} does not fit in place of shape {self.shape}")
        if np.can_cast(result.dtype, self.dtype, "same_kind"):
            result = result.astype(self.dtype, copy=False)
        self._become(self._plain(result))
        return self

    def _scale_in_place(self, ufunc: np.ufunc, other: Result) -> Self:
        return self._overwrite(self.multiply(other) if ufunc is np.multiply else self / other)

    @documented_as(Conversions.astype)
    def astype(self, dtype: DTypeLike, casting: str = "unsafe", copy: bool = True) -> Sparse:
        if self.dtype == dtype:
            return self.copy() if copy else self
        return self._scipys("astype", dtype, casting, copy)

    @property
    def real(self) -> Sparse:
        """The real part."""
        return self._scipys("_real")

    @property
    def imag(self) -> Sparse:
        """The imaginary part."""
        return self._scipys("_imag")
