# A heap of nodes, least key first, in which a node's key can be lowered. Each entry has four children.

from libc.stdint cimport int32_t, int64_t

cdef struct Keyed:
    double key
    int32_t node

cdef struct Heap:
    Keyed* entries
    int32_t* places  # of each node among the entries, or -1
    int64_t size


cdef inline void put(Heap* heap, int64_t place, Keyed entry) noexcept nogil:
    heap.entries[place] = entry
    heap.places[entry.node] = <int32_t>place


cdef inline void lower_key(Heap* heap, int32_t node, double key) noexcept nogil:
    """Add a node, or give it a lower key."""
    cdef int64_t place = heap.places[node]
    if place < 0:
        place = heap.size
        heap.size += 1
    while place > 0 and key < heap.entries[(place - 1) >> 2].key:
        put(heap, place, heap.entries[(place - 1) >> 2])
        place = (place - 1) >> 2
    put(heap, place, Keyed(key, node))


cdef inline int64_t least_child(const Keyed* entries, int64_t first, int64_t size) noexcept nogil:
    cdef int64_t k, left = first, right
    if first + 4 <= size:  # a tournament, which needs no branch
        left = first + (entries[first + 1].key < entries[first].key)
        right = first + 2 + (entries[first + 3].key < entries[first + 2].key)
        return left + (right - left) * (entries[right].key < entries[left].key)
    for k in range(first + 1, size):
        left = k if entries[k].key < entries[left].key else left
    return left


cdef inline int32_t pop_least(Heap* heap) noexcept nogil:
    cdef int32_t least = heap.entries[0].node
    cdef int64_t child, place = 0, size = heap.size - 1
    cdef Keyed last = heap.entries[size]
    while 4 * place + 1 < size:
        child = least_child(heap.entries, 4 * place + 1, size)
        if not heap.entries[child].key < last.key:
            break
        put(heap, place, heap.entries[child])
        place = child
    put(heap, place, last)
    heap.size, heap.places[least] = size, -1
    return least


cdef inline void empty_heap(Heap* heap) noexcept nogil:
    cdef int64_t k
    for k in range(heap.size):
        heap.places[heap.entries[k].node] = -1
    heap.size = 0
