"""Threaded passes over dense buffers: copies, casts and NumPy's ufuncs."""

cimport numpy as cnp
from libc.stdint cimport int64_t
from libc.string cimport memcpy

from .blocks cimport BLOCK
from .buffers cimport address, plain, slot_of, type_of
from .casts cimport find_cast
from .common cimport OK, Cast, Table, Task, ceil_div, clongdouble_t, index_t, item_t, share
from .loops cimport Loop, call_loop, clear_errors, collect_errors, find_loop, report_errors
from .memory cimport empty, new_array
from .team cimport part_count, run, team_size

import numpy as np

from . import tables
from .loops import has_loop

cnp.import_array()

cdef enum:
    STRIP = 32
    BYTES_PER_UNIT = 16  # streamed in the time of one unit of work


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


cdef bint is_simple(cnp.ndarray array) noexcept:
    return cnp.PyArray_ISBEHAVED_RO(array) and cnp.PyArray_ISNUMBER(array) and type_of(array) != cnp.NPY_FLOAT16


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
    if dtype is None and cnp.PyArray_SIZE(source) <= BLOCK * BLOCK // 8 and cnp.PyArray_CheckExact(source):
        return cnp.PyArray_NewCopy(source, cnp.NPY_CORDER)
    return copy_into(new_array((<object>source).shape, source.dtype if dtype is None else np.dtype(dtype)), source)


cdef struct Input:
    const char* data
    int stride  # 0 for a scalar
    Cast cast


cdef struct Map:
    Loop loop
    Input inputs[2]
    char* out
    int64_t count, parts
    int64_t period  # of the second operand, along which the first stands still; or 0
    int64_t errors


cdef const void* fetch(const Input* source, int64_t start, int64_t count, void* buffer) noexcept nogil:
    if source.cast == NULL:
        return source.data + start * source.stride
    source.cast(source.data + start * source.stride, buffer, count)
    return buffer


cdef int map_part(Map* job, int64_t part, int thread, void* _i, void* _v) noexcept nogil:
    """out[k] = f(a[k], b[k]); with a period, out[k] = f(a[k // period], b[k % period])."""
    cdef clongdouble_t left[BLOCK]
    cdef clongdouble_t right[BLOCK]
    cdef const Input* a = &job.inputs[0]
    cdef const Input* b = &job.inputs[1]
    cdef int64_t k = share(job.count, part, job.parts), stop = share(job.count, part + 1, job.parts), count
    cdef const char* first
    cdef const char* second
    cdef char* out
    clear_errors()
    while k < stop:
        out = job.out + k * job.loop.sizes[job.loop.arity]
        if job.period:
            count = min(stop - k, job.period - k % job.period)
            first, second = a.data + k // job.period * a.stride, b.data + k % job.period * b.stride
        else:
            count = stop - k if a.cast == NULL and b.cast == NULL else min(stop - k, BLOCK)
            first, second = <char*>fetch(a, k, count, left), <char*>fetch(b, k, count, right)
        call_loop(&job.loop, count, first, a.stride != 0 and job.period == 0, second, b.stride != 0, out)
        k += count
    collect_errors(&job.errors)
    return OK


cdef int run_map(Map* job, ufunc, list operands, tuple dtypes, cnp.ndarray out, int threads) except -1:
    cdef cnp.ndarray operand
    cdef int k
    job.inputs[1] = Input(NULL, 0, NULL)
    for k, operand in enumerate(operands):
        job.inputs[k] = Input(
            <char*>address(operand), operand.itemsize if operand.ndim else 0, find_cast(operand.descr, dtypes[k])
        )
    job.loop, job.errors = find_loop(ufunc, dtypes), 0
    job.out, job.count, job.parts = <char*>address(out), cnp.PyArray_SIZE(out), part_count(threads)
    run(<Task>map_part, job, job.parts, threads)
    return report_errors(ufunc, job.errors)


def apply(ufunc, tuple operands, tuple dtypes, cnp.ndarray out=None):
    """ufunc(*operands) in the loop `dtypes`, for one or two arrays of one shape, or 0-d.

    `out` may be one of the operands. Floating-point errors are reported as NumPy reports them.
    """
    cdef cnp.ndarray largest = operands[0] if (<cnp.ndarray>operands[0]).ndim else operands[len(operands) - 1]
    cdef int threads = team_size(cnp.PyArray_SIZE(largest) * (<cnp.dtype>dtypes[0]).itemsize // BYTES_PER_UNIT)
    if threads == 1 or not has_loop(ufunc, dtypes) or not all([is_simple(a) for a in operands]):
        # NumPy finds a loop of mixed dtypes by itself, and may know it under another name for int64.
        signature = dtypes if dtypes[0] == dtypes[len(operands) - 1] else (None, None, None)
        return ufunc(*operands, out=out, signature=signature, casting="unsafe")
    cdef Map job
    job.period = 0
    result = out
    if out is None or not cnp.PyArray_ISCARRAY(out) or out.dtype != dtypes[len(operands)]:
        result = new_array((<object>largest).shape, dtypes[len(operands)])
    run_map(&job, ufunc, [plain(a, None if a.ndim else t) for a, t in zip(operands, dtypes)], dtypes, result, threads)
    return result if out is None or out is result else copy_into(out, result)


def outer(ufunc, cnp.ndarray a, cnp.ndarray b, cnp.dtype dtype):
    """ufunc.outer(a, b).ravel() for 1-D arrays, computed in `dtype`."""
    out = empty(min(<object>a.shape[0] * b.shape[0], 1 << 62), dtype.type_num)
    cdef Map job
    cdef int threads = team_size(cnp.PyArray_NBYTES(out) // BYTES_PER_UNIT)
    job.period = b.shape[0]
    run_map(&job, ufunc, [plain(a, dtype), plain(b, dtype)], (dtype,) * 3, out, threads)
    return out
