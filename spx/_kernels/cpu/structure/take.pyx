"""Picking rows, repeated columns and single cells out of a compressed matrix."""

cimport numpy as cnp
from libc.stdint cimport INT32_MAX, int64_t, uint8_t
from libc.string cimport memcpy

from ..support cimport tuning
from ..support.buffers cimport address, allocate, counts_to_offsets, peek, plain, record, type_of, view
from ..support.types cimport (
    DAMAGED, OK, RELAXED, Sparse, Table, Task, atomic_store, first_row, index_t, leading_zeros, number_t, outside,
    prefetch, row_start, scrambled, set_index, share
)
from ..runtime.allocator cimport empty, zeros
from ..runtime.threads cimport part_count, run, team_size

import numpy as np

from ...long_rows import look_up_in_sorted_copy
from ...matrix import Matrix, is_huge
from ...tuning import ALWAYS_SCANNED_ROW, SCANS_PER_SORT
from ..support import tables
from ..runtime import builds
from ..support.buffers import damage, widened

cnp.import_array()

cdef object select_listed = builds.load("structure.filter").select_listed

cdef object INT64 = np.dtype(np.int64)
cdef int64_t always_scanned = ALWAYS_SCANNED_ROW, scans_per_sort = SCANS_PER_SORT


cdef struct Take:
    Sparse A, C
    const int64_t* rows
    int64_t* counts  # of each part; then where each part begins
    int64_t parts
    # For columns: the first place that each is listed at, and for each place the next; or -1.
    const int64_t* first
    const int64_t* following


cdef int measure_rows(Take* job, int64_t part, int thread, index_t* _i, void* _v) noexcept nogil:
    cdef const index_t* Ap = <index_t*>job.A.indptr
    cdef int64_t k, i, total = 0
    for k in range(share(job.C.m, part, job.parts), share(job.C.m, part + 1, job.parts)):
        i = job.rows[k]
        if outside(i, job.A.m) or not 0 <= Ap[i] <= Ap[i + 1] <= job.A.nnz:
            return DAMAGED
        total += Ap[i + 1] - Ap[i]
    job.counts[part] = total
    return OK


cdef int copy_rows(Take* job, int64_t part, int thread, index_t* _i, number_t* _v) noexcept nogil:
    """C[k, :] = A[rows[k], :]."""
    cdef const index_t* Ap = <index_t*>job.A.indptr
    cdef const index_t* Aj = <index_t*>job.A.cols
    cdef const number_t* Ax = <number_t*>job.A.data
    cdef index_t* Cj = <index_t*>job.C.cols
    cdef number_t* Cx = <number_t*>job.C.data
    cdef int64_t k, p, count, out = job.counts[part], stop = share(job.C.m, part + 1, job.parts)
    cdef int64_t padded = tuning.PADDED_COPY_ROW
    for k in range(share(job.C.m, part, job.parts), stop):
        if k + 2 * tuning.TAKE_AHEAD < stop:
            prefetch(Ap + job.rows[k + 2 * tuning.TAKE_AHEAD])
            prefetch(Aj + Ap[job.rows[k + tuning.TAKE_AHEAD]])
            prefetch(Ax + Ap[job.rows[k + tuning.TAKE_AHEAD]])
        p = Ap[job.rows[k]]
        count = Ap[job.rows[k] + 1] - p
        if count <= padded and p + padded <= job.A.nnz and out + padded <= job.counts[part + 1]:
            memcpy(Cj + out, Aj + p, padded * sizeof(index_t))
            memcpy(Cx + out, Ax + p, padded * sizeof(number_t))
        else:
            memcpy(Cj + out, Aj + p, count * sizeof(index_t))
            memcpy(Cx + out, Ax + p, count * sizeof(number_t))
        out += count
        (<index_t*>job.C.indptr)[k + 1] = <index_t>out
    return OK


cdef int repeat_columns(Take* job, int64_t part, int thread, index_t* _i, number_t* _v) noexcept nogil:
    """C[:, k] = A[:, j] for each place k at which j is listed. Until C has buffers, only count."""
    cdef const index_t* Ap = <index_t*>job.A.indptr
    cdef const index_t* Aj = <index_t*>job.A.cols
    cdef const int64_t* first = job.first
    cdef index_t* Cp = <index_t*>job.C.indptr
    cdef int64_t p, k, n = job.A.n, out = 0 if Cp == NULL else job.counts[part]
    cdef int64_t i = first_row(&job.A, part, job.parts), last = first_row(&job.A, part + 1, job.parts)
    for p in range(Ap[i], Ap[last]):
        if outside(Aj[p], n):
            return DAMAGED
        k = first[Aj[p]]
        while k >= 0:
            if Cp != NULL:
                while Ap[i + 1] <= p:
                    Cp[i + 1], i = <index_t>out, i + 1
                (<index_t*>job.C.cols)[out], (<number_t*>job.C.data)[out] = <index_t>k, (<number_t*>job.A.data)[p]
            out, k = out + 1, job.following[k]
    if Cp == NULL:
        job.counts[part] = out
    else:
        for k in range(i, last):
            Cp[k + 1] = <index_t>out
    return OK


