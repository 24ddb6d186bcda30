"""BSR, DIA, DOK and LIL: scipy's storage and scipy's code wherever the result keeps the format.

Everything else (reductions, broadcasting, dense operands, ufuncs) goes through spx's CSR.
"""

from collections.abc import Callable
from functools import cache
from typing import Any, ClassVar

import numpy as np
import scipy.sparse

from ..._ops.core.canonical import coalesced
from ..._ops.core.dense import is_scalar
from ..._ops.core.dtypes import loop_for, quotient_dtype, scalar_type
from ..base import Layout, scipy_class
from .operators import Operators
from .reductions import Reductions

_UFUNCS = "arcsin arcsinh arctan arctanh ceil deg2rad expm1 floor log1p rad2deg rint sign sin sinh sqrt tan tanh trunc"
_SCIPYS = [
    "__abs__", "__getitem__", "__neg__", "__round__", "conjugate", "diagonal", "getcol", "getrow", "getrowview",
    "nonzero", "reshape", "toarray", "tobsr", "tocsc", "tocsr", "todia", "todok", "tolil", "transpose",
    *_UFUNCS.split(),
]  # fmt: skip
_STRUCTURAL = ("copy", "tocoo")  # these keep duplicates
_DENSE = np.generic, np.ndarray


def _is_sparse(value: Any) -> bool:
    return not isinstance(value, _DENSE) and scipy.sparse.issparse(value)  # the second test is the slow one


@cache
def _by_scipy(cls: type, name: str) -> Callable[..., Any]:
    """scipy's method, with its sparse results in the operand's family."""
    method = getattr(cls, name)
    merge, rounds = name not in _STRUCTURAL, name == "__round__"
    ufunc = getattr(np, name) if name in _UFUNCS.split() else np.rint if rounds else None

    def wrapper(self: Any, *args: Any, **options: Any) -> Any:
        source = self._readable(merge)
        if ufunc and source.dtype.char in ("?" if rounds else "?bB"):  # NumPy would give float16
            source = source.astype(loop_for(ufunc, source.dtype)[0], copy=False)
        result = method(source, *args, **options)
        if result is source:
            return self
        if _is_sparse(result):
            result = self._adopt(result)
            result.__sparse_finalize__(self)
        return result

    wrapper.__name__, wrapper.__doc__ = name, method.__doc__
    return wrapper


def _checked(A: Any) -> Any:
    return A._readable() if isinstance(A, Inherited) else coalesced(A)


