from libc.stdint cimport int32_t, int64_t

cdef struct Graph:
    # Undirected, without loops: each edge is in the lists of both of its ends.
    int32_t n
    int32_t* starts        # n + 1 positions in `neighbours`
    int32_t* weights       # how many columns each vertex stands for
    int32_t* neighbours
    int32_t* edge_weights  # NULL if all are 1


cdef class Adjacency:
    cdef Graph graph
    cdef readonly int64_t envelope


cdef int32_t* new_integers(int64_t count) noexcept nogil
cdef int new_graph(Graph* G, int32_t n, int64_t edges, bint weighted_edges) noexcept nogil
cdef void free_graph(Graph* G) noexcept nogil
cdef int64_t total_weight(const Graph* G) noexcept nogil
cdef int contract(const Graph* G, const int32_t* group, int32_t groups, Graph* C) noexcept nogil
