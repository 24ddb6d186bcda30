"""Sums and extremes down columns."""

cimport numpy as cnp
from libc.stdint cimport int64_t, uint64_t
from libc.string cimport memcpy, memset

from ..support cimport tuning
from ..support.entry_iterator cimport BLOCK, VALUES, Block, next_block
from ..support.buffers cimport address, plain, view
from ..support.casts cimport find_cast
from ..support.types cimport (
    CACHE_LINE, DAMAGED, OK, Cast, Sparse, Table, Task, ceil_div, clear, index_at, index_t, outside, prefetch,
    row_start, scrambled, share, stream, total_t, unlikely
)
from ..runtime.allocator cimport empty, has_spare, workspace, zeros
from ..runtime.threads cimport run, scratch_limit, team_size
from ..support.column_partition cimport Tiling, affordable_copies, light_team, open_tile, plan_tiles

import numpy as np

from ..support import tables
from ..support.buffers import damage

cnp.import_array()


cdef enum Fold:
    PLAIN        # a sum whose accumulator is exact, or wide enough, or takes few terms
    STAGED       # plain sums of about 64 terms, which are set aside and then summed in the same way
    SQUARES      # a sum of squared distances from the column's centre, and a count
    ABOVE        # a maximum that starts from an unstored zero, and so needs no count
    BELOW
    MAXIMUM
    MINIMUM
    FMAX
    FMIN


cdef struct Columns:
    # A column's accumulator is one value, or a value and a count.
    Tiling tiling
    Fold fold
    bint explicit
    bint direct  # the result is the accumulator
    bint fresh   # and is zero already
    const void* centres
    char* totals
    int64_t spacing  # bytes between two parts' or threads' accumulators
    char* queues     # each thread's room for partial sums and their columns
    int64_t room
    char* out
    int out_size
    Cast to_out


cdef inline int slots_of(Fold fold) noexcept nogil:
    return 2 if fold == SQUARES or fold >= MAXIMUM else 1


cdef inline void take_in(total_t* pair, total_t value, total_t count, const Fold fold) noexcept nogil:
    cdef total_t best = pair[0]
    cdef bint better = False
    if fold <= STAGED:
        pair[0] = best + value
    elif fold == SQUARES:
        pair[0], pair[1] = best + value * value, pair[1] + count
    elif fold == ABOVE or fold == BELOW:
        if total_t is int64_t or total_t is double:
            pair[0] = value if (value > best if fold == ABOVE else value < best) else best
            if unlikely(value != value):
                pair[0] = value
    else:
        if total_t is int64_t or total_t is double:
            better = (pair[1] == 0) | ((value > best) if fold == MAXIMUM or fold == FMAX else (value < best))
            if total_t is double:
                better |= (value != value) if fold == MAXIMUM or fold == MINIMUM else (best != best)
            # Selected by bits, as compilers would choose a branch, which often goes wrong.
            (<int64_t*>pair)[0] ^= ((<int64_t*>pair)[0] ^ (<int64_t*>&value)[0]) & -<int64_t>better
        pair[1] += count


cdef void finish(Columns* job, total_t* totals, int64_t copies, int64_t first, int64_t count) noexcept nogil:
    """out[first:first + count] = the columns' results, from `copies` sets of accumulators."""
    cdef total_t results[BLOCK]
    cdef total_t counts[BLOCK]
    cdef total_t* own
    cdef total_t* other
    cdef total_t zero = 0, one = 1
    cdef int64_t block, k, copy, size
    cdef Fold fold = job.fold
    for block in range(ceil_div(count, BLOCK)):
        own, size = totals + slots_of(fold) * block * BLOCK, min(BLOCK, count - block * BLOCK)
        for k in range(size):
            results[k] = zero
        for copy in range(copies):
            other = <total_t*>(<char*>own + copy * job.spacing)
            if fold <= STAGED:
                for k in range(size):
                    results[k] += other[k]
            elif fold == SQUARES:
                for k in range(size):
                    results[k] += other[2 * k]
                    counts[k] = other[2 * k + 1] + (counts[k] if copy else zero)
            elif fold < MAXIMUM:
                for k in range(size):
                    take_in(results + k, other[k], one, fold)
            elif copy:
                for k in range(size):
                    if other[2 * k + 1] != zero:
                        take_in(own + 2 * k, other[2 * k], other[2 * k + 1], fold)
        if fold == SQUARES:
            memcpy(job.out + (job.tiling.A.n + first + block * BLOCK) * job.out_size, counts, size * job.out_size)
        if total_t is int64_t or total_t is double:
            if fold >= MAXIMUM:
                for k in range(size):
                    if not job.explicit and own[2 * k + 1] != job.tiling.A.m:
                        take_in(own + 2 * k, zero, one, fold)
                    results[k] = own[2 * k]
        if job.to_out == NULL:
            memcpy(job.out + (first + block * BLOCK) * job.out_size, results, size * job.out_size)
        else:
            job.to_out(results, job.out + (first + block * BLOCK) * job.out_size, size)


