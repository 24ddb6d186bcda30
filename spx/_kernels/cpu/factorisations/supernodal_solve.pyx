"""x = P^T inv(L^H) inv(L) P b, for a factor in panels.

inv(L^H) y is the conjugate of inv(L^T) conj(y), so the sweeps themselves never conjugate.
"""

cimport numpy as cnp
from libc.stdint cimport int32_t, int64_t
from libc.string cimport memcpy

from .common cimport INTERRUPTED, checked, conjugate, interrupted, real_part, value_t
from .dense_blas cimport blas_has_room, divide_by_lower, gemm
from .supernodes cimport Layout, Schedule, Supernode, Supernodes, in_group, panels_of
from .tuning cimport LEAST_BLOCK_GEMM, MOST_SIDES
from ..runtime.allocator cimport empty, new_array
from ..runtime.threads cimport run, team_size
from ..support.buffers cimport address, plain
from ..support.types cimport OK, Task, ceil_div, complex128_t, share

cnp.import_array()

cdef struct Solve:
    const Layout* L
    const Schedule* schedule
    const void* values
    const void* b
    void* x
    void* work
    int64_t sides, parts, spacing
    double sign, next_look
    bint use_blas


# One right side. A panel is taken a few columns at a time, so that each row's index is followed once for all of them.

cdef inline void forward_columns(
    const value_t* corner, int64_t stride, const int32_t* rows, int64_t height, value_t* y, int width
) noexcept nogil:
    cdef value_t[8] known
    cdef value_t total
    cdef int64_t i, j, k
    for j in range(width):
        total = y[rows[0] + j]
        for k in range(j):
            total -= corner[j + k * stride] * known[k]
        y[rows[0] + j] = known[j] = total * (1 / real_part(corner[j + j * stride]))
    for i in range(width, height):
        total = corner[i] * known[0]
        for k in range(1, width):
            total += corner[i + k * stride] * known[k]
        y[rows[i]] -= total


cdef inline void backward_columns(
    const value_t* corner, int64_t stride, const int32_t* rows, int64_t height, value_t* y, int width
) noexcept nogil:
    cdef value_t[8] totals
    cdef value_t known
    cdef int64_t i, j, k
    for j in range(width):
        totals[j] = conjugate(y[rows[0] + j])
    for i in range(height - 1, width - 1, -1):
        known = y[rows[i]]
        for j in range(width):
            totals[j] -= corner[i + j * stride] * known
    for j in range(width - 1, -1, -1):
        y[rows[0] + j] = known = totals[j] * (1 / real_part(corner[j + j * stride]))
        for k in range(j):
            totals[k] -= corner[j + k * stride] * known


cdef inline void sweep_columns(
    const Solve* job, const Supernode* node, int64_t j, value_t* y, int width, bint forward
) noexcept nogil:
    cdef const value_t* corner = <value_t*>job.values + node.values + j * (node.height + 1)
    if forward:
        forward_columns(corner, node.height, job.L.rows + node.rows + j, node.height - j, y, width)
    else:
        backward_columns(corner, node.height, job.L.rows + node.rows + j, node.height - j, y, width)


cdef void forward_panel(const Solve* job, const Supernode* node, value_t* y) noexcept nogil:
    cdef int64_t j
    for j in range(node.width >> 3):
        sweep_columns(job, node, 8 * j, y, 8, True)
    if node.width & 4:
        sweep_columns(job, node, node.width & ~7, y, 4, True)
    if node.width & 2:
        sweep_columns(job, node, node.width & ~3, y, 2, True)
    if node.width & 1:
        sweep_columns(job, node, node.width & ~1, y, 1, True)


cdef void backward_panel(const Solve* job, const Supernode* node, value_t* y) noexcept nogil:
    """Finish a supernode's unknowns, and write them to x."""
    cdef int64_t j
    if node.width & 1:
        sweep_columns(job, node, node.width & ~1, y, 1, False)
    if node.width & 2:
        sweep_columns(job, node, node.width & ~3, y, 2, False)
    if node.width & 4:
        sweep_columns(job, node, node.width & ~7, y, 4, False)
    for j in range((node.width >> 3) - 1, -1, -1):
        sweep_columns(job, node, 8 * j, y, 8, False)
    for j in range(node.first, node.first + node.width):
        (<value_t*>job.x)[job.L.order[j] * job.sides] = conjugate(y[j]) * job.sign


