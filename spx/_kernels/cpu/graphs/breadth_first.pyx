"""Breadth-first searches: visiting orders, distances in hops, and the ordering of Cuthill and McKee."""

cimport numpy as cnp
from libc.stdint cimport int32_t, int64_t, uint8_t, uint64_t
from libc.stdlib cimport qsort
from libc.string cimport memcpy, memset

from ..runtime.allocator cimport empty, shrink
from ..runtime.threads cimport team_size
from ..support.buffers cimport address, plain
from ..support.types cimport DAMAGED, OK, ceil_div, index_t, lowest_bit, outside, share
from .graph cimport (
    NO_NODE, STOPPED, Graph, Search, Task, Worker, clear_row, fetch_ahead, interrupted, open_graph, open_search, padded
)
from .tuning cimport LEAST_BATCHED_NODES, LEAST_SHARED_SOURCES, MOST_SHARED_LEVELS

import numpy as np

cnp.import_array()

cdef enum:
    BATCH = 1024  # edges
    CHUNK = 16
    WORD_BITS = 64
    FEW_CHILDREN = 32  # which an insertion sort puts in order


cdef struct Queue:
    int32_t* nodes    # in the order found, with room for one more
    int32_t* parents  # of each of those
    uint8_t* seen     # for each node of the graph
    int64_t head, tail


cdef Queue new_queue(Graph graph, int32_t* nodes, int64_t size) except *:
    return Queue(nodes, <int32_t*>graph.reserve(size, 4), <uint8_t*>graph.reserve_filled(size, 1, 0), 0, 0)


cdef inline void add_root(Queue* queue, int32_t node) noexcept nogil:
    if not queue.seen[node]:
        queue.nodes[queue.tail], queue.parents[queue.tail], queue.seen[node] = node, NO_NODE, True
        queue.tail += 1


cdef inline int64_t visit_row(const index_t* Ap, const index_t* Aj, Queue* queue, int64_t n) noexcept nogil:
    """Queue the unseen neighbours of the next node. Returns the work done, or -1 for a column out of range.

    Whether a neighbour is new cannot be predicted, so it is always written, and kept only if it is.
    """
    cdef int32_t* nodes = queue.nodes
    cdef int32_t* parents = queue.parents
    cdef uint8_t* seen = queue.seen
    cdef int64_t j, p, i = nodes[queue.head], tail = queue.tail
    fetch_ahead(Ap, Aj, nodes, queue.head, tail)
    for p in range(Ap[i], Ap[i + 1]):
        if outside(Aj[p], n):
            return -1
        j = Aj[p]
        nodes[tail], parents[tail] = <int32_t>j, <int32_t>i
        tail += 1 - seen[j]
        seen[j] = True
    queue.head, queue.tail = queue.head + 1, tail
    return 1 + Ap[i + 1] - Ap[i]


cdef int64_t visit_rows(const index_t* Ap, const index_t* Aj, Queue* queue, int64_t stop, int64_t n) noexcept nogil:
    """As `visit_row`, for as many nodes before place `stop` as fit in a batch.

    Nor can the length of a row be predicted, so the rows are first copied end to end, in whole chunks.
    """
    cdef index_t heads[BATCH + CHUNK]
    cdef int32_t tails[BATCH + CHUNK]
    cdef int32_t unseen[BATCH]
    cdef int32_t* nodes = queue.nodes
    cdef int32_t* parents = queue.parents
    cdef uint8_t* seen = queue.seen
    cdef int64_t i, j, k, p, length, size = 0, count = 0, head = queue.head, tail = queue.tail, last = Ap[n] - CHUNK
    while head < stop:
        fetch_ahead(Ap, Aj, nodes, head, tail)
        i = nodes[head]
        p, length = 0, Ap[i + 1] - Ap[i]
        if size + length > BATCH or Ap[i + 1] > last:
            break
        while True:
            memcpy(heads + size + p, Aj + Ap[i] + p, CHUNK * sizeof(index_t))
            for k in range(CHUNK):
                tails[size + p + k] = <int32_t>i
            p += CHUNK
            if p >= length:
                break
        head, size = head + 1, size + length
    if head == queue.head:
        return visit_row(Ap, Aj, queue, n)
    for k in range(size):
        if outside(heads[k], n):
            return -1
        unseen[count] = <int32_t>k
        count += 1 - seen[heads[k]]
    for k in range(count):  # some come twice
        j = heads[unseen[k]]
        nodes[tail], parents[tail] = <int32_t>j, tails[unseen[k]]
        tail += 1 - seen[j]
        seen[j] = True
    size += head - queue.head
    queue.head, queue.tail = head, tail
    return size


