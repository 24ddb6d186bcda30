cimport numpy as cnp
from libc.stdint cimport int64_t
from libc.string cimport memcmp

from ..support cimport tuning
from ..support.types cimport CACHE_LINE, Sparse, index_t, leading_zeros, number_t, outside, prefetch, scrambled, stream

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
    int threads
    int64_t hash_below  # rows with fewer products use the hash table
    int64_t columns, slots, longest  # lengths of the array, the table and the list of one thread
    char* scratch
    int64_t spacing
    int64_t fetch_end  # of the entries of A that prefetch
    int64_t made_zero
    bint local


cdef struct Workspace:
    # `sums` is all zero between rows. A column's stamp says which row, and which pass, saw it last.
    void* sums
    void* stamps
    void* table_sums
    void* table_keys  # a column plus one; all zero between rows
    void* touched


cdef tuple open_product(Product* job, left, right, cnp.dtype dtype, bint wide)
cdef Workspace workspace_of(const Product* job, int thread) noexcept nogil
cdef int64_t part_start(const Product* job, int64_t part) noexcept nogil


cdef inline int table_bits(int64_t entries) noexcept nogil:
    return 65 - leading_zeros(entries | 1) + (entries < tuning.ROOMY_HASH)


cdef inline int64_t find_slot(const index_t* keys, int bits, index_t j) noexcept nogil:
    cdef int64_t slot = scrambled(j) >> (64 - bits)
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
    prefetch(Bp + Aj[p + 3 * tuning.SPGEMM_AHEAD])
    q = Bp[Aj[p + 2 * tuning.SPGEMM_AHEAD]]
    prefetch(Bj + q)
    prefetch(Bj + q + 8)
    if values:
        prefetch(job.B.data + q * job.B.size)
        prefetch(job.B.data + q * job.B.size + CACHE_LINE)
    q = Bp[Aj[p + tuning.SPGEMM_AHEAD]]
    if job.columns > tuning.SPGEMM_CACHED and q + 8 <= job.B.nnz:
        for k in range(8):
            prefetch(<index_t*>space.stamps + Bj[q + k], 1)
            if values:
                prefetch(<char*>space.sums + <int64_t>Bj[q + k] * job.C.size, 1)


cdef inline bint add_row(const Product* job, int64_t p, number_t a, number_t* sums, index_t* _i) noexcept nogil:
    """sums += a * B[Aj[p], :], while the next entry's row is fetched. False if a column is out of range."""
    cdef const index_t* Aj = <index_t*>job.A.cols
    cdef const index_t* Bp = <index_t*>job.B.indptr
    cdef const index_t* Bj = <index_t*>job.B.cols
    cdef const number_t* Bx = <number_t*>job.B.data
    cdef int64_t k, q = Bp[Aj[p]], stop = Bp[Aj[p] + 1], n = job.B.n, ahead
    cdef int64_t next_row = Bp[Aj[min(p + 1, job.A.nnz - 1)]]
    while q + 8 <= stop:
        ahead = q + tuning.SPGEMM_ROW_AHEAD
        if ahead >= stop:
            ahead = next_row + (q + min(tuning.SPGEMM_ROW_AHEAD, stop - Bp[Aj[p]]) - stop)
        prefetch(Bj + ahead)
        prefetch(Bx + ahead)
        for k in range(8):
            if outside(Bj[q + k], n):
                return False
            sums[Bj[q + k]] += a * Bx[q + k]
        q += 8
    for k in range(q, stop):
        if outside(Bj[k], n):
            return False
        sums[Bj[k]] += a * Bx[k]
    return True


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
        if method == SCAN and count == n:
            # Every column is marked, so only the sums are left to do.
            if not fill:
                break
            if not add_row(job, p, a, sums, _i):
                return -1
            continue
        for q in range(Bp[Aj[p]], Bp[Aj[p] + 1]):
            slot = Bj[q]
            if outside(slot, n):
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
        while method == SCAN and count < n and marks[count] == mark:
            count += 1
    if method != SCAN:
        return count
    count = 0
    for slot in range(n):
        if fill:
            touched[count] = <index_t>slot
        count += marks[slot] == mark
    return count


cdef inline bint repeats_row(const Product* job, int64_t i, index_t* _i) noexcept nogil:
    """Whether row i of A has the columns of row i - 1, as where a mesh has several unknowns to a node."""
    cdef const index_t* Ap = <index_t*>job.A.indptr
    cdef const index_t* Aj = <index_t*>job.A.cols
    cdef int64_t length = Ap[i + 1] - Ap[i]
    return (
        job.before[i + 1] - job.before[i] == job.before[i] - job.before[i - 1]
        and 0 < length == Ap[i] - Ap[i - 1] and Aj[Ap[i]] == Aj[Ap[i - 1]]
        and memcmp(Aj + Ap[i], Aj + Ap[i - 1], length * sizeof(index_t)) == 0
    )


cdef inline int64_t walk(
    const Product* job, Workspace space, int64_t i, int bits, const bint fill, index_t* _i, number_t* _v
) noexcept nogil:
    """`walk_row` with its method as a constant, so that each gets a loop of its own."""
    if bits:
        return walk_row(job, space, i, bits, HASH, fill, _i, _v)
    if job.before[i + 1] - job.before[i] >= tuning.SCAN_PRODUCTS * job.B.n:
        return walk_row(job, space, i, 0, SCAN, fill, _i, _v)
    if job.local:
        return walk_row(job, space, i, 0, REGULAR, fill, _i, _v)
    return walk_row(job, space, i, 0, LIST, fill, _i, _v)


cdef inline int64_t add_up_row(
    const Product* job, Workspace space, int64_t i, int bits, int64_t listed, index_t* _i, number_t* _v
) noexcept nogil:
    """Fill row i's sums and list. If the list holds row i - 1's columns, `listed` counts them; if not, it is 0."""
    cdef int64_t p
    if bits or not listed or not repeats_row(job, i, _i):
        return walk(job, space, i, bits, True, _i, _v)
    for p in range((<index_t*>job.A.indptr)[i], (<index_t*>job.A.indptr)[i + 1]):
        if not add_row(job, p, (<number_t*>job.A.data)[p], <number_t*>space.sums, _i):
            return -1
    return listed
