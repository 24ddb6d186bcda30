"""Constants that choose between direct methods, from the times of each step on benchmarks/problems.py, on two cores."""

LEAST_SPECIAL = 48  # rows, below which SuperLU costs less than choosing and analysing
LEAST_SPLIT = 1500  # rows, below which it costs less than taking out fixed unknowns
LATE_BREAKDOWN = 1 / 32  # of the rows, on which a failed pivot must depend for SuperLU to keep the order
NARROW_ENVELOPE = 2  # entries of the envelope for each of the lower triangle, up to which the given order is kept
MERGED_SHARE = 0.85  # of the vertices, at most, that must remain for merging twins to pay
DISSECTION_FOR_ONE_SOLVE = 25_000  # multiplications of the factorisation for each edge, from which dissection pays
DISSECTION_FOR_MANY_SOLVES = 4000
LEAVES = 48  # parts into which nested dissection cuts a graph, roughly,
LEAF_SIZES = 150, 20_000  # unless they would have fewer or more vertices than these
LEAST_BLOCK = 4  # right sides from which they are swept together
LEAST_THREADED_BLAS = 1_000_000  # multiplications, below which holding BLAS to one thread costs more than it saves
SPARSE_SIDE_CELLS = 1 << 22  # of a sparse right side that are dense at one time
