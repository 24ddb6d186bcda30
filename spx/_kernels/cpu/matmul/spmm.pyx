"""A @ X for compressed rows, which gather from X into registers. Built once for each instruction set."""

cimport numpy as cnp
from libc.stdint cimport int32_t, int64_t
from libc.string cimport memset

from ..support cimport tuning
from ..support.buffers cimport peek, slot_of
from ..support.types cimport (
    CACHE_LINE, DAMAGED, OK, Sparse, Table, Task, ceil_div, index_t, number_t, outside, prefetch, share,
    stream
)
from ..support.simd cimport (
    MASKS, VECTOR_BYTES, Double2, Double4, Double8, Float2, Float4, Float8, Float16, bits_and, by_lanes,
    file_under_lanes, in_every_lane, lanes_t, real_t, stream_entry, vector_of
)
from .dense_operands cimport REGISTERS, Operand, lane_bytes_for, new_result, open_operand, team_for
from ..support.row_partition cimport RowKernel, Run, reduce_rows
from ..support.short_rows cimport sum_rows_of_any_length

from ...matrix import UNSORTED, is_huge
from ..support import tables
from ..runtime import builds
from ..support.buffers import damage
from ..structure.convert import compress

cnp.import_array()

cdef object spmm_transposed = builds.load("matmul.spmm_transposed").spmm_transposed
cdef object order = builds.load("structure.sort").order


cdef int spmv(const Run* run, const Operand* X, index_t* _i, number_t* _v) noexcept nogil:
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


cdef int spmv_short_rows(const Run* run, const Operand* X, index_t* _i, real_t* _v) noexcept nogil:
    """As spmv, with the least work for each row, where the processor can guess the rows' lengths."""
    cdef const index_t* ends = <index_t*>run.ends
    cdef const index_t* Aj = <index_t*>run.cols
    cdef const real_t* Ax = <real_t*>run.values
    cdef const real_t* x = <real_t*>X.data
    cdef real_t* y = <real_t*>run.out
    cdef int64_t i, k, length, p = run.start, stop = run.start + run.size, n = X.rows
    cdef bint accumulate = run.accumulate
    cdef real_t total
    for i in range(run.count):
        length, total = ends[i] - p, 0
        if outside(length, stop - p + 1):
            return DAMAGED
        p += length
        while True:
            stream(Aj, sizeof(index_t))
            stream(Ax, sizeof(real_t))
            for k in range(8):
                if k == length:
                    break
                if outside(Aj[k], n):
                    return DAMAGED
                total += Ax[k] * x[Aj[k]]
            if length <= 8:
                break
            Aj, Ax, length = Aj + 8, Ax + 8, length - 8
        Aj, Ax = Aj + length, Ax + length
        y[i] = y[i] + total if accumulate else total
    return OK


