cimport numpy as cnp
from libc.stdint cimport int64_t

cdef cnp.ndarray empty(int64_t length, int type_num)
cdef cnp.ndarray zeros(int64_t length, int type_num)
cpdef cnp.ndarray new_array(shape, cnp.dtype dtype, bint by_columns=*, bint zeroed=*)
cdef cnp.ndarray workspace(int64_t size, void* place)
cdef cnp.ndarray shrink(cnp.ndarray array, int64_t length)
cdef bint has_spare(double size) noexcept
