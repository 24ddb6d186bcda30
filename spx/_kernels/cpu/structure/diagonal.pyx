"""One diagonal of a matrix, as a dense array."""

cimport numpy as cnp
from libc.stdint cimport int64_t, uint16_t

from ..runtime.allocator cimport zeros
from ..runtime.threads cimport part_count, run, team_size
from ..support.buffers cimport address, type_of, view
from ..support.entry_iterator cimport BLOCK, ROWS, VALUES, Block, next_block, open_entries
from ..support.types cimport DAMAGED, OK, Sparse, Table, Task, first_row, index_t, number_t, outside, row_start

from ..support import tables
from ..support.buffers import damage

cnp.import_array()


cdef struct Diagonal:
    Sparse A
    int64_t k, count, parts
    void* out


cdef int64_t find_on_diagonal(const Block* block, int64_t k, uint16_t* found, index_t* _i) noexcept nogil:
    """List the block's entries with j - i = k, with no branch. Returns how many, or -1 if an index is out of range."""
    cdef const index_t* Ai = <index_t*>block.rows
    cdef const index_t* Aj = <index_t*>block.cols
    cdef index_t signs = 0, last_row = <index_t>(block.A.m - 1), last = <index_t>(block.A.n - 1)
    cdef unsigned char matches[BLOCK]
    cdef int64_t p, count = 0, size = block.size
    for p in range(size):
        signs |= Ai[p] | (last_row - Ai[p]) | Aj[p] | (last - Aj[p])
        matches[p] = Aj[p] - Ai[p] == <index_t>k
    for p in range(size):
        found[count] = <uint16_t>p
        count += matches[p]
    return count if signs >= 0 else -1


cdef int diagonal_part(Diagonal* job, int64_t part, int thread, index_t* _i, number_t* _v) noexcept nogil:
    """out[min(i, j)] += Ax[p], for each entry with j - i = k. A part has whole rows, or all of a coordinate form."""
    cdef const Sparse* A = &job.A
    cdef uint16_t found[BLOCK]
    cdef Block block
    cdef int64_t hit, hits, place, start = 0, stop = A.nnz
    if A.indptr != NULL:
        start, stop = row_start(A, first_row(A, part, job.parts)), row_start(A, first_row(A, part + 1, job.parts))
    open_entries(&block, A, start, stop, ROWS | VALUES)
    while next_block(&block):
        hits = find_on_diagonal(&block, job.k, found, _i)
        if hits < 0:
            return DAMAGED
        for hit in range(hits):
            place = (<index_t*>(block.rows if job.k >= 0 else block.cols))[found[hit]]
            if outside(place, job.count):
                return DAMAGED
            (<number_t*>job.out)[place] += (<number_t*>block.values)[found[hit]]
    return OK


cdef Table DIAGONAL_PART


def _register(int slot, index_t _i, number_t _v):
    DIAGONAL_PART[slot] = <Task>diagonal_part[index_t, number_t]


tables.fill(_register, tables.NUMBERS)


def diagonal(matrix, int64_t k):
    """A[i, i + k] for each i at which that lies within A, where -m <= k <= n."""
    cdef Diagonal job
    matrix = view(matrix, &job.A)
    job.k, job.count = k, min(job.A.m + min(k, 0), job.A.n - max(k, 0))
    out = zeros(job.count, type_of(matrix[3]))
    cdef int threads = 1 if job.A.indptr == NULL else team_size(job.A.nnz // 2 + job.A.m)
    job.out, job.parts = address(out), part_count(threads)
    if run(DIAGONAL_PART[job.A.slot], &job, job.parts, threads):
        raise damage(matrix)
    return out
