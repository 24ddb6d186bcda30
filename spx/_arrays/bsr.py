"""BSR."""

import numpy as np
import scipy.sparse
from numpy.typing import DTypeLike

from .._kernels import UNSORTED, Buffer
from .._ops.core.canonical import ready_in_order
from .._ops.core.dtypes import supported
from .._ops.core.format import Format
from .._ops.core.operand import Result, Sparse
from .._ops.elementwise.mixed import on_pattern
from .._ops.formats import bsr
from .base import own
from .csr_csc import CSR, Compressed
from .mixins.conversions import Conversions, Order
from .mixins.inherited import documented_as
from .mixins.operators import ArraySemantics
from .mixins.order import CompressedOrder
from .mixins.structured import Structured


class Blocked(Structured, CompressedOrder):
    _form = Format(
        "bsr",
        CSR.buffers,
        bsr.order_of_blocks,
        through="csr",
        build=CSR.build,
        times_dense=bsr.times_dense,
        sums=bsr.sums,
        values=bsr.values,
    )
    _with_data = bsr.with_blocks
    _coalesced = bsr.coalesced
    _ready_for = bsr.ready_for
    _transposed = bsr.transpose
    _combined = bsr.combine
    _times_sparse = bsr.times_sparse

    def __init__(
        self, arg1: object, shape: object = None, dtype: DTypeLike | None = None, *args: object, **options: object
    ) -> None:
        if dtype is not None and scipy.sparse.issparse(arg1):  # duplicates add up first
            arg1 = own(arg1)
            if arg1._form.native:
                arg1 = ready_in_order(arg1, supported(dtype))
            elif arg1.format == "bsr":
                arg1 = bsr.ready_for(arg1, supported(dtype))
        super().__init__(arg1, shape, dtype, *args, **options)
        if shape is not None or not (isinstance(arg1, tuple) and len(arg1) == 2):  # else it made the indices itself
            self._order()

    def _order(self) -> int:
        return bsr.order_of_blocks(self)

    def _is_partner(self, other: Result) -> bool:
        return True

    def _in_own_format(self, result: Sparse) -> Sparse:
        return result.tobsr(self.blocksize)

    def _scaled(self, X: Buffer, ufunc: np.ufunc, dtype: np.dtype) -> Sparse:
        result = on_pattern(ufunc, self.tocoo(), X, (dtype,) * 3)
        result.has_canonical_format = False
        return result

    @documented_as(Structured.multiply)
    def multiply(self, other: Result) -> Result:
        product = super().multiply(other)
        is_row = getattr(other, "shape", None) == (1, self._shape[1]) != self._shape and scipy.sparse.issparse(other)
        return product.tobsr((self.blocksize[0], 1)) if is_row else product  # scipy multiplies by a diagonal

    @documented_as(Compressed.diagonal)
    def diagonal(self, k: int = 0) -> Buffer:
        return bsr.diagonal(self._snapshot(), k)

    @documented_as(Conversions.tocsr)
    def tocsr(self, copy: bool = False) -> Sparse:
        return bsr.to_csr(self._snapshot())

    @documented_as(Conversions.tocoo)
    def tocoo(self, copy: bool = True) -> Sparse:
        return bsr.to_coo(self._snapshot(), copy)

    @documented_as(Conversions.toarray)
    def toarray(self, order: Order | None = None, out: Buffer | None = None) -> Buffer:
        return self.tocsr().toarray(order, out)

    def _merge(self) -> None:
        twin = self._snapshot()
        if (merged := bsr.coalesced(twin)) is not twin:
            self._become(merged)
        self.has_canonical_format = True

    @documented_as(Compressed.sum_duplicates)
    def sum_duplicates(self) -> None:
        self._merge()

    @documented_as(Compressed.sort_indices)
    def sort_indices(self) -> None:
        twin = self._snapshot()
        if twin._order() == UNSORTED:
            self._become(bsr.sorted_copy(twin, merge=False))
        self.has_sorted_indices = True

    def eliminate_zeros(self) -> None:
        """Remove the blocks that hold only zeros. The old buffers are not written to."""
        twin = self._snapshot()
        if (kept := bsr.without_zeros(twin)) is not twin:
            self._become(kept)


class bsr_array(ArraySemantics, Blocked, scipy.sparse.bsr_array):
    """A block sparse row array, which stores small dense blocks: `scipy.sparse.bsr_array` with spx's results.

    Parameters
    ----------
    arg1 : array_like, sparse array or tuple
        A dense array; a sparse array of any format; a shape; ``(data, (row, col))``; or
        ``(data, indices, indptr)``, where `data` has shape (blocks, height, width). Indices are checked.
    shape : tuple of int, optional
        Inferred by default.
    dtype : dtype, optional
        That of the values by default.
    copy : bool, default False
        Whether to copy buffers that could be shared.
    blocksize : tuple of two ints, optional
        The shape of a block, which must divide the array's.
    maxprint : int, optional
        How many entries ``str`` shows.

    Examples
    --------
    >>> import spx
    >>> spx.bsr_array(([[[1, 2], [3, 4]]], [1], [0, 1]), shape=(2, 4)).toarray()
    array([[0, 0, 1, 2],
           [0, 0, 3, 4]])
    """
