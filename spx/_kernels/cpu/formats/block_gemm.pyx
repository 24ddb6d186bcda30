"""Batches of small dense products, c += a @ b, of any one size. Built once for each instruction set.

b is cut into panels of up to four rows by one vector, which fit in registers. Each panel's loop has constant bounds and
runs over the whole batch, so that choosing it costs little.
"""

cimport numpy as cnp
from libc.stdint cimport int64_t

from ..support.simd cimport (
    VECTOR_BYTES, Double2, Double4, Double8, Float2, Float4, Float8, Float16, float_lanes_t, in_every_lane, lanes_t
)
from ..support.types cimport SLOTS, index_t, leading_zeros, lowest_bit, number_t

from ..support import tables

cdef enum:
    DEEPEST = 4  # rows of a panel

cdef struct Panel:
    int64_t top, left  # in b
    int64_t depth

ctypedef void (*PanelKernel)(const Batch* batch, int64_t count, Panel panel, void* _v) noexcept nogil


cdef inline void add_column(
    const Batch* batch, int64_t count, Panel panel, const int depth, number_t* _v
) noexcept nogil:
    """c[:, left] += a[:, rows] @ b[rows, left], for the panel's rows and each product."""
    cdef Gemm gemm = batch.gemm[0]
    cdef const number_t* a
    cdef number_t* c
    cdef number_t b[DEEPEST]
    cdef number_t total
    cdef int64_t t, _r, k
    for t in range(count):
        a = <number_t*>batch.products[t].a + panel.top * gemm.depth_step
        c = <number_t*>batch.products[t].c + panel.left
        for k in range(depth):
            b[k] = (<number_t*>batch.products[t].b)[(panel.top + k) * gemm.width + panel.left]
        for _r in range(gemm.height):
            total = a[0] * b[0]
            for k in range(1, depth):
                total += a[k * gemm.depth_step] * b[k]
            c[0] += total
            a, c = a + gemm.row_step, c + gemm.width


cdef inline void add_vector(
    const Batch* batch, int64_t count, Panel panel, const int depth, lanes_t* _v
) noexcept nogil:
    """As `add_column`, for a vector of columns of real floats."""
    cdef Gemm gemm = batch.gemm[0]
    cdef int size = 4 if lanes_t in float_lanes_t else 8
    cdef const char* a
    cdef char* c
    cdef lanes_t b[DEEPEST]
    cdef lanes_t total
    cdef int64_t t, _r, k
    for t in range(count):
        a = batch.products[t].a + panel.top * gemm.depth_step * size
        c = batch.products[t].c + panel.left * size
        for k in range(depth):
            b[k] = (<lanes_t*>(batch.products[t].b + ((panel.top + k) * gemm.width + panel.left) * size))[0]
        for _r in range(gemm.height):
            total.v = in_every_lane(a, 0, _v).v * b[0].v
            for k in range(1, depth):
                total.v += in_every_lane(a, k * gemm.depth_step, _v).v * b[k].v
            (<lanes_t*>c).v += total.v
            a, c = a + gemm.row_step * size, c + gemm.width * size


cdef void column_panel(const Batch* batch, int64_t count, Panel panel, number_t* _v) noexcept nogil:
    if panel.depth == 1:
        add_column(batch, count, panel, 1, _v)
    elif panel.depth == 2:
        add_column(batch, count, panel, 2, _v)
    elif panel.depth == 3:
        add_column(batch, count, panel, 3, _v)
    else:
        add_column(batch, count, panel, DEEPEST, _v)


cdef void vector_panel(const Batch* batch, int64_t count, Panel panel, lanes_t* _v) noexcept nogil:
    if panel.depth == 1:
        add_vector(batch, count, panel, 1, _v)
    elif panel.depth == 2:
        add_vector(batch, count, panel, 2, _v)
    elif panel.depth == 3:
        add_vector(batch, count, panel, 3, _v)
    else:
        add_vector(batch, count, panel, DEEPEST, _v)


cdef PanelKernel COLUMN_PANELS[SLOTS]
cdef PanelKernel VECTOR_PANELS[2][7]  # by whether the lanes are doubles, and the logarithm of the vector's bytes


def _register(int slot, index_t _i, number_t _v):
    COLUMN_PANELS[slot] = <PanelKernel>column_panel[number_t]


cdef void register_lanes(lanes_t* _v) noexcept:
    cdef int is_double = 0 if lanes_t in float_lanes_t else 1
    if sizeof(lanes_t) <= VECTOR_BYTES:  # wider ones are never chosen, and so need not be compiled
        VECTOR_PANELS[is_double][lowest_bit(sizeof(lanes_t))] = <PanelKernel>vector_panel[lanes_t]


tables.fill(_register, tables.NUMBERS)
register_lanes(<Float2*>NULL)
register_lanes(<Float4*>NULL)
register_lanes(<Float8*>NULL)
register_lanes(<Float16*>NULL)
register_lanes(<Double2*>NULL)
register_lanes(<Double4*>NULL)
register_lanes(<Double8*>NULL)


cdef void make_products(const Batch* batch, int64_t count) noexcept nogil:
    """Make the first `count` products. Several may add to one c."""
    cdef const Gemm* gemm = batch.gemm
    cdef bint has_vectors = gemm.type_num == cnp.NPY_FLOAT or gemm.type_num == cnp.NPY_DOUBLE
    cdef Panel panel = Panel(0, 0, 0)
    cdef PanelKernel kernel
    cdef int64_t columns, rows_left
    cdef int bits
    while panel.left < gemm.width:
        kernel, columns = COLUMN_PANELS[gemm.type_num], 1
        if has_vectors and gemm.width - panel.left > 1:
            bits = 63 - leading_zeros(min((gemm.width - panel.left) * gemm.size, VECTOR_BYTES))
            kernel, columns = VECTOR_PANELS[gemm.size == 8][bits], (1 << bits) // gemm.size
        panel.top = 0
        while panel.top < gemm.depth:
            rows_left = gemm.depth - panel.top
            panel.depth = DEEPEST if rows_left >= 2 * DEEPEST else rows_left if rows_left <= DEEPEST else rows_left // 2
            kernel(batch, count, panel, NULL)
            panel.top += panel.depth
        panel.left += columns
