"""Shortest paths over weights that are not negative.

Nodes wait in buckets of nearly equal distance, and a bucket's nodes are scanned together, in no order. That needs no
sorting and lets their rows be fetched at once, at the price of scanning a few nodes twice. A heap serves while
few nodes wait, and for weights on which that price proves high. The distances have the same bits either way.
"""

from libc.float cimport DBL_MIN
from libc.math cimport INFINITY
from libc.stdint cimport INT32_MAX, INT64_MAX, int32_t, int64_t, uint64_t
from libc.string cimport memset

from ..runtime.threads cimport team_size
from ..support.types cimport DAMAGED, OK, Sparse, index_t, outside, prefetch, scrambled
from .graph cimport (
    NO_ANSWER, STOPPED, Graph, Search, Task, Worker, clear_row, interrupted, open_graph, open_search, padded
)
from .heap cimport Heap, Keyed, empty_heap, lower_key, pop_least
from .tuning cimport LIGHT_EDGES_PER_100_NODES, MOST_BUCKET_PASSES, NARROW_FRONT, SEARCH_COST

import numpy as np

cdef enum:
    BUCKETS = 1024
    FAR = BUCKETS        # the list of entries beyond the last bucket
    TAKEN = BUCKETS + 1  # the list that is being scanned
    LISTS = BUCKETS + 2
    END = -1
    BATCH = 64      # nodes whose rows are fetched together
    OFFERS = 512    # that are gathered before any is accepted
    SAMPLES = 128   # weights from which the buckets' width is chosen
    WIDENING = 8


cdef struct Entry:  # stale once its node has a lower distance
    double distance
    int32_t node
    int32_t link  # in a list the next entry, and in an offer the predecessor


cdef struct Buckets:
    Entry* pool
    int32_t capacity, used, first_free
    int64_t size, n
    double base, scale  # an entry belongs in bucket (distance - base) * scale
    double* distances
    int32_t* predecessors
    double limit
    int32_t heads[LISTS]


cdef inline void file_entry(Buckets* queue, int32_t place) noexcept nogil:
    cdef double offset = (queue.pool[place].distance - queue.base) * queue.scale
    cdef int bucket = <int>offset if 0 <= offset < FAR else FAR
    queue.pool[place].link = queue.heads[bucket]
    queue.heads[bucket] = place


cdef inline void release(Buckets* queue, int32_t place) noexcept nogil:
    queue.pool[place].link = queue.first_free
    queue.first_free = place
    queue.size -= 1


cdef inline void push(Buckets* queue, int32_t node, double distance) noexcept nogil:
    cdef int32_t place = queue.first_free
    if place == END:
        place = queue.used
        queue.used += 1
    else:
        queue.first_free = queue.pool[place].link
    queue.pool[place].distance, queue.pool[place].node = distance, node
    queue.size += 1
    file_entry(queue, place)


cdef double drop_stale(Buckets* queue, int32_t* link) noexcept nogil:
    """Drop a list's stale entries, and return the least distance of the others."""
    cdef double least = INFINITY
    cdef int32_t place
    while link[0] != END:
        place = link[0]
        if queue.pool[place].distance == queue.distances[queue.pool[place].node]:
            least, link = min(least, queue.pool[place].distance), &queue.pool[place].link
        else:
            link[0] = queue.pool[place].link
            release(queue, place)
    return least


cdef void move_on(Buckets* queue) noexcept nogil:
    """The buckets are empty: let them begin at the nearest of the far entries."""
    queue.base = drop_stale(queue, queue.heads + FAR)
    cdef int32_t following, place = queue.heads[FAR]
    queue.heads[FAR] = END
    while place != END:
        following = queue.pool[place].link
        file_entry(queue, place)
        place = following


cdef void accept(Buckets* queue, const Entry* offers, int64_t count) noexcept nogil:
    cdef double* distances = queue.distances
    cdef int32_t* predecessors = queue.predecessors
    cdef int64_t k
    if queue.size + count > queue.capacity:  # at most one entry for each node is left
        for k in range(LISTS):
            drop_stale(queue, queue.heads + k)
    for k in range(count):
        if offers[k].distance < distances[offers[k].node] and offers[k].distance <= queue.limit:
            distances[offers[k].node] = offers[k].distance
            if predecessors != NULL:
                predecessors[offers[k].node] = offers[k].link
            push(queue, offers[k].node, offers[k].distance)


