"""Products of a sparse matrix with a dense one. Built once for each instruction set.

Rows of a compressed matrix gather from X into registers. Transposes and coordinate forms scatter.
"""

cimport numpy as cnp
from libc.stdint cimport int32_t, int64_t
from libc.string cimport memcpy, memset

from .blocks cimport ROWS, RUNS, VALUES, Block, next_block
from .buffers cimport address, aligned, empty, peek, type_of, view, workspace, zeros
from .common cimport (
    CACHE_LINE, DAMAGED, OK, Sparse, Table, Task, ceil_div, index_t, leading_zeros, number_t, outside, prefetch, share,
    stream, touch
)
from .lanes cimport (
    VECTOR_BYTES, Double2, Double4, Double8, Float2, Float4, Float8, Float16, add_scaled, bits_and, float_lanes_t,
    lanes_t, real_t, vector_of
)
from .loops cimport Loop, call_loop, find_loop
from .runs cimport RowKernel, Run, reduce_rows
from .team cimport run, scratch_limit, team_size
from .tiles cimport Tiling, affordable_copies, open_tile, plan_tiles, refine

import numpy as np

from . import tables
from .buffers import damage
from .dense import copy_into

cnp.import_array()

cdef enum:
    REGISTERS = 8     # vectors of accumulators
    AHEAD = 12        # entries between a prefetch and its use
    CACHED = 1 << 19  # bytes of a dense operand that need no prefetch
    REUSE = 32        # reads of each row of X that repay a copy aligned to cache lines
    MAPPED = 32 << 20  # bytes from which memory comes fresh from the system, and so is zero already


cdef struct Operand:
    const char* data
    int64_t rows, width
    int64_t stride     # bytes between rows of X
    int64_t row_bytes  # of the result


cdef int gather_vector(const Run* run, const Operand* X, index_t* _i, number_t* _v) noexcept nogil:
    """y[i] = sum over row i of Ax[p] * x[Aj[p]]."""
    cdef const index_t* ends = <index_t*>run.ends
    cdef const index_t* Aj = <index_t*>run.cols
    cdef const number_t* Ax = <number_t*>run.values
    cdef const number_t* x = <number_t*>X.data
    cdef number_t* y = <number_t*>run.out
    cdef int64_t i, p = 0, q, n = X.rows, start = run.start, size = run.size
    cdef bint accumulate = run.accumulate
    cdef number_t s0, s1, s2, s3
    for i in range(run.count):
        q = ends[i] - start
        if q < p or q > size:
            return DAMAGED
        s0 = s1 = s2 = s3 = 0
        stream(Ax + p - 4, sizeof(number_t))
        while p + 4 <= q:
            stream(Aj + p, sizeof(index_t))
            stream(Ax + p, sizeof(number_t))
            if outside(Aj[p], n) or outside(Aj[p + 1], n) or outside(Aj[p + 2], n) or outside(Aj[p + 3], n):
                return DAMAGED
            s0 += Ax[p] * x[Aj[p]]
            s1 += Ax[p + 1] * x[Aj[p + 1]]
            s2 += Ax[p + 2] * x[Aj[p + 2]]
            s3 += Ax[p + 3] * x[Aj[p + 3]]
            p += 4
        while p < q:
            if outside(Aj[p], n):
                return DAMAGED
            s0 += Ax[p] * x[Aj[p]]
            p += 1
        s0 = (s0 + s1) + (s2 + s3)
        y[i] = y[i] + s0 if accumulate else s0
    return OK


cdef int32_t MASKS[16]
MASKS[:] = [-1] * 8 + [0] * 8


