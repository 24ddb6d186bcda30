"""Sharing out a job that sums along rows, by entries: a long row is cut, and its pieces added up."""

cimport numpy as cnp
from libc.stdint cimport int64_t
from libc.string cimport memset

from . cimport tuning
from .entry_iterator cimport values_at
from .buffers cimport address
from .types cimport CACHE_LINE, DAMAGED, OK, Sparse, Task, ceil_div, last_row_within, row_start, set_index, share
from .numpy_loops cimport Loop, call_loop, find_loop
from ..runtime.allocator cimport workspace
from ..runtime.threads cimport part_count, run, scratch_limit

import numpy as np

cnp.import_array()

cdef enum:
    WINDOW_BYTES = 16384


cdef struct Job:
    RowKernel kernel
    const void* operand
    const Sparse* A
    char* out
    int64_t row_bytes, width
    bint accumulate
    int64_t parts
    char* carries  # for each part, its sum over the row that it leaves unfinished
    int64_t carry_bytes
    Loop add


cdef struct Cut:
    int64_t row, position


cdef Cut cut_before(const Job* job, int64_t part) noexcept nogil:
    cdef const Sparse* A = job.A
    if part == 0 or part == job.parts:
        return Cut(A.m, A.nnz) if part else Cut(0, 0)
    cdef int64_t work = share(A.nnz + tuning.ROW_COST * A.m, part, job.parts)
    cdef int64_t i = last_row_within(A, work, tuning.ROW_COST)
    if i == A.m or row_start(A, i + 1) - row_start(A, i) <= A.nnz // job.parts // 2:
        return Cut(i, row_start(A, i))
    return Cut(i, min(work - tuning.ROW_COST * i, row_start(A, i + 1)))


cdef inline bint is_within_row(const Sparse* A, Cut cut) noexcept nogil:
    return cut.row < A.m and cut.position != row_start(A, cut.row)


cdef int reduce_window(const Job* job, Cut first, Cut last, const char* values, char* carry) noexcept nogil:
    """Finish the rows that end between two cuts, and add the entries after them to `carry`."""
    cdef const Sparse* A = job.A
    cdef int status, index_size = 8 if A.wide else 4
    cdef int64_t start = first.position, end
    cdef char* out = job.out + first.row * job.row_bytes
    cdef Run rows = Run(
        <char*>A.indptr + (first.row + 1) * index_size, last.row - first.row, start, last.position - start,
        <char*>A.cols + start * index_size, values, out, job.accumulate,
    )
    if rows.count:
        status = job.kernel(&rows, job.operand, NULL, NULL)
        if status != OK or carry == NULL:
            return status
        if A.cast != NULL:
            call_loop(&job.add, job.width, out, True, carry, True, out)
            memset(carry, 0, job.row_bytes)
        start = row_start(A, last.row)
    if start == last.position:
        return OK
    set_index(&end, A.wide, 0, last.position)
    rows = Run(
        &end, 1, start, last.position - start,
        <char*>A.cols + start * index_size, values + (start - first.position) * A.size, carry, True,
    )
    return job.kernel(&rows, job.operand, NULL, NULL)


cdef int reduce_part(Job* job, int64_t part, int thread, void* _i, void* _v) noexcept nogil:
    cdef const Sparse* A = job.A
    cdef Cut first = cut_before(job, part), last = cut_before(job, part + 1), middle
    cdef long double window[WINDOW_BYTES >> 3]
    cdef char* carry = job.carries + part * job.carry_bytes if job.carries != NULL else NULL
    cdef int status
    if first.row > last.row or not 0 <= first.position <= last.position <= A.nnz:
        return DAMAGED
    if carry != NULL and (A.cast != NULL or is_within_row(A, last)):
        memset(carry, 0, job.row_bytes)
    while True:
        middle = last
        if A.cast != NULL and last.position - first.position > WINDOW_BYTES // A.size:
            middle.position = first.position + WINDOW_BYTES // A.size
            middle.row = min(max(last_row_within(A, middle.position, 0), first.row), last.row)
        status = reduce_window(
            job, first, middle, <char*>values_at(A, first.position, middle.position - first.position, window), carry
        )
        if status != OK or middle.position == last.position:
            return status
        first = middle


cdef int reduce_rows(
    RowKernel kernel, const void* operand, const Sparse* A, cnp.ndarray out, bint accumulate, int threads
) except -1:
    """Run `kernel` over all rows of A, whose pointers need no earlier check. `out` is C-contiguous."""
    if cnp.PyArray_SIZE(out) == 0:
        return OK
    cdef Job job
    cdef int64_t part
    cdef Cut cut
    cdef char* total
    job.kernel, job.operand, job.A, job.accumulate = kernel, operand, A, accumulate
    job.out, job.width = <char*>address(out), cnp.PyArray_SIZE(out) // A.m
    job.row_bytes, job.carries = job.width * cnp.PyArray_ITEMSIZE(out), NULL
    job.parts = max(min(part_count(threads), threads * scratch_limit() // 4 // job.row_bytes), threads)
    if job.parts > 1 or (A.cast != NULL and A.nnz > WINDOW_BYTES // A.size):
        job.carry_bytes = ceil_div(job.row_bytes, CACHE_LINE) * CACHE_LINE
        _carries = workspace(job.parts * job.carry_bytes, &job.carries)
        job.add = find_loop(np.add, (out.dtype,) * 3)
    if run(<Task>reduce_part, &job, job.parts, threads):
        return DAMAGED
    for part in range(1, job.parts):
        cut = cut_before(&job, part)
        if is_within_row(A, cut):
            total = job.out + cut.row * job.row_bytes
            call_loop(&job.add, job.width, total, True, job.carries + (part - 1) * job.carry_bytes, True, total)
    return OK
