"""Writing a sparse matrix's entries into a dense one of the same shape."""

cimport numpy as cnp
from libc.stdint cimport int64_t
from libc.string cimport memcpy

from ..support cimport tuning
from ..support.entry_iterator cimport ROWS, RUNS, VALUES, Block, next_block, open_entries
from ..support.buffers cimport Dense, address, open_dense, type_of, view
from ..support.types cimport (
    DAMAGED, OK, Sparse, Table, Task, clear, first_row, index_t, number_t, outside, row_start, share
)
from ..runtime.allocator cimport has_spare, new_array
from ..runtime.threads cimport part_count, run, team_size
from ..support.column_partition cimport Tiling, open_tile, plan_tiles

import numpy as np

from ..support import tables
from ..support.buffers import damage
from .copies import copy_into

cnp.import_array()

cdef enum:
    HUGE_PAGE = 1 << 21

cdef enum Mode:
    ADD
    SUBTRACT
    SUBTRACT_FROM  # the sparse operand comes first
    ASSIGN
    FILL           # as ADD, after clearing the part's cells, which are contiguous


cdef struct Spread:
    Sparse A
    Tiling tiling
    Dense out
    const char* source  # contiguous rows to start from; NULL if `out` is ready
    Mode mode
    bint fresh  # `out` is zero already
    int64_t parts


cdef inline void put(number_t* cell, const number_t* value, Mode mode) noexcept nogil:
    cell[0] = value[0] if mode == ASSIGN else cell[0] - value[0] if mode == SUBTRACT else cell[0] + value[0]


cdef inline int spread_as(const Spread* job, Block* block, const Mode mode, index_t* _i, number_t* _v) noexcept nogil:
    """out[Ai[p], Aj[p]] += Ax[p], or -= or =."""
    cdef Dense out = job.out
    cdef const index_t* Ap = <index_t*>job.A.indptr
    cdef const index_t* Ai
    cdef const index_t* Aj
    cdef const number_t* Ax
    cdef char* row
    cdef int64_t i, p, q, size, m = job.A.m, n = job.A.n
    while next_block(block):
        Ai, Aj, Ax, size = <index_t*>block.rows, <index_t*>block.cols, <number_t*>block.values, block.size
        if Ai != NULL:
            for p in range(size):
                if outside(Ai[p], m) or outside(Aj[p], n):
                    return DAMAGED
                put(<number_t*>(out.data + Ai[p] * out.row_stride + Aj[p] * out.column_stride), Ax + p, mode)
            continue
        i, p = block.row - 1, 0
        while p < size:
            i += 1
            row, q = out.data + i * out.row_stride, min(Ap[i + 1] - block.start, size)
            while p < q:
                if outside(Aj[p], n):
                    return DAMAGED
                put(<number_t*>(row + Aj[p] * out.column_stride), Ax + p, mode)
                p += 1
        block.row = i
    return OK


cdef int spread_blocks(const Spread* job, Block* block, index_t* _i, number_t* _v) noexcept nogil:
    if job.mode == ASSIGN or job.mode == SUBTRACT:
        return spread_as(job, block, job.mode, _i, _v)
    return spread_as(job, block, ADD, _i, _v)


