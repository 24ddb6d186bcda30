"""Between the compressed, coordinate and transposed forms."""

cimport numpy as cnp
from libc.stdint cimport INT32_MAX, int32_t, int64_t, uint64_t
from libc.string cimport memcpy, memset

from ..support cimport tuning
from ..support.entry_iterator cimport BLOCK, OVERRUN, ROWS, VALUES, Block, expand_rows, next_block
from ..support.buffers cimport address, allocate, counts_to_offsets, index_type, record, type_of, view
from ..support.types cimport DAMAGED, OK, Sparse, Table, Task, index_t, item_t, outside, prefetch, share, stream
from ..runtime.allocator cimport empty
from ..runtime.threads cimport part_count, run, team_size
from ..support.column_partition cimport Tiling, affordable_copies, is_local, light_team, open_tile, plan_tiles

from ..support import tables
from ..support.buffers import damage, widened

cnp.import_array()


cdef struct Transpose:
    Tiling tiling
    Sparse C
    char* spare  # cursors of all parts but the last, whose cursors become the row pointers
    int64_t spares
    int64_t* firsts  # for each of `stretches` of columns, where its entries begin
    int64_t stretches


cdef inline index_t* cursors_of(const Transpose* job, int64_t part, index_t* _i) noexcept nogil:
    if job.tiling.zones != NULL or part == job.tiling.parts - 1:
        return <index_t*>job.C.indptr + 1
    return <index_t*>job.spare + part * job.C.m


cdef int count_columns(Transpose* job, int64_t part, int thread, index_t* _i, void* _v) noexcept nogil:
    cdef index_t* counts = cursors_of(job, part, _i)
    cdef const index_t* Aj
    cdef Block block
    cdef int64_t p, k, n = job.C.m
    open_tile(&block, &job.tiling, part, 0)
    memset(counts + block.low, 0, (block.high - block.low) * sizeof(index_t))
    while next_block(&block):
        Aj = <index_t*>block.cols
        for p in range(0, block.size - 7, 8):
            stream(Aj + p, sizeof(index_t))
            for k in range(8):
                if outside(Aj[p + k], n):
                    return DAMAGED
                counts[Aj[p + k]] += 1
        for p in range(block.size & -8, block.size):
            if outside(Aj[p], n):
                return DAMAGED
            counts[Aj[p]] += 1
    return OK


cdef int add_up_counts(Transpose* job, int64_t stretch, int thread, index_t* _i, void* _v) noexcept nogil:
    cdef int64_t j, part, total = 0, n = job.C.m
    cdef const index_t* counts
    for part in range(job.spares + 1):
        counts = cursors_of(job, part, _i)
        for j in range(share(n, stretch, job.stretches), share(n, stretch + 1, job.stretches)):
            total += counts[j]
    job.firsts[stretch] = total
    return OK


cdef int counts_to_cursors(Transpose* job, int64_t stretch, int thread, index_t* _i, void* _v) noexcept nogil:
    cdef int64_t j, part, spares = job.spares, n = job.C.m
    cdef index_t* spare = <index_t*>job.spare
    cdef index_t* Cp = <index_t*>job.C.indptr
    cdef index_t total = <index_t>job.firsts[stretch]
    for j in range(share(n, stretch, job.stretches), share(n, stretch + 1, job.stretches)):
        for part in range(spares):
            spare[part * n + j], total = total, total + spare[part * n + j]
        Cp[j + 1], total = total, total + Cp[j + 1]
    return OK


