"""The greatest elements of each row of a sparse product."""

import cupy
import numpy as np

from ...matrix import Buffer, Matrix
from ..runtime.launch import kernel
from ..structure.convert import expand
from ..structure.filter import select_marked
from ..structure.sort import sort_rows
from .spgemm import product_in_slabs, right_operand


@kernel
def spgemm_topk(
    left: Matrix, right: Matrix, dtype: np.dtype, k: int, threshold: Buffer | None, explicit: bool
) -> Matrix:
    def greatest(table: Matrix) -> Matrix:
        C = sort_rows(select_marked(table, table.data, table.data), False, consume=True)
        rows = expand(C).rows
        # A stable sort, backwards, of the entries backwards: the greatest first, NaN before all, ties in order.
        ranking = (len(C.data) - 1 - cupy.argsort(C.data[::-1].copy(), kind="stable"))[::-1]
        ranking = ranking[cupy.argsort(rows[ranking], kind="stable")]
        ranks = cupy.empty_like(ranking)
        ranks[ranking] = cupy.arange(len(ranking)) - C.indptr[rows]
        if not explicit:
            ranks += (C.data < 0) * (C.n - cupy.diff(C.indptr))[rows]
        return select_marked(C, ranks < k if threshold is None else (ranks < k) & ~(C.data <= threshold), C.data)

    return product_in_slabs(left, right_operand(left, right, dtype), greatest)
