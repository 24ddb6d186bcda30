"""Arithmetic and comparisons, for every format."""

from collections.abc import Callable
from operator import attrgetter

import numpy as np
from scipy.sparse import issparse

from ..._ops.core.dense import is_scalar
from ..._ops.core.dispatch import wrapper_for
from ..._ops.core.operand import Result, Sparse
from ..._ops.elementwise import binary, ufuncs
from ..._ops.matmul.products import matmul
from ..base import Layout, SparseType
from . import numpy_dispatch
from .display import as_html
from .ufunc_methods import ZERO_KEEPING_UFUNCS

Operator = Callable[[Layout, object], Result]


def _operand(other: object) -> object:
    return other._snapshot() if isinstance(other, Layout) else other


def _binary(name: str, operation: Callable[..., Result], *options: object) -> Operator:
    """A method that runs ``operation(A, other, *options)``, or leaves it to a batched or traced `other`."""

    def method(self: Layout, other: object) -> Result:
        result = self._apply(operation, _operand(other), *options)
        if result is NotImplemented and (wrap := wrapper_for(other)):
            return getattr(wrap(self), name)(other)
        return result

    method.__name__ = name
    return method


def _comparison(name: str, ufunc: np.ufunc) -> Operator:
    compare = _binary(name, binary.compare, ufunc)

    def method(self: Layout, other: object) -> Result:
        if self._form.compressed and is_scalar(other) and other == other:
            self._tidy()
        return compare(self, other)

    method.__name__ = name
    return method


def _sum(name: str, ufunc: np.ufunc, their_turn: str) -> Operator:
    """`+` or `-`. As in scipy, another library's array gets its turn before it is read as a dense one."""
    add = _binary(name, binary.add_or_subtract, ufunc)

    def method(self: Layout, other: object) -> Result:
        if type(other) is np.ndarray or isinstance(other, Layout):
            return add(self, other)
        has_a_turn = ufuncs.is_foreign_array(other) and hasattr(other, their_turn)
        result = getattr(other, their_turn)(self) if has_a_turn else NotImplemented
        return add(self, other) if result is NotImplemented else result

    method.__name__ = name
    return method


_multiply = _binary("multiply", binary.multiply)


class Operators(Layout):
    _repr_html_ = as_html
    __eq__ = _comparison("__eq__", np.equal)
    __ne__ = _comparison("__ne__", np.not_equal)
    __lt__ = _comparison("__lt__", np.less)
    __gt__ = _comparison("__gt__", np.greater)
    __le__ = _comparison("__le__", np.less_equal)
    __ge__ = _comparison("__ge__", np.greater_equal)
    __add__ = _sum("__add__", np.add, "__radd__")
    __sub__ = _sum("__sub__", np.subtract, "__rsub__")
    __radd__ = _binary("__radd__", binary.add_or_subtract, np.add, True)
    __rsub__ = _binary("__rsub__", binary.add_or_subtract, np.subtract, True)
    __truediv__ = _binary("__truediv__", binary.divide)
    __rtruediv__ = _binary("__rtruediv__", binary.divide, True)
    __matmul__ = _binary("__matmul__", matmul)
    __rmatmul__ = _binary("__rmatmul__", matmul, True)

    def multiply(self, other: object) -> Result:
        """Multiply element by element, with NumPy's broadcasting.

        An unstored zero stays zero against a dense or scalar operand, even an infinite one.

        Parameters
        ----------
        other : scalar, array_like or sparse array

        Returns
        -------
        sparse array
            COO for a dense `other`.

        Examples
        --------
        >>> import spx
        >>> spx.csr_array([[1, 0], [2, 3]]).multiply([10, 100]).toarray()
        array([[ 10,   0],
               [ 20, 300]])
        """
        return _multiply(self, other)

    def _extreme(self, ufunc: np.ufunc, other: object) -> Result:
        if self._form.compressed and is_scalar(other) and not ufunc(0, other):
            self._tidy()
        return self._apply(binary.extreme, _operand(other), ufunc)

    def maximum(self, other: object) -> Result:
        """Return the greater of each pair of elements, with NumPy's broadcasting. NaN propagates.

        Parameters
        ----------
        other : scalar, array_like or sparse array

        Returns
        -------
        sparse array or ndarray
            Dense for a dense `other`.

        Examples
        --------
        >>> import spx
        >>> spx.csr_array([[1, 0], [-2, 3]]).maximum(0).toarray()
        array([[1, 0],
               [0, 3]])
        """
        return self._extreme(np.maximum, other)

    def minimum(self, other: object) -> Result:
        """Return the lesser of each pair of elements, with NumPy's broadcasting. NaN propagates.

        Parameters
        ----------
        other : scalar, array_like or sparse array

        Returns
        -------
        sparse array or ndarray
            Dense for a dense `other`.

        Examples
        --------
        >>> import spx
        >>> spx.csr_array([[1, 0], [-2, 3]]).minimum(2).toarray()
        array([[ 1,  0],
               [-2,  2]])
        """
        return self._extreme(np.minimum, other)

    def _by_method(self, ufunc: np.ufunc, inputs: tuple[object, ...]) -> Result:
        """A ufunc's result, if this format must get it from a method to stay in its format."""
        return NotImplemented

    @property
    def mT(self) -> Sparse:
        """The transpose of the last two axes."""
        if self.ndim < 2:
            raise ValueError(f"Array must be at least 2-dimensional, but it is {self.ndim}-D")
        return self.T if self.ndim == 2 else self.transpose((*range(self.ndim - 2), -1, -2))

    def __bool__(self) -> bool:
        if any(length != 1 for length in self.shape):
            raise ValueError(
                "The truth value of an array with more than one element is ambiguous. Use a.any() or a.all()."
            )
        return bool(self.toarray().item())


class ArraySemantics(Layout, metaclass=SparseType):
    """`*` is elementwise, and NumPy's ufuncs apply."""

    def __mul__(self, other: object) -> Result:
        return self.multiply(other)

    def __rmul__(self, other: object) -> Result:
        return self._adopt(other).multiply(self) if issparse(other) else self.multiply(other)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: object, **options: object) -> Result:
        if method == "reduce":  # that calls a method
            return ufuncs.dispatch(self, ufunc, method, inputs, options)
        if method == "__call__" and not options and (result := self._by_method(ufunc, inputs)) is not NotImplemented:
            return result
        if ufunc is np.absolute or ufunc in ZERO_KEEPING_UFUNCS:  # on scipy's arrays NumPy calls the method
            self._tidy()

        def operation(A: Sparse) -> Result:
            return ufuncs.dispatch(A, ufunc, method, tuple(A if x is self else _operand(x) for x in inputs), options)

        return self._apply(operation)

    __array_function__ = numpy_dispatch.dispatch


class MatrixSemantics(Layout, metaclass=SparseType):
    """`*` is the matrix product. With `__array_ufunc__`, NumPy would make `x * A` elementwise."""

    _is_matrix = True

    def __mul__(self, other: object) -> Result:
        return self.multiply(other) if is_scalar(other) else self.__matmul__(other)

    def __rmul__(self, other: object) -> Result:
        return self.multiply(other) if is_scalar(other) else self.__rmatmul__(other)

    def set_shape(self, shape: tuple[int, int]) -> None:
        """Reshape in place, keeping the format.

        Parameters
        ----------
        shape : tuple of two ints
            It must have as many elements as the present shape.
        """
        self._become(self.reshape(shape).asformat(self.format))

    shape = property(attrgetter("_shape"), set_shape, doc="Shape of the matrix.")
