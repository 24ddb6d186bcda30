cimport numpy as cnp
from libc.stdint cimport int64_t

from .types cimport Sparse

cdef struct Run:
    # `count` consecutive rows. Row r ends at position ends[r] - start of `cols` and `values`,
    # which the kernel checks against the previous end and against `size`.
    const void* ends
    int64_t count, start, size
    const void* cols
    const void* values
    char* out
    bint accumulate

ctypedef int (*RowKernel)(const Run* run, const void* operand, void* _i, void* _v) noexcept nogil

cdef int reduce_rows(
    RowKernel kernel, const void* operand, const Sparse* A, cnp.ndarray out, bint accumulate, int threads
) except -1
