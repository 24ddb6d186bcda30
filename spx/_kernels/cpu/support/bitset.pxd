# Sets of positions as bits, which can be listed and counted at a cost that follows their number.

from libc.stdint cimport int32_t, int64_t, uint64_t

from .types cimport ceil_div, count_bits, lowest_bit


cdef inline uint64_t as_bits(const uint64_t* flags) noexcept nogil:
    """64 bytes, each 0 or 1, as the bits of a word."""
    cdef uint64_t word = 0
    cdef int k
    for k in range(8):
        # The product moves the low bits of eight little-endian bytes into the top byte.
        word |= (flags[k] * 0x0102040810204080ULL) >> 56 << 8 * k
    return word


cdef inline int64_t marked_positions(
    const uint64_t* marks, int64_t size, int32_t* found, int32_t* before
) noexcept nogil:
    """List a block's marked positions, and for each word how many come before it."""
    cdef int64_t w, k, count = 0
    cdef uint64_t word
    for w in range(ceil_div(size, 64)):
        word, before[w] = marks[w], <int32_t>count
        if not ~word:
            for k in range(64):
                found[count + k] = <int32_t>(64 * w + k)
            word, count = 0, count + 64
        while word:
            found[count] = <int32_t>(64 * w + lowest_bit(word))
            word &= word - 1
            count += 1
    return count


cdef inline int64_t marked_before(const uint64_t* marks, const int32_t* before, int64_t p) noexcept nogil:
    return before[p >> 6] + count_bits(marks[p >> 6] & ((1ULL << (p & 63)) - 1))
