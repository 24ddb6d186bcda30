"""The methods that copy a CSR, CSC or COO array, or give it another dtype, format or shape."""

from collections.abc import Sequence
from typing import Literal

from numpy.typing import DTypeLike

from ..._kernels import Buffer
from ..._ops.core import convert
from ..._ops.core.canonical import coalesced
from ..._ops.core.dense import dense_result
from ..._ops.core.operand import Sparse
from ..._ops.formats import bsr, dia
from ..._ops.structure import shape as shapes
from ..base import Layout
from .devices import require_host

Order = Literal["C", "F"]


class Conversions(Layout):
    def copy(self) -> Sparse:
        """Return a copy that shares no buffer with this array.

        Returns
        -------
        sparse array
            Its entries are stored in the same order.

        Examples
        --------
        >>> import spx
        >>> A = spx.csr_array([[1, 0], [0, 2]])
        >>> B = A.copy()
        >>> B.data *= 10
        >>> A.data
        array([1, 2])
        """
        return self._apply(convert.copy)

    def astype(self, dtype: DTypeLike, casting: str = "unsafe", copy: bool = True) -> Sparse:
        """Cast the elements to another dtype. Duplicates add up first.

        Parameters
        ----------
        dtype : dtype
        casting : {"no", "equiv", "safe", "same_kind", "unsafe"}, default "unsafe"
            Which casts are allowed, as in `numpy.ndarray.astype`.
        copy : bool, default True
            If False, an array that has `dtype` already is returned itself.

        Returns
        -------
        sparse array
            Sorted and merged, if the dtype has changed.

        Examples
        --------
        >>> import spx
        >>> spx.csr_array([[1.5, 0], [0, 2.5]]).astype(int).toarray()
        array([[1, 0],
               [0, 2]])
        """
        return self._apply(convert.astype, dtype, casting, copy)

    def toarray(self, order: Order | None = None, out: Buffer | None = None) -> Buffer:
        """Return the elements as a dense array.

        Parameters
        ----------
        order : {"C", "F"}, optional
            The layout in memory: by default "F" for CSC and "C" for the rest. It cannot be given with `out`.
        out : ndarray, optional
            A contiguous array of the same shape and dtype to overwrite. It is returned.

        Returns
        -------
        ndarray

        Examples
        --------
        >>> import spx
        >>> spx.coo_array(([1, 2, 3], ([0, 0, 1], [1, 1, 0]))).toarray()
        array([[0, 3],
               [3, 0]])
        """
        if out is None and len(self._shape) == 2:  # reads the buffers once, so it needs no snapshot
            return convert.new_dense(self, order)
        return convert.to_dense(self._snapshot(), order, out)

    def todense(self, order: Order | None = None, out: Buffer | None = None) -> Buffer:
        """Return the elements as a dense array, or as a `numpy.matrix` for the matrix classes.

        Parameters
        ----------
        order, out
            As for `toarray`.

        Returns
        -------
        ndarray or numpy.matrix

        Examples
        --------
        >>> import spx
        >>> spx.csr_array([[0, 7]]).todense()
        array([[0, 7]])
        """
        return dense_result(self, self.toarray(order, out))

    def _in_format(self, format: str, copy: bool) -> Sparse:
        if format == self._format:
            return self.copy() if copy else self
        if format == "coo":
            return convert.to_coo(self._snapshot(), copy)
        return convert.to_compressed(self._snapshot(), format, copy)

    def tocsr(self, copy: bool = False) -> Sparse:
        """Convert to compressed sparse row format. A COO array's duplicates add up.

        Parameters
        ----------
        copy : bool, default False
            If False, a CSR array is returned itself.

        Returns
        -------
        csr_array or csr_matrix

        Examples
        --------
        >>> import spx
        >>> spx.coo_array([[0, 1], [2, 3]]).tocsr().indptr
        array([0, 1, 3], dtype=int32)
        """
        return self._in_format("csr", copy)

    def tocsc(self, copy: bool = False) -> Sparse:
        """Convert to compressed sparse column format. A COO array's duplicates add up.

        Parameters
        ----------
        copy : bool, default False
            If False, a CSC array is returned itself.

        Returns
        -------
        csc_array or csc_matrix

        Examples
        --------
        >>> import spx
        >>> spx.csr_array([[0, 1], [2, 3]]).tocsc().data
        array([2, 1, 3])
        """
        return self._in_format("csc", copy)

    def tocoo(self, copy: bool | None = None) -> Sparse:
        """Convert to coordinate format, keeping the entries in their order.

        Parameters
        ----------
        copy : bool, optional
            Whether to copy buffers that could be shared. As in scipy, only CSC does so by default.

        Returns
        -------
        coo_array or coo_matrix

        Examples
        --------
        >>> import spx
        >>> spx.csr_array([[0, 1], [2, 3]]).tocoo().coords
        (array([0, 1, 1], dtype=int32), array([1, 0, 1], dtype=int32))
        """
        return self._in_format("coo", self._form.transposed if copy is None else copy)

    def _through_scipy(self, through: str, method: str, **options: object) -> Sparse:
        """scipy converts a checked, canonical array, so that it finds nothing to sort in place."""
        require_host(self, method)
        if self._format == through:
            self._tidy()
        twin = self._snapshot()
        source = coalesced(twin if self.ndim > 2 else twin.asformat(through)).to_scipy()
        source.has_canonical_format = True
        return self._adopt(getattr(source, method)(**options))

    def tobsr(self, blocksize: tuple[int, int] | None = None, copy: bool | None = None) -> Sparse:
        """Convert to block sparse row format.

        Parameters
        ----------
        blocksize : tuple of two ints, optional
            The shape of a block, which must divide the array's. By default it is estimated from the pattern.
        copy : bool, optional
            If False, blocks of 1 x 1 share a CSR array's buffers.

        Returns
        -------
        bsr_array or bsr_matrix

        Examples
        --------
        >>> import spx
        >>> spx.eye_array(4, format="csr").tobsr((2, 2)).data.shape
        (2, 2, 2)
        """
        require_host(self, "tobsr")
        return bsr.from_csr(self._snapshot().tocsr(), blocksize, copy is not False and self._format == "csr")

    def tolil(self, copy: bool = False) -> Sparse:
        """Convert to a list for each row, which is quick to change cell by cell.

        Parameters
        ----------
        copy : bool, default False
            Ignored: the result shares nothing.

        Returns
        -------
        lil_array or lil_matrix

        Examples
        --------
        >>> import spx
        >>> spx.csr_array([[0, 1], [2, 3]]).tolil().rows.tolist()
        [[1], [0, 1]]
        """
        return self._through_scipy("csr", "tolil")

    def todia(self, copy: bool = False) -> Sparse:
        """Convert to storage by diagonals.

        Parameters
        ----------
        copy : bool, default False
            Ignored: the result shares nothing.

        Returns
        -------
        dia_array or dia_matrix

        Examples
        --------
        >>> import spx
        >>> spx.csr_array([[1, 2], [0, 3]]).todia().offsets
        array([0, 1], dtype=int32)
        """
        require_host(self, "todia")
        if self._format == "coo":
            self._tidy()
        return dia.from_entries(self._snapshot())

    def todok(self, copy: bool = False) -> Sparse:
        """Convert to a dictionary from coordinates to values.

        Parameters
        ----------
        copy : bool, default False
            Ignored: the result shares nothing.

        Returns
        -------
        dok_array or dok_matrix

        Examples
        --------
        >>> import spx
        >>> (0, 1) in spx.csr_array([[0, 5]]).todok()
        True
        """
        return self._through_scipy("coo", "todok")

    def transpose(self, axes: Sequence[int] | None = None, copy: bool = False) -> Sparse:
        """Reverse or permute the axes. CSR becomes CSC on the same buffers, and the other way round.

        Parameters
        ----------
        axes : sequence of int, optional
            The old axis for each new one. Only `coo_array` takes any but the reversed order.
        copy : bool, default False
            Whether to copy the buffers.

        Returns
        -------
        sparse array

        Examples
        --------
        >>> import spx
        >>> spx.csr_array([[1, 2, 3]]).transpose().shape
        (3, 1)
        """
        source = self.copy() if copy else self
        if axes is None and source._form.compressed:  # reads the buffers once, so it needs no snapshot
            return shapes.transpose(source)
        return source._apply(shapes.transpose, axes)

    def reshape(self, *shape: int | Sequence[int], order: Order = "C", copy: bool = False) -> Sparse:
        """Give the elements another shape.

        Parameters
        ----------
        *shape : int or tuple of int
            One length may be -1, to be worked out from the rest.
        order : {"C", "F"}, default "C"
            Whether elements are read and placed row by row, or column by column.
        copy : bool, default False
            Whether to copy the values, which are otherwise shared.

        Returns
        -------
        coo_array or coo_matrix
            Or an array of this format, if the shape is the same.

        Examples
        --------
        >>> import spx
        >>> spx.csr_array([[1, 0, 0, 2]]).reshape(2, 2).toarray()
        array([[1, 0],
               [0, 2]])
        """
        return self._apply(shapes.reshape, shape, order, copy)

    def resize(self, *shape: int | Sequence[int]) -> None:
        """Change the shape in place. Entries keep their coordinates, and those that no longer fit are dropped.

        Parameters
        ----------
        *shape : int or tuple of int

        Examples
        --------
        >>> import spx
        >>> A = spx.csr_array([[1, 2], [3, 4]])
        >>> A.resize(1, 3)
        >>> A.toarray()
        array([[1, 2, 0]])
        """
        twin = self._snapshot()
        self._become(shapes.resize(twin, shape))
        if not self._form.compressed:
            self.has_canonical_format = twin.has_canonical_format
