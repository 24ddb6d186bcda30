"""Norms of compressed rows, and their spread about a centre. Built once for each instruction set."""

cimport cython
cimport numpy as cnp
from libc.stdint cimport int64_t

from ..support cimport tuning
from ..support.buffers cimport address, plain, type_of, view
from ..support.types cimport OK, Sparse, Task, first_row, row_start
from ..support.simd cimport Doubles
from ..support.numpy_loops cimport clear_errors, collect_errors, report_errors
from ..runtime.allocator cimport empty
from ..support.short_rows cimport masked_sum
from ..runtime.threads cimport part_count, run, team_size

import numpy as np

cnp.import_array()

cdef enum:
    MASKED = 16  # terms that `masked_sum` adds with no branch

ctypedef fused stored_t:
    float
    double
    long double

ctypedef fused sum_t:
    double
    long double


cdef struct Distances:
    Sparse A
    const void* centres  # or NULL
    void* out
    bint squared
    int64_t parts, errors


cdef inline sum_t distance(sum_t offset, const bint squared) noexcept nogil:
    return offset * offset if squared else max(offset, -offset)


cdef inline sum_t leaf(const stored_t* x, int64_t count, sum_t centre, const bint squared) noexcept nogil:
    cdef sum_t lanes[8]
    cdef sum_t total = 0
    cdef int64_t p, k, done = 0
    if count >= tuning.SHORT_ROW:
        done = count & -8
        for k in range(8):
            lanes[k] = 0
        for p in range(count >> 3):
            for k in range(8):
                lanes[k] += distance[sum_t](x[8 * p + k] - centre, squared)
        total = ((lanes[0] + lanes[4]) + (lanes[2] + lanes[6])) + ((lanes[1] + lanes[5]) + (lanes[3] + lanes[7]))
    for p in range(done, count):
        total += distance[sum_t](x[p] - centre, squared)
    return total


cdef sum_t pairwise(const stored_t* x, int64_t count, sum_t centre, bint squared) noexcept nogil:
    cdef int64_t half = count // 2
    if count > tuning.PAIRWISE_LEAF:
        return pairwise(x, half, centre, squared) + pairwise(x + half, count - half, centre, squared)
    return leaf(x, count, centre, True) if squared else leaf(x, count, centre, False)


cdef inline double short_row(const stored_t* x, int64_t count, const bint squared) noexcept nogil:
    """As `leaf` about zero, with no branch on `count`. It reads MASKED values."""
    cdef double terms[MASKED]
    cdef int k
    for k in range(MASKED):
        terms[k] = distance[double](<double>x[k], squared)
    return masked_sum(<double*>terms, min(count, MASKED), MASKED, <Doubles*>NULL)


cdef int sum_distances(Distances* job, int64_t part, int thread, stored_t* _i, sum_t* _v) noexcept nogil:
    """out[i] = the sum over row i of |Ax[p] - centres[i]|, or of its square."""
    cdef const stored_t* x
    cdef int64_t i, p, count
    cdef sum_t centre = 0
    cdef int64_t masked_end = job.A.nnz - MASKED if sum_t is double and job.centres == NULL else -1
    clear_errors()
    for i in range(first_row(&job.A, part, job.parts), first_row(&job.A, part + 1, job.parts)):
        p = row_start(&job.A, i)
        if job.centres != NULL:
            centre = (<sum_t*>job.centres)[i]
        x, count = <stored_t*>job.A.data + p, row_start(&job.A, i + 1) - p
        if 0 < count <= MASKED and p <= masked_end:
            (<sum_t*>job.out)[i] = short_row(x, count, True) if job.squared else short_row(x, count, False)
        elif count < tuning.SHORT_ROW and job.squared:
            (<sum_t*>job.out)[i] = leaf(x, count, centre, True)
        else:
            (<sum_t*>job.out)[i] = pairwise(x, count, centre, job.squared)
    collect_errors(&job.errors)
    return OK


def row_distances(matrix, bint squared, centres=None):
    """For a compressed matrix of real floats, each row's sum of |value - centre| or of its square."""
    cdef Distances job
    matrix = view(matrix, &job.A)
    cdef Task task = <Task>sum_distances[float, double] if job.A.size == 4 else <Task>sum_distances[double, double]
    out = empty(job.A.m, max(type_of(matrix[3]), cnp.NPY_DOUBLE))
    if type_of(out) != cnp.NPY_DOUBLE:
        task = <Task>sum_distances[cython.longdouble, cython.longdouble]
    centres = None if centres is None else plain(centres, out.dtype)
    cdef int threads = team_size(job.A.nnz // 2 + 4 * job.A.m)
    job.centres, job.out = NULL if centres is None else address(centres), address(out)
    job.squared, job.parts, job.errors = squared, part_count(threads), 0
    run(task, &job, job.parts, threads)
    report_errors(np.square if squared else np.add, job.errors)
    return out
