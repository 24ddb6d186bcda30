"""The sparse array whose values are traced."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, ClassVar, NoReturn, Self

import numpy as np
from numpy.typing import DTypeLike
from scipy.sparse import issparse

from ..._arrays.base import FORMATS, own
from ..._ops.core.convert import entries
from ..._ops.core.dense import as_dense, plain_view
from ..._ops.core.dispatch import FOREIGN, TRACED
from ..._ops.core.dtypes import supported
from ..._ops.core.operand import Sparse, is_sparse, native
from .._rules import plans, reductions
from .._rules.plans import Operand
from .frameworks import (
    FRAMEWORKS,
    PLAIN,
    Array,
    Framework,
    cast,
    concrete,
    copy,
    dtype_of,
    framework_of,
    is_number,
    namespace,
    shape_of,
)

_OF_THE_PATTERN = frozenset(
    "shape ndim size format nnz nse indices indptr coords row col n_batch n_sparse n_dense device "  # noqa: SIM905
    "has_sorted_indices has_canonical_format indices_sorted unique_indices getnnz".split()
)


def is_any_sparse(x: object) -> bool:
    return type(x) is not np.ndarray and (isinstance(x, TracedArray) or is_sparse(x) or issparse(x))


def operand(x: Any, beside: Any = None) -> Any:
    """An `Operand` for a sparse array, and otherwise an array or a scalar. A list goes `beside` a sparse array."""
    if not is_any_sparse(x):
        return plain_view(x) if hasattr(x, "shape") or is_number(x) else as_dense(x, getattr(beside, "pattern", beside))
    A = TracedArray.of(x)
    if shape_of(A.data) != A.pattern.data.shape:
        raise ValueError(f"the array needs values of shape {A.pattern.data.shape}, not {shape_of(A.data)}")
    return plans.ready(Operand(A.pattern, A.data))


def wrapped(result: Any) -> Any:
    """An `Operand` as the array that a user gets, which is concrete if its values are. Anything else as it is."""
    if not isinstance(result, Operand):
        return result
    return plans.filled(*result) if framework_of(result.data) is PLAIN else TracedArray(*result)


def _named(method: Callable[..., Any], name: str, summary: str) -> Callable[..., Any]:
    method.__name__, method.__doc__ = name, summary
    return method


def _move(name: str) -> Callable[..., Any]:
    def method(self: TracedArray, *args: object, **options: object) -> TracedArray | Array:
        return self._derived(plans.moved(operator.methodcaller(name, *args, **options), operand(self)))

    return _named(method, name, f"As the `{name}` of a concrete array.")


def _query(name: str) -> Callable[..., Any]:
    def method(self: TracedArray, *args: object, **options: object) -> object:
        return getattr(self._concrete(), name)(*map(_concrete, args), **options)

    return _named(method, name, f"The `{name}` of the current values, which has no derivative. Not under jit or vmap.")


def _concrete(x: Any) -> Any:
    return x._concrete() if isinstance(x, TracedArray) else concrete(x)


def _reduction(name: str, function: Callable[..., Any]) -> Callable[..., Any]:
    def method(self: TracedArray, *args: object, **options: object) -> TracedArray | Array:
        return self._dense_result(wrapped(function(name, operand(self), *args, **options)))

    return _named(method, name, f"As the `{name}` of a concrete array, without `out`.")


def _ufunc(ufunc: np.ufunc, reflected: bool = False) -> Callable[..., Any]:
    def method(self: TracedArray, *other: object) -> TracedArray | Array:
        return apply_ufunc(ufunc, "__call__", (*other, self) if reflected else (self, *other), {})

    return _named(method, ufunc.__name__, f"As `numpy.{ufunc.__name__}`.")


def _in_format(format: str) -> Callable[..., Any]:
    return _named(lambda self, copy=False: self.asformat(format, copy), f"to{format}", "See `asformat`.")


class TracedArray:
    """A sparse array whose values are being differentiated or batched, or belong to torch or JAX.

    ``A.with_data(values)`` makes one from traced values, as do the constructors. It has the methods of a concrete
    array that have a derivative, and gives the same values. No entry is dropped for being zero.

    Attributes
    ----------
    pattern : sparse array
        A concrete array with the same indices. Its values mean nothing.
    data : traced array

    Examples
    --------
    >>> import numpy as np, spx
    >>> from spx.autodiff import grad
    >>> def loss(values):
    ...     A = spx.csr_array((values, ([0, 1], [1, 0])))
    ...     print(A)
    ...     return (A @ A).trace()
    >>> grad(loss)(np.array([2.0, 5.0]))
    <TracedArray in csr format, of shape (2, 2), with values Dual>
    array([10.,  4.])
    """

    known: ClassVar[dict[object, Callable[..., Any]]] = {}
    """The rule for each NumPy function and ufunc that has one."""
    __array_priority__ = 1000
    __hash__ = None  # type: ignore[assignment]

    def __init__(self, pattern: Sparse, data: Array) -> None:
        self.pattern, self.data = pattern, data

    @classmethod
    def of(cls, A: Any) -> TracedArray:
        """Return any sparse array as a constant, on the buffers that it has now."""
        if isinstance(A, cls):
            return A
        A = own(A) if issparse(A) else A
        A = A if A._form.batched else native(A)
        data = A.data if A._form.batched else entries(A)
        return cls(plans.filled(A, data), data)

    @property
    def data(self) -> Array:
        """The stored values."""
        return self._values[0]

    @data.setter
    def data(self, values: Array) -> None:
        self._values = [values]  # views share the list, so that `*=` reaches them even in JAX, which cannot write

    def _derived(self, result: Operand | Array) -> Any:
        """A result, which is a view of this array if it has the very same values."""
        B = wrapped(result)
        if isinstance(B, TracedArray) and B.data is self.data:
            B._values = self._values
        return B

    def _dense_result(self, result: Any) -> Any:
        return framework_of(result).as_matrix(result) if self.pattern._is_matrix else result

    def _concrete(self) -> Sparse:
        return plans.filled(self.pattern, concrete(self.data))

    def __getattr__(self, name: str) -> Any:
        if name in _OF_THE_PATTERN:
            return getattr(self.pattern, name)
        raise AttributeError(f"{name} has no differentiation rule, so a sparse array with traced values lacks it")

    def __repr__(self) -> str:
        return f"<TracedArray in {self.format} format, of shape {self.shape}, with values {type(self.data).__name__}>"

    def __array__(self, *args: object, **options: object) -> NoReturn:
        raise TypeError("this function has no differentiation rule: it would turn a traced sparse array into NumPy's")

    def __iter__(self) -> Iterator[TracedArray | Array]:
        return (self[k] for k in range(self.shape[0]))

    @property
    def dtype(self) -> np.dtype:
        """NumPy's name for the dtype of the values."""
        return dtype_of(self.data)

    def with_data(self, values: Array) -> Any:
        """Return an array with this pattern and other values: a concrete one if they are concrete."""
        if framework_of(values) is PLAIN:
            return self.pattern.with_data(values)
        if (shape := shape_of(values)) == self.pattern.data.shape:
            return TracedArray(self.pattern, values)
        blank = np.broadcast_to(np.zeros((), np.float32, like=self.pattern.data), shape)
        return TracedArray(self.pattern.with_data(blank), values)

    def copy(self) -> TracedArray:
        """Return a copy that shares no buffer."""
        return TracedArray(self.pattern.copy(), copy(self.data))

    def astype(self, dtype: DTypeLike, casting: Any = "unsafe", copy: bool = True) -> TracedArray:
        """Cast the values, after duplicates have added up. Floats cannot become integers."""
        if supported(dtype) == self.dtype:
            return self.copy() if copy else self
        np.zeros(0, self.dtype).astype(dtype, casting=casting)  # NumPy's refusal of a lossy cast
        A = operand(self) if self.pattern._form.batched else plans.merged(operand(self))
        return TracedArray(A.pattern, checked_cast(A.data, dtype))

    def asformat(self, format: str | None, copy: bool = False) -> TracedArray:
        """Return this array as CSR, CSC or COO. CSR stands in for the formats that cannot hold traced values."""
        format = "csr" if format in FORMATS and format not in ("csc", "coo") else format
        if format in (None, self.format):
            return self.copy() if copy else self
        if format not in FORMATS:
            raise ValueError(f"Format {format} is unknown.")
        B = self._derived(plans.moved(operator.methodcaller(f"to{format}"), operand(self)))
        return B.copy() if copy else B

    def coalesce(self) -> TracedArray:
        """Return this array with its entries in order and its duplicates added up."""
        return self._derived(plans.merged(operand(self)))

    def sum_duplicates(self) -> None:
        """Sort the entries and add up duplicates, in place."""
        if self.pattern._form.batched:
            raise NotImplementedError("the sum_duplicates method drops zeros, and so their derivatives: use coalesce()")
        vars(self).update(vars(self.coalesce()))

    def sort_indices(self) -> TracedArray | None:
        """Sort the indices: in place for CSR and CSC, and in a copy for BCOO."""
        if self.pattern._form.batched:
            return _move("sort_indices")(self)
        vars(self).update(vars(self.sorted_indices()))
        return None

    def topk(self, k: int, axis: int = -1, *, explicit: bool = False) -> TracedArray:
        """Keep the k greatest elements of each row or column. Not under jit or vmap, as the values set the pattern."""
        P = self._concrete().topk(k, axis, explicit=explicit)
        return TracedArray(P, plans.values_at(operand(self), P))

    def toarray(self) -> Array:
        """Return the dense array."""
        return plans.to_dense(operand(self))

    def todense(self) -> Array:
        """Return the dense array."""
        return self._dense_result(self.toarray())

    def trace(self, offset: int = 0) -> Array:
        """Return the sum along a diagonal."""
        diagonal = plans.moved(lambda A: A.tocoo(), operand(self))
        on_it = np.flatnonzero(diagonal.pattern.col - diagonal.pattern.row == offset)
        return plans.gather(diagonal.data, on_it, 1, np.zeros_like(on_it)).reshape(())

    @property
    def T(self) -> TracedArray:
        """The transpose."""
        return self.transpose() if self.pattern._form.batched else self._derived(Operand(self.pattern.T, self.data))

    @property
    def mT(self) -> TracedArray:
        """The transpose of the last two axes."""
        return self.T if self.ndim == 2 else self.transpose((*range(self.ndim - 2), -1, -2))

    @property
    def real(self) -> TracedArray:
        """The real part. Its values are a view of this array's."""
        return self._derived(Operand(self.pattern, self.data.real if self.dtype.kind == "c" else self.data))

    @property
    def imag(self) -> TracedArray:
        """The imaginary part. Its values are a view of a complex array's."""
        return self.with_data(self.data.imag if self.dtype.kind == "c" else namespace(self.data).zeros_like(self.data))

    def conj(self, copy: bool = True) -> TracedArray:
        """Return the complex conjugate."""
        return _ufunc(np.conjugate)(self) if copy or self.dtype.kind == "c" else self

    def power(self, n: complex, dtype: DTypeLike | None = None) -> TracedArray:
        """Raise each element to a positive constant."""
        return _ufunc(np.power)(self if dtype is None else self.astype(dtype), n)

    def dot(self, other: object) -> TracedArray | Array:
        """Return the product, as `numpy.dot` does."""
        return self.known[np.dot](np.dot, self, other)

    def tensordot(self, other: object, axes: object = 2) -> TracedArray | Array:
        """Sum products over the given axes, as `numpy.tensordot` does."""
        return self.known[np.tensordot](np.tensordot, self, other, axes)

    def scale_rows(self, factors: Array) -> None:
        """Multiply each row by its factor, in place."""
        self._scale(operator.imul, plans.values_at(operand(factors, self).reshape((self.shape[0], 1)), self.pattern))

    def scale_columns(self, factors: Array) -> None:
        """Multiply each column by its factor, in place."""
        self._scale(operator.imul, plans.values_at(operand(factors, self).reshape((self.shape[1],)), self.pattern))

    def _scale(self, in_place: Callable[[Array, Array], Array], factors: Array) -> Self:
        is_ready = is_number(factors) or framework_of(factors) is not PLAIN
        scaled = in_place(self.data, factors if is_ready else framework_of(self.data).adopt(factors))
        if not np.can_cast(dtype_of(scaled), self.dtype, "same_kind"):  # JAX promotes where the others refuse
            raise TypeError(f"cannot scale values of {self.dtype} in place to {dtype_of(scaled)}: use astype first")
        self._values[0] = cast(scaled, self.dtype)
        return self

    def __imul__(self, other: Any) -> Self:
        return self._scale(operator.imul, other) if self._scales_in_place(other) else NotImplemented

    def __itruediv__(self, other: Any) -> Self:  # type: ignore[misc]
        return self._scale(operator.itruediv, other) if self._scales_in_place(other) else NotImplemented

    def _scales_in_place(self, other: object) -> bool:
        return not (self.pattern._form.batched or is_any_sparse(other) or shape_of(operand(other, self)))

    def __mul__(self, other: Any) -> TracedArray | Array:
        return self @ other if self.pattern._is_matrix and np.shape(other) else self.multiply(other)

    def __rmul__(self, other: Any) -> TracedArray | Array:
        is_product = self.pattern._is_matrix and np.shape(other)
        return apply_ufunc(np.matmul if is_product else np.multiply, "__call__", (other, self), {})

    def __pow__(self, n: complex) -> TracedArray:
        if self.pattern._is_matrix:
            raise NotImplementedError("the matrix power has no differentiation rule: write out the products")
        return self.power(n)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: object, **options: object) -> Any:
        return apply_ufunc(ufunc, method, inputs, options)

    def __array_function__(self, function: Callable[..., Any], types: object, args: Any, options: Any) -> Any:
        if function not in self.known:
            raise NotImplementedError(f"numpy.{function.__name__} has no differentiation rule for sparse arrays")
        return wrapped(self.known[function](function, *args, **options))

    __copy__, conjugate = copy, conj
    tocsr, tocsc, tocoo, tobsr, todia, todok, tolil = map(_in_format, FORMATS)
    reshape, transpose, diagonal, __getitem__ = map(_move, ("reshape", "transpose", "diagonal", "__getitem__"))
    sorted_indices, update_layout, getrow, getcol = map(_move, ("sorted_indices", "update_layout", "getrow", "getcol"))
    sum, mean = (_reduction(name, reductions.total) for name in ("sum", "mean"))
    var, std = (_reduction(name, reductions.spread) for name in ("var", "std"))
    max, min, nanmax, nanmin = (_reduction(name, reductions.extreme) for name in ("max", "min", "nanmax", "nanmin"))
    argmax, argmin, nonzero, count_nonzero = map(_query, ("argmax", "argmin", "nonzero", "count_nonzero"))
    any, all, __bool__, __len__ = map(_query, ("any", "all", "__bool__", "__len__"))
    __eq__, __ne__, __lt__, __le__, __gt__, __ge__ = (_query(f"__{n}__") for n in ("eq", "ne", "lt", "le", "gt", "ge"))
    sin, tan, arcsin, arctan = map(_ufunc, (np.sin, np.tan, np.arcsin, np.arctan))
    sinh, tanh, arcsinh, arctanh = map(_ufunc, (np.sinh, np.tanh, np.arcsinh, np.arctanh))
    rint, sign, floor, ceil, trunc = map(_ufunc, (np.rint, np.sign, np.floor, np.ceil, np.trunc))
    expm1, log1p, sqrt, square = map(_ufunc, (np.expm1, np.log1p, np.sqrt, np.square))
    deg2rad, rad2deg, __abs__, __neg__ = map(_ufunc, (np.deg2rad, np.rad2deg, np.absolute, np.negative))
    multiply, maximum, minimum = map(_ufunc, (np.multiply, np.maximum, np.minimum))
    __add__, __sub__, __truediv__, __matmul__ = map(_ufunc, (np.add, np.subtract, np.divide, np.matmul))
    __radd__, __rsub__, __rtruediv__, __rmatmul__ = (
        _ufunc(f, True) for f in (np.add, np.subtract, np.divide, np.matmul)
    )


def checked_cast(values: Array, dtype: DTypeLike) -> Array:
    if supported(dtype).kind not in "fc" and dtype_of(values).kind in "fc":
        raise TypeError(f"a cast to {np.dtype(dtype)} has no differentiation rule")
    return cast(values, supported(dtype))


def apply_ufunc(ufunc: np.ufunc, method: str, inputs: Sequence[object], options: Mapping[str, object]) -> Any:
    """A ufunc of which at least one operand is sparse, and one is traced."""
    if method != "__call__" or options or ufunc not in TracedArray.known:
        raise NotImplementedError(
            f"{ufunc.__name__}, called in this way, has no differentiation rule for sparse arrays"
        )
    first = TracedArray.of(next(filter(is_any_sparse, inputs)))
    result = wrapped(TracedArray.known[ufunc](ufunc, *(operand(x, first) for x in inputs)))
    return result if ufunc is np.matmul else first._dense_result(result)


def register(framework: Framework) -> None:
    """From now on, let this framework's arrays meet spx's."""
    FRAMEWORKS.append(framework)
    TRACED.add(framework.kind)
    FOREIGN[framework.kind] = TracedArray.of


TRACED.add(TracedArray)
FOREIGN[TracedArray] = TracedArray.of
