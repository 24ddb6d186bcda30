# scipy's BLAS for either type of value, with sizes passed by value. Matrices lie by columns.

from scipy.linalg.cython_blas cimport dgemm, dtrsm, zgemm, ztrsm

from .common cimport value_t

cdef extern from "platform.h" nogil:
    bint can_map(size_t size)

cdef enum:
    BLAS_BUFFER = 64 << 20  # bytes, twice what OpenBLAS maps for each thread that calls it


cdef inline bint blas_has_room(int threads) noexcept nogil:
    """OpenBLAS ends the process if it cannot map a buffer."""
    return can_map(<size_t>threads * BLAS_BUFFER)


cdef inline void gemm(
    const char* ops, int m, int n, int k, double alpha, const value_t* A, int lda, const value_t* B, int ldb,
    double beta, value_t* C, int ldc,
) noexcept nogil:
    """C = alpha op(A) op(B) + beta C, where each of the two letters of `ops` is N, T or C."""
    cdef value_t a = alpha, b = beta
    cdef char* op = <char*>ops
    if value_t is double:
        dgemm(op, op + 1, &m, &n, &k, &a, <value_t*>A, &lda, <value_t*>B, &ldb, &b, C, &ldc)
    else:
        zgemm(op, op + 1, &m, &n, &k, &a, <value_t*>A, &lda, <value_t*>B, &ldb, &b, C, &ldc)


cdef inline void divide_by_lower(
    const char* op, int m, int n, const value_t* L, int ldl, value_t* B, int ldb
) noexcept nogil:
    """B = B inv(op(L)), for an m x n matrix B."""
    cdef value_t one = 1
    if value_t is double:
        dtrsm("R", "L", <char*>op, "N", &m, &n, &one, <value_t*>L, &ldl, B, &ldb)
    else:
        ztrsm("R", "L", <char*>op, "N", &m, &n, &one, <value_t*>L, &ldl, B, &ldb)
