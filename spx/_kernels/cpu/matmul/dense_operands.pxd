cimport numpy as cnp
from libc.stdint cimport int64_t

from ..support.types cimport Sparse

cdef enum:
    REGISTERS = 8  # vectors of accumulators

cdef struct Operand:
    const char* data
    int64_t rows, width
    int64_t stride     # bytes between rows of X
    int64_t row_bytes  # of the result

cdef cnp.ndarray open_operand(Operand* X, cnp.ndarray dense, cnp.dtype dtype, int64_t reads)
cdef cnp.ndarray new_result(int64_t rows, cnp.ndarray dense, cnp.dtype dtype, bint zeroed=*)
cdef int team_for(const Sparse* A, const Operand* X, int64_t rows) noexcept
cdef int lane_bytes_for(const Operand* X, cnp.dtype dtype, int widest) noexcept
