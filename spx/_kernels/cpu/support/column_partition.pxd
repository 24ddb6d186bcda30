from libc.stdint cimport int64_t

from .entry_iterator cimport Block, Zone
from .types cimport Sparse

cdef struct Tiling:
    const Sparse* A
    int threads
    int64_t parts
    const Zone* zones     # NULL unless the parts are bands of columns
    const int64_t* edges  # band k is columns edges[k]..edges[k + 1]
    int64_t widest

cdef int light_team(const Sparse* A, int threads, int64_t copies) noexcept
cdef object plan_tiles(Tiling* tiling, const Sparse* A, matrix, int threads, int64_t copies, int64_t width=*)
cdef bint is_local(const Sparse* A) noexcept
cdef void refine(Tiling* tiling, int64_t copy_bytes) noexcept
cdef int64_t affordable_copies(const Sparse* A, int64_t column_bytes) noexcept
cdef void open_tile(Block* block, const Tiling* tiling, int64_t part, int wanted) noexcept nogil
