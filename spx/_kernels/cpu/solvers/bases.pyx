"""The two halves of block orthogonalisation: inner products with a basis, and sums of its rows.

Both stream the basis once, a chunk of columns at a time, past a few rows of doubles that are staged in a thread's
scratch. Complex work is real work on twice as many staged rows. BLAS is not called: its idle workers would spin on
the cores that the next sparse product needs. Built once for each instruction set.
"""

cimport numpy as cnp
from libc.stdint cimport int64_t
from libc.string cimport memset

from ..runtime.allocator cimport workspace
from ..runtime.threads cimport run, team_size
from ..support.buffers cimport address, plain, type_of
from ..support.simd cimport VECTOR_BYTES, Doubles, lane_sum, real_t
from ..support.types cimport CACHE_LINE, OK, Task, ceil_div, share
from .lanes cimport is_single, lanes, load, stored, zero
from .tuning cimport LONGEST_CHUNK, NUMBERS_PER_UNIT, SHORTEST_CHUNK, STAGED_NUMBERS

import numpy as np

cnp.import_array()

cdef enum:
    TILE = 4  # rows of the basis that are read together, and at most so many staged rows

cdef object FLOAT64 = np.dtype(np.float64)


cdef struct Rows:
    char* data
    int64_t count, stride  # the stride counts real numbers


cdef struct Job:
    Rows basis, other
    int64_t length, chunk, parts  # the first two count real numbers
    int64_t staged                # rows: one for each of `other`, or two if `is_complex`
    bint is_complex, is_mix, accumulate
    double* table                 # staged x basis.count: the weights of `mix`, or each part's sums for `inner`
    double* squares               # each part's sum of squares, for `mix`
    double* scratch


