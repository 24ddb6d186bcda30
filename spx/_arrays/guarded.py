"""The four inherited formats, each guarded where scipy's code would crash on it or give another value."""

import copy
from typing import Any

import numpy as np
import scipy.sparse

from .._kernels import CANONICAL, Matrix, backend
from .._kernels.cpu.lists import from_lists
from .._ops.dtypes import promote
from .arguments import is_shape
from .inherited import Inherited
from .layout import CompressedFlags, own
from .operators import ArraySemantics


class Blocked(Inherited, CompressedFlags):
    """BSR, whose indices scipy's compiled code trusts."""

    def __init__(self: Any, arg1: Any, shape: Any = None, dtype: Any = None, *args: Any, **options: Any) -> None:
        if dtype is not None and scipy.sparse.issparse(arg1):  # duplicates add up first
            arg1 = own(arg1).astype(dtype, copy=False)
        super().__init__(arg1, shape, dtype, *args, **options)  # type: ignore[call-arg]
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
        self._scipy_class.sum_duplicates(merged)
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


class Diagonal(Inherited):
    """DIA, whose offsets scipy's compiled code trusts."""

    def __init__(self: Any, arg1: Any, *args: Any, **options: Any) -> None:
        super().__init__(arg1, *args, **options)  # type: ignore[call-arg]
        given = arg1[1] if isinstance(arg1, tuple) else None
        was_cast = isinstance(given, np.ndarray) and given.dtype != self.offsets.dtype
        if was_cast and not is_shape(arg1) and (given != self.offsets).any():
            raise ValueError(f"offsets must be integers that fit {self.offsets.dtype}, not {given}")

    def _readable(self: Any, merge: bool = True) -> Any:
        if self.data.ndim != 2 or self.offsets.shape != self.data.shape[:1]:
            raise ValueError(f"DIA data of shape {self.data.shape} does not fit offsets of shape {self.offsets.shape}")
        (m, n), offsets = self._shape, self.offsets.tolist()
        if not merge or (self.data.shape[1] <= n and (not offsets or -m < min(offsets) <= max(offsets) < n)):
            return self
        # What lies outside the array means nothing, but overflows scipy's arithmetic or turns up in its results.
        inside, twin = (-m < self.offsets) & (self.offsets < n), copy.copy(self)
        twin.data, twin.offsets = self.data[inside, :n], self.offsets[inside]
        return twin

    def resize(self: Any, *shape: Any) -> None:
        self._become(self._readable())
        self._scipy_class.resize(self, *shape)

    def _widened(self: Any, dtype: np.dtype, width: int) -> Any:
        twin = copy.copy(self)
        twin.data = np.zeros((len(self.data), width), dtype)
        twin.data[:, : self.data.shape[1]] = self.data
        return twin

    def _scipys(self: Any, name: str, *args: Any) -> Any:
        if not args or getattr(args[0], "format", None) != "dia":
            return super()._scipys(name, *args)
        A, B = self._readable(), self._adopt(args[0])._readable()
        if name == "__matmul__":
            offsets = np.add.outer(A.offsets, B.offsets, dtype=np.int64)
            if not ((-A.shape[0] < offsets) & (offsets < B.shape[1])).any():  # scipy fails to make no diagonals
                return (A.tocsr() @ B).todia()
        elif (A.dtype, A.data.shape[1]) != (B.dtype, B.data.shape[1]):  # scipy takes one operand's for both
            common = promote(A.dtype, B.dtype), max(A.data.shape[1], B.data.shape[1])
            A, B = A._widened(*common), B._widened(*common)
        return Inherited._scipys(A, name, B)

    def _misleads_scipy(self: Any, factor: Any) -> bool:
        """It drops a diagonal that the other operand lacks, though zero times infinity is NaN."""
        return scipy.sparse.issparse(factor) and not (np.isfinite(self.data).all() and np.isfinite(factor.data).all())


class Keyed(Inherited):
    """DOK."""

    def __setitem__(self: Any, key: Any, value: Any) -> None:
        if getattr(value, "format", None) == "coo" and value.ndim > 2:  # scipy would fold it wrongly
            value = value.toarray()
        self._scipy_class.__setitem__(self, key, value)

    def astype(self: Any, dtype: Any, casting: str = "unsafe", copy: bool = True) -> Any:
        if self.dtype != dtype and np.dtype(dtype).kind in "iu":  # scipy refuses a value that would wrap
            return self.tocoo().astype(dtype, casting).todok()
        return super().astype(dtype, casting, copy)


class Listed(Inherited):
    """LIL, the lengths of whose lists scipy's compiled code trusts."""

    def _misleads_scipy(self: Any, factor: Any) -> bool:
        """The lists hold Python's integers, which never wrap."""
        return self.dtype.kind not in "fc"

    def tocsr(self: Any, copy: bool = False) -> Any:
        """Convert to CSR, checking the lists of each row."""
        m, n = self.shape
        return self._from_matrix("csr", (m, n), from_lists(self.rows, self.data, m, n, self.dtype))

    def __iadd__(self: Any, other: Any) -> Any:
        return self._overwrite(self + other)

    def __isub__(self: Any, other: Any) -> Any:
        return self._overwrite(self - other)


class bsr_array(ArraySemantics, Blocked, scipy.sparse.bsr_array):
    """A block sparse row array. See `scipy.sparse.bsr_array`; results are spx's classes."""

    __module__ = "spx"


class dia_array(ArraySemantics, Diagonal, scipy.sparse.dia_array):
    """An array stored by diagonals. See `scipy.sparse.dia_array`; results are spx's classes."""

    __module__ = "spx"


class dok_array(ArraySemantics, Keyed, scipy.sparse.dok_array):
    """An array stored as a dictionary. See `scipy.sparse.dok_array`; results are spx's classes."""

    __module__ = "spx"


class lil_array(ArraySemantics, Listed, scipy.sparse.lil_array):
    """An array stored as lists of rows. See `scipy.sparse.lil_array`; results are spx's classes."""

    __module__ = "spx"
