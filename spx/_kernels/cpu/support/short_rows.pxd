# Sums along short rows. A loop over each row would mostly pay for guessing its end wrongly, so the terms
# of many rows are made in one flat loop, and then each row's are added in vectors, under a mask.

from libc.stdint cimport int64_t
from libc.string cimport memcpy, memset

from . cimport tuning
from .types cimport DAMAGED, OK, index_t, outside, prefetch, unlikely
from .simd cimport MASKS, Doubles, Floats, bits_and, lane_sum, real_t, vector_t
from ..matmul.dense_operands cimport Operand
from .row_partition cimport RowKernel, Run

cdef enum:
    WINDOW = 1024


cdef inline real_t masked_sum(const real_t* terms, int64_t count, const int reach, vector_t* _v) noexcept nogil:
    """The sum of `count` terms, with no branch for up to `reach`, 8 or 16. It may read so many past them."""
    cdef vector_t total
    cdef int64_t k, lanes = sizeof(total) // sizeof(real_t), words = sizeof(real_t) // 4
    cdef int64_t p = (count - 1) & -reach if unlikely(count > reach) else 0
    cdef const int* mask = MASKS + 32 - (count - p) * words
    total.v = bits_and((<vector_t*>(terms + p)).v, mask)
    for k in range(1, reach // lanes):
        total.v += bits_and((<vector_t*>(terms + p))[k].v, mask + k * lanes * words)
    for k in range(p // lanes):
        total.v += (<vector_t*>terms)[k].v
    return <real_t>lane_sum(total)


cdef inline int make_terms(
    const Run* run, const Operand* X, int64_t p, int64_t size, real_t* terms, index_t* _i
) noexcept nogil:
    """terms = Ax[p:] * x[Aj[p:]], or just Ax[p:] if there is no X."""
    cdef const index_t* Aj = <index_t*>run.cols + p
    cdef const real_t* Ax = <real_t*>run.values + p
    cdef const real_t* x = NULL if X == NULL else <real_t*>X.data
    cdef int64_t _, k, n = 0 if X == NULL else X.rows
    for _ in range(size >> 3):
        prefetch(Ax + WINDOW)
        if X == NULL:
            memcpy(terms, Ax, 8 * sizeof(real_t))
        else:
            prefetch(Aj + WINDOW)
            for k in range(8):
                if outside(Aj[k], n):
                    return DAMAGED
                terms[k] = Ax[k] * x[Aj[k]]
        Aj, Ax, terms = Aj + 8, Ax + 8, terms + 8
    memset(terms, 0, 24 * sizeof(real_t))
    for k in range(size & 7):
        if X != NULL and outside(Aj[k], n):
            return DAMAGED
        terms[k] = Ax[k] if X == NULL else Ax[k] * x[Aj[k]]
    return OK


cdef inline int sum_windows(
    const Run* run, const Operand* X, RowKernel long_rows, const int reach, index_t* _i, real_t* _v
) noexcept nogil:
    cdef const index_t* ends = <index_t*>run.ends
    cdef real_t* y = <real_t*>run.out
    cdef real_t terms[WINDOW + 24]
    cdef int64_t i = 0, p, q, size, base = 0, count = run.count, offset
    cdef Run row
    while i < count:
        size, offset, p = min(WINDOW, run.size - base), run.start + base, 0
        q = ends[i] - offset
        if not 0 <= q <= size:
            row = Run(
                ends + i, 1, offset, run.size - base, <index_t*>run.cols + base, <real_t*>run.values + base,
                <char*>(y + i), False,
            )
            if long_rows(&row, X, NULL, NULL):
                return DAMAGED
            i, base = i + 1, base + q
            continue
        if make_terms(run, X, base, size, terms, _i):
            return DAMAGED
        while i < count and p <= ends[i] - offset <= size:
            q = ends[i] - offset
            if real_t is float:
                y[i] = masked_sum(terms + p, q - p, reach, <Floats*>NULL)
            else:
                y[i] = masked_sum(terms + p, q - p, reach, <Doubles*>NULL)
            i, p = i + 1, q
        base += p
    return OK


cdef inline int sum_rows_of_any_length(
    const Run* run, const Operand* X, RowKernel long_rows, index_t* _i, real_t* _v
) noexcept nogil:
    """y[i] = the sum over row i of Ax[p] * x[Aj[p]], or of Ax[p] if there is no X, as `long_rows` gives."""
    if run.size >= tuning.SHORT_ROW * run.count or run.accumulate:
        return long_rows(run, X, NULL, NULL)
    if run.size > tuning.VERY_SHORT_ROW * run.count:
        return sum_windows(run, X, long_rows, 16, _i, _v)
    return sum_windows(run, X, long_rows, 8, _i, _v)
