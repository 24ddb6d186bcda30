from libc.stdint cimport int64_t

from .types cimport Sparse, clongdouble_t

cdef enum:
    BLOCK = 512
    OVERRUN = 16  # `expand_rows` may write this many items too many

cdef struct Zone:
    int64_t least, greatest  # of the columns in one block of entries

cdef struct Block:
    # What the kernel reads: `size` entries as triplets, from position `start` unless in a band.
    int64_t start, size
    const void* rows
    const void* cols
    const void* values
    int64_t low, high  # the columns that this walk may touch
    # The state of the walk.
    const Sparse* A
    const Zone* zones
    int64_t next, stop, row
    int wanted
    int64_t row_buffer[BLOCK + OVERRUN]
    int64_t col_buffer[BLOCK]
    clongdouble_t picked[BLOCK]
    clongdouble_t converted[BLOCK]

cdef enum:
    ROWS = 1
    VALUES = 2
    RUNS = 4  # long or regular compressed rows may be left so: `rows` is then NULL, and the block begins in `row`

cdef void open_entries(Block* block, const Sparse* A, int64_t start, int64_t stop, int wanted) noexcept nogil
cdef bint next_block(Block* block) noexcept nogil
cdef int64_t expand_rows(const Sparse* A, int64_t row, int64_t start, int64_t size, void* rows) noexcept nogil
cdef const void* values_at(const Sparse* A, int64_t start, int64_t size, void* buffer) noexcept nogil
