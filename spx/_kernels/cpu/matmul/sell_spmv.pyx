"""A @ x on the layout of sell.pxd. Built once for each instruction set."""

cimport numpy as cnp
from libc.stdint cimport int16_t, int64_t, uint16_t
from libc.string cimport memcpy, memset

from ..support.buffers cimport address, plain
from ..support.types cimport CACHE_LINE, OK, Task, ceil_div, prefetch
from ..support.simd cimport Doubles, Floats, as_words, converted, loaded, real_t, vector_t, vector_of
from ..runtime.allocator cimport empty, workspace
from .sell cimport LANES, Band, Slice, column_bytes, stored_t
from ..runtime.threads cimport run, team_size

cnp.import_array()

cdef enum:
    AHEAD = 8192  # bytes


cdef struct Product:
    const Band* bands
    const char* slices
    int shift
    const void* x
    void* y
    void* carries  # for each band, its sum over the row that it leaves unfinished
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


cdef int multiply_band(Product* job, int64_t part, int thread, void* _i, real_t* _v) noexcept nogil:
    cdef const Band* band = job.bands + part
    cdef real_t* sums = <real_t*>(job.scratch + thread * job.spacing)
    memset(sums, 0, (band.height + 2) * sizeof(real_t))
    if real_t is float:
        sum_band(job, band, sums, <Floats*>NULL)
    else:
        sum_band(job, band, sums, <Doubles*>NULL)
    memcpy(<real_t*>job.y + band.first, sums, band.height * sizeof(real_t))
    (<real_t*>job.carries)[part] = sums[band.height]
    return OK


cdef void add_carries(const Product* job, int64_t parts, int64_t m, real_t* y) noexcept:
    cdef int64_t part
    for part in range(1, parts):
        if job.bands[part].first < m:
            y[job.bands[part].first] += (<real_t*>job.carries)[part - 1]


def sliced_matmul(tuple layout, cnp.ndarray x, cnp.dtype dtype):
    """A @ x in float32 or float64, for what `slice_rows` made of A and a vector or one column."""
    cdef Product job
    cdef int64_t m, n, nnz, part, tallest = 0
    bands, slices, job.shift, m, n, nnz = layout
    x = plain(x, dtype)
    if cnp.PyArray_SIZE(x) != n:
        raise ValueError(f"the layout is for vectors of length {n}")
    cdef int64_t parts = len(bands) // sizeof(Band)
    cdef int threads = <int>min(team_size(nnz // 2 + m), parts)
    y, carries = empty(m, dtype.type_num), empty(parts, dtype.type_num)
    job.bands, job.slices = <Band*>address(bands), <char*>address(slices)
    job.x, job.y, job.carries = address(x), address(y), address(carries)
    for part in range(parts):
        tallest = max(tallest, job.bands[part].height)
    job.spacing = ceil_div((tallest + 2) * dtype.itemsize, CACHE_LINE) * CACHE_LINE
    _scratch = workspace(threads * job.spacing, &job.scratch)
    if dtype.type_num == cnp.NPY_FLOAT:
        run(<Task>multiply_band[float], &job, parts, threads)
        add_carries(&job, parts, m, <float*>job.y)
    else:
        run(<Task>multiply_band[double], &job, parts, threads)
        add_carries(&job, parts, m, <double*>job.y)
    return y if x.ndim == 1 else y[:, None]
