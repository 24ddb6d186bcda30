# What the kernels of this folder share. They take int32 indices, as SuperLU does, and double-precision values.
# Positions in a factor are int64.

cimport numpy as cnp
from cpython.time cimport monotonic
from libc.stdint cimport int64_t, uint32_t

from ..support.buffers cimport type_of, view
from ..support.types cimport Sparse, complex128_t

cdef extern from "Python.h" nogil:
    ctypedef int PyGILState_STATE
    PyGILState_STATE PyGILState_Ensure()
    void PyGILState_Release(PyGILState_STATE state)
    int PyErr_CheckSignals()
    void* PyErr_Occurred()

ctypedef fused value_t:
    double
    complex128_t

cdef enum:
    NONE = -1  # in place of a vertex, a column or a supernode

# Statuses, beyond those of `types`.
cdef enum:
    NO_MEMORY = 16
    INTERRUPTED = 17
    BREAKDOWN = 18  # a pivot cannot be used


cdef inline tuple view_rows(matrix, Sparse* A):
    """As `view`, for the only matrices that these kernels take."""
    cdef tuple buffers = view(matrix, A)
    if A.indptr == NULL or A.wide or A.m != A.n or type_of(buffers[3]) not in (cnp.NPY_DOUBLE, cnp.NPY_CDOUBLE):
        raise ValueError("the matrix must be square and compressed, with int32 indices and double-precision values")
    return buffers


cdef inline bint has_stray_column(const Sparse* A) noexcept nogil:
    """For a kernel that follows each index many times, one quick pass is cheaper than a check at each."""
    cdef const uint32_t* columns = <uint32_t*>A.cols
    cdef uint32_t greatest = 0
    cdef int64_t p
    for p in range(A.nnz):
        greatest = max(greatest, columns[p])
    return A.nnz > 0 and greatest >= A.n


cdef inline double real_part(value_t x) noexcept nogil:
    if value_t is double:
        return x
    else:
        return x.real


cdef inline value_t conjugate(value_t x) noexcept nogil:
    if value_t is double:
        return x
    else:
        return x.conjugate()


cdef inline double magnitude(value_t x) noexcept nogil:
    """The modulus to within a factor of the root of 2, without overflow or a root."""
    if value_t is double:
        return abs(x)
    else:
        return abs(x.real) + abs(x.imag)


cdef inline bint interrupted(double* next_look, int thread) noexcept nogil:
    """Whether a signal handler has raised. Only the calling thread asks, at most 20 times a second."""
    if thread != 0 or monotonic() < next_look[0]:
        return False
    cdef bint has_just_begun = next_look[0] == 0
    next_look[0] = monotonic() + 0.05
    if has_just_begun:  # taking the GIL may cost more than a short job
        return False
    cdef PyGILState_STATE state = PyGILState_Ensure()
    cdef bint raised = PyErr_CheckSignals() != 0
    PyGILState_Release(state)
    return raised


cdef inline int checked(int status) except -1:
    """Raise what `interrupted` found, or MemoryError; pass any other status on."""
    if PyErr_Occurred() != NULL:
        return -1
    if status == NO_MEMORY:
        raise MemoryError("there is no room for the workspace of a factorisation")
    return status
