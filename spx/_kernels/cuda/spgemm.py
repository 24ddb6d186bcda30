"""Products of two compressed matrices: expand the products, sort them, add them up, a slab of rows at a time."""

import itertools
from collections.abc import Callable, Iterator
from typing import Any

import cupy
import numpy as np

from ..matrix import Buffer, Matrix
from .buffers import checked, index_dtype, kernel, owners, spans
from .convert import from_rows, sorted_entries
from .index import select
from .matmul import deliver, products
from .reduce import column_deviations

SLAB = 1 << 25  # products; a row is never cut


def _slabs(A: Matrix, B: Matrix, starts: Buffer = None) -> Iterator[tuple[Buffer, Buffer, Buffer]]:
    """For each product of a slab: its row, and its positions in A and in B."""
    rows, stops = owners(A.indptr, len(A.cols)), B.indptr[1:][A.cols]
    starts, before = B.indptr[A.cols] if starts is None else starts, cupy.zeros(len(A.cols) + 1, np.int64)
    before[1:] = cupy.cumsum(stops - starts, dtype=np.int64)
    marks = cupy.searchsorted(before[A.indptr], cupy.arange(SLAB, max(int(before[-1]), SLAB), SLAB))
    cuts = [0, *A.indptr[marks].tolist(), len(A.cols)]
    for first, last in itertools.pairwise(cuts):
        _, entries, positions = spans(starts[first:last], stops[first:last])
        yield rows[entries + first], entries + first, positions


def _product(left: Matrix, right: Matrix, dtype: np.dtype, keep: Callable[[Matrix], Buffer], wide: bool) -> Matrix:
    """The entries of A @ B that `keep` marks in each slab."""
    A, B, parts = checked(left), checked(right), []
    for rows, p, q in _slabs(A, B):
        values = A.data[p].astype(dtype) * B.data[q].astype(dtype)
        C = sorted_entries(Matrix(None, rows, B.cols[q], values, A.m, B.n), merge=True)
        parts.append(select(C, keep(C), C.data)[1:4])
    rows, cols, data = (cupy.concatenate(buffers) for buffers in zip(*parts, strict=True))
    return from_rows(rows, cols.astype(index_dtype(wide or max(A.cols.itemsize, cols.itemsize) > 4)), data, A.m, B.n)


@kernel
def spgemm(left: Matrix, right: Matrix, dtype: np.dtype, keep_zeros: bool = False, wide: bool = False) -> Matrix:
    return _product(left, right, dtype, lambda C: (C.data != 0) | keep_zeros, wide)


@kernel
def spgemm_topk(left: Matrix, right: Matrix, dtype: np.dtype, k: int, threshold: Any, explicit: bool) -> Matrix:
    def greatest(C: Matrix) -> Buffer:
        # A stable sort, backwards, of the entries backwards: the greatest first, NaN before all, ties in order.
        ranking = (len(C.data) - 1 - cupy.argsort(C.data[::-1].copy(), kind="stable"))[::-1]
        ranking = ranking[cupy.argsort(C.rows[ranking], kind="stable")]
        first, last = (cupy.searchsorted(C.rows, C.rows, side) for side in ("left", "right"))
        ranks = cupy.empty_like(ranking)
        ranks[ranking] = cupy.arange(len(ranking)) - first
        zeros = C.n - (last - first)
        if explicit:
            zeros = -products(C.with_data(C.data == 0), None, np.dtype(np.int64), False)[C.rows]
        keep = (ranks + (C.data < 0) * zeros < k) & (C.data != 0)
        return keep if threshold is None else keep & ~(C.data <= threshold)

    return _product(left, right, dtype, greatest, False)


@kernel
def spgemm_dense(
    left: Matrix, right: Matrix, dtype: np.dtype, out: Buffer = None, accumulate: bool = False, starts: Buffer = None
) -> Buffer:
    A, B = checked(left), checked(right)
    total = cupy.zeros(A.m * B.n, dtype)
    for rows, p, q in _slabs(A, B, starts):
        cells, values = rows.astype(np.int64) * B.n + B.cols[q], A.data[p].astype(dtype) * B.data[q].astype(dtype)
        total += products(Matrix(None, cells, cells, values, len(total), len(total)), None, dtype, False)
    return deliver(total.reshape(A.m, B.n), out, accumulate)


@kernel
def group_deviations(left: Matrix, right: Matrix, labels: Buffer, centres: Buffer) -> Buffer:
    B = checked(right)
    groups = labels[owners(B.indptr, len(B.cols))]
    cells = (groups * B.n + B.cols)[groups >= 0]
    found = column_deviations(Matrix(None, cells, cells, B.data[groups >= 0], 1, centres.size), centres.reshape(-1))
    return cupy.stack(found, axis=1).reshape(*centres.shape, 2)
