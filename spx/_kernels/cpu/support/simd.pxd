# SIMD registers as Cython types. The compiler supplies + and * for the vector inside each.

from libc.stdint cimport int64_t

from .types cimport Task, index_t, lowest_bit, stream

cdef extern from * nogil:
    """
    typedef float f32x2 __attribute__((vector_size(8), aligned(4)));
    typedef float f32x4 __attribute__((vector_size(16), aligned(4)));
    typedef float f32x8 __attribute__((vector_size(32), aligned(4)));
    typedef float f32x16 __attribute__((vector_size(64), aligned(4)));
    typedef double f64x2 __attribute__((vector_size(16), aligned(8)));
    typedef double f64x4 __attribute__((vector_size(32), aligned(8)));
    typedef double f64x8 __attribute__((vector_size(64), aligned(8)));
    typedef float f32xN __attribute__((vector_size(VECTOR_BYTES < 32 ? 16 : 32), aligned(4)));
    typedef double f64xN __attribute__((vector_size(VECTOR_BYTES), aligned(8)));
    #define LANES_OF(a) (sizeof(a) / sizeof((a)[0]))
    #define UNALIGNED(name, T, bytes) typedef T name __attribute__((vector_size(bytes), aligned(1)))
    #define loaded(like, p) ({UNALIGNED(V, __typeof__(*(p)), LANES_OF(like) * sizeof(*(p))); *(V*)(p);})
    #define as_words(a, like) ({UNALIGNED(W, int32_t, LANES_OF(like) * 4); __builtin_convertvector(a, W);})
    #define converted(a, like) __builtin_convertvector(a, __typeof__(like))
    #define bits_and(a, b) ({UNALIGNED(W, int32_t, sizeof(a)); (__typeof__(a))((W)(a) & *(const W*)(b));})
    #define vector_of(like, ...) ((__typeof__(like)){__VA_ARGS__})
    """
    ctypedef float f32x2
    ctypedef float f32x4
    ctypedef float f32x8
    ctypedef float f32x16
    ctypedef double f64x2
    ctypedef double f64x4
    ctypedef double f64x8
    ctypedef float f32xN
    ctypedef double f64xN
    double loaded(double like, const void* values)    # as many lanes as `like` has, of the values' own type
    double as_words(double vector, double like)       # lane by lane, to int32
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

# As many lanes as one register holds, up to eight. GCC passes a wider vector through memory, which is slow.
cdef struct Floats:
    f32xN v
cdef struct Doubles:
    f64xN v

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

ctypedef fused vector_t:
    Floats
    Doubles

ctypedef fused real_t:
    float
    double


cdef inline double lane_sum(vector_t lanes) noexcept nogil:
    cdef Float4 quad = (<Float4*>&lanes)[0]
    cdef Double2 pair = (<Double2*>&lanes)[0]
    cdef int k
    if vector_t is Floats:
        for k in range(1, <int>sizeof(lanes) // 16):
            quad.v += (<Float4*>&lanes)[k].v
        return ((<float*>&quad)[0] + (<float*>&quad)[2]) + ((<float*>&quad)[1] + (<float*>&quad)[3])
    else:
        for k in range(1, <int>sizeof(lanes) // 16):
            pair.v += (<Double2*>&lanes)[k].v
        return (<double*>&pair)[0] + (<double*>&pair)[1]


cdef inline lanes_t in_every_lane(const void* values, Py_ssize_t p, lanes_t* _v) noexcept nogil:
    cdef lanes_t lanes
    lanes.v = vector_of(lanes.v, 0)  # subtracting it keeps the sign of -0.0, and compiles to nothing
    if lanes_t in float_lanes_t:
        lanes.v = (<const float*>values)[p] - lanes.v
    else:
        lanes.v = (<const double*>values)[p] - lanes.v
    return lanes


cdef inline void stream_entry(const index_t* Aj, const void* Ax, int64_t p, lanes_t* _v) noexcept nogil:
    cdef int size = 4 if lanes_t in float_lanes_t else 8
    stream(Aj + p, sizeof(index_t))
    stream(<char*>Ax + p * size, size)


cdef inline Task by_lanes(const Task* tasks, bint wide, int size, int lane_bytes) noexcept:
    """The member of a table filled by `file_under_lanes` for values of `size` bytes."""
    return tasks[16 * wide + 8 * (size == 8) + lowest_bit(lane_bytes)]


cdef inline void file_under_lanes(Task* tasks, Task narrow, Task wide, lanes_t* _v) noexcept:
    cdef int place = (0 if lanes_t in float_lanes_t else 8) + lowest_bit(sizeof(lanes_t))
    if sizeof(lanes_t) <= VECTOR_BYTES:  # wider ones are never chosen, and so need not be compiled
        tasks[place], tasks[16 + place] = narrow, wide
