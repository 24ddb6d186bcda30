"""The product of two compressed matrices, row by row: count, prefix sum, fill.

A row is accumulated in an array as long as the columns where that is affordable and likely to be
in cache, and otherwise in a hash table sized by the row's own products.
"""

cimport numpy as cnp
from libc.stdint cimport INT32_MAX, int64_t, uint64_t
from libc.string cimport memset

from .buffers cimport address, allocate, counts_to_offsets, empty, index_type, plain, view_pair, workspace
from .common cimport (
    CACHE_LINE, DAMAGED, OK, Sparse, Table, Task, ceil_div, first_row, index_at, index_t, leading_zeros, number_t,
    outside, prefetch, row_start, share, stream
)
from .team cimport part_count, run, scratch_limit, team_size

from . import tables
from .buffers import damage
from .select import drop_zeros

cnp.import_array()

cdef enum:
    AHEAD = 3
    CACHED = 1 << 17  # entries or columns that need no prefetch

cdef enum Method:
    HASH
    LIST     # an array, and a list of the columns touched
    REGULAR  # the same, with a branch for a new column, where that can be predicted
    SCAN     # an array that is read whole afterwards


cdef struct Product:
    Sparse A, B, C
    int64_t* before    # products in the rows before row i
    int64_t* counts    # entries of C in each part; then where each part begins
    void* lengths      # of C's rows
    int64_t parts
    int64_t hash_below  # rows with fewer products use the hash table
    int64_t columns, slots, longest  # lengths of the array, the table and the list of one thread
    char* scratch
    int64_t spacing
    int64_t fetch_end  # of the entries of A that prefetch
    bint local, made_zero


cdef struct Workspace:
    # `sums` is all zero between rows. A column's stamp says which row, and which pass, saw it last.
    void* sums
    void* stamps
    void* table_sums
    void* table_keys  # a column plus one; all zero between rows
    void* touched


cdef Workspace workspace_of(const Product* job, int thread) noexcept nogil:
    cdef char* sums = job.scratch + thread * job.spacing
    cdef char* stamps = sums + (job.columns + job.slots) * job.C.size
    cdef int size = 8 if job.A.wide else 4
    return Workspace(
        sums, stamps, sums + job.columns * job.C.size, stamps + job.columns * size,
        stamps + (job.columns + job.slots) * size,
    )


cdef int count_products(Product* job, int64_t part, int thread, index_t* _i, void* _v) noexcept nogil:
    cdef const index_t* Ap = <index_t*>job.A.indptr
    cdef const index_t* Aj = <index_t*>job.A.cols
    cdef const index_t* Bp = <index_t*>job.B.indptr
    cdef int64_t i, p, products
    for i in range(first_row(&job.A, part, job.parts), first_row(&job.A, part + 1, job.parts)):
        products = 0
        for p in range(Ap[i], Ap[i + 1]):
            if outside(Aj[p], job.B.m):
                return DAMAGED
            products += Bp[Aj[p] + 1] - Bp[Aj[p]]
        job.before[i] = products
    return OK


cdef int64_t part_start(const Product* job, int64_t part) noexcept nogil:
    cdef int64_t low = 0, high = job.A.m, middle, work = share(job.before[high] + high, part, job.parts)
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if job.before[middle] + middle < work else (low, middle)
    return low


cdef inline int table_bits(int64_t entries) noexcept nogil:
    return 65 - leading_zeros(entries | 1) + (entries < 4096)


cdef inline int64_t find_slot(const index_t* keys, int bits, index_t j) noexcept nogil:
    cdef int64_t slot = <uint64_t>j * 0x9E3779B97F4A7C15ULL >> (64 - bits)
    while keys[slot] != 0 and keys[slot] != j + 1:
        slot = (slot + 1) & ((1LL << bits) - 1)
    return slot


cdef inline void fetch_ahead(
    const Product* job, int64_t p, const Workspace* space, bint values, index_t* _i
) noexcept nogil:
    """Rows of B are short and far apart: ask for one's pointer, a nearer one's entries, and the next one's sums."""
    cdef const index_t* Aj = <index_t*>job.A.cols
    cdef const index_t* Bp = <index_t*>job.B.indptr
    cdef const index_t* Bj = <index_t*>job.B.cols
    cdef int64_t k, q
    if p >= job.fetch_end:
        return
    prefetch(Bp + Aj[p + 3 * AHEAD])
    q = Bp[Aj[p + 2 * AHEAD]]
    prefetch(Bj + q)
    prefetch(Bj + q + 8)
    if values:
        prefetch(job.B.data + q * job.B.size)
        prefetch(job.B.data + q * job.B.size + CACHE_LINE)
    q = Bp[Aj[p + AHEAD]]
    if job.columns > CACHED and q + 8 <= job.B.nnz:
        for k in range(8):
            prefetch(<index_t*>space.stamps + Bj[q + k], 1)
            if values:
                prefetch(<char*>space.sums + <int64_t>Bj[q + k] * job.C.size, 1)