cdef inline bint fold_entry(
    total_t* totals, int64_t j, int64_t width, total_t value, const total_t* centres, const Fold fold
) noexcept nogil:
    cdef total_t one = 1
    if outside(j, width):
        return False
    take_in(totals + slots_of(fold) * j, value - centres[j] if fold == SQUARES else value, one, fold)
    return True


cdef struct Queue:
    void* cols
    void* sums
    int64_t size


cdef inline void set_aside(Queue* queue, total_t* totals, const Block* block, int64_t p, index_t* _i) noexcept nogil:
    """Move one column's sum to the queue, so that it starts again from zero.

    The column is that of an entry picked by a hash of p, so each is picked as often as it has terms, and no pattern
    keeps step. Compensating every term would double the work, and the sums that must stay in cache.
    """
    cdef uint64_t mixed = scrambled(block.start + p)
    mixed = scrambled(mixed ^ mixed >> 32) >> 32
    cdef index_t column = (<index_t*>block.cols)[mixed * block.size >> 32]
    cdef int64_t j = column - block.low
    if not outside(j, block.high - block.low):
        (<index_t*>queue.cols)[queue.size], (<total_t*>queue.sums)[queue.size] = column, totals[j]
        totals[j] = 0
        queue.size += 1


cdef inline bint fold_entries(
    const Columns* job, const Block* block, const int64_t size, total_t* totals, Queue* queue, const Fold fold,
    index_t* _i
) noexcept nogil:
    """totals[Aj[p]] takes in Ax[p]. False if a column is outside the walk's band."""
    cdef const index_t* Aj = <index_t*>block.cols
    cdef const total_t* Ax = <total_t*>block.values
    cdef int64_t step, k, p, low = block.low, width = block.high - block.low
    cdef int64_t eighth = size >> 3
    cdef bint far = width * slots_of(fold) * sizeof(total_t) > tuning.COLUMN_SUM_CACHED_BYTES
    cdef int64_t prefetch_end = eighth - tuning.COLUMN_SUM_AHEAD if far else 0
    cdef const total_t* centres = <total_t*>job.centres + low if fold == SQUARES else NULL
    # An eighth of the block apart: neighbours often wait on one accumulator.
    for step in range(eighth):
        stream(Aj + 8 * step, sizeof(index_t))
        stream(Ax + 8 * step, sizeof(total_t))
        if step < prefetch_end:
            for k in range(8):
                prefetch(totals + slots_of(fold) * (Aj[step + tuning.COLUMN_SUM_AHEAD + k * eighth] - low), 1)
        for k in range(8):
            if not fold_entry(totals, Aj[step + k * eighth] - low, width, Ax[step + k * eighth], centres, fold):
                return False
        if fold == STAGED and step & 7 == 7:
            set_aside(queue, totals, block, step, _i)
    for p in range(8 * eighth, size):
        if not fold_entry(totals, Aj[p] - low, width, Ax[p], centres, fold):
            return False
    if fold == STAGED and size & 63:
        set_aside(queue, totals, block, size, _i)
    return True


cdef inline bint fold_block(
    const Columns* job, const Block* block, total_t* totals, Queue* queue, const Fold fold, index_t* _i
) noexcept nogil:
    if slots_of(fold) == 1 and block.size == BLOCK:  # a known size frees the registers of sixteen pointers
        return fold_entries(job, block, BLOCK, totals, queue, fold, _i)
    return fold_entries(job, block, block.size, totals, queue, fold, _i)


