# Constants that choose between methods. They are estimates that did well in `python -m benchmarks systems` on two
# x86-64 cores, and were not tuned one by one.

cdef enum:
    # Orderings.
    DENSE_DEGREE = 10       # times the root of n: a vertex with more neighbours is ordered last
    GIVEN_UP_CLIQUE = 30_000  # variables, whose dense block alone takes 1e13 operations: the rest is left unordered
    COARSEST_GRAPH = 100    # vertices, at which a first separator is sought
    FIRST_SEPARATORS = 4    # tried on that graph
    FUTILE_MOVES = 200      # at most, before a pass of refinement gives up
    MOST_PASSES = 8         # of refinement on one graph

    # Supernodes.
    WIDEST_PANEL = 192      # columns of a supernode; a wider one is cut, so that threads can overlap its parts
    FREE_ZEROS = 12         # stored zeros that are worth one supernode fewer,
    ENTRIES_PER_ZERO = 12   # and one more for so many entries
    GROUPS_PER_THREAD = 6   # of whole subtrees, in a factorisation
    LEAST_TASK = 400_000    # multiplications, among the supernodes above those subtrees

    # Dense steps.
    LEAST_GEMM = 8000       # multiplications from which BLAS beats the tiles of `panels` on narrow vectors,
    LEAST_COMPLEX_GEMM = 200  # and its plain loop
    STRIP = 8               # columns that are factorised without products of blocks
    UPDATE_ROWS = 256       # of a product that are taken at once, so that they stay in cache
    LEAST_BLOCK_GEMM = 1000  # multiplications from which BLAS beats plain loops in a solve for many sides
    MOST_SIDES = 32         # that one thread sweeps together
