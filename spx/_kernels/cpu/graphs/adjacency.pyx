"""Other forms of a graph's edges."""

cimport numpy as cnp
from libc.math cimport INFINITY
from libc.stdint cimport INT32_MAX, int32_t, int64_t
from libc.string cimport memcpy

from ..runtime.allocator cimport empty, new_array, shrink
from ..support.buffers cimport address, allocate, record, type_of, view
from ..support.types cimport DAMAGED, OK, Sparse, index_t, outside
from .graph cimport NO_ANSWER, STOPPED, Graph, Task, Worker, interrupted, open_graph

import numpy as np

from ..structure.convert import transpose
from ..support.buffers import widened

cnp.import_array()


cdef struct Job:
    bint weighted
    void* places  # an index for each node
    Sparse T, C


cdef int match_mirrors(const index_t* Ap, const index_t* Aj, Job* job, Worker* worker) noexcept nogil:
    """OK if A equals A.T and its rows are sorted without duplicates, and otherwise NO_ANSWER.

    Going down the rows, each entry above the diagonal must meet its mirror image next in that one's row.
    """
    cdef const double* Ax = <double*>worker.A.data
    cdef index_t* unmatched = <index_t*>job.places
    cdef int64_t i, j, p, q, previous, n = worker.A.n
    cdef bint weighted = job.weighted
    memcpy(unmatched, Ap, n * sizeof(index_t))
    for i in range(n):
        previous = i - 1
        for p in range(unmatched[i], Ap[i + 1]):
            j = Aj[p]
            if j <= previous or j >= n:
                return NO_ANSWER
            previous, q = j, unmatched[j]
            if q == Ap[j + 1] or Aj[q] != i or (weighted and Ax[q] != Ax[p]):
                return NO_ANSWER
            unmatched[j] = <index_t>(q + 1)
        if interrupted(worker, 1 + Ap[i + 1] - Ap[i]):
            return STOPPED
    return OK


def is_symmetric(matrix, bint weighted):
    cdef Graph graph = open_graph(matrix, np.dtype(float) if weighted else None)
    cdef Job job
    job.weighted, job.places = weighted, graph.reserve(graph.A.n, 8 if graph.A.wide else 4)
    return graph.run(<Task>match_mirrors[int32_t], <Task>match_mirrors[int64_t], &job) == OK


cdef inline int64_t add_edges(
    const index_t* Bp, const index_t* Bj, const double* Bx, int64_t i, Job* job, int64_t count
) noexcept nogil:
    """Add row i of B to that of C, which so far ends at `count`. Of weighted parallel edges the lightest stays."""
    cdef index_t* places = <index_t*>job.places
    cdef index_t* Cj = <index_t*>job.C.cols
    cdef double* Cx = <double*>job.C.data
    cdef int64_t j, p, q, start = (<index_t*>job.C.indptr)[i]
    cdef bint is_new
    cdef double earlier
    if not job.weighted:
        memcpy(Cj + count, Bj + Bp[i], (Bp[i + 1] - Bp[i]) * sizeof(index_t))
        return count + Bp[i + 1] - Bp[i]
    for p in range(Bp[i], Bp[i + 1]):
        j = Bj[p]
        is_new = places[j] < start
        q = places[j] + (count - places[j]) * is_new
        Cj[q], places[j], Cx[count] = <index_t>j, <index_t>q, Bx[p]
        earlier = Cx[q]
        Cx[q] = Bx[p] if Bx[p] < earlier or earlier != earlier else earlier
        count += is_new
    return count


cdef int join_rows(const index_t* Ap, const index_t* Aj, Job* job, Worker* worker) noexcept nogil:
    cdef index_t* Cp = <index_t*>job.C.indptr
    cdef int64_t i, count = 0
    Cp[0] = 0
    for i in range(worker.A.n):
        count = add_edges(Ap, Aj, <double*>worker.A.data, i, job, count)
        count = add_edges(<index_t*>job.T.indptr, <index_t*>job.T.cols, <double*>job.T.data, i, job, count)
        Cp[i + 1] = <index_t>count
        if interrupted(worker, 1 + count - Cp[i]):
            return STOPPED
    job.C.nnz = count
    return OK


def both_ways(matrix, bint weighted):
    cdef Graph graph = open_graph(matrix, np.dtype(float) if weighted else None)
    cdef Job job
    cdef int64_t n = graph.A.n
    if 2 * graph.A.nnz > INT32_MAX and not graph.A.wide:
        return both_ways(widened(matrix), weighted)

    indptr, _, cols, data, _, _ = graph.matrix
    data = data if weighted else np.zeros(len(cols), bool)
    _transposed = view(transpose((indptr, None, cols, data, n, n)), &job.T)  # this checks A's columns
    indptr, _, cols, data, _, _ = allocate(&job.C, True, n, n, 2 * graph.A.nnz, graph.A.wide, type_of(data))
    job.weighted, job.places = weighted, graph.reserve_filled(n * weighted, 8 if graph.A.wide else 4, -1)
    graph.run(<Task>join_rows[int32_t], <Task>join_rows[int64_t], &job)
    cols = shrink(cols, job.C.nnz)
    return record(indptr, None, cols, shrink(data, job.C.nnz) if weighted else cols, n, n)


cdef struct Spread:
    double* dense
    double missing


cdef int spread_lightest(const index_t* Ap, const index_t* Aj, Spread* job, Worker* worker) noexcept nogil:
    cdef const double* Ax = <double*>worker.A.data
    cdef int64_t i, p, n = worker.A.n
    cdef double missing = job.missing
    cdef double* row
    for i in range(n):
        row = job.dense + i * n
        for p in range(n):
            row[p] = missing
        for p in range(Ap[i], Ap[i + 1]):
            if outside(Aj[p], n):
                return DAMAGED
            row[Aj[p]] = INFINITY
        for p in range(Ap[i], Ap[i + 1]):
            row[Aj[p]] = Ax[p] if Ax[p] < row[Aj[p]] else row[Aj[p]]
        if interrupted(worker, n):
            return STOPPED
    return OK


def lightest_edges(matrix, double missing):
    cdef Graph graph = open_graph(matrix, np.dtype(float))
    dense = new_array((graph.A.n, graph.A.n), np.dtype(float))
    cdef Spread job = Spread(<double*>address(dense), missing)
    graph.run(<Task>spread_lightest[int32_t], <Task>spread_lightest[int64_t], &job)
    return dense


cdef int count_edges(const index_t* Ap, const index_t* Aj, int32_t* degrees, Worker* worker) noexcept nogil:
    cdef int64_t i, p, loops
    for i in range(worker.A.n):
        loops = 0
        for p in range(Ap[i], Ap[i + 1]):
            loops |= Aj[p] == i
        degrees[i] = <int32_t>(Ap[i + 1] - Ap[i] + loops)
    return OK


def edge_ends(matrix):
    cdef Graph graph = open_graph(matrix)
    degrees = empty(graph.A.n, cnp.NPY_INT32)
    graph.run(<Task>count_edges[int32_t], <Task>count_edges[int64_t], address(degrees))
    return degrees
