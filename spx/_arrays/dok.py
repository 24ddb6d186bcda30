"""DOK: scipy's code, guarded where it would give another value."""

import numpy as np
import scipy.sparse
from numpy.typing import DTypeLike

from .._ops.core.format import Format
from .._ops.core.operand import Result, Sparse
from .mixins.inherited import Inherited, documented_as, plain_key
from .mixins.operators import ArraySemantics


class Keyed(Inherited):
    """DOK."""

    _form = Format("dok", ("_dict", "dtype"), lambda A: None, (1, 2), through="csr")

    # scipy's class derives from dict.
    _allocate = classmethod(dict.__new__)  # type: ignore[var-annotated]

    def __setitem__(self, key: object, value: Result) -> None:
        if getattr(value, "format", None) == "coo" and value.ndim > 2:  # scipy would fold it wrongly
            value = value.toarray()
        self._scipy_class.__setitem__(self, plain_key(key), value)

    def _become(self, other: Result) -> None:
        """As in scipy, an array that shares the dictionary sees the change."""
        if other.dtype != self.dtype:
            super()._become(other)
        else:
            self._dict.update(other._dict)
            for key in self._dict.keys() - other._dict.keys():
                del self._dict[key]
            self._shape = other._shape

    @documented_as(Inherited.astype)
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
