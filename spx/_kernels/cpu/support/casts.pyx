"""Conversions between dtypes, for kernels to run on a block of values at a time."""

cimport cython
cimport numpy as cnp
from libc.stdint cimport int8_t, int16_t, int32_t, int64_t, uint8_t, uint16_t, uint32_t, uint64_t

from .types cimport SLOTS, Cast, bool_t, clongdouble_t, complex64_t, complex128_t

from . import tables

cnp.import_array()

ctypedef fused complex_t:
    complex64_t
    complex128_t
    clongdouble_t

ctypedef fused source_t:
    bool_t
    int8_t
    int16_t
    int32_t
    int64_t
    uint8_t
    uint16_t
    uint32_t
    uint64_t
    float
    double
    long double
    complex64_t
    complex128_t
    clongdouble_t

# Cython varies two arguments independently only if their fused types are different ones.
ctypedef fused target_t:
    bool_t
    uint8_t
    uint16_t
    uint32_t
    uint64_t
    float
    double
    long double
    complex64_t
    complex128_t
    clongdouble_t


cdef void convert(const source_t* source, target_t* target, int64_t count) noexcept nogil:
    """target = source, for any cast but from complex to real or from float to integer."""
    cdef int64_t k
    for k in range(count):
        if target_t is bool_t:
            target[k] = source[k] != 0
        elif source_t in complex_t:
            if target_t in complex_t:
                target[k].real, target[k].imag = source[k].real, source[k].imag
        elif target_t in complex_t:
            target[k].real, target[k].imag = source[k], 0
        else:
            target[k] = <target_t>source[k]


cdef Cast CASTS[SLOTS][SLOTS]


def _register(int type_num, source_t _v):
    casts = {
        "bool_t": <size_t>convert[source_t, bool_t],
        "uint8_t": <size_t>convert[source_t, uint8_t],
        "uint16_t": <size_t>convert[source_t, uint16_t],
        "uint32_t": <size_t>convert[source_t, uint32_t],
        "uint64_t": <size_t>convert[source_t, uint64_t],
        "float": <size_t>convert[source_t, float],
        "double": <size_t>convert[source_t, double],
        "long double": <size_t>convert[source_t, cython.longdouble],
        "float complex": <size_t>convert[source_t, complex64_t],
        "double complex": <size_t>convert[source_t, complex128_t],
        "long double complex": <size_t>convert[source_t, clongdouble_t],
    }
    for target, member in tables.NUMBERS.items():
        CASTS[type_num][<int>target] = <Cast><size_t>casts[member]


for _type_num, _member in tables.VALUES.items():
    _register[_member](_type_num, 0)


cdef Cast find_cast(cnp.dtype source, cnp.dtype target) noexcept:
    """NULL if the bits can stay as they are."""
    cdef bint alike = source.kind == target.kind or (source.kind in b"iu" and target.kind in b"iu")
    if alike and source.itemsize == target.itemsize:
        return NULL
    return CASTS[source.type_num][target.type_num]
