"""The product of two compressed matrices, row by row: count, prefix sum, fill.

A row is accumulated in an array as long as the columns where that is affordable and likely to be
in cache, and otherwise in a hash table sized by the row's own products.
"""

cimport numpy as cnp
from libc.stdint cimport INT32_MAX, int64_t, uint64_t
from libc.string cimport memset

from .buffers cimport address, allocate, counts_to_offsets, empty, index_type, plain, view_pair, zeros
from .common cimport (
    CACHE_LINE, DAMAGED, OK, Sparse, Table, Task, ceil_div, first_row, index_t, leading_zeros, number_t, outside,
    prefetch, share
)
from .team cimport part_count, run, scratch_limit, team_size

from . import tables
from .buffers import damage
from .select import drop_zeros

cnp.import_array()

cdef enum:
    AHEAD = 4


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
    bint made_zero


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
    return 65 - leading_zeros(entries | 1)


cdef inline int64_t find_slot(const index_t* keys, int bits, index_t j) noexcept nogil:
    cdef int64_t slot = <uint64_t>j * 0x9E3779B97F4A7C15ULL >> (64 - bits)
    while keys[slot] != 0 and keys[slot] != j + 1:
        slot = (slot + 1) & ((1LL << bits) - 1)
    return slot


cdef inline void fetch_ahead(const Product* job, int64_t p, bint values, index_t* _i) noexcept nogil:
    """Rows of B are short and far apart: ask for a later one's pointer, and a nearer one's entries."""
    cdef const index_t* Aj = <index_t*>job.A.cols
    cdef const index_t* Bp = <index_t*>job.B.indptr
    if p + 2 * AHEAD < job.A.nnz:
        prefetch(Bp + Aj[p + 2 * AHEAD])
        prefetch(<index_t*>job.B.cols + Bp[Aj[p + AHEAD]])
        if values:
            prefetch(job.B.data + <int64_t>Bp[Aj[p + AHEAD]] * job.B.size)


cdef int count_entries(Product* job, int64_t part, int thread, index_t* _i, void* _v) noexcept nogil:
    """lengths[i] = the number of different columns among row i's products."""
    cdef const index_t* Ap = <index_t*>job.A.indptr
    cdef const index_t* Aj = <index_t*>job.A.cols
    cdef const index_t* Bp = <index_t*>job.B.indptr
    cdef const index_t* Bj = <index_t*>job.B.cols
    cdef Workspace space = workspace_of(job, thread)
    cdef index_t* stamps = <index_t*>space.stamps
    cdef index_t* keys = <index_t*>space.table_keys
    cdef int64_t i, p, q, slot, count, products, total = 0, n = job.B.n
    cdef index_t j, stamp
    cdef int bits
    for i in range(part_start(job, part), part_start(job, part + 1)):
        products, count, stamp = job.before[i + 1] - job.before[i], 0, <index_t>(i + 1)
        bits = table_bits(min(products, n)) if products < job.hash_below else 0
        for p in range(Ap[i], Ap[i + 1]):
            fetch_ahead(job, p, False, _i)
            for q in range(Bp[Aj[p]], Bp[Aj[p] + 1]):
                j = Bj[q]
                if outside(j, n):
                    return DAMAGED
                if bits:
                    slot = find_slot(keys, bits, j)
                    count += keys[slot] == 0
                    keys[slot] = j + 1
                else:
                    count += stamps[j] != stamp
                    stamps[j] = stamp
        if bits:
            memset(keys, 0, sizeof(index_t) << bits)
        (<index_t*>job.lengths)[i] = <index_t>count
        total += count
    job.counts[part] = total
    return OK


cdef int fill_entries(Product* job, int64_t part, int thread, index_t* _i, number_t* _v) noexcept nogil:
    """C[i, :] = sum over row i of Ax[p] * B[Aj[p], :], with columns in the order first met."""
    cdef const index_t* Ap = <index_t*>job.A.indptr
    cdef const index_t* Aj = <index_t*>job.A.cols
    cdef const index_t* Bp = <index_t*>job.B.indptr
    cdef const index_t* Bj = <index_t*>job.B.cols
    cdef const number_t* Bx = <number_t*>job.B.data
    cdef index_t* Cj = <index_t*>job.C.cols
    cdef number_t* Cx = <number_t*>job.C.data
    cdef Workspace space = workspace_of(job, thread)
    cdef index_t* stamps = <index_t*>space.stamps
    cdef index_t* keys = <index_t*>space.table_keys
    cdef index_t* touched = <index_t*>space.touched
    cdef number_t* sums
    cdef number_t a
    cdef int64_t i, k, p, q, slot, count, out = job.counts[part]
    cdef index_t stamp
    cdef int bits
    cdef bint made_zero = False
    for i in range(part_start(job, part), part_start(job, part + 1)):
        count, stamp = 0, <index_t>(-1 - i)
        bits = table_bits((<index_t*>job.lengths)[i]) if job.before[i + 1] - job.before[i] < job.hash_below else 0
        sums = <number_t*>(space.table_sums if bits else space.sums)
        for p in range(Ap[i], Ap[i + 1]):
            fetch_ahead(job, p, True, _i)
            a = (<number_t*>job.A.data)[p]
            for q in range(Bp[Aj[p]], Bp[Aj[p] + 1]):
                slot = find_slot(keys, bits, Bj[q]) if bits else Bj[q]
                touched[count] = <index_t>slot
                if bits:
                    count += keys[slot] == 0
                    keys[slot] = Bj[q] + 1
                else:
                    count += stamps[slot] != stamp
                    stamps[slot] = stamp
                sums[slot] += a * Bx[q]
        for k in range(count):
            slot = touched[k]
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


cdef void size_workspace(Product* job, int64_t most, int threads) noexcept:
    """Choose accumulators, given the `most` products in any row."""
    cdef int64_t n = job.B.n, products = job.before[job.A.m], index_size = 8 if job.A.wide else 4
    if n > max(products // threads, 4096):
        job.hash_below = most + 1
    elif n > 2 * scratch_limit() // (job.C.size + index_size):
        job.hash_below = n // 64
    else:
        job.hash_below = 0
    job.columns = ceil_div(n, CACHE_LINE) * CACHE_LINE if job.hash_below <= most else 0
    job.slots = max(1LL << table_bits(min(most, n, job.hash_below)), CACHE_LINE) if job.hash_below else 0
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
    scratch, counts = zeros(threads * job.spacing, cnp.NPY_UINT8), empty(job.parts, cnp.NPY_INT64)
    job.scratch, job.counts = <char*>address(scratch), <int64_t*>address(counts)
    if run(COUNT_ENTRIES[A.slot], &job, job.parts, threads):
        raise damage(right)
    cdef int64_t nnz = counts_to_offsets(job.counts, job.parts)
    if max(nnz, job.slots) > INT32_MAX and not A.wide:
        return spgemm(left, right, dtype, keep_zeros, True)
    result = allocate(&job.C, True, A.m, job.B.n, nnz, A.wide, dtype.type_num)
    memset(job.C.indptr, 0, 8 if A.wide else 4)
    run(FILL_ENTRIES[A.slot], &job, job.parts, threads)
    return drop_zeros(result) if job.made_zero and not keep_zeros else result