cdef inline bint place_block(
    const Transpose* job, const Block* block, index_t* cursors, const bint fetching, index_t* _i, item_t* _v
) noexcept nogil:
    cdef index_t* Cj = <index_t*>job.C.cols
    cdef item_t* Cx = <item_t*>job.C.data
    cdef const index_t* Ai = <index_t*>block.rows
    cdef const index_t* Aj = <index_t*>block.cols
    cdef const item_t* Ax = <item_t*>block.values
    cdef int64_t step, p = 0, q, size = block.size, m = job.C.n
    cdef index_t i, j
    while p < size:
        stream(Aj + p, sizeof(index_t))
        stream(Ax + p, sizeof(item_t))
        if fetching and p + 8 + tuning.TRANSPOSE_AHEAD <= size:
            for step in range(8):
                q = cursors[Aj[p + step + tuning.TRANSPOSE_AHEAD]]
                prefetch(Cj + q, 1)
                prefetch(Cx + q, 1)
        for step in range(8):
            if p + step == size:
                break
            i, j = Ai[p + step], Aj[p + step]
            if outside(i, m):
                return False
            q = cursors[j]
            cursors[j], Cj[q], Cx[q] = <index_t>(q + 1), i, Ax[p + step]
        p += 8
    return True


cdef int place_entries(Transpose* job, int64_t part, int thread, index_t* _i, item_t* _v) noexcept nogil:
    """Entry (i, j) goes to the next free place of row j of C. The columns were checked when counted."""
    cdef index_t* cursors = cursors_of(job, part, _i)
    cdef Block block
    open_tile(&block, &job.tiling, part, ROWS | VALUES)
    while next_block(&block):
        if not (
            place_block(job, &block, cursors, True, _i, _v) if job.C.nnz > tuning.TRANSPOSE_CACHED
            else place_block(job, &block, cursors, False, _i, _v)
        ):
            return DAMAGED
    return OK


cdef Table COUNT_COLUMNS, ADD_UP_COUNTS, COUNTS_TO_CURSORS, PLACE_ENTRIES


def _register(int slot, index_t _i, item_t _v):
    COUNT_COLUMNS[slot] = <Task>count_columns[index_t]
    ADD_UP_COUNTS[slot] = <Task>add_up_counts[index_t]
    COUNTS_TO_CURSORS[slot] = <Task>counts_to_cursors[index_t]
    PLACE_ENTRIES[slot] = <Task>place_entries[index_t, item_t]


tables.fill(_register, tables.ITEMS)


