cimport numpy as cnp
from libc.stdint cimport int32_t, int64_t

cdef struct Supernode:
    # Consecutive columns of L that are stored as one dense panel, by columns. The panel's first rows are those same
    # columns, and what it holds above their diagonal means nothing.
    int32_t first, width, height
    int32_t parent, first_descendant
    int64_t rows      # where its sorted rows begin
    int64_t values    # where its panel begins
    int64_t updates   # where the updates that it takes begin; they end where the next supernode's begin


cdef struct Update:
    # Rows `begin` to `end` of an earlier supernode are columns of this one.
    int32_t source, begin, end


cdef struct Layout:
    int32_t n, count, tallest
    Supernode* nodes  # in postorder, and one more that marks the ends
    int32_t* rows
    Update* updates
    int32_t* order
    int32_t* position
    int32_t* owner    # each column's supernode


cdef struct Schedule:
    # Group g is the supernodes in cuts[g]:cuts[g + 1] whose subtrees lie wholly in that range, so groups need
    # nothing of each other. The rest are the `top`, which is cut into runs at `runs`.
    int32_t groups, top_count, run_count
    int32_t* cuts
    int32_t* top
    int32_t* runs


cdef class Supernodes:
    cdef Layout layout
    cdef Schedule for_factors, for_solves
    cdef list buffers
    cdef readonly object order
    cdef readonly int64_t size
    cdef readonly double operations

    cdef void* keep(self, int64_t size) except NULL
    cdef int share_out(self, Schedule* schedule, const double* work, int groups) except -1


cdef const void* panels_of(Supernodes layout, cnp.ndarray values) except NULL


cdef inline bint in_group(const Layout* L, const Schedule* schedule, int64_t group, int32_t s) noexcept nogil:
    return L.nodes[s].first_descendant >= schedule.cuts[group]
