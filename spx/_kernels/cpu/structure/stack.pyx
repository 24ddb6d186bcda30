"""Joining matrices side by side and one above another."""

cimport numpy as cnp
from libc.stdint cimport INT32_MAX, int32_t, int64_t
from libc.string cimport memcpy

from ..support.entry_iterator cimport BLOCK, ROWS, Block, next_block, open_entries
from ..support.buffers cimport address, allocate, view
from ..support.types cimport DAMAGED, OK, Sparse, Task, first_row, index_t, set_index, share
from ..runtime.allocator cimport empty
from ..runtime.threads cimport part_count, run, team_size

from ..support.buffers import damage, widened

cnp.import_array()


cdef struct Piece:
    Sparse A
    int64_t top, left  # its corner in the result
    int64_t start      # where its entries begin; if compressed, where those of its band of rows do
    int64_t band       # how many pieces from this one on share its rows


cdef struct Stack:
    Piece* pieces
    Sparse C
    int64_t* jobs  # for each part: a piece, and which part of how many of that piece's work it is


cdef inline bint shift(
    const index_t* source, int64_t count, int64_t offset, int64_t length, index_t* target
) noexcept nogil:
    """target = source + offset. False if an index is not in 0..length."""
    cdef int64_t p
    cdef index_t signs = 0, last = <index_t>(length - 1), by = <index_t>offset
    for p in range(count):
        target[p] = source[p] + by
        signs |= source[p] | (last - source[p])
    return signs >= 0


cdef inline bint copy_entries(
    const Stack* job, const Piece* piece, int64_t p, int64_t count, int64_t out, index_t* _i
) noexcept nogil:
    cdef const Sparse* A = &piece.A
    if A.cast == NULL:
        memcpy(job.C.data + out * A.size, A.data + p * A.size, count * A.size)
    else:
        A.cast(A.data + p * A.stored_size, job.C.data + out * A.size, count)
    return shift(<index_t*>A.cols + p, count, piece.left, A.n, <index_t*>job.C.cols + out)


cdef int stack_band(Stack* job, int64_t part, int thread, index_t* _i, void* _v) noexcept nogil:
    """Each row of C is the same row of each piece in the band, end to end."""
    cdef const Piece* pieces = job.pieces + job.jobs[3 * part]
    cdef int64_t number = job.jobs[3 * part + 1], parts = job.jobs[3 * part + 2]
    cdef int64_t first = share(pieces.A.m, number, parts), last = share(pieces.A.m, number + 1, parts)
    cdef int64_t i, k, out = pieces.start
    cdef index_t* Cp = <index_t*>job.C.indptr + pieces.top
    cdef const index_t* Ap = <index_t*>pieces.A.indptr
    if pieces.band == 1:
        first, last = first_row(&pieces.A, number, parts), first_row(&pieces.A, number + 1, parts)
        for i in range(first, last):
            Cp[i + 1] = <index_t>(out + Ap[i + 1])
        return OK if copy_entries(job, pieces, Ap[first], Ap[last] - Ap[first], out + Ap[first], _i) else DAMAGED
    for k in range(pieces.band):
        out += (<index_t*>pieces[k].A.indptr)[first]
    for i in range(first, last):
        for k in range(pieces.band):
            Ap = <index_t*>pieces[k].A.indptr
            if not copy_entries(job, pieces + k, Ap[i], Ap[i + 1] - Ap[i], out, _i):
                return DAMAGED
            out += Ap[i + 1] - Ap[i]
        Cp[i + 1] = <index_t>out
    return OK


cdef int stack_piece(Stack* job, int64_t part, int thread, index_t* _i, void* _v) noexcept nogil:
    """C's coordinates are those of each piece in turn, moved to its corner."""
    cdef const Piece* piece = job.pieces + job.jobs[3 * part]
    cdef int64_t out, number = job.jobs[3 * part + 1], parts = job.jobs[3 * part + 2]
    cdef Block block
    open_entries(&block, &piece.A, share(piece.A.nnz, number, parts), share(piece.A.nnz, number + 1, parts), ROWS)
    while next_block(&block):
        out = piece.start + block.start
        if not (
            shift(<index_t*>block.rows, block.size, piece.top, piece.A.m, <index_t*>job.C.rows + out)
            and copy_entries(job, piece, block.start, block.size, out, _i)
        ):
            return DAMAGED
    return OK


def stack(list matrices, list corners, int64_t m, int64_t n, cnp.dtype dtype, bint compressed):
    """The m x n matrix of `dtype` that holds each matrix at its (top, left) corner."""
    cdef Stack job
    cdef int64_t k, count = len(matrices), nnz = 0
    pieces = empty(count * sizeof(Piece), cnp.NPY_UINT8)
    job.pieces = <Piece*>address(pieces)
    matrices = [view(matrices[k], &job.pieces[k].A, dtype) for k in range(count)]
    cdef bint wide = max(m, n) > INT32_MAX
    for k in range(count):
        job.pieces[k].top, job.pieces[k].left = corners[k]
        job.pieces[k].start, nnz, wide = nnz, nnz + job.pieces[k].A.nnz, wide or job.pieces[k].A.wide
    wide = wide or (compressed and nnz > INT32_MAX)
    for k in range(count):
        if wide and not job.pieces[k].A.wide:
            matrices[k] = view(widened(matrices[k]), &job.pieces[k].A, dtype)
    result = allocate(&job.C, compressed, m, n, nnz, wide, dtype.type_num)

    cdef int threads = team_size(nnz + (2 * m if compressed else 0))
    cdef int64_t band, entries, number, shares, parts = 0, portion = nnz // part_count(threads) + BLOCK
    jobs = empty(3 * (count + part_count(threads)), cnp.NPY_INT64)
    job.jobs, k = <int64_t*>address(jobs), 0
    while k < count:
        band, entries = 1, job.pieces[k].A.nnz
        while compressed and k + band < count and job.pieces[k + band].top == job.pieces[k].top:
            band, entries = band + 1, entries + job.pieces[k + band].A.nnz
        job.pieces[k].band, shares = band, 1 + entries // portion
        for number in range(shares):
            job.jobs[3 * parts], job.jobs[3 * parts + 1], job.jobs[3 * parts + 2] = k, number, shares
            parts += 1
        k += band
    cdef Task task = <Task>stack_piece[int64_t] if wide else <Task>stack_piece[int32_t]
    if compressed:
        set_index(job.C.indptr, wide, 0, 0)
        task = <Task>stack_band[int64_t] if wide else <Task>stack_band[int32_t]
    if run(task, &job, parts, threads):
        raise damage(*matrices)
    return result
