"""The border between NumPy arrays and the raw pointers that kernels work on."""

cimport numpy as cnp
from libc.stdint cimport INT32_MAX, int32_t, int64_t, uintptr_t

from .casts cimport find_cast
from .types cimport DAMAGED, OK, SLOTS, Sparse, Task, index_t, row_start, share
from ..runtime.allocator cimport empty
from ..runtime.threads cimport run, team_size

import numpy as np

from ...matrix import Matrix

cnp.import_array()


cdef cnp.ndarray plain(array, dtype=None):
    """`array` if it is contiguous, aligned, in native byte order and of `dtype`; else such a copy."""
    if not cnp.PyArray_Check(array):
        raise TypeError(f"a sparse array's buffers must be NumPy arrays, not {type(array).__name__}")
    cdef cnp.ndarray given = <cnp.ndarray>array
    if not (cnp.PyArray_ISNUMBER(given) and type_of(given) != cnp.NPY_FLOAT16) and dtype is None:
        raise TypeError(f"sparse arrays do not support dtype {given.dtype}")
    # complex64 is moved as one 8-byte word, which asks for more alignment than NumPy does.
    if (
        cnp.PyArray_ISCARRAY_RO(given)
        and (dtype is None or cnp.PyArray_EquivTypes(given.descr, dtype))
        and (type_of(given) != cnp.NPY_CFLOAT or <uintptr_t>address(given) % 8 == 0)
    ):
        return given
    return np.array(array, dtype=given.dtype.newbyteorder("=") if dtype is None else dtype, order="C")


cdef int slot_of(bint wide, int type_num) noexcept:
    return SLOTS // 2 * wide + type_num


cdef object record(indptr, rows, cols, data, int64_t m, int64_t n):
    return tuple.__new__(Matrix, (indptr, rows, cols, data, m, n))


cdef bint is_wide(array) except -1:
    if not cnp.PyArray_Check(array):
        raise TypeError(f"index buffers must be NumPy arrays, not {type(array).__name__}")
    if not cnp.PyArray_ISINTEGER(array):
        raise ValueError(f"index buffers must hold integers, not {array.dtype}")
    return cnp.PyArray_ITEMSIZE(array) + cnp.PyArray_ISUNSIGNED(array) > 4


cdef object INT32 = np.dtype(np.int32), INT64 = np.dtype(np.int64)


cdef tuple peek(matrix, Sparse* A, dtype=None):
    """Point A at a Matrix's buffers, checking all that takes constant time.

    Values are cast to `dtype` block by block as kernels read them. Returns the buffers that A
    points into, copies where the given ones would not do: keep them while A is in use.
    """
    indptr, rows, cols, data, A.m, A.n = <tuple>matrix
    major = rows if indptr is None else indptr
    A.wide = is_wide(major) | is_wide(cols) or A.m > INT32_MAX or A.n > INT32_MAX
    cdef cnp.ndarray first = plain(major, INT64 if A.wide else INT32)
    cdef cnp.ndarray second = plain(cols, INT64 if A.wide else INT32)
    cdef cnp.ndarray values = plain(data)
    if first.ndim != 1 or second.ndim != 1 or values.ndim != 1:
        raise ValueError("data and index buffers must be 1-D")
    A.nnz = second.shape[0]
    if values.shape[0] != A.nnz or (indptr is None and first.shape[0] != A.nnz):
        raise ValueError(
            f"all index and data arrays must have the same length, but there are {len(values)} "
            f"values for {A.nnz if len(values) != A.nnz else len(first)} indices"
        )
    A.indptr = A.rows = NULL
    if indptr is None:
        A.rows = address(first)
    else:
        A.indptr = address(first)
        if first.shape[0] - 1 != A.m:
            raise ValueError(f"index pointer size {len(first)} should be {<object>A.m + 1}")
        if row_start(A, 0) != 0:
            raise ValueError("index pointer should start with 0")
        A.nnz = row_start(A, A.m)
        if not 0 <= A.nnz <= second.shape[0]:
            raise ValueError(f"index pointer ends at {A.nnz}, but there are {len(second)} indices")
        if A.nnz < second.shape[0]:
            second, values = second[:A.nnz], values[:A.nnz]
    A.cols, A.data = address(second), <char*>address(values)
    cdef cnp.dtype working = values.descr if dtype is None else dtype
    A.stored_size, A.size = cnp.PyArray_ITEMSIZE(values), working.itemsize
    A.cast = find_cast(values.descr, working)
    A.slot = slot_of(A.wide, working.type_num)
    if indptr is None:
        return None, first, second, values, A.m, A.n
    return first, None, second, values, A.m, A.n


