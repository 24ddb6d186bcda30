"""BCOO."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Iterator, Sequence
from importlib import import_module
from typing import TYPE_CHECKING, Any, Concatenate, Literal, NoReturn, ParamSpec, Protocol, Self, TypeAlias, cast

import numpy as np
from numpy.typing import ArrayLike, DTypeLike
from scipy.sparse import issparse

from .._kernels import UNSORTED, Buffer
from .._ops.bcoo import elementwise, layout, order, primitives, shape
from .._ops.core.axes import Shape, as_shape, check_shape
from .._ops.core.dense import as_dense
from .._ops.core.dispatch import FOREIGN, builds_traced, by_rule, overridable, wrapper_for
from .._ops.core.dtypes import supported
from .._ops.core.format import Format
from .._ops.core.operand import Result, Sparse
from .._ops.core.warn import warn_inefficient
from .._ops.elementwise import ufuncs
from .._ops.elementwise.values import call
from .arguments import beside, read_indices, read_values
from .base import FAMILIES, checked, from_cupyx
from .layout import PICKLE_VERSION, Public, check_version
from .mixins import numpy_dispatch
from .mixins.devices import Placed, require_host
from .mixins.display import as_html
from .mixins.order import CoordinateFlags
from .mixins.reductions import Reductions

if TYPE_CHECKING:
    import scipy.sparse
    from jax.experimental.sparse import BCOO

    from .coo import coo_array
    from .csr_csc import csc_array, csr_array

Arguments = ParamSpec("Arguments")


class HasBatches(Protocol):
    """A `bcoo_array`, or JAX's ``BCOO``."""

    @property
    def n_batch(self) -> int: ...


SparseLike: TypeAlias = "HasBatches | scipy.sparse.sparray | scipy.sparse.spmatrix"
OnInefficient: TypeAlias = Literal["error", "warn"] | None


class SparseEfficiencyError(ValueError, metaclass=Public):
    """A change of layout was refused because it would store many zeros or much padding.

    Examples
    --------
    >>> import spx
    >>> spx.bcoo_array([[1, 0], [0, 2]]).update_layout(n_dense=1)  # doctest: +IGNORE_EXCEPTION_DETAIL
    Traceback (most recent call last):
    SparseEfficiencyError: ... may store much padding or many zeros: pass on_inefficient=None to do so
    """


def _operator(name: str, ufunc: np.ufunc, reflected: bool = False) -> Callable[[bcoo_array, object], Result]:
    def method(self: bcoo_array, other: object) -> Result:
        if not isinstance(other, bcoo_array) and (wrap := wrapper_for(other)):
            return getattr(wrap(self), name)(other)
        return self.__array_ufunc__(ufunc, "__call__", *((other, self) if reflected else (self, other)))

    method.__name__ = name
    return method


