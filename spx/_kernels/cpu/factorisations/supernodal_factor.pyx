"""L L^H = P A P^T, by the left-looking supernodal method (Ng and Peyton). Built once for each instruction set.

Each supernode takes its entries of A, subtracts the products of the earlier supernodes that have rows in its columns,
and is factorised as a dense panel. Threads take groups of whole subtrees, and then the supernodes above those in
order, waiting for each source only when they come to it. Updates are made in a fixed order, so no bit of the result
depends on the threads.
"""

cimport numpy as cnp
from libc.stdint cimport int32_t, int64_t
from libc.string cimport memset

from .common cimport BREAKDOWN, INTERRUPTED, NONE, checked, conjugate, interrupted, real_part, value_t, view_rows
from .dense_blas cimport blas_has_room
from .panels cimport Product, factorise_strip, is_large, subtract_by_blas, subtract_directly, wants_blas
from .supernodes cimport Layout, Schedule, Supernode, Supernodes, Update, in_group
from .tuning cimport GROUPS_PER_THREAD, LEAST_TASK, STRIP, UPDATE_ROWS, WIDEST_PANEL
from ..runtime.allocator cimport empty, workspace, zeros
from ..runtime.threads cimport give_way, run, team_size
from ..support.buffers cimport address, type_of
from ..support.types cimport (
    ACQUIRE, CACHE_LINE, DAMAGED, OK, RELAXED, RELEASE, Sparse, Task, atomic_load, atomic_store, ceil_div, complex128_t,
    outside,
)

import numpy as np

from ...groups.factorisations import Breakdown
from ..support.buffers import damage

cnp.import_array()

# The state of a supernode. One whose own pivot failed has FAILED minus the column's place in it.
cdef enum:
    PENDING = 0
    DONE = 1
    ABANDONED = -1
    FAILED = -2


cdef struct Factorisation:
    Sparse A
    const Layout* L
    const Schedule* schedule
    void* values
    int64_t* states
    const int32_t* identity  # 0, 1, 2, ...
    char* scratch
    int64_t spacing, buffer_bytes, stop
    double sign, tolerance, next_look
    bint use_blas


cdef struct Scratch:
    void* buffer
    double* floors     # what each column's pivot must exceed
    int32_t* place_of  # each row of the current supernode
    int32_t* places    # of one update's rows


cdef inline Scratch scratch_of(const Factorisation* job, int thread) noexcept nogil:
    cdef char* buffer = job.scratch + thread * job.spacing
    cdef double* floors = <double*>(buffer + job.buffer_bytes)
    cdef int32_t* place_of = <int32_t*>(floors + WIDEST_PANEL)
    return Scratch(buffer, floors, place_of, place_of + job.L.n)


cdef int assemble(const Factorisation* job, const Supernode* node, Scratch space, value_t* panel) noexcept nogil:
    """Fill a panel from A. Row v of A is the conjugate of its column v."""
    cdef const Layout* L = job.L
    cdef const int32_t* Ap = <int32_t*>job.A.indptr
    cdef const int32_t* Aj = <int32_t*>job.A.cols
    cdef const value_t* Ax = <value_t*>job.A.data
    cdef const int32_t* rows = L.rows + node.rows
    cdef int64_t i, j, p, place, below = node.first - L.nodes[node.first_descendant].first
    cdef value_t* column
    memset(panel, 0, sizeof(value_t) * node.width * node.height)
    for i in range(node.height):
        space.place_of[rows[i]] = <int32_t>i
    for j in range(node.width):
        column = panel + j * node.height
        for p in range(Ap[L.order[node.first + j]], Ap[L.order[node.first + j] + 1]):
            if outside(Aj[p], L.n):
                return DAMAGED
            i = L.position[Aj[p]]
            if i >= node.first + j:
                place = space.place_of[i]
                if not outside(place, node.height) and rows[place] == i:
                    column[place] = conjugate(Ax[p]) * job.sign
                elif Ax[p] != 0:
                    return DAMAGED
        # Rounding in every column below this one in the tree reaches its pivot.
        space.floors[j] = job.tolerance * (below + j + 1) * abs(real_part(column[j]))
    return OK


cdef void subtract(const Factorisation* job, const Product* product, value_t* buffer) noexcept nogil:
    if job.use_blas and is_large(product, buffer):
        subtract_by_blas(product, buffer)
    else:
        subtract_directly(product[0], buffer)


