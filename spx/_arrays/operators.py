"""Arithmetic and comparisons, for every format."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.sparse import issparse

from .._ops import elementwise, ufuncs
from .._ops.matmul import matmul
from .._ops.operand import is_scalar


def _comparison(ufunc: np.ufunc) -> Callable[[Any, Any], Any]:
    def compare(self: Any, other: Any) -> Any:
        return elementwise.compare(ufunc, self, other)

    return compare


class Operators:
    __eq__ = _comparison(np.equal)
    __ne__ = _comparison(np.not_equal)
    __lt__ = _comparison(np.less)
    __gt__ = _comparison(np.greater)
    __le__ = _comparison(np.less_equal)
    __ge__ = _comparison(np.greater_equal)

    def __add__(self: Any, other: Any) -> Any:
        return elementwise.add_or_subtract(np.add, self, other)

    def __radd__(self: Any, other: Any) -> Any:
        return elementwise.add_or_subtract(np.add, self, other, reflected=True)

    def __sub__(self: Any, other: Any) -> Any:
        return elementwise.add_or_subtract(np.subtract, self, other)

    def __rsub__(self: Any, other: Any) -> Any:
        return elementwise.add_or_subtract(np.subtract, self, other, reflected=True)

    def __truediv__(self: Any, other: Any) -> Any:
        return elementwise.divide(self, other)

    def __rtruediv__(self: Any, other: Any) -> Any:
        return elementwise.divide(self, other, reflected=True)

    def __matmul__(self: Any, other: Any) -> Any:
        return matmul(self, other)

    def __rmatmul__(self: Any, other: Any) -> Any:
        return matmul(self, other, reflected=True)

    def multiply(self: Any, other: Any) -> Any:
        """Elementwise product with a scalar, dense or sparse operand, with NumPy's broadcasting.

        An unstored zero stays zero against a dense or scalar operand, even an infinite one.
        """
        return elementwise.multiply(self, other)

    def maximum(self: Any, other: Any) -> Any:
        """Elementwise maximum, with NumPy's broadcasting. NaN propagates."""
        return elementwise.extreme(np.maximum, self, other)

    def minimum(self: Any, other: Any) -> Any:
        """Elementwise minimum, with NumPy's broadcasting. NaN propagates."""
        return elementwise.extreme(np.minimum, self, other)

    @property
    def mT(self: Any) -> Any:
        """The transpose of the last two axes."""
        if self.ndim < 2:
            raise ValueError(f"Array must be at least 2-dimensional, but it is {self.ndim}-D")
        return self.T if self.ndim == 2 else self.transpose((*range(self.ndim - 2), -1, -2))

    def __bool__(self: Any) -> bool:
        if any(length != 1 for length in self.shape):
            raise ValueError(
                "The truth value of an array with more than one element is ambiguous. Use a.any() or a.all()."
            )
        return bool(self.toarray().item())


class ArraySemantics:
    """`*` is elementwise, and NumPy's ufuncs apply."""

    def __mul__(self: Any, other: Any) -> Any:
        return self.multiply(other)

    def __rmul__(self: Any, other: Any) -> Any:
        return self._adopt(other).multiply(self) if issparse(other) else self.multiply(other)

    def __array_ufunc__(self: Any, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        return ufuncs.dispatch(self, ufunc, method, inputs, options)


class MatrixSemantics:
    """`*` is the matrix product. With `__array_ufunc__`, NumPy would make `x * A` elementwise."""

    _is_matrix = True

    def __mul__(self: Any, other: Any) -> Any:
        return self.multiply(other) if is_scalar(other) else self.__matmul__(other)

    def __rmul__(self: Any, other: Any) -> Any:
        return self.multiply(other) if is_scalar(other) else self.__rmatmul__(other)

    def set_shape(self: Any, shape: Any) -> None:
        """Reshape in place."""
        self._become(self.reshape(shape).asformat(self.format))

    shape = property(lambda self: self._shape, set_shape, doc="Shape of the matrix.")
