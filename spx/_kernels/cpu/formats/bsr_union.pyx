"""The sum, difference or elementwise product of two canonical BSR matrices: count, prefix sum, fill.

The first count reads only the patterns. If the values then prove it wrong, as where two blocks cancel, a
second reads them too.
"""

cimport numpy as cnp
from libc.stdint cimport INT32_MAX, int64_t
from libc.string cimport memcmp

from ..runtime.allocator cimport empty, zeros
from ..runtime.threads cimport BYTES_PER_UNIT, part_count, run, team_size
from ..support.buffers cimport address, counts_to_offsets, index_type, record
from ..support.types cimport (
    DAMAGED, OK, Table, Task, first_row, index_t, number_t, outside, prefetch, row_start, set_index
)
from . cimport tuning
from .blocks cimport Blocks, block_column, new_blocks, view_blocks

import numpy as np

from ..support import tables
from ..support.buffers import damage

cnp.import_array()

cdef enum Operation:
    ADD
    SUBTRACT
    MULTIPLY

cdef dict OPERATIONS = {np.add: ADD, np.subtract: SUBTRACT, np.multiply: MULTIPLY}


cdef enum:
    MISCOUNTED = 3  # a status


cdef enum Pass:
    GUESS
    COUNT
    FILL


cdef struct Union:
    Blocks A, B, C
    Operation operation
    Pass step
    bint is_guessed   # whether the count is, so that no block is expected to come to zero
    const char* zero  # a block, which stands in for one that is not stored
    int64_t* starts   # blocks of C in each part; then where each part begins, and where the last one ends
    int64_t parts


cdef inline bint is_nonzero(
    Operation operation, const number_t* a, const number_t* b, int64_t count
) noexcept nogil:
    """Whether the resulting block is. Its first value mostly tells."""
    cdef number_t value
    cdef int64_t k
    for k in range(count):
        if operation == ADD:
            value = a[k] + b[k]
        elif operation == SUBTRACT:
            value = a[k] - b[k]
        else:
            value = a[k] * b[k]
        if value != 0:
            return True
    return False


cdef inline void combine(
    Operation operation, const number_t* a, const number_t* b, number_t* c, int64_t count
) noexcept nogil:
    cdef int64_t k
    if operation == ADD:
        for k in range(count):
            c[k] = a[k] + b[k]
    elif operation == SUBTRACT:
        for k in range(count):
            c[k] = a[k] - b[k]
    else:
        for k in range(count):
            c[k] = a[k] * b[k]


cdef inline bint same_columns(const Union* job, int64_t p, int64_t q, int64_t length) noexcept nogil:
    """Whether two runs of blocks have, as do all the rows of a stiffness and a mass matrix."""
    cdef int size = 8 if job.A.pattern.wide else 4
    return job.A.pattern.wide == job.B.pattern.wide and not memcmp(
        <char*>job.A.pattern.cols + p * size, <char*>job.B.pattern.cols + q * size, length * size
    )


cdef inline bint fill_run(
    const Union* job, int64_t p, int64_t q, int64_t out, int64_t length, const int64_t count, number_t* _v
) noexcept nogil:
    """Combine two runs of blocks with the same columns in one loop. False if a block comes to zero."""
    cdef const number_t* a = <number_t*>job.A.data + p * count
    cdef const number_t* b = <number_t*>job.B.data + q * count
    cdef number_t* c = <number_t*>job.C.data + out * count
    cdef int64_t k
    combine(job.operation, a, b, c, length * count)
    for k in range(length):
        if c[k * count] == 0 and not is_nonzero(job.operation, a + k * count, b + k * count, count):
            return False
        set_index(job.C.pattern.cols, job.C.pattern.wide, out + k, block_column(&job.A, p + k))
    return True


