# Vectors of either precision as registers of doubles. A complex vector is a real one of twice the length.

cimport numpy as cnp

from ..support.buffers cimport type_of
from ..support.simd cimport VECTOR_BYTES, Doubles, converted, loaded, real_t, vector_of

cdef extern from * nogil:
    """
    #define stored(a, p) ({UNALIGNED(S, __typeof__(*(p)), LANES_OF(a) * sizeof(*(p))); *(S*)(p) = converted(a, S);})
    """
    void stored(double vector, void* values)  # the opposite of `loaded`


cdef inline int lanes() noexcept nogil:
    return VECTOR_BYTES // sizeof(double)


cdef inline Doubles load(const real_t* x) noexcept nogil:
    cdef Doubles register
    register.v = converted(loaded(register.v, x), register.v)
    return register


cdef inline Doubles zero() noexcept nogil:
    cdef Doubles register
    register.v = vector_of(register.v, 0)
    return register


cdef inline Doubles times_i(Doubles z) noexcept nogil:
    cdef Doubles swapped, signs
    cdef int lane
    for lane in range(lanes()):
        (<double*>&swapped)[lane] = (<double*>&z)[lane ^ 1]
        (<double*>&signs)[lane] = 1 if lane & 1 else -1
    swapped.v *= signs.v
    return swapped


cdef inline bint is_single(cnp.ndarray x) except -1:
    if type_of(x) not in (cnp.NPY_FLOAT, cnp.NPY_DOUBLE, cnp.NPY_CFLOAT, cnp.NPY_CDOUBLE):
        raise TypeError("the solvers' vectors are real or complex, of single or double precision")
    return type_of(x) in (cnp.NPY_FLOAT, cnp.NPY_CFLOAT)
