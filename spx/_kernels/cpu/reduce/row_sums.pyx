"""Sums along rows. Built once for each instruction set."""

cimport numpy as cnp
from libc.stdint cimport int32_t, int64_t

from ..support cimport tuning
from ..support.buffers cimport peek, type_of, view
from ..support.types cimport DAMAGED, OK, Sparse, Table, Task, index_t, total_t
from ..support.simd cimport Doubles, converted, lane_sum, loaded, vector_of
from ..runtime.allocator cimport empty
from ..support.row_partition cimport RowKernel, Run, reduce_rows
from ..support.short_rows cimport sum_rows_of_any_length
from ..runtime.threads cimport scratch_limit, team_size

from ..support import tables
from ..support.buffers import damage
from .columns import sum_columns

cnp.import_array()


cdef total_t pairwise(const total_t* x, int64_t count) noexcept nogil:
    cdef total_t lanes[8]
    cdef int64_t p, k, half = count // 16 * 8
    if count > tuning.PAIRWISE_LEAF:
        return pairwise(x, half) + pairwise(x + half, count - half)
    for k in range(8):
        lanes[k] = 0
    for p in range(count // 8):
        for k in range(8):
            lanes[k] += x[8 * p + k]
    lanes[0] = ((lanes[0] + lanes[4]) + (lanes[2] + lanes[6])) + ((lanes[1] + lanes[5]) + (lanes[3] + lanes[7]))
    for p in range(count // 8 * 8, count):
        lanes[0] += x[p]
    return lanes[0]


cdef int sum_run(const Run* rows, const void* operand, index_t* _i, total_t* _v) noexcept nogil:
    """y[i] = the sum of row i's values, pairwise."""
    cdef const total_t* Ax = <total_t*>rows.values
    cdef total_t* y = <total_t*>rows.out
    cdef total_t total
    cdef int64_t i, p = 0, q
    for i in range(rows.count):
        q = (<index_t*>rows.ends)[i] - rows.start
        if q < p or q > rows.size:
            return DAMAGED
        total = 0
        if q - p >= tuning.SHORT_ROW:
            total, p = pairwise(Ax + p, q - p), q
        while p < q:
            total += Ax[p]
            p += 1
        y[i] = y[i] + total if rows.accumulate else total
    return OK


cdef int sum_long_float32_rows(const Run* rows, const void* operand, index_t* _i, void* _v) noexcept nogil:
    """As `sum_run`, widening each value as it is read. In double precision, float32 terms need no pairwise order."""
    cdef const float* Ax = <float*>rows.values
    cdef double* y = <double*>rows.out
    cdef Doubles totals[4]
    cdef double total
    cdef int64_t i, k, p = 0, q, lanes = sizeof(Doubles) // sizeof(double)
    for i in range(rows.count):
        q = (<index_t*>rows.ends)[i] - rows.start
        if q < p or q > rows.size:
            return DAMAGED
        for k in range(4):
            totals[k].v = vector_of(totals[k].v, 0)
        while p + 4 * lanes <= q:
            for k in range(4):
                totals[k].v += converted(loaded(totals[k].v, Ax + p + k * lanes), totals[k].v)
            p += 4 * lanes
        totals[0].v += totals[1].v + (totals[2].v + totals[3].v)
        total = lane_sum(totals[0])
        while p < q:
            total += Ax[p]
            p += 1
        y[i] = y[i] + total if rows.accumulate else total
    return OK


cdef int sum_many_rows(const Run* rows, const void* operand, index_t* _i, void* _v) noexcept nogil:
    return sum_rows_of_any_length(rows, NULL, <RowKernel>sum_run[index_t, double], _i, <double*>NULL)


cdef Table SUM_RUN


def _register(int slot, index_t _i, total_t _v):
    SUM_RUN[slot] = <Task>sum_run[index_t, total_t]


tables.fill(_register, tables.TOTALS)

cdef dict ACCUMULATORS = tables.ACCUMULATORS


def sum_rows(matrix, cnp.dtype dtype):
    """The m row sums, accumulated in 64 bits or more, as `dtype`."""
    if (<tuple>matrix)[0] is None:
        return sum_columns(matrix.swapped(), dtype)
    cdef Sparse A
    cdef cnp.dtype working = ACCUMULATORS[dtype]
    matrix = peek(matrix, &A, working)
    cdef int64_t start, slab = max(scratch_limit() // working.itemsize, 1)
    if working.itemsize > dtype.itemsize and A.m > slab:
        indptr, _, cols, data, _, _ = view(matrix, &A)
        out = empty(A.m, dtype.type_num)
        for start in range(0, A.m, slab):
            ends = indptr[start:start + slab + 1]
            entries = slice(ends[0], ends[len(ends) - 1])
            rows = ends - ends[0], None, cols[entries], data[entries], len(ends) - 1, A.n
            out[start:start + slab] = sum_rows(rows, working)
        return out
    out = empty(A.m, working.type_num)
    cdef Task kernel = SUM_RUN[A.slot]
    cdef bint in_double = working.type_num == cnp.NPY_DOUBLE
    if in_double and type_of(matrix[3]) == cnp.NPY_FLOAT and A.nnz >= 2 * tuning.SHORT_ROW * A.m:
        matrix = peek(matrix, &A)  # with no cast
        kernel = <Task>sum_long_float32_rows[int64_t] if A.wide else <Task>sum_long_float32_rows[int32_t]
    elif in_double and A.m > tuning.LEARNT_ROWS:
        kernel = <Task>sum_many_rows[int64_t] if A.wide else <Task>sum_many_rows[int32_t]
    if reduce_rows(<RowKernel>kernel, NULL, &A, out, False, team_size(A.nnz // 3 + 2 * A.m)):
        raise damage(matrix)
    if working is dtype:
        return out
    return out.view(dtype) if dtype.kind == b"u" and dtype.itemsize == 8 else out.astype(dtype)
