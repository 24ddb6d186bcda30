"""Maximum flow, by pushing excess along short paths and relabelling.

A node's label is at most its distance to the target over arcs with room. Excess moves down the labels, and from time
to time a search from the target makes them exact. What cannot reach the sink goes back to the source likewise.
"""

cimport numpy as cnp
from libc.stdint cimport INT64_MAX, int32_t, int64_t, uint8_t, uint64_t
from libc.string cimport memcpy, memset

from ..runtime.allocator cimport empty
from ..support.buffers cimport address
from ..support.types cimport DAMAGED, OK, Sparse, index_t, prefetch
from .graph cimport STOPPED, Graph, Task, Worker, fetch_ahead, interrupted, open_graph
from .tuning cimport PUSH_LENGTH, QUEUE_AHEAD, SCANS_PER_RELABELLING

import numpy as np

from ..support.buffers import widened

cnp.import_array()


cdef struct Network:
    Sparse capacities
    int32_t n, source, sink
    # For each arc. The two rooms of a pair of arcs add up to less than 2**64.
    uint64_t* room
    void* opposite
    uint8_t* leads_here  # whether the opposite arc has room
    int64_t* flow  # the capacity, until the end
    # For each node.
    int64_t* excess
    int32_t* labels  # n where the target is out of reach
    void* next_arc   # those before it lead to no lower label
    int32_t* search_queue
    uint8_t* seen
    # The nodes with excess, in a ring.
    int32_t* active
    uint8_t* is_active
    int64_t first_active, active_count
    int64_t budget  # of work, until the labels are made exact again
    int64_t value


cdef inline int64_t capped_sum(int64_t total, int64_t capacity) noexcept nogil:
    return total + min(max(capacity, 0), INT64_MAX - total)


cdef int build_arcs(const index_t* Ap, const index_t* Aj, Network* net, Worker* worker) noexcept nogil:
    """Find each arc's capacity and its opposite. Going down the sorted rows meets the opposites in their order."""
    cdef const index_t* Cp = <index_t*>net.capacities.indptr
    cdef const index_t* Cj = <index_t*>net.capacities.cols
    cdef const int64_t* Cx = <int64_t*>net.capacities.data
    cdef index_t* opposite = <index_t*>net.opposite
    cdef index_t* unmatched = <index_t*>memcpy(net.next_arc, Ap, net.n * sizeof(index_t))
    cdef int64_t i, j, p, q, capacity
    for i in range(net.n):
        q = Cp[i]
        for p in range(Ap[i], Ap[i + 1]):
            j, capacity = Aj[p], 0
            while q < Cp[i + 1] and Cj[q] == j:
                capacity, q = capped_sum(capacity, Cx[q]), q + 1
            if unmatched[j] == Ap[j + 1]:
                return DAMAGED
            net.room[p] = net.flow[p] = capacity
            opposite[p], net.leads_here[unmatched[j]] = unmatched[j], capacity > 0
            unmatched[j] += 1
        if interrupted(worker, 1 + Ap[i + 1] - Ap[i]):
            return STOPPED
    return OK


cdef int label_exactly(
    const index_t* Ap, const index_t* Aj, Network* net, int32_t target, Worker* worker
) noexcept nogil:
    """Search back from the target until every active node is found. The others are farther than the last level."""
    cdef const uint8_t* leads_here = net.leads_here
    cdef uint8_t* seen = <uint8_t*>memset(net.seen, 0, net.n)
    cdef int32_t* labels = net.labels
    cdef int32_t* queue = net.search_queue
    cdef int32_t i, label = 0, n = net.n
    cdef int64_t k, p, head, end = 0, tail = 1, missing = net.active_count
    cdef uint8_t is_new
    queue[0], seen[target] = target, True
    while end < tail:
        head, end = end, tail
        for k in range(head, end):
            labels[queue[k]] = label
            missing -= net.is_active[queue[k]]
        label += 1
        for k in range(head, end if missing else 0):
            fetch_ahead(Ap, Aj, queue, k, tail)
            if k + QUEUE_AHEAD < tail:
                prefetch(leads_here + Ap[queue[k + QUEUE_AHEAD]])
            i = queue[k]
            for p in range(Ap[i], Ap[i + 1]):
                is_new = leads_here[p] & ~seen[Aj[p]]
                queue[tail] = <int32_t>Aj[p]
                seen[Aj[p]] |= is_new
                tail += is_new
            if interrupted(worker, 1 + Ap[i + 1] - Ap[i]):
                return STOPPED
    label = n if missing else label
    for i in range(n):
        labels[i] = max(labels[i], 0 if seen[i] else label)
    memcpy(net.next_arc, Ap, n * sizeof(index_t))
    net.budget = (worker.A.nnz + n) * SCANS_PER_RELABELLING // 100
    return OK


cdef inline void activate(Network* net, int32_t i) noexcept nogil:
    cdef int64_t place = net.first_active + net.active_count
    if not net.is_active[i]:
        net.active[place if place < net.n else place - net.n], net.is_active[i] = i, True
        net.active_count += 1


