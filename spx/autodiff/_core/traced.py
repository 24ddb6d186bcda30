"""The sparse array whose values are traced."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.sparse import issparse

from ..._arrays.base import own
from ..._kernels.devices import ones
from ..._ops.core.axes import broadcast_shapes
from ..._ops.core.convert import entries
from ..._ops.core.dense import as_dense, plain_view
from ..._ops.core.dispatch import FOREIGN
from ..._ops.core.operand import is_sparse, native
from ..._ops.elementwise.ufuncs import keeps_zero
from ..._ops.matmul import contract
from ..._ops.reduce.sums import reduced_axes, reduced_shape
from .._rules import plans
from .._rules.plans import Operand
from .frameworks import FRAMEWORKS, PLAIN, Framework, cast, framework_of, namespace, permute, reshape, spec_of, together

_MOVES = [
    "reshape",
    "transpose",
    "tocsr",
    "tocsc",
    "tocoo",
    "asformat",
    "update_layout",
    "sort_indices",
    "diagonal",
    "__getitem__",
]
_UFUNCS = [
    "sin",
    "tan",
    "arcsin",
    "arctan",
    "sinh",
    "tanh",
    "arcsinh",
    "arctanh",
    "expm1",
    "log1p",
    "sqrt",
    "square",
    "sign",
    "deg2rad",
    "rad2deg",
]
_OPERATORS = {np.add: "add", np.subtract: "sub", np.multiply: "mul", np.divide: "truediv", np.matmul: "matmul"}


def is_any_sparse(x: Any) -> bool:
    return isinstance(x, TracedArray) or is_sparse(x) or issparse(x)


def operand(x: Any, beside: Any = None) -> Any:
    """An `Operand` for a sparse array, and otherwise an array or a scalar. A list goes `beside` a sparse array."""
    if is_any_sparse(x):
        x = TracedArray.of(x)
        return plans.ready(Operand(x.pattern, x.data))
    return x if hasattr(x, "shape") or np.isscalar(x) else as_dense(x, getattr(beside, "pattern", beside))


def wrapped(result: Any) -> Any:
    return TracedArray(*result) if isinstance(result, Operand) else result


def _move(name: str) -> Callable[..., Any]:
    def method(self: TracedArray, *args: Any, **options: Any) -> Any:
        if name == "sort_indices" and self.format != "bcoo":
            raise NotImplementedError("a traced array cannot change in place: use coalesce()")
        return wrapped(plans.moved(lambda A: getattr(A, name)(*args, **options), operand(self)))

    method.__name__, method.__doc__ = name, f"As the `{name}` of a concrete array, after duplicates have added up."
    return method


def _ufunc(name: str) -> Callable[..., Any]:
    def method(self: TracedArray) -> Any:
        return self._map(lambda data: getattr(namespace(data), name)(data))

    method.__name__, method.__doc__ = name, f"Elementwise `numpy.{name}`."
    return method


class TracedArray:
    """A sparse array whose values are being differentiated or batched, or belong to torch or JAX.

    ``A.with_data(values)`` makes one. It offers the operations that have rules, and refuses any other.
    No entry is dropped for being zero.

    Attributes
    ----------
    pattern : sparse array
        A concrete array with the same indices. Its values mean nothing.
    data : traced array
    """

    __array_priority__ = 1000
    __hash__ = None  # type: ignore[assignment]

    def __init__(self, pattern: Any, data: Any) -> None:
        self.pattern, self.data = pattern, data

    @classmethod
    def of(cls, A: Any) -> TracedArray:
        """Any sparse array, as a constant."""
        if isinstance(A, cls):
            return A
        if getattr(A, "format", None) == "bcoo":
            return cls(A, A.data)
        A = native(own(A))
        return cls(A, entries(A))

    def __getattr__(self, name: str) -> Any:
        if name in [
            "shape",
            "ndim",
            "format",
            "nnz",
            "nse",
            "indices",
            "indptr",
            "coords",
            "row",
            "col",
            "n_batch",
            "n_sparse",
            "n_dense",
            "device",
        ]:
            return getattr(self.pattern, name)
        raise AttributeError(f"{name} has no differentiation rule, so a sparse array with traced values lacks it")

    def __repr__(self) -> str:
        return f"<TracedArray in {self.format} format, of shape {self.shape}, with values {type(self.data).__name__}>"

    def __array__(self, *args: Any, **options: Any) -> Any:
        raise TypeError("this function has no differentiation rule: it would turn a traced sparse array into NumPy's")

    def __bool__(self) -> bool:
        raise TypeError("a traced sparse array has no truth value")

    def _refuse_comparison(self, other: Any) -> Any:
        raise TypeError("comparisons have no differentiation rule: compare the values in `data`")

    __eq__ = __ne__ = __lt__ = __le__ = __gt__ = __ge__ = _refuse_comparison

    @property
    def dtype(self) -> np.dtype:
        """NumPy's name for the dtype of the values."""
        return spec_of(self.data).dtype

    def with_data(self, values: Any) -> Any:
        """Return an array with this pattern and other values: a concrete one if they are concrete."""
        if framework_of(values) is PLAIN:
            return self.pattern.with_data(values)
        if values.shape == self.data.shape:
            return TracedArray(self.pattern, values)
        blank = np.broadcast_to(np.zeros((), np.float32, like=self.pattern.data), tuple(values.shape))
        return TracedArray(self.pattern.with_data(blank), values)

    def coalesce(self) -> TracedArray:
        """Return this array with its entries in order and its duplicates added up."""
        return wrapped(plans.merged(operand(self)))

    def toarray(self) -> Any:
        """Return the dense array."""
        return plans.total(operand(self), range(self.ndim))

    todense = toarray

    def sum(self, axis: Any = None, *, keepdims: bool = False, exclude: bool = False) -> Any:
        """Return the dense sum over the given axes."""
        axes = reduced_axes(self.pattern, axis, exclude)
        result = plans.total(operand(self), [k for k in range(self.ndim) if k not in axes])
        return reshape(result, reduced_shape(self.pattern, axes, keepdims))

    def mean(self, axis: Any = None, *, keepdims: bool = False, exclude: bool = False) -> Any:
        """Return the dense mean over the given axes."""
        count = math.prod(self.shape[k] for k in reduced_axes(self.pattern, axis, exclude))
        return self.sum(axis, keepdims=keepdims, exclude=exclude) / count

    def var(self, axis: Any = None, *, ddof: float = 0, keepdims: bool = False) -> Any:
        """Return the dense variance over the given axes."""
        A, means = plans.merged(operand(self)), self.mean(axis, keepdims=True)
        count = math.prod(self.shape[k] for k in reduced_axes(self.pattern, axis))
        unstored = cast(count - plain_view(plans.ones(A.pattern).sum(axis, float, keepdims=True)), self.dtype).real
        distances = TracedArray(A.pattern, A.data - plans.values_at(means, A.pattern))
        squares = TracedArray(A.pattern, (distances.data * distances.data.conj()).real).sum(axis, keepdims=True)
        squares = squares + operator.mul(*together((means * means.conj()).real, unstored))
        return reshape(squares, reduced_shape(self.pattern, reduced_axes(self.pattern, axis), keepdims)) / (
            count - ddof
        )

    def std(self, axis: Any = None, *, ddof: float = 0, keepdims: bool = False) -> Any:
        """Return the dense standard deviation over the given axes."""
        return self.var(axis, ddof=ddof, keepdims=keepdims) ** 0.5

    @property
    def T(self) -> TracedArray:
        """The transpose."""
        return self.transpose() if self.format == "bcoo" else TracedArray(self.pattern.T, self.data)

    @property
    def mT(self) -> TracedArray:
        """The transpose of the last two axes."""
        return self.T if self.ndim == 2 else self.transpose((*range(self.ndim - 2), -1, -2))

    real = property(lambda self: TracedArray(self.pattern, self.data.real), doc="The real part.")
    imag = property(lambda self: TracedArray(self.pattern, self.data.imag), doc="The imaginary part.")

    def conj(self) -> TracedArray:
        """Return the complex conjugate."""
        return TracedArray(self.pattern, self.data.conj())

    def astype(self, dtype: Any) -> TracedArray:
        """Cast the values to another float or complex dtype."""
        if np.dtype(dtype).kind not in "fc":
            raise TypeError(f"a cast to {np.dtype(dtype)} has no differentiation rule")
        return TracedArray(self.pattern, cast(self.data, np.dtype(dtype)))

    def _map(self, function: Callable[[Any], Any]) -> TracedArray:
        """A function that maps zero to zero. Padding is passed over: its derivative may be infinite at zero."""
        A = plans.merged(operand(self))
        if self.format != "bcoo":
            return TracedArray(A.pattern, function(A.data))
        C = plans.moved(lambda B: B.tocoo(), A)
        return TracedArray(A.pattern, plans.values_at(Operand(C.pattern, function(C.data)), A.pattern))

    def power(self, exponent: float) -> TracedArray:
        """Raise each element to a positive constant."""
        if not (np.isscalar(exponent) and np.real(exponent) > 0):
            raise NotImplementedError("only a positive constant power keeps a traced sparse array sparse")
        return self._map(lambda data: data**exponent)

    def __pow__(self, exponent: float) -> TracedArray:
        if self.pattern._is_matrix:
            raise NotImplementedError("the matrix power has no differentiation rule: write out the products")
        return self.power(exponent)

    def __abs__(self) -> TracedArray:
        return self._map(abs)

    def __neg__(self) -> TracedArray:
        return TracedArray(self.pattern, -self.data)

    def _elementwise(self, function: Callable[[Any, Any], Any], other: Any, reflected: bool) -> Any:
        """+, -, * or /. The result's pattern is the one that the concrete operation gives for ones."""
        A, B, step = operand(self), operand(other, self), -1 if reflected else 1
        scaling = function in (operator.mul, operator.truediv)
        if function is operator.truediv and (reflected or isinstance(B, Operand)):
            raise NotImplementedError("division by a sparse array has no differentiation rule")
        if isinstance(B, Operand):
            first, second = (plans.ones(x.pattern) for x in (A, B)[::step])
            P = first.multiply(second) if scaling else first + second
            values = [plans.values_at(x, P) for x in (A, B)]
        elif not scaling:
            if np.isscalar(B) and B == 0:
                return -self if reflected and function is operator.sub else self
            return function(*together(self.toarray(), B)[::step])
        elif np.ndim(B) == 0 if np.isscalar(B) else not B.shape:
            return TracedArray(A.pattern, function(*together(A.data, B)))
        else:
            A = A if broadcast_shapes(self.shape, tuple(B.shape)) == self.shape else _stretched(A, B.shape)
            P, values = A.pattern, [A.data, plans.values_at(B, A.pattern)]
            if function is operator.truediv and self.format == "bcoo":  # padding must not divide by zero
                values[1] = operator.add(*together(values[1], plans.values_at(ones((), bool, like=P.data), P) == 0))
        return TracedArray(P, function(*together(*values)[::step]))

    def _matmul(self, other: Any, reflected: bool) -> Any:
        A, B = (operand(self), operand(other, self))[:: -1 if reflected else 1]
        a, b = (x.pattern if isinstance(x, Operand) else x for x in (A, B))
        if not (getattr(a, "shape", ()) and getattr(b, "shape", ())):
            raise ValueError("Scalar operands are not allowed, use '*' instead")
        contracted, paired, axes, shape = contract.matmul_axes(tuple(a.shape), tuple(b.shape))
        if not (isinstance(A, Operand) and isinstance(B, Operand) and shape):
            return reshape(permute(plans.dot_general(A, B, contracted, paired), axes), shape)
        P = plans.ones(a) @ plans.ones(b)
        if max(a.ndim, b.ndim) <= 2:
            return wrapped(plans.dot_general(A, B, contracted, paired, P))
        C = wrapped(plans.dot_general(A, B, contracted, paired)).transpose(axes).reshape(shape)
        return TracedArray(P, plans.values_at(operand(C), P))

    def multiply(self, other: Any) -> Any:
        """Elementwise product with a scalar, dense or sparse operand."""
        return self._elementwise(operator.mul, other, False)

    def __mul__(self, other: Any) -> Any:
        return self @ other if self.pattern._is_matrix and getattr(other, "shape", ()) else self.multiply(other)

    def __rmul__(self, other: Any) -> Any:
        if self.pattern._is_matrix and getattr(other, "shape", ()):
            return self._matmul(other, True)
        return self._elementwise(operator.mul, other, True)

    def __add__(self, other: Any) -> Any:
        return self._elementwise(operator.add, other, False)

    def __radd__(self, other: Any) -> Any:
        return self._elementwise(operator.add, other, True)

    def __sub__(self, other: Any) -> Any:
        return self._elementwise(operator.sub, other, False)

    def __rsub__(self, other: Any) -> Any:
        return self._elementwise(operator.sub, other, True)

    def __truediv__(self, other: Any) -> Any:
        return self._elementwise(operator.truediv, other, False)

    def __rtruediv__(self, other: Any) -> Any:
        return self._elementwise(operator.truediv, other, True)

    def __matmul__(self, other: Any) -> Any:
        return self._matmul(other, False)

    def __rmatmul__(self, other: Any) -> Any:
        return self._matmul(other, True)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        return apply_ufunc(ufunc, method, inputs, options)

    def __array_function__(self, function: Any, types: Any, args: Any, options: Any) -> Any:
        if function.__name__ in ("sum", "mean", "transpose", "reshape") and args[0] is self:
            return getattr(self, function.__name__)(*args[1:], **options)
        raise NotImplementedError(f"numpy.{function.__name__} has no differentiation rule for sparse arrays")


