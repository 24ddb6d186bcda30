"""A walk over a matrix's entries in cache-sized blocks of (row, column, value) triplets.

It hides the format, casts and column bands from kernels, and spares them the loop over rows,
whose unpredictable end costs more than a short row's arithmetic.
"""

from libc.stdint cimport int32_t, int64_t, uint8_t, uint16_t, uint32_t, uint64_t
from libc.string cimport memset

from . cimport tuning
from .types cimport (
    Sparse, ceil_div, clongdouble_t, complex128_t, index_t, item_t, last_row_within, row_start, stream
)

cdef enum:
    GROUP = 32
    ROWS_COMPARED = 16


cdef void open_entries(Block* block, const Sparse* A, int64_t start, int64_t stop, int wanted) noexcept nogil:
    """Prepare to walk positions start..stop of a matrix whose row pointers were checked."""
    block.A, block.next, block.stop, block.wanted = A, start, stop, wanted
    block.low, block.high, block.zones = 0, A.n, NULL
    block.row = 0 if start == 0 else -1


cdef inline int64_t expand(const index_t* Ap, int64_t i, int64_t start, int64_t size, index_t* rows) noexcept nogil:
    cdef int64_t p = 0, q, k
    while True:
        q = min(Ap[i + 1] - start, size)
        # Whole groups, even past the row's end: the next row overwrites the excess.
        while True:
            for k in range(OVERRUN):
                rows[p + k] = <index_t>i
            p += OVERRUN
            if p >= q:
                break
        if q == size:
            return i
        p = q
        i += 1


cdef inline int64_t expand_short(
    const index_t* Ap, int64_t i, int64_t start, int64_t size, index_t* rows
) noexcept nogil:
    """As `expand`: each row marks its first place, and then the marks are carried forward."""
    cdef int64_t quad, k
    cdef index_t own, latest = <index_t>i
    memset(rows, 0, (size + 3) * sizeof(index_t))
    while Ap[i + 1] - start < size:
        i += 1
        rows[Ap[i] - start] = <index_t>i
    for quad in range(ceil_div(size, 4)):  # so that only one step in four waits for the last
        own = 0
        for k in range(4):
            own = max(own, rows[4 * quad + k])
            rows[4 * quad + k] = max(latest, own)
        latest = max(latest, own)
    return i


cdef inline int64_t expand_any(
    const Sparse* A, int64_t i, int64_t start, int64_t size, index_t* rows
) noexcept nogil:
    if A.nnz < tuning.TINY_ROW * A.m:
        return expand_short(<index_t*>A.indptr, i, start, size, rows)
    return expand(<index_t*>A.indptr, i, start, size, rows)


cdef inline int64_t find_row(const Sparse* A, int64_t row, int64_t start) noexcept nogil:
    return last_row_within(A, start, 0) if row < 0 or row_start(A, row + 1) < start else row


cdef int64_t expand_rows(const Sparse* A, int64_t row, int64_t start, int64_t size, void* rows) noexcept nogil:
    """rows[k] = the row of position start + k. Takes (or -1) and returns a row to go on from."""
    row = find_row(A, row, start)
    if A.wide:
        return expand_any(A, row, start, size, <int64_t*>rows)
    return expand_any(A, row, start, size, <int32_t*>rows)


cdef const void* values_at(const Sparse* A, int64_t start, int64_t size, void* buffer) noexcept nogil:
    """The values from position `start` in the working dtype, through `buffer` if they need a cast."""
    if A.cast == NULL:
        return A.data + start * A.size
    A.cast(A.data + start * A.stored_size, buffer, size)
    return buffer


cdef inline int64_t find_in_band(
    const index_t* cols, int64_t size, index_t low, index_t high, uint16_t* found
) noexcept nogil:
    cdef int64_t group, start, p, count = 0
    cdef index_t inside
    for group in range(ceil_div(size, GROUP)):
        start = group * GROUP
        if start + GROUP <= size:
            inside = 0
            for p in range(GROUP):
                inside |= ~(cols[start + p] - low) & (cols[start + p] - high)
            if inside >= 0:
                continue
        for p in range(start, min(start + GROUP, size)):
            found[count] = <uint16_t>p
            count += <uint64_t>(cols[p] - low) < <uint64_t>(high - low)
    return count