cdef inline int64_t arc_down(const index_t* Ap, const index_t* Aj, Network* net, int32_t i) noexcept nogil:
    """An arc with room to a node of lower label. If there is none, node i is relabelled and -1 is returned."""
    cdef index_t* next_arc = <index_t*>net.next_arc
    cdef const uint64_t* room = net.room
    cdef const int32_t* labels = net.labels
    cdef int32_t label = labels[i], least = net.n - 1
    cdef int64_t p, best = Ap[i]
    for p in range(next_arc[i], Ap[i + 1]):
        if (labels[Aj[p]] < label) & (room[p] != 0):
            next_arc[i] = <index_t>p
            return p
    for p in range(Ap[i], Ap[i + 1]):
        label = labels[Aj[p]] if (room[p] != 0) & (Aj[p] != i) else net.n
        best, least = p if label < least else best, min(least, label)
    net.labels[i], next_arc[i] = least + 1, <index_t>best
    net.budget -= 1 + Ap[i + 1] - Ap[i]
    return -1


cdef inline int64_t push_once(
    const index_t* Ap, const index_t* Aj, Network* net, int32_t start, int32_t target
) noexcept nogil:
    """Move excess from `start` a few arcs down, unless it must be relabelled first. Returns the work done."""
    cdef const index_t* opposite = <index_t*>net.opposite
    cdef int64_t path[PUSH_LENGTH]
    cdef int64_t k, length = 0, budget = net.budget
    cdef int32_t i = start
    cdef uint64_t amount = net.excess[start]
    while length == 0 or (length < PUSH_LENGTH and i != target and net.excess[i] == 0):
        path[length] = arc_down(Ap, Aj, net, i)
        length += 1 if path[length] >= 0 else -1
        if length <= 0 and (length < 0 or net.budget < 0):
            return budget - net.budget
        i = <int32_t>Aj[path[length - 1]] if length else start
    for k in range(length):
        amount = min(amount, net.room[path[k]])
    for k in range(length):
        net.room[path[k]] -= amount
        net.room[opposite[path[k]]] += amount
        net.leads_here[path[k]], net.leads_here[opposite[path[k]]] = True, net.room[path[k]] != 0
    net.excess[start] -= amount
    net.excess[i] += amount
    if i != target:
        activate(net, i)
    return length + budget - net.budget


cdef int drain(const index_t* Ap, const index_t* Aj, Network* net, int32_t target, Worker* worker) noexcept nogil:
    """Move to the target all the excess that can reach it. Nodes take turns, each until it is relabelled."""
    cdef int32_t i, label
    for i in range(net.n):
        if net.excess[i] and i != target:
            activate(net, i)
    memset(net.labels, 0, net.n * sizeof(int32_t))
    if net.active_count and label_exactly(Ap, Aj, net, target, worker) != OK:
        return STOPPED
    while net.active_count:
        i = net.active[net.first_active]
        label = net.labels[i]
        while net.excess[i] and net.labels[i] == label < net.n:
            if interrupted(worker, push_once(Ap, Aj, net, i, target)):
                return STOPPED
            if net.budget < 0 and label_exactly(Ap, Aj, net, target, worker) != OK:
                return STOPPED
        net.first_active = net.first_active + 1 if net.first_active + 1 < net.n else 0
        net.active_count, net.is_active[i] = net.active_count - 1, False
        if net.excess[i] and net.labels[i] < net.n:
            activate(net, i)
    return OK


cdef int find_flow(const index_t* Ap, const index_t* Aj, Network* net, Worker* worker) noexcept nogil:
    cdef int64_t p
    cdef int status = build_arcs(Ap, Aj, net, worker)
    if status != OK:
        return status
    for p in range(Ap[net.source], Ap[net.source + 1]):
        net.excess[net.source] = capped_sum(net.excess[net.source], net.flow[p])
    if drain(Ap, Aj, net, net.sink, worker) != OK:
        return STOPPED
    net.value, net.excess[net.sink] = net.excess[net.sink], 0
    if drain(Ap, Aj, net, net.source, worker) != OK:
        return STOPPED
    for p in range(worker.A.nnz):
        net.flow[p] -= <int64_t>net.room[p]
    return OK


def greatest_flow(arcs, capacities, source, sink):
    cdef Graph graph = open_graph(arcs), given = open_graph(capacities, np.dtype(np.int64))
    cdef int64_t n = graph.A.n, nnz = graph.A.nnz, index_size = 8 if graph.A.wide else 4
    cdef Network net
    if graph.A.wide and not given.A.wide:
        return greatest_flow(arcs, widened(capacities), source, sink)
    graph.check_columns()
    flow = empty(nnz, cnp.NPY_INT64)
    net.capacities, net.n, net.source, net.sink = given.A, <int32_t>n, graph.node(source), graph.node(sink)
    net.room, net.opposite = <uint64_t*>graph.reserve(nnz, 8), graph.reserve(nnz, index_size)
    net.flow, net.excess = <int64_t*>address(flow), <int64_t*>graph.reserve_filled(n, 8, 0)
    net.labels, net.next_arc = <int32_t*>graph.reserve(n, 4), graph.reserve(n, index_size)
    net.search_queue, net.active = <int32_t*>graph.reserve(n + 1, 4), <int32_t*>graph.reserve(n, 4)
    net.leads_here, net.seen = <uint8_t*>graph.reserve(nnz, 1), <uint8_t*>graph.reserve(n, 1)
    net.is_active, net.first_active, net.active_count = <uint8_t*>graph.reserve_filled(n, 1, 0), 0, 0
    graph.run(<Task>find_flow[int32_t], <Task>find_flow[int64_t], &net)
    if net.value == INT64_MAX:
        raise OverflowError("the flow is too large for int64")
    return net.value, flow
