# Types and helpers that all kernels share.
#
# One alphabet throughout: A is m x n, i is a row, j a column, p and q are positions in storage,
# and Ap, Ai, Aj, Ax are A's row pointers, rows, columns and values. The last two arguments of a
# typed kernel, _i and _v, only select its specialisation.

from libc.stdint cimport int32_t, int64_t, uint8_t, uint16_t, uint32_t, uint64_t
from libc.string cimport memset

from . cimport tuning

cdef extern from "<stdbool.h>":
    # C's own bool: storing a sum or a product in one gives NumPy's "or" and "and".
    ctypedef bint bool_t "bool"

cdef extern from * nogil:
    """
    #undef CYTHON_INLINE
    #define CYTHON_INLINE inline __attribute__((always_inline))
    """
    # Inlining is forced so that constant arguments unroll loops, drop branches and keep arrays in registers.
    void prefetch "__builtin_prefetch"(const void* address, ...)
    bint unlikely(bint condition)
    int count_bits "__builtin_popcountll"(uint64_t word)
    int lowest_bit "__builtin_ctzll"(uint64_t word)
    int leading_zeros "__builtin_clzll"(uint64_t word)
    int ACQUIRE "__ATOMIC_ACQUIRE"
    int RELEASE "__ATOMIC_RELEASE"
    int RELAXED "__ATOMIC_RELAXED"
    int64_t atomic_load "__atomic_load_n"(int64_t* place, int order)
    void atomic_store "__atomic_store_n"(int64_t* place, int64_t value, int order)
    int64_t atomic_or "__atomic_fetch_or"(int64_t* place, int64_t value, int order)
    int64_t atomic_add "__atomic_fetch_add"(int64_t* place, int64_t value, int order)

ctypedef float complex complex64_t
ctypedef double complex complex128_t
ctypedef long double complex clongdouble_t

ctypedef fused index_t:
    int32_t
    int64_t

# For kernels that only move values: one type of each size.
ctypedef fused item_t:
    uint8_t
    uint16_t
    uint32_t
    uint64_t
    complex128_t
    clongdouble_t

# For kernels that add and multiply: signed integers wrap around exactly as unsigned ones do.
ctypedef fused number_t:
    bool_t
    uint8_t
    uint16_t
    uint32_t
    uint64_t
    float
    double
    long double
    complex64_t
    complex128_t
    clongdouble_t

# What reductions accumulate in.
ctypedef fused total_t:
    int64_t
    double
    long double
    complex128_t
    clongdouble_t

cdef enum:
    OK = 0
    DAMAGED = 1    # an index or a row pointer is out of range
    UNORDERED = 2  # the kernel needs sorted rows without duplicates

cdef enum:
    CACHE_LINE = 64
    SLOTS = 64

# One part of a job. `thread` numbers the scratch space that the part may use.
ctypedef int (*Task)(void* job, int64_t part, int thread, void* _i, void* _v) noexcept nogil

# A kernel's specialisations, by `Sparse.slot`.
ctypedef Task Table[SLOTS]

# Converts contiguous values.
ctypedef void (*Cast)(const void* source, void* target, int64_t count) noexcept nogil

cdef struct Sparse:
    void* indptr    # NULL in coordinate form
    void* rows      # NULL in compressed form
    void* cols
    char* data
    int64_t m, n, nnz
    bint wide       # indices are int64
    int stored_size  # bytes of a value in `data`
    int size        # bytes of a value after `cast`
    Cast cast       # NULL when the kernel works in the stored dtype
    int slot


cdef inline bint outside(int64_t index, int64_t length) noexcept nogil:
    return unlikely(<uint64_t>index >= <uint64_t>length)


cdef inline void stream(const void* place, int size) noexcept nogil:
    """Ask for the item some way on: amid random accesses the hardware loses track of a stream."""
    prefetch(<const char*>place + tuning.STREAM_AHEAD * size)


cdef inline uint64_t scrambled(uint64_t key) noexcept nogil:
    """A hash whose high bits are the good ones: the key times 2**64 over the golden ratio."""
    return key * 0x9E3779B97F4A7C15ULL


cdef inline int64_t share(int64_t total, int64_t part, int64_t parts) noexcept nogil:
    """Where part number `part` of `parts` equal parts of `total` begins."""
    return total // parts * part + min(part, total % parts)


cdef inline int64_t ceil_div(int64_t total, int64_t size) noexcept nogil:
    return total // size + (total % size != 0)


cdef inline void clear(void* place, int64_t size, bint fresh) noexcept nogil:
    """`fresh` pages are zero, but are written to: one that is read first faults twice, and stops every thread."""
    cdef int64_t page
    if not fresh:
        memset(place, 0, size)
        return
    for page in range(ceil_div(size, 4096)):
        (<char*>place)[page * 4096] = 0


cdef inline int64_t index_at(const void* indices, bint wide, int64_t p) noexcept nogil:
    return (<const int64_t*>indices)[p] if wide else (<const int32_t*>indices)[p]


cdef inline void set_index(void* indices, bint wide, int64_t p, int64_t value) noexcept nogil:
    if wide:
        (<int64_t*>indices)[p] = value
    else:
        (<int32_t*>indices)[p] = <int32_t>value


cdef inline int64_t row_start(const Sparse* A, int64_t i) noexcept nogil:
    return index_at(A.indptr, A.wide, i)


cdef inline int64_t last_row_within(const Sparse* A, int64_t work, int64_t row_cost) noexcept nogil:
    """The last i in 0..m with Ap[i] + row_cost * i <= work."""
    cdef int64_t low = 0, high = A.m, middle
    while low < high:
        middle = (low + high + 1) // 2
        if row_start(A, middle) <= work - row_cost * middle:
            low = middle
        else:
            high = middle - 1
    return low


cdef inline int64_t first_row(const Sparse* A, int64_t part, int64_t parts) noexcept nogil:
    """Where a part begins when whole rows are shared out by their entries."""
    if part == 0 or part == parts:
        return A.m if part else 0
    return last_row_within(A, share(A.nnz + A.m, part, parts), 1)
