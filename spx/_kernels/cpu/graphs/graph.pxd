# What all graph kernels share.
#
# Row i of A lists the edges that leave node i. Nodes are int32, whatever the width of A's indices.

from libc.stdint cimport int32_t, int64_t

from ..support.types cimport CACHE_LINE, Sparse, index_t, prefetch, unlikely
from .tuning cimport QUEUE_AHEAD

cdef enum:
    NO_NODE = -9999  # scipy's mark for a missing predecessor

# A task may return these beside OK and DAMAGED.
cdef enum:
    STOPPED = 16  # by a signal, or because another part has failed
    NO_ANSWER     # the graph has none: each kernel says why

cdef struct Worker:
    const Sparse* A
    int64_t part, parts
    int thread
    int64_t credit  # work until the next poll
    void* team

# One part of a job. It comes in two specialisations, for the two widths of Ap and Aj.
ctypedef int (*Task)(const void* Ap, const void* Aj, void* job, Worker* worker) noexcept nogil


cdef class Graph:
    cdef Sparse A
    cdef tuple matrix
    cdef list scratch

    cdef void* reserve(self, int64_t count, int64_t size) except NULL
    cdef void* reserve_filled(self, int64_t count, int64_t size, int byte) except NULL
    cdef int run(self, Task narrow, Task wide, void* job, int64_t parts=*, int threads=*) except -1
    cdef int check_columns(self) except -1
    cdef int32_t node(self, number) except -1


cdef Graph open_bipartite(matrix, dtype=*)
cdef Graph open_graph(matrix, dtype=*)
cdef int run_parts(Task task, const Sparse* A, void* job, int64_t parts, int threads) except -1
cdef bint poll(Worker* worker) noexcept nogil


cdef inline bint interrupted(Worker* worker, int64_t work) noexcept nogil:
    """Count `work` edges or nodes as done, and tell whether the task must return STOPPED."""
    worker.credit -= work
    return unlikely(worker.credit < 0) and poll(worker)


cdef inline void fetch_ahead(
    const index_t* Ap, const index_t* Aj, const int32_t* queue, int64_t head, int64_t tail
) noexcept nogil:
    """Ask for the rows of the nodes that come soon after the head of a queue."""
    if head + 2 * QUEUE_AHEAD < tail:
        prefetch(Ap + queue[head + 2 * QUEUE_AHEAD])
        prefetch(Aj + Ap[queue[head + QUEUE_AHEAD]])
        prefetch(Aj + Ap[queue[head + QUEUE_AHEAD] + 1])


cdef inline int64_t padded(int64_t count) noexcept nogil:
    """The length of a thread's own array: at least one item more than `count`, and whole cache lines."""
    return (count + CACHE_LINE) & -CACHE_LINE


# A search from several sets of sources. Each set fills one row of the results.
cdef struct Search:
    const int32_t* sources
    int64_t rows, sources_per_row
    double limit
    double* distances
    int32_t* predecessors  # or NULL


cdef tuple open_search(Search* search, Graph graph, sources, double limit, bint with_predecessors)
cdef void clear_row(const Search* search, int64_t row, int64_t n) noexcept nogil
