"""Checking and restoring the order of entries. Built once for each instruction set."""

cimport numpy as cnp
from libc.stdint cimport int32_t, int64_t, uint64_t
from libc.string cimport memmove, memset

from ..support cimport tuning
from ..support.buffers cimport address, allocate, record, type_of, view
from ..support.types cimport (
    DAMAGED, OK, RELAXED, Sparse, Table, Task, atomic_store, ceil_div, first_row, index_t, last_row_within,
    leading_zeros, number_t, row_start, share
)
from ..runtime.allocator cimport empty, shrink
from ..runtime.threads cimport part_count, run, team_size

from ...matrix import CANONICAL, SORTED, UNSORTED
from ..support import tables
from ..support.buffers import damage

cdef extern from * nogil:
    """
    typedef int32_t i32xN __attribute__((vector_size(VECTOR_BYTES), aligned(4)));
    typedef int64_t i64xN __attribute__((vector_size(VECTOR_BYTES), aligned(8)));
    #define minus_one_if_below(key, bounds) ((__typeof__(bounds))((key) < (bounds)))
    """
    ctypedef int32_t i32xN
    ctypedef int64_t i64xN
    int64_t minus_one_if_below(int64_t key, int64_t bounds)  # lane by lane, and otherwise zero
    const int VECTOR_BYTES

cdef struct NarrowKeys:
    i32xN v
cdef struct WideKeys:
    i64xN v

ctypedef fused keys_t:
    NarrowKeys
    WideKeys

cnp.import_array()

cdef enum:
    STRETCH = 2048  # entries checked while they are in cache
    MOST_LANES = 16
    DIGITS = 2048


cdef struct Check:
    Sparse A
    int64_t parts, falls, ties


cdef int check_compressed(Check* job, int64_t part, int thread, index_t* _i, void* _v) noexcept nogil:
    """Find the least gap between neighbours in flat, vectorised loops, with 1 where a row begins."""
    cdef const index_t* Ap = <index_t*>job.A.indptr
    cdef const index_t* Aj = <index_t*>job.A.cols
    cdef int64_t p, start = share(job.A.nnz, part, job.parts), stop = share(job.A.nnz, part + 1, job.parts), end
    cdef int64_t i = last_row_within(&job.A, max(start, 1) - 1, 0) + 1
    cdef index_t gaps[STRETCH]
    cdef index_t least = 1, signs = 0, last = <index_t>(job.A.n - 1)
    if start == 0 < stop:
        signs, start = Aj[0] | (last - Aj[0]), 1
    while start < stop:
        end = min(start + STRETCH, stop)
        for p in range(start, end):
            gaps[p - start] = Aj[p] - Aj[p - 1]
            signs |= Aj[p] | (last - Aj[p])
        while Ap[i] < end:
            gaps[<uint64_t>(Ap[i] - start) % STRETCH] = 1  # in bounds even if another thread edits the pointers
            i += 1
        for p in range(end - start):
            least = min(least, gaps[p])
        start = end
    if least < 0:
        atomic_store(&job.falls, True, RELAXED)
    if least == 0:
        atomic_store(&job.ties, True, RELAXED)
    return DAMAGED if signs < 0 else OK


cdef int check_coordinates(Check* job, int64_t part, int thread, index_t* _i, void* _v) noexcept nogil:
    cdef const index_t* Ai = <index_t*>job.A.rows
    cdef const index_t* Aj = <index_t*>job.A.cols
    cdef int64_t p, start = share(job.A.nnz, part, job.parts), stop = share(job.A.nnz, part + 1, job.parts)
    cdef index_t falls = 0, ties = 0, signs = 0
    cdef index_t last_row = <index_t>(job.A.m - 1), last = <index_t>(job.A.n - 1)
    if start == 0 < stop:
        signs, start = Ai[0] | (last_row - Ai[0]) | Aj[0] | (last - Aj[0]), 1
    for p in range(start, stop):
        falls |= (Ai[p] < Ai[p - 1]) | (Ai[p] == Ai[p - 1]) & (Aj[p] < Aj[p - 1])
        ties |= (Ai[p] == Ai[p - 1]) & (Aj[p] == Aj[p - 1])
        signs |= Ai[p] | (last_row - Ai[p]) | Aj[p] | (last - Aj[p])
    if falls:
        atomic_store(&job.falls, True, RELAXED)
    if ties:
        atomic_store(&job.ties, True, RELAXED)
    return DAMAGED if signs < 0 else OK