cdef struct Lookup:
    Sparse A
    const int64_t* rows
    const int64_t* cols
    int64_t count, parts
    bint canonical
    char* values
    int64_t* positions
    uint8_t* scans     # for each thread, 2**bits counts of the scans of long rows, by a hash of the row; or NULL
    int bits
    uint8_t* deferred  # marks the queries that are left for a sorted copy of their row
    int64_t any_deferred


cdef inline bint may_scan(Lookup* job, int thread, int64_t i) noexcept nogil:
    """Count a scan of long row i, unless it has had its share. Rows that collide are only sorted sooner."""
    cdef uint8_t* count = job.scans + (<int64_t>thread << job.bits) + (scrambled(i) >> (64 - job.bits))
    if count[0] == scans_per_sort:
        return False
    count[0] += 1
    return True


cdef int look_up_part(Lookup* job, int64_t part, int thread, index_t* _i, number_t* _v) noexcept nogil:
    """values[k] = A[rows[k], cols[k]]; positions[k] = where that is: -1 if nowhere, -2 if in several."""
    cdef const index_t* Ap = <index_t*>job.A.indptr
    cdef const index_t* Aj = <index_t*>job.A.cols
    cdef int64_t k, p, i, start, stop, half, position
    cdef index_t j, matches, signs, last = <index_t>(job.A.n - 1)
    cdef number_t value
    cdef bint deferred = False
    for k in range(share(job.count, part, job.parts), share(job.count, part + 1, job.parts)):
        i, j = job.rows[k], <index_t>job.cols[k]
        if outside(i, job.A.m) or not 0 <= Ap[i] <= Ap[i + 1] <= job.A.nnz:
            return DAMAGED
        start, stop = Ap[i], Ap[i + 1]
        if stop - start > always_scanned and job.scans != NULL and not may_scan(job, thread, i):
            job.deferred[k] = deferred = True
            continue
        while job.canonical and stop - start > 1:
            half = (stop - start) // 2
            start, stop = (start + half, stop) if Aj[start + half] <= j else (start, stop - half)
        matches = signs = 0
        for p in range(start, stop):
            matches += Aj[p] == j
            signs |= Aj[p] | (last - Aj[p])
        if signs < 0:
            return DAMAGED
        p, position, value = start, -1, 0
        while matches:
            if Aj[p] == j:
                value = (<number_t*>job.A.data)[p] if position == -1 else value + (<number_t*>job.A.data)[p]
                position, matches = p if position == -1 else -2, matches - 1
            p += 1
        if job.values != NULL:
            (<number_t*>job.values)[k] = value
        else:
            job.positions[k] = position
    if deferred:
        atomic_store(&job.any_deferred, True, RELAXED)
    return OK


cdef Table MEASURE_ROWS, COPY_ROWS, REPEAT_COLUMNS, LOOK_UP_PART


def _register(int slot, index_t _i, number_t _v):
    MEASURE_ROWS[slot] = <Task>measure_rows[index_t]
    COPY_ROWS[slot] = <Task>copy_rows[index_t, number_t]
    REPEAT_COLUMNS[slot] = <Task>repeat_columns[index_t, number_t]
    LOOK_UP_PART[slot] = <Task>look_up_part[index_t, number_t]


tables.fill(_register, tables.NUMBERS)


cdef object count_and_fill(Take* job, Task count, Task fill, matrix, int64_t m, int64_t n, int threads):
    """None if the result needs wider indices than A has."""
    job.parts, job.C.m, job.C.indptr = part_count(threads), m, NULL
    counts = empty(job.parts + 1, cnp.NPY_INT64)
    job.counts = <int64_t*>address(counts)
    if run(count, job, job.parts, threads):
        raise damage(matrix)
    job.counts[job.parts] = counts_to_offsets(job.counts, job.parts)
    if max(job.counts[job.parts], m, n) > INT32_MAX and not job.A.wide:
        return None
    result = allocate(&job.C, True, m, n, job.counts[job.parts], job.A.wide, type_of(matrix[3]))
    set_index(job.C.indptr, job.C.wide, 0, 0)
    run(fill, job, job.parts, threads)
    return result


