"""Symmetric Gauss-Seidel smoothing. Each thread sweeps a block of rows, and sees the other blocks' old values.

The rows are scaled and split as I + L + U + N, where the triangles L and U lie within blocks and N is the rest. After
a sweep has solved (I + L) x = g, the product L x is g - x, so the right side of the sweep back, b - L x - N x, costs
only N x (Eisenstat). A smoothing step before and one after a coarse correction thus read the matrix three times in all.
"""

cimport numpy as cnp
from libc.stdint cimport int32_t, int64_t

from .common cimport magnitude, value_t, view_rows
from ..runtime.allocator cimport empty, new_array, zeros
from ..runtime.threads cimport run, team_size
from ..support.buffers cimport address, plain, type_of
from ..support.types cimport DAMAGED, OK, Sparse, Task, complex128_t, first_row, outside

import numpy as np

from ..support.buffers import damage

cnp.import_array()

cdef enum:
    LOWER = 0
    UPPER = 1
    REST = 2
    REST_ROWS = 3
    KINDS = 4

# The steps of a smoothing.
cdef enum:
    FIRST = 0      # forward, from x = 0
    BACK = 1
    RESIDUAL = 2
    CORRECTED = 3  # forward, where x holds a change to what the last sweep left
    LAST = 4       # back, leaving g as it is
    COUPLE = 5     # g -= N x


cdef struct Rows:
    int32_t* starts
    int32_t* cols
    void* values
    void* nearest  # of a triangle, the entries beside the diagonal: a sweep keeps the last unknown in a register


cdef struct Splitting:
    Rows[3] parts
    int32_t* rest_rows  # those in which N has entries
    void* diagonal
    int64_t* blocks     # the first row of each
    int64_t* offsets    # for each block and kind, where its entries begin


cdef struct Setup:
    Sparse A
    Splitting* S
    const double* floors


cdef struct Sweep:
    const Splitting* S
    int step
    void* given  # the right side, or room for the residual
    void* b      # the scaled right side
    void* g
    void* x


cdef int count_block(Setup* job, int64_t block, int thread, void* _i, value_t* _v) noexcept nogil:
    """Choose the diagonal, and count the entries of each kind.

    Where a row's entries in other blocks are large, the diagonal is raised so that the sweeps still converge (Baker,
    Falgout, Kolev and Yang), and N makes up the difference.
    """
    cdef const int32_t* Ap = <int32_t*>job.A.indptr
    cdef const int32_t* Aj = <int32_t*>job.A.cols
    cdef const value_t* Ax = <value_t*>job.A.data
    cdef int64_t i, j, p, rest, begin = job.S.blocks[block], end = job.S.blocks[block + 1]
    cdef int64_t lower = 0, upper = 0, all_rest = 0, rest_rows = 0
    cdef value_t diagonal
    cdef double beyond
    for i in range(begin, end):
        diagonal, beyond, rest = 0, 0, 0
        for p in range(Ap[i], Ap[i + 1]):
            j = Aj[p]
            if outside(j, job.A.n):
                return DAMAGED
            lower, upper = lower + ((begin <= j) & (j < i - 1)), upper + ((i + 1 < j) & (j < end))
            rest += (j < begin) | (j >= end)
            beyond += magnitude(Ax[p]) * ((j < begin) | (j >= end))
            diagonal += Ax[p] * <double>(j == i)
        if magnitude(diagonal) > job.floors[i]:
            diagonal *= max(1, 0.5 + 2 * beyond / (3 * magnitude(diagonal)))
        else:
            diagonal = 0
        (<value_t*>job.S.diagonal)[i] = diagonal
        all_rest, rest_rows = all_rest + rest + (rest > 0), rest_rows + (rest > 0)
    cdef int64_t* counts = job.S.offsets + KINDS * (block + 1)
    counts[LOWER], counts[UPPER], counts[REST], counts[REST_ROWS] = lower, upper, all_rest, rest_rows
    return OK


cdef inline value_t reciprocal(value_t x) noexcept nogil:
    cdef value_t one = 1
    return one / x if x != 0 else x


