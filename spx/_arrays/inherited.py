"""BSR, DIA, DOK and LIL: scipy's storage and scipy's code wherever the result keeps the format.

Everything else (reductions, broadcasting, dense operands, ufuncs) goes through spx's CSR.
"""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
import scipy.sparse

from .._kernels import CANONICAL, Matrix, backend
from .._kernels.cpu.lists import from_lists
from .._ops.dtypes import loop_for, promote, quotient_dtype, scalar_type
from .._ops.operand import is_scalar
from .._ops.order import coalesced
from .layout import Layout, scipy_class
from .operators import ArraySemantics, Operators
from .reductions import Reductions

_UFUNCS = "arcsin arcsinh arctan arctanh ceil deg2rad expm1 floor log1p rad2deg rint sign sin sinh sqrt tan tanh trunc"
_SCIPYS = [
    "__abs__", "__getitem__", "__neg__", "__round__", "conjugate", "diagonal", "getcol", "getrow", "getrowview",
    "reshape", "toarray", "tobsr", "tocsc", "tocsr", "todia", "todok", "tolil", "transpose", *_UFUNCS.split(),
]  # fmt: skip
_STRUCTURAL = ("copy", "tocoo")  # these keep duplicates
_DENSE = np.generic, np.ndarray


@cache
def _by_scipy(method: Callable[..., Any]) -> Callable[..., Any]:
    """scipy's method, with its sparse results in the operand's family."""

    name = method.__name__
    merge, rounds = name not in _STRUCTURAL, name == "__round__"
    ufunc = getattr(np, name) if name in _UFUNCS.split() else np.rint if rounds else None

    def wrapper(self: Any, *args: Any, **options: Any) -> Any:
        source = self._readable(merge)
        if ufunc and source.dtype.char in ("?" if rounds else "?bB"):  # NumPy would give float16
            source = source.astype(loop_for(ufunc, source.dtype)[0], copy=False)
        result = method(source, *args, **options)
        if result is source:
            return self
        if not isinstance(result, _DENSE) and scipy.sparse.issparse(result):  # the second test is the slow one
            result = self._adopt(result)
            result.__sparse_finalize__(self)
        return result

    wrapper.__name__, wrapper.__doc__ = name, method.__doc__
    return wrapper


def _checked(A: Any) -> Any:
    return A._readable() if isinstance(A, Inherited) else coalesced(A)


class Inherited(Operators, Reductions, Layout):
    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        if cls.__module__ == "spx":
            for name in (*_SCIPYS, *_STRUCTURAL):
                if getattr(method := getattr(cls, name, None), "__module__", "").startswith("scipy."):
                    setattr(cls, name, _by_scipy(method))

    def _readable(self, merge: bool = True) -> Any:
        """This array in a state that scipy's code can neither crash on nor feel the need to change."""
        return self

    def _scipys(self: Any, name: str, *args: Any) -> Any:
        args = tuple(_checked(self._adopt(arg)) if scipy.sparse.issparse(arg) else arg for arg in args)
        return _by_scipy(getattr(scipy_class(self), name))(self, *args)

    def _keeps_format(self: Any, other: Any, formats: tuple[str, ...]) -> bool:
        """Whether scipy gives this format for an elementwise operation with `other`."""
        if self.format not in formats or not scipy.sparse.issparse(other) or other.shape != self.shape:
            return False
        return self.format != "dia" or other.format == "dia"

    def _add_or_subtract(self: Any, name: str, other: Any) -> Any:
        if self.format == "dia" and self.dtype != other.dtype:  # scipy would add into one operand's dtype
            dtype = promote(self.dtype, other.dtype)
            return self.astype(dtype, copy=False)._scipys(name, other.astype(dtype, copy=False))
        return self._scipys(name, other)

    def __add__(self: Any, other: Any) -> Any:
        if self._keeps_format(other, ("bsr", "dia", "dok")) or (self.format == "dok" and is_scalar(other)):
            return self._add_or_subtract("__add__", other)
        return super().__add__(other)

    def __radd__(self: Any, other: Any) -> Any:
        return self._adopt(other) + self if scipy.sparse.issparse(other) else self.__add__(other)

    def __sub__(self: Any, other: Any) -> Any:
        if self._keeps_format(other, ("bsr", "dia")):
            return self._add_or_subtract("__sub__", other)
        return super().__sub__(other)

    def __rsub__(self: Any, other: Any) -> Any:
        return self._adopt(other) - self if scipy.sparse.issparse(other) else super().__rsub__(other)

    def multiply(self: Any, other: Any) -> Any:
        if is_scalar(other):
            by_scipy = self.format != "lil" or self.dtype.kind in "fc"  # LIL holds Python's ints, which never wrap
        elif self._keeps_format(other, ("bsr", "dia")):  # DIA drops a diagonal that the other lacks, NaN and all
            by_scipy = self.format == "bsr" or (np.isfinite(self.data).all() and np.isfinite(other.data).all())
        else:
            return super().multiply(other)
        return self._scipys("multiply", other) if by_scipy else super().multiply(other).asformat(self.format)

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
        self._become(scipy_class(self)(result))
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
        if self.format == "dok" and np.dtype(dtype).kind in "iu":  # scipy refuses a value that would wrap
            return self.tocoo().astype(dtype, casting).todok()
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
            scipy_class(self)((1, 1)).count_nonzero(0)  # refused where the installed scipy refuses it
        return super().count_nonzero(axis)

    @property
    def real(self: Any) -> Any:
        """The real part."""
        return self._scipys("_real")

    @property
    def imag(self: Any) -> Any:
        """The imaginary part."""
        return self._scipys("_imag")


