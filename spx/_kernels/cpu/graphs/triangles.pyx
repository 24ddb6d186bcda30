"""Counting triangles. Each edge is kept only at its end of lesser degree, which leaves every node few."""

cimport numpy as cnp
from libc.stdint cimport int32_t, int64_t, uint8_t

from ..runtime.allocator cimport zeros
from ..runtime.threads cimport part_count, team_size
from ..support.buffers cimport address
from ..support.types cimport OK, first_row, index_t, prefetch
from .graph cimport STOPPED, Graph, Task, Worker, interrupted, open_graph, padded
from .tuning cimport SEARCH_COST

cnp.import_array()


cdef struct Span:
    int64_t start, stop


cdef struct Job:
    Span* spans  # of each node's kept neighbours
    int32_t* kept
    # Of all threads.
    uint8_t* marks
    int64_t* counts
    int64_t stride  # between two threads' counts
    bint per_node


cdef int orient(const index_t* Ap, const index_t* Aj, Job* job, Worker* worker) noexcept nogil:
    cdef int32_t* kept = job.kept
    cdef int64_t i, j, p, start, rank, first = first_row(worker.A, worker.part, worker.parts), count = Ap[first]
    for i in range(first, first_row(worker.A, worker.part + 1, worker.parts)):
        start, rank = count, <int64_t>(Ap[i + 1] - Ap[i]) << 32 | i
        for p in range(Ap[i], Ap[i + 1]):
            j = Aj[p]
            kept[count] = <int32_t>j
            count += (<int64_t>(Ap[j + 1] - Ap[j]) << 32 | j) > rank
        job.spans[i] = Span(start, count)
        if interrupted(worker, 1 + Ap[i + 1] - Ap[i]):
            return STOPPED
    return OK


cdef inline int64_t count_marked(const int32_t* kept, Span span, const uint8_t* marks, int64_t* counts) noexcept nogil:
    """The number of marked nodes in a span. Each is also credited in `counts`, unless that is NULL."""
    cdef int64_t p, total = 0
    for p in range(span.start, span.stop):
        total += marks[kept[p]]
        if counts != NULL:
            counts[kept[p]] += marks[kept[p]]
    return total


cdef int count_part(const index_t* Ap, const index_t* Aj, Job* job, Worker* worker) noexcept nogil:
    """A triangle is found once, from its node i of least degree: i keeps j, and both keep the third."""
    cdef const int32_t* kept = job.kept
    cdef const Span* spans = job.spans
    cdef uint8_t* marks = job.marks + worker.thread * padded(worker.A.n)
    cdef int64_t* counts = job.counts + worker.thread * job.stride
    cdef int64_t i, j, p, found, work, total = 0
    for i in range(first_row(worker.A, worker.part, worker.parts), first_row(worker.A, worker.part + 1, worker.parts)):
        if spans[i].stop - spans[i].start < 2:
            continue
        work = 1
        for p in range(spans[i].start, spans[i].stop):
            marks[kept[p]] = True
            prefetch(kept + spans[kept[p]].start)
        for p in range(spans[i].start, spans[i].stop):
            j = kept[p]
            work += spans[j].stop - spans[j].start
            if job.per_node:
                found = count_marked(kept, spans[j], marks, counts)
                counts[i] += found
                counts[j] += found
            else:
                total += count_marked(kept, spans[j], marks, NULL)
        for p in range(spans[i].start, spans[i].stop):
            marks[kept[p]] = False
        if interrupted(worker, work):
            return STOPPED
    counts[0] += total
    return OK


def count_triangles(matrix, bint per_node):
    cdef Graph graph = open_graph(matrix)
    cdef int64_t n = graph.A.n, length = n if per_node else 1
    cdef int threads = team_size(SEARCH_COST * graph.A.nnz)
    graph.check_columns()
    counts = zeros(threads * padded(length), cnp.NPY_INT64)
    cdef Job job = Job(
        <Span*>graph.reserve(n, sizeof(Span)), <int32_t*>graph.reserve(graph.A.nnz, 4),
        <uint8_t*>graph.reserve_filled(threads * padded(n), 1, 0), <int64_t*>address(counts), padded(length), per_node,
    )
    graph.run(<Task>orient[int32_t], <Task>orient[int64_t], &job, part_count(threads), threads)
    graph.run(<Task>count_part[int32_t], <Task>count_part[int64_t], &job, part_count(threads), threads)
    return counts.reshape(threads, -1)[:, :length].sum(axis=0)
