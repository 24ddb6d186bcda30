"""Nested dissection (George): order two parts of a graph first, each in the same way, and their separator last.

A part is a range of `order`. All parts of one depth are cut at once, and those that are left at the end are ordered
by minimum degree. The separators around a part are in their final places, so no two parts touch the same data.
"""

cimport numpy as cnp
from libc.stdint cimport int32_t, int64_t
from libc.stdlib cimport free
from libc.string cimport memcpy

from .common cimport NO_MEMORY, checked
from .minimum_degree cimport eliminate
from .ordering_graph cimport Adjacency, Graph, free_graph, new_graph, new_integers
from .separator cimport LEFT, RIGHT, SEPARATOR, bisect
from ..runtime.allocator cimport zeros
from ..runtime.threads cimport run, team_size
from ..support.buffers cimport address
from ..support.types cimport OK, Task

import numpy as np

cnp.import_array()

cdef enum:
    UNITS_PER_EDGE = 30  # of a thread's work


cdef struct Part:
    int32_t begin, end
    int32_t left, right  # the sizes that a cut has given


cdef struct Dissection:
    const Graph* graph
    int32_t* order
    int32_t* position    # of each vertex in `order`
    int32_t* halos       # for each thread, each vertex's number in the current part's halo, or 0
    Part* parts
    double next_look


cdef int64_t edges_at(const Dissection* job, Part part) noexcept nogil:
    cdef int64_t k, edges = 0
    for k in range(part.begin, part.end):
        edges += job.graph.starts[job.order[k] + 1] - job.graph.starts[job.order[k]]
    return edges


cdef int extract(const Dissection* job, Part part, Graph* S) noexcept nogil:
    """S = the graph among a part's vertices, numbered as they lie in `order`."""
    cdef const Graph* G = job.graph
    cdef int32_t k, p, u, v, end = 0, n = part.end - part.begin
    if new_graph(S, n, edges_at(job, part), False) != OK:
        return NO_MEMORY
    for k in range(n):
        v = job.order[part.begin + k]
        for p in range(G.starts[v], G.starts[v + 1]):
            u = job.position[G.neighbours[p]] - part.begin
            S.neighbours[end] = u
            end += <unsigned int>u < <unsigned int>n
        S.starts[k + 1], S.weights[k] = end, G.weights[v]
    return OK


cdef int extract_with_halo(const Dissection* job, Part part, int32_t* numbers, Graph* S) noexcept nogil:
    """As `extract`, followed by the vertices next to the part, with their edges into it."""
    cdef const Graph* G = job.graph
    cdef int64_t edges = edges_at(job, part), inner = part.end - part.begin
    cdef int32_t k, p, u, v, end = 0, n = <int32_t>inner, most = <int32_t>min(inner + edges, G.n)
    cdef int32_t* halo = new_integers(2 * <int64_t>most)
    if halo == NULL or new_graph(S, most, 2 * edges, False) != OK:
        free(halo)
        return NO_MEMORY
    cdef int32_t* cursor = halo + most
    for k in range(inner):
        v = job.order[part.begin + k]
        for p in range(G.starts[v], G.starts[v + 1]):
            u = job.position[G.neighbours[p]] - part.begin
            if not 0 <= u < inner:
                if numbers[G.neighbours[p]] == 0:
                    numbers[G.neighbours[p]], halo[n], cursor[n], n = n, G.neighbours[p], 0, n + 1
                u = numbers[G.neighbours[p]]
                cursor[u] += 1
            S.neighbours[end], end = u, end + 1
        S.starts[k + 1], S.weights[k] = end, G.weights[v]
    for u in range(inner, n):
        S.starts[u + 1], S.weights[u] = S.starts[u] + cursor[u], G.weights[halo[u]]
        cursor[u], numbers[halo[u]] = S.starts[u], 0
    for k in range(inner):
        for p in range(S.starts[k], S.starts[k + 1]):
            u = S.neighbours[p]
            if u >= inner:
                S.neighbours[cursor[u]] = k
                cursor[u] += 1
    S.n = n
    free(halo)
    return OK