class Inherited(Operators, Reductions, Layout):
    _scipy_class: ClassVar[Any]

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        if cls.__module__ == "spx":
            cls._scipy_class = scipy_class(cls)
            for name in (*_SCIPYS, *_STRUCTURAL):
                if getattr(getattr(cls, name, None), "__module__", "").startswith("scipy."):
                    setattr(cls, name, _by_scipy(cls._scipy_class, name))

    def _readable(self, merge: bool = True) -> Any:
        """This array in a state that scipy's code can neither crash on nor feel the need to change."""
        return self

    def _scipys(self: Any, name: str, *args: Any) -> Any:
        checked = [_checked(self._adopt(arg)) if _is_sparse(arg) else arg for arg in args]
        return _by_scipy(self._scipy_class, name)(self, *checked)

    def _keeps_format(self: Any, other: Any, formats: tuple[str, ...]) -> bool:
        """Whether scipy gives this format for an elementwise operation with `other`."""
        if self.format not in formats or not scipy.sparse.issparse(other) or other.shape != self.shape:
            return False
        return self.format != "dia" or other.format == "dia"

    def __add__(self: Any, other: Any) -> Any:
        if self._keeps_format(other, ("bsr", "dia", "dok")) or (self.format == "dok" and is_scalar(other)):
            return self._scipys("__add__", other)
        return super().__add__(other)

    def __radd__(self: Any, other: Any) -> Any:
        return self._adopt(other) + self if scipy.sparse.issparse(other) else self.__add__(other)

    def __sub__(self: Any, other: Any) -> Any:
        return self._scipys("__sub__", other) if self._keeps_format(other, ("bsr", "dia")) else super().__sub__(other)

    def __rsub__(self: Any, other: Any) -> Any:
        return self._adopt(other) - self if scipy.sparse.issparse(other) else super().__rsub__(other)

    def multiply(self: Any, other: Any) -> Any:
        if not (is_scalar(other) or self._keeps_format(other, ("bsr", "dia"))):
            return super().multiply(other)
        if self._misleads_scipy(other):
            return super().multiply(other).asformat(self.format)
        return self._scipys("multiply", other)

    def _misleads_scipy(self, factor: Any) -> bool:
        """Whether scipy's elementwise product would differ from NumPy's."""
        return False

    def __truediv__(self: Any, other: Any) -> Any:
        if not is_scalar(other):
            return super().__truediv__(other)
        if other == 0 or (self.format in ("dok", "lil") and self.dtype.kind not in "fc"):
            return super().__truediv__(other).asformat(self.format)
        if self.format in ("dok", "lil"):
            return self._scipys("__truediv__", other)
        result = self.astype(loop_for(np.divide, quotient_dtype(self.dtype), scalar_type(other))[2])
        result.data /= other
        return result

    def _overwrite(self: Any, result: Any) -> Any:
        """Take on a result, as LIL or DOK. The dtype widens where scipy would truncate the values."""
        if result.shape != self.shape:
            raise ValueError(f"a result of shape {result.shape} does not fit in place of shape {self.shape}")
        if np.can_cast(result.dtype, self.dtype, "same_kind"):
            result = result.astype(self.dtype, copy=False)
        self._become(self._scipy_class(result))
        return self

    def _scale_in_place(self: Any, ufunc: np.ufunc, other: Any) -> Any:
        if not is_scalar(other):
            return NotImplemented
        if self.format in ("dok", "lil"):
            return self._overwrite(self * other if ufunc is np.multiply else self / other)
        self._become(self._readable())
        ufunc(self.data, other, out=self.data)
        return self

    def __imul__(self: Any, other: Any) -> Any:
        return self._scale_in_place(np.multiply, other)

    def __itruediv__(self: Any, other: Any) -> Any:
        return self._scale_in_place(np.divide, other)

    def astype(self: Any, dtype: Any, casting: str = "unsafe", copy: bool = True) -> Any:
        if self.dtype == dtype:
            return self.copy() if copy else self
        return self._scipys("astype", dtype, casting, copy)

    def power(self: Any, n: Any, dtype: Any = None) -> Any:
        if self.format in ("bsr", "dia") and is_scalar(n) and np.real(n) > 0:
            return self._scipys("power", n, dtype)
        return self.tocsr().power(n, dtype)

    def __matmul__(self: Any, other: Any) -> Any:
        if type(other) is np.ndarray:
            keeps = self.format in ("bsr", "dia") and other.ndim in (1, 2)
        else:
            matrix = scipy.sparse.issparse(other) and other.ndim == 2
            keeps = matrix and (self.format == "bsr" or self.format == other.format == "dia")
        return self._scipys("__matmul__", other) if keeps else super().__matmul__(other)

    def __rmatmul__(self: Any, other: Any) -> Any:
        return self._adopt(other) @ self if scipy.sparse.issparse(other) else super().__rmatmul__(other)

    def count_nonzero(self: Any, axis: Any = None) -> Any:
        if axis is not None:
            self._scipy_class((1, 1)).count_nonzero(0)  # refused where the installed scipy refuses it
        return super().count_nonzero(axis)

    @property
    def real(self: Any) -> Any:
        """The real part."""
        return self._scipys("_real")

    @property
    def imag(self: Any) -> Any:
        """The imaginary part."""
        return self._scipys("_imag")