cdef void take_back(const Columns* job, Block* block, total_t* totals, Queue* queue, index_t* _i) noexcept nogil:
    """Add the queue's sums to the totals, oldest first. Their own sums join its end, until few are left."""
    block.start = 0
    while block.start < queue.size:
        block.size = min(BLOCK, queue.size - block.start)
        block.cols, block.values = <index_t*>queue.cols + block.start, <total_t*>queue.sums + block.start
        if block.size > 64:
            fold_entries(job, block, block.size, totals, queue, STAGED, _i)
        else:
            fold_entries(job, block, block.size, totals, queue, PLAIN, _i)
        block.start += block.size


cdef int fold_tile(Columns* job, int64_t part, int thread, index_t* _i, total_t* _v) noexcept nogil:
    """Fold a part's entries. A band is finished at once, so that its thread can reuse the accumulators."""
    cdef bint sound = True, banded = job.tiling.zones != NULL
    cdef Block block
    open_tile(&block, &job.tiling, part, VALUES)
    cdef total_t* totals = <total_t*>job.out + block.low
    cdef int64_t width = block.high - block.low
    cdef total_t* sums = <total_t*>job.queues + 2 * thread * job.room
    cdef Queue queue = Queue(sums + job.room, sums, 0)
    if job.direct:
        clear(totals, width * sizeof(total_t), job.fresh)
    else:
        totals = <total_t*>(job.totals + (thread if banded else part) * job.spacing)
        memset(totals, 0, slots_of(job.fold) * width * sizeof(total_t))
    while sound and next_block(&block):
        if job.fold == PLAIN:
            sound = fold_block(job, &block, totals, &queue, PLAIN, _i)
        elif job.fold == STAGED:
            sound = fold_block(job, &block, totals, &queue, STAGED, _i)
        elif job.fold == SQUARES:
            sound = fold_block(job, &block, totals, &queue, SQUARES, _i)
        elif job.fold == ABOVE:
            sound = fold_block(job, &block, totals, &queue, ABOVE, _i)
        elif job.fold == BELOW:
            sound = fold_block(job, &block, totals, &queue, BELOW, _i)
        elif job.fold == MAXIMUM:
            sound = fold_block(job, &block, totals, &queue, MAXIMUM, _i)
        elif job.fold == MINIMUM:
            sound = fold_block(job, &block, totals, &queue, MINIMUM, _i)
        else:
            sound = fold_block(job, &block, totals, &queue, job.fold, _i)
    take_back(job, &block, totals, &queue, _i)
    if not job.direct and (banded or job.tiling.parts == 1):
        finish(job, totals, 1, block.low, width)
    return OK if sound else DAMAGED


cdef int finish_copies(Columns* job, int64_t part, int thread, void* _i, total_t* _v) noexcept nogil:
    cdef int64_t n = job.tiling.A.n, parts = job.tiling.parts, first = share(n, part, parts)
    cdef total_t* totals = <total_t*>job.totals + slots_of(job.fold) * first
    finish(job, totals, parts, first, share(n, part + 1, parts) - first)
    return OK


cdef Table FOLD_TILE, FINISH_COPIES


def _register(int slot, index_t _i, total_t _v):
    FOLD_TILE[slot] = <Task>fold_tile[index_t, total_t]
    FINISH_COPIES[slot] = <Task>finish_copies[total_t]


tables.fill(_register, tables.TOTALS)

cdef dict ACCUMULATORS = tables.ACCUMULATORS
cdef dict FOLDS = {np.maximum: MAXIMUM, np.minimum: MINIMUM, np.fmax: FMAX, np.fmin: FMIN}