cdef inline int64_t walk_row(
    const Product* job, Workspace space, int64_t i, int bits, const Method method, const bint fill,
    index_t* _i, number_t* _v,
) noexcept nogil:
    """Mark, and with `fill` add up, row i's products. Returns how many columns they list, or -1 if damaged."""
    cdef const index_t* Aj = <index_t*>job.A.cols
    cdef const index_t* Bp = <index_t*>job.B.indptr
    cdef const index_t* Bj = <index_t*>job.B.cols
    cdef const number_t* Bx = <number_t*>job.B.data
    cdef index_t* marks = <index_t*>(space.table_keys if method == HASH else space.stamps)
    cdef index_t* touched = <index_t*>space.touched
    cdef number_t* sums = <number_t*>(space.table_sums if method == HASH else space.sums)
    cdef int64_t p, q, slot, count = 0, n = job.B.n
    cdef index_t mark = <index_t>(-1 - i if fill else i + 1)
    cdef number_t a = 0
    for p in range((<index_t*>job.A.indptr)[i], (<index_t*>job.A.indptr)[i + 1]):
        fetch_ahead(job, p, &space, fill, _i)
        if fill:
            a = (<number_t*>job.A.data)[p]
        for q in range(Bp[Aj[p]], Bp[Aj[p] + 1]):
            slot = Bj[q]
            if not fill and outside(slot, n):
                return -1
            if method == HASH:
                slot, mark = find_slot(marks, bits, Bj[q]), Bj[q] + 1
            if method == SCAN:
                stream(<void*>(Bx + q) if fill else <void*>(Bj + q), 2)
                marks[slot] = mark
            elif method != REGULAR or marks[slot] != mark:
                if fill:
                    touched[count] = <index_t>slot
                count += marks[slot] != mark
                marks[slot] = mark
            if fill:
                sums[slot] += a * Bx[q]
    for slot in range(n if method == SCAN else 0):
        if fill:
            touched[count] = <index_t>slot
        count += marks[slot] == mark
    return count


cdef inline int64_t walk(
    const Product* job, Workspace space, int64_t i, int bits, const bint fill, index_t* _i, number_t* _v
) noexcept nogil:
    """`walk_row` with its method as a constant, so that each gets a loop of its own."""
    if bits:
        return walk_row(job, space, i, bits, HASH, fill, _i, _v)
    if job.before[i + 1] - job.before[i] >= 3 * job.B.n:
        return walk_row(job, space, i, 0, SCAN, fill, _i, _v)
    if job.local:
        return walk_row(job, space, i, 0, REGULAR, fill, _i, _v)
    return walk_row(job, space, i, 0, LIST, fill, _i, _v)


cdef int count_entries(Product* job, int64_t part, int thread, index_t* _i, void* _v) noexcept nogil:
    """lengths[i] = the number of different columns among row i's products."""
    cdef Workspace space = workspace_of(job, thread)
    cdef int64_t i, count, products, total = 0
    cdef int bits
    for i in range(part_start(job, part), part_start(job, part + 1)):
        products = job.before[i + 1] - job.before[i]
        bits = table_bits(min(products, job.B.n)) if products < job.hash_below else 0
        count = walk(job, space, i, bits, False, _i, <double*>NULL)
        if count < 0:
            return DAMAGED
        if bits:
            memset(space.table_keys, 0, sizeof(index_t) << bits)
        (<index_t*>job.lengths)[i] = <index_t>count
        total += count
    job.counts[part] = total
    return OK


cdef int fill_entries(Product* job, int64_t part, int thread, index_t* _i, number_t* _v) noexcept nogil:
    """C[i, :] = sum over row i of Ax[p] * B[Aj[p], :]. B's columns were checked when counted."""
    cdef index_t* Cj = <index_t*>job.C.cols
    cdef number_t* Cx = <number_t*>job.C.data
    cdef Workspace space = workspace_of(job, thread)
    cdef index_t* keys = <index_t*>space.table_keys
    cdef number_t* sums
    cdef int64_t i, k, slot, count, out = job.counts[part]
    cdef int bits
    cdef bint made_zero = False
    for i in range(part_start(job, part), part_start(job, part + 1)):
        bits = table_bits((<index_t*>job.lengths)[i]) if job.before[i + 1] - job.before[i] < job.hash_below else 0
        count = walk(job, space, i, bits, True, _i, _v)
        sums = <number_t*>(space.table_sums if bits else space.sums)
        for k in range(count):
            slot = (<index_t*>space.touched)[k]
            Cj[out + k], Cx[out + k] = keys[slot] - 1 if bits else <index_t>slot, sums[slot]
            made_zero |= sums[slot] == 0
            sums[slot] = 0
        if bits:
            memset(keys, 0, sizeof(index_t) << bits)
        out += count
        (<index_t*>job.C.indptr)[i + 1] = <index_t>out
    if made_zero:
        job.made_zero = True
    return OK


