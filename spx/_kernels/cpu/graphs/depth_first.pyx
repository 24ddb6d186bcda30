"""Depth-first searches: the visiting order, and strong components."""

cimport numpy as cnp
from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t, uint64_t

from ..runtime.allocator cimport empty, shrink, zeros
from ..support.buffers cimport address
from ..support.types cimport DAMAGED, OK, index_t, outside, prefetch
from .graph cimport NO_NODE, STOPPED, Graph, Task, Worker, interrupted, open_graph
from .tuning cimport CACHED_EDGES, NEIGHBOURS_AHEAD, QUEUE_AHEAD

cnp.import_array()


cdef struct Frame:  # a node whose search is waiting for a child's
    int64_t next_edge, end
    int32_t node
    uint32_t low


cdef inline Frame resume(const index_t* Aj, const Frame* frames, int64_t depth) noexcept nogil:
    if depth >= QUEUE_AHEAD:  # after a long descent the rows are no longer in cache
        prefetch(Aj + frames[depth - QUEUE_AHEAD].next_edge)
    return frames[depth]


cdef inline void fetch_neighbours(
    const index_t* Ap, const index_t* Aj, Frame top, int64_t step, int64_t n
) noexcept nogil:
    """Ask for the rows of a node's first neighbours at once. Otherwise each step down waits for its own."""
    cdef int64_t k, j, length = (top.end - top.next_edge) * step
    for k in range(NEIGHBOURS_AHEAD if length else 0):
        j = Aj[top.next_edge + step * min(k, length - 1)]
        prefetch(Aj + Ap[min(<uint64_t>j, <uint64_t>n)])


cdef struct Traversal:
    Frame* frames
    uint8_t* seen
    int32_t* order  # which holds the start
    int32_t* predecessors
    int64_t count


cdef int traverse(const index_t* Ap, const index_t* Aj, Traversal* job, Worker* worker) noexcept nogil:
    cdef uint8_t* seen = job.seen
    cdef int32_t* predecessors = job.predecessors
    cdef int64_t j = job.order[0], depth = 0, count = 1, n = worker.A.n
    cdef Frame top = Frame(Ap[j], Ap[j + 1], <int32_t>j, 0)
    cdef bint is_large = worker.A.nnz > CACHED_EDGES
    seen[j] = True
    for j in range(n):
        predecessors[j] = NO_NODE
    while count < n:
        if top.next_edge == top.end:
            if depth == 0:
                break
            depth -= 1
            top = resume(Aj, job.frames, depth)
            continue
        j = Aj[top.next_edge]
        top.next_edge += 1
        if outside(j, n):
            return DAMAGED
        if not seen[j]:
            seen[j], predecessors[j], job.order[count], job.frames[depth] = True, top.node, <int32_t>j, top
            count, depth = count + 1, depth + (top.next_edge != top.end)  # a finished row needs no frame
            top = Frame(Ap[j], Ap[j + 1], <int32_t>j, 0)
            if is_large:
                fetch_neighbours(Ap, Aj, top, 1, n)
            if interrupted(worker, 1 + top.end - top.next_edge):
                return STOPPED
    job.count = count
    return OK


def depth_first_order(matrix, start):
    cdef Graph graph = open_graph(matrix)
    cdef int64_t n = graph.A.n
    order, predecessors = empty(n, cnp.NPY_INT32), empty(n, cnp.NPY_INT32)
    cdef Traversal job = Traversal(
        <Frame*>graph.reserve(n, sizeof(Frame)), <uint8_t*>graph.reserve_filled(n, 1, 0),
        <int32_t*>address(order), <int32_t*>address(predecessors), 0,
    )
    job.order[0] = graph.node(start)
    graph.run(<Task>traverse[int32_t], <Task>traverse[int64_t], &job)
    return shrink(order, job.count), predecessors


cdef struct Components:
    Frame* frames
    int32_t* open_nodes  # visited, but in no finished component
    # 0 for a node not yet visited; its place among the open nodes, from 1; or ~label, which exceeds every place.
    uint32_t* ranks
    int64_t step  # 1 or -1: the way along a row
    uint32_t count


cdef inline Frame enter(const index_t* Ap, Components* job, int64_t j, int64_t open_count) noexcept nogil:
    job.open_nodes[open_count], job.ranks[j] = <int32_t>j, <uint32_t>(open_count + 1)
    if job.step > 0:
        return Frame(Ap[j], Ap[j + 1], <int32_t>j, <uint32_t>(open_count + 1))
    return Frame(Ap[j + 1] - 1, Ap[j] - 1, <int32_t>j, <uint32_t>(open_count + 1))


cdef int search_from(const index_t* Ap, const index_t* Aj, Components* job, int64_t j, Worker* worker) noexcept nogil:
    """Tarjan's search. A frame's `low` is the least rank that its node's subtree has an edge to."""
    cdef uint32_t* ranks = job.ranks
    cdef int64_t depth = 0, open_count = 1, step = job.step, n = worker.A.n
    cdef Frame top = enter(Ap, job, j, 0)
    cdef uint32_t low
    cdef bint is_large = worker.A.nnz > CACHED_EDGES
    while True:
        while top.next_edge != top.end:
            j = Aj[top.next_edge]
            top.next_edge += step
            if outside(j, n):
                return DAMAGED
            if ranks[j]:
                top.low = min(top.low, ranks[j])
                continue
            job.frames[depth] = top
            top = enter(Ap, job, j, open_count)
            depth, open_count = depth + 1, open_count + 1
            if is_large:
                fetch_neighbours(Ap, Aj, top, step, n)
            if interrupted(worker, 1 + Ap[j + 1] - Ap[j]):
                return STOPPED
        low = top.low
        if low == ranks[top.node]:
            while open_count >= low:
                open_count -= 1
                ranks[job.open_nodes[open_count]] = ~job.count
            job.count += 1
        if depth == 0:
            return OK
        depth -= 1
        top = resume(Aj, job.frames, depth)
        top.low = min(top.low, low)
        if interrupted(worker, 1):
            return STOPPED


cdef int find_components(const index_t* Ap, const index_t* Aj, Components* job, Worker* worker) noexcept nogil:
    cdef uint32_t* ranks = job.ranks
    cdef int64_t i, n = worker.A.n
    cdef int status
    for i in range(n):
        status = OK if ranks[i] else search_from(Ap, Aj, job, i, worker)
        if status != OK:
            return status
        if interrupted(worker, 1 + Ap[i + 1] - Ap[i]):
            return STOPPED
    for i in range(n):
        ranks[i] = ~ranks[i]
    return OK


def strong_components(matrix, bint backwards):
    cdef Graph graph = open_graph(matrix)
    cdef int64_t n = graph.A.n
    labels = zeros(n, cnp.NPY_INT32)
    cdef Components job = Components(
        <Frame*>graph.reserve(n, sizeof(Frame)), <int32_t*>graph.reserve(n, 4), <uint32_t*>address(labels),
        -1 if backwards else 1, 0,
    )
    graph.run(<Task>find_components[int32_t], <Task>find_components[int64_t], &job)
    return job.count, labels
