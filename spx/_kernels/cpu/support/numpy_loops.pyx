"""NumPy's compiled inner loops, for kernels to call on blocks of values without the GIL.

They give NumPy's exact results and its SIMD for every dtype, with no code per operator here.
"""

cimport numpy as cnp
from libc.stdint cimport int64_t

from .types cimport RELAXED, atomic_or

import numpy as np

cdef extern from "numpy/ndarrayobject.h":
    ctypedef struct PyArray_ArrFuncs:
        void* argmax
        void* argmin
    PyArray_ArrFuncs* PyDataType_GetArrFuncs(cnp.dtype dtype)

cdef extern from "numpy/ufuncobject.h":
    int PyUFunc_GiveFloatingpointErrors(const char* name, int flags) except -1

cdef extern from "<fenv.h>" nogil:
    int FE_ALL_EXCEPT, FE_DIVBYZERO, FE_OVERFLOW, FE_UNDERFLOW, FE_INVALID
    int feclearexcept(int flags)
    int fetestexcept(int flags)

cnp.import_array()
cnp.import_ufunc()

cdef dict positions = {}


cdef int position_of(ufunc, tuple dtypes) except -2:
    key = ufunc, dtypes
    position = positions.get(key)
    if position is None:
        signatures = [tuple(map(np.dtype, codes.replace("->", ""))) for codes in ufunc.types]
        # Loops of other libraries, and integer powers, report errors through the interpreter.
        safe = getattr(np, ufunc.__name__, None) is ufunc and not (ufunc is np.power and dtypes[1].kind == "i")
        position = positions[key] = signatures.index(dtypes) if safe and dtypes in signatures else -1
    return position


def has_loop(ufunc, tuple dtypes):
    """Whether kernels can run `ufunc` on operands and a result of these dtypes."""
    return position_of(ufunc, dtypes) >= 0


cdef Loop find_loop(ufunc, tuple dtypes) except *:
    cdef int k, position = position_of(ufunc, dtypes)
    if position < 0:
        raise TypeError(f"{ufunc.__name__} has no compiled loop for {dtypes}")
    cdef Loop loop
    loop.function = <InnerLoop><void*>(<cnp.ufunc>ufunc).functions[position]
    loop.data = (<cnp.ufunc>ufunc).data[position] if (<cnp.ufunc>ufunc).data != NULL else NULL
    loop.arity = len(dtypes) - 1
    for k in range(loop.arity + 1):
        loop.sizes[k] = (<cnp.dtype>dtypes[k]).itemsize
    return loop


cdef ArgFunction find_arg_function(cnp.dtype dtype, bint largest) noexcept:
    cdef PyArray_ArrFuncs* functions = PyDataType_GetArrFuncs(dtype)
    return <ArgFunction>(functions.argmax if largest else functions.argmin)


cdef void clear_errors() noexcept nogil:
    if fetestexcept(FE_DIVBYZERO | FE_OVERFLOW | FE_UNDERFLOW | FE_INVALID):
        feclearexcept(FE_ALL_EXCEPT)


cdef void collect_errors(int64_t* errors) noexcept nogil:
    """Add this thread's floating-point flags to a job's, in NumPy's numbering."""
    cdef int flags = fetestexcept(FE_ALL_EXCEPT)
    atomic_or(
        errors,
        (flags & FE_DIVBYZERO != 0) | (flags & FE_OVERFLOW != 0) << 1
        | (flags & FE_UNDERFLOW != 0) << 2 | (flags & FE_INVALID != 0) << 3,
        RELAXED,
    )


cdef int report_errors(ufunc, int64_t errors) except -1:
    """Warn or raise, as `numpy.errstate` says."""
    return PyUFunc_GiveFloatingpointErrors(ufunc.__name__.encode(), <int>errors) if errors else 0
