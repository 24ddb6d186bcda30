"""Laying a matrix out in slices, as sell.pxd describes. Built once for each instruction set."""

cimport numpy as cnp
from libc.math cimport fabs
from libc.stdint cimport INT16_MAX, int16_t, int32_t, int64_t, uint8_t, uint16_t, uint32_t, uint64_t
from libc.string cimport memset

from ..support.entry_iterator cimport BLOCK, ROWS, Block, next_block, open_entries
from ..support.buffers cimport address, plain, view
from ..support.types cimport (
    CACHE_LINE, DAMAGED, OK, RELAXED, Sparse, Task, atomic_add, ceil_div, index_t, last_row_within, lowest_bit,
    prefetch, row_start, share
)
from ..support.simd cimport real_t
from ..support.bitset cimport as_bits
from ..runtime.allocator cimport empty, shrink, workspace
from .sell cimport LANES, LONGEST, Band, Slice, column_bytes, stored_t
from ..runtime.threads cimport run, team_size

from ..support.buffers import damage

cnp.import_array()

cdef enum:
    ROW_COST = 8                            # in entries
    BAND_WORK = ROW_COST * ((1 << 16) - 4)  # keeps a band's rows within 16 bits
    TOO_LARGE = 3                           # a status: the padding has outgrown the room
    NARROWEST = 12                          # bits of a panel whose piece of x fits a first-level cache
    STRETCH = 1024


cdef struct Strip:
    uint32_t start  # within the band's entries
    uint32_t row


cdef struct Slicing:
    Sparse A
    Band* bands
    int64_t parts, longest
    int64_t classes  # of strips: by panel, then by length
    int shift        # from a column to its panel
    char* scratch
    int64_t spacing
    char* out
    int64_t used, room


cdef int64_t band_start(const Slicing* job, int64_t part, int64_t* row) noexcept nogil:
    """The position at which a band begins, which may be inside its first row."""
    cdef const Sparse* A = &job.A
    cdef int64_t work = share(A.nnz + ROW_COST * A.m, part, job.parts)
    row[0] = last_row_within(A, work, ROW_COST)
    return A.nnz if row[0] == A.m else min(work - ROW_COST * row[0], row_start(A, row[0] + 1))


cdef int narrowest(const real_t* Ax, int64_t count) noexcept nogil:
    """The bytes of the least stored_t that holds these values."""
    cdef int64_t p, stretch
    cdef int differs = 0, not_short = 0, not_single = 0
    cdef float single, rounder = 3 << 22  # adding it leaves no fraction
    for stretch in range(ceil_div(count, STRETCH)):
        for p in range(stretch * STRETCH, min((stretch + 1) * STRETCH, count)):
            single = <float>Ax[p]
            differs |= Ax[p] != Ax[0]
            not_single |= single != Ax[p]
            not_short |= (fabs(single) > INT16_MAX) | (single + rounder - rounder != single)
        if differs and (not_single or (not_short and real_t is float)):
            return sizeof(real_t)
    return 0 if not differs else 4 if not_short else 2


cdef int64_t find_runs(
    const Slicing* job, int64_t first, int64_t start, int64_t stop, Strip* runs, index_t* _i
) noexcept nogil:
    """List where a new row or panel begins, and then the end. Returns how many begin, or -1 if damaged."""
    cdef Block block
    cdef const index_t* Ai
    cdef const index_t* Aj
    cdef uint64_t words[BLOCK >> 3]
    cdef uint8_t* begins = <uint8_t*>words
    cdef uint64_t word
    cdef index_t signs = 0, last = <index_t>(job.A.n - 1), high_bits = -(1 << job.shift)
    cdef int64_t p, w, size, count = 0
    open_entries(&block, &job.A, start, stop, ROWS)
    while next_block(&block):
        Ai, Aj, size = <index_t*>block.rows, <index_t*>block.cols, block.size
        begins[0] = not count or Ai[0] - first != runs[count - 1].row or (Aj[0] ^ (Aj - 1)[0]) & high_bits != 0
        for p in range(size):
            signs |= Aj[p] | (last - Aj[p])
        for p in range(1, size):
            begins[p] = (Ai[p] ^ Ai[p - 1]) | (Aj[p] ^ Aj[p - 1]) & high_bits != 0
        memset(begins + size, 0, -size & 63)
        for w in range(ceil_div(size, 64)):
            word = as_bits(words + 8 * w)
            while word:
                p, word = 64 * w + lowest_bit(word), word & (word - 1)
                runs[count] = Strip(block.start - start + p, Ai[p] - first)
                count += 1
    runs[count].start = stop - start
    return -1 if signs < 0 else count