cdef inline int visit(const index_t* Ap, const index_t* Aj, Queue* queue, int64_t stop, Worker* worker) noexcept nogil:
    """Queue the unseen neighbours of the nodes from the head of the queue up to place `stop`."""
    cdef int64_t work, end, n = worker.A.n
    while queue.head < min(queue.tail, stop) and queue.tail < n:
        end = min(queue.tail, stop)
        if end - queue.head < LEAST_BATCHED_NODES:
            work = visit_row(Ap, Aj, queue, n)
        else:
            work = visit_rows(Ap, Aj, queue, end, n)
        if work < 0:
            return DAMAGED
        if interrupted(worker, work):
            return STOPPED
    queue.head = min(queue.tail, stop)
    return OK


cdef inline void record_parents(const Queue* queue, int32_t* predecessors) noexcept nogil:
    cdef const int32_t* nodes = queue.nodes
    cdef const int32_t* parents = queue.parents
    cdef int64_t k
    for k in range(queue.tail):
        predecessors[nodes[k]] = parents[k]


cdef struct Traversal:
    Queue queue
    int32_t* predecessors  # or NULL


cdef int traverse(const index_t* Ap, const index_t* Aj, Traversal* job, Worker* worker) noexcept nogil:
    cdef int64_t i, n = worker.A.n
    cdef int32_t* predecessors = job.predecessors
    cdef int status = visit(Ap, Aj, &job.queue, n, worker)
    if status == OK and predecessors != NULL:
        for i in range(n):
            predecessors[i] = NO_NODE
        record_parents(&job.queue, predecessors)
    return status


def breadth_first_order(matrix, start, bint with_predecessors):
    cdef Graph graph = open_graph(matrix)
    cdef int64_t n = graph.A.n
    cdef Traversal job
    order = empty(n + 1, cnp.NPY_INT32)
    predecessors = empty(n, cnp.NPY_INT32) if with_predecessors else None
    job.queue = new_queue(graph, <int32_t*>address(order), n + 1)
    job.predecessors = <int32_t*>address(predecessors) if with_predecessors else NULL
    add_root(&job.queue, graph.node(start))
    graph.run(<Task>traverse[int32_t], <Task>traverse[int64_t], &job)
    return shrink(order, job.queue.tail), predecessors


cdef struct Bits:  # of the sources that have reached a node
    uint64_t so_far
    uint64_t next

cdef struct Arrival:
    uint64_t sources
    int32_t node

cdef struct Hops:
    Search search
    double step
    int64_t first_row    # that is still to be filled
    int64_t first_depth  # of the search in row 0
    Queue queues         # of all threads
    Bits* bits
    Arrival* arrivals


