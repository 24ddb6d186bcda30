"""Arithmetic on DIA matrices. Each operation lists terms, which add shifted runs of values to rows of its result."""

cimport numpy as cnp
from libc.stdint cimport int64_t
from libc.string cimport memcpy, memset

from ..matmul.dense_operands cimport Operand, new_result, open_operand
from ..runtime.allocator cimport empty, new_array, workspace
from ..runtime.threads cimport part_count, run, team_size
from ..support.buffers cimport address, type_of
from ..support.types cimport OK, Table, Task, ceil_div, index_at, index_t, number_t, share
from . cimport tuning
from .diagonals cimport Banded, Span, columns_of, diagonal_at, offset_of, view_diagonals

import numpy as np

from ..support import tables

cnp.import_array()

cdef enum:
    JOINT_TERMS = 3


cdef enum Action:
    COPY
    ADD
    ADD_SINGLES  # a is float32, and out float64
    SUBTRACT
    ADD_PRODUCT


cdef struct Term:
    # For j from span.start to span.stop, out[row, j] takes a[j], or a[j] * b[j]. The pointers are shifted to suit.
    Action action
    int64_t row
    Span span
    const char* a
    const char* b


cdef struct Sum:
    Term* terms
    int64_t count
    char* out
    int64_t rows, length
    int64_t width  # values in each element of `out` and of b, all of which one value of a multiplies
    int64_t strip  # elements that are finished together
    int64_t parts


cdef inline void add_products(
    const Term* terms, const int count, Span span, int64_t width, number_t* out
) noexcept nogil:
    """Several terms in one loop load and store `out` once, and read from memory side by side."""
    cdef const number_t* a[JOINT_TERMS]
    cdef const number_t* b[JOINT_TERMS]
    cdef number_t factors[JOINT_TERMS]
    cdef number_t total
    cdef int64_t j, c, t
    for t in range(count):
        a[t], b[t] = <number_t*>terms[t].a, <number_t*>terms[t].b
    if width == 1:
        for j in range(span.start, span.stop):
            total = out[j]
            for t in range(count):
                total += a[t][j] * b[t][j]
            out[j] = total
        return
    for j in range(span.start, span.stop):
        for t in range(count):
            factors[t] = a[t][j]
        for c in range(j * width, (j + 1) * width):
            total = out[c]
            for t in range(count):
                total += factors[t] * b[t][c]
            out[c] = total


cdef inline void add_term(const Term* term, Span span, int64_t width, number_t* out) noexcept nogil:
    cdef const number_t* a = <number_t*>term.a
    cdef int64_t j
    if term.action == COPY:
        memcpy(out + span.start, a + span.start, (span.stop - span.start) * sizeof(number_t))
    elif term.action == ADD:
        for j in range(span.start, span.stop):
            out[j] += a[j]
    elif number_t is double and term.action == ADD_SINGLES:
        for j in range(span.start, span.stop):
            (<double*>out)[j] += (<float*>term.a)[j]
    elif term.action == SUBTRACT:
        for j in range(span.start, span.stop):
            out[j] -= a[j]
    else:
        add_products(term, 1, span, width, out)


cdef inline int joint_terms(const Sum* job, int64_t first, Span strip) noexcept nogil:
    """How many terms from the first on are products that add to the whole strip of one row."""
    cdef const Term* terms = job.terms + first
    cdef int t, most = <int>min(job.count - first, JOINT_TERMS)
    for t in range(most):
        if terms[t].action != ADD_PRODUCT or terms[t].row != terms.row:
            return t
        if terms[t].span.start > strip.start or terms[t].span.stop < strip.stop:
            return t
    return most


cdef int sum_part(const Sum* job, int64_t part, int thread, void* _i, number_t* _v) noexcept nogil:
    """out = the sum of the terms, in their order, a strip of each row at a time."""
    cdef int64_t strips = ceil_div(job.length, job.strip), strip, start, stop, row, t, width = job.width
    cdef number_t* out = <number_t*>job.out
    cdef number_t* line
    cdef const Term* term
    cdef Span span
    cdef int joint
    for strip in range(share(strips, part, job.parts), share(strips, part + 1, job.parts)):
        start, stop = strip * job.strip, min((strip + 1) * job.strip, job.length)
        for row in range(job.rows):
            memset(out + (row * job.length + start) * width, 0, (stop - start) * width * sizeof(number_t))
        t = 0
        while t < job.count:
            term, joint = job.terms + t, joint_terms(job, t, Span(start, stop))
            span = Span(max(term.span.start, start), min(term.span.stop, stop))
            line = out + term.row * job.length * width
            if joint == JOINT_TERMS:
                add_products(term, JOINT_TERMS, span, width, line)
            elif joint == 2:
                add_products(term, 2, span, width, line)
            elif span.start < span.stop:
                add_term(term, span, width, line)
            t += max(joint, 1)
    return OK


cdef Table SUM


def _register(int slot, index_t _i, number_t _v):
    SUM[slot] = <Task>sum_part[number_t]


tables.fill(_register, tables.NUMBERS)


cdef object open_sum(Sum* job, int64_t most_terms):
    job.count, job.width = 0, 1
    return workspace(most_terms * sizeof(Term), &job.terms)


cdef inline void list_term(Sum* job, Action action, int64_t row, Span span, const char* a, const char* b) noexcept:
    job.terms[job.count] = Term(action, row, span, a, b)
    job.count += 1


cdef cnp.ndarray add_up(Sum* job, cnp.ndarray out, int64_t rows, int64_t length):
    cdef int64_t element_bytes = job.width * out.itemsize
    cdef int threads = team_size(<int64_t>min((job.count + rows) * <double>length * element_bytes / 24, 1e18))
    job.out, job.rows, job.length = <char*>address(out), rows, length
    job.strip, job.parts = ceil_div(tuning.STRIP_BYTES, max(element_bytes, 1)), part_count(threads)
    run(SUM[type_of(out)], job, job.parts, threads)
    return out


