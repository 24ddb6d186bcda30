"""One matrix's elements on another's pattern."""

cimport numpy as cnp
from libc.stdint cimport int64_t
from libc.string cimport memset

from ..runtime.allocator cimport empty, zeros
from ..runtime.threads cimport part_count, run, team_size
from ..support.buffers cimport address, index_type, record, type_of, view_pair
from ..support.types cimport DAMAGED, OK, Sparse, Table, Task, first_row, index_t, number_t, outside, stream, unlikely

from ..support import tables
from ..support.buffers import damage

cnp.import_array()


cdef struct Restriction:
    Sparse A, S
    void* values  # one for each entry of S
    void* latest  # for each thread and column, one past the position of the last entry of S that was met there
    int64_t parts


cdef int restrict_part(Restriction* job, int64_t part, int thread, index_t* _i, number_t* _v) noexcept nogil:
    """values[q] = A[i, Sj[q]], for each entry q of each of this part's rows i. S has no duplicates.

    A thread meets its rows in order, so what earlier rows left in `latest` lies before this row's start.
    """
    cdef const index_t* Ap = <index_t*>job.A.indptr
    cdef const index_t* Aj = <index_t*>job.A.cols
    cdef const index_t* Sp = <index_t*>job.S.indptr
    cdef const index_t* Sj = <index_t*>job.S.cols
    cdef number_t* values = <number_t*>job.values
    cdef int64_t i, p, q, start, n = job.A.n
    cdef int64_t first = first_row(&job.A, part, job.parts), last = first_row(&job.A, part + 1, job.parts)
    cdef index_t* latest = <index_t*>job.latest + thread * n
    memset(values + Sp[first], 0, (Sp[last] - Sp[first]) * sizeof(number_t))
    for i in range(first, last):
        start = Sp[i]
        if start == Sp[i + 1]:
            continue
        for q in range(start, Sp[i + 1]):
            if outside(Sj[q], n):
                return DAMAGED
            latest[Sj[q]] = <index_t>(q + 1)
        for p in range(Ap[i], Ap[i + 1]):
            stream(Aj + p, sizeof(index_t))
            if outside(Aj[p], n):
                return DAMAGED
            q = latest[Aj[p]] - 1
            if unlikely(q >= start):
                values[q] += (<number_t*>job.A.data)[p]
    return OK


cdef Table RESTRICT_PART


def _register(int slot, index_t _i, number_t _v):
    RESTRICT_PART[slot] = <Task>restrict_part[index_t, number_t]


tables.fill(_register, tables.NUMBERS)


def restricted(matrix, mask):
    """The pattern of `mask`, with A's elements as its values."""
    cdef Restriction job
    matrix, mask = view_pair(matrix, mask, &job.A, &job.S, False, None, None)
    cdef int threads = team_size(job.A.nnz // 2 + job.S.nnz)
    values, latest = empty(job.S.nnz, type_of(matrix[3])), zeros(threads * job.A.n, index_type(job.A.wide))
    job.values, job.latest, job.parts = address(values), address(latest), part_count(threads)
    if run(RESTRICT_PART[job.A.slot], &job, job.parts, threads):
        raise damage(matrix, mask)
    return record(mask[0], None, mask[2], values, job.S.m, job.S.n)
