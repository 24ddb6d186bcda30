"""The cheapest assignment of a column to every row, by shortest augmenting paths.

Each column has a price, and each assigned row holds a column of least cost plus price. Unless every column must be
taken, the free ones stay at price zero. Once every row is assigned, that proves the assignment to be the cheapest.
"""

cimport numpy as cnp
from libc.float cimport DBL_MAX
from libc.math cimport INFINITY
from libc.stdint cimport int32_t, int64_t
from libc.string cimport memset

from ..runtime.allocator cimport empty
from ..support.buffers cimport address
from ..support.types cimport OK, Sparse, index_t
from .graph cimport NO_ANSWER, STOPPED, Graph, Task, Worker, interrupted, open_bipartite
from .heap cimport Heap, Keyed, empty_heap, lower_key, pop_least
from .tuning cimport IDLE_AUCTION_ROUNDS

import numpy as np

cnp.import_array()

cdef enum:
    FREE = -1


cdef struct Column:
    double price
    double distance  # in the present search: INFINITY until it is reached, and -INFINITY once it is settled


cdef struct Link:  # to a column, from a row
    double cost
    int32_t row


cdef struct Job:
    Column* columns
    Link* owners        # of each column
    Link* approaches    # to each column, in the present search
    int32_t* column_of  # each row
    int32_t* waiting    # rows without a column
    int64_t waiting_count
    Heap heap
    Keyed* settled


cdef inline int32_t bid(const index_t* Ap, const index_t* Aj, const double* Ax, Job* job, int32_t i) noexcept nogil:
    """Give row i its best column, at the price that makes it no better than the second best.

    Returns the row that is then left without a column, or FREE.
    """
    cdef double value, least = INFINITY, second = INFINITY
    cdef int64_t p, best = -1
    cdef int32_t j, evicted
    for p in range(Ap[i], Ap[i + 1]):
        value = Ax[p] + job.columns[Aj[p]].price
        if value < least or (value == least < INFINITY and job.owners[Aj[p]].row == FREE):
            best = p
        least, second = min(least, value), min(second, max(least, value))
    if best < 0:
        return i
    j = <int32_t>Aj[best]
    evicted = job.owners[j].row
    if second < INFINITY:
        job.columns[j].price += second - least
    job.owners[j], job.column_of[i] = Link(Ax[best], i), j
    return evicted


cdef int hold_auction(const index_t* Ap, const index_t* Aj, Job* job, Worker* worker) noexcept nogil:
    """Bids assign most rows cheaply. Near ties could keep them going for ever, so they stop when they gain little."""
    cdef int64_t k, count, idle_rounds = 0
    cdef int32_t i
    while job.waiting_count and idle_rounds < IDLE_AUCTION_ROUNDS:
        count = 0
        for k in range(job.waiting_count):
            i = job.waiting[k]
            job.waiting[count] = bid(Ap, Aj, <double*>worker.A.data, job, i)
            count += job.waiting[count] != FREE
            if interrupted(worker, 1 + Ap[i + 1] - Ap[i]):
                return STOPPED
        idle_rounds = idle_rounds + 1 if count == job.waiting_count else 0
        job.waiting_count = count
    return OK


cdef void discount_columns(const index_t* Aj, const Sparse* A, Column* columns) noexcept nogil:
    """When every column must be taken, prices may start anywhere. These make all columns' best offers alike."""
    cdef int64_t j, p
    for j in range(A.n):
        columns[j].price = -DBL_MAX
    for p in range(A.nnz):
        columns[Aj[p]].price = max(columns[Aj[p]].price, -(<double*>A.data)[p])


