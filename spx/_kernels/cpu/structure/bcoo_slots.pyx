"""Between the padded, batched slots of a BCOO array and flat entries. Built once for each instruction set."""

cimport numpy as cnp
from libc.stdint cimport int32_t, int64_t

from ..support.buffers cimport address, counts_to_offsets, index_type, plain, slot_of, type_of
from ..support.types cimport DAMAGED, OK, Table, Task, index_t, item_t, share, stream
from ..runtime.allocator cimport empty, shrink
from ..runtime.threads cimport part_count, run, team_size

import numpy as np

from ..support import tables

cnp.import_array()

cdef enum:
    CHUNK = 1024
    PADDED = 3  # a status: there is padding where none was expected

ctypedef fused flat_t:
    int32_t
    int64_t

cdef object INT64 = np.dtype(np.int64)


cdef struct Slots:
    const void* indices
    const int64_t* owners
    const int64_t* lengths
    const int64_t* weights
    const int64_t* offsets
    int64_t patterns, batches, nse, axes, outputs, parts, total
    int64_t* counts  # of each part's live slots; then where each part begins
    char* flat
    int64_t* kept


cdef inline int64_t find_live(
    const Slots* job, const index_t* indices, int64_t count, const int64_t axes, int32_t* found
) noexcept nogil:
    """List the slots that are not padding, unless all are live. Returns how many; -1 for a negative index."""
    cdef int64_t p, k, live = 0
    cdef index_t signs = 0, excess = 0
    cdef bint inside
    for p in range(count):
        for k in range(axes):
            signs |= indices[p * axes + k]
            excess |= <index_t>(job.lengths[k] - 1) - indices[p * axes + k]
    if signs < 0 or excess >= 0:
        return -1 if signs < 0 else count
    for p in range(count):
        inside = True
        for k in range(axes):
            inside &= indices[p * axes + k] < job.lengths[k]
        found[live] = <int32_t>p
        live += inside
    return live


cdef inline int walk_slots(Slots* job, int64_t part, const int64_t axes, index_t* _i, flat_t* _v) noexcept nogil:
    cdef int32_t found[CHUNK]
    cdef int64_t slots = job.batches * job.nse, start = share(slots, part, job.parts)
    cdef int64_t stop = share(slots, part + 1, job.parts), out = 0 if job.flat == NULL else job.counts[part]
    cdef int64_t batch = start // max(job.nse, 1), count, live, output, p, k, slot
    cdef int64_t first, size, checked_from = 0, checked_to = 0
    cdef const index_t* indices
    cdef flat_t* flat
    cdef flat_t offset, total
    cdef flat_t weights[64]
    while start < stop:
        count = min(CHUNK, stop - start, (batch + 1) * job.nse - start)
        first = start + (job.owners[batch] - batch) * job.nse
        indices, live = <index_t*>job.indices + first * axes, count
        if job.total != slots or not checked_from <= first <= checked_to - count:
            # Where no padding is expected, a whole chunk is checked at once, however small the batches are.
            size = count if job.total != slots else min(CHUNK, job.patterns * job.nse - first)
            live, checked_from, checked_to = find_live(job, indices, size, axes, found), first, first + size
            if live < 0 or (live < size and job.total == slots):
                return DAMAGED if live < 0 else PADDED
            live = min(live, count)
        for p in range(0, count * axes, 16):
            stream(indices + p, 4 * sizeof(index_t))
        for output in range(0 if job.flat == NULL else job.outputs):
            flat, offset = <flat_t*>job.flat + output * job.total + out, job.offsets[output * job.batches + batch]
            for k in range(axes):
                weights[k] = <flat_t>job.weights[output * axes + k]
            for p in range(live):
                slot, total = p if live == count else found[p], offset
                for k in range(axes):
                    total += weights[k] * <flat_t>indices[slot * axes + k]
                flat[p] = total
        if job.kept != NULL:
            for p in range(live):
                job.kept[out + p] = start + (p if live == count else found[p])
        start, out = start + count, out + live
        batch += start == (batch + 1) * job.nse
    if job.flat == NULL:
        job.counts[part] = out
    return OK


cdef int fold_part(Slots* job, int64_t part, int thread, index_t* _i, flat_t* _v) noexcept nogil:
    """flat[r, p] = offsets[r, batch] + weights[r] . indices[p] for each live slot; with no `flat`, count."""
    if job.axes == 2:
        return walk_slots(job, part, 2, _i, _v)
    return walk_slots(job, part, job.axes, _i, _v)


