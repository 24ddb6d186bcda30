"""Keeping some entries: one pass marks them in a bit set, and a second copies the marked ones.

Built once for each instruction set.
"""

cimport numpy as cnp
from libc.stdint cimport INT32_MAX, int32_t, int64_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memcpy, memset

from ..support.entry_iterator cimport BLOCK, OVERRUN, ROWS, VALUES, Block, expand_rows, next_block, open_entries
from ..support.buffers cimport address, allocate, counts_to_offsets, plain, type_of, view
from ..support.types cimport (
    DAMAGED, OK, Sparse, Table, Task, ceil_div, count_bits, index_t, item_t, last_row_within, lowest_bit, set_index,
    share
)
from ..support.numpy_loops cimport Loop, call_loop, find_loop
from ..support.bitset cimport as_bits, marked_before, marked_positions
from ..runtime.allocator cimport empty
from ..runtime.threads cimport part_count, run, team_size

import numpy as np

from ..support import tables
from ..support.buffers import damage

cnp.import_array()

cdef enum Test:
    VALUE      # f(value, scalar) is true
    LISTED     # the column has a new number in a table
    IN_RANGE   # the column is one of start, start + step, ... (count of them)
    DIAGONALS  # column - row is one of start, start + 1, ...


cdef struct Selection:
    Sparse A, C
    Test test
    Loop loop
    const void* scalar
    const void* values  # to copy in place of A's own
    const void* table
    int64_t start, count
    uint64_t inverse  # of the step's odd factor, modulo 2**64
    int twos          # the step's other factors
    int64_t parts
    uint64_t* marks
    int64_t* offsets  # where each part's entries go


cdef inline int64_t part_start(const Selection* job, int64_t part) noexcept nogil:
    return min(share(ceil_div(job.A.nnz, BLOCK), part, job.parts) * BLOCK, job.A.nnz)


cdef inline index_t quotient(index_t offset, uint64_t inverse, int twos) noexcept nogil:
    """offset / step, with no division (Granlund and Montgomery). Only a whole quotient can lie in 0..count."""
    cdef uint64_t wide = <uint64_t>offset * inverse
    cdef uint32_t narrow = <uint32_t>offset * <uint32_t>inverse
    if index_t is int32_t:
        return <index_t>(narrow >> twos | narrow << (-twos & 31))
    else:
        return <index_t>(wide >> twos | wide << (-twos & 63))


cdef inline bint mark_indices(const Selection* job, const Block* block, uint8_t* keep, index_t* _i) noexcept nogil:
    cdef const index_t* Ai = <index_t*>block.rows
    cdef const index_t* Aj = <index_t*>block.cols
    cdef const index_t* table = <index_t*>job.table
    cdef int64_t p, size = block.size
    cdef index_t place, signs = 0, low = <index_t>job.start, last = <index_t>(job.A.n - 1)
    cdef index_t high = <index_t>(job.start + job.count - 1), count = <index_t>job.count
    cdef uint64_t inverse = job.inverse
    cdef int twos = job.twos
    for p in range(size):
        signs |= Aj[p] | (last - Aj[p])
    if signs < 0:
        return False
    if job.count == 0:
        memset(keep, 0, size)
    elif job.test == LISTED:
        for p in range(size):
            keep[p] = table[Aj[p]] >= 0
    elif job.test == DIAGONALS:
        for p in range(size):
            keep[p] = (Aj[p] - Ai[p] >= low) & (Aj[p] - Ai[p] <= high)
    else:
        for p in range(size):
            place = quotient(<index_t>(Aj[p] - low), inverse, twos)
            keep[p] = (place >= 0) & (place < count)
    return True