cdef inline void scan_row(
    const index_t* Ap, const index_t* Aj, const double* Ax, Job* job, int32_t i, double base, Keyed* nearest_free
) noexcept nogil:
    cdef int64_t p
    cdef int32_t j
    cdef double distance
    for p in range(Ap[i], Ap[i + 1]):
        j = <int32_t>Aj[p]
        distance = base + (Ax[p] + job.columns[j].price)
        if distance < min(job.columns[j].distance, nearest_free.key):
            job.approaches[j] = Link(Ax[p], i)
            if job.owners[j].row == FREE:
                nearest_free[0] = Keyed(distance, j)
            else:
                job.columns[j].distance = distance
                lower_key(&job.heap, j, distance)


cdef int augment(const index_t* Ap, const index_t* Aj, Job* job, int32_t start, Worker* worker) noexcept nogil:
    """Find the cheapest chain of moves that gives row `start` a column, raise prices to match, and make the moves."""
    cdef const double* Ax = <double*>worker.A.data
    cdef Keyed nearest, nearest_free = Keyed(INFINITY, FREE)
    cdef int64_t k, count = 0
    cdef int32_t j, i = start
    cdef double held  # cost plus price of the column that a row holds
    scan_row(Ap, Aj, Ax, job, start, 0, &nearest_free)
    while job.heap.size and job.heap.entries[0].key < nearest_free.key:
        job.settled[count] = nearest = job.heap.entries[0]
        count, j = count + 1, pop_least(&job.heap)
        job.columns[j].distance = -INFINITY
        i, held = job.owners[j].row, job.owners[j].cost + job.columns[j].price
        scan_row(Ap, Aj, Ax, job, i, nearest.key - held, &nearest_free)
        if interrupted(worker, 1 + Ap[i + 1] - Ap[i]):
            return STOPPED
    if nearest_free.node == FREE:
        return NO_ANSWER

    for k in range(count):
        j = job.settled[k].node
        job.columns[j] = Column(job.columns[j].price + (nearest_free.key - job.settled[k].key), INFINITY)
    for k in range(job.heap.size):
        job.columns[job.heap.entries[k].node].distance = INFINITY
    empty_heap(&job.heap)
    i, j = FREE, nearest_free.node
    while i != start:
        job.owners[j] = job.approaches[j]
        i = job.owners[j].row
        job.column_of[i], j = j, job.column_of[i]
    return STOPPED if interrupted(worker, 1 + Ap[start + 1] - Ap[start]) else OK


cdef int assign(const index_t* Ap, const index_t* Aj, Job* job, Worker* worker) noexcept nogil:
    cdef int64_t k
    for k in range(worker.A.n):
        job.columns[k], job.owners[k] = Column(0, INFINITY), Link(0, FREE)
    for k in range(worker.A.m):
        job.waiting[k] = <int32_t>k
    job.waiting_count = worker.A.m
    if worker.A.m == worker.A.n:
        discount_columns(Aj, worker.A, job.columns)
    cdef int status = hold_auction(Ap, Aj, job, worker)
    for k in range(job.waiting_count):
        if status == OK:
            status = augment(Ap, Aj, job, job.waiting[k], worker)
    return status


def cheapest_assignment(matrix):
    cdef Graph graph = open_bipartite(matrix, np.dtype(float))
    cdef int64_t m = graph.A.m, n = graph.A.n
    cdef Job job
    graph.check_columns()
    column_of = empty(m, cnp.NPY_INT32)
    job.column_of = <int32_t*>memset(address(column_of), FREE, m * sizeof(int32_t))
    job.columns, job.waiting = <Column*>graph.reserve(n, sizeof(Column)), <int32_t*>graph.reserve(m, 4)
    job.owners, job.approaches = <Link*>graph.reserve(n, sizeof(Link)), <Link*>graph.reserve(n, sizeof(Link))
    job.heap = Heap(<Keyed*>graph.reserve(m, sizeof(Keyed)), <int32_t*>graph.reserve_filled(n, 4, -1), 0)
    job.settled = <Keyed*>graph.reserve(m, sizeof(Keyed))
    return None if graph.run(<Task>assign[int32_t], <Task>assign[int64_t], &job) == NO_ANSWER else column_of
