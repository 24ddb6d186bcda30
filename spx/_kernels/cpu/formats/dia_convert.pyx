"""From DIA to CSR: count, prefix sum, fill.

The first count takes no value for zero, and so reads none. If the fill then meets a zero, a second count reads them.
"""

cimport numpy as cnp
from libc.stdint cimport INT32_MAX, int64_t

from ..runtime.allocator cimport empty, workspace
from ..runtime.threads cimport part_count, run, team_size
from ..support.buffers cimport address, allocate, counts_to_offsets, type_of
from ..support.types cimport OK, Sparse, Table, Task, index_t, number_t, set_index, share
from .diagonals cimport Banded, columns_of, diagonal_at, offset_of, view_diagonals

from ..support import tables
from ..support.buffers import damage

cnp.import_array()

cdef enum:
    MISCOUNTED = 3  # a status


cdef struct Diagonal:
    int64_t offset
    int64_t top, bottom  # the rows that it has values in
    const char* values   # by row


cdef struct Conversion:
    Diagonal* diagonals  # those that have values, by rising offset, so that their tops and bottoms never rise
    int64_t count, m
    Sparse C
    int64_t* starts      # entries in each part; then where each part begins, and where the last one ends
    int64_t parts
    bint has_zeros


cdef int count_part(const Conversion* job, int64_t part, int thread, void* _i, number_t* _v) noexcept nogil:
    cdef int64_t d, i, count = 0, first = share(job.m, part, job.parts), last = share(job.m, part + 1, job.parts)
    cdef int64_t top, bottom
    cdef Diagonal diagonal
    for d in range(job.count):
        diagonal = job.diagonals[d]
        top, bottom = max(diagonal.top, first), min(diagonal.bottom, last)
        if not job.has_zeros:
            count += max(bottom - top, 0)
            continue
        for i in range(top, bottom):
            count += (<number_t*>diagonal.values)[i] != 0
    job.starts[part] = count
    return OK


cdef int fill_part(const Conversion* job, int64_t part, int thread, index_t* _i, number_t* _v) noexcept nogil:
    """Row i of C lists the values in row i of the diagonals low..high that are not zero."""
    cdef const Diagonal* diagonals = job.diagonals
    cdef index_t* Cp = <index_t*>job.C.indptr
    cdef index_t* Cj = <index_t*>job.C.cols
    cdef number_t* Cx = <number_t*>job.C.data
    cdef int64_t d, i, low = job.count, high = job.count, out = job.starts[part], stop = job.starts[part + 1]
    cdef number_t value
    for i in range(share(job.m, part, job.parts), share(job.m, part + 1, job.parts)):
        while low and diagonals[low - 1].top <= i:
            low -= 1
        while high and diagonals[high - 1].bottom <= i:
            high -= 1
        for d in range(low, high):
            value = (<number_t*>diagonals[d].values)[i]
            if value != 0:
                if out == stop:  # another thread has changed the values
                    return MISCOUNTED
                Cj[out], Cx[out] = <index_t>(i + diagonals[d].offset), value
                out += 1
            elif not job.has_zeros:
                return MISCOUNTED
        Cp[i + 1] = <index_t>out
    return OK if out == stop else MISCOUNTED


cdef Table COUNT, FILL


def _register(int slot, index_t _i, number_t _v):
    COUNT[slot] = <Task>count_part[number_t]
    FILL[slot] = <Task>fill_part[index_t, number_t]


tables.fill(_register, tables.NUMBERS)


def dia_to_csr(diagonals):
    """The compressed matrix of A's non-zero values, with sorted rows."""
    cdef Banded A
    cdef Conversion job
    data, offsets = view_diagonals(diagonals, &A, None)
    _listed = workspace(A.count * sizeof(Diagonal), &job.diagonals)
    cdef int64_t d, k, nnz
    job.count, job.m = 0, A.m
    for d in offsets.argsort().tolist():
        k = offset_of(&A, d)
        span = columns_of(&A, k)
        if span.start < span.stop:
            job.diagonals[job.count] = Diagonal(k, span.start - k, span.stop - k, diagonal_at(&A, d) + k * A.size)
            job.count += 1
    cdef int threads = team_size(job.count * min(A.m, A.length) + A.m)
    job.parts = part_count(threads)
    starts = empty(job.parts + 1, cnp.NPY_INT64)
    job.starts = <int64_t*>address(starts)
    for has_zeros in False, True:
        job.has_zeros = has_zeros
        run(COUNT[type_of(data)], &job, job.parts, threads)
        nnz = job.starts[job.parts] = counts_to_offsets(job.starts, job.parts)
        result = allocate(&job.C, True, A.m, A.n, nnz, max(A.m, A.n, nnz) > INT32_MAX, type_of(data))
        set_index(job.C.indptr, job.C.wide, 0, 0)
        if run(FILL[job.C.slot], &job, job.parts, threads) == OK:
            return result
        result = None  # free it first
    raise damage()
