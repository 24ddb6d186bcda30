"""CSR and CSC."""

from collections.abc import Sequence

import numpy as np
import scipy.sparse
from numpy.typing import ArrayLike, DTypeLike

from .._kernels import CANONICAL, UNSORTED, Buffer, Matrix
from .._ops.core import convert
from .._ops.core.axes import Shape
from .._ops.core.canonical import coalesced, order_of, sorted_copy
from .._ops.core.dtypes import supported
from .._ops.core.format import Format
from .._ops.core.operand import Sparse, new_tuple, stored
from .arguments import empty_indices, is_shape, read_dense, read_indices, read_shape, read_values
from .base import FAMILIES, Layout, ScipySparse, adopt, from_cupyx
from .mixins.native import Native
from .mixins.operators import ArraySemantics
from .mixins.order import CompressedOrder


def _view_rows(A: Sparse) -> Matrix:
    shape = A._shape
    return new_tuple(Matrix, (A.indptr, None, A.indices, A.data, shape[0] if len(shape) == 2 else 1, shape[-1]))


def _view_columns(A: Sparse) -> Matrix:
    m, n = A._shape
    return new_tuple(Matrix, (A.indptr, None, A.indices, A.data, n, m))


def _build(M: Matrix, ndim: int) -> dict[str, object]:
    return {"data": M.data, "indices": M.cols, "indptr": M.indptr}


def _pruned(buffer: Buffer, count: int) -> Buffer:
    """A view of the entries in use. As in scipy, it is copied if it would keep a much larger array alive."""
    used = buffer[:count]
    return used.copy() if used.size < getattr(used.base, "size", 0) // 2 else used


CSR = Format("csr", ("data", "indices", "indptr"), order_of, (1, 2), view=_view_rows, build=_build, compressed=True)
CSC = Format("csc", CSR.buffers, order_of, view=_view_columns, build=_build, compressed=True, transposed=True)


class Compressed(Native, CompressedOrder):
    def __init__(
        self,
        arg1: object,
        shape: Sequence[int] | None = None,
        dtype: DTypeLike | None = None,
        copy: bool = False,
        *,
        maxprint: int | None = None,
    ) -> None:
        if self._construct(from_cupyx(arg1), shape, dtype, copy, maxprint=maxprint):
            order_of(self)

    def _construct(
        self,
        arg1: ScipySparse,
        shape: Sequence[int] | None = None,
        dtype: DTypeLike | None = None,
        copy: bool = False,
        *,
        maxprint: int | None = None,
    ) -> bool:
        """Set the array up. Returns whether it holds indices that nothing has checked."""
        dtype = None if dtype is None else supported(dtype)
        shape = None if shape is None else read_shape(self, shape)
        unchecked = False
        if not isinstance(arg1, tuple):
            if scipy.sparse.issparse(arg1):
                self._init_from_sparse(arg1, dtype, copy)
                unchecked = arg1.format == self._format and not isinstance(arg1, Layout)
            else:
                self._init_from_dense(read_dense(self, arg1, dtype), dtype)
        elif len(arg1) == 3 and not is_shape(arg1):
            self._init_from_buffers(*arg1, shape, dtype, copy)
            unchecked = True
        elif is_shape(arg1):
            self._init_empty(read_shape(self, arg1), dtype)
        elif len(arg1) == 2:
            triplets = FAMILIES[self._is_matrix]["coo"](arg1, shape, dtype)
            self._become(convert.to_compressed(triplets, self._format, copy))
        else:
            raise ValueError(f"unrecognized {type(self).__name__} constructor input: a tuple of {len(arg1)} items")
        reshaped = shape is not None and shape != self._shape  # scipy lets `shape` widen or narrow the minor axis
        self._start(shape or self._shape, maxprint)
        if reshaped:
            order_of(self)
        if self._is_matrix and isinstance(arg1, tuple):
            self._narrow_indices()
        return unchecked

    def _init_empty(self, shape: Shape, dtype: np.dtype | None) -> None:
        lines = (1, *shape)[-1 if self._form.transposed else -2]
        indices, indptr = empty_indices(0, shape), empty_indices(lines + 1, shape)
        self._start(shape, data=np.zeros(0, dtype), indices=indices, indptr=indptr)

    def _init_from_sparse(self, other: ScipySparse, dtype: np.dtype | None, copy: bool) -> None:
        source = adopt(other)
        if self._is_matrix and source.ndim == 1:
            source = source.tocoo().reshape(1, -1)
        converted = source.asformat(self._format)
        read_shape(self, converted.shape)
        self._become(convert.cast_in_order(converted.copy() if copy and converted is source else converted, dtype))

    def _init_from_dense(self, dense: Buffer, dtype: np.dtype | None) -> None:
        if dense.ndim not in self._form.ndims:
            raise ValueError(f"{self.format.upper()} arrays don't support {dense.ndim}D input. Use 2D, or coo_array")
        shape = read_shape(self, dense.shape)
        M = convert.dense_to_compressed(dense.T if self._form.transposed else np.atleast_2d(dense))
        self._start(shape, data=read_values(M.data, dtype, False), indices=M.cols, indptr=M.indptr)

    def _init_from_buffers(
        self,
        values: ArrayLike,
        minor: ArrayLike,
        pointers: ArrayLike,
        shape: Shape | None,
        dtype: np.dtype | None,
        copy: bool,
    ) -> None:
        data = read_values(values, dtype, copy)
        indices, indptr = read_indices((minor, pointers), shape or (), copy, data, self._is_matrix)
        if not data.ndim == indices.ndim == indptr.ndim == 1:
            raise ValueError("data, indices, and indptr should be 1-D")
        if len(data) != len(indices):
            raise ValueError(f"indices and data should have the same size, not {len(indices)} and {len(data)}")
        if shape is None:
            if not len(indices):
                raise ValueError("unable to infer matrix dimensions")
            lengths = len(indptr) - 1, int(indices.max()) + 1
            shape = read_shape(self, lengths[::-1] if self._form.transposed else lengths)
        self._start(shape, data=data, indices=indices, indptr=indptr)
        if len(indptr) != stored(self).m + 1 or indptr[0] != 0 or not 0 <= (count := int(indptr[-1])) <= len(data):
            order_of(self)  # it words the error
        self.data, self.indices = _pruned(data, count), _pruned(indices, count)

    def _merge(self) -> None:
        twin = self._snapshot()
        if (merged := coalesced(twin)) is not twin:
            self._become(merged)
        self.has_canonical_format = True

    def sort_indices(self) -> None:
        """Sort the indices of each row (CSR) or column (CSC), keeping duplicates.

        An unsorted array gets new buffers. The old ones are not written to, so any array that shares them stays whole.

        Examples
        --------
        >>> import spx
        >>> A = spx.csr_array(([7, 8], [2, 0], [0, 2]))
        >>> A.sort_indices()
        >>> A.data
        array([8, 7])
        """
        twin = self._snapshot()
        if (order := order_of(twin)) == UNSORTED:
            self._become(sorted_copy(twin))
        elif order == CANONICAL:
            self.has_canonical_format = True
        self.has_sorted_indices = True

    def sorted_indices(self) -> Sparse:
        """Return a copy with the indices of each row (CSR) or column (CSC) sorted.

        Returns
        -------
        sparse array

        Examples
        --------
        >>> import spx
        >>> spx.csr_array(([7, 8], [2, 0], [0, 2])).sorted_indices().data
        array([8, 7])
        """
        return self._apply(sorted_copy) if self._order() == UNSORTED else self.copy()


