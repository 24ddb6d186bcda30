"""Any binary ufunc over the union of two patterns, in one pass.

The two matrices are cut into short lanes at the same (row, column) places. A lane's entries become
flat 64-bit keys, so that merging them has no loop over rows and no branch. Four lanes advance in
turn, which hides the latency of each step. NumPy's loop then runs on the aligned values.
"""

cimport numpy as cnp
from libc.stdint cimport INT32_MAX, UINT64_MAX, int32_t, int64_t, uint8_t, uint16_t, uint64_t
from libc.string cimport memchr, memcpy, memset

from .blocks cimport OVERRUN, expand_rows, values_at
from .buffers cimport address, allocate, empty, record, shrink, view_pair, zeros
from .common cimport (
    ACQUIRE, DAMAGED, OK, RELEASE, UNORDERED, Sparse, Table, Task, atomic_load, atomic_store, ceil_div,
    clongdouble_t, index_t, item_t, leading_zeros, row_start, set_index
)
from .loops cimport Loop, call_loop, find_loop
from .team cimport give_way, run, team_size

import numpy as np

from . import tables
from .buffers import damage

cnp.import_array()

cdef enum:
    LANES = 4
    STEPS = 1024  # entries and row ends in a lane
    ROOM = STEPS + 2


cdef struct Cut:
    int64_t row, p, q


cdef struct Lane:
    # Index 0 is for A and 1 for B.
    uint64_t keys[2][ROOM]
    uint16_t places[2][ROOM]  # of each entry in the union
    int64_t counts[2]
    int64_t size, kept
    Cut first, last
    int64_t cols[ROOM + OVERRUN]
    uint16_t row_ends[ROOM]
    clongdouble_t results[ROOM]


cdef struct Scratch:
    Lane lanes[LANES]
    clongdouble_t aligned[2][ROOM]
    clongdouble_t converted[ROOM]
    uint8_t keep[ROOM]
    uint16_t kept_before[ROOM]


ctypedef void (*Align)(const void* values, const uint16_t* places, int64_t count, void* out) noexcept nogil
ctypedef void (*Squeeze)(void* values, const uint8_t* keep, int64_t count) noexcept nogil

cdef struct Merge:
    Sparse A, B, C
    Loop loop, nonzero
    const void* zero
    Align align[2]
    Squeeze squeeze
    bint keep_zeros
    int shift
    int64_t steps, parts
    Scratch* scratch
    int64_t turn, total  # the part that may claim room in C next, and the room claimed so far


cdef void align(const item_t* values, const uint16_t* places, int64_t count, item_t* out) noexcept nogil:
    cdef int64_t p
    for p in range(count):
        out[places[p]] = values[p]


cdef void squeeze(item_t* values, const uint8_t* keep, int64_t count) noexcept nogil:
    cdef int64_t k, kept = 0
    for k in range(count):
        values[kept] = values[k]
        kept += keep[k]


cdef Cut find_cut(const Merge* job, int64_t work, int64_t low, int64_t high, index_t* _i) noexcept nogil:
    """Where a merge stands after `work` entries and row ends, given that its row is in low..high."""
    cdef const index_t* Ap = <index_t*>job.A.indptr
    cdef const index_t* Bp = <index_t*>job.B.indptr
    cdef const index_t* Aj = <index_t*>job.A.cols
    cdef const index_t* Bj = <index_t*>job.B.cols
    cdef int64_t i, middle, p, q
    high = min(high, job.A.m)
    while low < high:
        middle = (low + high + 1) // 2
        low, high = (middle, high) if <int64_t>Ap[middle] + Bp[middle] + middle <= work else (low, middle - 1)
    i = low
    if i == job.A.m:
        return Cut(i, Ap[i], Bp[i])
    work -= i
    low, high = max(Ap[i], work - Bp[i + 1]), min(Ap[i + 1], work - Bp[i])
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if Aj[middle] <= Bj[work - middle - 1] else (low, middle)
    p, q = low, work - low
    # Two entries in one cell stay together.
    return Cut(i, p, q + (p > Ap[i] and q < Bp[i + 1] and Aj[p - 1] == Bj[q]))


