"""A @ x on the layout of sell.pxd, fused with a linear combination. Built once for each instruction set."""

cimport numpy as cnp
from libc.stdint cimport int16_t, int64_t, uint16_t
from libc.string cimport memset

from ..solvers.combination cimport Combination, Sum, combine_range, open_combination
from ..support.buffers cimport address, plain, type_of
from ..support.types cimport CACHE_LINE, OK, Task, ceil_div, prefetch, share
from ..support.simd cimport Doubles, Floats, as_words, converted, loaded, real_t, vector_t, vector_of
from ..runtime.allocator cimport workspace
from .sell cimport LANES, Band, Slice, column_bytes, stored_t
from ..runtime.threads cimport run, team_size

cnp.import_array()

cdef enum:
    AHEAD = 8192  # bytes by which prefetching leads


cdef struct Ends:
    # A band's sums over its first row, which earlier bands may have begun, and over the row that it leaves unfinished.
    double first, carry
    Sum sum  # of the combination, over its other rows


cdef struct Product:
    const Band* bands
    const char* slices
    int64_t count, parts
    int shift
    const void* x
    Combination how
    Ends* ends
    char* scratch
    int64_t spacing


cdef inline void add_step(vector_t* total, vector_t x, const stored_t* values, vector_t same) noexcept nogil:
    if stored_t is char:
        total.v += same.v * x.v
    elif stored_t is int16_t:
        total.v += converted(as_words(loaded(x.v, values), x.v), x.v) * x.v
    else:
        total.v += converted(loaded(x.v, values), x.v) * x.v


cdef inline void sum_slices(
    const Product* job, const Band* band, real_t* y, stored_t* _s, vector_t* _v
) noexcept nogil:
    """y[rows[lane]] += sum over steps of values[step, lane] * x[cols[step, lane]], for each slice."""
    cdef const char* at = job.slices + band.start
    cdef const char* stop = job.slices + band.middle
    cdef const Slice* header
    cdef const uint16_t* cols
    cdef const stored_t* values = <stored_t*>stop
    cdef const real_t* x
    cdef vector_t totals[LANES]
    cdef vector_t taken, same
    cdef int64_t _, step, k, lane, length, stride = 0 if stored_t is char else LANES
    cdef int64_t width = sizeof(taken) // sizeof(real_t), registers = LANES // width
    for lane in range(width):
        (<real_t*>&same)[lane] = <real_t>band.value
    while at < stop:
        header = <Slice*>at
        x, length = <real_t*>job.x + (<int64_t>header.panel << job.shift), header.length
        for k in range(registers):
            totals[k].v = vector_of(taken.v, 0)
        prefetch(at + AHEAD)
        at += sizeof(Slice)
        if header.diagonal:
            cols, at = <uint16_t*>at, at + column_bytes(length, True)
            for step in range(length):
                prefetch(<char*>values + AHEAD)
                for k in range(registers):
                    add_step(&totals[k], (<vector_t*>(x + cols[step]))[k], values + k * width, same)
                values += stride
            if header.adjacent:
                for k in range(registers):
                    (<vector_t*>(y + header.rows[0]))[k].v += totals[k].v
                continue
        else:
            for _ in range(length):
                cols = <uint16_t*>at
                prefetch(at + AHEAD)
                prefetch(<char*>values + AHEAD)
                for k in range(registers):
                    for lane in range(width):
                        (<real_t*>&taken)[lane] = x[cols[k * width + lane]]
                    add_step(&totals[k], taken, values + k * width, same)
                at, values = at + 2 * LANES, values + stride
        for lane in range(LANES):
            y[header.rows[lane]] += (<real_t*>totals)[lane]


cdef inline void sum_band(const Product* job, const Band* band, real_t* y, vector_t* _v) noexcept nogil:
    if band.value_bytes == 0:
        sum_slices(job, band, y, <char*>NULL, _v)
    elif band.value_bytes == 2:
        sum_slices(job, band, y, <int16_t*>NULL, _v)
    elif band.value_bytes == 4:
        sum_slices(job, band, y, <float*>NULL, _v)
    else:
        sum_slices(job, band, y, <double*>NULL, _v)


cdef inline void multiply_band(Product* job, int64_t part, int thread, real_t* _v) noexcept nogil:
    cdef const Band* band = job.bands + part
    cdef real_t* sums = <real_t*>(job.scratch + thread * job.spacing)
    memset(sums, 0, (band.height + 2) * sizeof(real_t))
    if real_t is float:
        sum_band(job, band, sums, <Floats*>NULL)
    else:
        sum_band(job, band, sums, <Doubles*>NULL)
    cdef int64_t shared = part > 0 and band.height > 0
    cdef Sum total = combine_range(&job.how, sums + shared, band.first + shared, band.height - shared)
    job.ends[part] = Ends(sums[0], sums[band.height], total)


cdef int multiply_bands(Product* job, int64_t part, int thread, void* _i, real_t* _v) noexcept nogil:
    """A thread takes neighbouring bands, whose pieces of the vectors it is likely to have in its own cache."""
    cdef int64_t band
    for band in range(share(job.count, part, job.parts), share(job.count, part + 1, job.parts)):
        multiply_band(job, band, thread, _v)
    return OK


cdef double finish_shared_rows(const Product* job, int64_t parts, real_t* _v) noexcept:
    """Finish each later band's first row, and return the combination's sum."""
    cdef double total = job.ends[0].sum.real, carry = job.ends[0].carry
    cdef real_t row
    cdef int64_t part
    for part in range(1, parts):
        if job.bands[part].height:
            row, carry = <real_t>(carry + job.ends[part].first), 0
            total += job.ends[part].sum.real + combine_range(&job.how, &row, job.bands[part].first, 1).real
        carry += job.ends[part].carry
    return total


def sliced_combine(
    tuple layout, cnp.ndarray out not None, a, cnp.ndarray x not None, b=0, y=None, c=0, z=None, against=None
):
    cdef Product job
    cdef int64_t m, n, nnz, part, tallest = 0
    bands, slices, job.shift, m, n, nnz = layout
    if type_of(out) not in (cnp.NPY_FLOAT, cnp.NPY_DOUBLE) or cnp.PyArray_SIZE(out) != m or cnp.PyArray_SIZE(x) != n:
        raise ValueError(f"the layout is for real vectors of length {n}, and results of length {m}")
    x = plain(x, out.descr)
    open_combination(&job.how, out, a, out, b, y, c, z, against)
    cdef int64_t parts = len(bands) // sizeof(Band)
    cdef int threads = <int>min(team_size(nnz // 2 + m), parts)
    job.bands, job.slices, job.x = <Band*>address(bands), <char*>address(slices), address(x)
    job.count, job.parts = parts, threads
    for part in range(parts):
        tallest = max(tallest, job.bands[part].height)
    job.spacing = ceil_div((tallest + 2) * cnp.PyArray_ITEMSIZE(out), CACHE_LINE) * CACHE_LINE
    _scratch = workspace(threads * job.spacing + parts * sizeof(Ends), &job.scratch)
    job.ends = <Ends*>(job.scratch + threads * job.spacing)
    if type_of(out) == cnp.NPY_FLOAT:
        run(<Task>multiply_bands[float], &job, threads, threads)
        return finish_shared_rows(&job, parts, <float*>NULL)
    run(<Task>multiply_bands[double], &job, threads, threads)
    return finish_shared_rows(&job, parts, <double*>NULL)