cdef int search_alone(const index_t* Ap, const index_t* Aj, Hops* job, Worker* worker) noexcept nogil:
    """Fill one row, level by level."""
    cdef const Search* search = &job.search
    cdef int64_t k, depth = 0, n = worker.A.n, row = job.first_row + worker.part, mine = worker.thread * padded(n)
    cdef Queue queue = Queue(job.queues.nodes + mine, job.queues.parents + mine, job.queues.seen + mine, 0, 0)
    cdef double* distances = search.distances + row * n
    cdef double distance = job.step
    cdef int status
    clear_row(search, row, n)
    memset(queue.seen, 0, n)
    for k in range(search.sources_per_row):
        add_root(&queue, search.sources[row * search.sources_per_row + k])
    while queue.head < queue.tail and distance <= search.limit:
        status = visit(Ap, Aj, &queue, queue.tail, worker)
        if status != OK:
            return status
        for k in range(queue.head, queue.tail):
            distances[queue.nodes[k]] = distance
        distance += job.step
        depth += 1
    if search.predecessors != NULL:
        record_parents(&queue, search.predecessors + row * n)
    if row == 0:
        job.first_depth = depth
    return STOPPED if interrupted(worker, n) else OK


cdef inline int64_t spread_bits(
    const index_t* Ap, const index_t* Aj, Bits* bits, Arrival arrival, int32_t* reached, int64_t count
) noexcept nogil:
    """Pass the sources that have just arrived at a node on to its neighbours, listing each that gets its first."""
    cdef int64_t j, p
    cdef uint64_t earlier, fresh
    for p in range(Ap[arrival.node], Ap[arrival.node + 1]):
        j = Aj[p]
        earlier, fresh = bits[j].next, arrival.sources & ~bits[j].so_far
        bits[j].next, reached[count] = earlier | fresh, <int32_t>j
        count += (earlier == 0) & (fresh != 0)
    return count


cdef inline void list_in_order(const Bits* bits, int64_t n, int32_t* reached) noexcept nogil:
    cdef int64_t j, count = 0
    for j in range(n):
        reached[count] = <int32_t>j
        count += bits[j].next != 0


cdef inline Arrival arrive(Bits* bits, int32_t j, double distance, double* distances, int64_t n) noexcept nogil:
    cdef Arrival arrival = Arrival(bits[j].next, j)
    cdef uint64_t sources = arrival.sources
    bits[j] = Bits(bits[j].so_far | sources, 0)
    while sources:
        distances[lowest_bit(sources) * n + j] = distance
        sources &= sources - 1
    return arrival


cdef int search_together(const index_t* Ap, const index_t* Aj, Hops* job, Worker* worker) noexcept nogil:
    """Fill up to 64 rows of one source each by one traversal, in which each source is a bit of a word."""
    cdef const Search* search = &job.search
    cdef int64_t k, size, n = worker.A.n, mine = worker.thread * padded(n), rows = search.rows - job.first_row
    cdef int64_t first = job.first_row + share(rows, worker.part, worker.parts)
    cdef int64_t last = job.first_row + share(rows, worker.part + 1, worker.parts), count = last - first
    cdef Bits* bits = <Bits*>memset(job.bits + mine, 0, n * sizeof(Bits))
    cdef Arrival* arrivals = job.arrivals + worker.thread * padded(n + WORD_BITS)
    cdef int32_t* reached = job.queues.nodes + mine
    cdef double distance = job.step
    for k in range(count):
        clear_row(search, first + k, n)
        arrivals[k] = Arrival(1ULL << k, search.sources[first + k])
        bits[arrivals[k].node].so_far |= 1ULL << k
        if interrupted(worker, n):
            return STOPPED
    while count and distance <= search.limit:
        size, count = count, 0
        for k in range(size):
            count = spread_bits(Ap, Aj, bits, arrivals[k], reached, count)
            if interrupted(worker, 1 + Ap[arrivals[k].node + 1] - Ap[arrivals[k].node]):
                return STOPPED
        if count * WORD_BITS > n:  # a sweep is then cheap, and makes the writes and the next reads run forwards
            list_in_order(bits, n, reached)
        for k in range(count):
            arrivals[k] = arrive(bits, reached[k], distance, search.distances + first * n, n)
            if interrupted(worker, WORD_BITS):
                return STOPPED
        distance += job.step
    return OK


