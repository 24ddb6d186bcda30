"""The greatest or least element of each row, and where it is. Rows must be sorted and free of duplicates."""

cimport numpy as cnp
from libc.stdint cimport int64_t
from libc.string cimport memcpy, memset

from ..support cimport tuning
from ..support.buffers cimport address, type_of, view
from ..support.types cimport OK, Sparse, Task, clongdouble_t, first_row, index_at, row_start
from ..support.simd cimport real_t
from ..support.numpy_loops cimport ArgFunction, Loop, find_arg_function, find_loop, fold_loop
from ..runtime.allocator cimport empty
from ..runtime.threads cimport part_count, run, team_size

import numpy as np

cnp.import_array()

cdef enum:
    ROW_COST = 12


cdef struct Extremes:
    Sparse A
    int64_t parts
    bint explicit, positions
    char* out
    Loop loop
    ArgFunction find
    int type_num
    double sign  # 1 for the greatest, -1 for the least


cdef inline int64_t clear_winner(const real_t* values, int64_t count, real_t sign) noexcept nogil:
    cdef real_t value, best = 0, total = 0
    cdef int64_t p, winner = -1
    for p in range(count):
        value = sign * values[p]
        winner += (p - winner) & -<int64_t>(value > best)
        best, total = value if value > best else best, total + value
    return winner if total == total else -1


cdef inline int64_t find_quickly(const Extremes* job, int64_t p, int64_t count) noexcept nogil:
    """The first place of a short row's extreme, if that is a float beyond zero and there is no NaN; else -1."""
    if count <= tuning.INLINE_EXTREME_ROW and job.type_num == cnp.NPY_DOUBLE:
        return clear_winner(<double*>job.A.data + p, count, job.sign)
    if count <= tuning.INLINE_EXTREME_ROW and job.type_num == cnp.NPY_FLOAT:
        return clear_winner(<float*>job.A.data + p, count, <float>job.sign)
    return -1


cdef int fold_rows(Extremes* job, int64_t part, int thread, void* _i, void* _v) noexcept nogil:
    """out[i] = f.reduce(row i), where f is idempotent, so the first value may be taken in twice."""
    cdef const Sparse* A = &job.A
    cdef int64_t i, p, count, best, first = first_row(A, part, job.parts), last = first_row(A, part + 1, job.parts)
    memset(job.out + first * A.size, 0, (last - first) * A.size)
    for i in range(first, last):
        p = row_start(A, i)
        count = row_start(A, i + 1) - p
        best = find_quickly(job, p, count)
        if best >= 0:
            memcpy(job.out + i * A.size, A.data + (p + best) * A.size, A.size)
        elif count:
            if job.explicit or count == A.n:
                memcpy(job.out + i * A.size, A.data + p * A.size, A.size)
            fold_loop(&job.loop, count, A.data + p * A.size, job.out + i * A.size)
    return OK


cdef int64_t first_gap(const Sparse* A, int64_t p, int64_t count) noexcept nogil:
    """The least column that is not among the `count` sorted ones from position p."""
    cdef int64_t low = 0, middle
    while low < count:
        middle = (low + count) // 2
        if index_at(A.cols, A.wide, p + middle) == middle:
            low = middle + 1
        else:
            count = middle
    return low


cdef int find_in_rows(Extremes* job, int64_t part, int thread, void* _i, void* _v) noexcept nogil:
    """out[i] = the first column that holds row i's extreme."""
    cdef const Sparse* A = &job.A
    cdef Py_ssize_t* out = <Py_ssize_t*>job.out
    cdef clongdouble_t duel[2]
    cdef Py_ssize_t best, winner
    cdef int64_t i, p, count, gap
    cdef bint stored_first, settled
    for i in range(first_row(A, part, job.parts), first_row(A, part + 1, job.parts)):
        p = row_start(A, i)
        count = row_start(A, i + 1) - p
        out[i] = 0
        if count == 0:
            continue
        best = find_quickly(job, p, count)
        settled = best >= 0
        if not settled:
            job.find(A.data + p * A.size, count, &best, NULL)
        out[i] = p + best if job.positions else index_at(A.cols, A.wide, p + best)
        if settled or job.explicit or count == A.n:
            continue
        # The best stored value meets the first unstored zero, in column order, under NumPy's rules.
        gap = first_gap(A, p, count) if index_at(A.cols, A.wide, p) == 0 else 0
        stored_first = out[i] < gap
        memset(duel, 0, sizeof(duel))
        memcpy(<char*>duel + (not stored_first) * A.size, A.data + (p + best) * A.size, A.size)
        job.find(duel, 2, &winner, NULL)
        if winner == stored_first:
            out[i] = gap
    return OK


cdef cnp.ndarray run_rows(Task task, Extremes* job, values, bint largest, int type_num):
    job.type_num, job.sign = type_of(values), 1 if largest else -1
    out = empty(job.A.m, type_num)
    cdef int threads = team_size(job.A.nnz // 2 + ROW_COST * job.A.m)
    job.out, job.parts = <char*>address(out), part_count(threads)
    run(task, job, job.parts, threads)
    return out


def row_extremes(matrix, ufunc, bint explicit):
    """ufunc.reduce along each row. Unstored zeros count unless `explicit`; an empty row gives zero."""
    cdef Extremes job
    matrix = view(matrix, &job.A)
    job.explicit, job.loop = explicit, find_loop(ufunc, (matrix[3].dtype,) * 3)
    return run_rows(<Task>fold_rows, &job, matrix[3], ufunc in (np.maximum, np.fmax), type_of(matrix[3]))


def row_arg_extremes(matrix, bint largest, bint explicit, bint positions=False):
    """argmax or argmin along each row. Unstored zeros count unless `explicit`, which may ask for `positions`."""
    cdef Extremes job
    matrix = view(matrix, &job.A)
    job.explicit, job.positions, job.find = explicit, positions, find_arg_function(matrix[3].dtype, largest)
    return run_rows(<Task>find_in_rows, &job, matrix[3], largest, cnp.NPY_INTP)