cdef cnp.ndarray fold_columns(matrix, cnp.dtype dtype, Fold fold, bint explicit, centres=None):
    cdef Sparse A
    cdef Columns job
    cdef cnp.dtype working = ACCUMULATORS[dtype]
    matrix = view(matrix, &A, working)
    cdef int64_t column_bytes = A.size * slots_of(fold)
    # Where columns are long, picking out bands costs more than larger copies do.
    cdef int64_t allowance = tuning.LARGE_COPY if A.nnz >= tuning.LONG_COLUMN * A.n else 1
    cdef int64_t copies = affordable_copies(&A, column_bytes // allowance)
    cdef int threads = light_team(&A, team_size(A.nnz + A.n // 4), affordable_copies(&A, column_bytes))
    job.fold, job.explicit, job.out_size, job.to_out = fold, explicit, dtype.itemsize, find_cast(working, dtype)
    job.direct = slots_of(fold) == 1 and (copies == 0 or threads == 1) and job.to_out == NULL
    job.fresh = job.direct and copies == 0 and not has_spare(<double>A.n * A.size)
    out = zeros(A.n, dtype.type_num) if job.fresh else empty(A.n * (1 + (fold == SQUARES)), dtype.type_num)
    job.out, job.centres = <char*>address(out), NULL if centres is None else address(centres)
    cdef int64_t width = 0 if job.direct else max(scratch_limit() // tuning.BAND_SHARE // column_bytes, 1)
    _plan = plan_tiles(&job.tiling, &A, matrix, threads, copies, width)
    cdef bint banded = job.tiling.zones != NULL
    if not job.direct:
        job.spacing = ceil_div(job.tiling.widest * column_bytes, CACHE_LINE) * CACHE_LINE
        _totals = workspace((job.tiling.threads if banded else job.tiling.parts) * job.spacing, &job.totals)
    # A block sets aside at most 8 sums, and the queue's own blocks add less than a thirtieth to those.
    job.room = 9 * (A.nnz // (1 if banded else job.tiling.parts) // BLOCK + 2) if fold == STAGED else 0
    job.queues = NULL
    if job.room:
        _queues = workspace(2 * job.tiling.threads * job.room * A.size, &job.queues)
    if run(FOLD_TILE[A.slot], &job, job.tiling.parts, job.tiling.threads):
        raise damage(matrix)
    if not banded and job.tiling.parts > 1:
        run(FINISH_COPIES[A.slot], &job, job.tiling.parts, team_size(job.tiling.parts * A.n))
    return out


def sum_columns(matrix, cnp.dtype dtype):
    """The n column sums as `dtype`, accumulated in 64 bits or more, and in stages where that is no wider."""
    cdef bint rounds = dtype.kind in b"fc" and ACCUMULATORS[dtype].itemsize == dtype.itemsize
    return fold_columns(matrix, dtype, STAGED if rounds and (<tuple>matrix)[4] > tuning.PAIRWISE_LEAF else PLAIN, False)


def column_deviations(matrix, cnp.ndarray centres):
    """For each column of a real matrix: the sum over its entries of (value - centre)**2, and their number."""
    return fold_columns(matrix, centres.dtype, SQUARES, False, plain(centres)).reshape(2, len(centres))


cdef bint may_have_full_column(const Sparse* A) noexcept:
    """False if every column of a compressed matrix's first row is missing from one of a few sorted others."""
    cdef int64_t p, j, k, i, probes = min(A.m, tuning.FULL_COLUMN_PROBES)
    for p in range(row_start(A, 1)):
        j = index_at(A.cols, A.wide, p)
        for k in range(1, probes):
            i = share(A.m, k, probes)
            if not holds(A, row_start(A, i), row_start(A, i + 1), j):
                break
        else:
            return True
    return False


cdef bint holds(const Sparse* A, int64_t low, int64_t high, int64_t j) noexcept:
    cdef int64_t middle
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (middle, high) if index_at(A.cols, A.wide, middle) <= j else (low, middle)
    return low < high and index_at(A.cols, A.wide, low) == j


def column_extremes(matrix, ufunc, bint explicit):
    """ufunc.reduce down each column of a canonical compressed matrix, whose dtype fits int64 or float64."""
    cdef Sparse A
    cdef Fold fold = FOLDS[ufunc]
    matrix = view(matrix, &A)
    if fold <= MINIMUM and not explicit and A.m and not may_have_full_column(&A):
        fold = ABOVE if fold == MAXIMUM else BELOW
    return fold_columns(matrix, matrix[3].dtype, fold, explicit)
