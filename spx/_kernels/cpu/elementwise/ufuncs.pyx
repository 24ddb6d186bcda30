"""NumPy's ufuncs over dense buffers, on all threads."""

cimport numpy as cnp
from libc.stdint cimport int64_t

from ..support.entry_iterator cimport BLOCK
from ..support.buffers cimport address, is_simple, plain
from ..support.casts cimport find_cast
from ..support.types cimport OK, Cast, Task, clongdouble_t, share
from ..support.numpy_loops cimport Loop, call_loop, clear_errors, collect_errors, find_loop, report_errors
from ..runtime.allocator cimport empty, new_array
from ..runtime.threads cimport BYTES_PER_UNIT, part_count, run, team_size

import numpy as np

from .copies import copy_into
from ..support.numpy_loops import has_loop

cnp.import_array()

# The time of a function, in copies of its operand. Those not listed run at the speed of memory.
cdef dict COSTS = dict.fromkeys((np.divide, np.sqrt), 2) | dict.fromkeys((
    np.sin, np.tan, np.arcsin, np.arctan, np.sinh, np.tanh, np.arcsinh, np.arctanh, np.expm1, np.log1p, np.power
), 4)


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
    """ufunc(*operands) in the loop `dtypes`, for one or two arrays of one shape, or 0-d."""
    cdef cnp.ndarray first = operands[0], last = operands[len(operands) - 1], largest = first if first.ndim else last
    cdef int64_t work = cnp.PyArray_SIZE(largest) * (<cnp.dtype>dtypes[0]).itemsize // BYTES_PER_UNIT
    cdef int threads = team_size(work * COSTS.get(ufunc, 1))
    if threads == 1 and out is None and first.descr is dtypes[0] and last.descr is dtypes[len(operands) - 1]:
        return ufunc(*operands)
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