cdef cnp.ndarray new_diagonals(Sum* job, int64_t count, int64_t length, cnp.dtype dtype):
    return add_up(job, new_array((count, length), dtype), count, length)


def dia_spmm(diagonals, cnp.ndarray dense, cnp.dtype dtype, bint transposed=False):
    """A @ X or A.T @ X in `dtype`, for a 1-D or 2-D X."""
    cdef Banded A
    cdef Operand X
    cdef Sum job
    _buffers = view_diagonals(diagonals, &A, dtype)
    dense, _terms = open_operand(&X, dense, dtype, 0), open_sum(&job, A.count)
    cdef int64_t d, k, length = A.n if transposed else A.m
    cdef Span span
    for d in range(A.count):
        k = offset_of(&A, d)
        span = columns_of(&A, k)
        if transposed:  # Y[j] += data[d, j] * X[j - k]
            list_term(&job, ADD_PRODUCT, 0, span, diagonal_at(&A, d), X.data - k * X.stride)
        else:  # Y[i] += data[d, i + k] * X[i + k]
            span = Span(span.start - k, span.stop - k)
            list_term(&job, ADD_PRODUCT, 0, span, diagonal_at(&A, d) + k * A.size, X.data + k * X.stride)
    job.width = X.width
    return add_up(&job, new_result(length, dense, dtype), 1, length)


def dia_sums(diagonals, cnp.dtype dtype, bint by_columns):
    """The sums of A's rows or columns, added up in turn in `dtype`."""
    cdef Banded A
    cdef Sum job
    cdef bint widens = dtype.type_num == cnp.NPY_DOUBLE and diagonals[0].dtype.num == cnp.NPY_FLOAT
    _buffers = view_diagonals(diagonals, &A, None if widens else dtype)
    _terms = open_sum(&job, A.count)
    cdef int64_t d, shift, length = A.n if by_columns else A.m
    cdef Span span
    for d in range(A.count):
        span, shift = columns_of(&A, offset_of(&A, d)), 0 if by_columns else offset_of(&A, d)
        span = Span(span.start - shift, span.stop - shift)
        list_term(&job, ADD_SINGLES if widens else ADD, 0, span, diagonal_at(&A, d) + shift * A.size, NULL)
    return add_up(&job, empty(length, dtype.type_num), 1, length)


cdef dict rows_by_offset(list offsets):
    return {k: row for row, k in enumerate(offsets)}


def dia_spgemm(left, right, list offsets, int64_t length, cnp.dtype dtype):
    """The first `length` columns of those diagonals of A @ B, in `dtype`."""
    cdef Banded A, B
    cdef Sum job
    _buffers = view_diagonals(left, &A, dtype), view_diagonals(right, &B, dtype)
    _terms, rows = open_sum(&job, A.count * B.count), rows_by_offset(offsets)
    cdef int64_t d, e, a_offset, b_offset
    cdef Span a, b
    for e in range(B.count):
        b_offset = offset_of(&B, e)
        b = columns_of(&B, b_offset)
        for d in range(A.count):
            a_offset = offset_of(&A, d)
            a, row = columns_of(&A, a_offset), rows.get(a_offset + b_offset)
            if row is not None:  # C[row, j] += A[d, j - b_offset] * B[e, j]
                a = Span(max(a.start + b_offset, b.start), min(a.stop + b_offset, b.stop))
                list_term(&job, ADD_PRODUCT, row, a, diagonal_at(&A, d) - b_offset * A.size, diagonal_at(&B, e))
    return new_diagonals(&job, len(offsets), length, dtype)


cdef int list_diagonals(Sum* job, Action action, const Banded* A, dict rows) except -1:
    cdef int64_t d
    for d in range(A.count):
        list_term(job, action, rows[index_at(A.offsets, A.wide, d)], Span(0, A.length), diagonal_at(A, d), NULL)
    return 0


def dia_merge(left, right, ufunc, list offsets, int64_t length, cnp.dtype dtype):
    """The first `length` columns of those diagonals of ufunc(A, B), in `dtype`, padding included."""
    cdef Banded A, B
    cdef Sum job
    _buffers = view_diagonals(left, &A, dtype), view_diagonals(right, &B, dtype)
    _terms, rows = open_sum(&job, A.count + B.count), rows_by_offset(offsets)
    cdef int64_t d
    cdef Span both = Span(0, min(A.length, B.length))
    if ufunc is np.multiply:
        partners = {index_at(B.offsets, B.wide, d): d for d in range(B.count)}
        for d in range(A.count):
            k = index_at(A.offsets, A.wide, d)
            if k in rows:
                list_term(&job, ADD_PRODUCT, rows[k], both, diagonal_at(&A, d), diagonal_at(&B, partners[k]))
    else:
        list_diagonals(&job, ADD, &A, rows)
        list_diagonals(&job, SUBTRACT if ufunc is np.subtract else ADD, &B, rows)
    return new_diagonals(&job, len(offsets), length, dtype)


def dia_transpose(diagonals):
    """The values of A.T, whose offsets are the negatives of A's. Its padding is zero."""
    cdef Banded A
    cdef Sum job
    data, _offsets = view_diagonals(diagonals, &A, None)
    _terms = open_sum(&job, A.count)
    cdef int64_t d, k
    cdef Span span
    for d in range(A.count):
        k = offset_of(&A, d)
        span = columns_of(&A, k)
        list_term(&job, COPY, d, Span(span.start - k, span.stop - k), diagonal_at(&A, d) + k * A.size, NULL)
    return new_diagonals(&job, A.count, A.m, data.dtype)
