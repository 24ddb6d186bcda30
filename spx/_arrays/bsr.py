"""BSR: scipy's code, guarded where it would crash or give another value."""

from typing import Any

import scipy.sparse

from .._kernels import CANONICAL, Matrix, backend
from .._ops.core.format import Format
from .base import CompressedFlags, own
from .mixins.inherited import Inherited
from .mixins.operators import ArraySemantics


class Blocked(Inherited, CompressedFlags):
    """BSR, whose indices scipy's compiled code trusts."""

    _form = Format("bsr", ("data", "indices", "indptr"), lambda A: A._order(), through="csr")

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


class bsr_array(ArraySemantics, Blocked, scipy.sparse.bsr_array):
    """A block sparse row array. See `scipy.sparse.bsr_array`; results are spx's classes."""

    __module__ = "spx"
