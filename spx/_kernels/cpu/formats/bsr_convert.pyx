"""Between BSR and CSR."""

cimport numpy as cnp
from libc.stdint cimport INT32_MAX, int32_t, int64_t
from libc.string cimport memset

from ..runtime.allocator cimport empty
from ..runtime.threads cimport part_count, run, team_size
from ..support.buffers cimport address, allocate, counts_to_offsets, index_type, record, type_of, view
from ..support.types cimport (
    DAMAGED, OK, Sparse, Table, Task, first_row, index_t, item_t, number_t, outside, row_start, set_index
)
from .blocks cimport Blocks, block_at, block_column, new_blocks, view_blocks

import numpy as np

from ..support import tables
from ..support.buffers import damage

cnp.import_array()


cdef struct Unblocking:
    Blocks A
    Sparse C
    int64_t parts


cdef inline int unblock_rows(
    const Unblocking* shared, int64_t part, const int64_t width, index_t* _i, item_t* _v
) noexcept nogil:
    """Row i * height + r of C is row r of each block in row i of A, side by side."""
    cdef Unblocking job = shared[0]
    cdef index_t* Cj = <index_t*>job.C.cols
    cdef item_t* Cx = <item_t*>job.C.data
    cdef const item_t* values
    cdef int64_t i, j, p, r, c, start, stop, out, height = job.A.height
    for i in range(first_row(&job.A.pattern, part, job.parts), first_row(&job.A.pattern, part + 1, job.parts)):
        start, stop = row_start(&job.A.pattern, i), row_start(&job.A.pattern, i + 1)
        out = start * height * width
        for r in range(height):
            for p in range(start, stop):
                j, values = block_column(&job.A, p), <item_t*>block_at(&job.A, p) + r * width
                if outside(j, job.A.pattern.n):
                    return DAMAGED
                for c in range(width):
                    Cj[out + c], Cx[out + c] = <index_t>(j * width + c), values[c]
                out += width
            (<index_t*>job.C.indptr)[i * height + r + 1] = <index_t>out
    return OK


cdef int unblock_part(const Unblocking* job, int64_t part, int thread, index_t* _i, item_t* _v) noexcept nogil:
    """A loop over so few columns costs more than its copies, unless its length is a constant."""
    if job.A.width == 1:
        return unblock_rows(job, part, 1, _i, _v)
    if job.A.width == 2:
        return unblock_rows(job, part, 2, _i, _v)
    if job.A.width == 3:
        return unblock_rows(job, part, 3, _i, _v)
    return unblock_rows(job, part, job.A.width, _i, _v)


cdef struct Blocking:
    Sparse A
    Blocks C
    int64_t* seen    # for each thread and column of blocks, a number that says when it was last met; at first zero
    int64_t* starts  # blocks in each part; then where each part begins, and where the last one ends
    int64_t parts


cdef inline int64_t first_band(const Blocking* job, int64_t part) noexcept nogil:
    return first_row(&job.A, part, job.parts) // job.C.height


cdef inline index_t divided(index_t column, index_t width) noexcept nogil:
    """Division by a constant is a multiplication, and several times quicker."""
    return column // 2 if width == 2 else column // 3 if width == 3 else column // 6 if width == 6 else column // width


cdef int count_part(const Blocking* shared, int64_t part, int thread, index_t* _i, void* _v) noexcept nogil:
    """starts[part] = the number of blocks in which the part's rows have an entry."""
    cdef Blocking job = shared[0]
    cdef const index_t* Ap = <index_t*>job.A.indptr
    cdef const index_t* Aj = <index_t*>job.A.cols
    cdef int64_t* seen = job.seen + thread * job.C.pattern.n
    cdef int64_t i, j, p, corner, count = 0
    cdef index_t width = <index_t>job.C.width
    for i in range(first_band(&job, part), first_band(&job, part + 1)):
        corner = -width  # the first column of the latest block
        for p in range(Ap[i * job.C.height], Ap[(i + 1) * job.C.height]):
            if outside(Aj[p], job.A.n):
                return DAMAGED
            if not 0 <= Aj[p] - corner < width:
                j = divided(Aj[p], width)
                count += seen[j] != -1 - i
                seen[j], corner = -1 - i, j * width
    job.starts[part] = count
    return OK


