# out = a x + b y + c z and <against, out>, in one pass. A kernel that has just made a piece of x, as a product
# has, finishes that piece with `combine_range` while it is still in cache.

cimport numpy as cnp
from libc.stdint cimport int64_t
from libc.string cimport memcpy, memset

from ..support.buffers cimport address, type_of
from ..support.simd cimport Doubles, lane_sum, real_t
from .lanes cimport lanes, load, stored, times_i, zero

cdef enum:
    TERMS = 3
    MOST_LANES = 8

cdef struct Combination:
    char* out            # NULL for just <against, x>
    const char* against  # NULL for `out`
    const char* vectors[TERMS]
    double real[TERMS]
    double imag[TERMS]
    int terms
    bint is_complex      # whether a weight or the sum has an imaginary part

cdef struct Sum:
    double real, imag


cdef inline Sum combine_registers(
    const Combination* how, real_t* out, const real_t** x, const real_t* against, int64_t length,
    int terms, bint is_complex,
) noexcept nogil:
    """`length` is a whole number of registers."""
    cdef Combination own = how[0]  # which no store can alias
    cdef Doubles total, value, real = zero(), imag = zero()
    cdef int64_t step, p
    cdef int term
    for step in range(length // lanes()):
        p, total = step * lanes(), zero()
        for term in range(terms):
            value = load(x[term] + p)
            total.v += own.real[term] * value.v
            if is_complex:
                total.v += own.imag[term] * times_i(value).v
        value = load(against + p) if against != NULL else total
        if out != NULL:
            stored(total.v, out + p)
        real.v += value.v * total.v
        if is_complex:
            imag.v += times_i(value).v * total.v
    return Sum(lane_sum(real), lane_sum(imag))


cdef inline Sum combine_tail(
    const Combination* how, real_t* out, const real_t** x, const real_t* against, int64_t start, int64_t stop
) noexcept nogil:
    """The numbers that do not fill a register, padded with zeros."""
    cdef real_t padded[TERMS + 2][MOST_LANES]
    cdef const real_t* rows[TERMS]
    cdef int64_t term, size = (stop - start) * sizeof(real_t)
    memset(padded, 0, sizeof(padded))
    for term in range(how.terms):
        rows[term] = <real_t*>memcpy(padded[term], x[term] + start, size)
    if against != NULL:
        against = <real_t*>memcpy(padded[TERMS], against + start, size)
    cdef Sum total = combine_registers(how, &padded[TERMS + 1][0], rows, against, lanes(), how.terms, how.is_complex)
    if out != NULL:
        memcpy(out + start, padded[TERMS + 1], size)
    return total


cdef inline Sum combine_range(
    const Combination* how, const real_t* piece, int64_t start, int64_t length
) noexcept nogil:
    """Combine `length` numbers from `start`. `piece` holds those of the first vector."""
    cdef real_t* out = NULL if how.out == NULL else <real_t*>how.out + start
    cdef const real_t* against = NULL if how.against == NULL else <real_t*>how.against + start
    cdef const real_t* x[TERMS]
    cdef int64_t term, whole = length - length % lanes()
    cdef Sum total, tail = Sum(0, 0)
    x[0] = piece
    for term in range(1, TERMS):
        x[term] = <real_t*>how.vectors[term] + start if term < how.terms else NULL
    if how.is_complex:
        total = combine_registers(how, out, x, against, whole, how.terms, True)
    elif how.terms == 1:
        total = combine_registers(how, out, x, against, whole, 1, False)
    elif how.terms == 2:
        total = combine_registers(how, out, x, against, whole, 2, False)
    else:
        total = combine_registers(how, out, x, against, whole, 3, False)
    if whole < length:
        tail = combine_tail(how, out, x, against, whole, length)
    return Sum(total.real + tail.real, total.imag + tail.imag)


cdef inline char* numbers_of(cnp.ndarray vector, cnp.ndarray like) except NULL:
    if vector is None or not cnp.PyArray_ISCARRAY_RO(vector) or type_of(vector) != type_of(like):
        raise ValueError("the vectors must be contiguous arrays of one dtype")
    if cnp.PyArray_SIZE(vector) != cnp.PyArray_SIZE(like):
        raise ValueError("the vectors must be of one length")
    return <char*>address(vector)


cdef inline int add_term(Combination* how, weight, vector, cnp.ndarray out) except -1:
    cdef double complex value = <double>weight if isinstance(weight, (float, int)) else complex(weight)
    if how.terms and value == 0:
        return 0
    if value.imag != 0 and not cnp.PyArray_ISCOMPLEX(out):
        raise TypeError("real vectors cannot take a complex weight")
    how.vectors[how.terms] = numbers_of(vector, out)
    how.real[how.terms], how.imag[how.terms] = value.real, value.imag
    how.is_complex |= value.imag != 0
    how.terms += 1
    return 0


cdef inline int open_combination(Combination* how, cnp.ndarray out, a, x, b, y, c, z, against) except -1:
    if not cnp.PyArray_ISWRITEABLE(out):
        raise ValueError("the result's vector is read-only")
    how.out, how.against = numbers_of(out, out), NULL if against is None else numbers_of(against, out)
    how.terms, how.is_complex = 0, against is not None and cnp.PyArray_ISCOMPLEX(out)
    add_term(how, a, x, out)
    add_term(how, b, y, out)
    return add_term(how, c, z, out)
