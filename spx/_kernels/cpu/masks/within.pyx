"""Which entries of one matrix lie within another's pattern."""

cimport numpy as cnp
from libc.stdint cimport int32_t, int64_t, uint8_t

from ..runtime.allocator cimport empty
from ..runtime.threads cimport part_count, run, team_size
from ..support.buffers cimport address, view_pair
from ..support.types cimport DAMAGED, OK, Sparse, Task, first_row, index_t

import numpy as np

from ..support.buffers import damage

cnp.import_array()


cdef struct Masking:
    Sparse A, S
    uint8_t* within   # one for each entry of A
    uint8_t* columns  # n for each thread, all zero between rows
    int64_t parts


cdef int mask_part(Masking* job, int64_t part, int thread, index_t* _i, void* _v) noexcept nogil:
    """within[p] = (i, Aj[p]) is stored in S, for each entry p of each of this part's rows i."""
    cdef const index_t* Ap = <index_t*>job.A.indptr
    cdef const index_t* Aj = <index_t*>job.A.cols
    cdef const index_t* Sp = <index_t*>job.S.indptr
    cdef const index_t* Sj = <index_t*>job.S.cols
    cdef uint8_t* within = job.within
    cdef int64_t i, p, n = job.A.n
    cdef uint8_t* is_stored = job.columns + thread * n
    for i in range(first_row(&job.A, part, job.parts), first_row(&job.A, part + 1, job.parts)):
        for p in range(Sp[i], Sp[i + 1]):
            if not 0 <= Sj[p] < n:
                return DAMAGED
            is_stored[Sj[p]] = 1
        for p in range(Ap[i], Ap[i + 1]):
            if not 0 <= Aj[p] < n:
                return DAMAGED
            within[p] = is_stored[Aj[p]]
        for p in range(Sp[i], Sp[i + 1]):
            is_stored[Sj[p]] = 0
    return OK


def within_pattern(matrix, mask):
    """For each entry of A, whether `mask` stores that cell too. Both are compressed and of one shape."""
    cdef Masking job
    matrix, mask = view_pair(matrix, mask, &job.A, &job.S, False, None, None)
    cdef int threads = team_size(job.A.nnz + job.S.nnz)
    within, columns = empty(job.A.nnz, cnp.NPY_BOOL), np.zeros((threads, job.A.n), np.uint8)
    job.within, job.columns, job.parts = <uint8_t*>address(within), <uint8_t*>address(columns), part_count(threads)
    if run(<Task>mask_part[int64_t] if job.A.wide else <Task>mask_part[int32_t], &job, job.parts, threads):
        raise damage(matrix, mask)
    return within
