"""Index arithmetic: coordinates in one shape to coordinates in another. Built once for each instruction set."""

cimport numpy as cnp
from libc.stdint cimport INT64_MAX, int32_t, int64_t, uint32_t, uint64_t

from ..support.entry_iterator cimport BLOCK
from ..support.buffers cimport address, index_type, plain
from ..support.types cimport DAMAGED, OK, Task, index_t, outside, share
from ..runtime.allocator cimport empty
from ..runtime.threads cimport part_count, run, team_size

import math

import numpy as np

cnp.import_array()

cdef enum:
    MAX_AXES = 64

cdef enum Mode:
    RAISE
    WRAP
    CLIP


cdef struct Axis:
    void* indices
    bint wide
    int64_t length
    Mode mode


cdef struct Reshape:
    Axis sources[MAX_AXES]
    Axis targets[MAX_AXES]
    int n_sources, n_targets
    int64_t count, parts
    bint small  # flat positions fit 32 bits, where division is quicker


cdef bint fold_axis(const Axis* axis, const index_t* indices, int64_t count, uint64_t* flat) noexcept nogil:
    """flat = flat * length + index. False if an index is out of range."""
    cdef int64_t p, index, length = axis.length, signs = 0
    if axis.mode == RAISE:
        for p in range(count):
            signs |= indices[p] | (length - 1 - indices[p])
            flat[p] = flat[p] * length + indices[p]
        return signs >= 0
    for p in range(count):
        index = indices[p]
        if axis.mode == CLIP:
            index = min(max(index, 0), length - 1)
        elif outside(index, length):
            index %= length
            index += length if index < 0 else 0
        flat[p] = flat[p] * length + index
    return True


cdef void split_axis(const Reshape* job, int k, index_t* indices, int64_t count, uint64_t* flat) noexcept nogil:
    """flat, index = divmod(flat, length). The first axis takes what is left."""
    cdef uint64_t length = job.targets[k].length, quotient
    cdef double reciprocal = 1.0 / length
    cdef int64_t p
    if k == 0:
        for p in range(count):
            indices[p] = <index_t>flat[p]
    elif job.small:
        # Exact: the half keeps the product further from an integer than rounding can move it.
        for p in range(count):
            quotient = <uint32_t><int32_t>((<int32_t>flat[p] + 0.5) * reciprocal)
            flat[p], indices[p] = quotient, <index_t>(<uint32_t>flat[p] - <uint32_t>quotient * <uint32_t>length)
    else:
        for p in range(count):
            flat[p], indices[p] = flat[p] // length, <index_t>(flat[p] % length)


cdef int reshape_part(Reshape* job, int64_t part, int thread, void* _i, void* _v) noexcept nogil:
    cdef uint64_t flat[BLOCK]
    cdef int64_t p, count, start = share(job.count, part, job.parts), stop = share(job.count, part + 1, job.parts)
    cdef const Axis* axis
    cdef int k
    while start < stop:
        count = min(BLOCK, stop - start)
        for p in range(count):
            flat[p] = 0
        for k in range(job.n_sources):
            axis = &job.sources[k]
            if not (
                fold_axis(axis, <int64_t*>axis.indices + start, count, flat) if axis.wide
                else fold_axis(axis, <int32_t*>axis.indices + start, count, flat)
            ):
                return DAMAGED
        for k in reversed(range(job.n_targets)):
            if job.targets[k].wide:
                split_axis(job, k, <int64_t*>job.targets[k].indices + start, count, flat)
            else:
                split_axis(job, k, <int32_t*>job.targets[k].indices + start, count, flat)
        start += count
    return OK


cdef object INT32 = np.dtype(np.int32), INT64 = np.dtype(np.int64)
cdef dict MODES = {"raise": RAISE, "wrap": WRAP, "clip": CLIP}


def reshape_coords(coords, shape, new_shape, bint wide, modes=None):
    """The coordinates in `new_shape` that have the same C-order positions as `coords` in `shape`."""
    size = math.prod(shape)
    if size > INT64_MAX:
        raise ValueError(f"shape {tuple(shape)} has more elements than a 64-bit index can number")
    if len(coords) != len(shape) or not 0 < len(shape) <= MAX_AXES or len(new_shape) > MAX_AXES:
        raise ValueError(f"{len(coords)} index arrays do not fit shape {tuple(shape)}")
    cdef Reshape job
    cdef int k
    cdef list sources = [plain(c, INT32 if c.dtype == INT32 else INT64) for c in coords]
    job.n_sources, job.n_targets, job.count, job.small = len(shape), len(new_shape), len(sources[0]), size < 2**31
    for k in range(job.n_sources):
        if sources[k].shape != (job.count,) or coords[k].dtype.kind not in "iub":
            raise ValueError("index arrays must be 1-D, of integers, and of the same length")
        mode = MODES[modes[k]] if modes and shape[k] else RAISE
        job.sources[k] = Axis(address(sources[k]), sources[k].itemsize == 8, shape[k], mode)
    targets = tuple([empty(job.count, index_type(wide)) for _ in new_shape])
    for k in range(job.n_targets):
        job.targets[k] = Axis(address(targets[k]), wide, new_shape[k], RAISE)
    cdef int threads = team_size(job.count * (job.n_sources + 2 * job.n_targets) // 4)
    job.parts = part_count(threads)
    if run(<Task>reshape_part, &job, job.parts, threads):
        for k, indices in enumerate(sources):
            if job.sources[k].mode == RAISE and (bad := indices[(indices < 0) | (indices >= shape[k])]).size:
                raise ValueError(f"index {bad[0]} is out of bounds for axis {k} with size {shape[k]}")
    return targets
