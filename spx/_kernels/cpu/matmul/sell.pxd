# The sliced layout of a matrix, which `sell_build` writes and `sell_spmv` multiplies by.
#
# The matrix is cut into bands of rows and panels of columns, small enough for 16-bit indices and for
# the pieces of x and y to stay in cache. Within both, each row is cut into strips of at most LONGEST
# entries. Eight strips of one length make a slice, which is summed in the lanes of one vector. Slices
# of one length lie together, so every loop's end can be predicted.

from libc.stdint cimport int16_t, int64_t, uint8_t, uint16_t, uint32_t

cdef enum:
    LANES = 8
    LONGEST = 32

# The narrowest type that holds a band's values exactly. `char` stands for none: they are all the same.
ctypedef fused stored_t:
    char
    int16_t
    float
    double

cdef struct Slice:
    # Followed by its columns within the panel. They and the values lie a step of all lanes at a time.
    uint32_t panel
    uint16_t length
    uint8_t diagonal      # each lane's columns are one past the last lane's, so only the first's are stored
    uint8_t adjacent      # and its row is the next, too
    uint16_t rows[LANES]  # within the band; a lane with no strip of its own points past the end

cdef struct Band:
    # It finishes `height` rows from `first`, and may begin one more.
    int64_t first, height
    int64_t start, middle  # the bytes at which its slices begin, and then their values
    int64_t value_bytes  # 0, 2, 4 or 8
    double value         # of every entry, if none are stored


cdef inline int64_t column_bytes(int64_t length, bint diagonal) noexcept nogil:
    return (2 * length + 7) & -8 if diagonal else 2 * LANES * length
