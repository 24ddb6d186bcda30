"""PageRank: the x of sum 1 that is proportional to the solution of y = damping * P.T @ y + teleport.

P is A with each row scaled to sum to 1, and with empty rows left empty. The kernel keeps a y and its residual, whose
size bounds the error. Pushing a node moves its residual into y, and passes a damped share on to its neighbours.
Sweeps of plain pushes always converge. Bolder ones nearly always converge sooner, so they are tried first.
"""

cimport numpy as cnp
from libc.float cimport DBL_EPSILON, DBL_MIN
from libc.math cimport INFINITY, fabs, sqrt
from libc.stdint cimport int32_t, int64_t, uint64_t

from ..runtime.allocator cimport empty
from ..support.buffers cimport address, plain
from ..support.types cimport OK, index_t, last_row_within, prefetch, scrambled
from .graph cimport NO_ANSWER, STOPPED, Graph, Task, Worker, interrupted, open_graph
from .tuning cimport LEAST_TWO_WAY_PERCENT, QUEUE_AHEAD, ROW_COST

import numpy as np

cnp.import_array()

cdef enum:
    SAMPLES = 32
    LEEWAY = 16  # by which a bold method may lag behind half the pace of the power method
    LANES = 8    # partial sums, which let a long sum use SIMD


cdef struct Method:
    double relaxation  # the multiple of its residual that a push moves
    double threshold   # a node is pushed if its residual for each edge is at least this share of the average
    bint balances      # whether to cancel the residuals' sum by a multiple of `teleport`, which only rescales y


cdef struct Job:
    const double* teleport
    double damping, tolerance
    double* ranks
    double* residuals
    double* outflows  # the weight that leaves each node
    int32_t* chosen
    double total  # of the ranks


cdef int weigh_rows(const index_t* Ap, const index_t* Aj, Job* job, Worker* worker) noexcept nogil:
    cdef const double* Ax = <double*>worker.A.data
    cdef int64_t i, p
    cdef double total, least = 0
    for i in range(worker.A.n):
        total = 0
        for p in range(Ap[i], Ap[i + 1]):
            total, least = total + Ax[p], min(least, Ax[p])
        if least < 0 or not (total == 0 or LEEWAY * DBL_MIN < total < INFINITY):
            return NO_ANSWER
        job.outflows[i] = total if total else INFINITY
        if interrupted(worker, 1 + Ap[i + 1] - Ap[i]):
            return STOPPED
    return OK


cdef bint is_mostly_two_way(const index_t* Ap, const index_t* Aj, Worker* worker) noexcept nogil:
    cdef int64_t i, j, k, p, found = 0
    for k in range(SAMPLES if worker.A.nnz else 0):
        p = (scrambled(k + 1) >> 16) % <uint64_t>worker.A.nnz
        i, j = last_row_within(worker.A, p, 0), Aj[p]
        for p in range(Ap[j], Ap[j + 1]):
            if Aj[p] == i:
                found += 1
                break
    return 100 * found >= LEAST_TWO_WAY_PERCENT * SAMPLES


cdef inline int64_t choose_nodes(const index_t* Ap, Job* job, double least_per_edge, int64_t n) noexcept nogil:
    cdef const double* residuals = job.residuals
    cdef int32_t* chosen = job.chosen
    cdef int64_t i, count = 0
    for i in range(n):
        chosen[count] = <int32_t>i
        count += fabs(residuals[i]) >= least_per_edge * (ROW_COST + Ap[i + 1] - Ap[i])
    return count


cdef inline int push_nodes(
    const index_t* Ap, const index_t* Aj, Job* job, int64_t count, double relaxation, Worker* worker
) noexcept nogil:
    cdef const double* Ax = <double*>worker.A.data
    cdef Job mine = job[0]
    cdef int64_t i, k, p
    cdef double amount, share
    for k in range(count):
        if k + QUEUE_AHEAD < count:  # rows are skipped, so the hardware sees no stream
            p = Ap[mine.chosen[k + QUEUE_AHEAD]]
            prefetch(Aj + p)
            prefetch(Ax + p)
            prefetch(Ax + p + 8)
        i = mine.chosen[k]
        amount = relaxation * mine.residuals[i]
        mine.residuals[i] -= amount
        mine.ranks[i] += amount
        mine.total += amount
        share = amount * (mine.damping / mine.outflows[i])
        for p in range(Ap[i], Ap[i + 1]):
            mine.residuals[Aj[p]] += share * Ax[p]
        if interrupted(worker, 1 + Ap[i + 1] - Ap[i]):
            return STOPPED
    job.total = mine.total
    return OK


