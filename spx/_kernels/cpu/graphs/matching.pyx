"""Maximum bipartite matching, by pushing and relabelling.

A column's label is at most the number of rows that must move before it is free. A row without a column takes the one
of least label, and so evicts its owner. From time to time a search from the free columns makes the labels exact.
"""

cimport numpy as cnp
from libc.stdint cimport int32_t, int64_t
from libc.string cimport memset

from ..runtime.allocator cimport empty
from ..support.buffers cimport address, view
from ..support.types cimport OK, Sparse, index_t
from .graph cimport STOPPED, Graph, Task, Worker, fetch_ahead, interrupted, open_bipartite
from .tuning cimport PUSHES_PER_RELABELLING

import numpy as np

from ..structure.convert import transpose

cnp.import_array()

cdef enum:
    FREE = -1


cdef struct Job:
    int32_t* column_of  # each row
    int32_t* row_of     # each column
    int32_t* labels
    int32_t unreachable  # the label of a column that cannot be freed
    int32_t* waiting     # rows without a column, which may yet get one
    int64_t waiting_count, free_columns
    int32_t* queue
    Sparse T


cdef int match_greedily(const index_t* Ap, const index_t* Aj, Job* job, Worker* worker) noexcept nogil:
    cdef int32_t* row_of = job.row_of
    cdef int64_t i, p
    for i in range(worker.A.m):
        for p in range(Ap[i], Ap[i + 1]):
            if row_of[Aj[p]] == FREE:
                row_of[Aj[p]], job.column_of[i], job.labels[Aj[p]] = <int32_t>i, <int32_t>Aj[p], 1
                job.free_columns -= 1
                break
        else:
            job.waiting[job.waiting_count] = <int32_t>i
            job.waiting_count += Ap[i] < Ap[i + 1]
        if interrupted(worker, 1 + Ap[i + 1] - Ap[i]):
            return STOPPED
    return OK


cdef inline int32_t take_column(const index_t* Ap, const index_t* Aj, Job* job, int32_t i) noexcept nogil:
    """Give row i its best column, if any can be freed. Returns the row that is evicted, or FREE."""
    cdef int64_t p, key, least = <int64_t>job.unreachable << 32, second = least
    cdef int32_t j, evicted
    for p in range(Ap[i], Ap[i + 1]):
        key = <int64_t>job.labels[Aj[p]] << 32 | Aj[p]
        least, second = min(least, key), min(second, max(least, key))
    if least >> 32 == job.unreachable:
        return FREE
    j = <int32_t>least
    evicted = job.row_of[j]
    job.row_of[j], job.column_of[i], job.labels[j] = i, j, <int32_t>min((second >> 32) + 1, job.unreachable)
    if evicted == FREE:
        job.free_columns -= 1
    else:
        job.column_of[evicted] = FREE
    return evicted


cdef int push_rows(const index_t* Ap, const index_t* Aj, Job* job, Worker* worker) noexcept nogil:
    """Go through the waiting rows in rounds, until as much work is done as a relabelling is worth."""
    cdef int32_t* waiting = job.waiting
    cdef int64_t k, count, work, budget = (worker.A.nnz + worker.A.n) * PUSHES_PER_RELABELLING // 100
    while job.waiting_count and job.free_columns and budget >= 0:
        count = 0
        for k in range(job.waiting_count):
            fetch_ahead(Ap, Aj, waiting, k, job.waiting_count)
            work = 1 + Ap[waiting[k] + 1] - Ap[waiting[k]]
            waiting[count] = take_column(Ap, Aj, job, waiting[k])
            count, budget = count + (waiting[count] != FREE), budget - work
            if interrupted(worker, work):
                return STOPPED
        job.waiting_count = count
    return OK


cdef int relabel(const index_t* Ap, const index_t* Aj, Job* job, Worker* worker) noexcept nogil:
    cdef const index_t* Tp = <index_t*>job.T.indptr
    cdef const index_t* Ti = <index_t*>job.T.cols
    cdef const int32_t* column_of = job.column_of
    cdef int32_t* labels = job.labels
    cdef int32_t* queue = job.queue
    cdef int32_t j, label, unreachable = job.unreachable
    cdef int64_t p, head = 0, tail = 0
    for j in range(<int32_t>worker.A.n):
        queue[tail], labels[j] = j, 0 if job.row_of[j] == FREE else unreachable
        tail += job.row_of[j] == FREE
    while head < tail:
        fetch_ahead(Tp, Ti, queue, head, tail)
        label = labels[queue[head]] + 1
        for p in range(Tp[queue[head]], Tp[queue[head] + 1]):
            queue[tail] = j = column_of[Ti[p]]
            tail += labels[j] == unreachable
            labels[j] = min(labels[j], label)
        if interrupted(worker, 1 + Tp[queue[head] + 1] - Tp[queue[head]]):
            return STOPPED
        head += 1
    return OK


def maximum_matching(matrix):
    cdef Graph graph = open_bipartite(matrix)
    cdef int64_t m = graph.A.m, n = graph.A.n
    cdef Job job
    graph.check_columns()
    column_of, row_of = empty(m, cnp.NPY_INT32), empty(n, cnp.NPY_INT32)
    job.column_of = <int32_t*>memset(address(column_of), FREE, m * sizeof(int32_t))
    job.row_of = <int32_t*>memset(address(row_of), FREE, n * sizeof(int32_t))
    job.labels = <int32_t*>graph.reserve_filled(n + 1, 4, 0) + 1  # labels[FREE] is 0, so a search passes it by
    job.waiting, job.queue = <int32_t*>graph.reserve(m, 4), <int32_t*>graph.reserve(n + 1, 4)
    job.unreachable, job.waiting_count, job.free_columns = <int32_t>(min(m, n) + 1), 0, n
    graph.run(<Task>match_greedily[int32_t], <Task>match_greedily[int64_t], &job)
    transposed = None
    while True:
        graph.run(<Task>push_rows[int32_t], <Task>push_rows[int64_t], &job)
        if not (job.waiting_count and job.free_columns):
            return column_of, row_of
        if transposed is None:
            pattern = graph.matrix[0], None, graph.matrix[2], np.zeros(graph.A.nnz, bool), m, n
            transposed = view(transpose(pattern), &job.T)
        graph.run(<Task>relabel[int32_t], <Task>relabel[int64_t], &job)