cdef struct Pointers:
    const Sparse* A
    int64_t parts


cdef int check_pointers(Pointers* job, int64_t part, int thread, index_t* _i, void* _v) noexcept nogil:
    cdef const index_t* Ap = <index_t*>job.A.indptr
    cdef int64_t i
    cdef index_t signs = 0
    for i in range(share(job.A.m, part, job.parts), share(job.A.m, part + 1, job.parts)):
        signs |= Ap[i + 1] | (Ap[i + 1] - Ap[i])
    return DAMAGED if signs < 0 else OK


cdef tuple view(matrix, Sparse* A, dtype=None):
    """As `peek`, and check the row pointers, so that the kernel may trust them."""
    buffers = peek(matrix, A, dtype)
    cdef int threads = team_size(A.m // 8)
    cdef Pointers job = Pointers(A, threads)
    cdef Task task = <Task>check_pointers[int64_t] if A.wide else <Task>check_pointers[int32_t]
    if A.indptr != NULL and run(task, &job, threads, threads):
        raise damage(buffers)
    return buffers


cdef tuple view_pair(left, right, Sparse* A, Sparse* B, bint wide, left_dtype, right_dtype):
    """View two matrices with one index width: int64 if either has it, or `wide` asks for it."""
    left, right = view(left, A, left_dtype), view(right, B, right_dtype)
    wide = wide or A.wide or B.wide
    if wide and not A.wide:
        left = peek(widened(left), A, left_dtype)
    if wide and not B.wide:
        right = peek(widened(right), B, right_dtype)
    return left, right


cdef tuple allocate(Sparse* C, bint compressed, int64_t m, int64_t n, int64_t nnz, bint wide, int type_num):
    """Point C at new, unfilled buffers, and return them as a Matrix."""
    data = empty(nnz, type_num)
    cols = empty(nnz, index_type(wide))
    major = empty(m + 1 if compressed else nnz, index_type(wide))
    C.indptr = address(major) if compressed else NULL
    C.rows = NULL if compressed else address(major)
    C.cols, C.data = address(cols), <char*>address(data)
    C.m, C.n, C.nnz, C.wide, C.cast = m, n, nnz, wide, NULL
    C.size = C.stored_size = cnp.PyArray_ITEMSIZE(data)
    C.slot = slot_of(wide, type_num)
    return <tuple>(record(major, None, cols, data, m, n) if compressed else record(None, major, cols, data, m, n))


cdef int64_t counts_to_offsets(int64_t* counts, int64_t length) noexcept nogil:
    """Replace each count by the sum of those before it, and return the sum of all."""
    cdef int64_t k, total = 0
    for k in range(length):
        counts[k], total = total, total + counts[k]
    return total


def normalised(matrix):
    """The same matrix on contiguous buffers of exactly its entries, with sound row pointers."""
    cdef Sparse A
    return tuple.__new__(Matrix, view(matrix, &A))


def widened(matrix):
    """The same matrix with int64 indices."""
    indptr, rows, cols, data, m, n = matrix
    return Matrix(*[None if b is None else plain(b, INT64) for b in (indptr, rows, cols)], data, m, n)


def damage(*matrices):
    """The error for a kernel that met DAMAGED, naming what is wrong."""
    for indptr, rows, cols, _, m, n in matrices:
        if indptr is not None and (falls := np.flatnonzero(indptr[1:] < indptr[:m])).size:
            return ValueError(f"indptr must be a non-decreasing sequence, but falls after position {falls[0]}")
        for indices, length in (rows, m), (cols, n):
            if indices is not None and (bad := np.flatnonzero((indices < 0) | (indices >= length))).size:
                rule = ">= 0" if indices[bad[0]] < 0 else f"< {length}"
                return ValueError(f"indices must be {rule}, but entry {bad[0]} has index {indices[bad[0]]}")
    return ValueError("the array's buffers were changed while it was being read")