def transpose(matrix):
    """The compressed form of A.T, by a stable counting sort. Duplicates stay.

    Its rows are sorted if A's entries come row by row.
    """
    cdef Sparse A
    cdef Transpose job
    matrix = view(matrix, &A)
    if A.nnz > INT32_MAX and not A.wide:
        return transpose(widened(matrix))
    result = allocate(&job.C, True, A.n, A.m, A.nnz, A.wide, type_of(matrix[3]))
    cdef int index_size = 8 if A.wide else 4
    cdef int64_t copies = max(1 + A.nnz // max(tuning.CURSOR_ENTRIES * A.n, 1), affordable_copies(&A, index_size))
    cdef int threads = team_size(A.nnz)
    if threads > 1 and not is_local(&A):
        threads = team_size(A.nnz // tuning.SHARED_LINES)
    threads = threads if copies == 1 else light_team(&A, threads, copies)
    _plan = plan_tiles(&job.tiling, &A, matrix, threads, copies)
    job.spares = 0 if job.tiling.zones != NULL else job.tiling.parts - 1
    spare = empty(job.spares * A.n, index_type(A.wide))
    job.spare = <char*>address(spare)
    if run(COUNT_COLUMNS[A.slot], &job, job.tiling.parts, job.tiling.threads):
        raise damage(matrix)
    cdef int64_t start = 0
    threads = team_size((job.spares + 1) * A.n // 4)
    job.stretches, job.firsts = threads, &start
    if threads > 1:
        firsts = empty(threads, cnp.NPY_INT64)
        job.firsts = <int64_t*>address(firsts)
        run(ADD_UP_COUNTS[A.slot], &job, threads, threads)
        counts_to_offsets(job.firsts, threads)
    memset(job.C.indptr, 0, index_size)
    run(COUNTS_TO_CURSORS[A.slot], &job, threads, threads)
    if run(PLACE_ENTRIES[A.slot], &job, job.tiling.parts, job.tiling.threads):
        raise damage(matrix)
    return result


cdef struct Rows:
    Sparse A
    char* out
    int64_t parts


cdef int expand_part(Rows* job, int64_t part, int thread, void* _i, void* _v) noexcept nogil:
    cdef int64_t buffer[BLOCK + OVERRUN]
    cdef int64_t p = share(job.A.nnz, part, job.parts), stop = share(job.A.nnz, part + 1, job.parts), row = -1
    cdef int size = 8 if job.A.wide else 4
    while p + BLOCK + OVERRUN <= stop:
        row = expand_rows(&job.A, row, p, BLOCK, job.out + p * size)
        p += BLOCK
    while p < stop:
        row = expand_rows(&job.A, row, p, min(BLOCK, stop - p), buffer)
        memcpy(job.out + p * size, buffer, min(BLOCK, stop - p) * size)
        p += BLOCK
    return OK


def expand(matrix):
    """The coordinate form of a compressed matrix, sharing its columns and values."""
    cdef Rows job
    matrix = view(matrix, &job.A)
    rows = empty(job.A.nnz, index_type(job.A.wide))
    cdef int threads = team_size(job.A.nnz // 4 + job.A.m)
    job.out, job.parts = <char*>address(rows), part_count(threads)
    run(<Task>expand_part, &job, job.parts, threads)
    return record(None, rows, matrix[2], matrix[3], job.A.m, job.A.n)


cdef int compress_part(Rows* job, int64_t part, int thread, index_t* _i, void* _v) noexcept nogil:
    """Ap[i] = the first position whose row is at least i."""
    cdef const index_t* Ai = <index_t*>job.A.rows
    cdef int64_t i, k, below, first = share(job.A.m + 1, part, job.parts), p = 0, high = job.A.nnz, middle
    cdef int64_t last = share(job.A.m + 1, part + 1, job.parts)
    cdef index_t* Ap = <index_t*>job.out
    cdef index_t latest
    while p < high:
        middle = (p + high) // 2
        p, high = (middle + 1, high) if Ai[middle] < first else (p, middle)
    if job.A.nnz < tuning.SHORT_ROW * job.A.m:
        # Each entry marks where its row would end, and empty rows then take the mark before.
        memset(Ap + first, 0, (last - first) * sizeof(index_t))
        latest = <index_t>p
        while p < job.A.nnz and first <= Ai[p] < last - 1:
            Ap[Ai[p] + 1] = <index_t>(p + 1)
            p += 1
        for i in range(first, last):
            Ap[i] = latest = max(latest, Ap[i])
        return OK
    for i in range(first, last):
        below = 16
        while below == 16 and p + 16 <= job.A.nnz:
            below = 0
            for k in range(16):
                # The sign of the difference. GCC 12 on aarch64 miscompiles a sum of comparisons here.
                below += <uint64_t>(Ai[p + k] - i) >> 63
            p += below
        while below == 16 and p < job.A.nnz and Ai[p] < i:
            p += 1
        Ap[i] = <index_t>p
    return OK


def compress(matrix):
    """The compressed form of checked coordinates that come row by row, sharing columns and values."""
    cdef Rows job
    matrix = view(matrix, &job.A)
    if job.A.nnz > INT32_MAX and not job.A.wide:
        return compress(widened(matrix))
    indptr = empty(job.A.m + 1, index_type(job.A.wide))
    cdef int threads = team_size(job.A.nnz // 4 + 2 * job.A.m)
    job.out, job.parts = <char*>address(indptr), part_count(threads)
    run(<Task>compress_part[int64_t] if job.A.wide else <Task>compress_part[int32_t], &job, job.parts, threads)
    return record(indptr, None, matrix[2], matrix[3], job.A.m, job.A.n)
