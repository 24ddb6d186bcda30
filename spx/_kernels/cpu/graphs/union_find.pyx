"""Joining nodes into trees: weak components, and minimum spanning forests.

In a forest of `parents`, a root is its own parent.
"""

cimport numpy as cnp
from libc.stdint cimport INT64_MAX, int32_t, int64_t, uint8_t, uint64_t
from libc.string cimport memcpy

from ..runtime.allocator cimport empty
from ..runtime.threads cimport part_count, team_size
from ..support.buffers cimport address, allocate
from ..support.types cimport DAMAGED, OK, RELAXED, Sparse, first_row, index_t, outside
from .graph cimport STOPPED, Graph, Task, Worker, interrupted, open_graph

import numpy as np

cnp.import_array()

cdef extern from * nogil:
    int32_t load "__atomic_load_n"(int32_t* place, int order)
    void store "__atomic_store_n"(int32_t* place, int32_t value, int order)
    bint replace "__sync_bool_compare_and_swap"(int32_t* place, int32_t expected, int32_t value)


cdef inline int32_t root_of(int32_t* parents, int32_t i) noexcept nogil:
    """Halves the path on the way. Threads may race to do so, since any ancestor serves as a parent."""
    cdef int32_t parent = load(parents + i, RELAXED), grandparent = load(parents + parent, RELAXED)
    while parent != grandparent:
        store(parents + i, grandparent, RELAXED)
        i = grandparent
        parent = load(parents + i, RELAXED)
        grandparent = load(parents + parent, RELAXED)
    return parent


cdef inline int32_t join(int32_t* parents, int32_t i, int32_t j) noexcept nogil:
    """Join two nodes' trees under the lesser root, and return it."""
    while True:
        i, j = root_of(parents, i), root_of(parents, j)
        i, j = min(i, j), max(i, j)
        if i == j or replace(parents + j, j, i):
            return i


cdef int link_first_edges(const index_t* Ap, const index_t* Aj, int32_t* parents, Worker* worker) noexcept nogil:
    """Start each node in the tree of its first neighbour, if that is a lesser node. This saves most joins."""
    cdef int64_t i, j
    for i in range(worker.A.n):
        j = Aj[Ap[i]] if Ap[i] < Ap[i + 1] else i
        parents[i] = <int32_t>i
        parents[i] = parents[min(<uint64_t>j, <uint64_t>i)]
    return OK


cdef int join_rows(const index_t* Ap, const index_t* Aj, int32_t* parents, Worker* worker) noexcept nogil:
    cdef int64_t i, p, n = worker.A.n
    cdef int32_t root
    for i in range(first_row(worker.A, worker.part, worker.parts), first_row(worker.A, worker.part + 1, worker.parts)):
        root = root_of(parents, <int32_t>i)
        for p in range(Ap[i], Ap[i + 1]):
            if outside(Aj[p], n):
                return DAMAGED
            if load(parents + Aj[p], RELAXED) != root:
                root = join(parents, root, <int32_t>Aj[p])
        if interrupted(worker, 1 + Ap[i + 1] - Ap[i]):
            return STOPPED
    return OK


cdef int32_t number_trees(int32_t* parents, int64_t n) noexcept nogil:
    """Replace each parent, which is no greater than its child, by the number of its tree. Returns their count."""
    cdef int32_t i, count = 0
    cdef bint is_root
    for i in range(<int32_t>n):
        is_root = parents[i] == i
        parents[i] = count if is_root else parents[parents[i]]
        count += is_root
    return count


def weak_components(matrix):
    cdef Graph graph = open_graph(matrix)
    cdef int threads = team_size(graph.A.nnz + graph.A.n)
    labels = empty(graph.A.n, cnp.NPY_INT32)
    cdef int32_t* parents = <int32_t*>address(labels)
    graph.run(<Task>link_first_edges[int32_t], <Task>link_first_edges[int64_t], parents)
    graph.run(<Task>join_rows[int32_t], <Task>join_rows[int64_t], parents, part_count(threads), threads)
    return number_trees(parents, graph.A.n), labels


cdef struct Edge:
    int32_t tail, head  # trees, as numbered in the present round
    int64_t position    # in A


cdef struct Choice:  # a tree's lightest edge to another
    int64_t key
    int64_t place  # among the edges


cdef struct Forest:
    Edge* edges  # between different trees, in A's order
    Choice* choices
    int32_t* parents
    uint8_t* chosen  # for each position
    int64_t edge_count, tree_count, chosen_count
    Sparse C


cdef inline int64_t sort_key(double weight) noexcept nogil:
    """An integer that orders as the weight does, with NaN last."""
    cdef int64_t bits
    weight += 0.0  # makes -0.0 tie with 0.0
    memcpy(&bits, &weight, 8)
    return INT64_MAX - 1 if weight != weight else bits ^ ((bits >> 63) & INT64_MAX)


