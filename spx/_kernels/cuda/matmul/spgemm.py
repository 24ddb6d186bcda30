"""Products of two compressed matrices."""

import itertools
from collections.abc import Callable

import cupy
import numpy as np

from ...matrix import Buffer, Matrix
from ...tuning import SLAB_SLOTS
from ..runtime.launch import PREAMBLE, Template, kernel, mailbox, wait
from ..structure.filter import select_marked
from ..structure.stack import stack
from ..structure.take import row_span
from ..support.buffers import INT64, index_dtype, plain, summable, surveyed, with_indices
from ..support.tiles import running_sums, tiled_ranges

_gather_products = Template("matmul/spgemm.cu", "gather_products<{}, {}>")
_partners = cupy.ElementwiseKernel(
    "I j, raw I indptr", "int64 start, int64 count", "start = indptr[j], count = indptr[j + 1] - start", "spx_partners"
)
_table_sizes = cupy.ElementwiseKernel(
    "raw I indptr, raw int64 before, int64 n",
    "int64 size",
    "size = lesser<Size>((before[indptr[i + 1]] - before[indptr[i]]) * 3 / 2, n)",
    "spx_table_sizes",
    preamble=PREAMBLE,
)


class Products:
    """Every product of an entry of A with one in its row of B."""

    def __init__(self, left: Matrix, B: Matrix, starts: Buffer | None = None) -> None:
        A = with_indices(surveyed(left, expanded=True)[0], B.cols.dtype)
        own, counts = _partners(A.cols, B.indptr, cupy.empty(len(A.cols), INT64), cupy.empty(len(A.cols), INT64))
        if starts is not None:
            own, counts = plain(starts, INT64), counts - (starts - own)
        self.before = running_sums(counts, mailbox.address)
        self.pattern = tiled_ranges(self.before, wait().total)
        self.factors = A.rows, B.cols, plain(A.data, B.data.dtype), B.data, own
        self.launch, self.n = _gather_products[B.cols.dtype, B.data.dtype], B.n

    def gather(self, pointers: Buffer, keys: Buffer | None, sums: Buffer) -> None:
        for placing in (False,) if keys is None else (True, False):
            self.launch(self.pattern.tiles, self.pattern, self.factors, (pointers, keys, sums, self.n), placing)


def right_operand(left: Matrix, right: Matrix, dtype: np.dtype) -> Matrix:
    B = surveyed(right)[0]
    indices = index_dtype(max(left.cols.itemsize, B.cols.itemsize) > 4, left.m)
    return with_indices(B, indices).with_data(plain(B.data, summable(dtype)))


def product_in_slabs(A: Matrix, B: Matrix, finish: Callable[[Matrix], Matrix], whole: bool = True) -> Matrix:
    """A @ B, a slab of rows at a time. `finish` gets a slab's table, in which a free slot has column -1."""
    found = Products(A, B)
    pointers = running_sums(_table_sizes(A.indptr, found.before, B.n, cupy.empty(A.m, INT64)), mailbox.address)
    if (slots := wait().total) > SLAB_SLOTS and whole:
        cuts = sorted({0, *cupy.searchsorted(pointers, cupy.arange(SLAB_SLOTS, slots, SLAB_SLOTS)).tolist(), A.m})
        del found, pointers
        parts = [product_in_slabs(row_span(A, *span), B, finish, False) for span in itertools.pairwise(cuts)]
        return stack(parts, [(top, 0) for top in cuts[:-1]], A.m, B.n, parts[0].data.dtype, True)
    keys, sums = cupy.empty(slots, B.cols.dtype), cupy.zeros(slots, B.data.dtype)
    keys.data.memset_async(0xFF, keys.nbytes)
    found.gather(pointers, keys, sums)
    return finish(with_indices(Matrix(pointers, None, keys, sums, A.m, B.n), index_dtype(keys.itemsize > 4, slots)))


@kernel
def spgemm(left: Matrix, right: Matrix, dtype: np.dtype, keep_zeros: bool = False, wide: bool = False) -> Matrix:
    def filled(table: Matrix) -> Matrix:
        sums = plain(table.data, dtype)
        return select_marked(table, table.cols >= 0 if keep_zeros else sums, sums)

    C = product_in_slabs(left, B := right_operand(left, right, dtype), filled)
    return with_indices(C, index_dtype(wide or B.cols.itemsize > 4, len(C.cols)))
