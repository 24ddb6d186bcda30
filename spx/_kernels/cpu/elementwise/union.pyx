"""Any binary ufunc over the union of two patterns, in one pass.

The two matrices are cut into short spans at the same (row, column) places. Where a processor can guess the
branches of the textbook merge, that aligns a span's values. Otherwise its entries become flat 64-bit keys, so
that merging them has no loop over rows and no branch, and four spans advance in turn, which hides the latency
of each step. NumPy's loop then runs on the aligned values.
"""

cimport numpy as cnp
from libc.stdint cimport INT32_MAX, UINT64_MAX, int32_t, int64_t, uint8_t, uint16_t, uint32_t, uint64_t
from libc.string cimport memchr, memcmp, memcpy, memset

from ..support cimport tuning
from ..support.entry_iterator cimport OVERRUN, expand_rows, values_at
from ..support.buffers cimport address, allocate, record, view_pair
from ..support.types cimport (
    ACQUIRE, CACHE_LINE, DAMAGED, OK, RELEASE, UNORDERED, Sparse, Table, Task, atomic_load, atomic_or,
    atomic_store, ceil_div, clongdouble_t, complex128_t, index_t, item_t, leading_zeros, prefetch, row_start, set_index
)
from ..support.numpy_loops cimport Loop, call_loop, find_loop
from ..support.bitset cimport as_bits, marked_before, marked_positions
from ..runtime.allocator cimport shrink, workspace, zeros
from ..runtime.threads cimport give_way, run, team_size

import numpy as np

from ..support import tables
from ..support.buffers import damage

cnp.import_array()

cdef enum:
    SPANS = 4
    STEPS = 1024  # entries and row ends in a span
    ROOM = STEPS + 2
    WORDS = (ROOM >> 6) + 1
    HUGE_PAGE = 1 << 21
    ROWS_COMPARED = 8
    FULL = 3  # a status: the result has outgrown its room


cdef enum Arithmetic:
    OTHER  # a ufunc that is left to NumPy's loop
    ADD
    SUBTRACT
    MULTIPLY

# What the textbook merge reads: one type of each size to move, and real floats to compute with.
ctypedef fused value_t:
    uint8_t
    uint16_t
    uint32_t
    uint64_t
    complex128_t
    clongdouble_t
    float
    double


cdef struct Cut:
    int64_t row, p, q


cdef struct Span:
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
    Span spans[SPANS]
    clongdouble_t aligned[2][ROOM + 2]
    clongdouble_t converted[2][ROOM + 2]
    const void* operands[2]
    uint64_t keep[8 * WORDS]  # bytes
    uint64_t marks[WORDS]
    int32_t found[ROOM]
    int32_t before[WORDS]


ctypedef void (*Align)(const void* values, const uint16_t* places, int64_t count, void* out) noexcept nogil
ctypedef void (*Squeeze)(void* values, const int32_t* found, int64_t count) noexcept nogil
ctypedef bint (*Walk)(const void* job, Span* span, Scratch* scratch, void* _i, void* _v) noexcept nogil

cdef struct Merge:
    Sparse A, B, C
    Loop loop, nonzero
    const void* zero
    Align align[2]
    Squeeze squeeze
    Walk walk  # NULL if A's and B's values differ in size
    Arithmetic arithmetic
    bint keep_zeros
    int shift, threads
    int64_t steps, parts
    Scratch* scratch
    int64_t turn, total  # the part that may claim room in C next, and the room claimed so far


cdef void align(const item_t* values, const uint16_t* places, int64_t count, item_t* out) noexcept nogil:
    cdef int64_t p
    for p in range(count):
        out[places[p]] = values[p]


cdef void squeeze(item_t* values, const int32_t* found, int64_t count) noexcept nogil:
    cdef int64_t k
    for k in range(count):
        values[k] = values[found[k]]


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


