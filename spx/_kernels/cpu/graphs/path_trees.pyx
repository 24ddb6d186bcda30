"""What follows from predecessors: the weights of their edges, the root above each node, and distances."""

cimport numpy as cnp
from libc.math cimport INFINITY
from libc.stdint cimport int32_t, int64_t, uint8_t
from libc.string cimport memset

from ..runtime.allocator cimport empty, new_array, zeros
from ..runtime.threads cimport team_size
from ..support.buffers cimport address, plain
from ..support.types cimport DAMAGED, OK, index_t, outside
from .graph cimport NO_ANSWER, STOPPED, Graph, Task, Worker, interrupted, open_graph, padded, run_parts

import numpy as np

cnp.import_array()

cdef object INT32 = np.dtype(np.int32), FLOAT64 = np.dtype(np.float64)


cdef struct Weighing:
    const int32_t* predecessors
    double* weights  # for each node, of the edge from its predecessor and then of that to it
    uint8_t* found
    bint directed


cdef int weigh_edges(const index_t* Ap, const index_t* Aj, Weighing* job, Worker* worker) noexcept nogil:
    cdef const double* Ax = <double*>worker.A.data
    cdef const int32_t* predecessors = job.predecessors
    cdef int64_t i, j, p, n = worker.A.n
    for i in range(n):
        for p in range(Ap[i], Ap[i + 1]):
            j = Aj[p]
            if outside(j, n):
                return DAMAGED
            if predecessors[j] == i:
                job.weights[j], job.found[j] = job.weights[j] + Ax[p], True
            if not job.directed and predecessors[i] == j:
                job.weights[n + i], job.found[n + i] = job.weights[n + i] + Ax[p], True
        if interrupted(worker, 1 + Ap[i + 1] - Ap[i]):
            return STOPPED
    for i in range(0 if job.directed else n):
        if not job.found[i] or (job.found[n + i] and job.weights[n + i] < job.weights[i]):
            job.weights[i] = job.weights[n + i] if job.found[n + i] else INFINITY
    return OK


def tree_weights(matrix, predecessors, bint directed):
    cdef Graph graph = open_graph(matrix, FLOAT64)
    cdef int64_t size = graph.A.n if directed else 2 * graph.A.n
    predecessors, weights = plain(predecessors, INT32), zeros(size, cnp.NPY_FLOAT64)
    cdef Weighing job = Weighing(
        <int32_t*>address(predecessors), <double*>address(weights), <uint8_t*>graph.reserve_filled(size, 1, 0), directed
    )
    graph.run(<Task>weigh_edges[int32_t], <Task>weigh_edges[int64_t], &job)
    return weights[:graph.A.n]


def tree_roots(predecessors):
    predecessors = plain(predecessors, INT32)
    result = np.full(len(predecessors), -1, INT32)
    cdef const int32_t* parents = <int32_t*>address(predecessors)
    cdef int32_t* roots = <int32_t*>address(result)
    cdef int32_t start, i, root
    for start in range(len(predecessors)):
        i = start
        while roots[i] < 0 and parents[i] >= 0:
            i = parents[i]
        root, i = i if roots[i] < 0 else roots[i], start
        while i >= 0 and roots[i] < 0:
            roots[i] = root
            i = parents[i]
    return result


cdef struct Lengths:
    int64_t n
    const double* weights
    const int32_t* predecessors
    double* distances
    double missing
    # Of all threads.
    int32_t* stacks
    uint8_t* known


cdef int add_up_row(const void* Ap, const void* Aj, Lengths* job, Worker* worker) noexcept nogil:
    """From each node, climb to one whose distance is known, and add up the weights on the way back."""
    cdef int64_t start, j, depth, n = job.n, source = worker.part
    cdef const int32_t* parents = job.predecessors + source * n
    cdef double* distances = job.distances + source * n
    cdef int32_t* stack = job.stacks + worker.thread * padded(n)
    cdef uint8_t* known = <uint8_t*>memset(job.known + worker.thread * padded(n), 0, n)
    distances[source], known[source] = 0, True
    for start in range(n):
        if parents[start] < 0 and start != source:
            distances[start] = job.missing
            continue
        j, depth = start, 0
        while not known[j]:
            if depth == n or outside(parents[j], n):
                return NO_ANSWER
            stack[depth] = <int32_t>j
            j, depth = parents[j], depth + 1
        while depth:
            depth -= 1
            distances[stack[depth]] = distances[j] + job.weights[j * n + stack[depth]]
            j = stack[depth]
            known[j] = True
    return STOPPED if interrupted(worker, n) else OK


def path_lengths(weights, predecessors, double missing):
    cdef int64_t n = len(weights)
    cdef int threads = team_size(4 * n * n)
    weights, predecessors, distances = plain(weights, FLOAT64), plain(predecessors, INT32), new_array((n, n), FLOAT64)
    stacks, known = empty(threads * padded(n), cnp.NPY_INT32), empty(threads * padded(n), cnp.NPY_UINT8)
    cdef Lengths job = Lengths(
        n, <double*>address(weights), <int32_t*>address(predecessors), <double*>address(distances), missing,
        <int32_t*>address(stacks), <uint8_t*>address(known),
    )
    if run_parts(<Task>add_up_row, NULL, &job, n, threads) == NO_ANSWER:
        raise ValueError("in row i of the predecessors, each must be a node that leads back to node i")
    return distances
