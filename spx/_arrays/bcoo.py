"""BCOO."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Iterator, Sequence
from importlib import import_module
from typing import Any, Self

import numpy as np
from numpy.typing import DTypeLike
from scipy.sparse import issparse

from .._kernels import UNSORTED, Buffer
from .._ops.bcoo import elementwise, layout, order, primitives, shape
from .._ops.core.axes import Shape, as_shape, check_shape
from .._ops.core.dense import as_dense
from .._ops.core.dispatch import FOREIGN, by_rule, is_traced, overridable, wrapper_for
from .._ops.core.dtypes import supported
from .._ops.core.format import Format
from .._ops.core.slots import split
from .._ops.core.warn import warn_inefficient
from .._ops.elementwise import ufuncs
from .._ops.elementwise.values import call
from .arguments import beside, read_indices, read_values
from .base import FAMILIES, checked, from_cupyx
from .layout import PICKLE_VERSION, check_version
from .mixins import numpy_dispatch
from .mixins.devices import Placed, require_host
from .mixins.display import as_html
from .mixins.order import CoordinateFlags
from .mixins.reductions import Reductions


class SparseEfficiencyError(ValueError):
    """A change of layout was refused because it would store many zeros or much padding."""

    __module__ = "spx"


def _operator(name: str, ufunc: np.ufunc, reflected: bool = False) -> Callable[[Any, Any], Any]:
    def method(self: Any, other: Any) -> Any:
        if not isinstance(other, bcoo_array) and (wrap := wrapper_for(other)):
            return getattr(wrap(self), name)(other)
        return self.__array_ufunc__(ufunc, "__call__", *((other, self) if reflected else (self, other)))

    method.__name__ = name
    return method


class bcoo_array(Reductions, CoordinateFlags, Placed):
    """A batched n-D sparse array, stored as JAX's BCOO is.

    Its axes are batch axes, then sparse axes, then dense ones. Duplicates add up. A slot with an
    index at or beyond its axis's length is padding, and is ignored.

    Parameters
    ----------
    arg1 : tuple, array_like or sparse array
        ``(data, indices)``, of shapes ``(*batch, nse, *dense)`` and ``(*batch, nse, n_sparse)``, where
        a batch axis of either may have length 1 and broadcast. Or a dense array, any sparse array
        of spx's or scipy's, or a JAX ``BCOO``.
    shape : tuple of int
        Needed with ``(data, indices)``.
    indices_sorted, unique_indices : bool, default False
        What is known of each batch element's indices. A false claim raises ValueError.
    n_batch, n_dense : int, optional
        The layout to convert to; by default none of either, or that of a BCOO argument.

    Examples
    --------
    One pattern, with two sets of values:

    >>> import spx
    >>> spx.bcoo_array(([[1, 2], [3, 4]], [[[0], [2]]]), shape=(2, 3)).todense()
    array([[1, 0, 2],
           [3, 0, 4]])
    """

    __module__ = "spx"
    __array_priority__ = 20
    __hash__ = None  # type: ignore[assignment]
    format = _format = "bcoo"
    _form = Format("bcoo", ("data", "indices"), order.order_of, range(65), through="coo", batched=True)
    _is_matrix = False
    data: Buffer
    indices: Buffer
    _shape: Shape

    def __new__(cls, arg1: object = None, *args: object, **options: object) -> Self:
        if is_traced(arg1[:1] if isinstance(arg1, tuple) else arg1):
            return by_rule(bcoo_array, cls, arg1, **options)
        return super().__new__(cls)

    def __init__(
        self: Any,
        arg1: Any,
        *,
        shape: Any = None,
        indices_sorted: bool = False,
        unique_indices: bool = False,
        n_batch: int | None = None,
        n_dense: int | None = None,
    ) -> None:
        if hasattr(arg1, "n_batch"):
            shape, indices_sorted, unique_indices = arg1.shape, arg1.indices_sorted, arg1.unique_indices
            arg1 = arg1.data, arg1.indices
        if isinstance(arg1, tuple):
            if len(arg1) != 2 or shape is None:
                raise TypeError("a bcoo_array is made from its buffers as bcoo_array((data, indices), shape=...)")
            self._shape = check_shape(as_shape((shape,)), range(65))
            self.data = read_values(arg1[0], None, False)
            (self.indices,) = read_indices(arg1[1:], self._shape, False, self.data)
            self.indices_sorted, self.unique_indices = bool(indices_sorted), bool(unique_indices)
            order.check_flags(self)
            made = self.update_layout(n_batch=n_batch, n_dense=n_dense, on_inefficient=None)
        elif issparse(arg1 := from_cupyx(arg1)):
            made = layout.lift(self, checked(arg1), n_batch or 0, n_dense or 0)
        else:
            made = primitives.fromdense(self, read_values(arg1, None, False), None, n_batch or 0, n_dense or 0, None)
        if shape is not None and as_shape((shape,)) != made.shape:
            raise ValueError(f"inconsistent shapes: {shape} != {made.shape}")
        self.data, self.indices, self._shape = made.data, made.indices, made.shape
        self.indices_sorted, self.unique_indices = made.indices_sorted, made.unique_indices

    @classmethod
    @overridable
    def fromdense(
        cls,
        mat: Any,
        *,
        nse: int | None = None,
        index_dtype: DTypeLike | None = None,
        n_dense: int = 0,
        n_batch: int = 0,
    ) -> Any:
        """Store the non-zeros of a dense array. See `bcoo_fromdense`."""
        nse = None if nse is None else operator.index(nse)
        return primitives.fromdense(cls._blank(), read_values(mat, None, False), nse, n_batch, n_dense, index_dtype)

    @classmethod
    @overridable
    def stack(cls, arrays: Sequence[Any]) -> Any:
        """Make a batch of arrays of one shape.

        Parameters
        ----------
        arrays : sequence of sparse or dense arrays

        Returns
        -------
        bcoo_array
            With a new first batch axis.
        """
        if not len(arrays):
            raise ValueError("need at least one array to stack")
        arrays = [A if isinstance(A, cls) else cls(A) for A in arrays]
        return shape.concatenate([shape.broadcast_in_dim(A, (1, *A.shape), range(1, A.ndim + 1)) for A in arrays], 0)

    @classmethod
    @overridable
    def from_rows(cls, rows: Any, values: Any, *, shape: Sequence[int]) -> Any:
        """Make a row-sparse array: some rows are stored, each of them dense.

        Parameters
        ----------
        rows : array_like of int, shape (k,)
            Rows that are named twice add up.
        values : array_like, shape ``(k, *shape[1:])``
        shape : tuple of int

        Returns
        -------
        bcoo_array
            Coalesced, with one sparse axis.
        """
        values = read_values(values, None, False)
        (rows,) = read_indices([rows], tuple(shape), False, values)
        if rows.ndim != 1 or (rows.size and rows.max() >= shape[0]):
            raise ValueError(f"rows must be a 1-D array of indices below {shape[0]}")
        return cls((values, rows[:, None]), shape=shape).coalesce()

    @classmethod
    def _blank(cls) -> Any:
        return object.__new__(cls)

    def __sparse_finalize__(self, source: Any) -> None:
        """Carry a subclass's attributes over from `source` to this new array. Does nothing by default."""

    def _from_slots(self, data: Buffer, indices: Buffer, shape: Shape, is_sorted: bool, unique: bool) -> Any:
        array = self._blank()
        array.data, array.indices, array._shape = data, indices, tuple(shape)
        array.indices_sorted, array.unique_indices = is_sorted, unique
        array.__sparse_finalize__(self)
        return array

    def _from_coords(self, shape: Shape, coords: Sequence[Buffer], data: Buffer, order: int = UNSORTED) -> Any:
        coo = FAMILIES[False]["coo"]
        return coo.__new__(coo)._from_coords(shape, coords, data, order)

    def __getstate__(self) -> tuple[int, dict[str, Any]]:
        return PICKLE_VERSION, self.__dict__

    def __setstate__(self, state: tuple[int, dict[str, Any]]) -> None:
        check_version(state[0])
        self.__dict__.update(state[1])

    shape = property(lambda self: self._shape, doc="The lengths of the axes.")
    ndim = property(lambda self: len(self._shape), doc="The number of axes.")
    size = property(lambda self: math.prod(self._shape), doc="The number of elements, stored or not.")
    dtype = property(lambda self: self.data.dtype, doc="The dtype of the values.")
    nse = property(lambda self: self.indices.shape[-2], doc="Slots in each batch element, padding included.")
    n_batch = property(lambda self: self.indices.ndim - 2, doc="The number of batch axes.")
    n_sparse = property(lambda self: self.indices.shape[-1], doc="The number of sparse axes.")
    n_dense = property(lambda self: self.data.ndim - self.indices.ndim + 1, doc="The number of dense axes.")
    real = property(lambda self: self.with_data(self.data.real.copy()), doc="The real part.")
    imag = property(lambda self: self.with_data(self.data.imag.copy()), doc="The imaginary part.")
    T = property(lambda self: self.transpose(), doc="The array with its axes reversed.")

    @property
    def mT(self) -> Any:
        """The transpose of the last two axes."""
        if self.ndim < 2:
            raise ValueError(f"Array must be at least 2-dimensional, but it is {self.ndim}-D")
        return self.transpose((*range(self.ndim - 2), -1, -2))

    def __repr__(self) -> str:
        layout = f"nse={self.nse}, n_batch={self.n_batch}, n_dense={self.n_dense}"
        return f"<{type(self).__name__} of dtype '{self.dtype}' and shape {self.shape}, {layout}>"

    def with_data(self: Any, values: Any) -> Any:
        """Return an array with this one's indices and other values, shaped as `data` may be."""
        if wrap := wrapper_for(values):
            return wrap(self).with_data(values)
        return layout.with_data(self, beside(self, values))

    def copy(self: Any) -> Any:
        """Return a copy that shares no buffer."""
        result = self.with_data(self.data.copy())
        result.indices = self.indices.copy()
        return result

    def astype(self: Any, dtype: DTypeLike, copy: bool = True) -> Any:
        """Cast the values, after duplicates have added up if that matters."""
        return self if not copy and supported(dtype) == self.dtype else elementwise.astype(self, dtype)

    def conj(self: Any) -> Any:
        """Return the complex conjugate."""
        return self.with_data(self.data.conj().copy())

    def todense(self: Any) -> Buffer:
        """Return the dense array that this one means."""
        return primitives.todense(self)

    toarray = todense

    def tocoo(self: Any) -> Any:
        """Return a `coo_array` of the same shape, without the padding. It may share this array's values."""
        if not self.ndim:
            raise ValueError("a coo_array needs at least one axis")
        return layout.lower(self)

    def tocsr(self) -> Any:
        """Return a `csr_array`, if there are one or two axes."""
        return self.tocoo().tocsr()

    def tocsc(self) -> Any:
        """Return a `csc_array`, if there are two axes."""
        return self.tocoo().tocsc()

    def to_scipy(self) -> Any:
        """Return a `scipy.sparse.coo_array`."""
        return self.tocoo().to_scipy()

    def to_jax(self: Any) -> Any:
        """Return a ``jax.experimental.sparse.BCOO``. JAX narrows 64-bit types unless its x64 mode is on."""
        require_host(self, "to_jax")
        if max(split(self).sparse, default=0) > np.iinfo(import_module("jax").dtypes.canonicalize_dtype(int)).max:
            raise OverflowError(f"shape {self.shape} needs 64-bit indices: turn on JAX's jax_enable_x64")
        flags = {"indices_sorted": self.indices_sorted, "unique_indices": self.unique_indices}
        return import_module("jax.experimental.sparse").BCOO((self.data, self.indices), shape=self.shape, **flags)

    def sort_indices(self: Any) -> Any:
        """Return a copy with each batch element's slots in C order, and its padding last."""
        return order.tidy(self, merge=False)

    def coalesce(self: Any) -> Any:
        """Return a copy with sorted, unique indices, and no more slots than it needs."""
        return order.tidy(self, merge=True)

    def sum_duplicates(self: Any, nse: int | None = None, remove_zeros: bool = True) -> Any:
        """Return a coalesced copy.

        Parameters
        ----------
        nse : int, optional
            The slots to have in each batch element; too few raise ValueError.
        remove_zeros : bool, default True
            Drop the slots whose values are all zero, in every batch element that shares them.

        Returns
        -------
        bcoo_array
        """
        return order.tidy(order.without_zeros(self.coalesce()) if remove_zeros else self, True, nse)

    def update_layout(
        self: Any, *, n_batch: int | None = None, n_dense: int | None = None, on_inefficient: str | None = "error"
    ) -> Any:
        """Move the boundaries between the batch, sparse and dense axes. See `bcoo_update_layout`."""
        if on_inefficient not in ("error", "warn", None):
            raise ValueError(f"on_inefficient must be 'error', 'warn' or None, not {on_inefficient!r}")
        n_batch = self.n_batch if n_batch is None else operator.index(n_batch)
        n_dense = self.n_dense if n_dense is None else operator.index(n_dense)
        if layout.is_inefficient(self, n_batch, n_dense) and on_inefficient:
            message = f"giving {self!r} n_batch={n_batch} and n_dense={n_dense} may store much padding or many zeros"
            if on_inefficient == "error":
                raise SparseEfficiencyError(f"{message}: pass on_inefficient=None to do so")
            warn_inefficient(message)
        return layout.update_layout(self, n_batch, n_dense)

    def transpose(self: Any, *axes: Any) -> Any:
        """Permute the axes; by default reverse them. An axis that leaves its group becomes sparse."""
        return shape.transpose(self, range(self.ndim)[::-1] if axes in ((), (None,)) else as_shape(axes))

    def reshape(self: Any, *new_shape: Any, order: str = "C") -> Any:
        """Give the elements another shape."""
        return shape.reshape(self, new_shape, order)

    def __getitem__(self: Any, key: Any) -> Any:
        return shape.getitem(self, key)

    def __len__(self) -> int:
        if not self.ndim:
            raise TypeError("len() of unsized object")
        return self.shape[0]

    def __iter__(self) -> Iterator[Any]:
        return (self[k] for k in range(len(self)))

    def __bool__(self) -> bool:
        if self.size != 1:
            raise ValueError("The truth value of an array with more than one element is ambiguous.")
        return bool(self.todense())

    def __array__(self, *args: Any, **options: Any) -> Any:
        raise TypeError("a bcoo_array does not become dense by itself: call its todense()")

    def __array_ufunc__(self: Any, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        if method != "__call__":
            return ufuncs.dispatch(self, ufunc, method, inputs, options)
        operands: list[Any] = [
            bcoo_array(x) if issparse(x) else x if _is_ready(x) else as_dense(x, self) for x in inputs
        ]
        if any(x is None for x in operands):
            return NotImplemented
        A, other = operands[0], operands[-1]
        if options:
            return elementwise.through_coo(lambda *args: ufunc(*args, **options), *operands)
        if ufunc is np.matmul:
            return primitives.matmul(*(np.asarray(x) if np.isscalar(x) else x for x in operands))
        if ufunc.nin == ufunc.nout == 1 and ufuncs.keeps_zero(ufunc, np.zeros((), self.dtype)):
            if ufunc in (np.negative, np.positive, np.conjugate) and self.dtype != bool:
                return self.with_data(ufunc(self.data))
            return elementwise.map_merged(self, lambda data: call(ufunc, data))
        if all(isinstance(x, bcoo_array) for x in operands):
            if ufunc in (np.add, np.subtract):
                return elementwise.add_or_subtract(ufunc, A, other)
        elif ufunc in (np.add, np.subtract) and any(getattr(x, "shape", None) == () for x in operands):
            return ufunc(*(x.todense() if x is self else x for x in operands))
        elif ufunc is np.multiply or (ufunc is np.divide and A is self):
            return elementwise.scale(ufunc, self, other if A is self else A)
        return elementwise.through_coo(ufunc, *operands)

    __array_function__ = numpy_dispatch.dispatch
    _repr_html_ = as_html
    __add__, __radd__ = _operator("__add__", np.add), _operator("__radd__", np.add, True)
    __sub__, __rsub__ = _operator("__sub__", np.subtract), _operator("__rsub__", np.subtract, True)
    __mul__, __rmul__ = _operator("__mul__", np.multiply), _operator("__rmul__", np.multiply, True)
    __truediv__, __rtruediv__ = _operator("__truediv__", np.divide), _operator("__rtruediv__", np.divide, True)
    __matmul__, __rmatmul__ = _operator("__matmul__", np.matmul), _operator("__rmatmul__", np.matmul, True)
    __eq__, __ne__ = _operator("__eq__", np.equal), _operator("__ne__", np.not_equal)
    __lt__, __le__ = _operator("__lt__", np.less), _operator("__le__", np.less_equal)
    __gt__, __ge__ = _operator("__gt__", np.greater), _operator("__ge__", np.greater_equal)
    __pow__ = _operator("__pow__", np.power)

    def multiply(self, other: Any) -> Any:
        """Elementwise product: the same as ``*``."""
        return self * other

    def __neg__(self) -> Any:
        return np.negative(self)

    def __abs__(self) -> Any:
        return np.absolute(self)


def _is_ready(operand: Any) -> bool:
    return isinstance(operand, bcoo_array | int | float | complex | np.number | np.bool)


FOREIGN[bcoo_array] = bcoo_array
