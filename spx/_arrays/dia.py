"""DIA: scipy's code, guarded where it would crash or give another value."""

import copy
from typing import Any

import numpy as np
import scipy.sparse

from .._ops.core.dtypes import promote
from .._ops.core.format import Format
from .arguments import is_shape
from .mixins.inherited import Inherited
from .mixins.operators import ArraySemantics


class Diagonal(Inherited):
    """DIA, whose offsets scipy's compiled code trusts."""

    _form = Format("dia", ("data", "offsets"), lambda A: A._readable(merge=False), through="csr")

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


class dia_array(ArraySemantics, Diagonal, scipy.sparse.dia_array):
    """An array stored by diagonals. See `scipy.sparse.dia_array`; results are spx's classes."""

    __module__ = "spx"
