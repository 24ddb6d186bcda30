"""What CSR, CSC and COO share: the methods that spx's kernels serve in all three."""

from functools import partial
from operator import attrgetter
from typing import Self, TypeGuard

import numpy as np
import scipy.sparse
from numpy.typing import ArrayLike, DTypeLike

from ..._kernels import CANONICAL, UNSORTED
from ..._ops.core import convert
from ..._ops.core.dense import is_scalar
from ..._ops.core.dispatch import TRACED, builds_traced, by_rule, is_traced, wrapper_for
from ..._ops.core.operand import Result, Scalar, Sparse
from ..._ops.elementwise import binary, scaling, values
from ..._ops.matmul import selective
from ..._ops.matmul.products import sparse_dense
from ..arguments import beside
from ..base import FREE_THREADED
from .conversions import Conversions
from .devices import guard_inherited
from .indexing import Indexing
from .operators import Operators
from .order import Ordered
from .reductions import Reductions
from .ufunc_methods import UfuncMethods


def _scales_in_place(other: object) -> TypeGuard[Scalar]:
    if is_traced(other) and getattr(other, "shape", None) == ():
        raise TypeError("a concrete array cannot take traced values in place: write A = A * s, or A = A / s")
    return is_scalar(other)


class Native(Operators, UfuncMethods, Conversions, Indexing, Ordered, Reductions):
    dtype = property(attrgetter("data.dtype"), scipy.sparse.csr_array.dtype.fset, doc="The dtype of the values.")

    def __init_subclass__(cls, **options: type) -> None:
        super().__init_subclass__(**options)
        if "_plain" in cls.__dict__:
            guard_inherited(cls)

    def __new__(cls, arg1: object = None, *args: object, **options: object) -> Self:
        """Traced values make a traced array, so that assembly can be differentiated."""
        if TRACED and builds_traced(arg1):
            return by_rule(Native, cls, arg1, *args, **options)
        return object.__new__(cls)

    def __matmul__(self, other: Result) -> Result:
        # The commonest call of all reads the buffers once, so under the GIL it needs no snapshot.
        if type(other) is type(self.data) and 0 < other.ndim <= 2 and len(self._shape) == 2:
            return sparse_dense(self._snapshot() if FREE_THREADED else self, other)
        return Operators.__matmul__(self, other)

    def __neg__(self) -> Sparse:
        if self.dtype.kind == "b":
            raise NotImplementedError("negating a boolean sparse array is not supported")
        return self._apply(values.negative)

    def __round__(self, ndigits: int = 0) -> Sparse:
        self._tidy()
        return self._apply(lambda A: convert.map_merged(A, lambda data: np.around(data, ndigits)))

    def __imul__(self, other: object) -> Self:
        if not _scales_in_place(other):
            return NotImplemented
        values.scale_in_place(np.multiply, self, other)
        return self

    def __itruediv__(self, other: object) -> Self:
        if not _scales_in_place(other):
            return NotImplemented
        values.scale_in_place(np.divide, self, other)
        return self

    def power(self, n: complex, dtype: DTypeLike | None = None) -> Sparse:
        """Raise each element to a power.

        Parameters
        ----------
        n : scalar
            Not zero. A negative power makes every unstored zero infinite, and warns.
        dtype : dtype, optional
            The dtype to cast to first.

        Returns
        -------
        sparse array

        Examples
        --------
        >>> import spx
        >>> spx.csr_array([[2, 0], [0, 3]]).power(2).toarray()
        array([[4, 0],
               [0, 9]])
        """
        self._tidy()
        return self._apply(binary.power, n, dtype)

    def conjugate(self, copy: bool = True) -> Sparse:
        """Return the complex conjugate of each element.

        Parameters
        ----------
        copy : bool, default True
            If False, a complex result shares this array's indices, and a real array is returned itself.

        Returns
        -------
        sparse array

        Examples
        --------
        >>> import spx
        >>> spx.csr_array([[1 + 2j, 0]]).conjugate().data
        array([1.-2.j])
        """
        if self.dtype.kind == "c":
            return self._apply(values.conjugate, copy)
        return self.copy() if copy else self

    @property
    def real(self) -> Sparse:
        """The real part. Its values are a view of this array's."""
        return self._apply(values.component, "real")

    @property
    def imag(self) -> Sparse:
        """The imaginary part. Its values are a view of a complex array's."""
        return self._apply(values.component, "imag")

    def with_data(self, values: ArrayLike) -> Sparse:
        """Return an array with this one's pattern and other values.

        From then on no read reorders either array, so their values go on lining up.

        Parameters
        ----------
        values : array_like
            One value for each stored entry, in the order of ``self.data``.

        Returns
        -------
        sparse array
            It shares `values` where possible. It shares the index buffers too, unless they are compressed and
            unsorted or repeated: scipy would sort those in place.

        Examples
        --------
        >>> import spx
        >>> spx.csr_array([[1, 0], [0, 2]]).with_data([7, 8]).toarray()
        array([[7, 0],
               [0, 8]])
        """
        self._lend_pattern()
        if wrap := wrapper_for(values):
            return wrap(self).with_data(values)
        data = beside(self, values)
        if data.shape != (self.nnz,):
            raise ValueError(f"the array stores {self.nnz} entries, but the values have shape {data.shape}")
        scipy_would_sort = self._form.compressed and self._order() != CANONICAL
        result = self._apply(partial(convert.with_values, copy=scipy_would_sort), data)
        result._lend_pattern()
        return result

    def __str__(self) -> str:
        return repr(self) if self.device == "cuda" else super().__str__()

    def scale_rows(self, factors: ArrayLike) -> None:
        """Multiply each row by its factor, in place. The format, the dtype and unstored zeros stay.

        Parameters
        ----------
        factors : array_like
            One for each row.

        Examples
        --------
        >>> import spx
        >>> A = spx.csr_array([[1, 1], [0, 1]])
        >>> A.scale_rows([2, 3])
        >>> A.toarray()
        array([[2, 2],
               [0, 3]])
        """
        scaling.scale_in_place(self, factors, 0)

    def scale_columns(self, factors: ArrayLike) -> None:
        """Multiply each column by its factor, in place. The format, the dtype and unstored zeros stay.

        Parameters
        ----------
        factors : array_like
            One for each column.

        Examples
        --------
        >>> import spx
        >>> A = spx.csr_array([[1, 1], [0, 1]])
        >>> A.scale_columns([2, 3])
        >>> A.toarray()
        array([[2, 3],
               [0, 3]])
        """
        scaling.scale_in_place(self, factors, 1)

    def topk(self, k: int, axis: int = -1, *, explicit: bool = False) -> Sparse:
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

        Examples
        --------
        >>> import spx
        >>> spx.csr_array([[1, 5, 3], [2, 0, 0]]).topk(1).toarray()
        array([[0, 5, 0],
               [2, 0, 0]])
        """
        return self._apply(selective.topk, k, axis, explicit)

    def sum_duplicates(self) -> None:
        """Sort the entries and add up those with the same coordinates.

        The array gets new buffers. The old ones are not written to, so any array that shares them stays whole.

        Examples
        --------
        >>> import spx
        >>> A = spx.coo_array(([1, 2, 4], ([1, 0, 1], [0, 0, 0])))
        >>> A.sum_duplicates()
        >>> A.data
        array([2, 5])
        """
        self._merge()

    def eliminate_zeros(self) -> None:
        """Remove the stored zeros, keeping the order of the other entries.

        The array gets new buffers. The old ones are not written to, so any array that shares them stays whole.

        Examples
        --------
        >>> import spx
        >>> A = spx.csr_array([[1, 2, 3]])
        >>> A.data[1] = 0
        >>> A.eliminate_zeros()
        >>> A.nnz
        2
        """
        twin = self._snapshot()
        # scipy's COO always takes new buffers here, and programs rely on that before they edit the values.
        if not (self._form.compressed and values.is_nonzero(convert.entries(twin)).all()):
            self._become(values.without_zeros(twin, UNSORTED))
            if not self._form.compressed:
                self.has_canonical_format = twin.has_canonical_format
