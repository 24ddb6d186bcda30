"""What BSR and DIA share: their values lie in one dense buffer, `data`, and kernels of their own read it."""

from collections.abc import Callable
from operator import attrgetter
from typing import Self

import numpy as np
import scipy.sparse
from numpy.typing import DTypeLike

from ..._kernels import Buffer, backend
from ..._ops.core.canonical import unless_unmerged
from ..._ops.core.dense import is_scalar
from ..._ops.core.dtypes import loop_for, promote, quotient_dtype, scalar_type, supported
from ..._ops.core.operand import Result, Sparse
from ..._ops.elementwise.binary import scaled_dtype
from ..._ops.elementwise.values import call, distributes
from ..base import FREE_THREADED, own
from .conversions import Conversions
from .inherited import Inherited, documented_as, is_any_sparse
from .native import Native
from .operators import Operators
from .ufunc_methods import ZERO_KEEPING_UFUNCS


def _ufunc_method(ufunc: np.ufunc, name: str) -> Callable[["Structured"], Sparse]:
    @documented_as(getattr(Native, name))
    def method(self: "Structured") -> Sparse:
        return self._map_merged(lambda values: call(ufunc, values))

    method.__name__ = method.__qualname__ = name
    return method


class Structured(Inherited):
    dtype = property(attrgetter("data.dtype"), scipy.sparse.csr_array.dtype.fset, doc="The dtype of the values.")

    (
        sin, tan, arcsin, arctan, sinh, tanh, arcsinh, arctanh, rint, sign, floor, ceil, trunc, expm1, log1p, sqrt,
        deg2rad, rad2deg,
    ) = (_ufunc_method(ufunc, ufunc.__name__) for ufunc in ZERO_KEEPING_UFUNCS)  # fmt: skip
    __abs__ = _ufunc_method(np.absolute, "__abs__")

    # Each format supplies these. Like every operation, they run on a snapshot.

    def _with_data(self, data: Buffer, copy: bool = True) -> Sparse:
        """This array's pattern, copied or shared, with other values."""
        raise NotImplementedError

    def _coalesced(self) -> Sparse:
        """This array, or a sorted copy in which duplicates have added up."""
        return self

    def _ready_for(self, dtype: np.dtype) -> Sparse:
        """This array, in a state where casting its values one by one to `dtype` casts it."""
        return self

    def _transposed(self) -> Sparse:
        raise NotImplementedError

    def _combined(self, other: Sparse, ufunc: np.ufunc, /) -> Sparse:
        """The sum, difference or elementwise product with a partner of the same shape."""
        raise NotImplementedError

    def _times_sparse(self, other: Sparse, /) -> Sparse:
        """The matrix product with a partner."""
        raise NotImplementedError

    def _scaled(self, X: Buffer, ufunc: np.ufunc, dtype: np.dtype) -> Sparse:
        """ufunc(A, X) at the entries, in their order."""
        raise NotImplementedError

    def _is_partner(self, other: Result) -> bool:
        """Whether scipy keeps this format in arithmetic with a 2-D sparse array like `other`."""
        raise NotImplementedError

    def _in_own_format(self, result: Sparse) -> Sparse:
        return result.asformat(self._format)

    def _map(self, function: Callable[[Buffer], Buffer], copy: bool = True) -> Sparse:
        return self._apply(lambda A: A._with_data(function(A.data), copy))

    def _map_merged(self, function: Callable[[Buffer], Buffer], tidy: bool = True) -> Sparse:
        """A non-linear function of the values. With `tidy`, scipy's would leave this array sorted and merged."""

        def operation(A: Sparse) -> Sparse:
            values = function((merged := A._coalesced()).data)
            return merged._with_data(values.astype(promote(values.dtype), copy=False), merged is A)

        if tidy:
            self._tidy()
        return self._apply(operation)

    @documented_as(Conversions.copy)
    def copy(self) -> Sparse:
        return self._map(backend(self.data).copy)

    @documented_as(Conversions.astype)
    def astype(self, dtype: DTypeLike, casting: str = "unsafe", copy: bool = True) -> Sparse:
        if self.dtype == dtype:
            return self.copy() if copy else self
        target = supported(dtype)
        if casting != "unsafe":
            np.zeros(0, self.dtype).astype(target, casting=casting)  # type: ignore[call-overload]
        return self._map_merged(lambda values: backend(values).copy(values, target), tidy=False)

    @documented_as(Native.conjugate)
    def conjugate(self, copy: bool = True) -> Sparse:
        if self.dtype.kind == "c":
            return self._map(lambda values: call(np.conjugate, values), copy)
        return self.copy() if copy else self

    @property
    def real(self) -> Sparse:
        """The real part."""
        return self._map(np.real)

    @property
    def imag(self) -> Sparse:
        """The imaginary part."""
        return self._map(np.imag)

    def __neg__(self) -> Sparse:
        if self.dtype.kind == "b":
            raise NotImplementedError("negating a boolean sparse array is not supported")
        return self._map(lambda values: call(np.negative, values))

    def __round__(self, ndigits: int = 0) -> Sparse:
        return self._map_merged(lambda values: np.around(values, ndigits))

    @documented_as(Native.power)
    def power(self, n: complex, dtype: DTypeLike | None = None) -> Sparse:
        if is_scalar(n) and np.real(n) > 0:
            return self._map_merged(lambda values: (values if dtype is None else values.astype(dtype)) ** n)
        return super().power(n, dtype)

    def transpose(self, axes: tuple[int, int] | None = None, copy: bool = False) -> Sparse:
        """Swap the two axes. The result shares no buffer with this array.

        Parameters
        ----------
        axes : None or (1, 0)
        copy : bool, default False
            Ignored.

        Returns
        -------
        sparse array

        Examples
        --------
        >>> import spx
        >>> spx.dia_array([[1, 2], [0, 3]]).transpose().offsets
        array([ 0, -1], dtype=int32)
        """
        if axes is not None and axes != (1, 0):
            raise ValueError("this format takes no 'axes' parameter: swapping its two axes is the only permutation")
        return self._apply(lambda A: A._transposed())

    def _keeps_format(self, other: Result) -> bool:
        """Whether scipy gives this format for an elementwise operation with `other`."""
        return is_any_sparse(other) and other.shape == self._shape and self._is_partner(other)

    def _combine(self, other: Result, ufunc: np.ufunc) -> Sparse:
        return self._apply(lambda A: A._combined(own(other), ufunc))

    def __add__(self, other: object) -> Result:
        return self._combine(other, np.add) if self._keeps_format(other) else super().__add__(other)

    def __sub__(self, other: object) -> Result:
        return self._combine(other, np.subtract) if self._keeps_format(other) else super().__sub__(other)

    def _scales_in_format(self, other: Result) -> bool:
        """Whether `other` is a dense factor by which scipy scales this format without converting to CSR."""
        if type(other) is not np.ndarray or other.dtype.kind not in "biufc":
            return False
        m, n = self._shape
        return min(m, n) > 1 and other.shape in ((n,), (1, n), (m, 1), (m, n))

    def _scale(self, X: Buffer, ufunc: np.ufunc) -> Sparse:
        return self._apply(lambda A: A._scaled(X, ufunc, scaled_dtype(ufunc, A.dtype, X)))

    def _by_number(self: Sparse, number: Result, ufunc: np.ufunc, dtype: np.dtype) -> Sparse:
        """This snapshot times, or divided by, a number. Duplicates must add up before they meet an infinity."""
        source = self._ready_for(dtype) if distributes(ufunc, number) else unless_unmerged(self, self._coalesced())
        return source._with_data(call(ufunc, source.data, number, loop=(dtype,) * 3))

    @documented_as(Operators.multiply)
    def multiply(self, other: Result) -> Result:
        if is_scalar(other):
            return self._apply(Structured._by_number, other, np.multiply, scaled_dtype(np.multiply, self.dtype, other))
        if self._scales_in_format(other):
            return self._scale(other, np.multiply)
        if self._keeps_format(other):
            return self._combine(other, np.multiply)
        product = super().multiply(other)
        is_one_number = getattr(other, "shape", None) == (1, 1) != self._shape
        return self._in_own_format(product) if is_one_number else product

    def __truediv__(self, other: Result) -> Result:
        if self._scales_in_format(other):
            return self._scale(other, np.divide)
        if not is_scalar(other):
            return super().__truediv__(other)
        if other == 0:
            return self._in_own_format(super().__truediv__(other))
        dtype = loop_for(np.divide, quotient_dtype(self.dtype), scalar_type(other))[2]
        if dtype == self.dtype:
            return self._apply(Structured._by_number, other, np.divide, dtype)
        # scipy casts first, which sorts.
        return self._map_merged(lambda values: call(np.divide, values, other, loop=(dtype,) * 3), tidy=False)

    def _scale_in_place(self, ufunc: np.ufunc, other: Result) -> Self:
        if not distributes(ufunc, other) and (merged := self._coalesced()) is not self:
            self._become(merged)
        ufunc(self.data, other, out=self.data)
        return self

    def __matmul__(self, other: Result) -> Result:
        if type(other) is np.ndarray and 0 < other.ndim <= 2 and len(other) == self._shape[1]:
            return self._form.times_dense(self._snapshot() if FREE_THREADED else self, other, False)
        if is_any_sparse(other) and other.ndim == 2 and self._is_partner(other):
            return self._apply(lambda A: A._times_sparse(own(other)))
        return super().__matmul__(other)