cdef int block_part(const Blocking* shared, int64_t part, int thread, index_t* _i, number_t* _v) noexcept nogil:
    """Add each entry to its block. A row's blocks come in the order in which they are first met, as in scipy."""
    cdef Blocking job = shared[0]
    cdef const index_t* Ap = <index_t*>job.A.indptr
    cdef const index_t* Aj = <index_t*>job.A.cols
    cdef int64_t* seen = job.seen + thread * job.C.pattern.n  # one more than the block's position
    cdef int64_t i, j, p, r, corner, start, out = job.starts[part], height = job.C.height
    cdef index_t width = <index_t>job.C.width
    cdef number_t* line = NULL  # row r of the latest block
    for i in range(first_band(&job, part), first_band(&job, part + 1)):
        start = out
        for r in range(height):
            corner = -width
            for p in range(Ap[i * height + r], Ap[i * height + r + 1]):
                if outside(Aj[p], job.A.n):
                    return DAMAGED
                if not 0 <= Aj[p] - corner < width:
                    j = divided(Aj[p], width)
                    if seen[j] <= start:  # a thread takes its parts in order, so earlier rows' positions are lower
                        if out == job.starts[part + 1]:
                            return DAMAGED
                        memset(block_at(&job.C, out), 0, job.C.size)
                        (<index_t*>job.C.pattern.cols)[out] = <index_t>j
                        seen[j] = out = out + 1
                    corner, line = j * width, <number_t*>block_at(&job.C, seen[j] - 1) + r * width
                line[Aj[p] - corner] += (<number_t*>job.A.data)[p]
        (<index_t*>job.C.pattern.indptr)[i + 1] = <index_t>out
    return OK


cdef Table UNBLOCK, BLOCK


def _register_items(int slot, index_t _i, item_t _v):
    UNBLOCK[slot] = <Task>unblock_part[index_t, item_t]


def _register_numbers(int slot, index_t _i, number_t _v):
    BLOCK[slot] = <Task>block_part[index_t, number_t]


tables.fill(_register_items, tables.ITEMS)
tables.fill(_register_numbers, tables.NUMBERS)


def bsr_to_csr(matrix):
    """The compressed matrix with an entry for every value of every block."""
    cdef Unblocking job
    matrix = view_blocks(matrix, &job.A, None)
    cdef int64_t m = job.A.pattern.m * job.A.height, n = job.A.pattern.n * job.A.width
    cdef int64_t nnz = job.A.pattern.nnz * job.A.height * job.A.width
    result = allocate(&job.C, True, m, n, nnz, job.A.pattern.wide or max(m, n, nnz) > INT32_MAX, type_of(matrix[3]))
    cdef int threads = team_size(nnz + m)
    job.parts = part_count(threads)
    set_index(job.C.indptr, job.C.wide, 0, 0)
    if run(UNBLOCK[job.C.slot], &job, job.parts, threads):
        raise damage(matrix)
    return result


cdef tuple survey_blocks(Blocking* job, matrix, int64_t height, int64_t width):
    """Set the job up, and find where each part's blocks begin. Returns the threads, A's buffers, and more to keep."""
    matrix = view(matrix, &job.A)
    job.C.height, job.C.width = height, width
    job.C.pattern.m, job.C.pattern.n = job.A.m // height, job.A.n // width
    cdef int threads = team_size(2 * job.A.nnz + job.A.m)
    job.parts = part_count(threads)
    seen, starts = np.zeros((threads, job.C.pattern.n), np.int64), empty(job.parts + 1, cnp.NPY_INT64)
    job.seen, job.starts = <int64_t*>address(seen), <int64_t*>address(starts)
    if run(<Task>count_part[int64_t] if job.A.wide else <Task>count_part[int32_t], job, job.parts, threads):
        raise damage(matrix)
    job.starts[job.parts] = job.C.pattern.nnz = counts_to_offsets(job.starts, job.parts)
    return threads, matrix, seen, starts


def count_blocks(matrix, int64_t height, int64_t width):
    """The number of blocks of that shape in which a compressed matrix has an entry."""
    cdef Blocking job
    survey_blocks(&job, matrix, height, width)
    return job.C.pattern.nnz


def bsr_from_csr(matrix, int64_t height, int64_t width):
    """A compressed matrix in blocks of that shape. Duplicates add up."""
    cdef Blocking job
    threads, matrix, _seen, _starts = survey_blocks(&job, matrix, height, width)
    indptr, cols = empty(job.C.pattern.m + 1, index_type(job.A.wide)), empty(job.C.pattern.nnz, index_type(job.A.wide))
    data = new_blocks(&job.C, job.C.pattern.nnz, height, width, matrix[3].dtype)
    job.C.pattern.indptr, job.C.pattern.cols = address(indptr), address(cols)
    set_index(job.C.pattern.indptr, job.A.wide, 0, 0)
    if run(BLOCK[job.A.slot], &job, job.parts, threads):
        raise damage(matrix)
    return record(indptr, None, cols, data, job.C.pattern.m, job.C.pattern.n)
