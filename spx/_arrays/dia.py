"""DIA: scipy's code, guarded where it would crash or give another value."""

from collections.abc import Sequence

import numpy as np
import scipy.sparse

from .._kernels import Buffer
from .._ops.core.dtypes import promote
from .._ops.core.format import Format
from .._ops.core.operand import Result, Sparse, native
from .base import own
from .mixins.conversions import Conversions
from .mixins.inherited import Inherited, documented_as
from .mixins.operators import ArraySemantics


class Diagonal(Inherited):
    """DIA, whose offsets scipy's compiled code trusts."""

    _form = Format("dia", ("data", "offsets"), lambda A: A._readable(as_stored=True), through="csr")

    def __init__(self, arg1: object, *args: object, **options: object) -> None:
        super().__init__(arg1, *args, **options)
        given = arg1[1] if isinstance(arg1, tuple) else None
        if isinstance(given, np.ndarray) and given.ndim and (given != self.offsets).any():
            raise ValueError(f"offsets must be integers that fit {self.offsets.dtype}, not {given}")

    def _readable(self, as_stored: bool = False) -> Sparse:
        if self.data.ndim != 2 or self.offsets.shape != self.data.shape[:1]:
            raise ValueError(f"DIA data of shape {self.data.shape} does not fit offsets of shape {self.offsets.shape}")
        (m, n), offsets = self._shape, self.offsets.tolist()
        if as_stored or (self.data.shape[1] <= n and (not offsets or -m < min(offsets) <= max(offsets) < n)):
            return self
        # What lies outside the array means nothing, but overflows scipy's arithmetic or turns up in its results.
        inside, twin = (-m < self.offsets) & (self.offsets < n), self._snapshot()
        twin.data, twin.offsets = self.data[inside, :n], self.offsets[inside]
        return twin

    @documented_as(Conversions.resize)
    def resize(self, *shape: int | Sequence[int]) -> None:
        self._become(self._readable())
        self._scipy_class.resize(self, *shape)

    def _widened(self, dtype: np.dtype, width: int) -> Sparse:
        twin = self._snapshot()
        twin.data = np.zeros((len(self.data), width), dtype)
        twin.data[:, : self.data.shape[1]] = self.data
        return twin

    def _scipys(self, name: str, *args: object) -> Result:
        if not args or getattr(args[0], "format", None) != "dia":
            return self._call_scipy(name, *args)
        A, B = self._readable(), self._adopt(args[0])._readable()
        if name == "__matmul__":
            offsets = np.add.outer(A.offsets, B.offsets, dtype=np.int64)
            if not ((-A.shape[0] < offsets) & (offsets < B.shape[1])).any():  # scipy fails to make no diagonals
                return (A.tocsr() @ B).todia()
        elif (A.dtype, A.data.shape[1]) != (B.dtype, B.data.shape[1]):  # scipy takes one operand's for both
            common = promote(A.dtype, B.dtype), max(A.data.shape[1], B.data.shape[1])
            A, B = A._widened(*common), B._widened(*common)
        return A._call_scipy(name, B)

    def __add__(self, other: Result) -> Result:
        if not scipy.sparse.issparse(other) or other.format == "dia" or other.shape != self.shape:
            return super().__add__(other)
        partner = own(other)  # scipy lets it choose the format and the kind
        return (partner if partner.format == "bsr" else native(partner)) + self

    def _scaled(self, ufunc: np.ufunc, X: Buffer, dtype: np.dtype) -> Sparse:
        source, m = self._readable(), self.shape[0]
        columns = np.arange(source.data.shape[1])
        rows = columns - source.offsets[:, None]
        entries = (rows >= 0) & (rows < m) & (source.data != 0)
        factors = np.broadcast_to(X, self.shape)[rows.clip(0, m - 1), columns]
        data = ufunc(source.data, factors, out=np.zeros(entries.shape, dtype), where=entries, dtype=dtype)
        return self._handed_back(self._plain((data, source.offsets.copy()), shape=self.shape))

    def _misleads_scipy(self, factor: Result) -> bool:
        """It drops a diagonal that the other operand lacks, though zero times infinity is NaN."""
        return scipy.sparse.issparse(factor) and not (np.isfinite(self.data).all() and np.isfinite(factor.data).all())


class dia_array(ArraySemantics, Diagonal, scipy.sparse.dia_array):
    """An array stored by diagonals: `scipy.sparse.dia_array` with spx's results. `diags_array` builds one more easily.

    Parameters
    ----------
    arg1 : array_like, sparse array or tuple
        A dense array; a sparse array of any format; a shape; or ``(data, offsets)``, where ``data[k, j]`` is the
        element of diagonal ``offsets[k]`` in column ``j``.
    shape : tuple of int, optional
        Needed with ``(data, offsets)``.
    dtype : dtype, optional
        That of the values by default.
    copy : bool, default False
        Whether to copy buffers that could be shared.
    maxprint : int, optional
        How many entries ``str`` shows.

    Examples
    --------
    >>> import spx
    >>> spx.dia_array(([[1, 2], [3, 4]], [0, 1]), shape=(2, 2)).toarray()
    array([[1, 4],
           [0, 2]])
    """
