"""DOK: spx reads and writes cells and converts. The rest is scipy's code, guarded where it would give another value."""

from typing import Self

import numpy as np
import scipy.sparse
from numpy.typing import DTypeLike

from .._kernels import Buffer
from .._kernels.cpu.structure.dok import from_keys, from_values
from .._ops.core.axes import Shape
from .._ops.core.canonical import order_of, ready_in_order
from .._ops.core.dense import is_scalar
from .._ops.core.dtypes import accumulator_dtype, loop_for, promote, scalar_type
from .._ops.core.format import Format
from .._ops.core.operand import Result, Sparse
from .._ops.reduce.sums import flat_sums
from .base import own
from .mixins.conversions import Conversions
from .mixins.editable import Editable, is_plain_number
from .mixins.inherited import documented_as, is_any_sparse, plain_key
from .mixins.operators import ArraySemantics


def _values(A: Sparse) -> Buffer:
    return from_values(A._dict, A.dtype)


def _sums(A: Sparse, axes: Shape, dtype: np.dtype) -> Buffer:
    if len(axes) < A.ndim:
        return flat_sums(A.tocoo(), axes, dtype)
    return _values(A).sum(dtype=accumulator_dtype(dtype), keepdims=True).astype(dtype, copy=False)


class Keyed(Editable):
    """DOK."""

    _form = Format("dok", ("_dict", "dtype"), lambda A: None, (1, 2), through="csr", sums=_sums, values=_values)

    # scipy's class derives from dict.
    _allocate = classmethod(dict.__new__)  # type: ignore[var-annotated]

    def __getitem__(self, key: object) -> Result:
        if not self._names_a_cell(key):
            return super().__getitem__(key)
        value = self._dict.get(key)
        return self.dtype.type(0) if value is None else value

    def __setitem__(self, key: Result, value: Result) -> None:
        if is_plain_number(value) and self._names_a_cell(key):
            if value := np.asarray(value, self.dtype)[()]:
                self._dict[int(key[0]), int(key[1])] = value
            else:
                self._dict.pop(key, None)
            return
        if getattr(value, "format", None) == "coo" and value.ndim > 2:  # scipy would fold it wrongly
            value = value.toarray()
        self._scipy_class.__setitem__(self, plain_key(key), value)

    def _scale_in_place(self, ufunc: np.ufunc, other: Result) -> Self:
        if self.dtype.kind in "fc" and other != 0 and loop_for(ufunc, self.dtype, scalar_type(other))[2] == self.dtype:
            return self._scipys("__imul__" if ufunc is np.multiply else "__itruediv__", other)
        return super()._scale_in_place(ufunc, other)

    @documented_as(Conversions.tocoo)
    def tocoo(self, copy: bool = False) -> Sparse:
        if self.ndim != 2 or not self._dict:
            return self._scipys("tocoo")
        values, (m, n) = _values(self), self._shape
        coords = from_keys(self._dict, m, n, len(values))
        result = self._from_coords(self._shape, coords, values)
        result.has_canonical_format = True  # as in scipy, though the keys may come in any order
        result.indices_sorted = False
        return result

    def __add__(self, other: Result) -> Result:
        if is_scalar(other):
            return self._scipys("__add__", other)
        if not is_any_sparse(other) or other.shape != self._shape:
            return super().__add__(other)
        other, dtype = own(other), promote(self.dtype, other.dtype)
        if other._form.native:  # scipy casts each entry, so duplicates must add up first
            order_of(other)
            other = ready_in_order(other, dtype)
        elif other.format == "bsr":
            other = other._ready_for(dtype)
        return self._scipys("__add__", other)

    def _become(self, other: Result) -> None:
        """As in scipy, an array that shares the dictionary sees the change."""
        if other.dtype != self.dtype:
            super()._become(other)
        else:
            self._dict.update(other._dict)
            for key in self._dict.keys() - other._dict.keys():
                del self._dict[key]
            self._shape = other._shape

    @documented_as(Editable.astype)
    def astype(self, dtype: DTypeLike, casting: str = "unsafe", copy: bool = True) -> Sparse:
        if self.dtype != dtype and np.dtype(dtype).kind in "iu":  # scipy refuses a value that would wrap
            return self.tocoo().astype(dtype, casting).todok()
        return super().astype(dtype, casting, copy)


class dok_array(ArraySemantics, Keyed, scipy.sparse.dok_array):
    """An array stored as a dictionary, for building cell by cell: `scipy.sparse.dok_array` with spx's results.

    Parameters
    ----------
    arg1 : array_like, sparse array or tuple
        A dense array, a sparse array of any format, or a shape.
    shape : tuple of int, optional
        That of `arg1`.
    dtype : dtype, optional
        That of the values by default.
    copy : bool, default False
        Whether to copy buffers that could be shared.
    maxprint : int, optional
        How many entries ``str`` shows.

    Examples
    --------
    >>> import spx
    >>> A = spx.dok_array((2, 3))
    >>> A[0, 2] = 5
    >>> A.toarray()
    array([[0., 0., 5.],
           [0., 0., 0.]])
    """