cdef int spread_rows(Spread* job, int64_t part, int thread, index_t* _i, number_t* _v) noexcept nogil:
    """out = source + A (or as the mode says), for a compressed A, in one pass over slabs of rows."""
    cdef const Sparse* A = &job.A
    cdef int64_t k, stop, start = first_row(A, part, job.parts), last = first_row(A, part + 1, job.parts)
    cdef int64_t slab = last - start, pitch = A.n * A.size
    cdef number_t zero = 0
    cdef Block block
    if job.source != NULL or job.mode == FILL:
        start, last = share(A.m, part, job.parts), share(A.m, part + 1, job.parts)
        slab = max(tuning.SLAB_BYTES // max(pitch, 1), 1)
    while start < last:
        stop = min(start + slab, last)
        if job.source != NULL and job.mode == SUBTRACT_FROM:
            for k in range(start * A.n, stop * A.n):
                (<number_t*>job.out.data)[k] = zero - (<number_t*>job.source)[k]
        elif job.source != NULL:
            memcpy(job.out.data + start * pitch, job.source + start * pitch, (stop - start) * pitch)
        elif job.mode == FILL:
            clear(job.out.data + start * pitch, (stop - start) * pitch, job.fresh)
        open_entries(&block, A, row_start(A, start), row_start(A, stop), ROWS | RUNS | VALUES)
        block.row = start
        if spread_blocks(job, &block, _i, _v):
            return DAMAGED
        start = stop
    return OK


cdef int spread_band(Spread* job, int64_t part, int thread, index_t* _i, number_t* _v) noexcept nogil:
    cdef Block block
    cdef int64_t pitch = job.A.m * job.A.size
    open_tile(&block, &job.tiling, part, ROWS | VALUES)
    if job.mode == FILL:
        clear(job.out.data + block.low * pitch, (block.high - block.low) * pitch, job.fresh)
    return spread_blocks(job, &block, _i, _v)


cdef Table SPREAD_ROWS, SPREAD_BAND


def _register(int slot, index_t _i, number_t _v):
    SPREAD_ROWS[slot] = <Task>spread_rows[index_t, number_t]
    SPREAD_BAND[slot] = <Task>spread_band[index_t, number_t]


tables.fill(_register, tables.NUMBERS)

cdef dict MODES = {"add": ADD, "subtract": SUBTRACT, "subtract_from": SUBTRACT_FROM, "assign": ASSIGN}


def spread(matrix, cnp.ndarray out, str mode, cnp.ndarray source=None):
    """out = source + A, source - A, A - source, or source overwritten by A, as `mode` says."""
    cdef Spread job
    cdef Sparse* A = &job.A
    cdef int64_t cells = cnp.PyArray_SIZE(out)
    if (<tuple>matrix)[0] is None and abs(out.strides[0]) > abs(out.strides[1]):
        # Bands of coordinates should be contiguous in the output.
        return spread(matrix.swapped(), out.T, mode, None if source is None else source.T)
    matrix = view(matrix, A, out.descr)
    job.mode, job.out, job.source = MODES[mode], open_dense(out), NULL
    source = out if source is None else source
    if job.mode == SUBTRACT_FROM or address(source) != address(out):
        if (
            A.indptr != NULL and cells and cnp.PyArray_ISCARRAY_RO(source) and cnp.PyArray_IS_C_CONTIGUOUS(out)
            and type_of(source) == type_of(out)
        ):
            job.source = <char*>address(source)
        elif job.mode == SUBTRACT_FROM:
            np.subtract(out.dtype.type(0), source, out=out)
        elif cnp.PyArray_IS_F_CONTIGUOUS(out):
            copy_into(out.T, source.T)
        else:
            copy_into(out, source)
    run_spread(&job, matrix, cells * A.size // 16 if job.source != NULL else 0)


cdef int run_spread(Spread* job, matrix, int64_t copying) except -1:
    cdef int status, threads = team_size(2 * job.A.nnz + copying)
    if job.A.indptr != NULL:
        job.parts = part_count(threads)
        status = run(SPREAD_ROWS[job.A.slot], job, job.parts, threads)
    else:
        _plan = plan_tiles(&job.tiling, &job.A, matrix, threads, 0)
        status = run(SPREAD_BAND[job.A.slot], job, job.tiling.parts, job.tiling.threads)
    if status:
        raise damage(matrix)


def to_dense(matrix, bint by_columns):
    """A as a new array, in C order or `by_columns`."""
    if (<tuple>matrix)[0] is None and not by_columns:
        return to_dense(matrix.swapped(), True).T
    cdef Spread job
    matrix = view(matrix, &job.A)
    cdef double size = <double>job.A.m * job.A.n * job.A.size
    cdef cnp.npy_intp shape[2]
    shape[0], shape[1] = job.A.m, job.A.n
    cdef bint mostly_untouched = size >= <double>job.A.nnz * <int>tuning.UNTOUCHED_BYTES
    if size < <int>tuning.CLEARED_BYTES or mostly_untouched or by_columns != (job.A.indptr == NULL):
        # Most pages may never be written, or a part's do not lie together.
        job.mode, out = ADD, cnp.PyArray_ZEROS(2, shape, type_of(matrix[3]), by_columns)
    else:
        job.mode, job.fresh = FILL, not has_spare(size)
        out = new_array((job.A.m, job.A.n), (<cnp.ndarray>matrix[3]).descr, by_columns, job.fresh)
    job.out, job.source = open_dense(out), NULL
    # If the threads do not clear the pages, the system does, as each is first written.
    cdef double cleared = size if job.mode == FILL else min(size, <double>job.A.nnz * HUGE_PAGE) * mostly_untouched
    run_spread(&job, matrix, <int64_t>cleared // 32)
    return out
