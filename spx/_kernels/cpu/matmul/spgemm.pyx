"""The product of two compressed matrices, row by row: count, prefix sum, fill.

A row is accumulated in an array as long as the columns where that is affordable and likely to be
in cache, and otherwise in a hash table sized by the row's own products.
"""

cimport numpy as cnp
from libc.stdint cimport INT32_MAX, int64_t
from libc.string cimport memset

from ..support cimport tuning
from ..support.buffers cimport address, allocate, counts_to_offsets, index_type, plain, view_pair
from ..support.types cimport (
    CACHE_LINE, DAMAGED, OK, RELAXED, Sparse, Table, Task, atomic_store, ceil_div, first_row, index_t, number_t,
    outside, share
)
from ..runtime.allocator cimport empty, workspace
from ..runtime.threads cimport part_count, run, scratch_limit, team_size
from ..support.column_partition cimport is_local

from ..support import tables
from ..runtime import builds
from ..support.buffers import damage

cnp.import_array()

cdef object drop_zeros = builds.load("structure.filter").drop_zeros


cdef Workspace workspace_of(const Product* job, int thread) noexcept nogil:
    cdef char* sums = job.scratch + thread * job.spacing
    cdef char* stamps = sums + (job.columns + job.slots) * job.C.size
    cdef int size = 8 if job.A.wide else 4
    return Workspace(
        sums, stamps, sums + job.columns * job.C.size, stamps + job.columns * size,
        stamps + (job.columns + job.slots) * size,
    )


cdef int clear_workspace(Product* job, int64_t part, int thread, void* _i, void* _v) noexcept nogil:
    memset(job.scratch + part * job.spacing, 0, job.spacing)
    return OK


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


cdef int count_entries(Product* job, int64_t part, int thread, index_t* _i, void* _v) noexcept nogil:
    """lengths[i] = the number of different columns among row i's products."""
    cdef Workspace space = workspace_of(job, thread)
    cdef int64_t i, count = 0, products, total = 0
    cdef int bits
    for i in range(part_start(job, part), part_start(job, part + 1)):
        if not count or not repeats_row(job, i, _i):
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
    """C[i, :] = sum over row i of Ax[p] * B[Aj[p], :]."""
    cdef index_t* Cj = <index_t*>job.C.cols
    cdef number_t* Cx = <number_t*>job.C.data
    cdef Workspace space = workspace_of(job, thread)
    cdef index_t* keys = <index_t*>space.table_keys
    cdef number_t* sums
    cdef int64_t i, k, slot, count = 0, out = job.counts[part]
    cdef int bits
    cdef bint made_zero = False
    for i in range(part_start(job, part), part_start(job, part + 1)):
        bits = table_bits((<index_t*>job.lengths)[i]) if job.before[i + 1] - job.before[i] < job.hash_below else 0
        count = add_up_row(job, space, i, bits, count, _i, _v)
        if count < 0:
            return DAMAGED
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
        atomic_store(&job.made_zero, True, RELAXED)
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
    job.local = is_local(&job.A) and is_local(&job.B)
    job.fetch_end = job.A.nnz - 3 * tuning.SPGEMM_AHEAD
    if job.B.nnz < tuning.SPGEMM_CACHED or (job.local and job.B.nnz < tuning.SPGEMM_FETCHED_ROW * job.B.m):
        job.fetch_end = 0
    if n > max(products // threads, tuning.ALWAYS_DENSE_COLUMNS):
        job.hash_below = most + 1
    elif not job.local and n > scratch_limit() // (job.C.size + index_size):
        job.hash_below = n // tuning.HASH_SHARE
    else:
        job.hash_below = 0
    job.columns = ceil_div(n, CACHE_LINE) * CACHE_LINE if job.hash_below <= most else 0
    job.slots = max(2LL << table_bits(min(most, n, job.hash_below)), CACHE_LINE) if job.hash_below else 0
    job.longest = ceil_div(min(most, n) + 1, CACHE_LINE) * CACHE_LINE
    job.spacing = (job.columns + job.slots) * (job.C.size + index_size) + job.longest * index_size


cdef tuple open_product(Product* job, left, right, cnp.dtype dtype, bint wide):
    """Count each row's products, and set up the threads' workspaces. Returns the operands, and more to keep."""
    cdef Sparse* A = &job.A
    left = (*left[:3], plain(left[3], dtype), *left[4:])
    right = (*right[:3], plain(right[3], dtype), *right[4:])
    left, right = view_pair(left, right, A, &job.B, wide, dtype, dtype)
    before = empty(A.m + 1, cnp.NPY_INT64)
    job.before, job.made_zero, job.threads = <int64_t*>address(before), False, team_size(A.nnz + A.m)
    job.parts = part_count(job.threads)
    if run(COUNT_PRODUCTS[A.slot], job, job.parts, job.threads):
        raise damage(left)
    cdef int64_t i, most = 0
    for i in range(A.m):
        most = max(most, job.before[i])
    job.before[A.m] = counts_to_offsets(job.before, A.m)
    job.threads = <int>min(team_size(2 * job.before[A.m] + A.nnz + A.m), max(A.m, 1))
    job.parts, job.C.size = part_count(job.threads), dtype.itemsize
    size_workspace(job, most, job.threads)
    if job.slots > INT32_MAX and not A.wide:
        return open_product(job, left, right, dtype, True)
    scratch = workspace(job.threads * job.spacing, &job.scratch)
    run(<Task>clear_workspace, job, job.threads, job.threads)
    return left, right, before, scratch


def spgemm(left, right, cnp.dtype dtype, bint keep_zeros=False, bint wide=False):
    """A @ B in `dtype`, without duplicates, with rows in no particular order."""
    cdef Product job
    cdef Sparse* A = &job.A
    left, right, _before, _scratch = open_product(&job, left, right, dtype, wide)
    lengths, counts = empty(A.m, index_type(A.wide)), empty(job.parts, cnp.NPY_INT64)
    job.lengths, job.counts = address(lengths), <int64_t*>address(counts)
    if run(COUNT_ENTRIES[A.slot], &job, job.parts, job.threads):
        raise damage(right)
    cdef int64_t nnz = counts_to_offsets(job.counts, job.parts)
    if nnz > INT32_MAX and not A.wide:
        return spgemm(left, right, dtype, keep_zeros, True)
    result = allocate(&job.C, True, A.m, job.B.n, nnz, A.wide, dtype.type_num)
    memset(job.C.indptr, 0, 8 if A.wide else 4)
    if run(FILL_ENTRIES[A.slot], &job, job.parts, job.threads):
        raise damage(right)
    return drop_zeros(result) if job.made_zero and not keep_zeros else result