cdef int fill_block(Setup* job, int64_t block, int thread, void* _i, value_t* _v) noexcept nogil:
    cdef const int32_t* Ap = <int32_t*>job.A.indptr
    cdef const int32_t* Aj = <int32_t*>job.A.cols
    cdef const value_t* Ax = <value_t*>job.A.data
    cdef Rows* parts = job.S.parts
    cdef int64_t i, j, p, kind, rest_begin, begin = job.S.blocks[block], end = job.S.blocks[block + 1]
    cdef int64_t[KINDS] ends
    cdef value_t[3] band
    cdef value_t scale
    for kind in range(KINDS):
        ends[kind] = job.S.offsets[KINDS * block + kind]
    for i in range(begin, end):
        scale, rest_begin = reciprocal((<value_t*>job.S.diagonal)[i]), ends[REST]
        band[0] = band[1] = band[2] = 0
        for p in range(Ap[i], Ap[i + 1]):
            j = Aj[p]
            kind = (j > i) + ((j < begin) | (j >= end)) * (REST - (j > i))
            if not outside(j - i + 1, 3) and kind != REST:
                band[j - i + 1] += scale * Ax[p]
            elif ends[kind] < job.S.offsets[KINDS * (block + 1) + kind] and not outside(j, job.A.n):
                parts[kind].cols[ends[kind]], (<value_t*>parts[kind].values)[ends[kind]] = <int32_t>j, scale * Ax[p]
                ends[kind] += 1
            else:
                return DAMAGED
        for kind in range(REST):
            parts[kind].starts[i + 1], (<value_t*>parts[kind].nearest)[i] = <int32_t>ends[kind], band[2 * kind]
        if ends[REST] > rest_begin:
            parts[REST].cols[ends[REST]], (<value_t*>parts[REST].values)[ends[REST]] = <int32_t>i, band[1] - 1
            ends[REST] += 1
            job.S.rest_rows[ends[REST_ROWS]], parts[REST].starts[ends[REST_ROWS] + 1] = <int32_t>i, <int32_t>ends[REST]
            ends[REST_ROWS] += 1
    return OK


cdef inline value_t row_product(Rows T, int64_t row, const value_t* x) noexcept nogil:
    cdef value_t total = 0
    cdef int64_t p
    for p in range(T.starts[row], T.starts[row + 1]):
        total += (<value_t*>T.values)[p] * x[T.cols[p]]
    return total


cdef inline void sweep(const Sweep* job, int64_t begin, int64_t end, int step, value_t* x) noexcept nogil:
    cdef bint forward = step == FIRST or step == CORRECTED
    cdef Rows T = job.S.parts[LOWER if forward else UPPER], U = job.S.parts[UPPER]
    cdef const value_t* diagonal = <value_t*>job.S.diagonal
    cdef const value_t* given = <value_t*>job.given
    cdef value_t* b = <value_t*>job.b
    cdef value_t* g = <value_t*>job.g
    cdef value_t side, last = 0
    cdef int64_t i, k
    for k in range(end - begin):
        i = begin + k if forward else end - 1 - k
        if step == FIRST:
            side = b[i] = given[i] * reciprocal(diagonal[i])
        elif step == CORRECTED:
            side = g[i] - row_product(U, i, x) - (<value_t*>U.nearest)[i] * x[min(i + 1, end - 1)]
        else:
            side = g[i]
        x[i] = last = (side - row_product(T, i, x)) - (<value_t*>T.nearest)[i] * last
        if step != LAST:
            g[i] = b[i] - side + last


cdef inline void find_residual(const Sweep* job, int64_t begin, int64_t end, const value_t* x) noexcept nogil:
    cdef Rows L = job.S.parts[LOWER]
    cdef const value_t* diagonal = <value_t*>job.S.diagonal
    cdef const value_t* g = <value_t*>job.g
    cdef value_t* residual = <value_t*>job.given
    cdef value_t last = 0
    cdef int64_t i
    for i in range(begin, end):
        residual[i] = diagonal[i] * (g[i] - x[i] - row_product(L, i, x) - (<value_t*>L.nearest)[i] * last)
        last = x[i]


cdef int step_block(Sweep* job, int64_t block, int thread, void* _i, value_t* _v) noexcept nogil:
    cdef const Splitting* S = job.S
    cdef int64_t k, begin = S.blocks[block], end = S.blocks[block + 1]
    cdef value_t* x = <value_t*>job.x
    if job.step == FIRST:
        sweep(job, begin, end, FIRST, x)
    elif job.step == BACK:
        sweep(job, begin, end, BACK, x)
    elif job.step == CORRECTED:
        sweep(job, begin, end, CORRECTED, x)
    elif job.step == LAST:
        sweep(job, begin, end, LAST, x)
    elif job.step == RESIDUAL:
        find_residual(job, begin, end, x)
    else:
        for k in range(S.offsets[KINDS * block + REST_ROWS], S.offsets[KINDS * (block + 1) + REST_ROWS]):
            (<value_t*>job.g)[S.rest_rows[k]] -= row_product(S.parts[REST], k, x)
    return OK


