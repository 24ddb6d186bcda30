"""A.T @ X, and products of coordinate forms, which scatter into the result. Built once for each instruction set."""

cimport numpy as cnp
from libc.stdint cimport int32_t, int64_t
from libc.string cimport memcpy

from ..support cimport tuning
from ..support.entry_iterator cimport BLOCK, ROWS, RUNS, VALUES, Block, next_block
from ..support.buffers cimport address, view
from ..support.types cimport (
    CACHE_LINE, DAMAGED, OK, Sparse, Table, Task, ceil_div, clear, index_t, number_t, outside, prefetch, share, stream
)
from ..support.simd cimport (
    VECTOR_BYTES, Double2, Double4, Double8, Float2, Float4, Float8, Float16, by_lanes, file_under_lanes,
    in_every_lane, lanes_t, stream_entry
)
from ..support.numpy_loops cimport Loop, call_loop, find_loop
from ..runtime.allocator cimport has_spare, workspace
from .dense_operands cimport (
    REGISTERS, Operand, lane_bytes_for, new_result, open_operand, team_for
)
from ..runtime.threads cimport run, team_size
from ..support.column_partition cimport Tiling, affordable_copies, is_local, light_team, open_tile, plan_tiles, refine

import numpy as np

from ..support import tables
from ..support.buffers import damage

cnp.import_array()


cdef struct Scatter:
    Tiling tiling
    Operand X
    char* out
    bint accumulate, zeroed
    # Parts from `first_copy` on add to copies of the result, whose rows may be padded to whole vectors.
    char* copies
    int64_t first_copy, spacing, pitch
    int lane_bytes
    Loop add


cdef char* open_output(Block* block, const Scatter* job, int64_t part, int wanted) noexcept nogil:
    """Start a part's walk, and return the output it adds to, cleared where it should be."""
    cdef bint private = part >= job.first_copy
    cdef char* out = job.copies + (part - job.first_copy) * job.spacing if private else job.out
    open_tile(block, &job.tiling, part, ROWS | VALUES | wanted)
    cdef int64_t start = block.low * job.pitch, size = (block.high - block.low) * job.pitch
    if private or not job.accumulate:
        clear(out + start, size, job.zeroed and not private)
    return out


cdef inline bint scatter_row(
    const Block* block, int64_t p, int64_t q, const number_t* row, number_t* y, index_t* _i
) noexcept nogil:
    """y[Aj[p]] += Ax[p] * x, up to position q. False if an index is out of range."""
    cdef const index_t* Aj = <index_t*>block.cols
    cdef const number_t* Ax = <number_t*>block.values
    cdef int64_t k, n = block.A.n
    cdef number_t x = row[0]
    while p + 4 <= q:
        stream(Aj + p, sizeof(index_t))
        stream(Ax + p, sizeof(number_t))
        for k in range(4):
            if outside(Aj[p + k], n):
                return False
            y[Aj[p + k]] += Ax[p + k] * x
        p += 4
    for k in range(p, q):
        if outside(Aj[k], n):
            return False
        y[Aj[k]] += Ax[k] * x
    return True


cdef inline bint scatter_triplets(
    const Block* block, const int64_t size, const number_t* x, number_t* y, index_t* _i
) noexcept nogil:
    """y[Aj[p]] += Ax[p] * x[Ai[p]], a quarter of the block apart: neighbours often wait on one sum."""
    cdef const index_t* Ai = <index_t*>block.rows
    cdef const index_t* Aj = <index_t*>block.cols
    cdef const number_t* Ax = <number_t*>block.values
    cdef int64_t step, k, p, m = block.A.m, n = block.A.n, quarter = ceil_div(size, 4)
    for step in range(quarter):
        stream(Ai + 4 * step, sizeof(index_t))
        stream(Aj + 4 * step, sizeof(index_t))
        stream(Ax + 4 * step, sizeof(number_t))
        for k in range(4):
            p = step + k * quarter
            if size != BLOCK and p >= size:
                break
            if outside(Ai[p], m) or outside(Aj[p], n):
                return False
            y[Aj[p]] += Ax[p] * x[Ai[p]]
    return True


cdef int transposed_spmv(Scatter* job, int64_t part, int thread, index_t* _i, number_t* _v) noexcept nogil:
    """y = A.T @ x."""
    cdef Block block
    cdef number_t* y = <number_t*>open_output(&block, job, part, RUNS)
    cdef const number_t* x = <number_t*>job.X.data
    cdef const index_t* Ap = <index_t*>job.tiling.A.indptr
    cdef int64_t i, p, q
    while next_block(&block):
        if block.rows != NULL:
            if not (
                scatter_triplets(&block, BLOCK, x, y, _i) if block.size == BLOCK  # a known size frees registers
                else scatter_triplets(&block, block.size, x, y, _i)
            ):
                return DAMAGED
            continue
        i, p = block.row - 1, 0
        while p < block.size:
            i += 1
            q = min(Ap[i + 1] - block.start, block.size)
            if not scatter_row(&block, p, q, x + i, y, _i):
                return DAMAGED
            p = q
        block.row = i
    return OK


