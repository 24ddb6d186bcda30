"""Sums along rows, and sums and extremes down columns."""

cimport numpy as cnp
from libc.stdint cimport int64_t
from libc.string cimport memcpy, memset

from .blocks cimport BLOCK, VALUES, Block, next_block
from .buffers cimport address, empty, peek, view, zeros
from .casts cimport find_cast
from .common cimport (
    DAMAGED, OK, Cast, Sparse, Table, Task, ceil_div, clongdouble_t, complex128_t, index_t, outside, share, total_t
)
from .runs cimport RowKernel, Run, reduce_rows
from .team cimport run, scratch_limit, team_size
from .tiles cimport Tiling, affordable_copies, open_tile, plan_tiles

import numpy as np

from . import tables
from .buffers import damage

cnp.import_array()

cdef enum:
    LEAF = 256  # so many terms may be added in turn: the error stays that of a pairwise sum's leaves


cdef total_t pairwise(const total_t* x, int64_t count) noexcept nogil:
    cdef total_t lanes[8]
    cdef int64_t p, k, half = count // 16 * 8
    if count > LEAF:
        return pairwise(x, half) + pairwise(x + half, count - half)
    for k in range(8):
        lanes[k] = 0
    for p in range(count // 8):
        for k in range(8):
            lanes[k] += x[8 * p + k]
    lanes[0] = ((lanes[0] + lanes[4]) + (lanes[2] + lanes[6])) + ((lanes[1] + lanes[5]) + (lanes[3] + lanes[7]))
    for p in range(count // 8 * 8, count):
        lanes[0] += x[p]
    return lanes[0]


cdef int sum_run(const Run* run, const void* operand, index_t* _i, total_t* _v) noexcept nogil:
    """y[i] = the sum of row i's values, pairwise."""
    cdef const total_t* Ax = <total_t*>run.values
    cdef total_t* y = <total_t*>run.out
    cdef total_t total
    cdef int64_t i, p = 0, q
    for i in range(run.count):
        q = (<index_t*>run.ends)[i] - run.start
        if q < p or q > run.size:
            return DAMAGED
        total = 0
        if q - p >= 16:
            total, p = pairwise(Ax + p, q - p), q
        while p < q:
            total += Ax[p]
            p += 1
        y[i] = y[i] + total if run.accumulate else total
    return OK


cdef enum Fold:
    SUM
    MAXIMUM
    MINIMUM
    FMAX
    FMIN


cdef struct Columns:
    # Each column has a pair of accumulators: a sum and its rounding error, or an extreme and a count.
    Tiling tiling
    Fold fold
    bint explicit
    char* pairs
    int64_t spacing  # bytes between two parts' or threads' accumulators
    char* out
    int out_size
    Cast to_out


cdef inline void add_exactly(total_t* pair, total_t value) noexcept nogil:
    """Knuth's two-sum: pair[1] collects what pair[0] loses to rounding."""
    cdef total_t total = pair[0] + value
    cdef total_t taken = total - pair[0]
    if total_t is not int64_t:
        pair[1] += (pair[0] - (total - taken)) + (value - taken)
    pair[0] = total


cdef inline total_t corrected(total_t total, total_t error) noexcept nogil:
    """An infinite sum leaves NaN as its error."""
    if total_t is complex128_t or total_t is clongdouble_t:
        error.real = error.real if error.real == error.real else 0
        error.imag = error.imag if error.imag == error.imag else 0
        return total + error
    elif total_t is int64_t:
        return total
    else:
        return total + error if error == error else total


cdef inline void keep_extreme(total_t* pair, total_t value, total_t count, Fold fold) noexcept nogil:
    cdef bint better = False
    if total_t is int64_t or total_t is double:
        better = (pair[1] == 0) | ((value > pair[0]) if fold == MAXIMUM or fold == FMAX else (value < pair[0]))
    if total_t is double:
        better |= (value != value) if fold == MAXIMUM or fold == MINIMUM else (pair[0] != pair[0])
    pair[0] = value if better else pair[0]
    pair[1] += count


cdef void finish(const Columns* job, total_t* pairs, int64_t copies, int64_t first, int64_t count) noexcept nogil:
    """out[first:first + count] = the columns' results, from `copies` sets of accumulators."""
    cdef total_t results[BLOCK]
    cdef total_t* pair
    cdef total_t* other
    cdef total_t zero = 0, one = 1
    cdef int64_t block, start, k, copy, size
    for block in range(ceil_div(count, BLOCK)):
        start = block * BLOCK
        size = min(BLOCK, count - start)
        for k in range(size):
            pair = pairs + 2 * (start + k)
            for copy in range(1, copies):
                other = <total_t*>(<char*>pair + copy * job.spacing)
                if job.fold == SUM:
                    add_exactly(pair, other[0])
                    pair[1] += other[1]
                elif other[1] != 0:
                    keep_extreme(pair, other[0], other[1], job.fold)
            if total_t is int64_t or total_t is double:
                if job.fold != SUM and not job.explicit and pair[1] != job.tiling.A.m:
                    keep_extreme(pair, zero, one, job.fold)
            results[k] = corrected(pair[0], pair[1]) if job.fold == SUM else pair[0]
        if job.to_out == NULL:
            memcpy(job.out + (first + start) * job.out_size, results, size * job.out_size)
        else:
            job.to_out(results, job.out + (first + start) * job.out_size, size)


cdef int fold_tile(Columns* job, int64_t part, int thread, index_t* _i, total_t* _v) noexcept nogil:
    """pairs[Aj[p]] takes in Ax[p]. A band is finished at once, so its thread can reuse the pairs."""
    cdef bint banded = job.tiling.zones != NULL
    cdef total_t* pairs = <total_t*>(job.pairs + (thread if banded else part) * job.spacing)
    cdef Block block
    open_tile(&block, &job.tiling, part, VALUES)
    cdef int64_t p, j, low = block.low, width = block.high - block.low
    cdef Fold fold = job.fold
    cdef total_t one = 1
    cdef const index_t* Aj
    cdef const total_t* Ax
    memset(pairs, 0, 2 * width * sizeof(total_t))
    while next_block(&block):
        Aj, Ax = <index_t*>block.cols, <total_t*>block.values
        for p in range(block.size):
            j = Aj[p] - low
            if outside(j, width):
                return DAMAGED
            if fold == SUM:
                add_exactly(pairs + 2 * j, Ax[p])
            else:
                keep_extreme(pairs + 2 * j, Ax[p], one, fold)
    if banded or job.tiling.parts == 1:
        finish(job, pairs, 1, low, width)
    return OK


cdef int finish_copies(Columns* job, int64_t part, int thread, void* _i, total_t* _v) noexcept nogil:
    cdef int64_t n = job.tiling.A.n, parts = job.tiling.parts, first = share(n, part, parts)
    finish(job, <total_t*>job.pairs + 2 * first, parts, first, share(n, part + 1, parts) - first)
    return OK


cdef int add_band(Columns* job, int64_t part, int thread, index_t* _i, total_t* _v) noexcept nogil:
    """out[Aj[p]] += Ax[p], with no scratch, for sums that need no compensation."""
    cdef total_t* y = <total_t*>job.out
    cdef Block block
    cdef int64_t p, j
    open_tile(&block, &job.tiling, part, VALUES)
    while next_block(&block):
        for p in range(block.size):
            j = (<index_t*>block.cols)[p]
            if outside(j, job.tiling.A.n):
                return DAMAGED
            y[j] += (<total_t*>block.values)[p]
    return OK


cdef Table SUM_RUN, FOLD_TILE, FINISH_COPIES, ADD_BAND


def _register(int slot, index_t _i, total_t _v):
    SUM_RUN[slot] = <Task>sum_run[index_t, total_t]
    FOLD_TILE[slot] = <Task>fold_tile[index_t, total_t]
    FINISH_COPIES[slot] = <Task>finish_copies[total_t]
    ADD_BAND[slot] = <Task>add_band[index_t, total_t]


tables.fill(_register, tables.TOTALS)

cdef dict ACCUMULATORS = {
    np.dtype(code): np.dtype(np.int64) if code in "?bBhHiIlLqQ" else np.promote_types(code, np.float64)
    for code in "?bBhHiIlLqQefdgFDG"
}
cdef dict FOLDS = {np.maximum: MAXIMUM, np.minimum: MINIMUM, np.fmax: FMAX, np.fmin: FMIN}


def sum_rows(matrix, cnp.dtype dtype):
    """The m row sums, accumulated in 64 bits or more, as `dtype`."""
    if (<tuple>matrix)[0] is None:
        return sum_columns(matrix.swapped(), dtype)
    cdef Sparse A
    cdef cnp.dtype working = ACCUMULATORS[dtype]
    matrix = peek(matrix, &A, working)
    cdef int64_t start, slab = max(scratch_limit() // working.itemsize, 1)
    if working.itemsize > dtype.itemsize and A.m > slab:
        indptr, _, cols, data, _, _ = view(matrix, &A)
        out = np.empty(A.m, dtype)
        for start in range(0, A.m, slab):
            ends = indptr[start:start + slab + 1]
            entries = slice(ends[0], ends[len(ends) - 1])
            out[start:start + slab] = sum_rows((ends - ends[0], None, cols[entries], data[entries], len(ends) - 1, A.n), working)
        return out
    out = empty(A.m, working.type_num)
    if reduce_rows(<RowKernel>SUM_RUN[A.slot], NULL, &A, out, False, team_size(A.nnz // 3 + 2 * A.m)):
        raise damage(matrix)
    return out if working is dtype else out.view(dtype) if dtype.kind == b"u" and dtype.itemsize == 8 else out.astype(dtype)


cdef cnp.ndarray fold_columns(matrix, cnp.dtype dtype, Fold fold, bint explicit):
    cdef Sparse A
    cdef Columns job
    cdef cnp.dtype working = ACCUMULATORS[dtype]
    matrix = view(matrix, &A, working)
    cdef int64_t pair_bytes = 2 * A.size, copies = affordable_copies(&A, pair_bytes)
    cdef int threads = team_size(A.nnz + A.n)
    job.fold, job.explicit, job.out_size, job.to_out = fold, explicit, dtype.itemsize, find_cast(working, dtype)
    cdef bint direct = fold == SUM and copies == 0 and A.size == dtype.itemsize and (
        dtype.kind in b"iu" or job.to_out == NULL and A.m <= LEAF
    )
    out = zeros(A.n, dtype.type_num) if direct else empty(A.n, dtype.type_num)
    job.out = <char*>address(out)
    _plan = plan_tiles(
        &job.tiling, &A, matrix, threads, copies, 0 if direct else max(scratch_limit() // 8 // pair_bytes, 1)
    )
    cdef bint banded = job.tiling.zones != NULL
    if not direct:
        job.spacing = job.tiling.widest * pair_bytes
        pairs = empty((job.tiling.threads if banded else job.tiling.parts) * job.spacing, cnp.NPY_UINT8)
        job.pairs = <char*>address(pairs)
    if run(ADD_BAND[A.slot] if direct else FOLD_TILE[A.slot], &job, job.tiling.parts, job.tiling.threads):
        raise damage(matrix)
    if not banded and job.tiling.parts > 1:
        run(FINISH_COPIES[A.slot], &job, job.tiling.parts, team_size(job.tiling.parts * A.n))
    return out


def sum_columns(matrix, cnp.dtype dtype):
    """The n column sums, accumulated in 64 bits or more with compensation, as `dtype`."""
    return fold_columns(matrix, dtype, SUM, False)


def column_extremes(matrix, ufunc, bint explicit):
    """ufunc.reduce down each column of a matrix without duplicates, whose dtype fits int64 or float64.

    Unstored zeros count unless `explicit`. A column with no entries gives zero.
    """
    return fold_columns(matrix, matrix.data.dtype.newbyteorder("="), FOLDS[ufunc], explicit)
