"""BSR: scipy's code, guarded where it would crash or give another value."""

import numpy as np
import scipy.sparse
from numpy.typing import DTypeLike

from .._kernels import CANONICAL, UNSORTED, Matrix, backend
from .._ops.core.canonical import ready_in_order
from .._ops.core.dense import is_scalar
from .._ops.core.dtypes import supported
from .._ops.core.format import Format
from .._ops.core.operand import Result, Sparse
from .._ops.matmul.products import matmul
from .base import ScipySparse, own
from .csr_csc import Compressed
from .mixins.inherited import Inherited, documented_as
from .mixins.operators import ArraySemantics
from .mixins.order import CompressedOrder


def _order_of_blocks(A: Sparse) -> int:
    data, indices, indptr = A.data, A.indices, A.indptr
    if data.ndim != 3 or len(data) != len(indices) or 0 in data.shape[1:]:
        raise ValueError(f"BSR data of shape {data.shape} does not fit {len(indices)} indices")
    (m, n), (_, height, width) = A._shape, data.shape
    return backend(data).order(Matrix(indptr, None, indices, indices, m // height, n // width))


def _as_csr(A: Sparse) -> Sparse:
    """A view of an array whose blocks are 1 x 1."""
    return A._from_matrix("csr", A._shape, Matrix(A.indptr, None, A.indices, A.data.reshape(-1), *A._shape))


def _merged_copy(A: Sparse) -> ScipySparse:
    """Made by scipy on buffers of its own, with no stale flag to mislead it."""
    copy = A.to_scipy(copy=True)
    copy.sort_indices()
    if _order_of_blocks(copy) != CANONICAL:
        copy.sum_duplicates()
    return copy


class Blocked(Inherited, CompressedOrder):
    """BSR, whose indices scipy's compiled code trusts."""

    _form = Format("bsr", ("data", "indices", "indptr"), _order_of_blocks, through="csr")

    def __init__(
        self, arg1: object, shape: object = None, dtype: DTypeLike | None = None, *args: object, **options: object
    ) -> None:
        if dtype is not None and scipy.sparse.issparse(arg1):  # duplicates add up first
            source = own(arg1)
            arg1 = (
                ready_in_order(source, supported(dtype)) if source._form.native else source._ready_for(supported(dtype))
            )
        super().__init__(arg1, shape, dtype, *args, **options)
        self._order()

    def _order(self) -> int:
        return _order_of_blocks(self)

    def _readable(self, as_stored: bool = False) -> Sparse:
        twin = self._snapshot()
        _order_of_blocks(twin)
        return twin

    def _ready_for(self, dtype: np.dtype) -> Sparse:
        twin = self._snapshot()
        is_exact = dtype == twin.dtype or (twin.dtype.kind in "fc" and dtype.kind in "fc")
        if _order_of_blocks(twin) == CANONICAL or is_exact:
            return twin
        merged = _merged_copy(twin)  # duplicates add up in their own dtype
        return twin if merged.nnz == twin.nnz else own(merged)

    def _scipys(self, name: str, *args: Result) -> Result:
        if name == "power" or not args:
            return self._call_scipy(name, *args)
        dtype = (
            np.dtype(args[0]) if name == "astype" else np.result_type(self.dtype, getattr(args[0], "dtype", args[0]))
        )
        result = self._ready_for(dtype)._call_scipy(name, *args)
        return self._handed_back(result) if scipy.sparse.issparse(result) else result

    @documented_as(Inherited.multiply)
    def multiply(self, other: Result) -> Result:
        product = super().multiply(other)
        is_row = scipy.sparse.issparse(other) and other.shape == (1, self.shape[1]) != self.shape
        return product.tobsr((self.blocksize[0], 1)) if is_row else product  # scipy multiplies by a diagonal

    def __matmul__(self, other: Result) -> Result:
        """Blocks of one element, which multigrid codes make for scalar problems, are CSR's entries."""
        is_sparse = scipy.sparse.issparse(other)
        takes_csr = (is_sparse and other.ndim == 2) or (type(other) is np.ndarray and other.ndim in (1, 2))
        if not (takes_csr and self.blocksize == (1, 1) == getattr(other, "blocksize", (1, 1))):
            return super().__matmul__(other)
        if not is_sparse:
            return matmul(_as_csr(self._snapshot()), other)
        C = matmul(_as_csr(self._snapshot()), _as_csr(own(other)) if other.format == "bsr" else other)
        buffers = {"data": C.data.reshape(-1, 1, 1), "indices": C.indices, "indptr": C.indptr}
        return self._reconstructed(self._new(self._family["bsr"], C.shape, buffers))

    def _merged(self) -> Sparse:
        self._tidy()
        twin = self._snapshot()
        return twin if _order_of_blocks(twin) == CANONICAL else own(_merged_copy(twin))

    def _misleads_scipy(self, factor: Result) -> bool:
        """Duplicates must add up before they meet an infinity."""
        return is_scalar(factor) and not np.isfinite(factor) and self._order() != CANONICAL

    def _in_own_format(self, result: Sparse) -> Sparse:
        return result.tobsr(self.blocksize)

    def _merge(self) -> None:
        twin = self._snapshot()
        if _order_of_blocks(twin) != CANONICAL:
            self._become(_merged_copy(twin))
        self.has_canonical_format = True

    def _change_a_copy(self, method: str) -> None:
        copy = self.to_scipy(copy=True)
        getattr(copy, method)()
        self._become(copy)

    @documented_as(Compressed.sum_duplicates)
    def sum_duplicates(self) -> None:
        self._merge()

    @documented_as(Compressed.sort_indices)
    def sort_indices(self) -> None:
        if self._order() == UNSORTED:
            self._change_a_copy("sort_indices")
        self.has_sorted_indices = True

    def eliminate_zeros(self) -> None:
        """Remove the blocks that hold only zeros. The old buffers are not written to."""
        self._order()
        if not self.data.any(axis=(1, 2)).all():
            self._change_a_copy("eliminate_zeros")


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