cdef int32_t factorise_panel(
    const Factorisation* job, value_t* corner, int32_t stride, int32_t height, int32_t width, const double* floors
) noexcept nogil:
    """As `factorise_strip` for any width: the left half, its product with the right half, and the right half."""
    if width <= STRIP:
        return factorise_strip(corner, stride, height, width, floors)
    cdef int32_t half = <int32_t>ceil_div(width // 2, STRIP) * STRIP
    cdef int32_t failed = factorise_panel(job, corner, stride, height, half, floors)
    if failed != NONE:
        return failed
    cdef value_t* rest = corner + half * (stride + 1LL)
    cdef Product product = Product(corner + half, rest, job.identity, stride, stride, height - half, width - half, half)
    subtract(job, &product, <value_t*>NULL)
    failed = factorise_panel(job, rest, stride, height - half, width - half, floors + half)
    return NONE if failed == NONE else half + failed


cdef inline bint must_stop(Factorisation* job, int thread) noexcept nogil:
    if interrupted(&job.next_look, thread):
        atomic_store(&job.stop, True, RELAXED)
    return atomic_load(&job.stop, RELAXED)


cdef inline int wait_for(Factorisation* job, int32_t s, int thread) noexcept nogil:
    while atomic_load(job.states + s, ACQUIRE) == PENDING:
        if must_stop(job, thread):
            return INTERRUPTED
        give_way()
    return OK if job.states[s] == DONE else BREAKDOWN


cdef int finish(Factorisation* job, int32_t s, int thread, value_t* values) noexcept nogil:
    cdef const Layout* L = job.L
    cdef const Supernode* node = L.nodes + s
    cdef const Supernode* source
    cdef const int32_t* rows
    cdef Scratch space = scratch_of(job, thread)
    cdef Product product = Product(NULL, values + node.values, space.places, 0, node.height, 0, 0, 0)
    cdef Update update
    cdef int64_t u, i
    cdef int status = assemble(job, node, space, values + node.values)
    if status != OK:
        return status
    for u in range(node.updates, node[1].updates):
        update = L.updates[u]
        source = L.nodes + update.source
        status = wait_for(job, update.source, thread)
        if status != OK:
            return status
        product.source, product.source_height = values + source.values + update.begin, source.height
        product.m, product.n, product.k = source.height - update.begin, update.end - update.begin, source.width
        rows = L.rows + source.rows + update.begin
        for i in range(product.m):
            space.places[i] = space.place_of[rows[i]]
        subtract(job, &product, <value_t*>space.buffer)
        if <int64_t>product.m * product.n * product.k > LEAST_TASK and must_stop(job, thread):
            return INTERRUPTED
    cdef int32_t failed = factorise_panel(job, values + node.values, node.height, node.height, node.width, space.floors)
    atomic_store(job.states + s, DONE if failed == NONE else FAILED - failed, RELEASE)
    return OK if failed == NONE else BREAKDOWN


cdef int finish_part(Factorisation* job, int64_t part, int thread, void* _i, value_t* _v) noexcept nogil:
    """Finish a group, or a run of the top. After a failure, release whoever waits for the rest of it."""
    cdef const Schedule* schedule = job.schedule
    cdef bint is_group = part < schedule.groups
    cdef const int32_t* bounds = schedule.cuts + part if is_group else schedule.runs + part - schedule.groups
    cdef int32_t k, s
    cdef int status = OK
    for k in range(bounds[0], bounds[1]):
        s = k if is_group else schedule.top[k]
        if is_group and not in_group(job.L, schedule, part, s):
            continue
        if status == OK and k % 256 == 255 and must_stop(job, thread):
            status = INTERRUPTED
        if status == OK:
            status = finish(job, s, thread, <value_t*>job.values)
        if status != OK and job.states[s] == PENDING:
            atomic_store(job.states + s, ABANDONED, RELEASE)
    return status


cdef int64_t failed_column(const Factorisation* job) noexcept:
    """The failure that comes first in the schedule. Parts start in order, so timing does not change it."""
    cdef const Schedule* schedule = job.schedule
    cdef int32_t group, k, s
    for group in range(schedule.groups):
        for s in range(schedule.cuts[group], schedule.cuts[group + 1]):
            if job.states[s] <= FAILED and in_group(job.L, schedule, group, s):
                return job.L.nodes[s].first + FAILED - job.states[s]
    for k in range(schedule.top_count):
        s = schedule.top[k]
        if job.states[s] <= FAILED:
            return job.L.nodes[s].first + FAILED - job.states[s]
    return NONE


def factorise(Supernodes layout not None, matrix, double sign, double tolerance, bint serial_blas):
    """The panels of the factor of sign * A, and where it broke down, or None."""
    cdef Factorisation job
    cdef const Layout* L = &layout.layout
    matrix = view_rows(matrix, &job.A)
    if job.A.m != L.n:
        raise ValueError(f"the matrix has {job.A.m} rows, but the one that was analysed had {L.n}")
    job.L, job.schedule, job.sign, job.tolerance = L, &layout.for_factors, sign, tolerance
    job.stop, job.next_look = False, 0
    cdef int threads = <int>min(team_size(1LL << 40), ceil_div(job.schedule.groups, GROUPS_PER_THREAD))
    values, states = empty(layout.size, type_of(matrix[3])), zeros(L.count, cnp.NPY_INT64)
    values[L.nodes[L.count].values:] = 0
    identity = np.arange(L.tallest, dtype=np.int32)
    job.values, job.states, job.identity = address(values), <int64_t*>address(states), <int32_t*>address(identity)
    job.buffer_bytes = min(L.tallest, UPDATE_ROWS) * min(L.tallest, WIDEST_PANEL) * job.A.size
    job.spacing = job.buffer_bytes + WIDEST_PANEL * sizeof(double) + (<int64_t>L.n + L.tallest) * sizeof(int32_t)
    job.spacing = ceil_div(job.spacing, CACHE_LINE) * CACHE_LINE
    _scratch = workspace(threads * job.spacing, &job.scratch)
    job.use_blas = wants_blas(job.A.size) and layout.operations > LEAST_TASK and blas_has_room(threads)
    if job.use_blas and not serial_blas:
        threads = 1
    cdef Task task = <Task>finish_part[double] if job.A.size == sizeof(double) else <Task>finish_part[complex128_t]
    cdef int status = checked(run(task, &job, job.schedule.groups + job.schedule.run_count, threads))
    cdef int64_t column = NONE if status == OK else failed_column(&job)
    if status != OK and column == NONE:
        if ((matrix[2] < 0) | (matrix[2] >= L.n)).any():
            raise damage(matrix)
        raise ValueError("the matrix has a nonzero outside the pattern that was analysed")
    if column == NONE:
        return values, None
    cdef const Supernode* node = L.nodes + L.owner[column]
    pivot = values[node.values + (column - node.first) * (node.height + 1)].real
    return values, Breakdown(column, pivot, column - L.nodes[node.first_descendant].first)
