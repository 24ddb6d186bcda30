# A DIA matrix as kernels see it. Value j of diagonal d lies in column j and row j - offset.

cimport numpy as cnp
from libc.stdint cimport int64_t

from ..support.buffers cimport address, plain
from ..support.types cimport index_at

cdef struct Banded:
    char* data
    const void* offsets
    bint wide
    int64_t count, length  # of the diagonals, as they are stored
    int64_t m, n
    int size               # bytes of a value

cdef struct Span:
    int64_t start, stop


cdef inline tuple view_diagonals(diagonals, Banded* A, dtype):
    """Point A at the buffers, with the values cast to `dtype` unless that is None. Keep the result."""
    given, numbers, A.m, A.n = <tuple>diagonals
    cdef cnp.ndarray data = plain(given, dtype), offsets = plain(numbers)
    if data.ndim != 2 or offsets.ndim != 1 or data.shape[0] != offsets.shape[0]:
        raise ValueError(f"DIA data of shape {given.shape} does not fit offsets of shape {numbers.shape}")
    if not cnp.PyArray_ISINTEGER(offsets):
        raise ValueError(f"offsets must be integers, not {offsets.dtype}")
    if not cnp.PyArray_ISSIGNED(offsets) or cnp.PyArray_ITEMSIZE(offsets) < 4:
        offsets = offsets.astype("int64")
    A.data, A.offsets, A.wide = <char*>address(data), address(offsets), cnp.PyArray_ITEMSIZE(offsets) == 8
    A.count, A.length, A.size = data.shape[0], data.shape[1], cnp.PyArray_ITEMSIZE(data)
    return data, offsets


cdef inline int64_t offset_of(const Banded* A, int64_t d) noexcept nogil:
    """Clipped to just outside A, so that no sum with it overflows."""
    return max(-A.m, min(index_at(A.offsets, A.wide, d), A.n))


cdef inline Span columns_of(const Banded* A, int64_t k) noexcept nogil:
    """The columns in which the diagonal at offset k is both inside A and stored. The span may end before it starts."""
    cdef int64_t stored = min(A.n, A.length)
    return Span(max(k, 0), stored if k >= stored - A.m else A.m + k)


cdef inline char* diagonal_at(const Banded* A, int64_t d) noexcept nogil:
    return A.data + d * A.length * A.size
