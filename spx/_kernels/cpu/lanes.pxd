# SIMD registers as Cython types. The compiler supplies + and * for the vector inside each.

from libc.stdint cimport int64_t

from .common cimport Task, index_t, lowest_bit, stream

cdef extern from * nogil:
    """
    typedef float f32x2 __attribute__((vector_size(8), aligned(4)));
    typedef float f32x4 __attribute__((vector_size(16), aligned(4)));
    typedef float f32x8 __attribute__((vector_size(32), aligned(4)));
    typedef float f32x16 __attribute__((vector_size(64), aligned(4)));
    typedef double f64x2 __attribute__((vector_size(16), aligned(8)));
    typedef double f64x4 __attribute__((vector_size(32), aligned(8)));
    typedef double f64x8 __attribute__((vector_size(64), aligned(8)));
    typedef int32_t i32x8 __attribute__((vector_size(32), aligned(4)));
    typedef int16_t i16x8 __attribute__((vector_size(16), aligned(2)));
    #define converted(a, like) __builtin_convertvector(a, __typeof__(like))
    #define WORDS(a) int32_t __attribute__((vector_size(sizeof(a)), aligned(4)))
    #define bits_and(a, b) ({WORDS(a) mask; memcpy(&mask, b, sizeof(a)); (__typeof__(a))((WORDS(a))(a) & mask);})
    #define vector_of(like, ...) ((__typeof__(like)){__VA_ARGS__})
    """
    ctypedef float f32x2
    ctypedef float f32x4
    ctypedef float f32x8
    ctypedef float f32x16
    ctypedef double f64x2
    ctypedef double f64x4
    ctypedef double f64x8
    ctypedef double i32x8
    ctypedef double i16x8
    double converted(double vector, double like)      # lane by lane, between any two vector types
    double bits_and(double vector, const void* mask)  # of any vector type
    double vector_of(double like, ...)                # of any vector type; missing lanes are zero
    const int VECTOR_BYTES  # of the instruction set being built for; set by meson

cdef extern from * nogil:
    """
    static const int32_t MASKS[64] __attribute__((unused)) = {[0 ... 31] = -1};
    """
    const int MASKS[64]  # 32 words of ones, then zeros

# Fused types cannot tell typedefs apart, but they can tell structs apart.
cdef struct Float2:
    f32x2 v
cdef struct Float4:
    f32x4 v
cdef struct Float8:
    f32x8 v
cdef struct Float16:
    f32x16 v
cdef struct Double2:
    f64x2 v
cdef struct Double4:
    f64x4 v
cdef struct Double8:
    f64x8 v
cdef struct Int8:
    i32x8 v
cdef struct Short8:
    i16x8 v

ctypedef fused float_lanes_t:
    Float2
    Float4
    Float8
    Float16

ctypedef fused lanes_t:
    Float2
    Float4
    Float8
    Float16
    Double2
    Double4
    Double8

ctypedef fused octet_t:
    Float8
    Double8

ctypedef fused real_t:
    float
    double


cdef inline double lane_sum(octet_t lanes) noexcept nogil:
    cdef Float4 quad
    cdef Double4 doubles
    cdef Double2 pair
    if octet_t is Float8:
        quad.v = (<Float4*>&lanes)[0].v + (<Float4*>&lanes)[1].v
        return ((<float*>&quad)[0] + (<float*>&quad)[2]) + ((<float*>&quad)[1] + (<float*>&quad)[3])
    else:
        doubles.v = (<Double4*>&lanes)[0].v + (<Double4*>&lanes)[1].v
        pair.v = (<Double2*>&doubles)[0].v + (<Double2*>&doubles)[1].v
        return (<double*>&pair)[0] + (<double*>&pair)[1]


cdef inline void add_scaled(lanes_t* total, const void* values, Py_ssize_t p, const char* x) noexcept nogil:
    """total += values[p] * x, lane by lane."""
    if lanes_t in float_lanes_t:
        total.v += (<const float*>values)[p] * (<const lanes_t*>x).v
    else:
        total.v += (<const double*>values)[p] * (<const lanes_t*>x).v


cdef inline void stream_entry(const index_t* Aj, const void* Ax, int64_t p, lanes_t* _v) noexcept nogil:
    cdef int size = 4 if lanes_t in float_lanes_t else 8
    stream(Aj + p, sizeof(index_t))
    stream(<char*>Ax + p * size, size)


cdef inline Task by_lanes(const Task* tasks, bint wide, int size, int lane_bytes) noexcept:
    """The member of a table filled by `file_under_lanes` for values of `size` bytes."""
    return tasks[16 * wide + 8 * (size == 8) + lowest_bit(lane_bytes)]


cdef inline void file_under_lanes(Task* tasks, Task narrow, Task wide, lanes_t* _v) noexcept:
    cdef int place = (0 if lanes_t in float_lanes_t else 8) + lowest_bit(sizeof(lanes_t))
    tasks[place], tasks[16 + place] = narrow, wide