cdef int forward_group(Solve* job, int64_t group, int thread, void* _i, value_t* _v) noexcept nogil:
    """Sweep a group in a vector of its own, whose places for the top collect what the group subtracts there."""
    cdef const Layout* L = job.L
    cdef const Schedule* schedule = job.schedule
    cdef value_t* y = <value_t*>job.work + group * L.n
    cdef int32_t j, k, s
    for k in range(schedule.top_count):
        for j in range(L.nodes[schedule.top[k]].first, L.nodes[schedule.top[k] + 1].first):
            y[j] = 0
    for j in range(L.nodes[schedule.cuts[group]].first, L.nodes[schedule.cuts[group + 1]].first):
        y[j] = (<value_t*>job.b)[L.order[j] * job.sides]
    for s in range(schedule.cuts[group], schedule.cuts[group + 1]):
        if in_group(L, schedule, group, s):
            forward_panel(job, L.nodes + s, y)
    return OK


cdef int sweep_top(Solve* job, int64_t part, int thread, void* _i, value_t* _v) noexcept nogil:
    """Add up the groups' vectors at the top, sweep that both ways, and hand the unknowns back to each group."""
    cdef const Layout* L = job.L
    cdef const Schedule* schedule = job.schedule
    cdef value_t* y = <value_t*>job.work
    cdef const Supernode* node
    cdef int64_t group, j, k
    for k in range(schedule.top_count):
        node = L.nodes + schedule.top[k]
        for group in range(1, schedule.groups):
            for j in range(node.first, node.first + node.width):
                y[j] += y[group * L.n + j]
        forward_panel(job, node, y)
    for k in range(schedule.top_count - 1, -1, -1):
        node = L.nodes + schedule.top[k]
        backward_panel(job, node, y)
        for group in range(1, schedule.groups):
            memcpy(y + group * L.n + node.first, y + node.first, node.width * sizeof(value_t))
    return OK


cdef int backward_group(Solve* job, int64_t group, int thread, void* _i, value_t* _v) noexcept nogil:
    cdef int32_t s
    for s in range(job.schedule.cuts[group + 1] - 1, job.schedule.cuts[group] - 1, -1):
        if in_group(job.L, job.schedule, group, s):
            backward_panel(job, job.L.nodes + s, <value_t*>job.work + group * job.L.n)
    return OK


cdef int solve_each(Solve* job, value_t* _v) except -1:
    cdef int groups = job.schedule.groups, threads = min(groups, team_size(1LL << 40))
    cdef int64_t _
    work = empty(groups * sizeof(value_t) * job.L.n, cnp.NPY_UINT8)
    job.work = address(work)
    for _ in range(job.sides):
        run(<Task>forward_group[value_t], job, groups, threads)
        run(<Task>sweep_top[value_t], job, 1, 1)
        run(<Task>backward_group[value_t], job, groups, threads)
        job.b, job.x = <value_t*>job.b + 1, <value_t*>job.x + 1
    return 0


# Many right sides. Y holds r of them by rows, which BLAS sees as their transpose.

cdef inline void subtract_row(value_t* target, value_t factor, const value_t* source, int64_t r) noexcept nogil:
    cdef int64_t c
    for c in range(r):
        target[c] -= factor * source[c]


cdef inline void divide_row(value_t* row, value_t pivot, int64_t r) noexcept nogil:
    cdef double inverse = 1 / real_part(pivot)
    cdef int64_t c
    for c in range(r):
        row[c] *= inverse


cdef inline bint by_blas(const Solve* job, const Supernode* node, int64_t r) noexcept nogil:
    return job.use_blas and node.width > 1 and r * node.width * node.height >= LEAST_BLOCK_GEMM


cdef void forward_block(const Solve* job, const Supernode* node, value_t* Y, int64_t r, value_t* below) noexcept nogil:
    cdef const value_t* panel = <value_t*>job.values + node.values
    cdef const int32_t* rows = job.L.rows + node.rows
    cdef value_t* own = Y + node.first * r
    cdef int64_t c, i, j, width = node.width, height = node.height
    if not by_blas(job, node, r):
        for j in range(width):
            divide_row(own + j * r, panel[j + j * height], r)
            for i in range(j + 1, height):
                subtract_row(Y + rows[i] * r, panel[i + j * height], own + j * r, r)
        return
    divide_by_lower("T", r, width, panel, height, own, r)
    gemm("NT", r, height - width, width, 1, own, r, panel + width, height, 0, below, r)
    for i in range(width, height):
        for c in range(r):
            Y[rows[i] * r + c] -= below[(i - width) * r + c]


