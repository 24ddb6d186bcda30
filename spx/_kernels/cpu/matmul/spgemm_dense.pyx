"""The product of two compressed matrices, straight into a dense result."""

cimport numpy as cnp
from libc.stdint cimport int64_t
from libc.string cimport memset

from ..support cimport tuning
from ..support.buffers cimport address, plain, slot_of, type_of, view_pair
from ..support.types cimport (
    CACHE_LINE, DAMAGED, OK, Sparse, Table, Task, ceil_div, index_t, number_t, outside, prefetch, total_t
)
from ..runtime.allocator cimport new_array
from ..support.row_partition cimport RowKernel, Run, reduce_rows
from ..runtime.threads cimport run, team_size

import numpy as np

from ..support import tables
from ..support.buffers import damage

cnp.import_array()

cdef enum:
    SQUARE = 32


cdef struct Right:
    Sparse B
    const void* starts  # for each entry of A, the position in B to begin at; NULL for the start of the row


cdef inline void fetch_row(const Sparse* B, int64_t q) noexcept nogil:
    cdef int line
    for line in range(4):
        prefetch(B.data + q * B.size + line * CACHE_LINE)
    for line in range(2):
        prefetch(<char*>B.cols + q * (8 if B.wide else 4) + line * CACHE_LINE)


cdef int add_rows(const Run* rows, const Right* right, index_t* _i, number_t* _v) noexcept nogil:
    """Y[i, :] = sum over row i of Ax[p] * B[Aj[p], :]."""
    cdef const index_t* Aj = <index_t*>rows.cols
    cdef const index_t* Bp = <index_t*>right.B.indptr
    cdef const index_t* Bj = <index_t*>right.B.cols
    cdef const number_t* Bx = <number_t*>right.B.data
    cdef const index_t* starts = <index_t*>right.starts + rows.start if right.starts != NULL else NULL
    cdef number_t* y
    cdef number_t a
    cdef int64_t i, p = 0, end, ahead, q, m = right.B.m, n = right.B.n
    for i in range(rows.count):
        end, y = (<index_t*>rows.ends)[i] - rows.start, <number_t*>rows.out + i * n
        if not rows.accumulate:
            memset(y, 0, n * sizeof(number_t))
        while p < end:
            ahead = p + tuning.SPGEMM_DENSE_AHEAD
            if ahead < rows.size and not outside(Aj[ahead], m):
                fetch_row(&right.B, Bp[Aj[ahead]] if starts == NULL else starts[ahead])
            if outside(Aj[p], m):
                return DAMAGED
            a = (<number_t*>rows.values)[p]
            for q in range(Bp[Aj[p]] if starts == NULL else starts[p], Bp[Aj[p] + 1]):
                if outside(Bj[q], n):
                    return DAMAGED
                y[Bj[q]] += a * Bx[q]
            p += 1
    return OK


cdef struct Groups:
    Sparse B
    const int64_t* labels  # of B's rows
    const void* centres


cdef int add_squares(const Run* rows, const Groups* groups, index_t* _i, total_t* _v) noexcept nogil:
    """Y[g, j] = the pair (sum of (B[i, j] - centres[g, j])**2, count), over the entries in the rows i of group g."""
    cdef const index_t* Bp = <index_t*>groups.B.indptr
    cdef const index_t* Bj = <index_t*>groups.B.cols
    cdef const total_t* Bx = <total_t*>groups.B.data
    cdef const total_t* centres
    cdef total_t* y
    cdef total_t offset, one = 1
    cdef int64_t g, i, p = 0, q, n = groups.B.n
    for g in range(rows.count):
        y = <total_t*>rows.out + 2 * g * n
        if not rows.accumulate:
            memset(y, 0, 2 * n * sizeof(total_t))
        while p < (<index_t*>rows.ends)[g] - rows.start:
            i, p = (<index_t*>rows.cols)[p], p + 1
            centres = <total_t*>groups.centres + groups.labels[i] * n
            fetch_row(&groups.B, Bp[(<index_t*>rows.cols)[min(p + tuning.SPGEMM_DENSE_AHEAD, rows.size - 1)]])
            for q in range(Bp[i], Bp[i + 1]):
                if outside(Bj[q], n):
                    return DAMAGED
                offset = Bx[q] - centres[Bj[q]]
                y[2 * <int64_t>Bj[q]] += offset * offset
                y[2 * <int64_t>Bj[q] + 1] += one
    return OK


cdef struct Square:
    void* data
    int64_t n


cdef int mirror_strip(Square* job, int64_t part, int thread, void* _i, number_t* _v) noexcept nogil:
    """Y[i, j] = Y[j, i] below the diagonal, for one strip of rows, a square at a time."""
    cdef number_t* Y = <number_t*>job.data
    cdef int64_t band, i, j, n = job.n
    for band in range(part + 1):
        for i in range(part * SQUARE, min((part + 1) * SQUARE, n)):
            for j in range(band * SQUARE, min((band + 1) * SQUARE, i)):
                Y[i * n + j] = Y[j * n + i]
    return OK


cdef Table ADD_ROWS, ADD_SQUARES, MIRROR_STRIP


def _register(int slot, index_t _i, number_t _v):
    ADD_ROWS[slot] = <Task>add_rows[index_t, number_t]
    MIRROR_STRIP[slot] = <Task>mirror_strip[number_t]


def _register_totals(int slot, index_t _i, total_t _v):
    ADD_SQUARES[slot] = <Task>add_squares[index_t, total_t]


tables.fill(_register, tables.NUMBERS)
tables.fill(_register_totals, tables.TOTALS)


def spgemm_dense(left, right, cnp.dtype dtype, cnp.ndarray out=None, bint accumulate=False, starts=None):
    """A @ B in `dtype` as a dense array.

    With `starts`, entry p of A meets its row of B only from position starts[p] on.
    """
    cdef Sparse A
    cdef Right job
    left, right = view_pair(left, right.with_data(plain(right.data, dtype)), &A, &job.B, False, dtype, dtype)
    starts = None if starts is None else plain(starts, left[2].dtype)
    job.starts = NULL if starts is None else address(starts)
    out = new_array((A.m, job.B.n), dtype) if out is None else out
    cdef int threads = team_size(<int64_t>(A.nnz * (1.0 + job.B.nnz // max(job.B.m, 1))) + cnp.PyArray_SIZE(out) // 4)
    if reduce_rows(<RowKernel>ADD_ROWS[A.slot], &job, &A, out, accumulate, threads):
        raise damage(left, right)
    return out


def group_deviations(left, right, cnp.ndarray labels, cnp.ndarray centres):
    """`column_deviations` for each group of B's rows, as (groups, n, 2). Row g of A lists the rows labelled g."""
    cdef Sparse A
    cdef Groups job
    dtype, labels, centres = centres.dtype, plain(labels, np.dtype(np.int64)), plain(centres)
    left, right = view_pair(left, right.with_data(plain(right.data, dtype)), &A, &job.B, False, dtype, dtype)
    job.labels, job.centres, out = <int64_t*>address(labels), address(centres), new_array((A.m, job.B.n, 2), dtype)
    if reduce_rows(<RowKernel>ADD_SQUARES[A.slot], &job, &A, out, False, team_size(job.B.nnz + out.size // 4)):
        raise damage(right)
    return out


def mirror(cnp.ndarray square):
    """Copy the upper triangle of a C-contiguous square array to the lower."""
    cdef Square job = Square(address(square), square.shape[0])
    run(MIRROR_STRIP[slot_of(False, type_of(square))], &job, ceil_div(job.n, SQUARE), team_size(job.n * job.n // 2))
    return square