def order(matrix):
    """UNSORTED, SORTED or CANONICAL (sorted without duplicates), row-major. Checks every index."""
    cdef Check job
    matrix = view(matrix, &job.A)
    cdef int threads = team_size(job.A.nnz // 6 + (job.A.m // 2 if job.A.indptr != NULL else job.A.nnz // 6))
    cdef Task task = <Task>check_compressed[int64_t] if job.A.wide else <Task>check_compressed[int32_t]
    if job.A.indptr == NULL:
        task = <Task>check_coordinates[int64_t] if job.A.wide else <Task>check_coordinates[int32_t]
    job.parts, job.falls, job.ties = part_count(threads), False, False
    if run(task, &job, job.parts, threads):
        raise damage(matrix)
    return UNSORTED if job.falls else SORTED if job.ties else CANONICAL


cdef inline void rank_keys(
    const index_t* given, int64_t count, index_t last, index_t* ranks, keys_t* _v
) noexcept nogil:
    """ranks[k] = the keys below key k, and the equal ones before it. Quadratic, but vectorised and free of branches.

    It reads and writes whole vectors. Places past `count` are ranked as `last`, which no key exceeds.
    """
    cdef int64_t g, h, lanes = sizeof(keys_t) // sizeof(index_t), groups = ceil_div(count, lanes)
    cdef index_t keys[tuning.RANK_SORT + MOST_LANES]
    cdef keys_t* vectors = <keys_t*>keys
    cdef keys_t places, own, above, rank, is_key
    cdef index_t k, left
    for k in range(lanes):
        (<index_t*>&places)[k] = k
    for g in range(groups):
        left = <index_t>(count - 1 - g * lanes)
        is_key.v = ~minus_one_if_below(left, places.v)
        vectors[g].v = (<keys_t*>given)[g].v & is_key.v | last & ~is_key.v
    for g in range(groups):
        own = vectors[g]
        above.v = own.v + 1
        rank.v = own.v & 0
        for h in range(g):
            for k in range(lanes):
                rank.v -= minus_one_if_below(keys[h * lanes + k], above.v)
        for k in range(lanes):
            above.v = own.v - minus_one_if_below(k, places.v)
            rank.v -= minus_one_if_below(keys[g * lanes + k], above.v)
        for h in range(g + 1, groups):
            for k in range(lanes):
                rank.v -= minus_one_if_below(keys[h * lanes + k], own.v)
        (<keys_t*>ranks)[g] = rank


cdef void rank_row(const index_t* keys, int64_t count, index_t last, index_t* ranks) noexcept nogil:
    if index_t is int32_t:
        rank_keys(keys, count, last, ranks, <NarrowKeys*>NULL)
    else:
        rank_keys(keys, count, last, ranks, <WideKeys*>NULL)


cdef bint are_below(const index_t* keys, int64_t count, int64_t bound) noexcept nogil:
    """Whether every key lies in 0..bound."""
    cdef index_t signs = 0, last = <index_t>(bound - 1)
    cdef int64_t p
    for p in range(count):
        signs |= keys[p] | (last - keys[p])
    return signs >= 0


cdef bint are_sorted(const index_t* keys, int64_t count) noexcept nogil:
    cdef index_t falls = 0
    cdef int64_t p
    for p in range(1, count):
        falls |= keys[p] < keys[p - 1]
    return not falls


cdef void sort_by_digits(const index_t* keys, int64_t count, int bits, index_t* order, index_t* spare) noexcept nogil:
    """Least significant digit first, with digits about as many as the keys."""
    cdef index_t starts[DIGITS]
    cdef int widest = min(64 - leading_zeros(count), 11), passes = (bits + widest - 1) // widest
    cdef int width = (bits + passes - 1) // passes, step, shift
    cdef int64_t p, digit, mask = (1 << width) - 1
    cdef index_t total, source
    if passes % 2 == 0:
        order, spare = spare, order
    for step in range(passes):
        shift, total = step * width, 0
        memset(starts, 0, (mask + 1) * sizeof(index_t))
        for p in range(count):
            starts[keys[p] >> shift & mask] += 1
        for digit in range(mask + 1):
            starts[digit], total = total, total + starts[digit]
        for p in range(count):
            source = spare[p] if step else <index_t>p
            digit = keys[source] >> shift & mask
            order[starts[digit]] = source
            starts[digit] += 1
        order, spare = spare, order


cdef struct Sort:
    Sparse A, C
    bint merge
    int64_t parts, longest
    int64_t* bounds  # for each part: its first row, its first position, and where its output ends
    char* scratch
    int64_t spacing


cdef int sort_part(Sort* job, int64_t part, int thread, index_t* _i, number_t* _v) noexcept nogil:
    """Sort each row stably and add up its duplicates, closing gaps within the part. C may be A."""
    cdef const index_t* Ap = <index_t*>job.A.indptr
    cdef index_t* Cj = <index_t*>job.C.cols
    cdef number_t* Cx = <number_t*>job.C.data
    cdef number_t* values = <number_t*>(job.scratch + thread * job.spacing)
    cdef index_t* keys = <index_t*>(values + job.longest)
    cdef index_t* order = keys + job.longest
    cdef const index_t* Aj
    cdef const number_t* Ax
    cdef int64_t i, g, k, count, p = job.bounds[3 * part + 1], stop = job.bounds[3 * part + 4], out = p
    cdef int64_t lanes = VECTOR_BYTES // sizeof(index_t)
    cdef index_t last = <index_t>(job.A.n - 1), previous
    cdef bint merge = job.merge
    if not are_below(<index_t*>job.A.cols + p, stop - p, job.A.n):
        return DAMAGED
    for i in range(job.bounds[3 * part], job.bounds[3 * part + 3]):
        Aj, Ax, count = <index_t*>job.A.cols + p, <number_t*>job.A.data + p, Ap[i + 1] - p
        p += count
        if count <= 1 or ((count > 2 * lanes or p + lanes > stop) and are_sorted(Aj, count)):
            pass
        elif count <= tuning.RANK_SORT * lanes // MOST_LANES and p + lanes <= stop:
            rank_row(Aj, count, last, order)
            for g in range(ceil_div(count, lanes)):
                for k in range(lanes):
                    keys[order[g * lanes + k]], values[order[g * lanes + k]] = Aj[g * lanes + k], Ax[g * lanes + k]
            Aj, Ax = keys, values
        else:
            sort_by_digits(Aj, count, 64 - leading_zeros(last | 1), order, order + job.longest)
            for k in range(count):
                keys[k], values[k] = Aj[order[k]], Ax[order[k]]
            Aj, Ax = keys, values
        previous = -1
        for k in range(count):
            if Aj[k] == previous and merge:
                Cx[out - 1] += Ax[k]
            else:
                previous = Cj[out] = Aj[k]
                Cx[out] = Ax[k]
                out += 1
        (<index_t*>job.C.indptr)[i + 1] = <index_t>out
    job.bounds[3 * part + 2] = out
    return OK


cdef int64_t close_gaps(const Sort* job, index_t* Cp) noexcept nogil:
    cdef int64_t part, i, start, count, total = 0
    cdef int size = job.C.size
    Cp[0] = 0
    for part in range(job.parts):
        start = job.bounds[3 * part + 1]
        count = job.bounds[3 * part + 2] - start
        if start != total:
            memmove(<index_t*>job.C.cols + total, <index_t*>job.C.cols + start, count * sizeof(index_t))
            memmove(job.C.data + total * size, job.C.data + start * size, count * size)
            for i in range(job.bounds[3 * part], job.bounds[3 * part + 3]):
                Cp[i + 1] -= <index_t>(start - total)
        total += count
    return total


cdef int64_t longest_row(const index_t* Ap, int64_t m) noexcept nogil:
    cdef int64_t i
    cdef index_t longest = 0
    for i in range(m):
        longest = max(longest, Ap[i + 1] - Ap[i])
    return longest


cdef Table SORT_PART


def _register(int slot, index_t _i, number_t _v):
    SORT_PART[slot] = <Task>sort_part[index_t, number_t]


tables.fill(_register, tables.NUMBERS)


def sort_rows(matrix, bint merge, bint consume=False):
    """A compressed matrix with its rows sorted, and with `merge` its duplicates added up.

    With `consume` the result reuses the buffers, which a kernel has made and nobody else holds.
    """
    cdef Sort job
    cdef Sparse* A = &job.A
    matrix = view(matrix, A)
    if consume:
        job.C = job.A
        indptr, _, cols, data, _, _ = matrix
    else:
        indptr, _, cols, data, _, _ = allocate(&job.C, True, A.m, A.n, A.nnz, A.wide, type_of(matrix[3]))
    job.longest = longest_row(<int64_t*>A.indptr, A.m) if A.wide else longest_row(<int32_t*>A.indptr, A.m)
    cdef int threads = min(team_size(4 * A.nnz + 4 * A.m), 1 + A.nnz // (job.longest + 1))
    job.longest += -job.longest & 63
    job.merge, job.parts, job.spacing = merge, part_count(threads), job.longest * (A.size + (24 if A.wide else 12))
    scratch, bounds = empty(threads * job.spacing, cnp.NPY_UINT8), empty(3 * job.parts + 3, cnp.NPY_INT64)
    job.scratch, job.bounds = <char*>address(scratch), <int64_t*>address(bounds)
    cdef int64_t part, nnz
    for part in range(job.parts + 1):
        job.bounds[3 * part] = first_row(A, part, job.parts)
        job.bounds[3 * part + 1] = row_start(A, job.bounds[3 * part])
    if run(SORT_PART[A.slot], &job, job.parts, threads):
        raise damage(matrix)
    nnz = close_gaps(&job, <int64_t*>job.C.indptr) if A.wide else close_gaps(&job, <int32_t*>job.C.indptr)
    return record(indptr, None, shrink(cols, nnz), shrink(data, nnz), A.m, A.n)