cdef int transposed_spmm_scalar(Scatter* job, int64_t part, int thread, index_t* _i, number_t* _v) noexcept nogil:
    """Y[Aj[p], :] += Ax[p] * X[Ai[p], :], for any dtype."""
    cdef Block block
    cdef number_t* Y = <number_t*>open_output(&block, job, part, 0)
    cdef const number_t* x
    cdef number_t* y
    cdef number_t a
    cdef int64_t p, c, i, j, width = job.X.width
    while next_block(&block):
        for p in range(block.size):
            i, j, a = (<index_t*>block.rows)[p], (<index_t*>block.cols)[p], (<number_t*>block.values)[p]
            if outside(i, job.tiling.A.m) or outside(j, job.tiling.A.n):
                return DAMAGED
            x, y = <number_t*>(job.X.data + i * job.X.stride), Y + j * width
            for c in range(width):
                y[c] += a * x[c]
    return OK


cdef inline int transposed_spmm_block(
    const Scatter* job, const Block* block, char* Y, const int64_t count, index_t* _i, lanes_t* _v
) noexcept nogil:
    """As transposed_spmm_scalar, for one block and rows of `count` vectors, the last of which may overlap."""
    cdef const index_t* Ai = <index_t*>block.rows
    cdef const index_t* Aj = <index_t*>block.cols
    cdef const void* Ax = block.values
    cdef const char* X = job.X.data
    cdef const char* x = NULL
    cdef char* y
    cdef int64_t p, v, i = -1, m = job.tiling.A.m, n = job.tiling.A.n, lane_bytes = sizeof(lanes_t)
    cdef int64_t stride = job.X.stride, pitch = job.pitch, last = job.X.row_bytes - lane_bytes
    cdef int64_t prefetch_end = block.size - tuning.DENSE_ROW_AHEAD if n * pitch > tuning.DENSE_CACHED_BYTES else 0
    cdef lanes_t a, total, tail
    cdef lanes_t row[REGISTERS]
    for p in range(block.size):
        stream_entry(Aj, Ax, p, _v)
        if p < prefetch_end:
            y = Y + Aj[p + tuning.DENSE_ROW_AHEAD] * pitch
            for v in range(ceil_div(min(count, REGISTERS) * lane_bytes, CACHE_LINE)):
                prefetch(y + v * CACHE_LINE, 1)
            prefetch(y + pitch - 1, 1)
        if Ai[p] != i or p == 0:
            i = Ai[p]
            if outside(i, m):
                return DAMAGED
            x = X + i * stride
            if count <= REGISTERS:
                for v in range(count):
                    row[v] = (<lanes_t*>(x + (v * lane_bytes if v < count - 1 else last)))[0]
        if outside(Aj[p], n):
            return DAMAGED
        y, a = Y + Aj[p] * pitch, in_every_lane(Ax, p, _v)
        tail = (<lanes_t*>(y + pitch - lane_bytes))[0]
        tail.v += a.v * (&row[count - 1] if count <= REGISTERS else <lanes_t*>(x + last)).v
        for v in range(count - 1):
            total = (<lanes_t*>y)[v]
            total.v += a.v * (&row[v] if count <= REGISTERS else <lanes_t*>x + v).v
            (<lanes_t*>y)[v] = total
        (<lanes_t*>(y + pitch - lane_bytes))[0] = tail
    return OK


cdef int transposed_spmm_simd(Scatter* job, int64_t part, int thread, index_t* _i, lanes_t* _v) noexcept nogil:
    cdef Block block
    cdef char* Y = open_output(&block, job, part, 0)
    cdef int64_t count = ceil_div(job.X.row_bytes, sizeof(lanes_t))
    cdef int status = OK
    while status == OK and next_block(&block):
        if count == 1:
            status = transposed_spmm_block(job, &block, Y, 1, _i, _v)
        elif count == 2 or sizeof(lanes_t) < VECTOR_BYTES:
            status = transposed_spmm_block(job, &block, Y, 2, _i, _v)
        elif count == 3:
            status = transposed_spmm_block(job, &block, Y, 3, _i, _v)
        elif count == 4:
            status = transposed_spmm_block(job, &block, Y, 4, _i, _v)
        elif count == 5:
            status = transposed_spmm_block(job, &block, Y, 5, _i, _v)
        elif count == 6:
            status = transposed_spmm_block(job, &block, Y, 6, _i, _v)
        elif count == 7:
            status = transposed_spmm_block(job, &block, Y, 7, _i, _v)
        elif count == 8:
            status = transposed_spmm_block(job, &block, Y, 8, _i, _v)
        else:
            status = transposed_spmm_block(job, &block, Y, max(count, REGISTERS + 1), _i, _v)
    return status