class Blocked(Inherited):
    """BSR is the one inherited format whose indices scipy's compiled code trusts."""

    def __init__(self: Any, arg1: Any, *args: Any, **options: Any) -> None:
        super().__init__(arg1, *args, **options)  # type: ignore[call-arg]
        self._order()

    def _order(self: Any) -> int:
        if self.data.ndim != 3 or len(self.data) != len(self.indices) or 0 in self.blocksize:
            raise ValueError(f"BSR data of shape {self.data.shape} does not fit {len(self.indices)} indices")
        (m, n), (height, width) = self.shape, self.blocksize
        return backend(self.data).order(Matrix(self.indptr, None, self.indices, self.indices, m // height, n // width))

    def _readable(self: Any, merge: bool = True) -> Any:
        if self._order() == CANONICAL or not merge:
            return self
        merged = self._adopt(self.to_scipy(copy=True))
        scipy_class(self).sum_duplicates(merged)
        return merged

    def _in_place(self: Any, name: str) -> None:
        """scipy's method on buffers of this array's own, with no stale flag to mislead it."""
        self._order()
        twin = self.to_scipy(copy=True)
        getattr(twin, name)()
        self._become(twin)

    def sum_duplicates(self: Any) -> None:
        if self._order() != CANONICAL:
            self._in_place("sum_duplicates")
        self.has_canonical_format = True

    def sort_indices(self: Any) -> None:
        if self._order() != CANONICAL:
            self._in_place("sort_indices")
        self.has_sorted_indices = True

    def eliminate_zeros(self: Any) -> None:
        self._in_place("eliminate_zeros")


class Listed(Inherited):
    """What LIL does not leave to scipy."""

    def tocsr(self: Any, copy: bool = False) -> Any:
        """Convert to CSR, checking the lists of each row."""
        return self._from_matrix("csr", self.shape, from_lists(self.rows, self.data, *self.shape, self.dtype))

    def __iadd__(self: Any, other: Any) -> Any:
        return self._overwrite(self + other)

    def __isub__(self: Any, other: Any) -> Any:
        return self._overwrite(self - other)


class bsr_array(ArraySemantics, Blocked, scipy.sparse.bsr_array):
    """A block sparse row array. See `scipy.sparse.bsr_array`; results are spx's classes."""

    __module__ = "spx"


class dia_array(ArraySemantics, Inherited, scipy.sparse.dia_array):
    """An array stored by diagonals. See `scipy.sparse.dia_array`; results are spx's classes."""

    __module__ = "spx"


class dok_array(ArraySemantics, Inherited, scipy.sparse.dok_array):
    """An array stored as a dictionary. See `scipy.sparse.dok_array`; results are spx's classes."""

    __module__ = "spx"


class lil_array(ArraySemantics, Listed, scipy.sparse.lil_array):
    """An array stored as lists of rows. See `scipy.sparse.lil_array`; results are spx's classes."""

    __module__ = "spx"
