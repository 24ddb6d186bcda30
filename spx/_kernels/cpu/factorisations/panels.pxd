# Dense steps on the panel of one supernode.

from libc.math cimport sqrt
from libc.stdint cimport int32_t, int64_t

from .common cimport NONE, conjugate, real_part, value_t
from .dense_blas cimport gemm
from .tuning cimport LEAST_COMPLEX_GEMM, LEAST_GEMM, UPDATE_ROWS
from ..support.simd cimport VECTOR_BYTES, Doubles, vector_of

cdef struct Product:
    # target[places[i], places[j]] -= sum over k of source[i, k] * conj(source[j, k]), for j <= i < m and j < n.
    # `places` rises. Entries above the target's diagonal may be changed too.
    const void* source
    void* target
    const int32_t* places
    int32_t source_height, target_height, m, n, k


cdef inline Doubles splat(double x) noexcept nogil:
    cdef Doubles lanes
    lanes.v = vector_of(lanes.v, 0)
    lanes.v = x - lanes.v
    return lanes


cdef inline void subtract_tile(const Product* P, int32_t i, int32_t j, int vectors, int columns) noexcept nogil:
    """The part of a real product that fits in registers. Lanes past the last row are computed and dropped."""
    cdef int lanes = VECTOR_BYTES // 8
    cdef const double* source = <double*>P.source
    cdef Doubles[2] rows
    cdef Doubles[2][4] sums
    cdef double[4][8] spilt
    cdef double* target
    cdef int32_t a, c, _, lane, first
    for a in range(vectors):
        for c in range(columns):
            sums[a][c] = splat(0)
    for _ in range(P.k):
        for a in range(vectors):
            rows[a] = (<const Doubles*>(source + i))[a]
        for c in range(columns):
            for a in range(vectors):
                sums[a][c].v += rows[a].v * splat(source[j + c]).v
        source += P.source_height
    for a in range(vectors):
        first = i + a * lanes
        if first + lanes <= P.m and P.places[first + lanes - 1] - P.places[first] == lanes - 1:
            for c in range(columns):
                target = <double*>P.target + <int64_t>P.places[j + c] * P.target_height
                (<Doubles*>(target + P.places[first])).v -= sums[a][c].v
            continue
        for c in range(columns):
            (<Doubles*>spilt[c])[0] = sums[a][c]
        for lane in range(min(lanes, P.m - first)):
            target = <double*>P.target + P.places[first + lane]
            for c in range(columns):
                target[<int64_t>P.places[j + c] * P.target_height] -= spilt[c][lane]


cdef inline void subtract_columns(const Product* P, int32_t first, int32_t j, int columns) noexcept nogil:
    cdef int32_t i = max(first, j), lanes = VECTOR_BYTES // 8
    while i + lanes < P.m:
        subtract_tile(P, i, j, 2, columns)
        i += 2 * lanes
    if i < P.m:
        subtract_tile(P, i, j, 1, columns)


cdef inline void subtract_directly(Product P, value_t* _v) noexcept nogil:
    cdef const value_t* source = <value_t*>P.source
    cdef value_t total
    cdef int64_t k
    cdef int32_t i, j, first = 0, height = P.m
    if value_t is double:
        while first < height:
            j, P.m = 0, min(first + UPDATE_ROWS, height)
            while j + 4 <= P.n:
                subtract_columns(&P, first, j, 4)
                j += 4
            if j + 2 <= P.n:
                subtract_columns(&P, first, j, 2)
                j += 2
            if j < P.n:
                subtract_columns(&P, first, j, 1)
            first = P.m
    else:
        for j in range(P.n):
            for i in range(j, P.m):
                total = 0
                for k in range(P.k):
                    total += source[i + k * P.source_height] * conjugate(source[j + k * P.source_height])
                (<value_t*>P.target)[P.places[i] + <int64_t>P.places[j] * P.target_height] -= total


cdef inline void subtract_by_blas(const Product* P, value_t* buffer) noexcept nogil:
    cdef const value_t* source = <value_t*>P.source
    cdef value_t* target = <value_t*>P.target
    cdef value_t* column
    cdef int32_t i, j, rows, first = 0, height = P.source_height
    if P.places[P.m - 1] - P.places[0] == P.m - 1:
        target += P.places[0] * (P.target_height + 1LL)
        gemm("NC", P.m, P.n, P.k, -1, source, height, source, height, 1, target, P.target_height)
        return
    while first < P.m:
        rows = min(P.m - first, UPDATE_ROWS)
        gemm("NC", rows, P.n, P.k, 1, source + first, height, source, height, 0, buffer, rows)
        for j in range(P.n):
            column = target + <int64_t>P.places[j] * P.target_height
            for i in range(max(j - first, 0), rows):
                column[P.places[first + i]] -= buffer[i + j * rows]
        first += rows


cdef inline bint wants_blas(int value_size) noexcept nogil:
    """With wide vectors, the real tiles are as quick as BLAS, and have no threads of their own to be held."""
    return value_size > sizeof(double) or VECTOR_BYTES < 32


cdef inline bint is_large(const Product* P, value_t* _v) noexcept nogil:
    return <int64_t>P.m * P.n * P.k >= (LEAST_GEMM if sizeof(value_t) == sizeof(double) else LEAST_COMPLEX_GEMM)


cdef inline int32_t factorise_strip(
    value_t* strip, int64_t stride, int32_t height, int32_t width, const double* floors
) noexcept nogil:
    """Factorise a few columns that begin on the diagonal. Returns the first whose pivot is not above its floor."""
    cdef value_t* column
    cdef const value_t* earlier
    cdef value_t factor
    cdef double pivot, inverse
    cdef int64_t i, j, k
    for j in range(width):
        column = strip + j * stride
        for k in range(j):
            earlier = strip + k * stride
            factor = conjugate(earlier[j])
            for i in range(j, height):
                column[i] -= earlier[i] * factor
        pivot = real_part(column[j])
        if not pivot > floors[j]:
            return <int32_t>j
        pivot = sqrt(pivot)
        column[j], inverse = pivot, 1 / pivot
        for i in range(j + 1, height):
            column[i] *= inverse
    return NONE