cdef Table COUNT_PRODUCTS, COUNT_ENTRIES, FILL_ENTRIES


def _register(int slot, index_t _i, number_t _v):
    COUNT_PRODUCTS[slot] = <Task>count_products[index_t]
    COUNT_ENTRIES[slot] = <Task>count_entries[index_t]
    FILL_ENTRIES[slot] = <Task>fill_entries[index_t, number_t]


tables.fill(_register, tables.NUMBERS)


cdef bint is_local(const Sparse* A) noexcept:
    """Whether, at a few places, a row begins where the one before did: then what it reads is in cache."""
    cdef int64_t k, i, near = 0
    for k in range(16):
        i = share(A.m - 1, k, 16)
        if row_start(A, i + 1) < A.nnz:
            near += -8 < index_at(A.cols, A.wide, row_start(A, i + 1)) - index_at(A.cols, A.wide, row_start(A, i)) < 8
    return near > 12


cdef void size_workspace(Product* job, int64_t most, int threads) noexcept:
    """Choose accumulators, given the `most` products in any row."""
    cdef int64_t n = job.B.n, products = job.before[job.A.m], index_size = 8 if job.A.wide else 4
    job.local = job.A.m > 16 and is_local(&job.A) and job.B.m > 16 and is_local(&job.B)
    job.fetch_end = 0 if job.B.nnz < CACHED or (job.local and job.B.nnz < 64 * job.B.m) else job.A.nnz - 3 * AHEAD
    if n > max(products // threads, 4096):
        job.hash_below = most + 1
    elif not job.local and n > scratch_limit() // (job.C.size + index_size):
        job.hash_below = n // 64
    else:
        job.hash_below = 0
    job.columns = ceil_div(n, CACHE_LINE) * CACHE_LINE if job.hash_below <= most else 0
    job.slots = max(2LL << table_bits(min(most, n, job.hash_below)), CACHE_LINE) if job.hash_below else 0
    job.longest = ceil_div(min(most, n) + 1, CACHE_LINE) * CACHE_LINE
    job.spacing = (job.columns + job.slots) * (job.C.size + index_size) + job.longest * index_size


def spgemm(left, right, cnp.dtype dtype, bint keep_zeros=False, bint wide=False):
    """A @ B in `dtype`, without duplicates, with rows in no particular order."""
    cdef Product job
    cdef Sparse* A = &job.A
    left = (*left[:3], plain(left[3], dtype), *left[4:])
    right = (*right[:3], plain(right[3], dtype), *right[4:])
    left, right = view_pair(left, right, A, &job.B, wide, dtype, dtype)
    before, lengths = empty(A.m + 1, cnp.NPY_INT64), empty(A.m, index_type(A.wide))
    job.before, job.lengths, job.made_zero = <int64_t*>address(before), address(lengths), False
    cdef int threads = team_size(A.nnz + A.m)
    job.parts = part_count(threads)
    if run(COUNT_PRODUCTS[A.slot], &job, job.parts, threads):
        raise damage(left)
    cdef int64_t i, most = 0
    for i in range(A.m):
        most = max(most, job.before[i])
    job.before[A.m] = counts_to_offsets(job.before, A.m)
    threads = <int>min(team_size(2 * job.before[A.m] + A.nnz + A.m), max(A.m, 1))
    job.parts, job.C.size = part_count(threads), dtype.itemsize
    size_workspace(&job, most, threads)
    _scratch, counts = workspace(threads * job.spacing, &job.scratch), empty(job.parts, cnp.NPY_INT64)
    memset(job.scratch, 0, threads * job.spacing)
    job.counts = <int64_t*>address(counts)
    if run(COUNT_ENTRIES[A.slot], &job, job.parts, threads):
        raise damage(right)
    cdef int64_t nnz = counts_to_offsets(job.counts, job.parts)
    if max(nnz, job.slots) > INT32_MAX and not A.wide:
        return spgemm(left, right, dtype, keep_zeros, True)
    result = allocate(&job.C, True, A.m, job.B.n, nnz, A.wide, dtype.type_num)
    memset(job.C.indptr, 0, 8 if A.wide else 4)
    run(FILL_ENTRIES[A.slot], &job, job.parts, threads)
    return drop_zeros(result) if job.made_zero and not keep_zeros else result