cdef inline int64_t take_batch(const index_t* Ap, Buckets* queue, Entry* batch) noexcept nogil:
    cdef int32_t place = queue.heads[TAKEN]
    cdef int64_t count = 0
    cdef Entry entry
    while place != END and count < BATCH:
        batch[count] = entry = queue.pool[place]
        prefetch(Ap + entry.node)
        count += entry.distance == queue.distances[entry.node]
        release(queue, place)
        place = entry.link
    queue.heads[TAKEN] = place
    return count


cdef inline int64_t scan_batch(const index_t* Ap, const index_t* Aj, const double* Ax, Buckets* queue) noexcept nogil:
    """Relax the edges of the next few nodes. Returns the work done, or -1 for a column out of range."""
    cdef Entry batch[BATCH]
    cdef Entry offers[2 * OFFERS]
    cdef const double* distances = queue.distances
    cdef int64_t k, p, start, stop, count = 0, n = queue.n, size = take_batch(Ap, queue, batch), work = size
    cdef double distance
    cdef Entry entry
    for k in range(size):
        start, stop = Ap[batch[k].node], Ap[batch[k].node + 1]
        prefetch(Aj + start)
        prefetch(Ax + start)
        prefetch(Aj + stop)
        prefetch(Ax + stop)
    for k in range(size):
        entry = batch[k]
        start, stop = Ap[entry.node], Ap[entry.node + 1]
        work += stop - start
        while start < stop:
            # Whether an edge helps cannot be predicted, so its offer is always written, and kept only if it does.
            for p in range(start, min(stop, start + OFFERS)):
                if outside(Aj[p], n):
                    return -1
                distance = entry.distance + Ax[p]
                offers[count] = Entry(distance, <int32_t>Aj[p], entry.node)
                count += distance < distances[Aj[p]]
            start += OFFERS
            if count >= OFFERS:
                accept(queue, offers, count)
                count = 0
    accept(queue, offers, count)
    return work


cdef int search_by_buckets(const index_t* Ap, const index_t* Aj, Buckets* queue, Worker* worker) noexcept nogil:
    """Returns NO_ANSWER once it has taken too long."""
    cdef int64_t work, bucket = 0, recent = 0, budget = MOST_BUCKET_PASSES * (worker.A.nnz + worker.A.n + BUCKETS)
    while queue.size:
        if queue.heads[TAKEN] == END:
            while bucket < FAR and queue.heads[bucket] == END:
                bucket += 1
            if bucket == FAR:
                if recent < queue.size + BUCKETS:  # moving on costs more than the scans did
                    queue.scale /= WIDENING
                budget -= queue.size
                bucket = recent = 0
                move_on(queue)
            queue.heads[TAKEN], queue.heads[bucket] = queue.heads[bucket], END
        work = scan_batch(Ap, Aj, <double*>worker.A.data, queue)
        if work < 0:
            return DAMAGED
        recent, budget = recent + work, budget - work
        if budget < 0:
            return NO_ANSWER
        if interrupted(worker, 1 + work):
            return STOPPED
    return OK


cdef int search_by_heap(
    const index_t* Ap, const index_t* Aj, const Buckets* queue, Heap* heap, int64_t most, Worker* worker
) noexcept nogil:
    """Go on until the heap is empty, or might come to hold more than `most` nodes."""
    cdef const double* Ax = <double*>worker.A.data
    cdef double* distances = queue.distances
    cdef int64_t i, j, p, n = queue.n
    cdef double start, distance
    while heap.size:
        start, i = heap.entries[0].key, heap.entries[0].node
        if heap.size + Ap[i + 1] - Ap[i] > most:
            break
        pop_least(heap)
        for p in range(Ap[i], Ap[i + 1]):
            j, distance = Aj[p], start + Ax[p]
            if outside(j, n):
                return DAMAGED
            if distance < distances[j] and start <= distance <= queue.limit:
                distances[j] = distance
                if queue.predecessors != NULL:
                    queue.predecessors[j] = <int32_t>i
                lower_key(heap, <int32_t>j, distance)
        if interrupted(worker, 1 + Ap[i + 1] - Ap[i]):
            return STOPPED
    return OK


