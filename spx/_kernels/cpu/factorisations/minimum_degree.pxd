from libc.stdint cimport int32_t

from .ordering_graph cimport Graph

cdef int eliminate(const Graph* G, int32_t inner, int32_t* order, double* next_look, int thread) noexcept nogil
