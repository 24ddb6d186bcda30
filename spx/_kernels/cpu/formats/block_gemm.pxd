from libc.stdint cimport int64_t

from . cimport tuning

cdef struct Gemm:
    # c += a @ b, where a is height x depth, and b and c have contiguous rows of `width` values.
    int64_t height, depth, width
    int64_t row_step, depth_step  # values between neighbours in a
    int type_num, size            # of a value

cdef struct Factors:
    const char* a
    const char* b
    char* c

cdef struct Batch:
    const Gemm* gemm
    Factors products[tuning.BATCHED_BLOCKS]

cdef void make_products(const Batch* batch, int64_t count) noexcept nogil


cdef inline int64_t list_product(Batch* batch, int64_t count, const char* a, const char* b, char* c) noexcept nogil:
    """Add to a batch of `count` products, making them if it is then full. Returns how many are waiting."""
    batch.products[count] = Factors(a, b, c)
    if count + 1 < tuning.BATCHED_BLOCKS:
        return count + 1
    make_products(batch, count + 1)
    return 0