cdef int mark_part(Selection* job, int64_t part, int thread, index_t* _i, void* _v) noexcept nogil:
    cdef uint64_t keep[BLOCK >> 3]
    cdef uint64_t word
    cdef int64_t w, total = 0
    cdef Block block
    cdef int wanted = VALUES if job.test == VALUE else ROWS if job.test == DIAGONALS else 0
    open_entries(&block, &job.A, part_start(job, part), part_start(job, part + 1), wanted)
    while next_block(&block):
        memset(<uint8_t*>keep + block.size, 0, -block.size & 63)
        if job.test == VALUE:
            call_loop(&job.loop, block.size, block.values, True, job.scalar, False, keep)
        elif not mark_indices(job, &block, <uint8_t*>keep, _i):
            return DAMAGED
        for w in range(ceil_div(block.size, 64)):
            word = job.marks[block.start // 64 + w] = as_bits(keep + 8 * w)
            total += count_bits(word)
    job.offsets[part] = total
    return OK


cdef inline void renumber(const Selection* job, index_t* Cj, int64_t count) noexcept nogil:
    cdef int64_t k
    cdef index_t start = <index_t>job.start
    cdef uint64_t inverse = job.inverse
    cdef int twos = job.twos
    if job.test == LISTED:
        for k in range(count):
            Cj[k] = (<index_t*>job.table)[Cj[k]]
    elif job.test == IN_RANGE:
        for k in range(count):
            Cj[k] = quotient(<index_t>(Cj[k] - start), inverse, twos)


cdef int copy_part(Selection* job, int64_t part, int thread, index_t* _i, item_t* _v) noexcept nogil:
    """C = the marked entries, in their order. A row's new start is the number of marks before it."""
    cdef const Sparse* A = &job.A
    cdef const index_t* Ap = <index_t*>A.indptr
    cdef index_t* Cp = <index_t*>job.C.indptr
    cdef index_t* Cj = <index_t*>job.C.cols
    cdef item_t* Cx = <item_t*>job.C.data
    cdef const item_t* values = <item_t*>job.values
    cdef const index_t* source
    cdef const uint64_t* marks
    cdef item_t one = 1
    cdef index_t rows[BLOCK + OVERRUN]
    cdef int32_t found[BLOCK]
    cdef int32_t before[BLOCK >> 6]
    cdef int64_t k, size, count, start = part_start(job, part), stop = part_start(job, part + 1)
    cdef int64_t out = job.offsets[part], row = -1
    cdef int64_t i = last_row_within(A, start - 1, 0) + 1 if start and Ap != NULL else 0
    while start < stop:
        size, marks = min(BLOCK, stop - start), job.marks + start // 64
        count = marked_positions(marks, size, found, before)
        source = <index_t*>A.cols + start
        if count == size and values != NULL:
            memcpy(Cj + out, source, size * sizeof(index_t))
            memcpy(Cx + out, values + start, size * sizeof(item_t))
        else:
            for k in range(count):
                Cj[out + k] = source[found[k]]
                Cx[out + k] = one if values == NULL else values[start + found[k]]
        renumber(job, Cj + out, count)
        if Cp != NULL:
            while Ap[i] < start + size:
                Cp[i] = <index_t>(out + marked_before(marks, before, Ap[i] - start))
                i += 1
        elif count:
            if Ap != NULL:
                row = expand_rows(A, row, start, size, rows)
            source = &rows[0] if Ap != NULL else <index_t*>A.rows + start
            for k in range(count):
                (<index_t*>job.C.rows)[out + k] = source[found[k]]
        start, out = start + size, out + count
    return OK


cdef int copy_dense_part(Selection* job, int64_t part, int thread, index_t* _i, item_t* _v) noexcept nogil:
    """As copy_part, where A's positions are those of a C-contiguous array."""
    cdef index_t* Cp = <index_t*>job.C.indptr
    cdef int32_t found[BLOCK]
    cdef int32_t before[BLOCK >> 6]
    cdef int64_t k, p, count, start = part_start(job, part), stop = part_start(job, part + 1), n = job.A.n
    cdef int64_t out = job.offsets[part], i = ceil_div(start, n), next_row = i * n
    while start < stop:
        count = marked_positions(job.marks + start // 64, min(BLOCK, stop - start), found, before)
        for k in range(count):
            p = start + found[k]
            while next_row <= p:
                Cp[i], i, next_row = <index_t>out, i + 1, next_row + n
            (<index_t*>job.C.cols)[out] = <index_t>(p - next_row + n)
            (<item_t*>job.C.data)[out] = (<item_t*>job.values)[p]
            out += 1
        start += BLOCK
    while next_row < stop:
        Cp[i], i, next_row = <index_t>out, i + 1, next_row + n
    return OK


cdef Table MARK_PART, COPY_PART, COPY_DENSE_PART


def _register(int slot, index_t _i, item_t _v):
    MARK_PART[slot] = <Task>mark_part[index_t]
    COPY_PART[slot] = <Task>copy_part[index_t, item_t]
    COPY_DENSE_PART[slot] = <Task>copy_dense_part[index_t, item_t]


tables.fill(_register, tables.ITEMS)

cdef object BOOL = np.dtype(bool)


cdef cnp.ndarray mark(Selection* job, matrix, int threads):
    """Fill the marks and the offsets, which live in the array returned."""
    job.parts = part_count(threads)
    scratch = empty(job.parts + 1 + ceil_div(job.A.nnz, 64), cnp.NPY_INT64)
    job.offsets = <int64_t*>address(scratch)
    job.marks = <uint64_t*>(job.offsets + job.parts + 1)
    if run(MARK_PART[job.A.slot], job, job.parts, threads):
        raise damage(matrix)
    job.offsets[job.parts] = counts_to_offsets(job.offsets, job.parts)
    return scratch


cdef tuple select(Selection* job, matrix, values, int64_t n, bint compressed):
    """The entries that pass the job's test, with their `values`, or True if there are none."""
    cdef const Sparse* A = &job.A
    cdef int threads = team_size(A.nnz + (A.m if A.indptr != NULL else 0))
    _scratch = mark(job, matrix, threads)
    cdef int64_t i, nnz = job.offsets[job.parts]
    cdef int type_num = cnp.NPY_BOOL if values is None else type_of(values)
    result = allocate(&job.C, compressed, A.m, n, nnz, A.wide, type_num)
    job.values = NULL if values is None else address(values)
    run(COPY_PART[job.C.slot], job, job.parts, threads)
    if compressed:
        for i in range(last_row_within(A, A.nnz - 1, 0) + 1 if A.nnz else 0, A.m + 1):
            set_index(job.C.indptr, A.wide, i, nnz)
    return result


def select_where(matrix, ufunc, cnp.ndarray scalar, tuple dtypes, values):
    """The entries for which ufunc(value, scalar) is true, in the loop `dtypes`, in A's form."""
    cdef Selection job
    matrix = view(matrix, &job.A, dtypes[0])
    scalar = plain(scalar, dtypes[1])
    job.test, job.loop, job.scalar = VALUE, find_loop(ufunc, dtypes), address(scalar)
    return select(&job, matrix, None if values is None else plain(values), job.A.n, job.A.indptr != NULL)


def drop_zeros(matrix):
    """The entries that are not zero, in A's form."""
    dtype = matrix.data.dtype.newbyteorder("=")
    return select_where(matrix, np.not_equal, np.zeros((), dtype), (dtype, dtype, BOOL), matrix.data)


def select_range(matrix, columns):
    """A[:, columns] for a range within 0..n, in A's form."""
    cdef Selection job
    matrix = view(matrix, &job.A)
    job.test, job.count = IN_RANGE, len(columns)
    job.start, step = columns.start if job.count else 0, columns.step if job.count > 1 else 1
    job.twos = lowest_bit(abs(step))
    job.inverse = pow(step >> job.twos, -1, 2**64)
    return select(&job, matrix, matrix[3], job.count, job.A.indptr != NULL)


def select_listed(matrix, cnp.ndarray table, int64_t count):
    """The entries whose column j has table[j] >= 0, moved to that one of `count` columns."""
    cdef Selection job
    matrix = view(matrix, &job.A)
    table = plain(table, matrix[2].dtype)
    job.test, job.table, job.start, job.count = LISTED, address(table), 0, count
    return select(&job, matrix, matrix[3], count, job.A.indptr != NULL)


def select_diagonals(matrix, least, greatest, bint compressed):
    """The entries with least <= j - i <= greatest. Only a compressed A can give a compressed result."""
    cdef Selection job
    matrix = view(matrix, &job.A)
    least, greatest = max(least, -job.A.m), min(greatest, job.A.n)
    job.test, job.start = DIAGONALS, min(least, job.A.n)
    job.count = max(greatest - least + 1, 0)
    return select(&job, matrix, matrix[3], job.A.n, compressed)


def from_dense(cnp.ndarray dense):
    """The canonical compressed form of a 2-D array."""
    cdef Selection job
    cdef Sparse* A = &job.A
    dense = plain(dense)
    memset(A, 0, sizeof(Sparse))
    A.data, A.m, A.n, A.nnz = <char*>address(dense), dense.shape[0], dense.shape[1], cnp.PyArray_SIZE(dense)
    A.size = A.stored_size = dense.itemsize
    zero = np.zeros((), dense.descr)
    job.test, job.scalar, job.loop = VALUE, address(zero), find_loop(np.not_equal, (dense.descr, dense.descr, BOOL))
    cdef int threads = team_size(A.nnz // 3)
    _scratch = mark(&job, None, threads)
    cdef int64_t i, nnz = job.offsets[job.parts]
    result = allocate(&job.C, True, A.m, A.n, nnz, max(A.m, A.n, nnz) > INT32_MAX, type_of(dense))
    job.values = A.data
    if A.nnz:
        run(COPY_DENSE_PART[job.C.slot], &job, job.parts, threads)
    for i in range(A.m if A.nnz else 0, A.m + 1):
        set_index(job.C.indptr, job.C.wide, i, nnz)
    return result