cdef void arrange(Dissection* job, Part* part, const int32_t* side, int32_t* vertices) noexcept nogil:
    """Sort a part's vertices by side, and note the sizes."""
    cdef int32_t k, n = part.end - part.begin
    cdef int32_t[3] cursor
    for k in range(n):
        part.left += side[k] == LEFT
        part.right += side[k] == RIGHT
    cursor[LEFT], cursor[RIGHT] = part.begin, part.begin + part.left
    cursor[SEPARATOR] = cursor[RIGHT] + part.right
    memcpy(vertices, job.order + part.begin, n * sizeof(int32_t))
    for k in range(n):
        job.order[cursor[side[k]]], job.position[vertices[k]] = vertices[k], cursor[side[k]]
        cursor[side[k]] += 1


cdef int cut_part(Dissection* job, int64_t number, int thread, void* _i, void* _v) noexcept nogil:
    cdef Part* part = job.parts + number
    cdef Graph S
    cdef int32_t* side = new_integers(part.end - part.begin)
    cdef int status = NO_MEMORY
    if side != NULL and extract(job, part[0], &S) == OK:
        status = bisect(&S, side, &job.next_look, thread)
        if status == OK:
            arrange(job, part, side, S.weights)
        free_graph(&S)
    free(side)
    return status


cdef int order_part(Dissection* job, int64_t number, int thread, void* _i, void* _v) noexcept nogil:
    cdef Part part = job.parts[number]
    cdef Graph S
    cdef int32_t k, n = part.end - part.begin
    cdef int32_t* order = job.order + part.begin
    if n == job.graph.n:
        return eliminate(job.graph, n, order, &job.next_look, thread)
    cdef int32_t* local = new_integers(n)
    cdef int status = NO_MEMORY
    if local != NULL and extract_with_halo(job, part, job.halos + <int64_t>thread * job.graph.n, &S) == OK:
        status = eliminate(&S, n, local, &job.next_look, thread)
        if status == OK:
            for k in range(n):
                local[k] = order[local[k]]
            memcpy(order, local, n * sizeof(int32_t))
        free_graph(&S)
    free(local)
    return status


cdef list run_parts(Task task, Dissection* job, list ranges, int threads):
    """Run a task on each range, the longest first, and return the Parts as lists."""
    table = np.zeros((len(ranges), 4), np.int32)
    table[:, :2] = sorted(ranges, key=_minus_length)
    job.parts = <Part*>address(table)
    checked(run(task, job, len(ranges), threads))
    return table.tolist()


def _minus_length(span):
    return span[0] - span[1]


def dissect(Adjacency graph not None, int64_t leaf):
    """An order of the vertices that keeps fill low. Parts are cut while they have more than `leaf` vertices."""
    cdef int32_t n = graph.graph.n
    cdef int threads = team_size(UNITS_PER_EDGE * <int64_t>graph.graph.starts[n]) if n > leaf else 1
    order, position = np.arange(n, dtype=np.int32), np.arange(n, dtype=np.int32)
    halos = zeros(<int64_t>threads * n, cnp.NPY_INT32)
    cdef Dissection job = Dissection(
        &graph.graph, <int32_t*>address(order), <int32_t*>address(position), <int32_t*>address(halos), NULL, 0
    )
    large, leaves = ([(0, n)], []) if n > leaf else ([], [(0, n)])
    while large:
        cuts, large = run_parts(<Task>cut_part, &job, large, threads), []
        for begin, end, left, right in cuts:
            if 16 * min(left, right) < end - begin:  # cutting off slivers would take quadratic time
                leaves.append((begin, end))
                continue
            (large if left > leaf else leaves).append((begin, begin + left))
            (large if right > leaf else leaves).append((begin + left, begin + left + right))
    run_parts(<Task>order_part, &job, leaves, threads)
    return order
