"""The graph of a symmetric matrix, and the smaller graphs that orderings make of it."""

cimport numpy as cnp
from libc.stdint cimport int32_t, int64_t, uint64_t
from libc.stdlib cimport free, malloc

from .common cimport NO_MEMORY, NONE, checked, view_rows
from ..runtime.allocator cimport empty
from ..support.buffers cimport address
from ..support.types cimport DAMAGED, OK, Sparse, outside, scrambled

from ..support.buffers import damage

cnp.import_array()


cdef int32_t* new_integers(int64_t count) noexcept nogil:
    """Unfilled room, to be freed, or NULL. How much an ordering needs is learnt as it goes, without the GIL."""
    return <int32_t*>malloc((count + 1) * sizeof(int32_t))


cdef int new_graph(Graph* G, int32_t n, int64_t edges, bint weighted_edges) noexcept nogil:
    G.n, G.starts = n, new_integers(2 * <int64_t>n + 1 + edges * (1 + weighted_edges))
    if G.starts == NULL:
        return NO_MEMORY
    G.starts[0], G.weights = 0, G.starts + n + 1
    G.neighbours = G.weights + n
    G.edge_weights = G.neighbours + edges if weighted_edges else NULL
    return OK


cdef void free_graph(Graph* G) noexcept nogil:
    free(G.starts)
    G.starts = NULL


cdef int64_t total_weight(const Graph* G) noexcept nogil:
    cdef int64_t v, total = 0
    for v in range(G.n):
        total += G.weights[v]
    return total


cdef int contract(const Graph* G, const int32_t* group, int32_t groups, Graph* C) noexcept nogil:
    """C = G with each group of vertices made one. The weights of vertices and of parallel edges add up."""
    cdef int32_t* first = new_integers(2 * <int64_t>groups + G.n)
    if first == NULL or new_graph(C, groups, G.starts[G.n] + 1LL, True):
        free(first)
        return NO_MEMORY
    cdef int32_t* place = first + groups  # where in C's lists each group was last put
    cdef int32_t* following = place + groups
    cdef int32_t c, other, v, p, q, begin, end = 0
    cdef bint is_new
    for c in range(groups):
        first[c] = place[c] = NONE
    for v in range(G.n - 1, -1, -1):
        following[v], first[group[v]] = first[group[v]], v
    for c in range(groups):
        begin, v, C.weights[c] = end, first[c], 0
        place[c] = G.starts[G.n]  # a spare position, which takes the edges within the group
        C.edge_weights[place[c]] = 0
        while v != NONE:
            C.weights[c] += G.weights[v]
            for p in range(G.starts[v], G.starts[v + 1]):
                other = group[G.neighbours[p]]
                is_new = place[other] < begin  # as often as not, so no branch hangs on it
                q = end if is_new else place[other]
                C.neighbours[end], C.edge_weights[end] = other, 0
                C.edge_weights[q] += G.edge_weights[p] if G.edge_weights != NULL else 1
                place[other], end = q, end + is_new
            v = following[v]
        place[c], C.starts[c + 1] = NONE, end
    free(first)
    return OK


cdef int copy_pattern(const Sparse* A, Graph* G, int64_t* envelope) noexcept nogil:
    cdef const int32_t* Ap = <int32_t*>A.indptr
    cdef const int32_t* Aj = <int32_t*>A.cols
    cdef int32_t i, j, p, least, end = 0
    for i in range(G.n):
        least = i
        for p in range(Ap[i], Ap[i + 1]):
            j = Aj[p]
            if outside(j, G.n):
                return DAMAGED
            G.neighbours[end], least = j, min(least, j)
            end += j != i
        G.starts[i + 1], G.weights[i] = end, 1
        envelope[0] += i - least + 1
    return OK


cdef inline uint64_t mixed(uint64_t vertex) noexcept nogil:
    cdef uint64_t bits = scrambled(vertex + 1)
    return scrambled(bits ^ bits >> 29)


cdef int32_t group_twins(const Graph* G, uint64_t* hashes, int32_t* group) noexcept nogil:
    """Number the classes of adjacent vertices that have the same other neighbours, and return their count.

    Only hashes are compared: a collision could make an ordering worse, but not wrong.
    """
    cdef int32_t v, u, p, groups = 0
    cdef uint64_t total
    for v in range(G.n):
        total = mixed(v)
        for p in range(G.starts[v], G.starts[v + 1]):
            total += mixed(G.neighbours[p])
        hashes[v], group[v] = total, groups
        for p in range(G.starts[v], G.starts[v + 1]):
            u = G.neighbours[p]
            if u > v:
                break
            if hashes[u] == total:
                group[v] = group[u]
                break
        groups += group[v] == groups
    return groups


cdef class Adjacency:
    """A checked copy of a symmetric pattern. `envelope` bounds the entries of its factor in the given order."""

    def __dealloc__(self):
        free_graph(&self.graph)

    @property
    def vertices(self):
        return self.graph.n

    @property
    def edges(self):
        return self.graph.starts[self.graph.n] // 2


def adjacency(matrix):
    """The graph of a canonical matrix whose pattern `survey` has found to be mirrored."""
    cdef Sparse A
    cdef Adjacency result = Adjacency()
    cdef int status
    matrix = view_rows(matrix, &A)
    checked(new_graph(&result.graph, <int32_t>A.m, A.nnz, False))
    with nogil:
        status = copy_pattern(&A, &result.graph, &result.envelope)
    if status != OK:
        raise damage(matrix)
    return result


def merge_twins(Adjacency graph not None, int64_t most):
    """The graph with each class of twins made one vertex, and each vertex's class; None if over `most` remain."""
    cdef Adjacency result = Adjacency()
    hashes, classes = empty(graph.graph.n, cnp.NPY_UINT64), empty(graph.graph.n, cnp.NPY_INT32)
    cdef uint64_t* scratch = <uint64_t*>address(hashes)
    cdef int32_t* group = <int32_t*>address(classes)
    cdef int32_t groups
    cdef int status = OK
    with nogil:
        groups = group_twins(&graph.graph, scratch, group)
        if groups <= most:
            status = contract(&graph.graph, group, groups, &result.graph)
    checked(status)
    return (result, classes) if groups <= most else None