class bcoo_array(Reductions, CoordinateFlags, Placed, metaclass=Public):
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

    __array_priority__ = 20
    __hash__ = None  # type: ignore[assignment]
    format = _format = "bcoo"
    _form = Format("bcoo", ("data", "indices"), order.order_of, range(65), through="coo", batched=True)
    _is_matrix = False
    data: Buffer
    indices: Buffer
    _shape: Shape

    def __new__(cls, arg1: object = None, *args: object, **options: object) -> Self:
        if builds_traced(arg1):
            return by_rule(bcoo_array, cls, arg1, **options)
        return super().__new__(cls)

    def __init__(
        self: Any,
        arg1: tuple[ArrayLike, ArrayLike] | SparseLike | ArrayLike,
        *,
        shape: Sequence[int] | None = None,
        indices_sorted: bool = False,
        unique_indices: bool = False,
        n_batch: int | None = None,
        n_dense: int | None = None,
    ) -> None:
        given: Any = arg1
        if hasattr(given, "n_batch"):
            shape, indices_sorted, unique_indices = given.shape, given.indices_sorted, given.unique_indices
            given = given.data, given.indices
        if isinstance(given, tuple):
            if len(given) != 2 or shape is None:
                raise TypeError("a bcoo_array is made from its buffers as bcoo_array((data, indices), shape=...)")
            self._shape = check_shape(as_shape((shape,)), range(65))
            self.data = read_values(given[0], None, False)
            (self.indices,) = read_indices(given[1:], self._shape, False, self.data)
            self.indices_sorted, self.unique_indices = bool(indices_sorted), bool(unique_indices)
            order.check_flags(self)
            made = self.update_layout(n_batch=n_batch, n_dense=n_dense, on_inefficient=None)
        elif issparse(given := from_cupyx(given)):
            made = layout.lift(self, checked(given), n_batch or 0, n_dense or 0)
        else:
            made = primitives.fromdense(self, read_values(given, None, False), None, n_batch or 0, n_dense or 0, None)
        if shape is not None and as_shape((shape,)) != made.shape:
            raise ValueError(f"inconsistent shapes: {shape} != {made.shape}")
        self.data, self.indices, self._shape = made.data, made.indices, made.shape
        self.indices_sorted, self.unique_indices = made.indices_sorted, made.unique_indices

    @classmethod
    @overridable
    def fromdense(
        cls,
        mat: ArrayLike,
        *,
        nse: int | None = None,
        index_dtype: DTypeLike | None = None,
        n_dense: int = 0,
        n_batch: int = 0,
    ) -> Self:
        """Store the non-zeros of a dense array.

        Parameters
        ----------
        mat : array_like
        nse, index_dtype, n_dense, n_batch
            As for `bcoo_fromdense`.

        Returns
        -------
        bcoo_array

        Examples
        --------
        >>> import spx
        >>> spx.bcoo_array.fromdense([[1, 0, 2], [0, 3, 0]], n_batch=1).data
        array([[1, 2],
               [3, 0]])
        """
        nse = None if nse is None else operator.index(nse)
        return cls._blank()._derive(
            primitives.fromdense, read_values(mat, None, False), nse, n_batch, n_dense, index_dtype
        )

    @classmethod
    @overridable
    def stack(cls, arrays: Sequence[SparseLike | ArrayLike]) -> Self:
        """Make a batch of arrays of one shape.

        Parameters
        ----------
        arrays : sequence of sparse or dense arrays

        Returns
        -------
        bcoo_array
            With a new first batch axis.

        Examples
        --------
        >>> import spx
        >>> spx.bcoo_array.stack([spx.eye_array(2), [[0, 5], [0, 0]]])
        <bcoo_array of dtype 'float64' and shape (2, 2, 2), nse=2, n_batch=1, n_dense=0>
        """
        if not len(arrays):
            raise ValueError("need at least one array to stack")
        elements = [A if isinstance(A, cls) else cls(A) for A in arrays]
        first, *rest = (A._derive(shape.broadcast_in_dim, (1, *A.shape), range(1, A.ndim + 1)) for A in elements)
        return first._joined(rest, 0)

    @classmethod
    @overridable
    def from_rows(cls, rows: ArrayLike, values: ArrayLike, *, shape: Sequence[int]) -> Self:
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

        Examples
        --------
        >>> import spx
        >>> spx.bcoo_array.from_rows([2], [[7, 8]], shape=(3, 2)).todense()
        array([[0, 0],
               [0, 0],
               [7, 8]])
        """
        data = read_values(values, None, False)
        (indices,) = read_indices([rows], tuple(shape), False, data)
        if indices.ndim != 1 or (indices.size and indices.max() >= shape[0]):
            raise ValueError(f"rows must be a 1-D array of indices below {shape[0]}")
        return cls((data, indices[:, None]), shape=shape).coalesce()

    @classmethod
    def _blank(cls) -> Self:
        return object.__new__(cls)

    def _derive(
        self,
        operation: Callable[Concatenate[Sparse, Arguments], object],
        *args: Arguments.args,
        **options: Arguments.kwargs,
    ) -> Self:
        """Run an operation, which knows this array only as a `Sparse`, and makes its result in this array's class."""
        return cast("Self", operation(cast("Sparse", self), *args, **options))

    def _joined(self, others: Sequence[bcoo_array], axis: int) -> Self:
        return self._derive(lambda A: shape.concatenate([A, *cast("Sequence[Sparse]", others)], axis))

    def __sparse_finalize__(self, source: bcoo_array) -> None:
        """Carry a subclass's attributes over from `source` to this new array. Does nothing by default."""

    def _from_slots(self, data: Buffer, indices: Buffer, shape: Shape, is_sorted: bool, unique: bool) -> Self:
        array = self._blank()
        array.data, array.indices, array._shape = data, indices, tuple(shape)
        array.indices_sorted, array.unique_indices = is_sorted, unique
        array.__sparse_finalize__(self)
        return array

    def _from_coords(self, shape: Shape, coords: Sequence[Buffer], data: Buffer, order: int = UNSORTED) -> Sparse:
        coo = FAMILIES[False]["coo"]
        return coo.__new__(coo)._from_coords(shape, coords, data, order)

    def __getstate__(self) -> tuple[int, dict[str, object]]:
        return PICKLE_VERSION, self.__dict__

    def __setstate__(self, state: tuple[int, dict[str, object]]) -> None:
        check_version(state[0])
        self.__dict__.update(state[1])

    @property
    def shape(self) -> Shape:
        """The lengths of the axes."""
        return self._shape

    @property
    def ndim(self) -> int:
        """The number of axes."""
        return len(self._shape)

    @property
    def size(self) -> int:
        """The number of elements, stored or not."""
        return math.prod(self._shape)

    @property
    def dtype(self) -> np.dtype:
        """The dtype of the values."""
        return self.data.dtype

    @property
    def nse(self) -> int:
        """Slots in each batch element, padding included."""
        return self.indices.shape[-2]

    @property
    def n_batch(self) -> int:
        """The number of batch axes."""
        return self.indices.ndim - 2

    @property
    def n_sparse(self) -> int:
        """The number of sparse axes."""
        return self.indices.shape[-1]

    @property
    def n_dense(self) -> int:
        """The number of dense axes."""
        return self.data.ndim - self.indices.ndim + 1

    @property
    def real(self) -> Self:
        """The real part."""
        return self.with_data(self.data.real.copy())

    @property
    def imag(self) -> Self:
        """The imaginary part."""
        return self.with_data(self.data.imag.copy())

    @property
    def T(self) -> Self:
        """The array with its axes reversed."""
        return self.transpose()

    @property
    def mT(self) -> Self:
        """The transpose of the last two axes."""
        if self.ndim < 2:
            raise ValueError(f"Array must be at least 2-dimensional, but it is {self.ndim}-D")
        return self.transpose((*range(self.ndim - 2), -1, -2))

    def __repr__(self) -> str:
        layout = f"nse={self.nse}, n_batch={self.n_batch}, n_dense={self.n_dense}"
        return f"<{type(self).__name__} of dtype '{self.dtype}' and shape {self.shape}, {layout}>"

    def with_data(self, values: ArrayLike) -> Self:
        """Return an array with this one's indices and other values.

        Parameters
        ----------
        values : array_like
            Of shape ``(*batch, nse, *dense)``, where a batch axis may have length 1. They may be traced.

        Returns
        -------
        bcoo_array
            It shares the indices, and `values` too where possible.

        Examples
        --------
        >>> import spx
        >>> A = spx.bcoo_array([[1, 0, 2], [0, 3, 0]])
        >>> A.with_data([10, 20, 30]).todense()
        array([[10,  0, 20],
               [ 0, 30,  0]])
        """
        if wrap := wrapper_for(values):
            return wrap(self).with_data(values)
        return self._derive(layout.with_data, beside(self, values))

    def copy(self) -> Self:
        """Return a copy that shares no buffer.

        Returns
        -------
        bcoo_array

        Examples
        --------
        >>> import spx
        >>> A = spx.bcoo_array([[1, 0, 2], [0, 3, 0]])
        >>> B = A.copy()
        >>> B.data[:] = 0
        >>> A.data
        array([1, 2, 3])
        """
        result = self.with_data(self.data.copy())
        result.indices = self.indices.copy()
        return result

    def astype(self, dtype: DTypeLike, copy: bool = True) -> Self:
        """Cast the values, after duplicates have added up if that matters.

        Parameters
        ----------
        dtype : dtype
        copy : bool, default True
            If false, an array that has this dtype is returned itself.

        Returns
        -------
        bcoo_array

        Examples
        --------
        >>> import spx
        >>> A = spx.bcoo_array([[1, 0, 2], [0, 3, 0]])
        >>> A.astype(float).data
        array([1., 2., 3.])
        """
        return self if not copy and supported(dtype) == self.dtype else self._derive(elementwise.astype, dtype)

    def conj(self) -> Self:
        """Return the complex conjugate.

        Returns
        -------
        bcoo_array

        Examples
        --------
        >>> import spx
        >>> spx.bcoo_array([1 + 2j, 0]).conj().todense()
        array([1.-2.j, 0.+0.j])
        """
        return self.with_data(self.data.conj().copy())

    def todense(self) -> Buffer:
        """Return the dense array that this one means.

        Returns
        -------
        ndarray
            Duplicates add up, and padding is left out.

        Examples
        --------
        >>> import spx
        >>> A = spx.bcoo_array(([1, 2, 4], [[2], [0], [2]]), shape=(3,))
        >>> A.todense()
        array([2, 0, 5])
        """
        return primitives.todense(cast("Sparse", self))

    toarray = todense

    def tocoo(self) -> coo_array:
        """Return a `coo_array` of the same shape, without the padding. It may share this array's values.

        Returns
        -------
        coo_array

        Examples
        --------
        >>> import spx
        >>> A = spx.bcoo_array([[1, 0, 2], [0, 3, 0]])
        >>> A.tocoo().col
        array([0, 2, 1], dtype=int32)
        """
        if not self.ndim:
            raise ValueError("a coo_array needs at least one axis")
        return cast("coo_array", self._derive(layout.lower))

    def tocsr(self) -> csr_array:
        """Return a `csr_array`, if there are one or two axes.

        Returns
        -------
        csr_array

        Examples
        --------
        >>> import spx
        >>> A = spx.bcoo_array([[1, 0, 2], [0, 3, 0]])
        >>> A.tocsr().indptr
        array([0, 2, 3], dtype=int32)
        """
        return cast("csr_array", self.tocoo().tocsr())

    def tocsc(self) -> csc_array:
        """Return a `csc_array`, if there are two axes.

        Returns
        -------
        csc_array

        Examples
        --------
        >>> import spx
        >>> A = spx.bcoo_array([[1, 0, 2], [0, 3, 0]])
        >>> A.tocsc().data
        array([1, 3, 2])
        """
        return cast("csc_array", self.tocoo().tocsc())

    def to_scipy(self) -> scipy.sparse.coo_array:
        """Return a `scipy.sparse.coo_array`.

        Returns
        -------
        scipy.sparse.coo_array

        Examples
        --------
        >>> import spx
        >>> A = spx.bcoo_array([[1, 0, 2], [0, 3, 0]])
        >>> A.to_scipy().toarray()
        array([[1, 0, 2],
               [0, 3, 0]])
        """
        return self.tocoo().to_scipy()

    def to_jax(self) -> BCOO:
        """Return a ``jax.experimental.sparse.BCOO``. JAX narrows 64-bit types unless its x64 mode is on.

        Returns
        -------
        jax.experimental.sparse.BCOO

        Examples
        --------
        >>> import jax, spx
        >>> A = spx.bcoo_array([[1, 0, 2], [0, 3, 0]])
        >>> A.to_jax().nse
        3
        """
        require_host(self, "to_jax")
        widest = import_module("jax").dtypes.canonicalize_dtype(int)
        if max(self.shape[self.n_batch :][: self.n_sparse], default=0) > np.iinfo(widest).max:
            raise OverflowError(f"shape {self.shape} needs 64-bit indices: turn on JAX's jax_enable_x64")
        flags = {"indices_sorted": self.indices_sorted, "unique_indices": self.unique_indices}
        return import_module("jax.experimental.sparse").BCOO((self.data, self.indices), shape=self.shape, **flags)

    def sort_indices(self) -> Self:
        """Return a copy with each batch element's slots in C order, and its padding last.

        Returns
        -------
        bcoo_array
            With the same slots: duplicates stay.

        Examples
        --------
        >>> import spx
        >>> A = spx.bcoo_array(([1, 2, 4], [[2], [0], [2]]), shape=(3,))
        >>> A.sort_indices().data
        array([2, 1, 4])
        """
        return self._derive(order.tidy, merge=False)

    def coalesce(self) -> Self:
        """Return a copy with sorted, unique indices, and no more slots than it needs.

        Returns
        -------
        bcoo_array
            Duplicates have added up, and zeros stay.

        Examples
        --------
        >>> import spx
        >>> A = spx.bcoo_array(([1, 2, 4], [[2], [0], [2]]), shape=(3,))
        >>> A.coalesce().data
        array([2, 5])
        """
        return self._derive(order.tidy, merge=True)

    def sum_duplicates(self, nse: int | None = None, remove_zeros: bool = True) -> Self:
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

        Examples
        --------
        >>> import spx
        >>> A = spx.bcoo_array(([1, 2, -1], [[2], [0], [2]]), shape=(3,))
        >>> A.sum_duplicates().data
        array([2])
        """
        kept = self.coalesce()._derive(order.without_zeros) if remove_zeros else self
        return kept._derive(order.tidy, True, nse)

    def update_layout(
        self, *, n_batch: int | None = None, n_dense: int | None = None, on_inefficient: OnInefficient = "error"
    ) -> Self:
        """Move the boundaries between the batch, sparse and dense axes.

        Parameters
        ----------
        n_batch, n_dense, on_inefficient
            As for `bcoo_update_layout`.

        Returns
        -------
        bcoo_array

        Examples
        --------
        >>> import spx
        >>> A = spx.bcoo_array([[1, 0, 2], [0, 3, 0]])
        >>> A.update_layout(n_batch=1, on_inefficient=None).data
        array([[1, 2],
               [3, 0]])
        """
        if on_inefficient not in ("error", "warn", None):
            raise ValueError(f"on_inefficient must be 'error', 'warn' or None, not {on_inefficient!r}")
        n_batch = self.n_batch if n_batch is None else operator.index(n_batch)
        n_dense = self.n_dense if n_dense is None else operator.index(n_dense)
        if layout.is_inefficient(cast("Sparse", self), n_batch, n_dense) and on_inefficient:
            message = f"giving {self!r} n_batch={n_batch} and n_dense={n_dense} may store much padding or many zeros"
            if on_inefficient == "error":
                raise SparseEfficiencyError(f"{message}: pass on_inefficient=None to do so")
            warn_inefficient(message)
        return self._derive(layout.update_layout, n_batch, n_dense)

    def transpose(self, *axes: int | Sequence[int] | None) -> Self:
        """Permute the axes. An axis that leaves its group becomes sparse.

        Parameters
        ----------
        *axes : ints, or one sequence of int
            The old axis for each new one. By default they are reversed.

        Returns
        -------
        bcoo_array

        Examples
        --------
        >>> import spx
        >>> A = spx.bcoo_array([[1, 0, 2], [0, 3, 0]])
        >>> A.transpose().todense()
        array([[1, 0],
               [0, 3],
               [2, 0]])
        """
        return self._derive(shape.transpose, range(self.ndim)[::-1] if axes in ((), (None,)) else as_shape(axes))

    def reshape(self, *new_shape: int | Sequence[int], order: Literal["C", "F"] = "C") -> Self:
        """Give the elements another shape.

        Parameters
        ----------
        *new_shape : ints, or one sequence of int
            One length may be -1, to have it worked out.
        order : {"C", "F"}, default "C"
            The order in which elements are read and placed.

        Returns
        -------
        bcoo_array

        Examples
        --------
        >>> import spx
        >>> A = spx.bcoo_array([[1, 0, 2], [0, 3, 0]])
        >>> A.reshape(-1).todense()
        array([1, 0, 2, 0, 3, 0])
        """
        return self._derive(shape.reshape, new_shape, order)

    def __getitem__(self, key: object) -> Result:
        return self._derive(shape.getitem, key)

    def __len__(self) -> int:
        if not self.ndim:
            raise TypeError("len() of unsized object")
        return self.shape[0]

    def __iter__(self) -> Iterator[Result]:
        return (self[k] for k in range(len(self)))

    def __bool__(self) -> bool:
        if self.size != 1:
            raise ValueError("The truth value of an array with more than one element is ambiguous.")
        return bool(self.todense())

    def __array__(self, *args: object, **options: object) -> NoReturn:
        raise TypeError("a bcoo_array does not become dense by itself: call its todense()")

    def __array_ufunc__(self: Any, ufunc: np.ufunc, method: str, *inputs: Any, **options: object) -> Result:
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

    def multiply(self, other: SparseLike | ArrayLike) -> Self:
        """Multiply elementwise, as ``*`` does.

        Parameters
        ----------
        other : scalar, array_like or sparse array
            It broadcasts against this array.

        Returns
        -------
        bcoo_array

        Examples
        --------
        >>> import spx
        >>> A = spx.bcoo_array([[1, 0, 2], [0, 3, 0]])
        >>> A.multiply([10, 20, 30]).todense()
        array([[10,  0, 60],
               [ 0, 60,  0]])
        """
        return self * other

    def __neg__(self) -> Self:
        return self.__array_ufunc__(np.negative, "__call__", self)

    def __abs__(self) -> Self:
        return self.__array_ufunc__(np.absolute, "__call__", self)


def _is_ready(operand: object) -> bool:
    return isinstance(operand, bcoo_array | int | float | complex | np.number | np.bool)


FOREIGN[bcoo_array] = bcoo_array