cdef inline void offer(Choice* choice, int64_t key, int64_t place) noexcept nogil:
    cdef int64_t lighter = -<int64_t>(key < choice.key)
    choice.place ^= (choice.place ^ place) & lighter
    choice.key = min(choice.key, key)


cdef int choose_edges(Forest* job, const double* Ax, Worker* worker) noexcept nogil:
    """Find each tree's lightest edge. Of equal ones the first wins, so that the choices form no cycle."""
    cdef const Edge* edges = job.edges
    cdef Choice* choices = job.choices
    cdef int64_t k, key
    for k in range(job.tree_count):
        choices[k] = Choice(INT64_MAX, -1)
    for k in range(job.edge_count):
        key = sort_key(Ax[edges[k].position])
        offer(choices + edges[k].tail, key, k)
        offer(choices + edges[k].head, key, k)
        if interrupted(worker, 1):
            return STOPPED
    return OK


cdef int contract(Forest* job, const double* Ax, Worker* worker) noexcept nogil:
    """Join the trees along their chosen edges, number them anew, and drop the edges inside them."""
    cdef Edge* edges = job.edges
    cdef int32_t* parents = job.parents
    cdef int32_t i, j
    cdef int64_t k, count = 0
    cdef Edge edge
    for k in range(job.tree_count):
        parents[k] = <int32_t>k
    for k in range(job.tree_count):
        if job.choices[k].place >= 0:
            edge = edges[job.choices[k].place]
            i, j = root_of(parents, edge.tail), root_of(parents, edge.head)
            parents[max(i, j)] = min(i, j)
            job.chosen[edge.position] = Ax[edge.position] != 0
            job.chosen_count += (i != j) & (Ax[edge.position] != 0)
        if interrupted(worker, 1):
            return STOPPED
    job.tree_count = number_trees(parents, job.tree_count)
    for k in range(job.edge_count):
        i, j = parents[edges[k].tail], parents[edges[k].head]
        edges[count] = Edge(i, j, edges[k].position)
        count += i != j
        if interrupted(worker, 1):
            return STOPPED
    job.edge_count = count
    return OK


cdef int grow_forest(const index_t* Ap, const index_t* Aj, Forest* job, Worker* worker) noexcept nogil:
    """Borůvka's method: in each round every tree takes its lightest edge, which at least halves their number."""
    cdef const double* Ax = <double*>worker.A.data
    cdef Edge* edges = job.edges
    cdef int64_t i, p, count = 0
    for i in range(worker.A.n):
        for p in range(Ap[i], Ap[i + 1]):
            edges[count] = Edge(<int32_t>i, <int32_t>Aj[p], p)
            count += Aj[p] != i
        if interrupted(worker, 1 + Ap[i + 1] - Ap[i]):
            return STOPPED
    job.edge_count, job.tree_count, job.chosen_count = count, worker.A.n, 0
    while job.edge_count:
        if choose_edges(job, Ax, worker) != OK or contract(job, Ax, worker) != OK:
            return STOPPED
    return OK


cdef int copy_chosen(const index_t* Ap, const index_t* Aj, Forest* job, Worker* worker) noexcept nogil:
    cdef const double* Ax = <double*>worker.A.data
    cdef const uint8_t* chosen = job.chosen
    cdef int32_t* Cp = <int32_t*>job.C.indptr
    cdef int32_t* Cj = <int32_t*>job.C.cols
    cdef double* Cx = <double*>job.C.data
    cdef int64_t i, p, count = 0, total = job.C.nnz
    Cp[0] = 0
    for i in range(worker.A.n):
        for p in range(Ap[i], Ap[i + 1]):
            if count < total:
                Cj[count], Cx[count] = <int32_t>Aj[p], Ax[p]
                count += chosen[p]
        Cp[i + 1] = <int32_t>count
        if interrupted(worker, 1 + Ap[i + 1] - Ap[i]):
            return STOPPED
    return OK


def spanning_forest(matrix):
    cdef Graph graph = open_graph(matrix, np.dtype(float))
    cdef int64_t n = graph.A.n
    cdef Forest job
    graph.check_columns()
    job.edges = <Edge*>graph.reserve(graph.A.nnz, sizeof(Edge))
    job.choices = <Choice*>graph.reserve(n, sizeof(Choice))
    job.parents = <int32_t*>graph.reserve(n, 4)
    job.chosen = <uint8_t*>graph.reserve_filled(graph.A.nnz, 1, 0)
    graph.run(<Task>grow_forest[int32_t], <Task>grow_forest[int64_t], &job)
    result = allocate(&job.C, True, n, n, job.chosen_count, False, cnp.NPY_FLOAT64)
    graph.run(<Task>copy_chosen[int32_t], <Task>copy_chosen[int64_t], &job)
    return result