cdef inline void deal(
    const Slicing* job, const index_t* Aj, const Strip* runs, int64_t count, uint32_t* cursors, Strip* strips
) noexcept nogil:
    """Cut the runs into strips, and put each at its class's cursor; or only count, if `strips` is NULL."""
    cdef int64_t k, p, length, stop
    cdef uint32_t* cursor
    cdef int shift = job.shift
    for k in range(count):
        p, stop = runs[k].start, runs[k + 1].start
        while p < stop:
            length = min(stop - p, LONGEST)
            cursor = cursors + (Aj[p] >> shift) * LONGEST + length - 1
            if strips != NULL:
                strips[cursor[0]] = Strip(p, runs[k].row)
            cursor[0] += 1
            p += length


cdef inline bint is_diagonal(const index_t* Aj, const Strip* strips, int64_t lanes, int64_t length) noexcept nogil:
    cdef const index_t* leader = Aj + strips[0].start
    cdef const index_t* follower
    cdef index_t differ = 0
    cdef int64_t lane, k
    if lanes < LANES or Aj[strips[LANES - 1].start] - leader[0] != LANES - 1:
        return False
    for lane in range(1, LANES):
        follower = Aj + strips[lane].start
        for k in range(length):
            differ |= follower[k] - leader[k] - <index_t>lane
    return differ == 0


cdef inline bint are_adjacent(const Strip* strips) noexcept nogil:
    cdef uint32_t lane, differ = 0
    for lane in range(1, LANES):
        differ |= strips[lane].row - strips[0].row - lane
    return differ == 0


cdef bint claim_slices(
    Slicing* job, Band* band, const index_t* Aj, const Strip* strips, const uint32_t* ends, Slice* slices
) noexcept nogil:
    """Fill in the slices' headers but for the rows, and claim room for them. False if there is none."""
    cdef int64_t kind, length, k = 0, size = 0, steps = 0
    for kind in range(job.classes):
        length = kind % LONGEST + 1
        while k < ends[kind]:
            slices.panel, slices.length = kind // LONGEST, length
            slices.diagonal = is_diagonal(Aj, strips + k, ends[kind] - k, length)
            slices.adjacent = slices.diagonal and are_adjacent(strips + k)
            size += sizeof(Slice) + column_bytes(length, slices.diagonal)
            steps += length
            k, slices = min(k + LANES, ends[kind]), slices + 1
    cdef int64_t value_bytes = steps * LANES * band.value_bytes
    band.start = atomic_add(&job.used, size + value_bytes, RELAXED)
    band.middle = band.start + size
    return band.middle + value_bytes <= job.room


cdef void write_slices(
    const Slicing* job, const Band* band, const index_t* Aj, const real_t* Ax, const Strip* strips,
    const uint32_t* ends, const Slice* slices, stored_t* _s,
) noexcept nogil:
    cdef char* out = job.out + band.start
    cdef uint16_t* cols
    cdef stored_t* values = <stored_t*>(job.out + band.middle)
    cdef int64_t starts[LANES]
    cdef int64_t lane, step, end, length, k = 0, mask = (1 << job.shift) - 1
    while out < job.out + band.middle:
        (<Slice*>out)[0], length = slices[0], slices.length
        end = ends[slices.panel * LONGEST + length - 1]
        for lane in range(LANES):
            for step in range(0, length + 8, 8):
                prefetch(Ax + strips[k + lane + 2 * LANES].start + step)
                prefetch(Aj + strips[k + lane + 2 * LANES].start + step)
            starts[lane] = strips[min(k + lane, end - 1)].start
            (<Slice*>out).rows[lane] = strips[k + lane].row if k + lane < end else band.height + 1
        cols = <uint16_t*>(out + sizeof(Slice))
        for step in range(length):
            if slices.diagonal:
                cols[step] = Aj[starts[0] + step] & mask
            else:
                for lane in range(LANES):
                    cols[LANES * step + lane] = Aj[starts[lane] + step] & mask
            if stored_t is not char:
                for lane in range(LANES):
                    values[LANES * step + lane] = <stored_t>Ax[starts[lane] + step]
        out, values = <char*>cols + column_bytes(length, slices.diagonal), values + LANES * length
        k, slices = min(k + LANES, end), slices + 1