cdef int make_keys(const Merge* job, Lane* lane, int side, index_t* _i) noexcept nogil:
    """keys = (row - first row) << shift | column, which must rise, from the entry before them on."""
    cdef const Sparse* A = &job.B if side else &job.A
    cdef int64_t p, row = lane.first.row, start = lane.first.q if side else lane.first.p
    cdef int64_t count = (lane.last.q if side else lane.last.p) - start
    cdef const index_t* Aj = <index_t*>A.cols + start
    cdef index_t* rows = <index_t*>lane.cols
    cdef uint64_t* keys = lane.keys[side]
    cdef index_t signs = 0, falls = 0, last = <index_t>(A.n - 1)
    cdef int shift = job.shift
    if not 0 <= count < ROOM:
        return UNORDERED
    lane.counts[side], keys[count] = count, UINT64_MAX
    if count == 0:
        return OK
    expand_rows(A, row, start, count, rows)
    for p in range(count):
        keys[p] = <uint64_t>(rows[p] - <index_t>row) << shift | <uint64_t>Aj[p]
        signs |= Aj[p] | (last - Aj[p])
    for p in range(1, count):
        falls |= (rows[p] == rows[p - 1]) & (Aj[p] <= Aj[p - 1])
    if start > row_start(A, rows[0]):
        falls |= Aj[0] <= (Aj - 1)[0]
    return DAMAGED if signs < 0 else UNORDERED if falls else OK


cdef inline void advance(Lane* lane, int64_t* p, int64_t* q, int64_t k) noexcept nogil:
    """The lesser key takes place k. The other's place is written too, and again when its turn comes."""
    cdef uint64_t a = lane.keys[0][p[0]], b = lane.keys[1][q[0]]
    lane.places[0][p[0]] = lane.places[1][q[0]] = <uint16_t>k
    p[0] += a <= b
    q[0] += b <= a


cdef void merge_keys(Lane* lanes) noexcept nogil:
    cdef int64_t p[LANES]
    cdef int64_t q[LANES]
    cdef int64_t k = 0, size, safe = 1, stop
    cdef int lane
    for lane in range(LANES):
        p[lane] = q[lane] = 0
    while safe:
        safe = ROOM
        for lane in range(LANES):
            safe = min(safe, max(lanes[lane].counts[0] - p[lane], lanes[lane].counts[1] - q[lane]))
        stop = k + safe
        while k < stop:
            for lane in range(LANES):
                advance(&lanes[lane], &p[lane], &q[lane], k)
            k += 1
    for lane in range(LANES):
        size = k
        while p[lane] < lanes[lane].counts[0] or q[lane] < lanes[lane].counts[1]:
            advance(&lanes[lane], &p[lane], &q[lane], size)
            size += 1
        lanes[lane].size = lanes[lane].places[0][p[lane]] = lanes[lane].places[1][q[lane]] = size


cdef void evaluate(const Merge* job, Lane* lane, Scratch* scratch, index_t* _i) noexcept nogil:
    """Fill the lane's columns, results and row ends, without the zeros."""
    cdef const Sparse* A
    cdef const index_t* Aj
    cdef index_t* cols = <index_t*>lane.cols
    cdef int64_t k, p, start, kept = 0, size = lane.size, rows = lane.last.row - lane.first.row
    cdef int side
    for side in range(2):
        A, start = (&job.B, lane.first.q) if side else (&job.A, lane.first.p)
        Aj = <index_t*>A.cols + start
        for p in range(lane.counts[side]):
            cols[lane.places[side][p]] = Aj[p]
        memset(scratch.aligned[side], 0, size * A.size)
        job.align[side](
            values_at(A, start, lane.counts[side], scratch.converted), lane.places[side], lane.counts[side],
            scratch.aligned[side],
        )
        for k in range(rows):
            p = lane.places[side][(<index_t*>A.indptr)[lane.first.row + k + 1] - start]
            lane.row_ends[k] = min(p, lane.row_ends[k]) if side else p
    call_loop(&job.loop, size, scratch.aligned[0], True, scratch.aligned[1], True, lane.results)
    lane.kept = size
    if job.keep_zeros:
        return
    call_loop(&job.nonzero, size, lane.results, True, job.zero, False, scratch.keep)
    if memchr(scratch.keep, 0, size) == NULL:
        return
    for k in range(size):
        scratch.kept_before[k], cols[kept] = <uint16_t>kept, cols[k]
        kept += scratch.keep[k]
    lane.kept = scratch.kept_before[size] = kept
    job.squeeze(lane.results, scratch.keep, size)
    for k in range(rows):
        lane.row_ends[k] = scratch.kept_before[lane.row_ends[k]]


