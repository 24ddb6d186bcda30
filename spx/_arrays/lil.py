"""LIL: spx reads and writes cells and converts. The rest is scipy's code, guarded where it would give another value."""

from bisect import bisect_left
from typing import Self

import numpy as np
import scipy.sparse

from .._kernels import Buffer
from .._kernels.cpu.structure.lil import from_lists
from .._ops.core.format import Format
from .._ops.core.operand import Result, Sparse
from .mixins.conversions import Conversions, Order
from .mixins.editable import Editable, is_plain_number
from .mixins.inherited import documented_as, plain_key
from .mixins.operators import ArraySemantics


class Listed(Editable):
    """LIL, the lengths of whose lists scipy's compiled code trusts."""

    _form = Format("lil", ("data", "rows", "dtype"), lambda A: None, through="csr")

    def _misleads_scipy(self) -> bool:
        """The lists hold Python's integers, which never wrap."""
        return self.dtype.kind not in "fc"

    @documented_as(Conversions.tocsr)
    def tocsr(self, copy: bool = False) -> Sparse:
        m, n = self.shape
        return self._from_matrix("csr", (m, n), from_lists(self.rows, self.data, m, n, self.dtype))

    @documented_as(Conversions.toarray)
    def toarray(self, order: Order | None = None, out: Buffer | None = None) -> Buffer:
        return self.tocsr().toarray(order, out)

    def __getitem__(self, key: Result) -> Result:
        if not self._names_a_cell(key):
            return super().__getitem__(key)
        i, j = key
        columns = self.rows[i]
        place = bisect_left(columns, j)
        return self.dtype.type(self.data[i][place] if place < len(columns) and columns[place] == j else 0)

    def __setitem__(self, key: Result, value: Result) -> None:
        if not (is_plain_number(value) and self._names_a_cell(key)):
            self._scipy_class.__setitem__(self, plain_key(key), value)
            return
        value = self.dtype.type(value.item() if type(value) is np.ndarray else value)
        columns, values, j = self.rows[key[0]], self.data[key[0]], int(key[1])
        start = bisect_left(columns, j)
        stop = start + (start < len(columns) and columns[start] == j)
        columns[start:stop], values[start:stop] = ([j], [value]) if value else ([], [])

    def __iadd__(self, other: object) -> Self:
        return self._overwrite(self + other)

    def __isub__(self, other: object) -> Self:
        return self._overwrite(self - other)


class lil_array(ArraySemantics, Listed, scipy.sparse.lil_array):
    """An array stored as a list for each row, for building piece by piece: `scipy.sparse.lil_array` with spx's results.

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
    >>> A = spx.lil_array((2, 3), dtype=int)
    >>> A[1, :2] = [4, 5]
    >>> A.tocsr().toarray()
    array([[0, 0, 0],
           [4, 5, 0]])
    """