def hop_paths(matrix, sources, double step, double limit, bint with_predecessors):
    cdef Graph graph = open_graph(matrix)
    cdef Hops job
    results = open_search(&job.search, graph, sources, limit, with_predecessors)
    cdef int64_t n = graph.A.n, rows = job.search.rows, parts
    cdef int threads = <int>min(team_size(rows * (n + graph.A.nnz)), max(rows, 1))
    job.step, job.first_row = step, 0
    job.queues = new_queue(graph, <int32_t*>graph.reserve(threads * padded(n), 4), threads * padded(n))
    if rows >= LEAST_SHARED_SOURCES and job.search.sources_per_row == 1 and not with_predecessors:
        graph.run(<Task>search_alone[int32_t], <Task>search_alone[int64_t], &job)
        job.first_row, rows = 1, rows - 1
        if job.first_depth <= MOST_SHARED_LEVELS:
            graph.check_columns()
            job.bits = <Bits*>graph.reserve(threads * padded(n), sizeof(Bits))
            job.arrivals = <Arrival*>graph.reserve(threads * padded(n + WORD_BITS), sizeof(Arrival))
            parts = threads * ceil_div(rows, threads * WORD_BITS)
            graph.run(<Task>search_together[int32_t], <Task>search_together[int64_t], &job, parts, threads)
            return results
    graph.run(<Task>search_alone[int32_t], <Task>search_alone[int64_t], &job, rows, threads)
    return results


cdef struct Ordering:
    Queue queue
    const int32_t* degrees
    const int64_t* seeds
    uint64_t* keys


cdef int compare_keys(const void* left, const void* right) noexcept nogil:
    return ((<uint64_t*>left)[0] > (<uint64_t*>right)[0]) - ((<uint64_t*>left)[0] < (<uint64_t*>right)[0])


cdef inline void sort_by_degree(int32_t* nodes, int64_t count, const int32_t* degrees, uint64_t* keys) noexcept nogil:
    cdef int64_t k, place
    cdef uint64_t key
    for k in range(count):
        place, key = k, <uint64_t>degrees[nodes[k]] << 32 | nodes[k]
        while count <= FEW_CHILDREN and place and keys[place - 1] > key:
            keys[place] = keys[place - 1]
            place -= 1
        keys[place] = key
    if count > FEW_CHILDREN:
        qsort(keys, count, sizeof(uint64_t), compare_keys)
    for k in range(count):
        nodes[k] = <int32_t>keys[k]


cdef int order_by_levels(const index_t* Ap, const index_t* Aj, Ordering* job, Worker* worker) noexcept nogil:
    cdef Queue queue = job.queue
    cdef int64_t k, first_child, n = worker.A.n
    for k in range(n):
        if outside(job.seeds[k], n):
            return DAMAGED
        add_root(&queue, <int32_t>job.seeds[k])
        while queue.head < queue.tail:
            first_child = queue.tail
            if visit(Ap, Aj, &queue, queue.head + 1, worker) != OK:
                return STOPPED
            if queue.tail - first_child > 1:
                sort_by_degree(queue.nodes + first_child, queue.tail - first_child, job.degrees, job.keys)
    return OK


def cuthill_mckee_order(matrix, degrees, seeds):
    cdef Graph graph = open_graph(matrix)
    cdef int64_t n = graph.A.n
    graph.check_columns()
    degrees, seeds = plain(degrees, np.dtype(np.int32)), plain(seeds, np.dtype(np.int64))
    order = empty(n + 1, cnp.NPY_INT32)
    cdef Ordering job = Ordering(
        new_queue(graph, <int32_t*>address(order), n + 1),
        <int32_t*>address(degrees), <int64_t*>address(seeds), <uint64_t*>graph.reserve(n, 8),
    )
    graph.run(<Task>order_by_levels[int32_t], <Task>order_by_levels[int64_t], &job)
    return shrink(order, n)