cdef inline void pick_items(const item_t* source, const uint16_t* found, int64_t count, void* target) noexcept nogil:
    cdef int64_t k
    for k in range(count):
        stream(source + found[k], sizeof(item_t))
        (<item_t*>target)[k] = source[found[k]]


cdef const void* pick(const void* source, int size, const uint16_t* found, int64_t count, void* target) noexcept nogil:
    if size == 1:
        pick_items(<uint8_t*>source, found, count, target)
    elif size == 2:
        pick_items(<uint16_t*>source, found, count, target)
    elif size == 4:
        pick_items(<uint32_t*>source, found, count, target)
    elif size == 8:
        pick_items(<uint64_t*>source, found, count, target)
    elif size == 16:
        pick_items(<complex128_t*>source, found, count, target)
    else:
        pick_items(<clongdouble_t*>source, found, count, target)
    return target


cdef void keep_band(Block* block) noexcept nogil:
    cdef uint16_t found[BLOCK]
    cdef int index_size = 8 if block.A.wide else 4
    if block.A.wide:
        block.size = find_in_band[int64_t](<int64_t*>block.cols, block.size, block.low, block.high, found)
    else:
        block.size = find_in_band[int32_t](<int32_t*>block.cols, block.size, block.low, block.high, found)
    block.cols = pick(block.cols, index_size, found, block.size, block.col_buffer)
    if block.wanted & ROWS:
        block.rows = pick(block.rows, index_size, found, block.size, block.row_buffer)
    if block.wanted & VALUES:
        block.values = pick(block.values, block.A.stored_size, found, block.size, block.picked)


cdef inline bint are_predictable(const Sparse* A, int64_t i) noexcept nogil:
    """Whether a loop over the rows from i on would seldom guess an end wrongly, for the entries that it covers."""
    cdef int64_t k, changes = 0
    if A.nnz >= tuning.SHORT_ROW * A.m or A.m <= tuning.LEARNT_ROWS or i + ROWS_COMPARED + 2 > A.m:
        return True
    for k in range(i + 1, i + ROWS_COMPARED + 1):
        changes += 2 * row_start(A, k + 1) != row_start(A, k) + row_start(A, k + 2)
    return changes <= ROWS_COMPARED // 4


cdef bint next_block(Block* block) noexcept nogil:
    """Move on to the next block, which may be empty; False at the end. Indices are not checked."""
    cdef const Sparse* A = block.A
    cdef const Zone* zone = NULL
    cdef int64_t start = block.next
    cdef int index_size = 8 if A.wide else 4
    if block.zones != NULL:
        zone = block.zones + start // BLOCK
        while start < block.stop and (zone.greatest < block.low or zone.least >= block.high):
            start += BLOCK
            zone += 1
    if start >= block.stop:
        return False
    block.start, block.size = start, min(BLOCK, block.stop - start)
    block.next = start + block.size
    block.cols = <char*>A.cols + start * index_size
    block.values = A.data + start * A.stored_size
    cdef bint filtered = zone != NULL and (zone.least < block.low or zone.greatest >= block.high)
    if A.rows != NULL:
        block.rows = <char*>A.rows + start * index_size
    elif block.wanted & ROWS:
        block.row, block.rows = find_row(A, block.row, start), NULL
        if filtered or not (block.wanted & RUNS and are_predictable(A, block.row)):
            block.row = expand_rows(A, block.row, start, block.size, block.row_buffer)
            block.rows = block.row_buffer
    if filtered:
        keep_band(block)
    if A.cast != NULL and block.wanted & VALUES:
        A.cast(block.values, block.converted, block.size)
        block.values = block.converted
    return True