cdef int slice_band(Slicing* job, int64_t part, int thread, index_t* _i, real_t* _v) noexcept nogil:
    """Sort a band's strips by class, claim room for their slices, and write them."""
    cdef Band* band = job.bands + part
    cdef int64_t last, start = band_start(job, part, &band.first), stop = band_start(job, part + 1, &last)
    cdef const index_t* Aj = <index_t*>job.A.cols + start
    cdef const real_t* Ax = <real_t*>job.A.data + start
    cdef Strip* strips = <Strip*>(job.scratch + thread * job.spacing)
    cdef uint32_t* cursors = <uint32_t*>(strips + job.longest)
    cdef Strip* runs = <Strip*>(cursors + job.classes)
    cdef Slice* slices = <Slice*>runs  # which are done with by then
    cdef int64_t kind, total = 0, count = find_runs(job, band.first, start, stop, runs, _i)
    if count < 0:
        return DAMAGED
    memset(cursors, 0, job.classes * sizeof(uint32_t))
    deal(job, Aj, runs, count, cursors, NULL)
    for kind in range(job.classes):
        cursors[kind], total = total, total + cursors[kind]
    deal(job, Aj, runs, count, cursors, strips)
    band.height, band.value_bytes, band.value = last - band.first, narrowest(Ax, stop - start), Ax[0] if count else 0
    if not claim_slices(job, band, Aj, strips, cursors, slices):
        return TOO_LARGE
    if band.value_bytes == 0:
        write_slices(job, band, Aj, Ax, strips, cursors, slices, <char*>NULL)
    elif band.value_bytes == 2:
        write_slices(job, band, Aj, Ax, strips, cursors, slices, <int16_t*>NULL)
    elif band.value_bytes == 4:
        write_slices(job, band, Aj, Ax, strips, cursors, slices, <float*>NULL)
    else:
        write_slices(job, band, Aj, Ax, strips, cursors, slices, <double*>NULL)
    return OK


def slice_rows(matrix, cnp.dtype dtype):
    """The layout of a compressed matrix whose values fit `dtype`, float32 or float64, for `sell_spmv`.

    Returns None if the entries are so scattered that the layout would be mostly padding.
    """
    cdef Slicing job
    cdef Sparse* A = &job.A
    matrix = view(matrix.with_data(plain(matrix.data, dtype)), A)
    cdef int threads = team_size(A.nnz + A.m)
    cdef int64_t work = A.nnz + ROW_COST * A.m
    # Several bands a thread balance the load, but each band pads its own slices.
    job.parts = threads * max(ceil_div(work, BAND_WORK * threads), min(work // threads >> 16, 4), 1)
    job.longest = ceil_div(work, job.parts) + 3 * LANES  # prefetching looks past the last strip
    # Panels are as narrow as leaves the strips long.
    job.shift = NARROWEST
    while job.shift < 16 and <double>A.nnz * (1 << job.shift) < <double>LONGEST * A.m * A.n:
        job.shift += 1
    job.classes = ((A.n >> job.shift) + 1) * LONGEST
    if job.classes > job.longest + 4096:
        return None
    job.spacing = job.longest * 2 * sizeof(Strip) + job.classes * (sizeof(uint32_t) + sizeof(Slice))
    job.spacing += -job.spacing % CACHE_LINE + CACHE_LINE
    _scratch = workspace(threads * job.spacing, &job.scratch)
    job.used, job.room = 0, A.nnz * (A.size + 8) + (1 << 16)
    bands, slices = empty(job.parts * sizeof(Band), cnp.NPY_UINT8), empty(job.room, cnp.NPY_UINT8)
    job.bands, job.out = <Band*>address(bands), <char*>address(slices)
    cdef Task task = <Task>slice_band[int64_t, float] if A.wide else <Task>slice_band[int32_t, float]
    if A.size == 8:
        task = <Task>slice_band[int64_t, double] if A.wide else <Task>slice_band[int32_t, double]
    cdef int status = run(task, &job, job.parts, threads)
    if status == DAMAGED:
        raise damage(matrix)
    return None if status else (bands, shrink(slices, job.used), job.shift, A.m, A.n, A.nnz)
