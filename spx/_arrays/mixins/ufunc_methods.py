"""NumPy's ufuncs that scipy's arrays have as methods, such as ``A.log1p()``."""

from collections.abc import Callable

import numpy as np

from ..._ops.core.operand import Sparse
from ..._ops.elementwise import values
from ..base import Layout

ZERO_KEEPING_UFUNCS = (
    np.sin, np.tan, np.arcsin, np.arctan, np.sinh, np.tanh, np.arcsinh, np.arctanh, np.rint, np.sign, np.floor, np.ceil,
    np.trunc, np.expm1, np.log1p, np.sqrt, np.deg2rad, np.rad2deg,
)  # fmt: skip

_DOC = """Apply `numpy.{name}` to each element. Zero stays zero.

        Returns
        -------
        sparse array
            With this array's pattern, which is sorted and merged first.

        Examples
        --------
        >>> import numpy as np, spx
        >>> X = np.array([[0.5, 0], [0, 0.25]])
        >>> np.allclose({call}.toarray(), np.{name}(X))
        True
        """


def _method(ufunc: np.ufunc) -> Callable[[Layout], Sparse]:
    def operation(A: Sparse) -> Sparse:
        return values.unary(ufunc, A)

    def method(self: Layout) -> Sparse:
        self._tidy()
        return self._apply(operation)

    name = method.__name__ = method.__qualname__ = ufunc.__name__
    method.__doc__ = _DOC.format(
        name=name, call="abs(spx.csr_array(X))" if ufunc is np.abs else f"spx.csr_array(X).{name}()"
    )
    return method


class UfuncMethods(Layout):
    (
        sin, tan, arcsin, arctan, sinh, tanh, arcsinh, arctanh, rint, sign, floor, ceil, trunc, expm1, log1p, sqrt,
        deg2rad, rad2deg,
    ) = map(_method, ZERO_KEEPING_UFUNCS)  # fmt: skip
    __abs__ = _method(np.absolute)
