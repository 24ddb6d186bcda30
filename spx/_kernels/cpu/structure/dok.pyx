"""Reading DOK's dictionary, whose keys users may set to anything."""

cimport numpy as cnp
from cpython.float cimport PyFloat_AS_DOUBLE, PyFloat_Check
from libc.stdint cimport INT32_MAX, int64_t

from ..runtime.allocator cimport empty
from ..support.buffers cimport address, index_type
from ..support.types cimport outside, set_index

import numpy as np

cnp.import_array()


def from_values(dict cells not None, cnp.dtype dtype):
    """The dictionary's values, in its order."""
    cdef int64_t p = 0, count = len(cells)
    cdef cnp.ndarray values = empty(count, cnp.NPY_DOUBLE) if dtype.type_num == cnp.NPY_DOUBLE else None
    if values is not None:  # floats, which most are, are read far faster here
        for value in cells.values():
            if not PyFloat_Check(value) or p == count:
                break
            (<double*>address(values))[p] = PyFloat_AS_DOUBLE(value)
            p += 1
    return values if values is not None and p == count else np.fromiter(cells.values(), dtype, count)


def from_keys(dict cells not None, int64_t m, int64_t n, int64_t count):
    """The rows and the columns of the dictionary's `count` keys, in its order."""
    cdef bint wide = max(m, n) > INT32_MAX
    cdef int64_t i, j, p = 0
    if len(cells) != count:
        raise ValueError("the dictionary was changed while it was being read")
    rows, cols = empty(count, index_type(wide)), empty(count, index_type(wide))
    for i, j in cells:
        if outside(i, m) or outside(j, n) or p == count:
            raise ValueError(f"the key {(i, j)} is out of range for shape {(m, n)}")
        set_index(address(rows), wide, p, i)
        set_index(address(cols), wide, p, j)
        p += 1
    return rows, cols
