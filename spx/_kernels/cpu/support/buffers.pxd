cimport numpy as cnp
from libc.stdint cimport int64_t

from .types cimport Sparse

cdef cnp.ndarray plain(array, dtype=*)
cdef int slot_of(bint wide, int type_num) noexcept
cdef tuple peek(matrix, Sparse* A, dtype=*)
cdef tuple view(matrix, Sparse* A, dtype=*)
cdef tuple view_pair(left, right, Sparse* A, Sparse* B, bint wide, left_dtype, right_dtype)
cdef tuple allocate(Sparse* C, bint compressed, int64_t m, int64_t n, int64_t nnz, bint wide, int type_num)
cdef object record(indptr, rows, cols, data, int64_t m, int64_t n)
cdef int64_t counts_to_offsets(int64_t* counts, int64_t length) noexcept nogil


cdef inline void* address(array) noexcept:
    return cnp.PyArray_DATA(<cnp.ndarray>array)


cdef inline int type_of(array) noexcept:
    return cnp.PyArray_TYPE(<cnp.ndarray>array)


cdef inline int index_type(bint wide) noexcept:
    return cnp.NPY_INT64 if wide else cnp.NPY_INT32


cdef inline bint is_simple(cnp.ndarray array) noexcept:
    return cnp.PyArray_ISBEHAVED_RO(array) and cnp.PyArray_ISNUMBER(array) and type_of(array) != cnp.NPY_FLOAT16


cdef struct Dense:
    char* data
    int64_t row_stride, column_stride


cdef inline Dense open_dense(cnp.ndarray array) noexcept:
    """An axis of length 1 broadcasts."""
    return Dense(
        <char*>address(array), array.strides[0] * (array.shape[0] > 1), array.strides[1] * (array.shape[1] > 1)
    )
