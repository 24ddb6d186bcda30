"""The elimination tree of an ordered graph and the length of each column of its factor, in nearly linear time.

The parent of column j is the first row below the diagonal in column j of L (Liu). Row i of L is a subtree whose leaves
are among row i's entries in A, so counting at those leaves and where their paths meet gives the lengths (Gilbert, Ng
and Peyton).
"""

cimport numpy as cnp
from libc.stdint cimport int32_t

from .common cimport NONE
from .ordering_graph cimport Adjacency, Graph
from ..runtime.allocator cimport empty
from ..support.buffers cimport address, plain
from ..support.types cimport outside

import numpy as np

cnp.import_array()

cdef struct Columns:
    int32_t* order
    int32_t* position
    int32_t* parent
    int32_t* count
    int32_t* first     # descendant
    int32_t* ancestor  # a shortcut up the tree
    int32_t* latest    # for each row, the last leaf of its subtree so far


cdef bint invert(const int32_t* order, int32_t* position, int32_t n) noexcept nogil:
    """False if `order` is not a permutation."""
    cdef int32_t j
    for j in range(n):
        position[j] = NONE
    for j in range(n):
        if outside(order[j], n) or position[order[j]] != NONE:
            return False
        position[order[j]] = j
    return True


cdef void find_parents(const Graph* G, const int32_t* order, Columns* C, int32_t* parent) noexcept nogil:
    cdef int32_t i, j, p, above
    for i in range(G.n):
        parent[i], C.ancestor[i] = NONE, i
        for p in range(G.starts[order[i]], G.starts[order[i] + 1]):
            j = C.position[G.neighbours[p]]
            while j < i:
                above, C.ancestor[j] = C.ancestor[j], i
                if above == j:
                    parent[j] = above = i
                j = above


cdef void renumber(int32_t n, const int32_t* order, const int32_t* parent, Columns* C) noexcept nogil:
    """Number the columns so that each subtree is a range that ends at its root. Siblings keep their order."""
    cdef int32_t* size = C.count
    cdef int32_t* room = C.ancestor  # the last number that is free among each column's descendants
    cdef int32_t j, number, for_roots = n - 1
    cdef int32_t* free
    for j in range(n):
        size[j] = 1
    for j in range(n):
        if parent[j] != NONE:
            size[parent[j]] += size[j]
    for j in range(n - 1, -1, -1):
        free = &for_roots if parent[j] == NONE else room + parent[j]
        number = free[0]
        free[0], room[j] = number - size[j], number - 1
        C.order[number], C.position[order[j]], C.first[number] = order[j], number, number - size[j] + 1
        C.parent[number] = NONE if parent[j] == NONE else C.position[order[parent[j]]]


cdef inline int32_t open_ancestor(int32_t* ancestor, int32_t j) noexcept nogil:
    """The lowest ancestor of j that has not been passed yet."""
    while ancestor[j] != j:
        ancestor[j] = ancestor[ancestor[j]]
        j = ancestor[j]
    return j


cdef void count_columns(const Graph* G, Columns* C) noexcept nogil:
    """Give each column a difference, such that its length is the sum over its subtree."""
    cdef int32_t i, j, p
    for j in range(G.n):
        C.count[j], C.ancestor[j], C.latest[j] = C.first[j] == j, j, NONE
    for j in range(G.n):
        for p in range(G.starts[C.order[j]], G.starts[C.order[j] + 1]):
            i = C.position[G.neighbours[p]]
            if i > j and C.latest[i] < C.first[j]:  # j is a leaf of row i's subtree
                C.count[j] += 1
                if C.latest[i] != NONE:
                    C.count[open_ancestor(C.ancestor, C.latest[i])] -= 1
                C.latest[i] = j
        if C.parent[j] != NONE:
            C.count[C.parent[j]] -= 1
            C.ancestor[j] = C.parent[j]
    for j in range(G.n):
        if C.parent[j] != NONE:
            C.count[C.parent[j]] += C.count[j]


cdef class Tree:
    """An order of elimination, with the `entries` of its factor and the multiplications (`operations`) to make it."""

    def __cinit__(self, Adjacency graph not None, order):
        cdef int32_t j, n = graph.graph.n
        cdef Columns C
        cdef cnp.ndarray given = plain(order, np.dtype(np.int32))
        self.graph, self.order, self.position = graph, empty(n, cnp.NPY_INT32), empty(n, cnp.NPY_INT32)
        self.parents, self.counts = empty(n, cnp.NPY_INT32), empty(n, cnp.NPY_INT32)
        scratch = empty(3LL * n, cnp.NPY_INT32)
        C.order, C.position = <int32_t*>address(self.order), <int32_t*>address(self.position)
        C.parent, C.count = <int32_t*>address(self.parents), <int32_t*>address(self.counts)
        C.first = <int32_t*>address(scratch)
        C.ancestor, C.latest = C.first + n, C.first + 2LL * n
        cdef const int32_t* vertices = <int32_t*>address(given)
        if given.ndim != 1 or given.shape[0] != n or not invert(vertices, C.position, n):
            raise ValueError(f"the ordering must hold each of the {n} rows once")
        with nogil:
            find_parents(&graph.graph, vertices, &C, C.latest)
            renumber(n, vertices, C.latest, &C)
            count_columns(&graph.graph, &C)
            for j in range(n):
                self.entries += C.count[j]
                self.operations += 0.5 * C.count[j] * C.count[j]


def elimination_tree(graph, order):
    return Tree(graph, order)
