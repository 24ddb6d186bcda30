"""Linear combinations and dot products of vectors. Built once for each instruction set."""

cimport numpy as cnp
from libc.stdint cimport int64_t

from ..runtime.threads cimport run, team_size
from ..support.simd cimport real_t
from ..support.types cimport CACHE_LINE, OK, Task, ceil_div, share
from .combination cimport Combination, Sum, add_term, combine_range, numbers_of, open_combination
from .lanes cimport is_single
from .tuning cimport NUMBERS_PER_UNIT

cnp.import_array()

cdef enum:
    MOST_PARTS = 256
    GRANULE = CACHE_LINE // 4  # numbers; parts share no cache line and split no complex number


cdef struct Job:
    Combination how
    int64_t length, parts
    Sum sums[MOST_PARTS]


cdef int combine_part(Job* job, int64_t part, int thread, void* _i, real_t* _v) noexcept nogil:
    cdef int64_t granules = ceil_div(job.length, GRANULE)
    cdef int64_t start = min(GRANULE * share(granules, part, job.parts), job.length)
    cdef int64_t stop = min(GRANULE * share(granules, part + 1, job.parts), job.length)
    job.sums[part] = combine_range(&job.how, <const real_t*>job.how.vectors[0] + start, start, stop - start)
    return OK


cdef object finish(Job* job, cnp.ndarray like):
    """Run a job on vectors such as `like`, and add up the parts' sums in a fixed order."""
    cdef bint is_complex = cnp.PyArray_ISCOMPLEX(like)
    cdef double real = 0, imag = 0
    cdef int64_t part
    job.length = cnp.PyArray_SIZE(like) << is_complex
    job.parts = min(team_size(job.length * (job.how.terms + 1) // NUMBERS_PER_UNIT), MOST_PARTS)
    run(<Task>combine_part[float] if is_single(like) else <Task>combine_part[double], job, job.parts, job.parts)
    for part in range(job.parts):
        real, imag = real + job.sums[part].real, imag + job.sums[part].imag
    if is_complex and job.how.against != NULL:
        return complex(real, imag)
    return real


def combine(cnp.ndarray out not None, a, x, b=0, y=None, c=0, z=None, against=None):
    cdef Job job
    open_combination(&job.how, out, a, x, b, y, c, z, against)
    return finish(&job, out)


def dot(cnp.ndarray x not None, y):
    cdef Job job
    job.how.out, job.how.against = NULL, numbers_of(x, x)
    job.how.terms, job.how.is_complex = 0, cnp.PyArray_ISCOMPLEX(x)
    add_term(&job.how, 1.0, y, x)
    return finish(&job, x)
