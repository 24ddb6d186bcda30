"""All shortest paths of a dense graph: for each pivot k in turn, D[i, j] = min(D[i, j], D[i, k] + D[k, j]).

Pivots are taken a panel at a time, so that D passes through the cache once for each panel. The panel holds each
pivot's row as it stands at that pivot's turn. Every sum and comparison is thus the plain method's, ties included.
"""

from libc.math cimport INFINITY
from libc.stdint cimport int32_t, int64_t
from libc.string cimport memcpy, memset

from ..runtime.allocator cimport workspace
from ..runtime.threads cimport part_count, team_size
from ..support.buffers cimport address
from ..support.simd cimport VECTOR_BYTES
from ..support.types cimport OK, ceil_div, prefetch, share
from .graph cimport NO_ANSWER, NO_NODE, STOPPED, Task, Worker, interrupted, padded, run_parts

cdef enum:
    PANEL = 32
    STRIP = 32  # columns whose distances stay in registers over a panel


cdef struct Row:
    double* distances
    int32_t* predecessors  # or NULL


cdef struct Job:
    Row matrix, panel
    int64_t n, stride  # the panel's rows are `stride` apart
    int64_t first, size  # pivots


cdef inline Row row_at(Row rows, int64_t offset) noexcept nogil:
    rows.distances += offset
    if rows.predecessors != NULL:
        rows.predecessors += offset
    return rows


cdef inline void relax(Row row, double leg, Row pivot, int64_t count) noexcept nogil:
    cdef int64_t j
    cdef double through, direct
    cdef int32_t better, earlier
    for j in range(count):
        through, direct = leg + pivot.distances[j], row.distances[j]
        row.distances[j] = through if through < direct else direct
        if row.predecessors != NULL:
            better, earlier = pivot.predecessors[j], row.predecessors[j]
            row.predecessors[j] = better if through < direct else earlier


cdef inline void relax_strip(
    Row row, const double* legs, const int64_t* offsets, int64_t count, Row panel
) noexcept nogil:
    cdef double strip[STRIP]
    cdef int64_t k
    memcpy(strip, row.distances, sizeof(strip))
    for k in range(count):
        prefetch(panel.distances + offsets[k] + STRIP)  # this also keeps GCC from fusing turns into slow gathers
        relax(Row(&strip[0], NULL), legs[k], Row(panel.distances + offsets[k], NULL), STRIP)
    memcpy(row.distances, strip, sizeof(strip))


cdef void relax_row(const Job* job, Row row, int64_t pivots) noexcept nogil:
    """Take a row through the panel's first pivots."""
    cdef double to_pivots[PANEL]
    cdef double legs[PANEL]  # the distance to each pivot that the row reaches, at that pivot's turn
    cdef int64_t offsets[PANEL]
    cdef int64_t j, k, count = 0
    cdef Row pivot
    memset(to_pivots, 0, sizeof(to_pivots))
    memcpy(to_pivots, row.distances + job.first, pivots * sizeof(double))
    for k in range(pivots):
        if to_pivots[k] < INFINITY:
            legs[count], offsets[count] = to_pivots[k], k * job.stride
            pivot = Row(job.panel.distances + offsets[count] + job.first, NULL)
            relax(Row(&to_pivots[0], NULL), legs[count], pivot, PANEL)
            count += 1
    if row.predecessors != NULL or job.n < STRIP:
        for k in range(count):
            relax(row, legs[k], row_at(job.panel, offsets[k]), job.n)
        return
    for k in range(ceil_div(job.n, STRIP) if count else 0):
        j = min(k * STRIP, job.n - STRIP)  # the last strip may overlap the one before, which does no harm
        relax_strip(row_at(row, j), legs, offsets, count, row_at(job.panel, j))


cdef int fill_panel(const void* Ap, const void* Aj, Job* job, Worker* worker) noexcept nogil:
    cdef int64_t k
    cdef Row source, pivot
    for k in range(job.size):
        source, pivot = row_at(job.matrix, (job.first + k) * job.n), row_at(job.panel, k * job.stride)
        memcpy(pivot.distances, source.distances, job.n * sizeof(double))
        if pivot.predecessors != NULL:
            memcpy(pivot.predecessors, source.predecessors, job.n * sizeof(int32_t))
        relax_row(job, pivot, k)
        if pivot.distances[job.first + k] < 0:  # every cycle shows here, at its greatest node
            return NO_ANSWER
    return OK


cdef int relax_rows(const void* Ap, const void* Aj, Job* job, Worker* worker) noexcept nogil:
    cdef int64_t i
    for i in range(share(job.n, worker.part, worker.parts), share(job.n, worker.part + 1, worker.parts)):
        relax_row(job, row_at(job.matrix, i * job.n), job.size)
        if interrupted(worker, job.n):
            return STOPPED
    return OK


cdef int start_rows(const void* Ap, const void* Aj, Job* job, Worker* worker) noexcept nogil:
    cdef int64_t i, j, n = job.n
    cdef Row row
    for i in range(n):
        row = row_at(job.matrix, i * n)
        row.distances[i] = row.distances[i] if row.distances[i] < 0 else 0
        if row.predecessors != NULL:
            for j in range(n):
                row.predecessors[j] = <int32_t>i if row.distances[j] < INFINITY else NO_NODE
            row.predecessors[i] = NO_NODE
        if interrupted(worker, n):
            return STOPPED
    return OK


def close_paths(distances, predecessors):
    cdef Job job
    cdef int64_t k
    job.n = len(distances)
    job.stride = padded(job.n + PANEL) + 8  # no power of two, at which the rows would share cache sets
    job.matrix, job.panel = Row(<double*>address(distances), NULL), Row(NULL, NULL)
    _panel = workspace(PANEL * job.stride * sizeof(double), &job.panel.distances)
    memset(job.panel.distances, 0, PANEL * job.stride * sizeof(double))
    if predecessors is not None:
        job.matrix.predecessors = <int32_t*>address(predecessors)
        _panel_predecessors = workspace(PANEL * job.stride * sizeof(int32_t), &job.panel.predecessors)
    cdef int threads = team_size(job.n * job.n * PANEL // VECTOR_BYTES)
    run_parts(<Task>start_rows, NULL, &job, 1, 1)
    for k in range(ceil_div(job.n, PANEL)):
        job.first, job.size = k * PANEL, min(PANEL, job.n - k * PANEL)
        if run_parts(<Task>fill_panel, NULL, &job, 1, 1) == NO_ANSWER:
            return False
        run_parts(<Task>relax_rows, NULL, &job, part_count(threads), threads)
    return True
