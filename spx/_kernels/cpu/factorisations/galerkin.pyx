"""C = R @ A @ P, one row at a time: row i of R @ A is added up in scratch, and at once multiplied by P.

Two calls of `spgemm` would count and store R @ A, which is larger than A and C together, and take three times as long.
Each part writes its rows to a buffer of its own, since counting them first would cost as much as computing them.
"""

cimport numpy as cnp
from libc.stdint cimport INT32_MAX, int32_t, int64_t
from libc.stdlib cimport free, realloc
from libc.string cimport memcpy

from .common cimport INTERRUPTED, NO_MEMORY, checked, has_stray_column, interrupted, value_t, view_rows
from ..runtime.allocator cimport empty, zeros
from ..runtime.threads cimport part_count, run, team_size
from ..support.buffers cimport address, allocate, type_of, view
from ..support.types cimport OK, Sparse, Task, complex128_t, first_row

from ..support.buffers import damage

cnp.import_array()

ctypedef fused stored_t:
    double
    complex128_t


cdef struct Sum:
    # A sparse row that is being added up. Between rows, `totals` and `seen` are all zero.
    void* totals
    unsigned char* seen
    int32_t* columns


cdef struct Piece:
    int32_t* columns
    void* values
    int64_t count, capacity, offset


cdef struct Product:
    Sparse R, A, P, C
    char* scratch
    Piece* pieces
    int32_t* ends  # of each row within its piece
    int64_t parts, spacing
    double next_look


