from libc.stdint cimport int32_t, int64_t

from .ordering_graph cimport Adjacency


cdef class Tree:
    # Columns are numbered in a postorder of the elimination tree.
    cdef Adjacency graph
    cdef readonly object order  # the vertex that each column is
    cdef object position        # the column that each vertex is
    cdef object parents, counts
    cdef readonly int64_t entries
    cdef readonly double operations