def fold_slots(
    cnp.ndarray indices, cnp.ndarray owners, tuple lengths, cnp.ndarray weights, cnp.ndarray offsets, bint wide
):
    """Flat indices of the slots that are not padding, and which slots those are: None if all."""
    cdef Slots job
    cdef bint narrow = indices.dtype == np.int32 and max(lengths, default=0) < 2**31
    indices, bounds = plain(indices, None if narrow else INT64), np.array(lengths, INT64)
    owners, weights, offsets = plain(owners, INT64), plain(weights, INT64), plain(offsets, INT64)
    job.indices, job.owners, job.lengths = address(indices), <int64_t*>address(owners), <int64_t*>address(bounds)
    job.weights, job.offsets, job.outputs = <int64_t*>address(weights), <int64_t*>address(offsets), weights.shape[0]
    job.batches, job.patterns, job.nse, job.axes = len(owners), indices.shape[0], indices.shape[1], indices.shape[2]
    cdef int status, threads = team_size(job.batches * (job.nse + 16))
    job.parts, job.kept, job.total = part_count(threads), NULL, job.batches * job.nse
    counts = empty(job.parts, cnp.NPY_INT64)
    job.counts = <int64_t*>address(counts)
    cdef Task task = <Task>fold_part[int32_t, int64_t] if narrow else <Task>fold_part[int64_t, int64_t]
    if not wide:
        task = <Task>fold_part[int32_t, int32_t] if narrow else <Task>fold_part[int64_t, int32_t]
    # Most arrays have no padding, and need no counting pass.
    cdef int64_t part
    for part in range(job.parts):
        job.counts[part] = share(job.total, part, job.parts)
    flat, kept = empty(job.outputs * job.total, index_type(wide)), None
    job.flat = <char*>address(flat)
    status = run(task, &job, job.parts, threads)
    if status == PADDED:
        job.flat, job.total = NULL, -1
        status = run(task, &job, job.parts, threads)
        if status == OK:
            job.total = counts_to_offsets(job.counts, job.parts)
            flat, kept = shrink(flat, job.outputs * job.total), empty(job.total, cnp.NPY_INT64)
            job.flat, job.kept = <char*>address(flat), <int64_t*>address(kept)
            run(task, &job, job.parts, threads)
    if status != OK:
        raise ValueError(f"indices must not be negative, but one is {indices.min()}")
    return flat.reshape(job.outputs, job.total), kept


cdef struct Padding:
    const int64_t* indptr
    const void* blocks
    const void* fill
    void* out
    int64_t batches, nse, width, pitch, parts


cdef int pad_part(Padding* job, int64_t part, int thread, void* _i, item_t* _v) noexcept nogil:
    """out[b, s] = blocks[indptr[b] + s] as far as batch b has blocks, and `fill` after that."""
    cdef int64_t slots = job.batches * job.nse, start = share(slots, part, job.parts), width = job.width
    cdef int64_t stop = share(slots, part + 1, job.parts), batch = start // max(job.nse, 1), pitch = job.pitch
    cdef int64_t slot, c, end, filled
    cdef const item_t* blocks
    cdef item_t* out = <item_t*>job.out
    cdef item_t fill = (<item_t*>job.fill)[0]
    while start < stop:
        end = min((batch + 1) * job.nse, stop)
        filled = max(min(batch * job.nse + job.indptr[batch + 1] - job.indptr[batch], end), start)
        blocks = <item_t*>job.blocks + (job.indptr[batch] - batch * job.nse) * width
        for slot in range(start, filled):
            if width == 1:
                out[slot * pitch] = blocks[slot]
            else:
                for c in range(width):
                    out[slot * pitch + c] = blocks[slot * width + c]
        for slot in range(filled, end):
            for c in range(width):
                out[slot * pitch + c] = fill
        start, batch = end, batch + 1
    return OK


cdef Table PAD_PART


def _register(int slot, index_t _i, item_t _v):
    PAD_PART[slot] = <Task>pad_part[item_t]


tables.fill(_register, tables.ITEMS)


def pad_rows(cnp.ndarray indptr, cnp.ndarray blocks, fill, cnp.ndarray out):
    """Deal the rows of `blocks` out to batches, as sound row pointers say, and pad each batch with `fill`.

    `out` is (batches, nse, width): a C-contiguous array, or some columns of one.
    """
    cdef Padding job
    indptr, blocks, fill = plain(indptr, INT64), plain(blocks, out.dtype), np.array(fill, out.dtype)
    job.indptr, job.blocks, job.fill, job.out = <int64_t*>address(indptr), address(blocks), address(fill), address(out)
    job.batches, job.nse, job.width = out.shape[0], out.shape[1], out.shape[2]
    job.pitch = out.strides[1 if job.nse > 1 else 0] // out.itemsize
    cdef int threads = team_size(cnp.PyArray_SIZE(out) // 2)
    job.parts = part_count(threads)
    run(PAD_PART[slot_of(False, type_of(out))], &job, job.parts, threads)