cdef inline void inner_tile(
    const Job* job, const real_t* V, const double* S, double* table, int64_t length, int rows, int staged
) noexcept nogil:
    """table[s, r] += V[r] . S[s]"""
    cdef Doubles totals[TILE][TILE]
    cdef Doubles v[TILE]
    cdef int64_t r, s, step, p, whole = length - length % lanes()
    cdef double total
    for s in range(staged):
        for r in range(rows):
            totals[s][r] = zero()
    for step in range(length // lanes()):
        for r in range(rows):
            v[r] = load(V + r * job.basis.stride + step * lanes())
        for s in range(staged):
            for r in range(rows):
                totals[s][r].v += v[r].v * load(S + s * job.chunk + step * lanes()).v
    for s in range(staged):
        for r in range(rows):
            table[s * job.basis.count + r] += lane_sum(totals[s][r])
    for p in range(whole, length):
        for s in range(staged):
            for r in range(rows):
                total = V[r * job.basis.stride + p] * S[s * job.chunk + p]
                table[s * job.basis.count + r] += total


cdef inline void mix_tile(
    const Job* job, const real_t* V, double* S, const double* table, int64_t length, int rows, int staged
) noexcept nogil:
    """S[s] += sum over r of table[s, r] V[r]"""
    cdef double weights[TILE][TILE]
    cdef Doubles v[TILE]
    cdef Doubles total
    cdef int64_t r, s, step, p, stride = job.basis.stride, chunk = job.chunk
    for s in range(staged):
        for r in range(rows):
            weights[s][r] = table[s * job.basis.count + r]
    for step in range(length // lanes()):
        for r in range(rows):
            v[r] = load(V + r * stride + step * lanes())
        for s in range(staged):
            total = load(S + s * chunk + step * lanes())
            for r in range(rows):
                total.v += weights[s][r] * v[r].v
            stored(total.v, S + s * chunk + step * lanes())
    for p in range(length - length % lanes(), length):
        for s in range(staged):
            for r in range(rows):
                S[s * chunk + p] += table[s * job.basis.count + r] * V[r * stride + p]


cdef inline void tile(
    const Job* job, const real_t* V, double* S, double* table, int64_t length, int rows, int staged
) noexcept nogil:
    if job.is_mix:
        mix_tile(job, V, S, table, length, rows, staged)
    else:
        inner_tile(job, V, S, table, length, rows, staged)


cdef inline void tile_row(
    const Job* job, const real_t* V, double* S, double* table, int64_t length, int rows
) noexcept nogil:
    """Pair some rows of the basis with every staged row."""
    cdef int64_t s = 0
    while VECTOR_BYTES == 64 and s + TILE <= job.staged:  # narrower instruction sets have too few registers
        tile(job, V, S + s * job.chunk, table + s * job.basis.count, length, rows, TILE)
        s += TILE
    while s + 2 <= job.staged:
        tile(job, V, S + s * job.chunk, table + s * job.basis.count, length, rows, 2)
        s += 2
    if s < job.staged:
        tile(job, V, S + s * job.chunk, table + s * job.basis.count, length, rows, 1)


cdef void stage(const Job* job, const real_t* W, double* S, int64_t length) noexcept nogil:
    """Copy rows of W to the scratch. Im <v, w> is the real product of v and -i w, so that follows a complex row."""
    cdef int64_t _, p
    for _ in range(job.other.count):
        for p in range(length):
            S[p] = W[p]
        if job.is_complex:
            S += job.chunk
            for p in range(length // 2):
                S[2 * p], S[2 * p + 1] = W[2 * p + 1], -W[2 * p]
        S, W = S + job.chunk, W + job.other.stride


cdef double unstage(const Job* job, real_t* W, double* S, int64_t length) noexcept nogil:
    """Copy or add the scratch to rows of W, and sum their squares. The second of a pair of rows is imaginary."""
    cdef Doubles value, squares = zero()
    cdef double rest = 0
    cdef int64_t _, step, p
    for _ in range(job.other.count):
        for p in range(length // 2 if job.is_complex else 0):
            S[2 * p] -= S[job.chunk + 2 * p + 1]
            S[2 * p + 1] += S[job.chunk + 2 * p]
        for step in range(length // lanes()):
            value = load(S + step * lanes())
            if job.accumulate:
                value.v += load(W + step * lanes()).v
            stored(value.v, W + step * lanes())
            squares.v += value.v * value.v
        for p in range(length - length % lanes(), length):
            W[p] = <real_t>(S[p] + W[p] if job.accumulate else S[p])
            rest += <double>W[p] * W[p]
        S, W = S + (job.chunk << job.is_complex), W + job.other.stride
    return lane_sum(squares) + rest


cdef int sweep_part(const Job* job, int64_t part, int thread, void* _i, real_t* _v) noexcept nogil:
    cdef int64_t chunks = ceil_div(job.length, job.chunk), count = job.basis.count, chunk, start, length, r
    cdef double* S = job.scratch + thread * job.staged * job.chunk
    cdef double* table = job.table + (0 if job.is_mix else part * job.staged * count)
    cdef const real_t* V
    cdef double squares = 0
    for chunk in range(share(chunks, part, job.parts), share(chunks, part + 1, job.parts)):
        start = chunk * job.chunk
        V, length = <real_t*>job.basis.data + start, min(job.chunk, job.length - start)
        if job.is_mix:
            memset(S, 0, job.staged * job.chunk * sizeof(double))
        else:
            stage(job, <real_t*>job.other.data + start, S, length)
        for r in range(count // TILE):
            tile_row(job, V + r * TILE * job.basis.stride, S, table + r * TILE, length, TILE)
        for r in range(count - count % TILE, count):
            tile_row(job, V + r * job.basis.stride, S, table + r, length, 1)
        if job.is_mix:
            squares += unstage(job, <real_t*>job.other.data + start, S, length)
    job.squares[part] = squares
    return OK


cdef Rows open_rows(cnp.ndarray rows, cnp.ndarray like) except *:
    cdef int64_t size = cnp.PyArray_ITEMSIZE(rows)
    if rows.ndim != 2 or type_of(rows) != type_of(like) or rows.shape[1] != like.shape[1]:
        raise ValueError("the bases must be matrices of one dtype and one width")
    if cnp.PyArray_SIZE(rows) and (
        not cnp.PyArray_ISBEHAVED_RO(rows) or (rows.strides[1] != size and rows.shape[1] > 1)
    ):
        raise ValueError("the rows of a basis must be contiguous")
    return Rows(<char*>address(rows), rows.shape[0], rows.strides[0] // (size >> cnp.PyArray_ISCOMPLEX(rows)))


cdef object open_job(Job* job, cnp.ndarray basis, cnp.ndarray other, bint is_complex):
    """Size a job, and return its scratch, which must be kept."""
    job.basis, job.other, job.is_complex = open_rows(basis, basis), open_rows(other, basis), is_complex
    job.length, job.staged = basis.shape[1] << cnp.PyArray_ISCOMPLEX(basis), job.other.count << is_complex
    cdef int64_t work = job.length * (job.basis.count + 1) * ceil_div(job.staged, TILE) // NUMBERS_PER_UNIT
    job.parts = team_size(work)
    cdef int64_t chunk = min(max(STAGED_NUMBERS // max(job.staged, 1), SHORTEST_CHUNK), LONGEST_CHUNK)
    # Every part gets as many chunks, each a whole number of cache lines.
    cdef int64_t chunks = max(ceil_div(job.length, chunk * job.parts), 1) * job.parts
    job.chunk = max(ceil_div(job.length, chunks * CACHE_LINE // 4), 1) * (CACHE_LINE // 4)
    scratch = workspace(job.parts * (job.staged * job.chunk + 1) * sizeof(double), &job.scratch)
    job.squares = job.scratch + job.parts * job.staged * job.chunk
    return scratch


cdef int sweep(Job* job, cnp.ndarray basis) except -1:
    return run(<Task>sweep_part[float] if is_single(basis) else <Task>sweep_part[double], job, job.parts, job.parts)


def inner(cnp.ndarray left not None, cnp.ndarray right not None):
    cdef Job job
    _scratch = open_job(&job, left, right, cnp.PyArray_ISCOMPLEX(left))
    cdef int64_t part, k, size = job.staged * job.basis.count
    tables = np.zeros((job.parts, job.staged, job.basis.count))
    job.table, job.is_mix = <double*>address(tables), False
    sweep(&job, left)
    for part in range(1, job.parts):
        for k in range(size):
            job.table[k] += job.table[part * size + k]
    table = tables[0].T
    return table[:, ::2] + 1j * table[:, 1::2] if job.is_complex else table


def mix(cnp.ndarray out not None, cnp.ndarray weights not None, cnp.ndarray basis not None, bint accumulate=False):
    cdef Job job
    _scratch = open_job(&job, basis, out, cnp.PyArray_ISCOMPLEX(weights))
    if weights.ndim != 2 or weights.shape[0] != job.other.count or weights.shape[1] != job.basis.count:
        raise ValueError("the weights must have a row for each row of out, and a column for each row of the basis")
    if not cnp.PyArray_ISWRITEABLE(out) or (job.is_complex and not cnp.PyArray_ISCOMPLEX(out)):
        raise ValueError("out must be writable, and complex if the weights are")
    table = plain(np.hstack([weights.real, weights.imag]) if job.is_complex else weights, FLOAT64)
    job.table, job.is_mix, job.accumulate = <double*>address(table), True, accumulate
    sweep(&job, basis)
    cdef double squares = 0
    for part in range(job.parts):
        squares += job.squares[part]
    return squares
