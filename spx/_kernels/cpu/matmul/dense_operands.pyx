"""The dense operand and the dense result of a product."""

cimport numpy as cnp
from libc.stdint cimport int64_t

from ..support cimport tuning
from ..support.buffers cimport address, type_of
from ..support.types cimport CACHE_LINE, Sparse, ceil_div, leading_zeros
from ..runtime.allocator cimport empty, new_array, zeros
from ..runtime.threads cimport scratch_limit, team_size

from ..elementwise.copies import copy_into

cnp.import_array()


cdef cnp.ndarray open_operand(Operand* X, cnp.ndarray dense, cnp.dtype dtype, int64_t reads):
    """Point X at `dense`, or at a copy with contiguous rows of `dtype`. Keep the result."""
    X.rows, X.width = dense.shape[0], dense.shape[1] if dense.ndim == 2 else 1
    X.stride = X.row_bytes = X.width * dtype.itemsize
    cdef int64_t padded = ceil_div(X.row_bytes, CACHE_LINE) * CACHE_LINE
    cdef bint usable = cnp.PyArray_ISCARRAY_RO(dense) and type_of(dense) == dtype.type_num
    if (
        X.row_bytes >= CACHE_LINE
        and reads >= tuning.ALIGNED_COPY_USES * X.rows
        and (not usable or X.rows * padded <= scratch_limit() and (<size_t>address(dense) | X.stride) % CACHE_LINE)
    ):
        X.stride = padded
        dense = copy_into(new_array((X.rows, padded // dtype.itemsize), dtype)[:, :X.width], dense)
    elif not usable:
        dense = copy_into(new_array((<object>dense).shape, dtype), dense)
    X.data = <char*>address(dense)
    return dense


cdef cnp.ndarray new_result(int64_t rows, cnp.ndarray dense, cnp.dtype dtype, bint zeroed=False):
    if dense.ndim == 1:
        return zeros(rows, dtype.type_num) if zeroed else empty(rows, dtype.type_num)
    return new_array((rows, dense.shape[1]), dtype, False, zeroed)


cdef int team_for(const Sparse* A, const Operand* X, int64_t rows) noexcept:
    return team_size(<int64_t>min((A.nnz + 2.0 * rows) * (1 + X.row_bytes // 48), 1e18))


cdef int lane_bytes_for(const Operand* X, cnp.dtype dtype, int widest) noexcept:
    """The widest vector that fits in a row of real floats; otherwise 0."""
    if X.width < 2 or dtype.type_num not in (cnp.NPY_FLOAT, cnp.NPY_DOUBLE):
        return 0
    return 1 << (63 - leading_zeros(min(X.row_bytes, widest)))
