"""The incomplete factorisation without fill: L U equals A wherever A has an entry, and L + U has A's pattern."""

cimport numpy as cnp
from libc.math cimport INFINITY
from libc.stdint cimport int32_t, int64_t

from .common cimport BREAKDOWN, INTERRUPTED, NONE, checked, interrupted, magnitude, real_part, value_t, view_rows
from ..runtime.allocator cimport empty
from ..support.buffers cimport address
from ..support.types cimport DAMAGED, OK, Sparse, complex128_t, outside

import numpy as np

from ..support.buffers import damage

cnp.import_array()

cdef enum:
    SEARCH_COST = 16  # of finding one column in a sorted row, in entries read in turn


cdef struct Elimination:
    const int32_t* Ap
    const int32_t* Aj
    int32_t* place      # of each column in the current row; anything before that row's start means none
    int32_t* diagonal   # the position of each finished row's pivot
    int64_t n, row
    double shift, tolerance
    bint definite


cdef inline int64_t subtract_row(const Elimination* job, int64_t p, int64_t end, value_t* values) noexcept nogil:
    """Eliminate the entry at p from the row that runs to `end`, and return the work done."""
    cdef const int32_t* Aj = job.Aj
    cdef int64_t q, middle, high, first = job.diagonal[Aj[p]] + 1, last = job.Ap[Aj[p] + 1]
    cdef value_t factor = values[p] / values[first - 1]
    values[p] = factor
    if last - first <= SEARCH_COST * (end - p):
        for q in range(first, last):
            if job.place[Aj[q]] > p:
                values[job.place[Aj[q]]] -= factor * values[q]
        return last - first + 1
    for q in range(p + 1, end):  # a long pivot row, read whole by every short row, would take quadratic time
        high = last - 1
        while first < high:
            middle = (first + high) // 2
            first, high = (middle + 1, high) if Aj[middle] < Aj[q] else (first, middle)
        if Aj[first] == Aj[q]:
            values[q] -= factor * values[first]
    return SEARCH_COST * (end - p)


cdef int eliminate_rows(Elimination* job, value_t* values) noexcept nogil:
    cdef const int32_t* Aj = job.Aj
    cdef int64_t i, p, begin, end, pivot, work = 0
    cdef double floor, next_look = 0
    for i in range(job.n):
        job.row, begin, end = i, job.Ap[i], job.Ap[i + 1]
        for p in range(begin, end):
            if outside(Aj[p], job.n) or (p > begin and Aj[p] <= Aj[p - 1]):
                return DAMAGED
            job.place[Aj[p]] = <int32_t>p
        pivot = job.diagonal[i] = job.place[i]
        if pivot < begin:
            return BREAKDOWN
        values[pivot] *= 1 + job.shift
        floor = job.tolerance * magnitude(values[pivot])
        for p in range(begin, pivot):
            work += subtract_row(job, p, end, values)
        if not floor < (real_part(values[pivot]) if job.definite else magnitude(values[pivot])) < INFINITY:
            return BREAKDOWN
        if work > 100_000:
            work = 0
            if interrupted(&next_look, 0):
                return INTERRUPTED
    return OK


def incomplete_lu(matrix, double shift, double tolerance, bint definite):
    """The values of L - I + U for A + shift * diag(A), and the row that broke down, or -1."""
    cdef Sparse A
    cdef int status
    matrix = view_rows(matrix, &A)
    values, places, diagonal = matrix[3].copy(), np.full(A.m, NONE, np.int32), empty(A.m, cnp.NPY_INT32)
    cdef void* out = address(values)
    cdef Elimination job = Elimination(
        <int32_t*>A.indptr, <int32_t*>A.cols, <int32_t*>address(places), <int32_t*>address(diagonal), A.m, 0, shift,
        tolerance, definite,
    )
    with nogil:
        if A.size == sizeof(double):
            status = eliminate_rows(&job, <double*>out)
        else:
            status = eliminate_rows(&job, <complex128_t*>out)
    if checked(status) == DAMAGED:
        raise damage(matrix)
    return values, job.row if status == BREAKDOWN else NONE