cdef int add_copies(Scatter* job, int64_t part, int thread, void* _i, void* _v) noexcept nogil:
    """out += the copies; or, if they are padded, out = their sum without the padding."""
    cdef int64_t j, copy, n = job.tiling.A.n, parts = job.tiling.parts, pitch = job.pitch
    cdef int64_t first = share(n, part, parts), count = share(n, part + 1, parts) - first
    cdef char* total = (job.out if job.first_copy else job.copies) + first * pitch
    cdef char* row
    for copy in range(1 - job.first_copy, parts - job.first_copy):
        row = job.copies + copy * job.spacing + first * pitch
        call_loop(&job.add, count * pitch // job.tiling.A.size, total, True, row, True, total)
    if job.first_copy:
        return OK
    for j in range(count):
        row = job.out + (first + j) * job.X.row_bytes
        memcpy(row, total + j * pitch, pitch - job.lane_bytes)
        memcpy(row + job.X.row_bytes - job.lane_bytes, total + (j + 1) * pitch - job.lane_bytes, job.lane_bytes)
    return OK


cdef Table TRANSPOSED_SPMV, TRANSPOSED_SPMM_SCALAR, TRANSPOSED_SPMM_SIMD


def _register(int slot, index_t _i, number_t _v):
    TRANSPOSED_SPMV[slot] = <Task>transposed_spmv[index_t, number_t]
    TRANSPOSED_SPMM_SCALAR[slot] = <Task>transposed_spmm_scalar[index_t, number_t]


cdef void register_lanes(lanes_t* _v) noexcept:
    cdef Task narrow = <Task>transposed_spmm_simd[int32_t, lanes_t], wide = <Task>transposed_spmm_simd[int64_t, lanes_t]
    file_under_lanes(TRANSPOSED_SPMM_SIMD, narrow, wide, _v)


tables.fill(_register, tables.NUMBERS)
register_lanes(<Float2*>NULL)
register_lanes(<Float4*>NULL)
register_lanes(<Float8*>NULL)
register_lanes(<Float16*>NULL)
register_lanes(<Double2*>NULL)
register_lanes(<Double4*>NULL)
register_lanes(<Double8*>NULL)


def spmm_transposed(matrix, cnp.ndarray dense, cnp.dtype dtype, cnp.ndarray out=None, bint accumulate=False):
    """A.T @ X in `dtype`, for a 1-D or 2-D X of m rows."""
    cdef Sparse A
    cdef Scatter job
    matrix = view(matrix, &A, dtype)
    dense = open_operand(&job.X, dense, dtype, 0)
    cdef double size = <double>A.n * job.X.row_bytes
    job.zeroed = out is None and size >= tuning.MAPPED_BYTES and not has_spare(size)
    if out is None:
        out = new_result(A.n, dense, dtype, job.zeroed)
    if job.X.width == 0:
        return out
    job.out, job.accumulate, job.pitch = <char*>address(out), accumulate, job.X.row_bytes
    # Picking out a band costs as much as a vector's whole product, so a vector may have larger copies.
    cdef int64_t affordable = affordable_copies(&A, job.pitch // tuning.LARGE_COPY if job.X.width == 1 else job.pitch)
    cdef int threads = team_for(&A, &job.X, A.n)
    # Where rows keep to nearby columns, bands need little picking out, and cost less than large copies.
    cdef bint banded = size > max(A.nnz, tuning.DENSE_CACHED_BYTES) and is_local(&A)
    if job.X.width == 1:
        threads = light_team(&A, threads, affordable_copies(&A, job.pitch))
    _plan = plan_tiles(&job.tiling, &A, matrix, threads, 0 if banded else affordable)
    refine(&job.tiling, A.n * job.pitch)
    job.first_copy = 1 if job.tiling.zones == NULL else job.tiling.parts
    job.lane_bytes = lane_bytes_for(&job.X, dtype, VECTOR_BYTES)
    if job.lane_bytes and job.pitch % job.lane_bytes and not accumulate and job.tiling.zones == NULL:
        if A.nnz >= tuning.ALIGNED_COPY_USES * A.n and affordable:
            job.first_copy, job.pitch = 0, ceil_div(job.pitch, job.lane_bytes) * job.lane_bytes
    cdef int64_t copies = job.tiling.parts - job.first_copy
    if copies:
        job.spacing, job.add = ceil_div(A.n * job.pitch, CACHE_LINE) * CACHE_LINE, find_loop(np.add, (dtype,) * 3)
        _copies = workspace(copies * job.spacing, &job.copies)
    cdef Task kernel = TRANSPOSED_SPMV[A.slot] if job.X.width == 1 else TRANSPOSED_SPMM_SCALAR[A.slot]
    if job.lane_bytes:
        kernel = by_lanes(TRANSPOSED_SPMM_SIMD, A.wide, A.size, job.lane_bytes)
    if run(kernel, &job, job.tiling.parts, job.tiling.threads):
        raise damage(matrix)
    if copies:
        run(<Task>add_copies, &job, job.tiling.parts, team_size(copies * job.spacing // 32))
    return out