cdef void backward_block(const Solve* job, const Supernode* node, value_t* Y, int64_t r, value_t* below) noexcept nogil:
    cdef const value_t* panel = <value_t*>job.values + node.values
    cdef const int32_t* rows = job.L.rows + node.rows
    cdef value_t* own = Y + node.first * r
    cdef int64_t i, j, width = node.width, height = node.height
    for i in range(width * r):
        own[i] = conjugate(own[i])
    if not by_blas(job, node, r):
        for j in range(width - 1, -1, -1):
            for i in range(j + 1, height):
                subtract_row(own + j * r, panel[i + j * height], Y + rows[i] * r, r)
            divide_row(own + j * r, panel[j + j * height], r)
        return
    for i in range(width, height):
        memcpy(below + (i - width) * r, Y + rows[i] * r, r * sizeof(value_t))
    gemm("NN", r, width, height - width, -1, below, r, panel + width, height, 1, own, r)
    divide_by_lower("N", r, width, panel, height, own, r)


cdef int solve_block(Solve* job, int64_t part, int thread, void* _i, value_t* _v) noexcept nogil:
    cdef const Layout* L = job.L
    cdef int64_t c, j, first = share(job.sides, part, job.parts), r = share(job.sides, part + 1, job.parts) - first
    cdef value_t* Y = <value_t*>job.work + thread * job.spacing
    cdef int32_t s
    for j in range(L.n):
        memcpy(Y + j * r, <value_t*>job.b + L.order[j] * job.sides + first, r * sizeof(value_t))
    for s in range(2 * L.count):
        if s < L.count:
            forward_block(job, L.nodes + s, Y, r, Y + L.n * r)
        else:
            backward_block(job, L.nodes + 2 * L.count - 1 - s, Y, r, Y + L.n * r)
        if s % 64 == 0 and interrupted(&job.next_look, thread):
            return INTERRUPTED
    for j in range(L.n):
        for c in range(r):
            (<value_t*>job.x)[L.order[j] * job.sides + first + c] = conjugate(Y[j * r + c]) * job.sign
    return OK


cdef int solve_blocks(Solve* job, bint serial_blas, value_t* _v) except -1:
    cdef int threads = <int>min(team_size(job.L.nodes[job.L.count].values * job.sides // 8), job.sides)
    job.parts = ceil_div(job.sides, threads * MOST_SIDES) * threads
    job.spacing = (<int64_t>job.L.n + job.L.tallest) * ceil_div(job.sides, job.parts)
    threads = threads if serial_blas else 1
    work = empty(threads * job.spacing * sizeof(value_t), cnp.NPY_UINT8)
    job.work, job.use_blas = address(work), blas_has_room(threads)
    return checked(run(<Task>solve_block[value_t], job, job.parts, threads))


cdef tuple open_solve(Solve* job, Supernodes layout, cnp.ndarray values, B, double sign):
    """Returns the result, unfilled, and the buffer of the right side, which must be kept."""
    cdef cnp.ndarray b = plain(B, values.dtype)
    if b.ndim != 2 or b.shape[0] != layout.layout.n:
        raise ValueError(f"the right side must have {layout.layout.n} rows")
    x = new_array((b.shape[0], b.shape[1]), values.dtype)
    job.L, job.schedule, job.values = &layout.layout, &layout.for_solves, panels_of(layout, values)
    job.b, job.x, job.sides, job.sign, job.next_look = address(b), address(x), b.shape[1], sign, 0
    return x, b


def substitute(Supernodes layout not None, cnp.ndarray values not None, B, double sign):
    cdef Solve job
    x, _b = open_solve(&job, layout, values, B, sign)
    if values.itemsize == sizeof(double):
        solve_each(&job, <double*>NULL)
    else:
        solve_each(&job, <complex128_t*>NULL)
    return x


def substitute_blocks(Supernodes layout not None, cnp.ndarray values not None, B, double sign, bint serial_blas):
    cdef Solve job
    x, _b = open_solve(&job, layout, values, B, sign)
    if job.sides > 0 and values.itemsize == sizeof(double):
        solve_blocks(&job, serial_blas, <double*>NULL)
    elif job.sides > 0:
        solve_blocks(&job, serial_blas, <complex128_t*>NULL)
    return x
