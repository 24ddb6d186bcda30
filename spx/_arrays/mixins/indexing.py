"""The methods that read and write parts of a CSR, CSC or COO array."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import ArrayLike

from ..._kernels import Buffer
from ..._ops.core.operand import Result, Sparse
from ..._ops.indexing import assign, extract, index
from ..._ops.indexing.key import wrap_index
from ..._ops.reduce import sums
from ..base import Layout


class Indexing(Layout):
    def __getitem__(self, key: object) -> Result:
        return self._apply(index.getitem, key)

    def __setitem__(self, key: object, value: object) -> None:
        assign.setitem(self, key, value._snapshot() if isinstance(value, Layout) else value)

    def __iter__(self) -> Iterator[Result]:
        if self.ndim == 1:
            (positions,), data = extract.nonzeros(self._snapshot())
            values = dict(zip(positions.tolist(), data.tolist(), strict=True))
            return (self.dtype.type(values.get(position, 0)) for position in range(self.shape[0]))
        if self.ndim == 2:
            return map(self._reconstructed, index.rows(self._snapshot()))
        return (self[k] for k in range(self.shape[0]))

    def diagonal(self, k: int = 0) -> Buffer:
        """Return a diagonal as a dense array.

        Parameters
        ----------
        k : int, default 0
            Which diagonal: the elements ``A[i, i + k]``.

        Returns
        -------
        ndarray

        Examples
        --------
        >>> import spx
        >>> spx.csr_array([[1, 2], [0, 4]]).diagonal()
        array([1, 4])
        """
        return extract.diagonal(self._snapshot(), k)

    def trace(self, offset: int = 0) -> np.generic:
        """Return the sum of a diagonal.

        Parameters
        ----------
        offset : int, default 0
            Which diagonal: the elements ``A[i, i + offset]``.

        Returns
        -------
        scalar

        Examples
        --------
        >>> import spx
        >>> spx.csr_array([[1, 2], [0, 4]]).trace()
        np.int64(5)
        """
        return extract.trace(self._snapshot(), offset)

    def setdiag(self, values: ArrayLike, k: int = 0) -> None:
        """Set a diagonal in place. Zeros among the values are stored.

        Parameters
        ----------
        values : scalar or array_like
            A scalar fills the diagonal. Too many values are ignored, and too few leave its end as it was.
        k : int, default 0
            Which diagonal: the elements ``A[i, i + k]``.

        Examples
        --------
        >>> import spx
        >>> A = spx.csr_array([[1, 2], [0, 0]])
        >>> A.setdiag(9)
        >>> A.toarray()
        array([[9, 2],
               [0, 9]])
        """
        assign.setdiag(self, values, k)

    def nonzero(self) -> tuple[Buffer, ...]:
        """Return the coordinates of the stored entries that are not zero.

        Returns
        -------
        tuple of ndarray
            One for each axis. For CSR and COO they are in the order of `data`, and for CSC row by row.

        Examples
        --------
        >>> import spx
        >>> spx.csr_array([[0, 1], [2, 0]]).nonzero()
        (array([0, 1], dtype=int32), array([1, 0], dtype=int32))
        """
        return extract.stored_nonzeros(self._snapshot())


class MatrixIndexing(Layout):
    """The methods that only the matrix classes have."""

    def _line(self, rows: slice, columns: slice) -> Sparse:
        line = self._apply(index.getitem, (rows, columns))
        if not self._form.compressed:  # scipy takes a product, which stores no zeros
            line = line.tocsr()
            line.eliminate_zeros()
        return line

    def getrow(self, i: int) -> Sparse:
        """Return a copy of one row.

        Parameters
        ----------
        i : int

        Returns
        -------
        csr_matrix of shape (1, n)
        """
        i = wrap_index(int(i), self.shape[0])
        return self._line(slice(i, i + 1), slice(None)).tocsr()

    def getcol(self, j: int) -> Sparse:
        """Return a copy of one column.

        Parameters
        ----------
        j : int

        Returns
        -------
        sparse matrix of shape (m, 1)
            CSC if this matrix is, and otherwise CSR.
        """
        j = wrap_index(int(j), self.shape[1])
        return self._line(slice(None), slice(j, j + 1))

    def getnnz(self, axis: int | None = None) -> int | Buffer:
        """Count the stored entries, zeros and duplicates included.

        Parameters
        ----------
        axis : int, optional
            0 counts for each column, and 1 for each row. By default there is one count.

        Returns
        -------
        int or ndarray
        """
        return self.nnz if axis is None else sums.stored_counts(self._snapshot(), axis)