cdef inline bint add_four(
    const index_t* Aj, const real_t* Ax, const real_t* x, int64_t n, int64_t count, void* totals
) noexcept nogil:
    """Add the first `count` of four products to two vectors of totals. False if an index is out of range."""
    cdef const int* mask = MASKS + 32 - count * (sizeof(real_t) // 4)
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
            pairs[k].v += bits_and(
                (<Double2*>Ax)[k].v * vector_of(pairs.v, x[Aj[2 * k]], x[Aj[2 * k + 1]]), mask + 4 * k
            )
    return True


cdef int spmv_long_rows(const Run* run, const Operand* X, index_t* _i, real_t* _v) noexcept nogil:
    """As spmv. A row's last entries are masked, not looped over: a loop's end is hard to predict."""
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
    return spmv[index_t, real_t](&rest, X, _i, _v)


cdef inline bint lengths_repeat(const Run* run, index_t* _i) noexcept nogil:
    """Whether, of some rows spread over the run, most are as long as the row before."""
    cdef const index_t* ends
    cdef int64_t k, changes = 0
    if run.count <= 2:
        return True
    for k in range(<int>tuning.ROWS_PROBED):
        ends = <index_t*>run.ends + k * (run.count - 2) // tuning.ROWS_PROBED
        changes += ends[2] - ends[1] != ends[1] - ends[0]
    return changes <= tuning.LENGTH_CHANGES


cdef int spmv_reals(const Run* run, const Operand* X, index_t* _i, real_t* _v) noexcept nogil:
    if run.size < tuning.SHORT_ROW * run.count and lengths_repeat(run, _i):
        return spmv_short_rows(run, X, _i, _v)
    return sum_rows_of_any_length(run, X, <RowKernel>spmv_long_rows[index_t, real_t], _i, _v)


cdef int spmm_scalar(const Run* run, const Operand* X, index_t* _i, number_t* _v) noexcept nogil:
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


cdef inline int spmm_panel(
    const Run* run, const Operand* X, int64_t offset, const int count, index_t* _i, lanes_t* _v
) noexcept nogil:
    """As spmm_scalar, for `count` vectors of columns from byte `offset`, summed in registers.

    Where the row ends inside the last vector, that vector moves back to overlap the one before.
    """
    cdef const index_t* Aj = <index_t*>run.cols
    cdef const void* Ax = run.values
    cdef const char* panel = X.data + offset
    cdef const char* x
    cdef char* y
    cdef int64_t i, p = 0, q, v, n = X.rows, stride = X.stride, size = run.size, lane_bytes = sizeof(lanes_t)
    cdef int64_t last = min((count - 1) * lane_bytes, X.row_bytes - offset - lane_bytes)
    cdef int64_t prefetch_end = size - tuning.DENSE_ROW_AHEAD if n * stride > tuning.DENSE_CACHED_BYTES else 0
    cdef lanes_t a
    cdef lanes_t totals[REGISTERS]
    for i in range(run.count):
        q = (<index_t*>run.ends)[i] - run.start
        if q < p or q > size:
            return DAMAGED
        y = run.out + i * X.row_bytes + offset
        for v in range(count):
            totals[v].v = vector_of(totals[v].v, 0)
            if run.accumulate:
                totals[v] = (<lanes_t*>(y + (v * lane_bytes if v < count - 1 else last)))[0]
        while p < q:
            stream_entry(Aj, Ax, p, _v)
            if p < prefetch_end:
                x = panel + Aj[p + tuning.DENSE_ROW_AHEAD] * stride
                for v in range(ceil_div(count * lane_bytes, CACHE_LINE)):
                    prefetch(x + v * CACHE_LINE)
                prefetch(x + last + lane_bytes - 1)
            if outside(Aj[p], n):
                return DAMAGED
            x, a = panel + Aj[p] * stride, in_every_lane(Ax, p, _v)
            for v in range(count):
                totals[v].v += a.v * (<lanes_t*>(x + (v * lane_bytes if v < count - 1 else last))).v
            p += 1
        for v in range(count):
            (<lanes_t*>(y + (v * lane_bytes if v < count - 1 else last)))[0] = totals[v]
    return OK


cdef int spmm_simd(const Run* run, const Operand* X, index_t* _i, lanes_t* _v) noexcept nogil:
    """As spmm_scalar, for real floats and rows of at least one vector, a panel at a time."""
    cdef int64_t vectors = ceil_div(X.row_bytes, sizeof(lanes_t)), panels = ceil_div(vectors, REGISTERS)
    cdef int64_t panel, count, offset
    cdef int status
    for panel in range(panels):
        offset = share(vectors, panel, panels) * sizeof(lanes_t)
        count = share(vectors, panel + 1, panels) - share(vectors, panel, panels)
        if count == 1:
            status = spmm_panel(run, X, offset, 1, _i, _v)
        elif count == 2 or sizeof(lanes_t) < VECTOR_BYTES:
            status = spmm_panel(run, X, offset, 2, _i, _v)
        elif count == 3:
            status = spmm_panel(run, X, offset, 3, _i, _v)
        elif count == 4:
            status = spmm_panel(run, X, offset, 4, _i, _v)
        elif count == 5:
            status = spmm_panel(run, X, offset, 5, _i, _v)
        elif count == 6:
            status = spmm_panel(run, X, offset, 6, _i, _v)
        elif count == 7:
            status = spmm_panel(run, X, offset, 7, _i, _v)
        else:
            status = spmm_panel(run, X, offset, 8, _i, _v)
        if status != OK:
            return status
    return OK


cdef Table SPMV, SPMV_SHORT_ROWS, SPMV_REALS, SPMM_SCALAR, SPMM_SIMD


def _register(int slot, index_t _i, number_t _v):
    SPMV[slot] = <Task>spmv[index_t, number_t]
    SPMM_SCALAR[slot] = <Task>spmm_scalar[index_t, number_t]


cdef void register_lanes(lanes_t* _v) noexcept:
    file_under_lanes(SPMM_SIMD, <Task>spmm_simd[int32_t, lanes_t], <Task>spmm_simd[int64_t, lanes_t], _v)


cdef void register_reals(int type_num, real_t* _v) noexcept:
    SPMV_SHORT_ROWS[slot_of(False, type_num)] = <Task>spmv_short_rows[int32_t, real_t]
    SPMV_SHORT_ROWS[slot_of(True, type_num)] = <Task>spmv_short_rows[int64_t, real_t]
    SPMV_REALS[slot_of(False, type_num)] = <Task>spmv_reals[int32_t, real_t]
    SPMV_REALS[slot_of(True, type_num)] = <Task>spmv_reals[int64_t, real_t]


tables.fill(_register, tables.NUMBERS)
register_lanes(<Float2*>NULL)
register_lanes(<Float4*>NULL)
register_lanes(<Float8*>NULL)
register_lanes(<Float16*>NULL)
register_lanes(<Double2*>NULL)
register_lanes(<Double4*>NULL)
register_lanes(<Double8*>NULL)
register_reals(cnp.NPY_FLOAT, <float*>NULL)
register_reals(cnp.NPY_DOUBLE, <double*>NULL)


def spmm(matrix, cnp.ndarray dense, cnp.dtype dtype, cnp.ndarray out=None, bint accumulate=False):
    """A @ X in `dtype`, for a 1-D or 2-D X of n rows.

    `out`, if given, is C-contiguous, of that dtype, and shares no memory with the operands.
    """
    indptr, rows, _, data, m, _ = <tuple>matrix
    if indptr is None:
        # Where each row's entries lie together, summing several columns in registers repays finding the rows.
        narrow = dense.ndim == 1 or dense.shape[1] < 2
        if narrow or is_huge(m, len(data)) or order((None, rows, rows, data, m, m)) == UNSORTED:
            return spmm_transposed(matrix.swapped(), dense, dtype, out, accumulate)
        matrix = compress(matrix)
    cdef Sparse A
    cdef Operand X
    matrix = peek(matrix, &A, dtype)
    dense = open_operand(&X, dense, dtype, A.nnz)
    if out is None:
        out = new_result(A.m, dense, dtype)
    cdef int lane_bytes = lane_bytes_for(&X, dtype, VECTOR_BYTES)
    cdef Task kernel = SPMV[A.slot] if X.width == 1 else SPMM_SCALAR[A.slot]
    if lane_bytes:
        kernel = by_lanes(SPMM_SIMD, A.wide, A.size, lane_bytes)
    elif X.width == 1 and SPMV_REALS[A.slot] != NULL:
        kernel = SPMV_REALS[A.slot]
        if A.m <= tuning.LEARNT_ROWS and A.nnz < tuning.SHORT_ROW * A.m:
            kernel = SPMV_SHORT_ROWS[A.slot]
    if reduce_rows(<RowKernel>kernel, &X, &A, out, accumulate, team_for(&A, &X, A.m)):
        raise damage(matrix)
    return out
