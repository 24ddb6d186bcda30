"""Picking blocks, or one diagonal's elements, out of a BSR matrix."""

cimport numpy as cnp
from libc.stdint cimport int64_t, uint64_t
from libc.string cimport memcpy

from ..runtime.allocator cimport empty
from ..runtime.threads cimport BYTES_PER_UNIT, part_count, run, team_size
from ..support.buffers cimport address, plain, type_of
from ..support.types cimport (
    DAMAGED, OK, Table, Task, first_row, index_at, index_t, item_t, number_t, outside, prefetch, row_start, share,
    unlikely
)
from . cimport tuning
from .blocks cimport Blocks, block_at, block_column, new_blocks, open_blocks, view_blocks

from ..support import tables
from ..support.buffers import damage

cnp.import_array()


cdef struct Take:
    Blocks A, C
    const void* positions
    bint wide, transposed
    int64_t stored, count, parts


cdef inline int take_blocks_of(
    const Take* shared, int64_t part, const int64_t height, const int64_t width, item_t* _v
) noexcept nogil:
    """Cx[q] = Ax[positions[q]], or its transpose."""
    cdef Take job = shared[0]
    cdef const item_t* source
    cdef item_t* target
    cdef int64_t p, q, r, c
    for q in range(share(job.count, part, job.parts), share(job.count, part + 1, job.parts)):
        p = index_at(job.positions, job.wide, q)
        if outside(p, job.stored):
            return DAMAGED
        prefetch(block_at(&job.A, index_at(job.positions, job.wide, min(q + tuning.BLOCKS_AHEAD, job.count - 1))))
        source, target = <item_t*>block_at(&job.A, p), <item_t*>block_at(&job.C, q)
        if not job.transposed:
            memcpy(target, source, height * width * sizeof(item_t))
            continue
        for c in range(width):
            for r in range(height):
                target[c * height + r] = source[r * width + c]
    return OK


cdef int take_part(const Take* job, int64_t part, int thread, void* _i, item_t* _v) noexcept nogil:
    """Loops over the smallest blocks cost more than their copies, unless their lengths are constants."""
    if job.A.height == job.A.width == 2:
        return take_blocks_of(job, part, 2, 2, _v)
    if job.A.height == job.A.width == 3:
        return take_blocks_of(job, part, 3, 3, _v)
    return take_blocks_of(job, part, job.A.height, job.A.width, _v)


cdef struct Diagonal:
    Blocks A
    int64_t k, parts
    void* out


cdef int diagonal_part(const Diagonal* shared, int64_t part, int thread, void* _i, number_t* _v) noexcept nogil:
    """out[min(row, column)] = the sum of the stored values whose column - row is k."""
    cdef Diagonal job = shared[0]
    cdef int64_t i, j, p, r, shift, top, bottom, least, greatest, start, stop
    cdef int64_t height = job.A.height, width = job.A.width
    cdef number_t* out = <number_t*>job.out + min(job.k, 0)  # by row
    for i in range(first_row(&job.A.pattern, part, job.parts), first_row(&job.A.pattern, part + 1, job.parts)):
        top, bottom = max(i * height, -job.k), min((i + 1) * height, job.A.pattern.n * width - job.k)
        if top >= bottom:
            continue
        for r in range(top, bottom):
            out[r] = 0
        least, greatest = top + job.k, bottom - 1 + job.k  # of the diagonal's columns
        start, stop = row_start(&job.A.pattern, i), row_start(&job.A.pattern, i + 1)
        for p in range(start, stop):
            j = block_column(&job.A, p)
            if unlikely(<uint64_t>(greatest - j * width) < <uint64_t>(greatest - least + width)):
                if outside(j, job.A.pattern.n):
                    return DAMAGED
                prefetch(block_at(&job.A, p + tuning.BLOCKS_AHEAD * (stop - start)))  # its like, some rows on
                shift = i * height + job.k - j * width  # the diagonal's offset within this block
                for r in range(max(-shift, 0), min(height, width - shift)):
                    out[i * height + r] += (<number_t*>block_at(&job.A, p))[r * width + r + shift]
    return OK


cdef Table TAKE, DIAGONAL


def _register_items(int slot, index_t _i, item_t _v):
    TAKE[slot] = <Task>take_part[item_t]


def _register_numbers(int slot, index_t _i, number_t _v):
    DIAGONAL[slot] = <Task>diagonal_part[number_t]


tables.fill(_register_items, tables.ITEMS)
tables.fill(_register_numbers, tables.NUMBERS)


def take_blocks(blocks, cnp.ndarray positions, bint transposed=False):
    """blocks[positions] of a 3-D array, with each block `transposed` or not."""
    cdef Take job
    cdef cnp.ndarray source = open_blocks(&job.A, plain(blocks))
    job.positions, job.wide, job.transposed = address(positions), positions.itemsize == 8, transposed
    job.stored, job.count = source.shape[0], positions.shape[0]
    height, width = (job.A.width, job.A.height) if transposed else (job.A.height, job.A.width)
    out = new_blocks(&job.C, job.count, height, width, source.descr)
    cdef int threads = team_size(job.count * (2 + job.A.size // BYTES_PER_UNIT))
    job.parts = part_count(threads)
    if run(TAKE[type_of(source)], &job, job.parts, threads):
        raise damage()
    return out


def bsr_diagonal(matrix, int64_t k):
    """The elements of diagonal k, which lies within A or just outside it."""
    cdef Diagonal job
    matrix = view_blocks(matrix, &job.A, None)
    cdef int64_t rows = job.A.pattern.m * job.A.height, columns = job.A.pattern.n * job.A.width
    out = empty(min(rows + min(k, 0), columns - max(k, 0)), type_of(matrix[3]))
    cdef int threads = team_size(job.A.pattern.nnz + 2 * rows)
    job.k, job.out, job.parts = k, address(out), part_count(threads)
    if run(DIAGONAL[type_of(out)], &job, job.parts, threads):
        raise damage(matrix)
    return out