cdef inline bint add_four(
    const index_t* Aj, const real_t* Ax, const real_t* x, int64_t n, int64_t count, void* totals
) noexcept nogil:
    """Add the first `count` of four products to two vectors of totals. False if an index is out of range."""
    cdef const int32_t* mask = MASKS + 8 - count * (sizeof(real_t) // 4)
    cdef Float4* single = <Float4*>totals
    cdef Double2* pairs = <Double2*>totals
    cdef int k
    stream(Aj, sizeof(index_t))
    stream(Ax, sizeof(real_t))
    if outside(Aj[0], n) or outside(Aj[1], n) or outside(Aj[2], n) or outside(Aj[3], n):
        return False
    if real_t is float:
        single.v += bits_and((<Float4*>Ax).v * vector_of(single.v, x[Aj[0]], x[Aj[1]], x[Aj[2]], x[Aj[3]]), mask)
    else:
        for k in range(2):
            pairs[k].v += bits_and((<Double2*>Ax)[k].v * vector_of(pairs.v, x[Aj[2 * k]], x[Aj[2 * k + 1]]), mask + 4 * k)
    return True


cdef int gather_reals(const Run* run, const Operand* X, index_t* _i, real_t* _v) noexcept nogil:
    """As gather_vector. A row's last entries are masked, not looped over: a loop's end is hard to predict."""
    cdef const index_t* ends = <index_t*>run.ends
    cdef const index_t* Aj = <index_t*>run.cols
    cdef const real_t* Ax = <real_t*>run.values
    cdef const real_t* x = <real_t*>X.data
    cdef real_t* y = <real_t*>run.out
    cdef int64_t i = 0, p = 0, q, n = X.rows, start = run.start, count = run.count, last = run.size - 4
    cdef bint accumulate = run.accumulate
    cdef Double2 totals[2]
    cdef real_t* lanes = <real_t*>totals
    cdef real_t total
    while i < count and ends[i] - start <= last:
        q = ends[i] - start
        memset(totals, 0, sizeof(totals))
        while p + 4 < q:
            if not add_four(Aj + p, Ax + p, x, n, 4, totals):
                return DAMAGED
            p += 4
        if q < p or not add_four(Aj + p, Ax + p, x, n, q - p, totals):
            return DAMAGED
        total = (lanes[0] + lanes[2]) + (lanes[1] + lanes[3])
        y[i] = y[i] + total if accumulate else total
        i, p = i + 1, q
    cdef Run rest = Run(ends + i, count - i, start + p, run.size - p, Aj + p, Ax + p, <char*>(y + i), accumulate)
    return gather_vector[index_t, real_t](&rest, X, _i, _v)


cdef int gather_matrix(const Run* run, const Operand* X, index_t* _i, number_t* _v) noexcept nogil:
    """Y[i, :] = sum over row i of Ax[p] * X[Aj[p], :], for any dtype."""
    cdef const index_t* Aj = <index_t*>run.cols
    cdef const number_t* x
    cdef number_t* y
    cdef number_t a
    cdef int64_t i, c, p = 0, q, width = X.width
    for i in range(run.count):
        q = (<index_t*>run.ends)[i] - run.start
        if q < p or q > run.size:
            return DAMAGED
        y = <number_t*>run.out + i * width
        if not run.accumulate:
            memset(y, 0, X.row_bytes)
        while p < q:
            if outside(Aj[p], X.rows):
                return DAMAGED
            a, x = (<number_t*>run.values)[p], <number_t*>(X.data + Aj[p] * X.stride)
            for c in range(width):
                y[c] += a * x[c]
            p += 1
    return OK


cdef inline void stream_entry(const index_t* Aj, const void* Ax, int64_t p, lanes_t* _v) noexcept nogil:
    cdef int size = 4 if lanes_t in float_lanes_t else 8
    stream(Aj + p, sizeof(index_t))
    stream(<char*>Ax + p * size, size)


cdef inline int gather_panel(
    const Run* run, const Operand* X, int64_t offset, const int count, index_t* _i, lanes_t* _v
) noexcept nogil:
    """As gather_matrix, for `count` vectors of columns from byte `offset`, summed in registers.

    Where the row ends inside the last vector, that vector moves back to overlap the one before.
    """
    cdef const index_t* Aj = <index_t*>run.cols
    cdef const void* Ax = run.values
    cdef const char* panel = X.data + offset
    cdef const char* x
    cdef char* y
    cdef int64_t i, p = 0, q, v, n = X.rows, stride = X.stride, size = run.size, lane_bytes = sizeof(lanes_t)
    cdef int64_t last = min((count - 1) * lane_bytes, X.row_bytes - offset - lane_bytes)
    cdef int64_t prefetch_end = size - AHEAD if n * stride > CACHED else 0
    cdef lanes_t totals[REGISTERS]
    for i in range(run.count):
        q = (<index_t*>run.ends)[i] - run.start
        if q < p or q > size:
            return DAMAGED
        y = run.out + i * X.row_bytes + offset
        for v in range(count):
            memset(&totals[v], 0, lane_bytes)
            if run.accumulate:
                totals[v] = (<lanes_t*>(y + (v * lane_bytes if v < count - 1 else last)))[0]
        while p < q:
            stream_entry(Aj, Ax, p, _v)
            if p < prefetch_end:
                x = panel + Aj[p + AHEAD] * stride
                for v in range(ceil_div(count * lane_bytes, CACHE_LINE)):
                    prefetch(x + v * CACHE_LINE)
                prefetch(x + last + lane_bytes - 1)
            if outside(Aj[p], n):
                return DAMAGED
            x = panel + Aj[p] * stride
            for v in range(count):
                add_scaled(&totals[v], Ax, p, x + (v * lane_bytes if v < count - 1 else last))
            p += 1
        for v in range(count):
            (<lanes_t*>(y + (v * lane_bytes if v < count - 1 else last)))[0] = totals[v]
    return OK


cdef int gather_lanes(const Run* run, const Operand* X, index_t* _i, lanes_t* _v) noexcept nogil:
    """As gather_matrix, for real floats and rows of at least one vector, a panel at a time."""
    cdef int64_t vectors = ceil_div(X.row_bytes, sizeof(lanes_t)), panels = ceil_div(vectors, REGISTERS)
    cdef int64_t panel, count, offset
    cdef int status
    for panel in range(panels):
        offset = share(vectors, panel, panels) * sizeof(lanes_t)
        count = share(vectors, panel + 1, panels) - share(vectors, panel, panels)
        if count == 1:
            status = gather_panel(run, X, offset, 1, _i, _v)
        elif count == 2 or sizeof(lanes_t) < VECTOR_BYTES:
            status = gather_panel(run, X, offset, 2, _i, _v)
        elif count == 3:
            status = gather_panel(run, X, offset, 3, _i, _v)
        elif count == 4:
            status = gather_panel(run, X, offset, 4, _i, _v)
        elif count == 5:
            status = gather_panel(run, X, offset, 5, _i, _v)
        elif count == 6:
            status = gather_panel(run, X, offset, 6, _i, _v)
        elif count == 7:
            status = gather_panel(run, X, offset, 7, _i, _v)
        else:
            status = gather_panel(run, X, offset, 8, _i, _v)
        if status != OK:
            return status
    return OK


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
    if job.zeroed and not private:
        touch(out + start, size)
    elif private or not job.accumulate:
        memset(out + start, 0, size)
    return out


cdef inline bint scatter_entries(
    const Block* block, int64_t p, int64_t q, const number_t* x, const bint one_row, number_t* y, index_t* _i
) noexcept nogil:
    """y[Aj[p]] += Ax[p] * x[Ai[p]], or * x[0] within `one_row`. False if an index is out of range."""
    cdef const index_t* Ai = <index_t*>block.rows
    cdef const index_t* Aj = <index_t*>block.cols
    cdef const number_t* Ax = <number_t*>block.values
    cdef int64_t k, m = block.A.m, n = block.A.n
    cdef number_t scale = x[0]
    while p + 4 <= q:
        stream(Aj + p, sizeof(index_t))
        stream(Ax + p, sizeof(number_t))
        if not one_row:
            stream(Ai + p, sizeof(index_t))
        for k in range(4):
            if outside(Aj[p + k], n) or (not one_row and outside(Ai[p + k], m)):
                return False
            y[Aj[p + k]] += Ax[p + k] * (scale if one_row else x[Ai[p + k]])
        p += 4
    for k in range(p, q):
        if outside(Aj[k], n) or (not one_row and outside(Ai[k], m)):
            return False
        y[Aj[k]] += Ax[k] * (scale if one_row else x[Ai[k]])
    return True


cdef int scatter_vector(Scatter* job, int64_t part, int thread, index_t* _i, number_t* _v) noexcept nogil:
    """y = A.T @ x."""
    cdef Block block
    cdef number_t* y = <number_t*>open_output(&block, job, part, RUNS)
    cdef const number_t* x = <number_t*>job.X.data
    cdef const index_t* Ap = <index_t*>job.tiling.A.indptr
    cdef int64_t i, p, q
    while next_block(&block):
        if block.rows != NULL:
            if job.X.rows == 0 or not scatter_entries(&block, 0, block.size, x, False, y, _i):
                return DAMAGED
            continue
        i, p = block.row - 1, 0
        while p < block.size:
            i += 1
            q = min(Ap[i + 1] - block.start, block.size)
            if not scatter_entries(&block, p, q, x + i, True, y, _i):
                return DAMAGED
            p = q
        block.row = i
    return OK


cdef int scatter_matrix(Scatter* job, int64_t part, int thread, index_t* _i, number_t* _v) noexcept nogil:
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


cdef inline int scatter_block(
    const Scatter* job, const Block* block, char* Y, const int64_t count, index_t* _i, lanes_t* _v
) noexcept nogil:
    """As scatter_matrix, for one block and rows of `count` vectors, the last of which may overlap."""
    cdef const index_t* Ai = <index_t*>block.rows
    cdef const index_t* Aj = <index_t*>block.cols
    cdef const void* Ax = block.values
    cdef const char* X = job.X.data
    cdef const char* x = NULL
    cdef char* y
    cdef int64_t p, v, i = -1, m = job.tiling.A.m, n = job.tiling.A.n, lane_bytes = sizeof(lanes_t)
    cdef int64_t stride = job.X.stride, pitch = job.pitch, last = job.X.row_bytes - lane_bytes
    cdef int64_t prefetch_end = block.size - AHEAD if n * pitch > CACHED else 0
    cdef lanes_t total, tail
    cdef lanes_t row[REGISTERS]
    for p in range(block.size):
        stream_entry(Aj, Ax, p, _v)
        if p < prefetch_end:
            y = Y + Aj[p + AHEAD] * pitch
            for v in range(ceil_div(min(count, REGISTERS) * lane_bytes, CACHE_LINE)):
                prefetch(y + v * CACHE_LINE, 1)
            prefetch(y + pitch - 1, 1)
        if Ai[p] != i or p == 0:
            i = Ai[p]
            if outside(i, m):
                return DAMAGED
            x = X + i * stride
            for v in range(count if count <= REGISTERS else 0):
                row[v] = (<lanes_t*>(x + (v * lane_bytes if v < count - 1 else last)))[0]
        if outside(Aj[p], n):
            return DAMAGED
        y = Y + Aj[p] * pitch
        tail = (<lanes_t*>(y + pitch - lane_bytes))[0]
        add_scaled(&tail, Ax, p, <const char*>&row[count - 1] if count <= REGISTERS else x + last)
        for v in range(count - 1):
            total = (<lanes_t*>y)[v]
            add_scaled(&total, Ax, p, <const char*>&row[v] if count <= REGISTERS else x + v * lane_bytes)
            (<lanes_t*>y)[v] = total
        (<lanes_t*>(y + pitch - lane_bytes))[0] = tail
    return OK


cdef int scatter_lanes(Scatter* job, int64_t part, int thread, index_t* _i, lanes_t* _v) noexcept nogil:
    cdef Block block
    cdef char* Y = open_output(&block, job, part, 0)
    cdef int64_t count = ceil_div(job.X.row_bytes, sizeof(lanes_t))
    cdef int status = OK
    while status == OK and next_block(&block):
        if count == 1:
            status = scatter_block(job, &block, Y, 1, _i, _v)
        elif count == 2 or sizeof(lanes_t) < VECTOR_BYTES:
            status = scatter_block(job, &block, Y, 2, _i, _v)
        elif count == 3:
            status = scatter_block(job, &block, Y, 3, _i, _v)
        elif count == 4:
            status = scatter_block(job, &block, Y, 4, _i, _v)
        elif count <= REGISTERS:
            status = scatter_block(job, &block, Y, count, _i, _v)
        else:
            status = scatter_block(job, &block, Y, max(count, REGISTERS + 1), _i, _v)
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
    for j in range(0 if job.first_copy else count):
        row = job.out + (first + j) * job.X.row_bytes
        memcpy(row, total + j * pitch, pitch - job.lane_bytes)
        memcpy(row + job.X.row_bytes - job.lane_bytes, total + (j + 1) * pitch - job.lane_bytes, job.lane_bytes)
    return OK


cdef Table GATHER_VECTOR, GATHER_MATRIX, SCATTER_VECTOR, SCATTER_MATRIX


def _register(int slot, index_t _i, number_t _v):
    GATHER_VECTOR[slot] = <Task>gather_vector[index_t, number_t]
    GATHER_MATRIX[slot] = <Task>gather_matrix[index_t, number_t]
    SCATTER_VECTOR[slot] = <Task>scatter_vector[index_t, number_t]
    SCATTER_MATRIX[slot] = <Task>scatter_matrix[index_t, number_t]


tables.fill(_register, tables.NUMBERS)


cdef inline Task with_lanes(bint gather, bint wide, lanes_t* _v) noexcept:
    if gather:
        return <Task>gather_lanes[int64_t, lanes_t] if wide else <Task>gather_lanes[int32_t, lanes_t]
    return <Task>scatter_lanes[int64_t, lanes_t] if wide else <Task>scatter_lanes[int32_t, lanes_t]


cdef int lane_bytes_for(const Operand* X, cnp.dtype dtype) noexcept:
    """The widest vector that fits in a row of real floats; otherwise 0."""
    if X.width < 2 or dtype.type_num not in (cnp.NPY_FLOAT, cnp.NPY_DOUBLE):
        return 0
    return 1 << (63 - leading_zeros(min(X.row_bytes, VECTOR_BYTES)))


cdef Task choose_kernel(const Sparse* A, const Operand* X, cnp.dtype dtype, bint gather) noexcept:
    cdef int lanes = lane_bytes_for(X, dtype)
    cdef bint wide = A.wide
    if dtype.type_num == cnp.NPY_FLOAT and (lanes or gather):
        if lanes >= 32:
            return with_lanes(gather, wide, <Float16*>NULL) if lanes == 64 else with_lanes(gather, wide, <Float8*>NULL)
        if lanes:
            return with_lanes(gather, wide, <Float4*>NULL) if lanes == 16 else with_lanes(gather, wide, <Float2*>NULL)
        return <Task>gather_reals[int64_t, float] if wide else <Task>gather_reals[int32_t, float]
    if dtype.type_num == cnp.NPY_DOUBLE and (lanes or gather):
        if lanes >= 32:
            return with_lanes(gather, wide, <Double8*>NULL) if lanes == 64 else with_lanes(gather, wide, <Double4*>NULL)
        if lanes:
            return with_lanes(gather, wide, <Double2*>NULL)
        return <Task>gather_reals[int64_t, double] if wide else <Task>gather_reals[int32_t, double]
    if X.width == 1:
        return GATHER_VECTOR[A.slot] if gather else SCATTER_VECTOR[A.slot]
    return GATHER_MATRIX[A.slot] if gather else SCATTER_MATRIX[A.slot]


cdef cnp.ndarray open_operand(Operand* X, cnp.ndarray dense, cnp.dtype dtype, int64_t reads):
    """Point X at `dense`, or at a copy with contiguous rows of `dtype`. Keep the result."""
    X.rows, X.width = dense.shape[0], dense.shape[1] if dense.ndim == 2 else 1
    X.stride = X.row_bytes = X.width * dtype.itemsize
    cdef int64_t padded = ceil_div(X.row_bytes, CACHE_LINE) * CACHE_LINE
    cdef bint usable = cnp.PyArray_ISCARRAY_RO(dense) and type_of(dense) == dtype.type_num
    if (
        X.row_bytes >= CACHE_LINE
        and reads >= REUSE * X.rows
        and (not usable or X.rows * padded <= scratch_limit() and (<size_t>address(dense) | X.stride) % CACHE_LINE)
    ):
        X.stride = padded
        dense = copy_into(aligned(X.rows, padded // dtype.itemsize, dtype)[:, :X.width], dense)
    elif not usable:
        dense = copy_into(np.empty((<object>dense).shape, dtype), dense)
    X.data = <char*>address(dense)
    return dense


cdef cnp.ndarray new_result(int64_t rows, cnp.ndarray dense, cnp.dtype dtype, bint zeroed=False):
    if dense.ndim == 1:
        return zeros(rows, dtype.type_num) if zeroed else empty(rows, dtype.type_num)
    if dense.shape[1] * dtype.itemsize % 32 == 0 and rows > 1024:
        return aligned(rows, dense.shape[1], dtype, zeroed)
    return (np.zeros if zeroed else np.empty)((rows, dense.shape[1]), dtype)


cdef int team_for(const Sparse* A, const Operand* X, int64_t rows) noexcept:
    return team_size(<int64_t>min((A.nnz + 2.0 * rows) * (1 + X.row_bytes // 48), 1e18))


def matmul(matrix, cnp.ndarray dense, cnp.dtype dtype, cnp.ndarray out=None, bint accumulate=False):
    """A @ X in `dtype`, for a 1-D or 2-D X of n rows.

    `out`, if given, is C-contiguous, of that dtype, and shares no memory with the operands.
    """
    if (<tuple>matrix)[0] is None:
        return matmul_transposed(matrix.swapped(), dense, dtype, out, accumulate)
    cdef Sparse A
    cdef Operand X
    matrix = peek(matrix, &A, dtype)
    dense = open_operand(&X, dense, dtype, A.nnz)
    if out is None:
        out = new_result(A.m, dense, dtype)
    if reduce_rows(<RowKernel>choose_kernel(&A, &X, dtype, True), &X, &A, out, accumulate, team_for(&A, &X, A.m)):
        raise damage(matrix)
    return out


def matmul_transposed(matrix, cnp.ndarray dense, cnp.dtype dtype, cnp.ndarray out=None, bint accumulate=False):
    """A.T @ X in `dtype`, for a 1-D or 2-D X of m rows. `out` is as for `matmul`."""
    cdef Sparse A
    cdef Scatter job
    matrix = view(matrix, &A, dtype)
    dense = open_operand(&job.X, dense, dtype, 0)
    job.zeroed = out is None and <double>A.n * job.X.row_bytes >= MAPPED
    if out is None:
        out = new_result(A.n, dense, dtype, job.zeroed)
    if job.X.width == 0:
        return out
    job.out, job.accumulate, job.pitch = <char*>address(out), accumulate, job.X.row_bytes
    _plan = plan_tiles(&job.tiling, &A, matrix, team_for(&A, &job.X, A.n), affordable_copies(&A, job.pitch))
    refine(&job.tiling, A.n * job.pitch)
    job.first_copy, job.lane_bytes = 1 if job.tiling.zones == NULL else job.tiling.parts, lane_bytes_for(&job.X, dtype)
    if job.lane_bytes and job.pitch % job.lane_bytes and not accumulate and job.tiling.zones == NULL:
        if A.nnz >= REUSE * A.n and affordable_copies(&A, job.pitch):
            job.first_copy, job.pitch = 0, ceil_div(job.pitch, job.lane_bytes) * job.lane_bytes
    cdef int64_t copies = job.tiling.parts - job.first_copy
    if copies:
        job.spacing, job.add = ceil_div(A.n * job.pitch, CACHE_LINE) * CACHE_LINE, find_loop(np.add, (dtype,) * 3)
        _copies = workspace(copies * job.spacing, &job.copies)
    if run(choose_kernel(&A, &job.X, dtype, False), &job, job.tiling.parts, job.tiling.threads):
        raise damage(matrix)
    if copies:
        run(<Task>add_copies, &job, job.tiling.parts, team_size(copies * job.spacing // 32))
    return out
