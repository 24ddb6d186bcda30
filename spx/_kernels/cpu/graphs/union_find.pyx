"""Joining nodes into trees: weak components, and minimum spanning forests.

In a forest of `parents`, a root is its own parent.
"""

cimport numpy as cnp
from libc.stdint cimport INT64_MAX, int32_t, int64_t, uint8_t, uint64_t
from libc.string cimport memcpy

from ..runtime.allocator cimport empty
from ..runtime.threads cimport part_count, team_size
from ..support.buffers cimport address, allocate
from ..support.types cimport DAMAGED, OK, Sparse, first_row, index_t, outside
from .graph cimport STOPPED, Graph, Task, Worker, interrupted, open_graph, padded
from .tuning cimport EDGES_PER_MERGE

import numpy as np

cnp.import_array()


cdef inline int32_t root_of(int32_t* parents, int32_t i) noexcept nogil:
    """Halves the path on the way."""
    while parents[parents[i]] != parents[i]:
        parents[i] = parents[parents[i]]
        i = parents[i]
    return parents[i]


cdef inline bint join(int32_t* parents, int32_t i, int32_t j) noexcept nogil:
    """Join two nodes' trees under the lesser root. Returns whether they were apart."""
    i, j = root_of(parents, i), root_of(parents, j)
    parents[max(i, j)] = min(i, j)
    return i != j


cdef inline void plant(int32_t* parents, int64_t n) noexcept nogil:
    cdef int64_t i
    for i in range(n):
        parents[i] = <int32_t>i


cdef int32_t number_trees(int32_t* parents, int64_t n) noexcept nogil:
    """Replace each parent, which is no greater than its child, by the number of its tree. Returns their count."""
    cdef int32_t i, parent, count = 0
    for i in range(<int32_t>n):
        parent, parents[i] = parents[i], count
        parents[i] = parents[parent]
        count += parent == i
    return count


cdef struct Components:
    int32_t* labels   # of each node: first its group, and in the end its component
    int32_t* forests  # of groups, one for each thread, since threads that share one pass its cache lines to and fro
    int32_t count     # of groups, and in the end of components
    int threads


cdef int form_groups(const index_t* Ap, const index_t* Aj, Components* job, Worker* worker) noexcept nogil:
    """Group each node with its first neighbour, if that is a lesser node. This needs no search, and saves most."""
    cdef int32_t* labels = job.labels
    cdef uint64_t i, j
    for i in range(<uint64_t>worker.A.n):
        j = Aj[Ap[i]] if Ap[i] < Ap[i + 1] else i
        labels[i] = <int32_t>min(i, j)
    job.count = number_trees(labels, worker.A.n)
    return OK


cdef int join_groups(const index_t* Ap, const index_t* Aj, Components* job, Worker* worker) noexcept nogil:
    cdef const int32_t* labels = job.labels
    cdef int32_t* parents = job.forests + worker.thread * padded(job.count)
    cdef int64_t i, p, n = worker.A.n
    cdef int32_t root
    for i in range(first_row(worker.A, worker.part, worker.parts), first_row(worker.A, worker.part + 1, worker.parts)):
        root = root_of(parents, labels[i])
        for p in range(Ap[i], Ap[i + 1]):
            if outside(Aj[p], n):
                return DAMAGED
            if parents[labels[Aj[p]]] != root:
                join(parents, root, labels[Aj[p]])
                root = parents[root]
        if interrupted(worker, 1 + Ap[i + 1] - Ap[i]):
            return STOPPED
    return OK


cdef int merge_forests(const void* Ap, const void* Aj, Components* job, Worker* worker) noexcept nogil:
    cdef int32_t* merged = job.forests
    cdef const int32_t* parents
    cdef int64_t i, thread
    for thread in range(1, job.threads):
        parents = job.forests + thread * padded(job.count)
        for i in range(job.count):
            if parents[i] != i:
                join(merged, <int32_t>i, parents[i])
            if interrupted(worker, 1):
                return STOPPED
    job.count = number_trees(merged, job.count)
    for i in range(worker.A.n):
        job.labels[i] = merged[job.labels[i]]
    return OK


def weak_components(matrix):
    cdef Graph graph = open_graph(matrix)
    cdef Components job
    cdef int thread
    labels = empty(graph.A.n, cnp.NPY_INT32)
    job.labels = <int32_t*>address(labels)
    graph.run(<Task>form_groups[int32_t], <Task>form_groups[int64_t], &job)
    job.threads = <int>min(team_size(graph.A.nnz + graph.A.n), 1 + graph.A.nnz // (EDGES_PER_MERGE * job.count + 1))
    job.forests = <int32_t*>graph.reserve(job.threads * padded(job.count), 4)
    for thread in range(job.threads):
        plant(job.forests + thread * padded(job.count), job.count)
    graph.run(<Task>join_groups[int32_t], <Task>join_groups[int64_t], &job, part_count(job.threads), job.threads)
    graph.run(<Task>merge_forests, <Task>merge_forests, &job)
    return job.count, labels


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
    plant(parents, job.tree_count)
    for k in range(job.tree_count):
        if job.choices[k].place >= 0:
            edge = edges[job.choices[k].place]
            job.chosen[edge.position] = Ax[edge.position] != 0
            job.chosen_count += join(parents, edge.tail, edge.head) & job.chosen[edge.position]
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
