"""The dense array of spx's own transformations, which stands in for NumPy's."""

from __future__ import annotations

import math
import operator
import weakref
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, ClassVar, NoReturn, Self

import numpy as np
from numpy.typing import DTypeLike

from ..._kernels import Buffer
from .frameworks import Array, Spec, shape_of
from .traced import apply_ufunc, is_any_sparse

if TYPE_CHECKING:
    from .traces import Trace

    _StandIn = Any  # a checker lets it pass for NumPy's array, as it does when the program runs
else:
    _StandIn = object


@dataclass(eq=False)
class View:
    """How a tracer would lie in memory if it were NumPy's array: it is `step(parent)`, or `step()` if it is no view."""

    step: Callable[..., Array]
    parent: View | None = None
    family: list[weakref.ref[Tracer]] = field(default_factory=list)  # all the tracers that may share that memory


def _operator(ufunc: np.ufunc, reflected: bool = False) -> Callable[..., Any]:
    def method(self: Tracer, *other: object) -> Array:
        operands = (*other, self) if reflected else (self, *other)
        is_product = ufunc is np.multiply and all(map(shape_of, operands))
        if (is_product and any(map(_is_matrix, operands))) or (ufunc is np.power and _is_matrix(operands[0])):
            raise TypeError(
                "* and ** mean matrix products for a numpy.matrix, which the sparse matrix classes also give: "
                "write @, np.multiply or np.power, or use arrays"
            )
        return self.__array_ufunc__(ufunc, "__call__", *operands)

    return method


def _in_place(ufunc: np.ufunc) -> Callable[..., Any]:
    def method(self: Tracer, other: object) -> Array:
        # A scalar never changes, and a product with a sparse array is sparse: Python then binds a new object.
        if not self.shape or (is_any_sparse(other) and ufunc not in (np.add, np.subtract)):
            return NotImplemented
        return self._take(ufunc, _operator(ufunc)(self, other))

    return method


def _method(function: Any) -> Callable[..., Any]:
    return lambda self, *args, **options: function(self, *args, **options)


def refuse_masked(*values: object) -> None:
    if any(isinstance(x, np.ma.MaskedArray) for x in values):
        raise TypeError("spx.autodiff has no rules for masked arrays: pass x.filled(0), or use np.where")


def _is_matrix(x: object) -> bool:
    return isinstance(x, np.matrix) or (isinstance(x, Tracer) and x.is_matrix)


