"""BSR, DIA, DOK and LIL: scipy's storage and scipy's code wherever the result keeps the format.

Everything else (reductions, broadcasting, dense operands, ufuncs) goes through spx's CSR.
"""

from collections.abc import Callable
from functools import cache
from typing import Self, TypeVar

import numpy as np
import scipy.sparse
from numpy.typing import DTypeLike

from ..._kernels import Buffer
from ..._ops.core.canonical import order_of, ready_in_order
from ..._ops.core.dense import is_scalar
from ..._ops.core.dtypes import loop_for, promote, quotient_dtype, scalar_type
from ..._ops.core.operand import Result, Sparse
from ..._ops.elementwise.binary import scaled_dtype
from ..._ops.elementwise.mixed import on_pattern
from ..base import ScipySparse, own
from .conversions import Conversions
from .native import Native
from .operators import Operators
from .reductions import Reductions
from .ufunc_methods import ZERO_KEEPING_UFUNCS

Method = TypeVar("Method", bound=Callable[..., object])

_UFUNCS = {ufunc.__name__: ufunc for ufunc in ZERO_KEEPING_UFUNCS} | {"__round__": np.rint}
_NON_LINEAR = ("__abs__", "power", *_UFUNCS)  # scipy sorts and merges their operand
_AS_STORED = ("copy", "tocoo", "nonzero")  # these keep padding
_BORROWED = (
    "__abs__", "__neg__", "conjugate", "diagonal", "getcol", "getrow", "getrowview", "reshape", "toarray", "tobsr",
    "tocsc", "tocsr", "todia", "todok", "tolil", "transpose", *_UFUNCS, *_AS_STORED,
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


def _is_sparse(value: object) -> bool:
    return not isinstance(value, _DENSE) and scipy.sparse.issparse(value)  # the second test is the slow one


def plain_key(key: object) -> object:
    """An index with pandas' masks and their kin as NumPy arrays, which are all that scipy's code reads."""
    if type(key) is tuple:
        names_a_cell = len(key) == 2 and type(key[0]) is type(key[1]) is int
        return key if names_a_cell else tuple(map(plain_key, key))
    return np.asarray(key) if hasattr(key, "__array__") and not isinstance(key, _DENSE) else key


@cache
def _by_scipy(cls: type, name: str) -> Callable[..., Result]:
    """scipy's method, with its sparse results in the operand's family."""
    method, ufunc = getattr(cls, name), _UFUNCS.get(name)
    non_linear, as_stored = name in _NON_LINEAR, name in _AS_STORED

    def wrapper(self: "Inherited", *args: object, **options: object) -> Result:
        source = self._merged() if non_linear else self._readable(as_stored)
        if ufunc and source.dtype.char in ("?" if name == "__round__" else "?bB"):  # NumPy would give float16
            source = source.astype(loop_for(ufunc, source.dtype)[0], copy=False)
        result = method(source, *args, **options)
        if result is source:
            return self
        return self._handed_back(result) if _is_sparse(result) else result

    wrapper.__name__, wrapper.__doc__ = name, method.__doc__ or getattr(Native, name, wrapper).__doc__
    return wrapper


class Inherited(Operators, Reductions):
    def __init_subclass__(cls, **options: type) -> None:
        super().__init_subclass__(**options)
        if "_plain" in cls.__dict__:
            for name in _BORROWED:
                if getattr(getattr(cls, name, None), "__module__", "").startswith("scipy."):
                    setattr(cls, name, _by_scipy(cls._scipy_class, name))

    def _readable(self, as_stored: bool = False) -> Sparse:
        """This array, checked, in a state on which scipy's linear operations neither crash nor err."""
        return self

    def _merged(self) -> Sparse:
        """As `_readable`, for a non-linear operation: scipy must find nothing to sort in place."""
        return self._readable()

    def _ready_for(self, dtype: np.dtype) -> Sparse:
        """As `_readable`, for an operation that casts the entries one by one to `dtype`."""
        return self._readable()

    def _handed_back(self, result: ScipySparse) -> Sparse:
        if self._calls_init:
            return self._reconstructed(self._adopt(result))
        result = self._adopt(result)
        self._finalize(result)
        return result

    def _scipys(self, name: str, *args: object) -> Result:
        """scipy's method of that name, with whatever guards the format needs."""
        return self._call_scipy(name, *args)

    def _call_scipy(self, name: str, *args: object) -> Result:
        operands = [self._checked_operand(own(arg)) if _is_sparse(arg) else arg for arg in args]
        return _by_scipy(self._scipy_class, name)(self, *operands)

    def _checked_operand(self, other: Sparse) -> Sparse:
        if isinstance(other, Inherited):
            return other._ready_for(promote(self.dtype, other.dtype))
        order_of(other)
        return ready_in_order(other, promote(self.dtype, other.dtype))

    def _keeps_format(self, other: object, formats: tuple[str, ...]) -> bool:
        """Whether scipy gives this format for an elementwise operation with `other`."""
        if self._format not in formats or not _is_sparse(other):
            return False
        partner: ScipySparse = other
        return partner.shape == self._shape and (self._format != "dia" or partner.format == "dia")

    def _by_method(self, ufunc: np.ufunc, inputs: tuple[Result, ...]) -> Result:
        if ufunc in _UNARY:
            return getattr(self, _UNARY[ufunc])()
        if ufunc is np.negative and self.dtype != bool:
            return -self
        if ufunc not in _BINARY:
            return NotImplemented
        reflected = inputs[0] is not self
        other = inputs[not reflected]
        if ufunc in (np.add, np.subtract) and not _is_sparse(other):
            return NotImplemented
        return getattr(self, f"__{'r' * reflected}{_BINARY[ufunc]}__")(other)

    def _extreme(self, ufunc: np.ufunc, other: object) -> Result:
        result = super()._extreme(ufunc, other)
        return result.asformat(self._format) if is_scalar(other) and ufunc(0, other) else result

    def __getitem__(self, key: object) -> Result:
        result = self._scipy_class.__getitem__(self, plain_key(key))
        return self._handed_back(result) if _is_sparse(result) else result

    def __add__(self, other: object) -> Result:
        if self._keeps_format(other, ("bsr", "dia", "dok")) or (self._format == "dok" and is_scalar(other)):
            return self._scipys("__add__", other)
        return super().__add__(other)

    def __radd__(self, other: object) -> Result:
        return self._adopt(other) + self if _is_sparse(other) else self.__add__(other)

    def __sub__(self, other: object) -> Result:
        return self._scipys("__sub__", other) if self._keeps_format(other, ("bsr", "dia")) else super().__sub__(other)

    def __rsub__(self, other: object) -> Result:
        return self._adopt(other).__sub__(self) if _is_sparse(other) else super().__rsub__(other)

    def _scales_in_format(self, other: Result) -> bool:
        """Whether `other` is a dense factor by which scipy scales BSR or DIA without converting to CSR."""
        if self._format not in ("bsr", "dia") or type(other) is not np.ndarray or other.dtype.kind not in "biufc":
            return False
        m, n = self._shape
        return min(m, n) > 1 and other.shape in ((n,), (1, n), (m, 1), (m, n))

    def _scaled(self, ufunc: np.ufunc, X: Buffer, dtype: np.dtype) -> Sparse:
        """ufunc(A, X) at the entries, in their order."""
        result = on_pattern(ufunc, self.tocoo(), X, (dtype,) * 3)
        result.has_canonical_format = False
        return result

    @documented_as(Operators.multiply)
    def multiply(self, other: Result) -> Result:
        if self._scales_in_format(other):
            return self._scaled(np.multiply, other, scaled_dtype(np.multiply, self.dtype, other))
        if not (is_scalar(other) or self._keeps_format(other, ("bsr", "dia"))):
            product = super().multiply(other)
            is_one_number = getattr(other, "shape", None) == (1, 1) != self._shape
            return self._in_own_format(product) if is_one_number and self._format in ("bsr", "dia") else product
        if self._misleads_scipy(other):
            return self._in_own_format(super().multiply(other))
        return self._scipys("multiply", other)

    def _misleads_scipy(self, factor: object) -> bool:
        """Whether scipy's elementwise product would differ from NumPy's."""
        return False

    def _in_own_format(self, result: Sparse) -> Sparse:
        return result.asformat(self._format)

    def __truediv__(self, other: Result) -> Result:
        if self._scales_in_format(other):
            return self._scaled(np.divide, other, scaled_dtype(np.divide, self.dtype, other))
        if not is_scalar(other):
            return super().__truediv__(other)
        if other == 0 or (self._format in ("dok", "lil") and self.dtype.kind not in "fc"):
            return self._in_own_format(super().__truediv__(other))
        if self._format in ("dok", "lil"):
            return self._scipys("__truediv__", other)
        result = self.astype(loop_for(np.divide, quotient_dtype(self.dtype), scalar_type(other))[2])
        result.data /= other
        return result

    def _overwrite(self, result: Sparse) -> Self:
        """Take on a result, as LIL or DOK. The dtype widens where scipy would truncate the values."""
        if result.shape != self.shape:
            raise ValueError(f"a result of shape {result.shape} does not fit in place of shape {self.shape}")
        if np.can_cast(result.dtype, self.dtype, "same_kind"):
            result = result.astype(self.dtype, copy=False)
        self._become(self._plain(result))
        return self

    def _scale_in_place(self, ufunc: np.ufunc, other: object) -> Self:
        if not is_scalar(other):
            return NotImplemented
        if self._format in ("dok", "lil"):
            return self._overwrite(self.multiply(other) if ufunc is np.multiply else self / other)
        source = self._readable() if np.isfinite(ufunc(1.0, other)) else self._merged()
        if source.data is not self.data:
            self._become(source)
        ufunc(self.data, other, out=self.data)
        return self

    def __imul__(self, other: object) -> Self:
        return self._scale_in_place(np.multiply, other)

    def __itruediv__(self, other: Result) -> Result:
        return self._scale_in_place(np.divide, other)

    @documented_as(Conversions.astype)
    def astype(self, dtype: DTypeLike, casting: str = "unsafe", copy: bool = True) -> Sparse:
        if self.dtype == dtype:
            return self.copy() if copy else self
        return self._scipys("astype", dtype, casting, copy)

    @documented_as(Native.power)
    def power(self, n: complex, dtype: DTypeLike | None = None) -> Sparse:
        if self._format in ("bsr", "dia") and is_scalar(n) and np.real(n) > 0:
            return self._scipys("power", n, dtype)
        return self.tocsr().power(n, dtype)

    def __matmul__(self, other: Result) -> Result:
        if type(other) is np.ndarray:
            keeps = self._format in ("bsr", "dia") and other.ndim in (1, 2)
        else:
            matrix = _is_sparse(other) and other.ndim == 2
            keeps = matrix and (self._format == "bsr" or self._format == other.format == "dia")
        return self._scipys("__matmul__", other) if keeps else super().__matmul__(other)

    def __rmatmul__(self, other: object) -> Result:
        return self._adopt(other).__matmul__(self) if _is_sparse(other) else super().__rmatmul__(other)

    @documented_as(Reductions.count_nonzero)
    def count_nonzero(self, axis: int | tuple[int, ...] | None = None) -> Result:
        if axis is not None:
            self._scipy_class((1, 1)).count_nonzero(0)  # refused where the installed scipy refuses it
        return super().count_nonzero(axis)

    @property
    def real(self) -> Sparse:
        """The real part."""
        return self._scipys("_real")

    @property
    def imag(self) -> Sparse:
        """The imaginary part."""
        return self._scipys("_imag")
