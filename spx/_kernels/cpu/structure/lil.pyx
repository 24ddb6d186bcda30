"""Reading LIL's Python lists, which users edit and scipy's conversion trusts."""

cimport cython
cimport numpy as cnp
from cpython.float cimport PyFloat_AS_DOUBLE, PyFloat_Check
from cpython.list cimport PyList_GET_ITEM, PyList_GET_SIZE
from cpython.long cimport PyLong_CheckExact
from cpython.object cimport PyObject
from libc.stdint cimport INT32_MAX, int64_t

from ..support.buffers cimport address, allocate
from ..support.types cimport Sparse, bool_t, complex128_t, outside, set_index

cnp.import_array()

# Python's numbers are read fastest into the widest C type of their kind.
cdef dict READ_AS = dict.fromkeys("bBhHiI", cnp.NPY_INT64) | {"f": cnp.NPY_DOUBLE, "F": cnp.NPY_CDOUBLE}


# Counting a reference takes longer than reading a number. So Python's own numbers, which run no code when they are
# read, are only borrowed. Reading any other may shorten the list.

@cython.boundscheck(True)
cdef inline int64_t integer_at(list numbers, int64_t k) except? -1:
    if k < PyList_GET_SIZE(numbers) and PyLong_CheckExact(<object>PyList_GET_ITEM(numbers, k)):
        return <object>PyList_GET_ITEM(numbers, k)
    return numbers[k]


@cython.boundscheck(True)
cdef inline double real_at(list numbers, int64_t k) except? -1:
    if k < PyList_GET_SIZE(numbers) and PyFloat_Check(<object>PyList_GET_ITEM(numbers, k)):
        return PyFloat_AS_DOUBLE(<object>PyList_GET_ITEM(numbers, k))
    return numbers[k]


@cython.boundscheck(True)
cdef inline int store(cnp.ndarray array, int type_num, int64_t p, list values, int64_t k) except -1:
    """array[p] = values[k]."""
    if type_num == cnp.NPY_DOUBLE:
        (<double*>address(array))[p] = real_at(values, k)
    elif type_num == cnp.NPY_INT64:
        (<int64_t*>address(array))[p] = integer_at(values, k)
    elif type_num == cnp.NPY_CDOUBLE:
        (<complex128_t*>address(array))[p] = values[k]
    elif type_num == cnp.NPY_BOOL:
        (<bool_t*>address(array))[p] = values[k]
    else:
        cnp.PyArray_SETITEM(array, cnp.PyArray_GETPTR1(array, p), values[k])
    return 0


cdef inline list list_at(cnp.ndarray lists, int64_t i):
    return <list?>(<PyObject**>cnp.PyArray_GETPTR1(lists, i))[0]


def from_lists(cnp.ndarray columns not None, cnp.ndarray values not None, int64_t m, int64_t n, cnp.dtype dtype):
    """The compressed matrix with C[i, columns[i][k]] = values[i][k]. Lengths and indices are checked."""
    if not (cnp.PyArray_ISOBJECT(columns) and cnp.PyArray_ISOBJECT(values) and columns.ndim == values.ndim == 1):
        raise ValueError("rows and data must be 1-D arrays of lists, with dtype object")
    if not len(columns) == len(values) == m:
        raise ValueError(f"rows and data must hold {m} lists each, not {len(columns)} and {len(values)}")
    cdef Sparse C
    cdef list row, data
    cdef int64_t i, j, k, count, p = 0, nnz = 0
    for i in range(m):
        nnz += len(list_at(columns, i))
    cdef int type_num = READ_AS.get(dtype.char, dtype.type_num)
    result = allocate(&C, True, m, n, nnz, max(m, n, nnz) > INT32_MAX, type_num)
    cdef cnp.ndarray read = result[3]
    set_index(C.indptr, C.wide, 0, 0)
    for i in range(m):
        row, data = list_at(columns, i), list_at(values, i)
        count = len(row)
        if count != len(data) or count > nnz - p:
            raise ValueError(f"row {i} lists {count} columns and {len(data)} values")
        with cython.critical_section(row, data):
            for k in range(count):
                j = integer_at(row, k)
                if outside(j, n):
                    raise ValueError(f"indices must be >= 0 and < {n}, but row {i} has index {j}")
                set_index(C.cols, C.wide, p, j)
                store(read, type_num, p, data, k)
                p += 1
        set_index(C.indptr, C.wide, i + 1, p)
    cast = read.astype(dtype, copy=False)
    if cast is not read and type_num == cnp.NPY_INT64 and (cast != read).any():
        raise OverflowError(f"the value {read[cast != read][0]} is out of bounds for {dtype}")
    return (<object>result).with_data(cast)
