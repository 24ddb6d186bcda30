"""Copies and casts of dense buffers, on all threads."""

cimport numpy as cnp
from libc.stdint cimport int64_t
from libc.string cimport memcpy

from ..support cimport tuning
from ..support.entry_iterator cimport BLOCK
from ..support.buffers cimport address, is_simple, slot_of, type_of
from ..support.casts cimport find_cast
from ..support.types cimport OK, Cast, Table, Task, ceil_div, index_t, item_t, share
from ..runtime.allocator cimport new_array
from ..runtime.threads cimport BYTES_PER_UNIT, run, team_size

import numpy as np

from ..support import tables

cnp.import_array()

cdef enum:
    STRIP = 32


cdef struct Copy:
    const char* source
    char* target
    int64_t rows, columns, parts
    int64_t row_stride, column_stride, target_stride  # in bytes
    int size, target_size
    Cast cast


cdef int copy_flat(Copy* job, int64_t part, int thread, void* _i, void* _v) noexcept nogil:
    cdef int64_t start = share(job.columns, part, job.parts), count = share(job.columns, part + 1, job.parts) - start
    if job.cast == NULL:
        memcpy(job.target + start * job.size, job.source + start * job.size, count * job.size)
    else:
        job.cast(job.source + start * job.size, job.target + start * job.target_size, count)
    return OK


cdef int copy_strided(Copy* job, int64_t part, int thread, void* _i, item_t* _v) noexcept nogil:
    """target[i, c] = source[i, c], in squares, so that neither side is read against its grain for long."""
    cdef int64_t strips = ceil_div(job.rows, STRIP), strip, band, i, c
    cdef int64_t column_stride = job.column_stride
    cdef const char* source
    cdef item_t* target
    for strip in range(share(strips, part, job.parts), share(strips, part + 1, job.parts)):
        for band in range(ceil_div(job.columns, STRIP)):
            for i in range(strip * STRIP, min((strip + 1) * STRIP, job.rows)):
                source, target = job.source + i * job.row_stride, <item_t*>(job.target + i * job.target_stride)
                for c in range(band * STRIP, min((band + 1) * STRIP, job.columns)):
                    target[c] = (<item_t*>(source + c * column_stride))[0]
    return OK


cdef Table COPY_STRIDED


def _register(int slot, index_t _i, item_t _v):
    COPY_STRIDED[slot] = <Task>copy_strided[item_t]


tables.fill(_register, tables.ITEMS)


def copy_into(cnp.ndarray target, cnp.ndarray source):
    """target[...] = source, for arrays of one shape that do not overlap. Returns `target`."""
    cdef Copy job
    cdef int threads = team_size(cnp.PyArray_NBYTES(target) // BYTES_PER_UNIT)
    cdef Task task = NULL
    if cnp.PyArray_SIZE(target) > BLOCK and is_simple(source) and is_simple(target):
        job.source, job.target, job.parts = <char*>address(source), <char*>address(target), threads
        job.size, job.target_size = source.itemsize, target.itemsize
        job.cast = find_cast(source.descr, target.descr)
        if cnp.PyArray_IS_C_CONTIGUOUS(source) and cnp.PyArray_IS_C_CONTIGUOUS(target):
            # NumPy warns of what other casts may lose.
            if job.cast == NULL or cnp.PyArray_CanCastSafely(type_of(source), type_of(target)):
                task, job.columns = <Task>copy_flat, cnp.PyArray_SIZE(target)
        elif target.ndim == 2 and job.cast == NULL and target.strides[1] == job.size:
            task = COPY_STRIDED[slot_of(False, type_of(target))]
            job.rows, job.columns = target.shape[0], target.shape[1]
            job.row_stride, job.column_stride = source.strides[0], source.strides[1]
            job.target_stride = target.strides[0]
    if task == NULL:
        np.copyto(target, source, casting="unsafe")
    else:
        run(task, &job, job.parts, threads)
    return target


def copy(cnp.ndarray source, dtype=None):
    """A contiguous copy of a 1-D buffer, cast to `dtype`."""
    if dtype is None and cnp.PyArray_SIZE(source) <= tuning.SMALL_COPY and cnp.PyArray_CheckExact(source):
        return cnp.PyArray_NewCopy(source, cnp.NPY_CORDER)
    return copy_into(new_array((<object>source).shape, source.dtype if dtype is None else np.dtype(dtype)), source)
