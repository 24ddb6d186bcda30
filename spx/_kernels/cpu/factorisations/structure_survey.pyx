"""One look at a square matrix, to learn which direct method may serve it."""

cimport numpy as cnp
from libc.math cimport INFINITY
from libc.stdint cimport int32_t, int64_t

from .common cimport conjugate, magnitude, real_part, value_t, view_rows
from ..runtime.allocator cimport empty
from ..support.buffers cimport address
from ..support.types cimport DAMAGED, OK, UNORDERED, Sparse, complex128_t, outside

from ...groups.factorisations import Survey
from ..support.buffers import damage

cnp.import_array()

cdef struct Findings:
    int64_t below, above       # stored entries on either side of the diagonal
    int64_t stored, nonzero, positive, negative  # diagonal entries
    int64_t lone               # rows with no other value than their diagonal one
    bint finite, mirrored, dominated
    double total, trace        # sums of all real parts, and of the diagonal's sizes
    double asymmetry, imbalance


cdef int read_rows(const Sparse* A, Findings* found, double* diagonal, value_t* _v) noexcept nogil:
    """Count the entries by where they lie, and note the size of each diagonal one."""
    cdef const int32_t* Ap = <int32_t*>A.indptr
    cdef const int32_t* Aj = <int32_t*>A.cols
    cdef const value_t* Ax = <value_t*>A.data
    cdef int64_t i, j, p, previous, nonzeros, below = 0, infinite = 0
    cdef double total
    for i in range(A.m):
        previous, nonzeros, diagonal[i], total = -1, 0, 0, 0
        for p in range(Ap[i], Ap[i + 1]):
            j = Aj[p]
            if outside(j, A.n):
                return DAMAGED
            if j <= previous:
                return UNORDERED
            previous = j
            below += j < i
            total += real_part(Ax[p])
            nonzeros += magnitude(Ax[p]) != 0
            infinite += not magnitude(Ax[p]) < INFINITY
            if j == i:
                diagonal[i] = magnitude(Ax[p])
                found.stored += 1
                found.nonzero += diagonal[i] != 0
                found.positive += real_part(Ax[p]) > 0
                found.negative += real_part(Ax[p]) < 0
        found.total, found.trace = found.total + total, found.trace + diagonal[i]
        found.lone += nonzeros == 1 and diagonal[i] != 0
    found.below, found.above, found.finite = below, A.nnz - below - found.stored, infinite == 0
    return OK


cdef inline void compare(Findings* found, value_t entry, value_t mirror, double first, double second) noexcept nogil:
    """Note how far an entry is from its mirror's conjugate, given the two diagonal entries beside them.

    The smaller of those sets the scale: beside a penalty of 1e30, any difference would look like rounding.
    """
    cdef double size = magnitude(entry), scale = max(min(first, second), size)
    cdef double difference = magnitude(entry - conjugate(mirror))
    if difference > found.asymmetry * scale:
        found.asymmetry = difference / scale
    if size > found.imbalance * min(first, second):
        found.imbalance = size / min(first, second)
    if size * size > 2 * first * second:
        found.dominated = False


cdef void compare_triangles(
    const Sparse* A, Findings* found, const double* diagonal, int32_t* cursor, double limit, value_t* _v
) noexcept nogil:
    """Pair each entry with its mirror, until the asymmetry passes `limit`.

    Rows are sorted, so row j's entries right of the diagonal are asked for in turn: cursor[j] is the next.
    """
    cdef const int32_t* Ap = <int32_t*>A.indptr
    cdef const int32_t* Aj = <int32_t*>A.cols
    cdef const value_t* Ax = <value_t*>A.data
    cdef value_t mirror, zero = 0
    cdef int64_t i, j, p, q, pairs = 0
    for i in range(A.m):
        p = Ap[i]
        while p < Ap[i + 1] and Aj[p] < i:
            j, mirror = Aj[p], zero
            q = cursor[j]
            while q < Ap[j + 1] and Aj[q] < i:
                compare(found, Ax[q], zero, diagonal[j], diagonal[Aj[q]])
                q += 1
            if q < Ap[j + 1] and Aj[q] == i:
                mirror, q, pairs = Ax[q], q + 1, pairs + 1
            compare(found, Ax[p], mirror, diagonal[i], diagonal[j])
            cursor[j], p = <int32_t>q, p + 1
        if p < Ap[i + 1] and Aj[p] == i:
            compare(found, Ax[p], Ax[p], diagonal[i], diagonal[i])
            p += 1
        cursor[i] = <int32_t>p
        if found.asymmetry > limit:
            return
    found.mirrored = pairs == found.below == found.above
    for j in range(0 if found.mirrored else A.m):
        for q in range(cursor[j], Ap[j + 1]):
            compare(found, Ax[q], zero, diagonal[j], diagonal[Aj[q]])


cdef int look(const Sparse* A, Findings* found, double* space, double limit, value_t* _v) noexcept nogil:
    cdef int status = read_rows(A, found, space, _v)
    if status == OK:
        compare_triangles(A, found, space, <int32_t*>(space + A.m), limit, _v)
    return status


def survey(matrix, double limit):
    """What a square matrix's structure is, or None if its rows are not sorted and merged."""
    cdef Sparse A
    cdef Findings found = Findings(0, 0, 0, 0, 0, 0, 0, True, False, True, 0, 0, 0, 0)
    cdef int status
    matrix = view_rows(matrix, &A)
    space = empty(2 * A.m, cnp.NPY_DOUBLE)
    cdef double* scratch = <double*>address(space)
    with nogil:
        if A.size == sizeof(double):
            status = look(&A, &found, scratch, limit, <double*>NULL)
        else:
            status = look(&A, &found, scratch, limit, <complex128_t*>NULL)
    if status == DAMAGED:
        raise damage(matrix)
    if status == UNORDERED:
        return None
    cdef int sign = 1 if found.positive == A.m else -1 if found.negative == A.m else 0
    return Survey(
        found.above == 0, found.below == 0, found.nonzero == A.m, sign, found.total / found.trace, found.lone,
        found.finite, found.asymmetry, found.imbalance, found.mirrored, found.dominated,
    )