_PARAMETERS = """
    Parameters
    ----------
    arg1 : array_like, sparse array or tuple
        A dense array; a sparse array of any format; a shape; ``(data, (row, col))``, whose
        duplicates add up; or ``(data, indices, indptr)``. Indices are checked.
    shape : tuple of int, optional
        Inferred by default.
    dtype : dtype, optional
        That of the values by default.
    copy : bool, default False
        Whether to copy buffers that could be shared.
    maxprint : int, optional
        How many entries ``str`` shows.
    """


class csr_array(ArraySemantics, Compressed, scipy.sparse.csr_array):
    __doc__ = f"""A 1-D or 2-D compressed sparse row array: `scipy.sparse.csr_array` on spx's kernels.

    The format for products, arithmetic and picking rows. To build an array piece by piece, use `coo_array`.
    {_PARAMETERS}
    Attributes
    ----------
    data : ndarray
        The stored values, row after row.
    indices : ndarray
        The column of each.
    indptr : ndarray
        Row ``i`` is ``data[indptr[i]:indptr[i + 1]]``.

    Examples
    --------
    >>> import spx
    >>> A = spx.csr_array(([1, 2, 3], [0, 2, 1], [0, 2, 3]), shape=(2, 3))
    >>> A.toarray()
    array([[1, 0, 2],
           [0, 3, 0]])
    >>> A @ [1, 1, 1]
    array([3, 3])
    """
    _form = CSR


class csc_array(ArraySemantics, Compressed, scipy.sparse.csc_array):
    __doc__ = f"""A compressed sparse column array: `scipy.sparse.csc_array` on spx's kernels.

    The format for picking columns, and the one that the transpose of a `csr_array` has.
    {_PARAMETERS}
    Attributes
    ----------
    data : ndarray
        The stored values, column after column.
    indices : ndarray
        The row of each.
    indptr : ndarray
        Column ``j`` is ``data[indptr[j]:indptr[j + 1]]``.

    Examples
    --------
    >>> import spx
    >>> A = spx.csc_array([[1, 0, 2], [0, 3, 0]])
    >>> A.data, A.indptr
    (array([1, 3, 2]), array([0, 1, 2, 3], dtype=int32))
    """
    _form = CSC