cdef class GaussSeidel:
    """A matrix split for smoothing. It never changes, so threads may share it."""

    cdef Splitting S
    cdef list buffers
    cdef cnp.dtype dtype
    cdef int64_t n, rest_entries
    cdef int blocks

    def __cinit__(self, matrix, floors):
        cdef Setup job
        cdef int64_t k
        matrix, floors = view_rows(matrix, &job.A), plain(floors, np.dtype(np.float64))
        if floors.shape != (job.A.m,):
            raise ValueError("there must be a floor for each row")
        job.S, job.floors = &self.S, <double*>address(floors)
        self.n, self.dtype, self.buffers, self.blocks = job.A.m, matrix[3].dtype, [], team_size(job.A.nnz)
        self.S.diagonal = self.keep(empty(self.n, self.dtype.type_num))
        self.S.blocks = <int64_t*>self.keep(empty(self.blocks + 1, cnp.NPY_INT64))
        self.S.offsets = <int64_t*>self.keep(zeros(KINDS * (self.blocks + 1), cnp.NPY_INT64))
        for k in range(self.blocks + 1):
            self.S.blocks[k] = first_row(&job.A, k, self.blocks)
        if self.launch(<Task>count_block[double], <Task>count_block[complex128_t], &job, self.blocks):
            raise damage(matrix)
        for k in range(KINDS * self.blocks):
            self.S.offsets[KINDS + k] += self.S.offsets[k]
        self.make_room(self.S.offsets + KINDS * self.blocks)
        if self.launch(<Task>fill_block[double], <Task>fill_block[complex128_t], &job, self.blocks):
            raise damage(matrix)

    cdef void* keep(self, array) except NULL:
        self.buffers.append(array)
        return address(array)

    cdef int make_room(self, const int64_t* totals) except -1:
        cdef Rows* part
        cdef int kind
        for kind in range(REST + 1):
            part = self.S.parts + kind
            part.starts = <int32_t*>self.keep(empty(1 + (totals[REST_ROWS] if kind == REST else self.n), cnp.NPY_INT32))
            part.cols = <int32_t*>self.keep(empty(totals[kind], cnp.NPY_INT32))
            part.values = self.keep(empty(totals[kind], self.dtype.type_num))
            part.nearest = NULL if kind == REST else self.keep(empty(self.n, self.dtype.type_num))
            part.starts[0] = 0
        self.S.rest_rows, self.rest_entries = <int32_t*>self.keep(empty(totals[REST_ROWS], cnp.NPY_INT32)), totals[REST]
        return 0

    cdef int launch(self, Task real, Task complex_, void* job, int threads) noexcept:
        cdef Task task = real if self.dtype.type_num == cnp.NPY_DOUBLE else complex_
        return run(task, job, self.blocks, min(threads, team_size(1LL << 40)))

    cdef void take(self, Sweep* job, int step) noexcept:
        job.step = step
        if step != COUPLE or self.rest_entries:
            self.launch(
                <Task>step_block[double], <Task>step_block[complex128_t], job,
                team_size(self.rest_entries) if step == COUPLE else self.blocks,
            )

    cdef char* vectors(self, cnp.ndarray array, int64_t count) except NULL:
        if type_of(array) != self.dtype.type_num or array.size != count * self.n or not cnp.PyArray_ISCARRAY(array):
            raise ValueError(f"the smoother needs {count} contiguous vectors of {self.n} {self.dtype}")
        return <char*>address(array)

    def before(self, b):
        """Smooth from x = 0. Returns b - A @ x, and a state for `after`."""
        b = plain(b, self.dtype)
        if b.shape != (self.n,):
            raise ValueError(f"the right side must have shape ({self.n},)")
        state, residual = new_array((3, self.n), self.dtype), empty(self.n, self.dtype.type_num)
        cdef char* place = self.vectors(state, 3)
        cdef int64_t size = self.n * self.dtype.itemsize
        cdef Sweep job = Sweep(&self.S, FIRST, address(b), place, place + size, place + 2 * size)
        self.take(&job, FIRST)
        self.take(&job, COUPLE)
        self.take(&job, BACK)
        self.take(&job, COUPLE)
        job.given = address(residual)
        self.take(&job, RESIDUAL)
        return residual, state

    def after(self, cnp.ndarray state not None, cnp.ndarray change not None):
        """Add `change` to the x of `before`, and smooth again. Returns the new x, in the memory of `change`."""
        cdef char* place = self.vectors(state, 3)
        cdef int64_t size = self.n * self.dtype.itemsize
        cdef Sweep job = Sweep(&self.S, COUPLE, NULL, place, place + size, self.vectors(change, 1))
        self.take(&job, COUPLE)
        self.take(&job, CORRECTED)
        self.take(&job, COUPLE)
        self.take(&job, LAST)
        return change


def gauss_seidel(matrix, floors):
    return GaussSeidel(matrix, floors)
