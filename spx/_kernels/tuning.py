"""The numbers that choose among algorithms in Python code. The CPU kernels' are in cpu/support/tuning.pxd.

Each gives its unit, and the benchmark cell in which to time a change. The history does not say which input decided
any one of them, but where a comment says so.
"""

# An axis is huge if it is longer than HUGE_AXIS_RATIO * entries + HUGE_AXIS_FLOOR. Workspaces then follow the entries.
HUGE_AXIS_RATIO = 8
HUGE_AXIS_FLOOR = 4096

# A[rows, cols]. These two are estimates: scanning takes about a fiftieth of the time of sorting, for each entry.
ALWAYS_SCANNED_ROW = 256  # entries, up to which a row is scanned for every query
SCANS_PER_SORT = 32  # queries for which a longer row is scanned, before a sorted copy is made; at most 255
SCANS_PER_CHECK = 4  # queries for each row, from which the order of the whole matrix is checked first

NUMPY_RAVEL_INDICES = 2000  # below which NumPy's own is the quicker: "ravel_multi_index" in `batches`
ENTRIES_PER_BUCKET = 16  # when coordinates on a huge axis are sorted: "sum_duplicates"
LONG_BATCH_ENTRIES = 4096  # mean, from which a BCOO batch is sorted in buckets: "sum_duplicates" in `batches`
MEANS_PER_VARIANCE = 6  # in time, for each cell of the result: group_reduce in `analysis`
PIECES = 64  # into which a whole array's entries are cut, for threads to reduce: max and norm in `catalogue`
PIECE_ENTRIES = 2048  # at least, in each of those
SERIAL_SUM_TERMS = 256  # blocks or diagonals in a line, up to which they may be added in turn: a bound on rounding
DEFLATED_PIECE = 1 << 18  # bytes of an npz file that earn a thread: "save_npz" in `catalogue`
MASKED_ENTRIES = 2000  # from which a factor is read on the other's pattern, and not merged: "A.multiply(few)"
MASKED_RATIO = 8  # if it has so many times the other's entries
ACCELERATED_SCAN_ENTRIES = 4000  # below which the accelerator leaves diagonal and count_nonzero to scipy: `catalogue`

# CUDA, tuned on an H100 with the `gpu` suite.
FEW_TILES = 1024  # so many run at once, and each can search for its own bounds sooner than a kernel is launched
FEW_COUNTS = 1 << 15  # each block can add up all those before its own
TRANSPOSED_WIDTH = 16  # columns of Y, from which "A.T @ Y" transposes A in place of adding atomically,
TRANSPOSED_ENTRIES = 1 << 20  # if A has so many entries
COPIED_BYTES = 16 << 20  # for the copies of the result of "A.T @ y", which should stay in the L2 cache
MOST_COPIES = 64
ENTRIES_PER_COPY = 64  # in each column: clearing and adding up a copy must be worth it
SLAB_SLOTS = 1 << 26  # of the table of "A[:k] @ B", at a time; a row is never cut
