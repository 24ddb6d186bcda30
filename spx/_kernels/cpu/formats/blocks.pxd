# A BSR matrix as kernels see it. Here i and j number rows and columns of blocks, and r and c those within one.

cimport numpy as cnp
from libc.stdint cimport int64_t

from ..runtime.allocator cimport new_array
from ..support.buffers cimport address, plain, view
from ..support.types cimport Sparse, index_at

cdef struct Blocks:
    Sparse pattern  # with an entry for each block
    char* data
    int64_t height, width  # of a block
    int64_t size           # of a block, in bytes


cdef inline cnp.ndarray open_blocks(Blocks* A, cnp.ndarray data):
    A.data, A.height, A.width = <char*>address(data), data.shape[1], data.shape[2]
    A.size = A.height * A.width * cnp.PyArray_ITEMSIZE(data)
    return data


cdef inline cnp.ndarray new_blocks(Blocks* C, int64_t count, int64_t height, int64_t width, cnp.dtype dtype):
    return open_blocks(C, new_array((count, height, width), dtype))


cdef inline tuple view_blocks(matrix, Blocks* A, dtype):
    """As `view`. The values are cast to `dtype` at once, unless that is None."""
    indptr, _, cols, given, m, n = <tuple>matrix
    indptr, _, used, _, _, _ = view((indptr, None, cols, cols, m, n), &A.pattern)
    cdef cnp.ndarray data = plain(given, dtype)
    if data.ndim != 3 or data.shape[0] != len(cols) or data.shape[1] == 0 or data.shape[2] == 0:
        raise ValueError(f"BSR data of shape {given.shape} does not fit {len(cols)} indices")
    return indptr, None, used, open_blocks(A, data), m, n


cdef inline int64_t block_column(const Blocks* A, int64_t p) noexcept nogil:
    """One function serves both index widths: beside a block's arithmetic, the test costs little."""
    return index_at(A.pattern.cols, A.pattern.wide, p)


cdef inline char* block_at(const Blocks* A, int64_t p) noexcept nogil:
    return A.data + p * A.size
