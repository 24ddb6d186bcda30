cimport numpy as cnp
from libc.stdint cimport int64_t

ctypedef void (*InnerLoop)(char** args, Py_ssize_t* count, Py_ssize_t* strides, void* data) noexcept nogil
ctypedef int (*ArgFunction)(const void* values, Py_ssize_t count, Py_ssize_t* position, void*) noexcept nogil

cdef struct Loop:
    InnerLoop function
    void* data
    int arity
    int sizes[3]  # of the operands, then of the result

cdef void clear_errors() noexcept nogil
cdef void collect_errors(int64_t* errors) noexcept nogil
cdef int report_errors(ufunc, int64_t errors) except -1
cdef Loop find_loop(ufunc, tuple dtypes) except *
cdef ArgFunction find_arg_function(cnp.dtype dtype, bint largest) noexcept


cdef inline void call_loop(
    const Loop* loop, int64_t count, const void* a, bint a_moves, const void* b, bint b_moves, void* out
) noexcept nogil:
    """out[k] = f(a[k], b[k]), where an operand that does not move is a scalar. A unary f ignores b."""
    cdef char* args[3]
    cdef Py_ssize_t strides[3]
    cdef Py_ssize_t length = count
    args[0], strides[0] = <char*>a, loop.sizes[0] * a_moves
    args[1], strides[1] = <char*>b, loop.sizes[1] * b_moves
    args[loop.arity], strides[loop.arity] = <char*>out, loop.sizes[loop.arity]
    loop.function(args, &length, strides, loop.data)


cdef inline void fold_loop(const Loop* loop, int64_t count, const void* values, void* total) noexcept nogil:
    """total = f(...f(f(total, values[0]), values[1])...)."""
    cdef char* args[3]
    cdef Py_ssize_t strides[3]
    cdef Py_ssize_t length = count
    args[0], args[1], args[2] = <char*>total, <char*>values, <char*>total
    strides[0], strides[1], strides[2] = 0, loop.sizes[1], 0
    loop.function(args, &length, strides, loop.data)
