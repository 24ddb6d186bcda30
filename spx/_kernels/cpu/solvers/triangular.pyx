"""Forward and back substitution, on compressed rows or columns as they lie."""

cimport numpy as cnp
from cpython.exc cimport PyErr_CheckSignals
from libc.stdint cimport int32_t, int64_t

from ..runtime.threads cimport run, team_size
from ..support.buffers cimport address, type_of, view
from ..support.types cimport (
    CACHE_LINE, DAMAGED, OK, Sparse, Task, ceil_div, complex64_t, complex128_t, index_t, outside, share
)

from ..support.buffers import damage

cnp.import_array()

ctypedef fused scalar_t:
    float
    double
    complex64_t
    complex128_t

cdef enum:
    SINGULAR = 3              # a status
    WORK_PER_POLL = 1 << 24   # products between two looks for Ctrl-C: some tens of milliseconds


cdef struct Sweep:
    Sparse A
    char* x
    int64_t width, parts  # threads share out the columns of x
    int64_t start, stop   # the steps to take now, of n in all
    bint forward, unit, by_columns


cdef inline int sweep_rows(
    const Sweep* job, scalar_t* x, int64_t count, int64_t width, bint forward, index_t* _i
) noexcept nogil:
    """x[i] = (x[i] - sum over solved j of A[i, j] x[j]) / A[i, i], in `count` columns of rows `width` long."""
    cdef const index_t* Ap = <index_t*>job.A.indptr
    cdef const index_t* Aj = <index_t*>job.A.cols
    cdef const scalar_t* Ax = <scalar_t*>job.A.data
    cdef int64_t step, k, p, i, j, c, n = job.A.n, previous = -1
    cdef scalar_t diagonal, inverse, total, latest = 0
    for step in range(job.start, job.stop):
        i = step if forward else n - 1 - step
        diagonal, total = 0, x[i * width]
        for k in range(Ap[i + 1] - Ap[i]):
            p = Ap[i] + k if forward else Ap[i + 1] - 1 - k  # so that in a sorted row the latest unknown comes last
            j = Aj[p]
            if outside(j, n):
                return DAMAGED
            if j == i:
                diagonal += Ax[p]
            elif (j < i) == forward:
                if width > 1:
                    for c in range(count):
                        x[i * width + c] -= Ax[p] * x[j * width + c]
                elif j == previous:  # each row may wait for the one before, so that stays in a register
                    total -= Ax[p] * latest
                else:
                    total -= Ax[p] * x[j]
        if not job.unit and diagonal == 0:
            return SINGULAR
        inverse = 1 if job.unit else 1 / diagonal  # unlike a quotient, it need not wait for the total
        if width > 1:
            for c in range(count):
                x[i * width + c] *= inverse
        else:
            x[i] = latest = total * inverse
            previous = i
    return OK


cdef inline int sweep_columns(const Sweep* job, scalar_t* x, int64_t count, int64_t width, index_t* _i) noexcept nogil:
    """x[j] /= A[j, j], and then x[i] -= A[j, i] x[j] for each unsolved i."""
    cdef const index_t* Ap = <index_t*>job.A.indptr
    cdef const index_t* Ai = <index_t*>job.A.cols
    cdef const scalar_t* Ax = <scalar_t*>job.A.data
    cdef int64_t step, p, i, j, c, n = job.A.n
    cdef bint forward = job.forward
    cdef scalar_t diagonal, inverse, solved
    for step in range(job.start, job.stop):
        j = step if forward else n - 1 - step
        inverse = 1
        if not job.unit:
            diagonal = 0
            for p in range(Ap[j], Ap[j + 1]):
                if Ai[p] == j:
                    diagonal += Ax[p]
            if diagonal == 0:
                return SINGULAR
            inverse = 1 / diagonal
        for c in range(count):
            x[j * width + c] *= inverse
        solved = x[j * width]
        for p in range(Ap[j], Ap[j + 1]):
            i = Ai[p]
            if outside(i, n):
                return DAMAGED
            if i > j if forward else i < j:
                for c in range(count):
                    x[i * width + c] -= Ax[p] * (solved if width == 1 else x[j * width + c])
    return OK


cdef int sweep(const Sweep* job, int64_t part, int thread, index_t* _i, scalar_t* _v) noexcept nogil:
    cdef int64_t first = share(job.width, part, job.parts), count = share(job.width, part + 1, job.parts) - first
    cdef scalar_t* x = <scalar_t*>job.x + first
    if job.by_columns:
        return sweep_columns(job, x, 1, 1, _i) if job.width == 1 else sweep_columns(job, x, count, job.width, _i)
    if job.width > 1:
        return sweep_rows(job, x, count, job.width, job.forward, _i)
    return sweep_rows(job, x, 1, 1, True, _i) if job.forward else sweep_rows(job, x, 1, 1, False, _i)


cdef Task sweep_for(int type_num, index_t* _i) except NULL:
    if type_num == cnp.NPY_FLOAT:
        return <Task>sweep[index_t, float]
    if type_num == cnp.NPY_DOUBLE:
        return <Task>sweep[index_t, double]
    if type_num == cnp.NPY_CFLOAT:
        return <Task>sweep[index_t, complex64_t]
    if type_num == cnp.NPY_CDOUBLE:
        return <Task>sweep[index_t, complex128_t]
    raise TypeError("a triangular solve needs real or complex values of single or double precision")


def solve_triangular(matrix, cnp.ndarray x, bint lower, bint unit_diagonal, bint transposed):
    cdef Sweep job
    cdef Sparse* A = &job.A
    matrix = view(matrix, A)
    if A.indptr == NULL or A.m != A.n or x.ndim not in (1, 2) or x.shape[0] != A.n:
        raise ValueError("a triangular solve needs a compressed, square matrix, and as many rows in x")
    if not cnp.PyArray_ISCARRAY(x) or type_of(x) != type_of(matrix[3]):
        raise ValueError("x must be writable, C-contiguous and of the matrix's dtype")
    cdef Task task = sweep_for(type_of(x), <int64_t*>NULL) if A.wide else sweep_for(type_of(x), <int32_t*>NULL)
    job.x, job.width = <char*>address(x), x.shape[1] if x.ndim == 2 else 1
    job.forward, job.unit, job.by_columns = lower, unit_diagonal, transposed
    cdef int64_t work = (A.nnz + A.n) * job.width, stretch, stretches = ceil_div(work, WORK_PER_POLL)
    # Threads that wrote to one cache line would fight over it.
    job.parts = max(min(team_size(work), job.width * A.size // (4 * CACHE_LINE)), 1)
    cdef int status = OK
    for stretch in range(stretches):
        job.start, job.stop = share(A.n, stretch, stretches), share(A.n, stretch + 1, stretches)
        status = run(task, &job, job.parts, job.parts)
        if status != OK:
            break
        PyErr_CheckSignals()
    if status == DAMAGED:
        raise damage(matrix)
    return status == OK
