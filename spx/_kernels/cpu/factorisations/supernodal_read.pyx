"""What else a factor in panels gives: its diagonal, its columns, and entries of the inverse of its matrix."""

cimport numpy as cnp
from libc.stdint cimport INT32_MAX, int32_t, int64_t
from libc.string cimport memcpy

from .common cimport INTERRUPTED, checked, conjugate, interrupted, value_t
from .dense_blas cimport blas_has_room, divide_by_lower, gemm
from .supernodes cimport Layout, Supernode, Supernodes, panels_of
from .tuning cimport WIDEST_PANEL
from ..runtime.allocator cimport empty
from ..support.buffers cimport address, allocate, plain, type_of
from ..support.types cimport OK, Sparse, complex128_t, outside, set_index

import numpy as np

cnp.import_array()


def factor_diagonal(Supernodes layout not None, cnp.ndarray values not None):
    """The diagonal of L, which is real."""
    cdef const Layout* L = &layout.layout
    cdef const double* reals = <double*>panels_of(layout, values)
    cdef const Supernode* node
    cdef int64_t j, step = values.itemsize // sizeof(double)
    diagonal = empty(L.n, cnp.NPY_DOUBLE)
    for j in range(L.n):
        node = L.nodes + L.owner[j]
        (<double*>address(diagonal))[j] = reals[step * (node.values + (j - node.first) * (node.height + 1))]
    return diagonal


def factor_columns(Supernodes layout not None, cnp.ndarray values not None):
    """The transpose of L in canonical compressed form, with the zeros that its panels store."""
    cdef const Layout* L = &layout.layout
    cdef const char* panels = <char*>panels_of(layout, values)
    cdef const Supernode* node
    cdef Sparse C
    cdef int64_t i, j, s, end = 0, entries = L.nodes[L.count].values
    for s in range(L.count):
        entries -= L.nodes[s].width * (L.nodes[s].width - 1) // 2
    result = allocate(&C, True, L.n, L.n, entries, entries > INT32_MAX, type_of(values))
    set_index(C.indptr, C.wide, 0, 0)
    with nogil:
        for s in range(L.count):
            node = L.nodes + s
            for j in range(node.width):
                memcpy(
                    C.data + end * C.size, panels + (node.values + j * (node.height + 1)) * C.size,
                    (node.height - j) * C.size,
                )
                for i in range(j, node.height):
                    set_index(C.cols, C.wide, end, L.rows[node.rows + i])
                    end += 1
                set_index(C.indptr, C.wide, node.first + j + 1, end)
    return result


cdef void gather_below(
    const Layout* L, const Supernode* node, const value_t* Z, value_t* block, int32_t* places
) noexcept nogil:
    """block = the whole of Z at the rows below a supernode and the same columns, which later panels hold."""
    cdef const int32_t* rows = L.rows + node.rows + node.width
    cdef const Supernode* holder = node
    cdef const value_t* column
    cdef int64_t i, j, place, m = node.height - node.width
    for j in range(m):
        if rows[j] >= holder[1].first:
            holder, place = L.nodes + L.owner[rows[j]], 0
            for i in range(j, m):
                while L.rows[holder.rows + place] != rows[i]:
                    place += 1
                places[i] = <int32_t>place
        column = Z + holder.values + <int64_t>places[j] * holder.height
        for i in range(j, m):
            block[j + i * m], block[i + j * m] = conjugate(column[places[i]]), column[places[i]]


cdef int invert_panels(
    const Layout* L, const value_t* values, value_t* Z, value_t* space, int32_t* places
) noexcept nogil:
    """Z = inv(L L^H) where L has entries, from the root down (Takahashi; Erisman and Tinney).

    For a panel [D; B], with G = inv(D) and F = B G: the part below is -Z_below F, and the diagonal block is
    G^H G - F^H times that part.
    """
    cdef const Supernode* node
    cdef value_t* out
    cdef value_t* block = space + <int64_t>L.tallest * WIDEST_PANEL
    cdef int64_t i, j, s, w, h
    cdef double next_look = 0
    for s in range(L.count - 1, -1, -1):
        node = L.nodes + s
        w, h, out = node.width, node.height, Z + node.values
        memcpy(space, values + node.values, w * h * sizeof(value_t))
        for j in range(w):
            for i in range(w):
                space[i + j * h] = <double>(i == j)
        divide_by_lower("N", h, w, values + node.values, h, space, h)  # [G; F]
        gemm("CN", w, w, w, 1, space, h, space, h, 0, out, h)
        if h > w:
            gather_below(L, node, Z, block, places)
            gemm("NN", h - w, w, h - w, -1, block, h - w, space + w, h, 0, out + w, h)
            gemm("CN", w, w, h - w, -1, space + w, h, out + w, h, 1, out, h)
        if interrupted(&next_look, 0):
            return INTERRUPTED
    return OK


cdef bint look_up(const Layout* L, const value_t* Z, int64_t row, int64_t column, value_t* out) noexcept nogil:
    if outside(row, L.n) or outside(column, L.n):
        return False
    cdef int32_t i = max(L.position[row], L.position[column]), j = min(L.position[row], L.position[column])
    cdef const Supernode* node = L.nodes + L.owner[j]
    cdef int64_t middle, low = 0, high = node.height - 1
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if L.rows[node.rows + middle] < i else (low, middle)
    cdef value_t found = Z[node.values + low + <int64_t>(j - node.first) * node.height]
    out[0] = found if i == L.position[row] else conjugate(found)
    return L.rows[node.rows + low] == i


cdef int select_entries(Supernodes layout, cnp.ndarray values, rows, cols, value_t* out) except -1:
    cdef const Layout* L = &layout.layout
    cdef const value_t* panels = <value_t*>panels_of(layout, values)
    inverse, places = empty(layout.size, type_of(values)), empty(L.tallest, cnp.NPY_INT32)
    scratch = empty(<int64_t>L.tallest * (L.tallest + WIDEST_PANEL), type_of(values))
    cdef value_t* Z = <value_t*>address(inverse)
    cdef value_t* space = <value_t*>address(scratch)
    cdef int32_t* positions = <int32_t*>address(places)
    cdef int64_t p
    cdef int status
    if not blas_has_room(1):
        raise MemoryError("there is no room for BLAS's buffer")
    with nogil:
        status = invert_panels(L, panels, Z, space, positions)
    checked(status)
    for p in range(rows.size):
        if not look_up(L, Z, (<int64_t*>address(rows))[p], (<int64_t*>address(cols))[p], out + p):
            raise ValueError(f"entry ({rows[p]}, {cols[p]}) is outside the pattern that was analysed")
    return 0


def inverse_entries(Supernodes layout not None, cnp.ndarray values not None, rows, cols):
    """inv(A)[rows, cols], for places where A or its factor has an entry."""
    rows, cols = plain(rows, np.dtype(np.int64)), plain(cols, np.dtype(np.int64))
    if rows.ndim != 1 or rows.shape != cols.shape:
        raise ValueError("rows and columns must be vectors of one length")
    out = empty(rows.size, type_of(values))
    if values.itemsize == sizeof(double):
        select_entries(layout, values, rows, cols, <double*>address(out))
    else:
        select_entries(layout, values, rows, cols, <complex128_t*>address(out))
    return out
