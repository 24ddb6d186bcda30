"""Sharing out a job that writes to one place per column, with no atomics and a fixed order.

While the output is small, each part takes a run of entries and a private copy of the output.
Otherwise each part owns a band of columns, and skips the blocks that have no entry in it.
"""

cimport numpy as cnp
from libc.stdint cimport int32_t, int64_t

from . cimport tuning
from .entry_iterator cimport BLOCK, Block, Zone, open_entries
from .buffers cimport address
from .types cimport DAMAGED, OK, Sparse, Task, ceil_div, index_at, index_t, last_row_within, row_start, share
from ..runtime.allocator cimport empty
from ..runtime.threads cimport part_count, run, scratch_limit

import numpy as np

from .buffers import damage

cnp.import_array()


cdef struct Survey:
    const Sparse* A
    Zone* zones
    int64_t count, parts


cdef int survey(Survey* job, int64_t part, int thread, index_t* _i, void* _v) noexcept nogil:
    """zones[z] = the least and the greatest column in block z."""
    cdef const index_t* Aj = <index_t*>job.A.cols
    cdef int64_t z, p
    cdef index_t least, greatest
    for z in range(share(job.count, part, job.parts), share(job.count, part + 1, job.parts)):
        least = greatest = Aj[z * BLOCK]
        for p in range(z * BLOCK, min((z + 1) * BLOCK, job.A.nnz)):
            least, greatest = min(least, Aj[p]), max(greatest, Aj[p])
        if least < 0 or greatest >= job.A.n:
            return DAMAGED
        job.zones[z] = Zone(least, greatest)
    return OK


cdef cnp.ndarray equal_load_edges(const Sparse* A, int64_t bands):
    cdef int64_t k, count = min(A.nnz, tuning.SAMPLES_PER_BAND * bands)
    cdef cnp.ndarray sample = empty(count, cnp.NPY_INT64), edges = empty(bands + 1, cnp.NPY_INT64)
    cdef int64_t* columns = <int64_t*>address(sample)
    cdef int64_t* edge = <int64_t*>address(edges)
    for k in range(count):
        # The jitter keeps rows of one length from being sampled at one place.
        columns[k] = index_at(A.cols, A.wide, share(A.nnz, k, count) + k * 7919 % (A.nnz // count))
    sample.sort()
    edge[0], edge[bands] = 0, A.n
    for k in range(1, bands):
        edge[k] = columns[share(count - 1, k, bands)]
    return edges


cdef cnp.ndarray equal_width_edges(const Survey* job, int64_t width, int threads):
    """Bands of `width` columns, widened until rereading the blocks that span several is cheap."""
    cdef const Sparse* A = job.A
    cdef int64_t z
    cdef double spans = 0, bands
    for z in range(job.count):
        spans += job.zones[z].greatest - job.zones[z].least
    while width * threads < A.n:
        bands = <double>A.n / width
        if BLOCK * spans / width + bands * job.count <= threads * (A.nnz + 2.0 * A.n):
            break
        width *= 2
    return np.append(np.arange(0, A.n, min(width, ceil_div(A.n, threads)), dtype=np.int64), A.n)


cdef inline double columns_apart(const Sparse* A, int64_t p, int64_t q) noexcept:
    return abs(<double>index_at(A.cols, A.wide, q) - index_at(A.cols, A.wide, p))


cdef bint is_local(const Sparse* A) noexcept:
    """Whether, at a few places, a row or a block of coordinates begins near the one before, whose reads are cached."""
    cdef int64_t k, i, p, q, near = 0, probes = tuning.LOCALITY_PROBES
    if A.indptr != NULL and A.m > probes and A.nnz:
        for k in range(probes):
            i = last_row_within(A, share(A.nnz - 1, k, probes), 0)  # not an empty one, which begins where the next does
            p, q = row_start(A, i), row_start(A, min(i + 1, A.m))
            if 0 <= p < q < A.nnz:
                near += columns_apart(A, p, q) < <int>tuning.NEAR_COLUMNS
    elif A.indptr == NULL and A.nnz > probes * BLOCK:
        for k in range(probes):
            p = share(A.nnz - BLOCK, k, probes)
            near += columns_apart(A, p, p + BLOCK) < A.n // tuning.NEAR_SHARE
    return near >= tuning.LOCAL_PROBES


cdef int64_t affordable_copies(const Sparse* A, int64_t column_bytes) noexcept:
    """How many copies of the output are worth clearing and adding up; 0 if it is too large."""
    if A.n > scratch_limit() // max(column_bytes, 1):
        return 0
    return 1 + A.nnz // max(tuning.ENTRIES_PER_COPY * A.n, 1)


cdef int light_team(const Sparse* A, int threads, int64_t copies) noexcept:
    """The threads for a job with little work for each entry, which can afford `copies` of its output.

    Unless rows keep to nearby columns, each band reads every entry, which takes longer than a few copies do.
    """
    return threads if copies == 0 or threads == 1 or is_local(A) else <int>min(threads, copies)


cdef object plan_tiles(Tiling* tiling, const Sparse* A, matrix, int threads, int64_t copies, int64_t width=0):
    """Plan for a job that can afford `copies` of its output. Keep the result while it runs.

    A job that needs scratch for each column of a band gives the `width` it would like.
    """
    tiling[0] = Tiling(A, threads, 1, NULL, NULL, A.n)
    if 2 * copies > threads or (threads == 1 and width == 0):
        tiling.parts = tiling.threads = max(min(copies, threads), 1)
        return None
    cdef int64_t count = ceil_div(A.nnz, BLOCK)
    zones = empty(2 * count + 1, cnp.NPY_INT64)
    cdef Survey job = Survey(A, <Zone*>address(zones), count, part_count(threads))
    if run(<Task>survey[int64_t] if A.wide else <Task>survey[int32_t], &job, job.parts, threads):
        raise damage(matrix)
    if A.n == 0 or (A.nnz == 0 and width == 0):
        return None
    edges = equal_width_edges(&job, width, threads) if width else equal_load_edges(A, threads)
    tiling.zones, tiling.edges, tiling.parts = job.zones, <int64_t*>address(edges), len(edges) - 1
    tiling.widest = tiling.edges[1] if width else A.n
    return zones, edges


cdef void refine(Tiling* tiling, int64_t copy_bytes) noexcept:
    """Where copies cost next to nothing, have several a thread, so that a late thread takes fewer."""
    cdef int64_t cheap = min(
        scratch_limit() // tuning.TINY_COPY_SHARE, tiling.A.nnz // tuning.TINY_COPY_ENTRIES // tiling.threads
    )
    if tiling.zones == NULL and tiling.threads > 1 and copy_bytes <= cheap:
        tiling.parts *= tuning.TINY_COPIES


cdef void open_tile(Block* block, const Tiling* tiling, int64_t part, int wanted) noexcept nogil:
    cdef int64_t nnz = tiling.A.nnz
    if tiling.zones == NULL:
        open_entries(block, tiling.A, share(nnz, part, tiling.parts), share(nnz, part + 1, tiling.parts), wanted)
    else:
        open_entries(block, tiling.A, 0, nnz, wanted)
        block.zones, block.low, block.high = tiling.zones, tiling.edges[part], tiling.edges[part + 1]
