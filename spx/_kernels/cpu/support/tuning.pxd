# The numbers that choose among the CPU kernels' algorithms. Those of the Python layers are in _kernels/tuning.py.
#
# Each line gives its unit, and each heading the benchmark cells in which to time a change. The values were chosen by
# timing on x86-64 machines. The history does not say which input decided any one of them, but where a line says so.
#
# Two kinds of number stay beside their kernels: the sizes of buffers on the stack, and each kernel's estimate of its
# work, which sets only how many threads it gets.

# Threads. Every cell, on inputs of 10k to 500k entries.
cdef enum:
    WORK_PER_THREAD = 30_000  # entries of A @ x whose time earns a thread
    SCRATCH_BYTES = 8 << 20   # of private accumulators that a thread may have
    PARTS_PER_THREAD = 8      # so that a quick thread can take over from a delayed one
    SPINS_BEFORE_YIELD = 1 << 14  # turns of a loop that waits for another part

# Steering, in nanoseconds. The `fits` suite.
cdef enum:
    STALL_TIME = 15_000              # without progress, after which a worker is moved
    LATE_TIME = 500_000              # a wait that shows a worker to have been stopped
    CONTENTION_TIME = 100_000_000    # for which contention is remembered: OpenBLAS's workers spin about so long
    PATIENCE_TIME = 10_000_000       # lost against one thread, before the workers are rested
    REST_TIME = 200_000_000

# Memory. `operations`, with and without --no-spare.
cdef enum:
    LEAST_SPARE_BYTES = 1 << 16   # of a block worth keeping
    SPARE_BLOCKS = 16             # kept at most
    ALWAYS_KEPT_BYTES = 16 << 20  # or a call with temporaries of two sizes would never find either
    MAPPED_BYTES = 32 << 20       # from which glibc always takes fresh, zeroed pages from the system

# Prefetching: how far ahead to ask, and the size up to which the target is taken to be in cache.
cdef enum:
    STREAM_AHEAD = 512                  # items of an array that is read in order: "A @ x"
    DENSE_ROW_AHEAD = 12                # entries: "A @ X", "A.T @ Y" and sddmm
    DENSE_CACHED_BYTES = 1 << 19
    SPGEMM_AHEAD = 3                    # entries of A: "A[:k] @ B"
    SPGEMM_ROW_AHEAD = 256              # entries of B
    SPGEMM_CACHED = 1 << 17             # entries or columns of B
    SPGEMM_FETCHED_ROW = 64             # mean entries from which rows of B are prefetched even if they lie close
    SPGEMM_DENSE_AHEAD = 4              # entries of A: gram and group_reduce in `analysis`
    SAMPLE_AHEAD = 48                   # entries: "A.multiply(column).tocsr()", and multiply by a dense matrix
    SAMPLE_CACHED_BYTES = 1 << 22
    COLUMN_SUM_AHEAD = 6                # steps of eight entries: "A.sum(axis=0)"
    COLUMN_SUM_CACHED_BYTES = 1 << 21
    TRANSPOSE_AHEAD = 16                # entries: "A.tocsc()"
    TRANSPOSE_CACHED = 1 << 19          # entries
    TAKE_AHEAD = 8                      # rows: "A[rows]"

# Loops over rows. "A @ x" and "A.sum(axis=1)" on stencil, graph and tall.
cdef enum:
    SHORT_ROW = 16         # mean entries, below which guessing a row's end wrongly costs more than its arithmetic
    VERY_SHORT_ROW = 6     # mean entries, up to which a mask of eight terms is wide enough
    TINY_ROW = 4           # mean entries, below which entries find their rows from marks: "A.tocsc()" on tall
    ROW_COST = 4           # entries whose time a row takes, when rows are shared among threads
    LEARNT_ROWS = 1 << 14  # rows whose ends a processor learns, over repeated calls
    ROWS_PROBED = 64       # to see whether lengths repeat
    LENGTH_CHANGES = 12    # among those, up to which they do
    PAIRWISE_LEAF = 256    # terms that a pairwise sum adds in turn
    INLINE_EXTREME_ROW = 64  # entries, up to which calling NumPy's loop costs more than it gains: "A.argmax(axis=1)"

# Work that writes by column: private copies or bands. "A.T @ y", "A.sum(axis=0)" and "A.tocsc()" on graph and wide.
cdef enum:
    LOCALITY_PROBES = 16     # places at which a matrix is tested for keeping to nearby columns
    LOCAL_PROBES = 13        # of those, that must pass
    NEAR_COLUMNS = 8         # between the first columns of two rows that pass
    NEAR_SHARE = 64          # or, for two blocks of coordinates, the columns divided by this
    ENTRIES_PER_COPY = 2     # in each column, that repay clearing and adding up a copy of the result
    CURSOR_ENTRIES = 4       # the same for a transpose's cursors, however large they are
    LONG_COLUMN = 4          # mean entries, from which a column sum may have large copies
    LARGE_COPY = 4           # times SCRATCH_BYTES
    TINY_COPY_SHARE = 64     # a copy is nearly free within SCRATCH_BYTES divided by this,
    TINY_COPY_ENTRIES = 8    # if its thread has so many entries for each of its bytes;
    TINY_COPIES = 4          # and a thread then gets so many
    BAND_SHARE = 16          # a band's accumulators take SCRATCH_BYTES divided by this
    SAMPLES_PER_BAND = 128   # entries, to find bands of equal load
    # Scattered entries put several threads on each line of a transpose. While that fits in cache, cores that share
    # none pass the lines to and fro for longer than one takes alone, so a thread needs this many times the work.
    SHARED_LINES = 10

# Dense operands and results. "A @ X", "toarray" and "A[:k] + dense".
cdef enum:
    ALIGNED_COPY_USES = 32         # of each dense row, that repay a copy aligned to cache lines
    SLAB_BYTES = 1 << 17           # of a dense result, filled and then added to while in cache
    CLEARED_BYTES = 1 << 18        # from which a dense result is cleared a slab at a time,
    UNTOUCHED_BYTES = 1 << 16      # unless it has so many for each entry, and most pages are never written
    SMALL_COPY = 1 << 15           # items, up to which NumPy copies a buffer

# Sparse products: how a row is accumulated. "A[:k] @ B" on graph, text and wide.
cdef enum:
    ALWAYS_DENSE_COLUMNS = 4096  # for which an array is cheap to clear, however few the products
    HASH_SHARE = 64              # where the array is out of cache, rows with fewer products than columns / this hash
    ROOMY_HASH = 4096            # entries, below which a hash table gets twice the room
    SCAN_PRODUCTS = 3            # for each column, from which the whole array is read in place of a list

# Unions. "A + B" on stencil and graph.
cdef enum:
    SHORT_RUN = 4   # mean entries in a run from one matrix, below which merging by keys is faster
    SPARE_RUNS = 6  # runs that are tried before that is judged

# Sorting and indexing. "sum_duplicates" and "A[rows]".
cdef enum:
    RANK_SORT = 256      # entries in a row, up to which it is sorted by rank with 16 lanes; it scales with the lanes
    PADDED_COPY_ROW = 8  # entries, up to which a row is copied past its end in place of calling memcpy
    FULL_COLUMN_PROBES = 64  # rows, searched for a gap in each column: "A.max(axis=0)"
