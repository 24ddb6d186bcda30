"""Reading a dense array at a sparse one's entries."""

cimport numpy as cnp
from libc.stdint cimport int64_t
from libc.string cimport memcpy

from ..support cimport tuning
from ..support.entry_iterator cimport BLOCK, ROWS, RUNS, VALUES, Block, next_block, open_entries
from ..support.buffers cimport Dense, address, open_dense, slot_of, type_of, view
from ..support.casts cimport find_cast
from ..support.types cimport (
    DAMAGED, OK, Cast, Sparse, Table, Task, clongdouble_t, index_t, number_t, outside, prefetch, share, stream
)
from ..support.numpy_loops cimport Loop, call_loop, clear_errors, collect_errors, find_loop, report_errors
from ..runtime.allocator cimport empty
from ..runtime.threads cimport part_count, run, team_size

import numpy as np

from ..support import tables
from ..support.buffers import damage

cnp.import_array()


cdef struct Sample:
    Sparse A
    Dense dense
    Cast cast
    Loop loop  # its function is NULL to take the dense values as they are
    bint reflected
    char* out
    int out_size
    int64_t parts, errors


cdef inline void repeat_by_row(Block* block, Dense dense, number_t* gathered, index_t* _i) noexcept nogil:
    """gathered[p] = dense[row of p], in whole groups: the next row overwrites the excess."""
    cdef int64_t k, q, p = 0, i = block.row
    cdef number_t value
    while p < block.size:
        q = min((<index_t*>block.A.indptr)[i + 1] - block.start, block.size)
        value = (<number_t*>(dense.data + i * dense.row_stride))[0]
        while p < q:
            stream(<char*>block.values + p * block.A.size, block.A.size)
            for k in range(8):
                gathered[p + k] = value
            p += 8
        block.row, p, i = i, q, i + 1


cdef inline bint gather(const Block* block, Dense dense, bint far, number_t* gathered, index_t* _i) noexcept nogil:
    """gathered[p] = dense[Ai[p], Aj[p]]. False if an index is out of range."""
    cdef const index_t* Ai = <index_t*>block.rows
    cdef const index_t* Aj = <index_t*>block.cols
    cdef int64_t p, m = block.A.m, n = block.A.n, ahead = tuning.SAMPLE_AHEAD
    if far:
        for p in range(min(ahead, block.size)):
            prefetch(dense.data + Ai[p] * dense.row_stride + Aj[p] * dense.column_stride, 0, 0)
    for p in range(block.size):
        if outside(Ai[p], m) or outside(Aj[p], n):
            return False
        if far and p + ahead < block.size:
            prefetch(dense.data + Ai[p + ahead] * dense.row_stride + Aj[p + ahead] * dense.column_stride, 0, 0)
        gathered[p] = (<number_t*>(dense.data + Ai[p] * dense.row_stride + Aj[p] * dense.column_stride))[0]
    return True


cdef inline bint gather_columns(
    const Block* block, Dense dense, bint far, number_t* gathered, index_t* _i
) noexcept nogil:
    """As `gather`, where all rows are the same. It can look past the block's end."""
    cdef const index_t* Aj = <index_t*>block.cols
    cdef int64_t p, n = block.A.n, prefetch_end = block.A.nnz - block.start - tuning.SAMPLE_AHEAD if far else 0
    for p in range(block.size):
        if outside(Aj[p], n):
            return False
        if p < prefetch_end:
            prefetch(dense.data + Aj[p + tuning.SAMPLE_AHEAD] * dense.column_stride, 0, 0)
        gathered[p] = (<number_t*>(dense.data + Aj[p] * dense.column_stride))[0]
    return True


cdef inline void gather_rows(const Block* block, Dense dense, number_t* gathered, index_t* _i) noexcept nogil:
    """As `gather`, where all columns are the same, and the rows come from checked pointers."""
    cdef const index_t* Ai = <index_t*>block.rows
    cdef int64_t p
    for p in range(block.size):
        gathered[p] = (<number_t*>(dense.data + Ai[p] * dense.row_stride))[0]