cdef inline double add_up(const double* values, int64_t n, bint absolute) noexcept nogil:
    cdef double sums[LANES]
    cdef double total = 0
    cdef int64_t i, k
    for k in range(LANES):
        sums[k] = 0
    for i in range(n // LANES):
        for k in range(LANES):
            sums[k] += fabs(values[LANES * i + k]) if absolute else values[LANES * i + k]
    for i in range(n - n % LANES, n):
        total += fabs(values[i]) if absolute else values[i]
    for k in range(LANES):
        total += sums[k]
    return total


cdef int converge(const index_t* Ap, const index_t* Aj, Job* job, Method method, Worker* worker) noexcept nogil:
    """Sweep until the error is small enough. A bold method gives NO_ANSWER if it falls behind."""
    cdef const double* teleport = job.teleport
    cdef double* residuals = job.residuals
    cdef int64_t i, count = 0, n = worker.A.n
    cdef double net, size = 1, allowed = LEEWAY
    job.total = 0
    for i in range(n):
        job.ranks[i], residuals[i] = 0, teleport[i]
    while not 2 * size <= job.tolerance * (1 - job.damping) * fabs(job.total):
        if method.threshold or count == 0:
            count = choose_nodes(Ap, job, method.threshold * size / (worker.A.nnz + ROW_COST * n), n)
        if push_nodes(Ap, Aj, job, count, method.relaxation, worker) != OK or interrupted(worker, n):
            return STOPPED
        if method.balances:
            net = add_up(residuals, n, False)
            for i in range(n):
                residuals[i] -= net * teleport[i]
        size = add_up(residuals, n, True)
        if method.balances and not size <= allowed * min(fabs(job.total), 1):
            return NO_ANSWER
        allowed *= sqrt(job.damping)
    return OK


cdef int rank_nodes(const index_t* Ap, const index_t* Aj, Job* job, Worker* worker) noexcept nogil:
    cdef int status = NO_ANSWER
    # Young's factor of over-relaxation, which is the best one for a symmetric system.
    cdef double relaxation = 2 / (1 + sqrt(1 - job.damping * job.damping))
    if is_mostly_two_way(Ap, Aj, worker):
        status = converge(Ap, Aj, job, Method(relaxation, 0, True), worker)
    if status == NO_ANSWER:
        status = converge(Ap, Aj, job, Method(1, 0.75, True), worker)
    if status == NO_ANSWER:
        status = converge(Ap, Aj, job, Method(1, 0, False), worker)
    return status


def stationary_ranks(matrix, teleport, double damping, double tolerance):
    cdef Graph graph = open_graph(matrix, np.dtype(float))
    cdef int64_t n = graph.A.n
    graph.check_columns()
    teleport, ranks = plain(teleport, np.dtype(float)), empty(n, cnp.NPY_FLOAT64)
    cdef Job job = Job(
        <double*>address(teleport), damping, max(tolerance, DBL_EPSILON), <double*>address(ranks),
        <double*>graph.reserve(n, 8), <double*>graph.reserve(n, 8), <int32_t*>graph.reserve(n + 1, 4), 0,
    )
    if graph.run(<Task>weigh_rows[int32_t], <Task>weigh_rows[int64_t], &job) == NO_ANSWER:
        raise ValueError("the weights must not be negative, and each row's sum must lie within float64's normal range")
    graph.run(<Task>rank_nodes[int32_t], <Task>rank_nodes[int64_t], &job)
    ranks /= job.total
    np.maximum(ranks, 0, out=ranks)  # a bold method may leave a tiny rank below zero
    ranks /= ranks.sum()
    return ranks
