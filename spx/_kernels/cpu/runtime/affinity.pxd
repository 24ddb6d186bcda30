cdef bint should_run_alone() noexcept
cdef bint begin(int threads) noexcept
cdef void check_in(int thread) noexcept nogil
cdef void check_out(int thread, int present) noexcept nogil
cdef void end(int present) noexcept
cdef void forget() noexcept