class Tracer(_StandIn):
    """A dense array under a transformation. It knows the NumPy functions in `known`, and refuses any other."""

    known: ClassVar[dict[object, Callable[..., Any]]] = {}
    __array_priority__ = 2000
    __hash__ = None  # type: ignore[assignment]
    lies: View | None = None  # None until a view is taken or it is written to
    is_matrix = False  # whether it would be a `numpy.matrix` untraced

    def __init__(self, trace: Trace, spec: Spec) -> None:
        self.trace, self.shape, self.dtype, self.ndim = trace, spec.shape, spec.dtype, spec.ndim

    def __repr__(self) -> str:
        return f"<{type(self).__name__} of dtype {self.dtype} and shape {self.shape}>"

    def concrete(self) -> Buffer:
        raise TypeError("this needs one concrete value, but the array is batched by vmap or is a tangent")

    def detached(self) -> Self:
        """The same value, which no write to this tracer or to its views will change."""
        twin = object.__new__(type(self))
        twin.__dict__.update(vars(self), lies=None, is_matrix=False)
        return twin

    def become(self, value: Any) -> None:
        """Stand for another value from now on. What was computed from the old one is not affected."""
        self.__class__, self.__dict__ = type(value), vars(value) | {"lies": self.lies, "is_matrix": self.is_matrix}

    def _refuse_conversion(self, *args: object, **options: object) -> NoReturn:
        raise TypeError(
            "a traced array cannot become a plain one, which would lose its derivative: use spx's arrays, "
            "A.with_data(values), and the functions that spx.autodiff knows or offers, such as its softmax"
        )

    __array__ = __float__ = __complex__ = __int__ = __reduce_ex__ = _refuse_conversion

    def __bool__(self) -> bool:
        return bool(self.concrete())

    def __len__(self) -> int:
        if not self.shape:
            raise TypeError("len() of unsized object")
        return self.shape[0]

    def __iter__(self) -> Iterator[Any]:
        return (self[k] for k in range(len(self)))

    def _call(self, function: Callable[..., object], args: Sequence[object], options: Mapping[str, object]) -> Any:
        if function not in self.known:
            raise NotImplementedError(
                f"spx.autodiff has no rule for {function.__name__}: define a Primitive, or use torch or JAX"
            )
        refuse_masked(*args)
        if not any(map(_is_matrix, args)):
            return self.known[function](*args, **options)
        result = self.known[function](*(np.asarray(x) if isinstance(x, np.matrix) else x for x in args), **options)
        if isinstance(result, Tracer) and result.ndim == 2:
            result.is_matrix = True
        return result

    def _take(self, ufunc: np.ufunc, result: Array) -> Self:
        """Serve as a ufunc's `out`."""
        if not np.can_cast(result.dtype, self.dtype, "same_kind"):
            raise TypeError(f"cannot write {ufunc.__name__}'s result of dtype {result.dtype} to one of {self.dtype}")
        if np.broadcast_shapes(result.shape, self.shape) != self.shape:
            raise ValueError(f"cannot write {ufunc.__name__}'s result of shape {result.shape} to one of {self.shape}")
        self[...] = result
        return self

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        if list(options) == ["out"] and isinstance(out := options["out"][0], Tracer):
            return out._take(ufunc, getattr(ufunc, method)(*inputs))
        if any(map(is_any_sparse, inputs)):
            return apply_ufunc(ufunc, method, inputs, options)
        if method != "__call__" or options:
            raise NotImplementedError(f"spx.autodiff has no rule for {ufunc.__name__}.{method} with {list(options)}")
        return self._call(ufunc, [np.asarray(x) if isinstance(x, list | tuple) else x for x in inputs], {})

    def __array_function__(self, function: Callable[..., Any], types: object, args: Any, options: Any) -> Any:
        return self._call(function, args, options)

    def __getitem__(self, key: object) -> Any:
        return self._call(operator.getitem, (self, key), {})

    def __setitem__(self, key: object, value: object) -> None:
        self._call(operator.setitem, (self, key, value), {})

    def reshape(self, *shape: Any) -> Any:
        return np.reshape(self, shape[0] if len(shape) == 1 else shape)

    def transpose(self, *axes: Any) -> Any:
        return np.transpose(self, axes[0] if len(axes) == 1 else axes or None)

    def astype(self, dtype: DTypeLike, *, copy: bool = True) -> Any:
        return self._call(np.astype, (self, dtype), {"copy": copy})

    def copy(self, order: Any = "C") -> Any:
        return np.copy(self, order)

    def __deepcopy__(self, memo: object = None) -> Any:
        return np.copy(self)

    def conj(self) -> Any:
        return np.conjugate(self) if self.dtype.kind == "c" else self

    def toarray(self) -> Array:
        """Under `vmap`, an element of a batch of sparse arrays as a dense one."""
        return self._call(Tracer.toarray, (self,), {})

    todense, conjugate, __copy__ = toarray, conj, __deepcopy__
    T, real, imag = (property(_method(function)) for function in (np.transpose, np.real, np.imag))
    size, mT = property(lambda self: math.prod(self.shape)), property(lambda self: self.swapaxes(-1, -2))
    sum, mean, var, std, max, min = map(_method, (np.sum, np.mean, np.var, np.std, np.max, np.min))
    dot, clip, ravel, squeeze, swapaxes = map(_method, (np.dot, np.clip, np.ravel, np.squeeze, np.swapaxes))
    __neg__, __pos__, __abs__ = map(_operator, (np.negative, np.positive, np.absolute))
    __eq__, __ne__, __lt__, __le__ = map(_operator, (np.equal, np.not_equal, np.less, np.less_equal))
    __gt__, __ge__ = map(_operator, (np.greater, np.greater_equal))
    _ARITHMETIC = np.add, np.subtract, np.multiply, np.divide, np.power, np.matmul
    __add__, __sub__, __mul__, __truediv__, __pow__, __matmul__ = map(_operator, _ARITHMETIC)
    __radd__, __rsub__, __rmul__, __rtruediv__, __rpow__, __rmatmul__ = (_operator(f, True) for f in _ARITHMETIC)
    __iadd__, __isub__, __imul__, __itruediv__, __ipow__, __imatmul__ = map(_in_place, _ARITHMETIC)
