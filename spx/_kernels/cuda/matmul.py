"""Products with dense operands, and sampled products."""

from typing import Any

import cupy
import numpy as np

from ..matrix import Buffer, Matrix
from .buffers import PREAMBLE, checked, damage, kernel, launch, normalised, peek, plain, rows_of, summable, widened

_WARP_SPAN = 256  # entries that a warp takes, against the cost of finding its first row
_THREAD_SPAN = 32

_unsound_pointers = cupy.ElementwiseKernel(
    "raw I indptr, int64 m, int64 nnz",
    "raw int32 damaged",
    "if (i == 0 ? indptr[0] != 0 || indptr[m] != nnz : indptr[i] < indptr[i - 1]) damaged[0] = 1",
    "spx_unsound_pointers",
)

# As add_products in warps.cu, for X and Y of `width` columns. A thread takes one column of a span of entries.
_add_wide_products = cupy.ElementwiseKernel(
    "raw I major, raw I cols, raw V Ax, raw T X, int64 m, int64 n, int64 nnz, int64 width, "
    "bool compressed, bool transposed",
    "raw T Y, raw int32 damaged",
    f"""
    long long c = i % width, p = i / width * {_THREAD_SPAN}, row = 0, target = -1;
    long long stop = p + {_THREAD_SPAN} < nnz ? p + {_THREAD_SPAN} : nnz;
    long long last = compressed ? row_of(major, stop - 1, 0, m - 1) : 0;
    T total = T(0);
    for (; p < stop; p++) {{
      if (!compressed) row = major[p];
      else if (row < last && major[row + 1] <= p) row = row_of(major, p, row + 1, last);
      long long j = cols[p];
      if (outside(row, m) || outside(j, n)) {{ damaged[0] = 1; break; }}
      if (target != (transposed ? j : row)) {{
        if (target >= 0) add_to(&Y[target * width + c], total);
        target = transposed ? j : row;
        total = T(0);
      }}
      total += T(Ax[p]) * X[(transposed ? row : j) * width + c];
    }}
    if (target >= 0) add_to(&Y[target * width + c], total);
    """,
    "spx_add_wide_products",
    preamble=PREAMBLE,
)

_sampled_spgemm = cupy.ElementwiseKernel(
    "P row, P col, raw I Ap, raw I Aj, raw T Ax, raw I Bp, raw I Bj, raw T Bx",
    "T total",
    """
    total = T(0);
    long long q = Bp[col], end = Bp[col + 1];
    for (long long p = Ap[row]; p < Ap[row + 1] && q < end; p++) {
      q = first_at_least(Bj, Aj[p], q, end);
      if (q < end && Bj[q] == Aj[p]) total += Ax[p] * Bx[q];
    }
    """,
    "spx_sampled_spgemm",
    preamble=PREAMBLE,
)


def products(matrix: Any, X: Buffer, dtype: np.dtype, transposed: bool, compensated: bool = False) -> Buffer:
    """A @ X or A.T @ X in `dtype`; the sums if X is None. The host waits only to learn of an error."""
    M, working = peek(matrix), summable(dtype)
    compressed, nnz = M.indptr is not None, len(M.cols)
    major, X = M.indptr if compressed else M.rows, None if X is None else plain(X, working)
    Y, damaged = (
        cupy.zeros((M.n if transposed else M.m, *(() if X is None else X.shape[1:])), working),
        cupy.zeros(1, np.int32),
    )
    errors = cupy.zeros_like(Y) if compensated else None
    if compressed:
        _unsound_pointers(major, np.int64(M.m), np.int64(nnz), damaged, size=M.m + 1)
    if X is None or X.shape[1:] in ((), (1,)):
        arguments = major, M.cols, M.data, X, Y, errors, damaged, M.m, M.n, nnz, _WARP_SPAN, compressed, transposed
        launch("add_products", (M.data.dtype, working, M.cols.dtype), -(-nnz // _WARP_SPAN) * 32, *arguments)
    else:
        sizes, size = map(np.int64, (M.m, M.n, nnz, X.shape[1])), -(-nnz // _THREAD_SPAN) * X.shape[1]
        _add_wide_products(major, M.cols, M.data, X, *sizes, compressed, transposed, Y, damaged, size=size)
    if damaged:
        if len((trimmed := normalised(M)).cols) == nnz:
            raise damage(M)
        return products(trimmed, X, dtype, transposed, compensated)  # the buffers only had spare room
    return (Y + errors if compensated else Y).astype(dtype, copy=False)


def deliver(result: Buffer, out: Buffer, accumulate: bool) -> Buffer:
    if out is None:
        return result
    out[...] = out + result if accumulate else result
    return out


@kernel
def matmul(matrix: Matrix, dense: Buffer, dtype: np.dtype, out: Buffer = None, accumulate: bool = False) -> Buffer:
    return deliver(products(matrix, dense, dtype, False), out, accumulate)


@kernel
def matmul_transposed(
    matrix: Matrix, dense: Buffer, dtype: np.dtype, out: Buffer = None, accumulate: bool = False
) -> Buffer:
    return deliver(products(matrix, dense, dtype, True), out, accumulate)


@kernel
def sddmm(matrix: Matrix, U: Buffer, V: Buffer, dtype: np.dtype) -> Buffer:
    M, working = checked(matrix), summable(dtype)
    out, factors = cupy.empty(len(M.cols), working), (plain(U, working), plain(V, working))
    launch(
        "sample_products",
        (working, M.cols.dtype),
        8 * len(out),
        rows_of(M),
        M.cols,
        *factors,
        out,
        len(out),
        U.shape[1],
    )
    return out.astype(dtype, copy=False)


@kernel
def sampled_spgemm(matrix: Matrix, left: Matrix, right: Matrix, dtype: np.dtype) -> Buffer:
    P, (A, B), working = checked(matrix), (widened(normalised(M)) for M in (left, right)), summable(dtype)
    operands = [buffer for M in (A, B) for buffer in (M.indptr, M.cols, plain(M.data, working))]
    return _sampled_spgemm(rows_of(P), P.cols, *operands, cupy.empty(len(P.cols), working)).astype(dtype, copy=False)
