cdef bint should_run_alone() noexcept
cdef bint begin(int threads) noexcept
cdef void check_in(int thread) noexcept nogil
cdef void check_out(int thread) noexcept nogil
cdef void end() noexcept
cdef void forget() noexcept
