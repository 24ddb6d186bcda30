"""DOK: scipy's code, guarded where it would give another value."""

from typing import Any

import numpy as np
import scipy.sparse

from .._ops.core.format import Format
from .mixins.inherited import Inherited
from .mixins.operators import ArraySemantics


class Keyed(Inherited):
    """DOK."""

    _form = Format("dok", ("_dict", "dtype"), lambda A: None, (1, 2), through="csr")

    def __setitem__(self: Any, key: Any, value: Any) -> None:
        if getattr(value, "format", None) == "coo" and value.ndim > 2:  # scipy would fold it wrongly
            value = value.toarray()
        self._scipy_class.__setitem__(self, key, value)

    def astype(self: Any, dtype: Any, casting: str = "unsafe", copy: bool = True) -> Any:
        if self.dtype != dtype and np.dtype(dtype).kind in "iu":  # scipy refuses a value that would wrap
            return self.tocoo().astype(dtype, casting).todok()
        return super().astype(dtype, casting, copy)


class dok_array(ArraySemantics, Keyed, scipy.sparse.dok_array):
    """An array stored as a dictionary. See `scipy.sparse.dok_array`; results are spx's classes."""

    __module__ = "spx"
