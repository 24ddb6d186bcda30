"""Shortest paths over weights of either sign, by Bellman and Ford's method with a queue."""

from libc.float cimport DBL_EPSILON
from libc.math cimport INFINITY, fabs
from libc.stdint cimport int32_t, int64_t, uint8_t
from libc.string cimport memset

from ..runtime.threads cimport team_size
from ..support.types cimport OK, index_t
from .graph cimport (
    NO_ANSWER, STOPPED, Graph, Search, Task, Worker, clear_row, interrupted, open_graph, open_search, padded
)
from .tuning cimport SEARCH_COST

import numpy as np


cdef struct Job:
    Search search
    # Of all threads.
    int32_t* queues
    int32_t* parents
    int32_t* marks
    double* magnitudes
    uint8_t* queued


cdef struct Tree:
    double* distances
    int32_t* parents    # negative for none
    double* magnitudes  # the greatest weight or distance on the way to each node, which bounds the rounding
    uint8_t* queued
    double limit


cdef bint has_cycle(const int32_t* parents, int32_t* marks, int64_t n) noexcept nogil:
    """Whether the parents form a cycle, whose weight must then be negative."""
    cdef int32_t start, i
    memset(marks, -1, n * sizeof(int32_t))
    for start in range(<int32_t>n):
        i = start
        while i >= 0 and marks[i] < 0:
            marks[i] = start
            i = parents[i]
        if i >= 0 and marks[i] == start:
            return True
    return False


cdef inline int64_t relax_row(
    const index_t* Ap, const index_t* Aj, const double* Ax, int32_t i, Tree tree, int32_t* queue, int64_t count
) noexcept nogil:
    """A gain within rounding is no gain, so that a cycle whose weights cancel is not taken for a negative one."""
    cdef double distance, magnitude, start = tree.distances[i]
    cdef int64_t j, p
    for p in range(Ap[i], Ap[i + 1]):
        j, distance = Aj[p], start + Ax[p]
        if distance < tree.distances[j] and distance <= tree.limit:
            magnitude = max(tree.magnitudes[i], fabs(start), fabs(Ax[p]))
            if distance + 2 * DBL_EPSILON * magnitude < tree.distances[j] or distance == -INFINITY:
                tree.distances[j], tree.parents[j], tree.magnitudes[j] = distance, i, magnitude
                queue[count] = <int32_t>j
                count += 1 - tree.queued[j]
                tree.queued[j] = True
    return count


cdef int fill_row(const index_t* Ap, const index_t* Aj, Job* job, Worker* worker) noexcept nogil:
    """Each round scans the nodes whose distances fell in the one before. Without a negative cycle n rounds suffice."""
    cdef const Search* search = &job.search
    cdef int64_t k, size, count = 0, rounds = 0, unchecked = 0, n = worker.A.n, mine = worker.thread * padded(n)
    cdef int32_t* current = job.queues + 2 * mine
    cdef int32_t* following = current + padded(n)
    cdef Tree tree = Tree(
        search.distances + worker.part * n, job.parents + mine, job.magnitudes + mine, job.queued + mine, search.limit
    )
    memset(tree.parents, -1, n * sizeof(int32_t))
    if search.predecessors != NULL:
        tree.parents = search.predecessors + worker.part * n
    clear_row(search, worker.part, n)
    for k in range(n):
        tree.queued[k], tree.magnitudes[k], following[count] = tree.distances[k] == 0, 0, <int32_t>k
        count += tree.queued[k]
    while count:
        current, following, size, count = following, current, count, 0
        for k in range(size):
            tree.queued[current[k]] = False
            count = relax_row(Ap, Aj, <double*>worker.A.data, current[k], tree, following, count)
            if interrupted(worker, 1 + Ap[current[k] + 1] - Ap[current[k]]):
                return STOPPED
        rounds, unchecked = rounds + 1, unchecked + size
        if unchecked > n or count == 0:  # so seldom that looking costs no more than the scans did
            if rounds > n + 1 or has_cycle(tree.parents, job.marks + mine, n):
                return NO_ANSWER
            unchecked = 0
    return STOPPED if interrupted(worker, n) else OK


def bellman_ford_paths(matrix, sources, double limit, bint with_predecessors):
    cdef Graph graph = open_graph(matrix, np.dtype(float))
    cdef Job job
    graph.check_columns()
    results = open_search(&job.search, graph, sources, limit, with_predecessors)
    cdef int64_t rows = job.search.rows
    cdef int threads = <int>min(team_size(SEARCH_COST * rows * (graph.A.n + graph.A.nnz)), max(rows, 1))
    cdef int64_t size = threads * padded(graph.A.n)
    job.queues, job.parents = <int32_t*>graph.reserve(2 * size, 4), <int32_t*>graph.reserve(size, 4)
    job.marks, job.queued = <int32_t*>graph.reserve(size, 4), <uint8_t*>graph.reserve(size, 1)
    job.magnitudes = <double*>graph.reserve(size, 8)
    if graph.run(<Task>fill_row[int32_t], <Task>fill_row[int64_t], &job, rows, threads) == NO_ANSWER:
        return None
    return results