cdef inline int merge_rows(
    const Union* shared, int64_t part, const Pass step, const int64_t count, number_t* _v
) noexcept nogil:
    """Count or write the blocks of f(A, B) in this part's rows that are not all zero. Each has `count` values."""
    cdef Union job = shared[0]
    cdef int64_t i, j, p, q, p_stop, q_stop, length, a_column, b_column, n = job.A.pattern.n
    cdef int64_t out = job.starts[part] if step == FILL else 0, stop = job.starts[part + 1] if step == FILL else 0
    cdef const number_t* a
    cdef const number_t* b
    for i in range(first_row(&job.A.pattern, part, job.parts), first_row(&job.A.pattern, part + 1, job.parts)):
        p, p_stop = row_start(&job.A.pattern, i), row_start(&job.A.pattern, i + 1)
        q, q_stop = row_start(&job.B.pattern, i), row_start(&job.B.pattern, i + 1)
        length = p_stop - p
        if job.is_guessed and length == q_stop - q and same_columns(&job, p, q, length):
            if step == FILL and (out + length > stop or not fill_run(&job, p, q, out, length, count, _v)):
                return MISCOUNTED
            p, q, out = p_stop, q_stop, out + length
        while p < p_stop or q < q_stop:
            a_column = block_column(&job.A, p) if p < p_stop else n
            b_column = block_column(&job.B, q) if q < q_stop else n
            j, a, b = min(a_column, b_column), <number_t*>job.zero, <number_t*>job.zero
            if outside(j, n):
                return DAMAGED
            if a_column == j:
                a, p = <number_t*>job.A.data + p * count, p + 1
            if b_column == j:
                b, q = <number_t*>job.B.data + q * count, q + 1
            if step == GUESS:
                out += job.operation != MULTIPLY or a_column == b_column
                continue
            prefetch(job.A.data + p * count * sizeof(number_t) + tuning.BYTES_AHEAD)
            prefetch(job.B.data + q * count * sizeof(number_t) + tuning.BYTES_AHEAD)
            if is_nonzero(job.operation, a, b, count):
                if step == FILL:
                    if out == stop:
                        return MISCOUNTED
                    combine(job.operation, a, b, <number_t*>job.C.data + out * count, count)
                    set_index(job.C.pattern.cols, job.C.pattern.wide, out, j)
                out += 1
        if step == FILL:
            set_index(job.C.pattern.indptr, job.C.pattern.wide, i + 1, out)
    if step == FILL:
        return OK if out == stop else MISCOUNTED
    job.starts[part] = out
    return OK


cdef int guess_part(const Union* job, int64_t part, int thread, void* _i, void* _v) noexcept nogil:
    return merge_rows(job, part, GUESS, 0, <double*>NULL)


cdef int merge_part(const Union* job, int64_t part, int thread, void* _i, number_t* _v) noexcept nogil:
    """Loops over the smallest blocks cost more than their arithmetic, unless their lengths are constants."""
    cdef int64_t count = job.A.height * job.A.width
    if number_t is double or number_t is float:
        if count == 4:
            return merge_rows(job, part, job.step, 4, _v)
        if count == 9:
            return merge_rows(job, part, job.step, 9, _v)
    return merge_rows(job, part, job.step, count, _v)


cdef Table MERGE


def _register(int slot, index_t _i, number_t _v):
    MERGE[slot] = <Task>merge_part[number_t]


tables.fill(_register, tables.NUMBERS)


cdef object count_and_fill(Union* job, bint guess, cnp.dtype dtype, int threads):
    """The result, or None if the count was wrong or an index is out of range."""
    job.step, job.is_guessed = COUNT, guess
    if run(<Task>guess_part if guess else MERGE[dtype.type_num], job, job.parts, threads):
        return None
    cdef int64_t count = counts_to_offsets(job.starts, job.parts), m = job.A.pattern.m
    cdef bint wide = job.A.pattern.wide or job.B.pattern.wide or count > INT32_MAX
    indptr, cols = empty(m + 1, index_type(wide)), empty(count, index_type(wide))
    data = new_blocks(&job.C, count, job.A.height, job.A.width, dtype)
    job.C.pattern.indptr, job.C.pattern.cols, job.C.pattern.wide = address(indptr), address(cols), wide
    job.starts[job.parts], job.step = count, FILL
    set_index(job.C.pattern.indptr, wide, 0, 0)
    if run(MERGE[dtype.type_num], job, job.parts, threads):
        return None
    return record(indptr, None, cols, data, m, job.A.pattern.n)


def bsr_merge(left, right, ufunc, cnp.dtype dtype):
    """ufunc(A, B) in `dtype` for canonical matrices, without the blocks that come to zero."""
    cdef Union job
    left, right = view_blocks(left, &job.A, dtype), view_blocks(right, &job.B, dtype)
    cdef int64_t blocks = job.A.pattern.nnz + job.B.pattern.nnz
    cdef int threads = team_size(blocks * (2 + job.A.size // BYTES_PER_UNIT) + job.A.pattern.m)
    job.operation, job.parts = OPERATIONS[ufunc], part_count(threads)
    zero, starts = zeros(job.A.height * job.A.width, dtype.type_num), empty(job.parts + 1, cnp.NPY_INT64)
    job.zero, job.starts = <char*>address(zero), <int64_t*>address(starts)
    result = count_and_fill(&job, True, dtype, threads) or count_and_fill(&job, False, dtype, threads)
    if result is None:
        raise damage(left, right)
    return result
