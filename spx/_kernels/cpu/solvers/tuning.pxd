# Sizes that choose how the solvers' kernels run. They were measured with the `solvers` benchmark suite.

cdef enum:
    NUMBERS_PER_UNIT = 4     # of a vector, read in the time of one unit of work (see `team_size`)
    STAGED_NUMBERS = 4096    # in a thread's scratch rows, which should stay in its first-level cache
    SHORTEST_CHUNK = 256     # numbers of a row, below which the loops' ends cost too much
    LONGEST_CHUNK = 2048