for _name in _MOVES:
    setattr(TracedArray, _name, _move(_name))
for _name in _UFUNCS:
    setattr(TracedArray, _name, _ufunc(_name))


def _stretched(A: Operand, shape: Any) -> Operand:
    blank = np.broadcast_to(ones((), np.float32, like=A.pattern.data), tuple(shape))
    P = plans.ones(plans.merged(A).pattern).multiply(blank)
    P = P if is_sparse(P) else A.pattern._family["coo"](P)
    return Operand(P, plans.values_at(A, P))


def apply_ufunc(ufunc: np.ufunc, method: str, inputs: Any, options: Any) -> Any:
    """A ufunc of which at least one operand is sparse, and one is traced."""
    if method == "__call__" and not options:
        reflected = not is_any_sparse(inputs[0])
        A, other = TracedArray.of(inputs[reflected]), inputs[reflected - 1]
        if ufunc is np.matmul:
            return A._matmul(other, reflected)
        if ufunc in _OPERATORS:
            return A._elementwise(getattr(operator, _OPERATORS[ufunc]), other, reflected)
        if ufunc is np.power and not reflected:
            return A.power(other)
        if ufunc.nin == 1 and keeps_zero(ufunc, np.zeros((), A.dtype)):
            name = {"absolute": "abs", "conjugate": "conj"}.get(ufunc.__name__, ufunc.__name__)
            return A._map(lambda data: getattr(namespace(data), name)(data))
        if ufunc in (np.maximum, np.minimum) and np.isscalar(other) and keeps_zero(ufunc, 0, other):
            return A._map(lambda x: getattr(namespace(x), ufunc.__name__)(x, namespace(x).full_like(x, other)))
    raise NotImplementedError(f"{ufunc.__name__}, called in this way, has no differentiation rule for sparse arrays")


def register(framework: Framework) -> None:
    """From now on, let this framework's arrays meet spx's."""
    FRAMEWORKS.append(framework)
    FOREIGN[framework.kind] = TracedArray.of


FOREIGN[TracedArray] = TracedArray.of