cdef int64_t claim(Merge* job, int64_t part, int64_t count) noexcept nogil:
    """Wait until the parts before this one have claimed their room in C, and claim the next."""
    cdef int64_t start, spins = 0
    while atomic_load(&job.turn, ACQUIRE) != part:
        spins += 1
        if spins > 1 << 14:
            give_way()
    start = job.total
    job.total += count
    atomic_store(&job.turn, part + 1, RELEASE)
    return start


cdef int merge_part(Merge* job, int64_t part, int thread, index_t* _i, void* _v) noexcept nogil:
    """C = f(A, B) over the part's lanes, for canonical A and B and an f with f(0, 0) = 0."""
    cdef Scratch* scratch = job.scratch + thread
    cdef Lane* lane
    cdef int64_t k, out, work = part * LANES * job.steps, total = 0
    cdef Cut cut = find_cut(job, work, 0, job.A.m, _i)
    cdef int number, status = OK
    for number in range(LANES):
        lane, work = &scratch.lanes[number], work + job.steps
        lane.first = cut
        lane.last = cut = find_cut(job, work, cut.row, cut.row + job.steps, _i)
        status = status or make_keys(job, lane, 0, _i) or make_keys(job, lane, 1, _i)
    if status == OK:
        merge_keys(scratch.lanes)
        for number in range(LANES):
            evaluate(job, &scratch.lanes[number], scratch, _i)
            total += scratch.lanes[number].kept
    out = claim(job, part, total)
    if status != OK or out + total > job.C.nnz:
        return status or UNORDERED
    for number in range(LANES):
        lane = &scratch.lanes[number]
        memcpy(<index_t*>job.C.cols + out, lane.cols, lane.kept * sizeof(index_t))
        memcpy(job.C.data + out * job.C.size, lane.results, lane.kept * job.C.size)
        for k in range(lane.last.row - lane.first.row):
            (<index_t*>job.C.indptr)[lane.first.row + k + 1] = <index_t>(out + lane.row_ends[k])
        out += lane.kept
    return OK


cdef Table ALIGN, SQUEEZE


def _register(int slot, index_t _i, item_t _v):
    ALIGN[slot] = <Task>align[item_t]
    SQUEEZE[slot] = <Task>squeeze[item_t]


tables.fill(_register, tables.ITEMS)

cdef object BOOL = np.dtype(bool)


def merge(left, right, ufunc, tuple dtypes, bint keep_zeros=False):
    """ufunc(A, B) where either has an entry, in the loop `dtypes`, as a canonical matrix.

    A and B are compressed and of one shape. Returns None if either is not canonical.
    """
    cdef Merge job
    left, right = view_pair(left, right, &job.A, &job.B, len(left[2]) + len(right[2]) > INT32_MAX, dtypes[0], dtypes[1])
    cdef cnp.dtype dtype = dtypes[2]
    cdef int64_t bound = job.A.nnz + job.B.nnz, m = job.A.m
    # Room that is never written is never mapped, and is given back below.
    indptr, _, cols, data, _, _ = allocate(&job.C, True, m, job.A.n, bound, job.A.wide, dtype.type_num)
    zero = zeros(1, dtype.type_num)
    job.loop, job.nonzero = find_loop(ufunc, dtypes), find_loop(np.not_equal, (dtype, dtype, BOOL))
    job.align[0], job.align[1] = <Align>ALIGN[job.A.slot], <Align>ALIGN[job.B.slot]
    job.zero, job.squeeze, job.keep_zeros = address(zero), <Squeeze>SQUEEZE[job.C.slot], keep_zeros
    job.shift = 64 - leading_zeros(job.A.n | 1)
    job.steps = max(min(STEPS, ceil_div(bound + m, LANES), (1LL << min(64 - job.shift, 20)) - 1), 1)
    if m == 1:
        job.steps = max(min(STEPS, ceil_div(bound + m, LANES)), 1)
    job.parts, job.turn, job.total = ceil_div(bound + m, LANES * job.steps), 0, 0
    cdef int threads = team_size(2 * (bound + m))
    scratch = empty(threads * sizeof(Scratch), cnp.NPY_UINT8)
    job.scratch = <Scratch*>address(scratch)
    set_index(job.C.indptr, job.C.wide, 0, 0)
    cdef int status = run(<Task>merge_part[int64_t] if job.A.wide else <Task>merge_part[int32_t], &job, job.parts, threads)
    if status == DAMAGED:
        raise damage(left, right)
    if status == UNORDERED:
        return None
    return record(indptr, None, shrink(cols, job.total), shrink(data, job.total), m, job.A.n)
