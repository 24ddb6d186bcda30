"""Which unknowns of a matrix are strongly coupled, and their grouping into the unknowns of a coarser one.

The coupling of i to j is -A[i, j] times the sign of A[i, i]. Only real parts count.
"""

cimport numpy as cnp
from libc.stdint cimport int32_t, int64_t

from .common cimport NONE, has_stray_column, view_rows
from ..runtime.allocator cimport empty
from ..runtime.threads cimport part_count, run, team_size
from ..support.buffers cimport address, allocate, counts_to_offsets, plain
from ..support.types cimport DAMAGED, OK, Sparse, Task, first_row, outside

import numpy as np

from ..support.buffers import damage

cnp.import_array()

cdef enum:
    DOMINANCE = 5  # of a diagonal entry over the rest of its row, from which the smoother needs no help there
    FREE = -2      # in place of an aggregate; NONE is for an unknown that is left out for good


cdef struct Filter:
    Sparse A, J
    const double* floors
    double* strongest   # coupling in each row, or 0
    double* scales      # what turns each row's entries into weights
    int64_t* counts     # of each part's strong entries
    int64_t parts
    double threshold, damping


cdef int weigh_rows(Filter* job, int64_t part, int thread, void* _i, void* _v) noexcept nogil:
    cdef const int32_t* Ap = <int32_t*>job.A.indptr
    cdef const int32_t* Aj = <int32_t*>job.A.cols
    cdef const double* Ax = <double*>job.A.data
    cdef int64_t i, p, count = 0
    cdef double diagonal, total, others, least, greatest, sign, strongest, strong, value
    for i in range(first_row(&job.A, part, job.parts), first_row(&job.A, part + 1, job.parts)):
        diagonal = total = others = least = greatest = strong = 0
        for p in range(Ap[i], Ap[i + 1]):
            if outside(Aj[p], job.A.n):
                return DAMAGED
            value = Ax[p] * (Aj[p] != i)
            diagonal, total, others = diagonal + (Ax[p] - value), total + Ax[p], others + abs(value)
            least, greatest = min(least, value), max(greatest, value)
        sign, strongest = 1 if diagonal > 0 else -1, -least if diagonal > 0 else greatest
        if not (job.floors[i] < abs(diagonal) < DOMINANCE * others and strongest > 0):
            job.strongest[i] = job.scales[i] = 0
            continue
        for p in range(Ap[i], Ap[i + 1]):
            count += -sign * Ax[p] >= job.threshold * strongest
            strong -= sign * Ax[p] * (-sign * Ax[p] >= job.threshold * strongest)
        # Weak couplings go to the diagonal, so that the weights still reproduce a constant where A does.
        job.strongest[i], job.scales[i], count = strongest, -sign / (strong + max(sign * total, 0)), count + 1
    job.counts[part] = count
    return OK


cdef int write_weights(Filter* job, int64_t part, int thread, void* _i, void* _v) noexcept nogil:
    cdef const int32_t* Ap = <int32_t*>job.A.indptr
    cdef const int32_t* Aj = <int32_t*>job.A.cols
    cdef const double* Ax = <double*>job.A.data
    cdef int32_t* Jj = <int32_t*>job.J.cols
    cdef double* Jx = <double*>job.J.data
    cdef int64_t i, p, end = job.counts[part]
    cdef double sign, scale, least
    for i in range(first_row(&job.A, part, job.parts), first_row(&job.A, part + 1, job.parts)):
        if job.strongest[i] > 0:
            sign, scale = 1 if job.scales[i] < 0 else -1, job.damping * job.scales[i]
            least = job.threshold * job.strongest[i]
            for p in range(Ap[i], Ap[i + 1]):
                Jj[end], Jx[end] = Aj[p], scale * Ax[p]
                end += (-sign * Ax[p] >= least) & (end + 1 < job.counts[part + 1])
            Jj[end], Jx[end] = <int32_t>i, 1 - job.damping
            end += end < job.counts[part + 1]
        (<int32_t*>job.J.indptr)[i + 1] = <int32_t>end
    return OK