cdef int make_keys(const Merge* job, Span* span, int side, index_t* _i) noexcept nogil:
    """keys = (row - first row) << shift | column, which must rise."""
    cdef const Sparse* A = &job.B if side else &job.A
    cdef int64_t p, row = span.first.row, start = span.first.q if side else span.first.p
    cdef int64_t count = span.counts[side]
    cdef const index_t* Aj = <index_t*>A.cols + start
    cdef index_t* rows = <index_t*>span.cols
    cdef uint64_t* keys = span.keys[side]
    cdef index_t signs = 0, falls = 0, last = <index_t>(A.n - 1)
    cdef int shift = job.shift
    keys[count] = UINT64_MAX
    if count == 0:
        return OK
    expand_rows(A, row, start, count, rows)
    for p in range(count):
        keys[p] = <uint64_t>(rows[p] - <index_t>row) << shift | <uint64_t>Aj[p]
        signs |= Aj[p] | (last - Aj[p])
    for p in range(1, count):
        falls |= (rows[p] == rows[p - 1]) & (Aj[p] <= Aj[p - 1])
    return DAMAGED if signs < 0 else UNORDERED if falls else OK


cdef struct Fetch:
    const char* start
    int64_t step


cdef inline void plan_fetch(
    const Merge* job, const Sparse* A, int64_t start, int64_t stop, Fetch* fetch
) noexcept nogil:
    cdef int64_t count = stop - start, size = 8 if A.wide else 4
    fetch[0] = Fetch(A.data + start * A.stored_size, CACHE_LINE)
    fetch[1] = Fetch(<char*>A.cols + (start + job.threads * count) * size, CACHE_LINE * size // 8)


cdef inline void advance(Span* span, int64_t* p, int64_t* q, int64_t k) noexcept nogil:
    """The lesser key takes place k. The other's place is written too, and again when its turn comes."""
    cdef uint64_t a = span.keys[0][p[0]], b = span.keys[1][q[0]]
    span.places[0][p[0]] = span.places[1][q[0]] = <uint16_t>k
    p[0] += a <= b
    q[0] += b <= a


cdef void merge_keys(const Merge* job, Span* spans) noexcept nogil:
    """Fill the places. This needs no memory, so meanwhile fetch the values and the thread's next columns."""
    cdef Fetch fetch[4]
    plan_fetch(job, &job.A, spans[0].first.p, spans[SPANS - 1].last.p, fetch)
    plan_fetch(job, &job.B, spans[0].first.q, spans[SPANS - 1].last.q, fetch + 2)
    cdef int64_t p[SPANS]
    cdef int64_t q[SPANS]
    cdef int64_t k = 0, size, safe = 1, stop
    cdef int span
    for span in range(SPANS):
        p[span] = q[span] = 0
    while safe:
        safe = ROOM
        for span in range(SPANS):
            safe = min(safe, max(spans[span].counts[0] - p[span], spans[span].counts[1] - q[span]))
        stop = k + safe
        while k < stop:
            for span in range(SPANS):
                advance(&spans[span], &p[span], &q[span], k)
            prefetch(fetch[k & 3].start + (k >> 2) * fetch[k & 3].step)
            k += 1
    for span in range(SPANS):
        size = k
        while p[span] < spans[span].counts[0] or q[span] < spans[span].counts[1]:
            advance(&spans[span], &p[span], &q[span], size)
            size += 1
        spans[span].size = spans[span].places[0][p[span]] = spans[span].places[1][q[span]] = size


cdef void align_by_places(const Merge* job, Span* span, Scratch* scratch, index_t* _i) noexcept nogil:
    """Fill the span's columns and row ends, and the aligned values."""
    cdef const Sparse* A
    cdef const index_t* Aj
    cdef index_t* cols = <index_t*>span.cols
    cdef int64_t k, p, start
    cdef int side
    for side in range(2):
        A, start = (&job.B, span.first.q) if side else (&job.A, span.first.p)
        Aj = <index_t*>A.cols + start
        for p in range(span.counts[side]):
            cols[span.places[side][p]] = Aj[p]
        memset(scratch.aligned[side], 0, span.size * A.size)
        job.align[side](
            values_at(A, start, span.counts[side], scratch.converted[0]), span.places[side], span.counts[side],
            scratch.aligned[side],
        )
        for k in range(span.last.row - span.first.row):
            p = span.places[side][(<index_t*>A.indptr)[span.first.row + k + 1] - start]
            span.row_ends[k] = min(p, span.row_ends[k]) if side else p


cdef inline bint same_pattern(const Merge* job, const Span* span, index_t* _i) noexcept nogil:
    cdef int64_t i
    cdef index_t differ = 0, offset = <index_t>(span.first.p - span.first.q)
    if span.counts[0] != span.counts[1]:
        return False
    for i in range(span.first.row + 1, span.last.row + 1):
        differ |= (<index_t*>job.A.indptr)[i] - (<index_t*>job.B.indptr)[i] - offset
    return not differ and not memcmp(
        <index_t*>job.A.cols + span.first.p, <index_t*>job.B.cols + span.first.q, span.counts[0] * sizeof(index_t)
    )


cdef bint align_equals(const Merge* job, Span* span, index_t* _i) noexcept nogil:
    """Fill the columns and row ends of a span in which A and B have one pattern. False if it is out of order."""
    cdef const index_t* Ap = <index_t*>job.A.indptr + span.first.row + 1
    cdef int64_t k
    span.size = span.counts[0]
    memcpy(span.cols, <index_t*>job.A.cols + span.first.p, span.size * sizeof(index_t))
    for k in range(span.last.row - span.first.row):
        span.row_ends[k] = <uint16_t>(Ap[k] - span.first.p)
    return rises(job, span, _i)


cdef inline bint is_regular(const index_t* Ap, const index_t* Bp, int64_t rows) noexcept nogil:
    """Whether most of the first few rows are as long as the one before, in both matrices."""
    cdef int k, changes = 0
    if rows < ROWS_COMPARED + 2:
        return False
    for k in range(ROWS_COMPARED):
        changes += (Ap[k + 2] - Ap[k + 1] != Ap[k + 1] - Ap[k]) | (Bp[k + 2] - Bp[k + 1] != Bp[k + 1] - Bp[k])
    return 2 * changes <= ROWS_COMPARED


cdef inline int64_t put(
    Span* span, Scratch* scratch, int64_t size, index_t j, value_t a, value_t b, const Arithmetic arithmetic
) noexcept nogil:
    """Append an element of the union, as its result if that is simple, or else as its operands. Returns the size."""
    if value_t is float or value_t is double:
        a = a + b if arithmetic == ADD else a - b if arithmetic == SUBTRACT else a * b
        if a == 0:
            return size
        (<value_t*>span.results)[size] = a
    else:
        (<value_t*>scratch.aligned[0])[size], (<value_t*>scratch.aligned[1])[size] = a, b
    (<index_t*>span.cols)[size] = j
    return size + 1


cdef inline bint walk_as(
    const Merge* job, Span* span, Scratch* scratch, const Arithmetic arithmetic, index_t* _i, value_t* _v
) noexcept nogil:
    """The textbook merge of a span. False if it turns too often to be guessed, or unless the columns rise in range."""
    cdef const index_t* Ap = <index_t*>job.A.indptr + span.first.row + 1
    cdef const index_t* Bp = <index_t*>job.B.indptr + span.first.row + 1
    cdef const index_t* Aj = <index_t*>job.A.cols
    cdef const index_t* Bj = <index_t*>job.B.cols
    cdef int64_t p = span.first.p, q = span.first.q, rows = span.last.row - span.first.row
    cdef const value_t* Ax = <value_t*>scratch.operands[0] - p
    cdef const value_t* Bx = <value_t*>scratch.operands[1] - q
    cdef int64_t k, p_end, q_end, size = 0, n = job.A.n
    # Each turn from one matrix to the other must be earned by some entries, unless the rows repeat themselves.
    cdef int64_t cost = 0 if is_regular(Ap, Bp, rows) else 2 * <int>tuning.SHORT_RUN
    cdef int64_t owed = p + q - <int>tuning.SPARE_RUNS * cost
    cdef index_t previous
    cdef value_t zero = 0
    for k in range(rows + 1):
        p_end = Ap[k] if k < rows else span.last.p
        q_end = Bp[k] if k < rows else span.last.q
        previous = -1
        while p < p_end or q < q_end:
            while p < p_end and (q == q_end or Aj[p] < Bj[q]):
                if Aj[p] <= previous:
                    return False
                previous, size, p = Aj[p], put(span, scratch, size, Aj[p], Ax[p], zero, arithmetic), p + 1
            while q < q_end and (p == p_end or Bj[q] < Aj[p]):
                if Bj[q] <= previous:
                    return False
                previous, size, q = Bj[q], put(span, scratch, size, Bj[q], zero, Bx[q], arithmetic), q + 1
            while p < p_end and q < q_end and Aj[p] == Bj[q]:
                if Aj[p] <= previous:
                    return False
                previous, size = Aj[p], put(span, scratch, size, Aj[p], Ax[p], Bx[q], arithmetic)
                p, q = p + 1, q + 1
            if p < p_end and q < q_end:
                owed += cost
                if owed > p + q:
                    return False
        if previous >= n:
            return False
        span.row_ends[k] = <uint16_t>size
    span.size = span.kept = size
    return True


cdef bint walk(const Merge* job, Span* span, Scratch* scratch, index_t* _i, value_t* _v) noexcept nogil:
    """Fill the span's results by the textbook merge, if that suits it."""
    if value_t is float or value_t is double:
        if job.arithmetic == ADD:
            return walk_as(job, span, scratch, ADD, _i, _v)
        if job.arithmetic == SUBTRACT:
            return walk_as(job, span, scratch, SUBTRACT, _i, _v)
        return walk_as(job, span, scratch, MULTIPLY, _i, _v)
    else:
        if not walk_as(job, span, scratch, OTHER, _i, _v):
            return False
        scratch.operands[0], scratch.operands[1] = scratch.aligned[0], scratch.aligned[1]
        evaluate(job, span, scratch, _i)
        return True


cdef bint fill_predictably(const Merge* job, Span* span, Scratch* scratch, index_t* _i) noexcept nogil:
    """Fill the span's results without keys. False if they are needed, which finds any disorder too."""
    scratch.operands[0] = values_at(&job.A, span.first.p, span.counts[0], scratch.converted[0])
    scratch.operands[1] = values_at(&job.B, span.first.q, span.counts[1], scratch.converted[1])
    if not same_pattern(job, span, _i):
        return job.walk != NULL and job.walk(job, span, scratch, NULL, NULL)
    if not align_equals(job, span, _i):
        return False
    evaluate(job, span, scratch, _i)
    return True


cdef bint rises(const Merge* job, const Span* span, index_t* _i) noexcept nogil:
    """Whether the merged columns are in range and rise along each row, as they do only if A's and B's do."""
    cdef const index_t* cols = <index_t*>span.cols
    cdef index_t falls = 0, signs = 0, last = <index_t>(job.A.n - 1)
    cdef int64_t k, p, previous = 0
    for p in range(span.size):
        signs |= cols[p] | (last - cols[p])
    for p in range(1, span.size):
        falls += cols[p] <= cols[p - 1]
    for k in range(span.last.row - span.first.row):
        p = span.row_ends[k]
        if previous < p < span.size:
            falls -= cols[p] <= cols[p - 1]
        previous = p
    return signs >= 0 and falls == 0


cdef void evaluate(const Merge* job, Span* span, Scratch* scratch, index_t* _i) noexcept nogil:
    """Fill the span's results from the aligned operands, and take out the zeros."""
    cdef index_t* cols = <index_t*>span.cols
    cdef int64_t k, size = span.size
    call_loop(&job.loop, size, scratch.operands[0], True, scratch.operands[1], True, span.results)
    span.kept = size
    if job.keep_zeros:
        return
    call_loop(&job.nonzero, size, span.results, True, job.zero, False, scratch.keep)
    if memchr(scratch.keep, 0, size) == NULL:
        return
    memset(<char*>scratch.keep + size, 0, 64 - (size & 63))
    for k in range((size >> 6) + 1):
        scratch.marks[k] = as_bits(scratch.keep + 8 * k)
    span.kept = marked_positions(scratch.marks, size + 1, scratch.found, scratch.before)
    for k in range(span.kept):
        cols[k] = cols[scratch.found[k]]
    job.squeeze(span.results, scratch.found, span.kept)
    for k in range(span.last.row - span.first.row):
        span.row_ends[k] = marked_before(scratch.marks, scratch.before, span.row_ends[k])


cdef bint open_span(const Merge* job, Span* span, index_t* _i) noexcept nogil:
    """Count the span's entries. False if they cannot be canonical, or do not rise from the span before."""
    cdef const Sparse* A
    cdef int64_t start, stop, i = span.first.row
    cdef int side
    for side in range(2):
        A, start, stop = (&job.B, span.first.q, span.last.q) if side else (&job.A, span.first.p, span.last.p)
        span.counts[side] = stop - start
        if not 0 <= stop - start < ROOM:
            return False
        if start < stop and row_start(A, i) < start < row_start(A, i + 1):
            if (<index_t*>A.cols)[start] <= (<index_t*>A.cols)[start - 1]:
                return False
    return span.counts[0] + span.counts[1] < ROOM


cdef int fill_spans(const Merge* job, Scratch* scratch, index_t* _i) noexcept nogil:
    cdef Span* spans = scratch.spans
    cdef int number = 0, status = OK
    while number < SPANS and fill_predictably(job, spans + number, scratch, _i):
        number += 1
    if number == SPANS:
        return OK
    for number in range(SPANS):
        status = status or make_keys(job, spans + number, 0, _i) or make_keys(job, spans + number, 1, _i)
    if status != OK:
        return status
    merge_keys(job, spans)
    scratch.operands[0], scratch.operands[1] = scratch.aligned[0], scratch.aligned[1]
    for number in range(SPANS):
        align_by_places(job, spans + number, scratch, _i)
        evaluate(job, spans + number, scratch, _i)
    return OK


cdef int64_t claim(Merge* job, int64_t part, int64_t count) noexcept nogil:
    """Wait until the parts before this one have claimed their room in C, and claim the next."""
    cdef int64_t start, spins = 0
    while atomic_load(&job.turn, ACQUIRE) != part:
        spins += 1
        if spins > tuning.SPINS_BEFORE_YIELD:
            give_way()
    start = job.total
    job.total += count
    atomic_store(&job.turn, part + 1, RELEASE)
    return start


cdef inline void map_ahead(char* buffer, int size, int64_t room, int64_t start, int64_t count) noexcept nogil:
    """On entering a huge page, fault in the next: threads that met it together would each clear a copy."""
    cdef size_t place = <size_t>buffer + start * size, page = (place + count * size) & -HUGE_PAGE
    if page > place and page + HUGE_PAGE + 8 <= <size_t>buffer + room * size:
        atomic_or(<int64_t*>(page + HUGE_PAGE), 0, RELEASE)


cdef int merge_part(Merge* job, int64_t part, int thread, index_t* _i, void* _v) noexcept nogil:
    """C = f(A, B) over the part's spans, for canonical A and B and an f with f(0, 0) = 0."""
    cdef Scratch* scratch = job.scratch + thread
    cdef Span* span
    cdef int64_t k, out, work = part * SPANS * job.steps, total = 0
    cdef Cut cut = find_cut(job, work, 0, job.A.m, _i)
    cdef int number, status = OK
    for number in range(SPANS):
        span, work = &scratch.spans[number], work + job.steps
        span.first = cut
        span.last = cut = find_cut(job, work, cut.row, cut.row + job.steps, _i)
        status = status if open_span(job, span, _i) else UNORDERED
    status = status or fill_spans(job, scratch, _i)
    if status == OK:
        for number in range(SPANS):
            total += scratch.spans[number].kept
    out = claim(job, part, total)
    if status != OK or out + total > job.C.nnz:
        return status or FULL
    map_ahead(job.C.data, job.C.size, job.C.nnz, out, total)
    map_ahead(<char*>job.C.cols, sizeof(index_t), job.C.nnz, out, total)
    for number in range(SPANS):
        span = &scratch.spans[number]
        memcpy(<index_t*>job.C.cols + out, span.cols, span.kept * sizeof(index_t))
        memcpy(job.C.data + out * job.C.size, span.results, span.kept * job.C.size)
        for k in range(span.last.row - span.first.row):
            (<index_t*>job.C.indptr)[span.first.row + k + 1] = <index_t>(out + span.row_ends[k])
        out += span.kept
    return OK


cdef Table ALIGN, SQUEEZE, WALK


def _register(int slot, index_t _i, item_t _v):
    ALIGN[slot] = <Task>align[item_t]
    SQUEEZE[slot] = <Task>squeeze[item_t]
    WALK[slot] = <Task>walk[index_t, item_t]


tables.fill(_register, tables.ITEMS)

cdef object BOOL = np.dtype(bool)
cdef dict ARITHMETIC = {np.add: ADD, np.subtract: SUBTRACT, np.multiply: MULTIPLY}


cdef void choose_walk(Merge* job, ufunc, int type_num):
    job.arithmetic = OTHER if job.keep_zeros else ARITHMETIC.get(ufunc, OTHER)
    if job.arithmetic != OTHER and type_num == cnp.NPY_DOUBLE:
        job.walk = <Walk>walk[int64_t, double] if job.A.wide else <Walk>walk[int32_t, double]
    elif job.arithmetic != OTHER and type_num == cnp.NPY_FLOAT:
        job.walk = <Walk>walk[int64_t, float] if job.A.wide else <Walk>walk[int32_t, float]
    else:
        job.walk = <Walk>WALK[job.A.slot] if job.A.size == job.B.size else NULL


cdef object merge_within(int64_t room, left, right, ufunc, tuple dtypes, bint keep_zeros):
    """As `merge`, but False if the result has more than `room` entries."""
    cdef Merge job
    left, right = view_pair(left, right, &job.A, &job.B, len(left[2]) + len(right[2]) > INT32_MAX, dtypes[0], dtypes[1])
    cdef cnp.dtype dtype = dtypes[2]
    cdef int64_t bound = job.A.nnz + job.B.nnz, m = job.A.m
    # Room that is never written is never mapped, and is given back below.
    indptr, _, cols, data, _, _ = allocate(&job.C, True, m, job.A.n, room, job.A.wide, dtype.type_num)
    zero = zeros(1, dtype.type_num)
    job.loop, job.nonzero = find_loop(ufunc, dtypes), find_loop(np.not_equal, (dtype, dtype, BOOL))
    job.align[0], job.align[1] = <Align>ALIGN[job.A.slot], <Align>ALIGN[job.B.slot]
    job.zero, job.squeeze, job.keep_zeros = address(zero), <Squeeze>SQUEEZE[job.C.slot], keep_zeros
    choose_walk(&job, ufunc, dtype.type_num)
    job.shift = 64 - leading_zeros(job.A.n | 1)
    job.steps = max(min(STEPS, ceil_div(bound + m, SPANS), (1LL << min(64 - job.shift, 20)) - 1), 1)
    if m == 1:
        job.steps = max(min(STEPS, ceil_div(bound + m, SPANS)), 1)
    job.parts, job.turn, job.total = ceil_div(bound + m, SPANS * job.steps), 0, 0
    job.threads = team_size(2 * (bound + m))
    _scratch = workspace(job.threads * sizeof(Scratch), &job.scratch)
    set_index(job.C.indptr, job.C.wide, 0, 0)
    cdef Task task = <Task>merge_part[int64_t] if job.A.wide else <Task>merge_part[int32_t]
    cdef int status = run(task, &job, job.parts, job.threads)
    if status == DAMAGED:
        raise damage(left, right)
    if status != OK:
        return False if status == FULL else None
    return record(indptr, None, shrink(cols, job.total), shrink(data, job.total), m, job.A.n)


def merge(left, right, ufunc, tuple dtypes, bint keep_zeros=False):
    """ufunc(A, B) where either has an entry, in the loop `dtypes`, as a canonical matrix."""
    cdef int64_t a = len(left[2]), b = len(right[2])
    # A product outgrows the sparser operand only where an infinity or NaN meets an unstored zero.
    if ufunc is np.multiply and not keep_zeros:
        result = merge_within(min(a, b), left, right, ufunc, dtypes, keep_zeros)
        if result is not False:
            return result
    return merge_within(a + b, left, right, ufunc, dtypes, keep_zeros) or None