def take_rows(matrix, cnp.ndarray rows):
    """A[rows, :], for rows in 0..m, at a cost that follows the result."""
    cdef Take job
    matrix, rows = peek(matrix, &job.A), plain(rows, INT64)
    job.rows = <int64_t*>address(rows)
    cdef int threads = team_size(rows.shape[0] * (4 + job.A.nnz // max(job.A.m, 1) // 2))
    cdef int slot = job.A.slot
    result = count_and_fill(&job, MEASURE_ROWS[slot], COPY_ROWS[slot], matrix, rows.shape[0], job.A.n, threads)
    return take_rows(widened(matrix), rows) if result is None else result


def row_span(matrix, int64_t start, int64_t stop):
    """A[start:stop, :], for 0 <= start <= stop <= m, sharing A's columns and values."""
    cdef Sparse A
    matrix = peek(matrix, &A)
    cdef int64_t i, first = row_start(&A, start), last = row_start(&A, stop)
    if not 0 <= first <= last <= A.nnz:
        raise damage(matrix)
    indptr = empty(stop - start + 1, type_of(matrix[0]))
    for i in range(start, stop + 1):
        set_index(address(indptr), A.wide, i - start, row_start(&A, i) - first)
    return record(indptr, None, matrix[2][first:last], matrix[3][first:last], stop - start, A.n)


def take_columns(matrix, cnp.ndarray columns):
    """A[:, columns], for columns in 0..n, which may repeat."""
    cdef Take job
    matrix, columns = view(matrix, &job.A), plain(columns, INT64)
    cdef int64_t k, count = columns.shape[0], n = job.A.n
    if is_huge(n, job.A.nnz + count):
        # No table as long as a huge axis: number the listed columns, and give all others one number.
        listed, columns = np.unique(columns, return_inverse=True)
        numbers = listed.searchsorted(matrix[2])
        numbers[np.append(listed, -1)[numbers] != matrix[2]] = len(listed)
        narrow = matrix[0], None, numbers.astype(matrix[2].dtype), matrix[3], job.A.m, len(listed) + 1
        return take_columns(narrow, columns)
    first, following = np.full(n, -1, INT64), empty(count, cnp.NPY_INT64)
    cdef int64_t* heads = <int64_t*>address(first)
    cdef int64_t* links = <int64_t*>address(following)
    cdef const int64_t* wanted = <int64_t*>address(columns)
    cdef bint repeats = False
    for k in reversed(range(count)):
        if outside(wanted[k], n):
            raise IndexError(f"index ({wanted[k]}) out of range")
        repeats |= heads[wanted[k]] >= 0
        links[k], heads[wanted[k]] = heads[wanted[k]], k
    if not repeats:
        return select_listed(matrix, first, count)
    job.first, job.following = heads, links
    cdef Task task = REPEAT_COLUMNS[job.A.slot]
    result = count_and_fill(&job, task, task, matrix, job.A.m, count, team_size(2 * job.A.nnz + job.A.m))
    return take_columns(widened(matrix), columns) if result is None else result


def look_up(matrix, cnp.ndarray rows, cnp.ndarray cols, bint canonical=False, bint positions=False):
    """A[rows, cols] for 1-D indices in range, or the `positions`: -1 if unstored, -2 if duplicated.

    Rows are bisected if they are `canonical`. Otherwise they are scanned, but a long one only a few times.
    """
    cdef Lookup job
    matrix, rows, cols = peek(matrix, &job.A), plain(rows, INT64), plain(cols, INT64)
    job.rows, job.cols, job.count = <int64_t*>address(rows), <int64_t*>address(cols), rows.shape[0]
    out = empty(job.count, cnp.NPY_INT64 if positions else type_of(matrix[3]))
    job.values, job.positions = NULL if positions else <char*>address(out), <int64_t*>address(out)
    cdef int threads = team_size(job.count * 16)
    job.canonical, job.parts = canonical, part_count(threads)
    job.scans, job.any_deferred = NULL, False
    if not canonical and job.count > scans_per_sort:
        job.bits = 64 - leading_zeros(min(job.count, 4 * job.A.m + 1))
        scans, deferred = zeros(<int64_t>threads << job.bits, cnp.NPY_UINT8), zeros(job.count, cnp.NPY_BOOL)
        job.scans, job.deferred = <uint8_t*>address(scans), <uint8_t*>address(deferred)
    if run(LOOK_UP_PART[job.A.slot], &job, job.parts, threads):
        raise damage(matrix)
    if job.any_deferred:
        out[deferred] = look_up_in_sorted_copy(Matrix(*matrix), rows[deferred], cols[deferred], positions)
    return out
