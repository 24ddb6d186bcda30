"""Arithmetic and comparisons, for every format."""

from collections.abc import Callable
from functools import partial
from importlib import import_module
from typing import Any

import numpy as np
from scipy.sparse import issparse

from ..._ops.core.dense import is_scalar
from ..._ops.core.dispatch import wrapper_for
from ..._ops.elementwise import binary, ufuncs
from ..._ops.matmul.products import matmul
from . import numpy_dispatch
from .display import as_html


def defer(A: Any, name: str, other: Any) -> Any:
    """Hand an operation that A could not do to the kind of array that `other` asks for."""
    wrap = wrapper_for(other)
    return NotImplemented if wrap is None else getattr(wrap(A), name)(other)


def _operator(name: str, function: Callable[..., Any], **options: Any) -> Callable[[Any, Any], Any]:
    def method(self: Any, other: Any) -> Any:
        result = function(self, other, **options)
        return defer(self, name, other) if result is NotImplemented else result

    method.__name__ = name
    return method


class Operators:
    _repr_html_ = as_html
    __eq__ = _operator("__eq__", partial(binary.compare, np.equal))
    __ne__ = _operator("__ne__", partial(binary.compare, np.not_equal))
    __lt__ = _operator("__lt__", partial(binary.compare, np.less))
    __gt__ = _operator("__gt__", partial(binary.compare, np.greater))
    __le__ = _operator("__le__", partial(binary.compare, np.less_equal))
    __ge__ = _operator("__ge__", partial(binary.compare, np.greater_equal))
    __add__ = _operator("__add__", partial(binary.add_or_subtract, np.add))
    __radd__ = _operator("__radd__", partial(binary.add_or_subtract, np.add), reflected=True)
    __sub__ = _operator("__sub__", partial(binary.add_or_subtract, np.subtract))
    __rsub__ = _operator("__rsub__", partial(binary.add_or_subtract, np.subtract), reflected=True)
    __truediv__ = _operator("__truediv__", binary.divide)
    __rtruediv__ = _operator("__rtruediv__", binary.divide, reflected=True)
    __matmul__ = _operator("__matmul__", matmul)
    __rmatmul__ = _operator("__rmatmul__", matmul, reflected=True)

    def multiply(self: Any, other: Any) -> Any:
        """Elementwise product with a scalar, dense or sparse operand, with NumPy's broadcasting.

        An unstored zero stays zero against a dense or scalar operand, even an infinite one.
        """
        result = binary.multiply(self, other)
        return defer(self, "multiply", other) if result is NotImplemented else result

    def maximum(self: Any, other: Any) -> Any:
        """Elementwise maximum, with NumPy's broadcasting. NaN propagates."""
        return binary.extreme(np.maximum, self, other)

    def minimum(self: Any, other: Any) -> Any:
        """Elementwise minimum, with NumPy's broadcasting. NaN propagates."""
        return binary.extreme(np.minimum, self, other)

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

    __array_function__ = numpy_dispatch.dispatch

    def __dask_tokenize__(self) -> Any:
        return import_module("spx.interop.dask").tokenize(self)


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
