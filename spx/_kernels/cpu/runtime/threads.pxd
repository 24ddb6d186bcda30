from libc.stdint cimport int64_t

from ..support.types cimport Task

cdef enum:
    BYTES_PER_UNIT = 16  # streamed in the time of one unit of work

cdef int team_size(int64_t work) noexcept
cdef int64_t part_count(int threads) noexcept
cdef int64_t scratch_limit() noexcept
cdef int run(Task task, void* job, int64_t parts, int threads) noexcept
cdef void give_way() noexcept nogil
