# The numbers that shape the kernels of BSR and DIA. Time a change with the `formats` suite.

cdef enum:
    BATCHED_BLOCKS = 64    # products of blocks that are listed before they are made: they must stay in the L1 cache
    BLOCKS_AHEAD = 16      # that are prefetched when blocks are moved: "A.T"
    BYTES_AHEAD = 2048     # that are prefetched where values are read in order: "A @ x"
    STRIP_BYTES = 1 << 13  # of a result that every diagonal adds to in turn, while it is in the L1 cache
