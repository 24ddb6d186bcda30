"""LIL: scipy's code, guarded where it would crash or give another value."""

from typing import Any

import scipy.sparse

from .._kernels.cpu.structure.lil import from_lists
from .._ops.core.format import Format
from .mixins.inherited import Inherited
from .mixins.operators import ArraySemantics


class Listed(Inherited):
    """LIL, the lengths of whose lists scipy's compiled code trusts."""

    _form = Format("lil", ("data", "rows", "dtype"), lambda A: None, through="csr")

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


class lil_array(ArraySemantics, Listed, scipy.sparse.lil_array):
    """An array stored as lists of rows. See `scipy.sparse.lil_array`; results are spx's classes."""

    __module__ = "spx"
