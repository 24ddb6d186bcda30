"""The searches of Yen's method: the best way to finish a path without returning to it."""

cimport cython
from libc.math cimport INFINITY
from libc.stdint cimport int32_t, int64_t

from ..support.buffers cimport address, plain
from ..support.types cimport OK, Sparse, index_at, index_t, row_start
from .graph cimport NO_ANSWER, STOPPED, Graph, Task, Worker, interrupted, open_graph
from .heap cimport Heap, Keyed, empty_heap, lower_key, pop_least

import numpy as np


cdef struct Visit:
    double distance
    int32_t predecessor
    # Each is true while it equals the number of the search, so nothing is ever cleared.
    int64_t reached, closed, banned


cdef struct Job:
    const double* remaining
    Visit* visits
    Heap heap
    int64_t number
    int32_t start, sink


cdef int search(const index_t* Ap, const index_t* Aj, Job* job, Worker* worker) noexcept nogil:
    """A*: nodes are taken by their distance plus what remains in the whole graph, which is a lower bound."""
    cdef const double* Ax = <double*>worker.A.data
    cdef int32_t i = job.start, j
    cdef int64_t p
    cdef double distance
    cdef Visit* visit
    empty_heap(&job.heap)
    while i != job.sink:
        job.visits[i].closed = job.number
        for p in range(Ap[i], Ap[i + 1]):
            j, distance = <int32_t>Aj[p], job.visits[i].distance + Ax[p]
            visit = job.visits + j
            if visit.closed == job.number or (i == job.start and visit.banned == job.number):
                continue
            if distance + job.remaining[j] < INFINITY and (visit.reached != job.number or distance < visit.distance):
                visit.distance, visit.predecessor, visit.reached = distance, i, job.number
                lower_key(&job.heap, j, distance + job.remaining[j])
        if job.heap.size == 0:
            return NO_ANSWER
        if interrupted(worker, 1 + Ap[i + 1] - Ap[i]):
            return STOPPED
        i = pop_least(&job.heap)
    return OK


@cython.final
@cython.auto_pickle(False)
cdef class Detours:
    cdef Graph graph
    cdef Job job

    def __cinit__(self, matrix, sink, remaining):
        cdef Graph graph = open_graph(matrix, np.dtype(float))
        cdef int64_t n = graph.A.n
        graph.check_columns()
        graph.scratch.append(plain(remaining, np.dtype(float)))
        self.graph, self.job.sink, self.job.remaining = graph, graph.node(sink), <double*>address(graph.scratch[0])
        self.job.visits = <Visit*>graph.reserve_filled(n, sizeof(Visit), 0)
        self.job.heap = Heap(<Keyed*>graph.reserve(n, sizeof(Keyed)), <int32_t*>graph.reserve_filled(n, 4, -1), 0)

    def finish(self, list nodes, list distances, tuple banned):
        cdef Job* job = &self.job
        job.number += 1
        for node in nodes:
            job.visits[self.graph.node(node)].closed = job.number
        for node in banned:
            job.visits[self.graph.node(node)].banned = job.number
        job.start = self.graph.node(nodes[len(nodes) - 1])
        job.visits[job.start].distance = distances[len(distances) - 1]
        if self.graph.run(<Task>search[int32_t], <Task>search[int64_t], job) == NO_ANSWER:
            return None
        cdef int32_t i = job.sink
        later_nodes, later_distances = [], []
        while i != job.start:
            later_nodes.append(i)
            later_distances.append(job.visits[i].distance)
            i = job.visits[i].predecessor
        return nodes + later_nodes[::-1], distances + later_distances[::-1]

    def bounds(self, list nodes, list distances, int64_t first):
        cdef Job* job = &self.job
        cdef const Sparse* A = &self.graph.A
        cdef int64_t k, i, j, p, following
        cdef double least
        found = []
        job.number += 1
        for k in range(len(nodes) - 1):
            i, following, least = self.graph.node(nodes[k]), nodes[k + 1], INFINITY
            job.visits[i].closed = job.number
            for p in range(row_start(A, i), row_start(A, i + 1) if k >= first else 0):
                j = index_at(A.cols, A.wide, p)
                if j != following and job.visits[j].closed != job.number:
                    least = min(least, (<double*>A.data)[p] + job.remaining[j])
            if least < INFINITY:
                found.append((distances[k] + least, k))
        return found


def detours(matrix, sink, remaining):
    return Detours(matrix, sink, remaining)