cdef int sample_part(Sample* job, int64_t part, int thread, index_t* _i, number_t* _v) noexcept nogil:
    """out[p] = f(Ax[p], dense[Ai[p], Aj[p]]), where number_t is the dense operand's type."""
    cdef number_t gathered[BLOCK + 8]
    cdef clongdouble_t converted[BLOCK]
    cdef Dense dense = job.dense
    cdef Block block
    cdef const void* other = <void*>gathered if job.cast == NULL else <void*>converted
    cdef char* out
    cdef int64_t m = job.A.m, n = job.A.n, nnz = job.A.nnz
    cdef bint far = <double>m * dense.row_stride + <double>n * dense.column_stride > tuning.SAMPLE_CACHED_BYTES
    clear_errors()
    cdef bint by_column = dense.row_stride == 0 and dense.column_stride != 0 and job.A.indptr != NULL
    cdef int wanted = VALUES if by_column else ROWS | VALUES | (RUNS if dense.column_stride == 0 else 0)
    open_entries(&block, &job.A, share(nnz, part, job.parts), share(nnz, part + 1, job.parts), wanted)
    while next_block(&block):
        out = job.out + block.start * job.out_size
        if by_column:
            if not gather_columns(&block, dense, far, gathered, _i):
                return DAMAGED
        elif block.rows == NULL:
            repeat_by_row(&block, dense, gathered, _i)
        elif dense.column_stride == 0 and job.A.indptr != NULL:
            gather_rows(&block, dense, gathered, _i)
        elif not gather(&block, dense, far, gathered, _i):
            return DAMAGED
        if job.cast != NULL:
            job.cast(gathered, converted, block.size)
        if job.loop.function == NULL:
            memcpy(out, other, block.size * job.out_size)
        elif job.reflected:
            call_loop(&job.loop, block.size, other, True, block.values, True, out)
        else:
            call_loop(&job.loop, block.size, block.values, True, other, True, out)
    collect_errors(&job.errors)
    return OK


cdef Table SAMPLE_PART


def _register(int slot, index_t _i, number_t _v):
    SAMPLE_PART[slot] = <Task>sample_part[index_t, number_t]


tables.fill(_register, tables.NUMBERS)


def sample(matrix, cnp.ndarray dense, ufunc=None, tuple dtypes=None, bint reflected=False, out=None):
    """The values of an m x n array at A's entries; with a `ufunc`, ufunc(A's values, those).

    `dtypes` is the ufunc's loop. With `reflected` its operands change places. `out`, if given, is
    contiguous and of the loop's result dtype, and may be A's own values.
    """
    cdef Sample job
    matrix = view(matrix, &job.A, None if ufunc is None else dtypes[reflected])
    if not cnp.PyArray_ISBEHAVED_RO(dense) or type_of(dense) == cnp.NPY_FLOAT16:
        dense = dense.astype(np.promote_types(dense.dtype, np.float32) if dense.dtype.kind == "f" else dense.dtype.type)
    job.loop.function, job.cast, job.errors = NULL, NULL, 0
    if ufunc is not None:
        job.loop, job.cast = find_loop(ufunc, dtypes), find_cast(dense.descr, dtypes[not reflected])
    if out is None:
        out = empty(job.A.nnz, type_of(dense) if ufunc is None else (<cnp.dtype>dtypes[2]).type_num)
    cdef int threads = team_size(2 * job.A.nnz)
    job.dense, job.reflected, job.parts = open_dense(dense), reflected, part_count(threads)
    job.out, job.out_size = <char*>address(out), cnp.PyArray_ITEMSIZE(out)
    if run(SAMPLE_PART[slot_of(job.A.wide, type_of(dense))], &job, job.parts, threads):
        raise damage(matrix)
    report_errors(ufunc, job.errors)
    return out
