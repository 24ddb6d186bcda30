from libc.stdint cimport int32_t

from .ordering_graph cimport Graph

cdef enum:
    LEFT = 0
    RIGHT = 1
    SEPARATOR = 2

cdef int bisect(const Graph* G, int32_t* side, double* next_look, int thread) noexcept nogil