cdef inline int64_t sum_bytes(int64_t length, int size) noexcept nogil:
    return (length // 64 + 1) * 64 * (size + 1 + sizeof(int32_t))


cdef inline Sum open_sum(char* place, int64_t length, int size) noexcept nogil:
    length = (length // 64 + 1) * 64
    return Sum(place, <unsigned char*>place + length * size, <int32_t*>(place + length * (size + 1)))


cdef inline int64_t add_row(
    Sum row, int64_t count, const int32_t* columns, const stored_t* values, int64_t begin, int64_t end, value_t factor
) noexcept nogil:
    """Add a multiple of a row to one that has `count` columns, and return the new count."""
    cdef value_t* totals = <value_t*>row.totals
    cdef int64_t j, p
    for p in range(begin, end):
        j = columns[p]
        if stored_t is double:
            totals[j] += factor * values[p]
        elif value_t is complex128_t:
            totals[j] += factor * values[p]
        if not row.seen[j]:
            row.columns[count], row.seen[j], count = <int32_t>j, True, count + 1
    return count


cdef inline int64_t add_up_row(const Product* job, int64_t i, Sum fine, Sum coarse, value_t* _v) noexcept nogil:
    """Leave row i of the product in `coarse`, and return its length."""
    cdef Sparse R = job.R, A = job.A, P = job.P
    cdef const int32_t* Ap = <int32_t*>A.indptr
    cdef const int32_t* Pp = <int32_t*>P.indptr
    cdef int64_t p, k, reached = 0, count = 0
    cdef value_t factor
    for p in range((<int32_t*>R.indptr)[i], (<int32_t*>R.indptr)[i + 1]):
        k, factor = (<int32_t*>R.cols)[p], (<double*>R.data)[p]
        reached = add_row(fine, reached, <int32_t*>A.cols, <value_t*>A.data, Ap[k], Ap[k + 1], factor)
    for p in range(reached):
        k = fine.columns[p]
        factor, (<value_t*>fine.totals)[k], fine.seen[k] = (<value_t*>fine.totals)[k], 0, 0
        count = add_row(coarse, count, <int32_t*>P.cols, <double*>P.data, Pp[k], Pp[k + 1], factor)
    return count


cdef bint make_room(Piece* piece, int64_t count, int size) noexcept nogil:
    if piece.count + count <= piece.capacity:
        return True
    piece.capacity = 2 * (piece.count + count)
    cdef void* columns = realloc(piece.columns, piece.capacity * sizeof(int32_t))
    if columns != NULL:
        piece.columns = <int32_t*>columns
    cdef void* values = realloc(piece.values, piece.capacity * size)
    if values != NULL:
        piece.values = values
    return columns != NULL and values != NULL


cdef int multiply_part(Product* job, int64_t part, int thread, void* _i, value_t* _v) noexcept nogil:
    cdef char* scratch = job.scratch + thread * job.spacing
    cdef Sum fine = open_sum(scratch, job.A.n, sizeof(value_t))
    cdef Sum coarse = open_sum(scratch + sum_bytes(job.A.n, sizeof(value_t)), job.P.n, sizeof(value_t))
    cdef Piece piece = job.pieces[part]
    cdef int64_t i, j, p, count
    cdef int status = OK
    for i in range(first_row(&job.R, part, job.parts), first_row(&job.R, part + 1, job.parts)):
        count = add_up_row(job, i, fine, coarse, _v)
        if not make_room(&piece, count, sizeof(value_t)):
            status = NO_MEMORY
            break
        if i % 256 == 0 and interrupted(&job.next_look, thread):
            status = INTERRUPTED
            break
        for p in range(count):
            j = piece.columns[piece.count + p] = coarse.columns[p]
            (<value_t*>piece.values)[piece.count + p] = (<value_t*>coarse.totals)[j]
            (<value_t*>coarse.totals)[j], coarse.seen[j] = 0, 0
        piece.count += count
        job.ends[i] = <int32_t>piece.count
    job.pieces[part] = piece
    return status


cdef int place_part(Product* job, int64_t part, int thread, void* _i, void* _v) noexcept nogil:
    cdef const Piece* piece = job.pieces + part
    cdef int64_t i
    for i in range(first_row(&job.R, part, job.parts), first_row(&job.R, part + 1, job.parts)):
        (<int32_t*>job.C.indptr)[i + 1] = <int32_t>(piece.offset + job.ends[i])
    if piece.count > 0:
        memcpy(<int32_t*>job.C.cols + piece.offset, piece.columns, piece.count * sizeof(int32_t))
        memcpy(job.C.data + piece.offset * job.C.size, piece.values, piece.count * job.C.size)
    return OK


cdef tuple join_pieces(Product* job, int type_num, int threads):
    cdef int64_t part, entries = 0
    for part in range(job.parts):
        job.pieces[part].offset, entries = entries, entries + job.pieces[part].count
    if entries > INT32_MAX:
        raise MemoryError("a coarse matrix would have more than 2**31 entries")
    result = allocate(&job.C, True, job.R.m, job.P.n, entries, False, type_num)
    (<int32_t*>job.C.indptr)[0] = 0
    run(<Task>place_part, job, job.parts, threads)
    return result


def galerkin(left, matrix, right):
    cdef Product job
    cdef int64_t part
    left, matrix, right = view(left, &job.R), view_rows(matrix, &job.A), view(right, &job.P)
    for outer in left, right:
        if outer[0] is None or type_of(outer[3]) != cnp.NPY_DOUBLE or job.R.wide or job.P.wide:
            raise ValueError("the outer factors must be compressed, with int32 indices and float64 values")
    if job.R.n != job.A.m or job.P.m != job.A.n:
        raise ValueError("the shapes of the three factors do not fit")
    if has_stray_column(&job.R) or has_stray_column(&job.A) or has_stray_column(&job.P):
        raise damage(left, matrix, right)
    cdef int threads = team_size(4 * job.A.nnz)
    job.parts, job.next_look = part_count(threads), 0
    job.spacing = sum_bytes(job.A.n, job.A.size) + sum_bytes(job.P.n, job.A.size)
    scratch, ends = zeros(threads * job.spacing, cnp.NPY_UINT8), empty(job.R.m, cnp.NPY_INT32)
    pieces = zeros(job.parts * sizeof(Piece), cnp.NPY_UINT8)
    job.scratch, job.ends, job.pieces = <char*>address(scratch), <int32_t*>address(ends), <Piece*>address(pieces)
    cdef Task task = <Task>multiply_part[double] if job.A.size == sizeof(double) else <Task>multiply_part[complex128_t]
    try:
        checked(run(task, &job, job.parts, threads))
        return join_pieces(&job, type_of(matrix[3]), threads)
    finally:
        for part in range(job.parts):
            free(job.pieces[part].columns)
            free(job.pieces[part].values)