def strong_weights(matrix, floors, double threshold, double damping):
    """J = I - damping * inv(D) @ F for the strong part F of a real matrix, and each row's strongest coupling."""
    cdef Filter job
    matrix = view_rows(matrix, &job.A)
    floors = plain(floors, np.dtype(np.float64))
    if job.A.size != sizeof(double) or floors.shape != (job.A.m,) or not threshold > 0:
        raise ValueError("weights need a real matrix, a floor for each row and a positive threshold")
    cdef int threads = team_size(2 * job.A.nnz)
    job.parts, job.threshold, job.damping = part_count(threads), threshold, damping
    strongest, scales = empty(job.A.m, cnp.NPY_DOUBLE), empty(job.A.m, cnp.NPY_DOUBLE)
    counts = empty(job.parts + 1, cnp.NPY_INT64)
    job.floors, job.strongest = <double*>address(floors), <double*>address(strongest)
    job.scales, job.counts = <double*>address(scales), <int64_t*>address(counts)
    if run(<Task>weigh_rows, &job, job.parts, threads):
        raise damage(matrix)
    job.counts[job.parts] = counts_to_offsets(job.counts, job.parts)
    weights = allocate(&job.J, True, job.A.m, job.A.m, job.counts[job.parts], False, cnp.NPY_DOUBLE)
    (<int32_t*>job.J.indptr)[0] = 0
    run(<Task>write_weights, &job, job.parts, threads)
    return weights, strongest


cdef struct Grouping:
    const int32_t* Jp
    const int32_t* Jj
    const double* Jx
    const double* strongest
    int32_t* labels
    int32_t n, count
    double balance


cdef inline bint is_mutual(const Grouping* job, int32_t i, int32_t j) noexcept nogil:
    """Whether j, on which i depends, is not held far more tightly elsewhere, as it is across a jump."""
    return job.strongest[i] >= job.balance * job.strongest[j] and job.labels[j] != NONE


cdef void found_aggregates(Grouping* job, bint crowded) noexcept nogil:
    """Each unknown whose mutual neighbours are all free takes them. If `crowded`, it takes whichever are."""
    cdef int32_t i, j, p, free, taken
    for i in range(job.n):
        if job.labels[i] != FREE:
            continue
        free = taken = 0
        for p in range(job.Jp[i], job.Jp[i + 1] - 1):
            j = job.Jj[p]
            if is_mutual(job, i, j):
                free, taken = free + (job.labels[j] == FREE), taken + (job.labels[j] != FREE)
                if taken and not crowded:
                    break
        if crowded or (free > 0 and taken == 0):
            for p in range(job.Jp[i], job.Jp[i + 1]):
                if job.labels[job.Jj[p]] == FREE and is_mutual(job, i, job.Jj[p]):
                    job.labels[job.Jj[p]] = job.count
            job.count += 1


cdef void join_aggregates(Grouping* job, int32_t* joined) noexcept nogil:
    """Each free unknown joins the aggregate of the neighbour on which it depends most."""
    cdef int32_t i, p
    cdef double heaviest
    for i in range(job.n):
        joined[i], heaviest = job.labels[i], 0
        for p in range(job.Jp[i], job.Jp[i + 1] - 1 if joined[i] == FREE else 0):
            if job.labels[job.Jj[p]] >= 0 and job.Jx[p] > heaviest:
                joined[i], heaviest = job.labels[job.Jj[p]], job.Jx[p]
    job.labels = joined


def aggregate(weights, strongest, double balance):
    """Each unknown's aggregate, or -1 if its row of weights is empty, and the count of aggregates."""
    cdef Sparse J
    cdef int64_t i
    weights, strongest = view_rows(weights, &J), plain(strongest, np.dtype(np.float64))
    if J.size != sizeof(double) or strongest.shape != (J.m,):
        raise ValueError("aggregates need real weights, and a strongest coupling for each row")
    labels, spare = empty(J.m, cnp.NPY_INT32), empty(J.m, cnp.NPY_INT32)
    cdef int32_t* first = <int32_t*>address(labels)
    cdef int32_t* second = <int32_t*>address(spare)
    cdef Grouping job = Grouping(
        <int32_t*>J.indptr, <int32_t*>J.cols, <double*>J.data, <double*>address(strongest), first, J.m, 0, balance
    )
    if has_stray_column(&J):
        raise damage(weights)
    with nogil:
        for i in range(J.m):
            first[i] = FREE if job.Jp[i + 1] > job.Jp[i] else NONE
        found_aggregates(&job, False)
        join_aggregates(&job, second)
        join_aggregates(&job, first)
        found_aggregates(&job, True)
    return labels, job.count
