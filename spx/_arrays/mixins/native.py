"""What CSR, CSC and COO share: the methods that spx's kernels serve in all three.

A method without a docstring has the one of the scipy method that it overrides.
"""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from ..._kernels import Buffer
from ..._ops.core import convert
from ..._ops.core.canonical import coalesced, order_of
from ..._ops.core.dense import dense_result, is_scalar
from ..._ops.core.dispatch import wrapper_for
from ..._ops.elementwise import binary, scaling, values
from ..._ops.indexing import assign, extract, index
from ..._ops.indexing.key import wrap_index
from ..._ops.matmul import selective
from ..._ops.matmul.products import sparse_dense
from ..._ops.reduce import sums
from ..._ops.structure import shape
from ..arguments import beside
from .devices import guard_inherited, require_host
from .operators import Operators
from .reductions import Reductions


def _ufunc_method(ufunc: np.ufunc) -> Callable[[Any], Any]:
    def method(self: Any) -> Any:
        return values.unary(ufunc, self)

    method.__name__, method.__doc__ = ufunc.__name__, f"Elementwise `numpy.{ufunc.__name__}`."
    return method


class Native(Operators, Reductions):
    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        if cls.__module__ == "spx":
            guard_inherited(cls)

    sin, tan, arcsin, arctan = map(_ufunc_method, (np.sin, np.tan, np.arcsin, np.arctan))
    sinh, tanh, arcsinh, arctanh = map(_ufunc_method, (np.sinh, np.tanh, np.arcsinh, np.arctanh))
    rint, sign, floor, ceil, trunc = map(_ufunc_method, (np.rint, np.sign, np.floor, np.ceil, np.trunc))
    expm1, log1p, sqrt, deg2rad, rad2deg = map(_ufunc_method, (np.expm1, np.log1p, np.sqrt, np.deg2rad, np.rad2deg))
    __abs__ = _ufunc_method(np.absolute)

    def __matmul__(self: Any, other: Any) -> Any:
        if type(other) is type(self.data) and other.ndim:
            return sparse_dense(self, other)
        return Operators.__matmul__(self, other)

    def __neg__(self: Any) -> Any:
        if self.dtype.kind == "b":
            raise NotImplementedError("negating a boolean sparse array is not supported")
        return values.unary(np.negative, self)

    def __round__(self: Any, ndigits: int = 0) -> Any:
        return values.map_merged(self, lambda data: np.around(data, ndigits))

    def __imul__(self: Any, other: Any) -> Any:
        if not is_scalar(other):
            return NotImplemented
        values.scale_in_place(np.multiply, self, other)
        return self

    def __itruediv__(self: Any, other: Any) -> Any:
        if not is_scalar(other):
            return NotImplemented
        values.scale_in_place(np.divide, self, other)
        return self

    def power(self: Any, n: Any, dtype: DTypeLike | None = None) -> Any:
        return binary.power(self, n, dtype)

    def conjugate(self: Any, copy: bool = True) -> Any:
        if self.dtype.kind == "c":
            return values.unary(np.conjugate, self)
        return self.copy() if copy else self

    @property
    def real(self: Any) -> Any:
        """The real part."""
        return values.component(self, "real")

    @property
    def imag(self: Any) -> Any:
        """The imaginary part."""
        return values.component(self, "imag")

    def with_data(self: Any, values: Buffer) -> Any:
        """Return an array with this one's pattern and other values.

        Parameters
        ----------
        values : array_like
            One value for each stored entry, in the order of ``self.data``.

        Returns
        -------
        sparse array
            It shares this array's index buffers, and `values` too where possible.
        """
        if wrap := wrapper_for(values):
            return wrap(self).with_data(values)
        values = beside(self, values)
        if values.shape != (self.nnz,):
            raise ValueError(f"the array stores {self.nnz} entries, but the values have shape {values.shape}")
        return convert.with_values(self, values, copy=False)

    def copy(self: Any) -> Any:
        return convert.copy(self)

    def astype(self: Any, dtype: DTypeLike, casting: str = "unsafe", copy: bool = True) -> Any:
        return convert.astype(self, dtype, casting, copy)

    def toarray(self: Any, order: str | None = None, out: np.ndarray | None = None) -> np.ndarray:
        return convert.new_dense(self, order) if out is None else convert.to_dense(self, order, out)

    def todense(self: Any, order: str | None = None, out: np.ndarray | None = None) -> np.ndarray:
        return dense_result(self, self.toarray(order, out))

    def __str__(self: Any) -> str:
        return repr(self) if self.device == "cuda" else super().__str__()

    def _in_format(self: Any, format: str, copy: bool) -> Any:
        if format == self._format:
            return self.copy() if copy else self
        return convert.to_coo(self, copy) if format == "coo" else convert.to_compressed(self, format)

    def tocsr(self: Any, copy: bool = False) -> Any:
        return self._in_format("csr", copy)

    def tocsc(self: Any, copy: bool = False) -> Any:
        return self._in_format("csc", copy)

    def tocoo(self: Any, copy: bool = False) -> Any:
        return self._in_format("coo", copy)

    def _through_scipy(self: Any, via: str, method: str, **options: Any) -> Any:
        """scipy converts a checked, canonical array, so that it finds nothing to sort in place."""
        require_host(self, method)
        source = coalesced(self if self.ndim > 2 else self.asformat(via)).to_scipy()
        source.has_canonical_format = True
        return self._adopt(getattr(source, method)(**options))

    def tobsr(self: Any, blocksize: tuple[int, int] | None = None, copy: bool = True) -> Any:
        return self._through_scipy("csr", "tobsr", blocksize=blocksize, copy=copy)

    def tolil(self: Any, copy: bool = False) -> Any:
        return self._through_scipy("csr", "tolil")

    def todia(self: Any, copy: bool = False) -> Any:
        return self._through_scipy("coo", "todia")

    def todok(self: Any, copy: bool = False) -> Any:
        return self._through_scipy("coo", "todok")

    def transpose(self: Any, axes: Any = None, copy: bool = False) -> Any:
        return shape.transpose(self.copy() if copy else self, axes)

    @property
    def T(self: Any) -> Any:
        """The transpose, on the same buffers."""
        return shape.transpose(self)

    def reshape(self: Any, *new_shape: Any, order: str = "C", copy: bool = False) -> Any:
        return shape.reshape(self, new_shape, order, copy)

    def resize(self: Any, *new_shape: Any) -> None:
        self._become(shape.resize(self, new_shape))

    def __getitem__(self: Any, key: Any) -> Any:
        return index.getitem(self, key)

    def __setitem__(self: Any, key: Any, value: Any) -> None:
        assign.setitem(self, key, value)

    def __iter__(self: Any) -> Iterator[Any]:
        if self.ndim == 1:
            values = dict(zip(*(buffer.tolist() for buffer in _flat_entries(self)), strict=True))
            return (self.dtype.type(values.get(position, 0)) for position in range(self.shape[0]))
        return index.rows(self) if self.ndim == 2 else (self[k] for k in range(self.shape[0]))

    def diagonal(self: Any, k: int = 0) -> np.ndarray:
        return extract.diagonal(self, k)

    def trace(self: Any, offset: int = 0) -> Any:
        return extract.trace(self, offset)

    def setdiag(self: Any, values: Any, k: int = 0) -> None:
        assign.setdiag(self, values, k)

    def scale_rows(self: Any, factors: Any) -> None:
        """Multiply each row by its factor, in place. The format, the dtype and unstored zeros stay.

        Parameters
        ----------
        factors : array_like
            One for each row.
        """
        scaling.scale_in_place(self, factors, 0)

    def scale_columns(self: Any, factors: Any) -> None:
        """Multiply each column by its factor, in place. See `scale_rows`."""
        scaling.scale_in_place(self, factors, 1)

    def topk(self: Any, k: int, axis: int = -1, *, explicit: bool = False) -> Any:
        """Keep the k greatest elements of each row or column, and drop the rest.

        NaN is the greatest value, and of equal ones the earlier are kept.

        Parameters
        ----------
        k : int
        axis : int, default -1
            The axis along which elements compete.
        explicit : bool, default False
            Let only non-zero entries compete. By default negative ones lose to zeros.

        Returns
        -------
        sparse array
            Of the same shape, dtype and format.
        """
        return selective.topk(self, k, axis, explicit)

    def nonzero(self: Any) -> tuple[np.ndarray, ...]:
        return extract.nonzeros(self)[0]

    def sum_duplicates(self: Any) -> None:
        """Sort the entries and add up duplicates. Buffers that need it are replaced, not written to."""
        merged = coalesced(self)
        if merged is not self:
            self._become(merged)
        self.has_canonical_format = True

    def eliminate_zeros(self: Any) -> None:
        """Remove stored zeros. Buffers that hold any are replaced, not written to."""
        if not values.is_nonzero(convert.entries(self)).all():
            self._become(values.without_zeros(self, order_of(self)))


def _flat_entries(A: Any) -> tuple[Buffer, Buffer]:
    (positions,), data = extract.nonzeros(A)
    return positions, data


class NativeMatrix:
    """The methods that only the matrix classes have."""

    def getrow(self: Any, i: int) -> Any:
        i = wrap_index(int(i), self.shape[0])
        return index.getitem(self, (slice(i, i + 1), slice(None))).tocsr()

    def getcol(self: Any, j: int) -> Any:
        j = wrap_index(int(j), self.shape[1])
        column = index.getitem(self, (slice(None), slice(j, j + 1)))
        return column.tocsr() if self.format == "coo" else column

    def getnnz(self: Any, axis: int | None = None) -> Any:
        return self.nnz if axis is None else sums.stored_counts(self, axis)