cdef struct Job:
    Search search
    double scale
    int64_t capacity  # of each thread's pool
    # Of all threads.
    Entry* pools
    Heap heaps


cdef void start_row(const Search* search, int64_t row, int64_t n, Heap* heap) noexcept nogil:
    cdef int64_t k
    clear_row(search, row, n)
    for k in range(search.sources_per_row):
        lower_key(heap, search.sources[row * search.sources_per_row + k], 0)


cdef void move_to_buckets(Heap* heap, Buckets* queue) noexcept nogil:
    cdef int64_t k
    queue.used, queue.first_free, queue.size, queue.base = 0, END, 0, heap.entries[0].key
    memset(queue.heads, END, sizeof(queue.heads))
    for k in range(heap.size):
        push(queue, heap.entries[k].node, heap.entries[k].key)
    empty_heap(heap)


cdef int fill_row(const index_t* Ap, const index_t* Aj, Job* job, Worker* worker) noexcept nogil:
    cdef const Search* search = &job.search
    cdef int64_t row = worker.part, n = worker.A.n, mine = worker.thread * padded(n)
    cdef int64_t most = NARROW_FRONT if job.capacity <= INT32_MAX else INT64_MAX
    cdef Heap heap = Heap(job.heaps.entries + mine, job.heaps.places + mine, 0)
    cdef Buckets queue
    queue.pool, queue.capacity = job.pools + worker.thread * job.capacity, <int32_t>job.capacity
    queue.n, queue.scale, queue.distances, queue.limit = n, job.scale, search.distances + row * n, search.limit
    queue.predecessors = search.predecessors + row * n if search.predecessors != NULL else NULL
    start_row(search, row, n, &heap)
    cdef int status = search_by_heap(Ap, Aj, &queue, &heap, most, worker)
    if status == OK and heap.size:
        move_to_buckets(&heap, &queue)
        status = search_by_buckets(Ap, Aj, &queue, worker)
    if status == NO_ANSWER:
        start_row(search, row, n, &heap)
        status = search_by_heap(Ap, Aj, &queue, &heap, INT64_MAX, worker)
    return STOPPED if status == OK and interrupted(worker, n) else status


cdef double bucket_width(const Sparse* A) noexcept:
    """A low quantile of the positive weights, estimated from a sample."""
    cdef double sample[SAMPLES]
    cdef double weight, rank
    cdef int64_t k, place, count = 0
    for k in range(min(SAMPLES, A.nnz // 8 + 1) if A.nnz else 0):
        weight = (<double*>A.data)[(scrambled(k + 1) >> 16) % <uint64_t>A.nnz]
        if 0 < weight < INFINITY:
            place, count = count, count + 1
            while place and sample[place - 1] > weight:
                sample[place] = sample[place - 1]
                place -= 1
            sample[place] = weight
    if count == 0:
        return 1
    rank = count * min(LIGHT_EDGES_PER_100_NODES / 100.0 * A.n / A.nnz, 0.5)
    return max(sample[<int64_t>rank] * min(rank, 1), DBL_MIN)


def dijkstra_paths(matrix, sources, double limit, bint with_predecessors):
    cdef Graph graph = open_graph(matrix, np.dtype(float))
    cdef Job job
    results = open_search(&job.search, graph, sources, limit, with_predecessors)
    cdef int64_t rows = job.search.rows
    cdef int threads = <int>min(team_size(SEARCH_COST * rows * (graph.A.n + graph.A.nnz)), max(rows, 1))
    job.capacity = padded(3 * graph.A.n // 2 + 4 * OFFERS)
    cdef int64_t size = threads * padded(graph.A.n)
    job.heaps = Heap(<Keyed*>graph.reserve(size, sizeof(Keyed)), <int32_t*>graph.reserve_filled(size, 4, -1), 0)
    job.pools, job.scale = <Entry*>graph.reserve(threads * job.capacity, sizeof(Entry)), 1 / bucket_width(&graph.A)
    graph.run(<Task>fill_row[int32_t], <Task>fill_row[int64_t], &job, rows, threads)
    return results
