# The constants that choose among the graph kernels' methods. `python -m benchmarks graphs` shows their effect.

cdef enum:
    # The cost of an edge, in entries of A @ x, by which a search earns threads.
    SEARCH_COST = 4

    # Nodes by which a queue's rows are prefetched ahead.
    QUEUE_AHEAD = 8

    # In a graph of more edges than a core's own cache holds, a depth-first search prefetches so many neighbours' rows.
    CACHED_EDGES = 500_000
    NEIGHBOURS_AHEAD = 4

    # The edges that a thread must have for each node of its own forest, to repay the merging of that.
    EDGES_PER_MERGE = 6

    # Nodes in a breadth-first queue, from which their rows are read as one batch.
    LEAST_BATCHED_NODES = 4

    # Breadth-first searches share a traversal, a bit each, if there are so many and the first is no deeper.
    LEAST_SHARED_SOURCES = 8
    MOST_SHARED_LEVELS = 24

    # Nodes that wait in a heap, before Dijkstra's search moves them to buckets.
    NARROW_FRONT = 12
    # Dijkstra's buckets are so narrow that this many edges in 100 nodes stay inside one.
    LIGHT_EDGES_PER_100_NODES = 60
    # Passes over the whole graph after which the buckets are given up for a heap.
    MOST_BUCKET_PASSES = 4

    # The most arcs in one push of flow.
    PUSH_LENGTH = 8

    # Rounds of bids in a row that assign no more rows, before an assignment is finished by shortest paths.
    IDLE_AUCTION_ROUNDS = 2

    # The work between two exact relabellings of a matching or a flow, as a percentage of the graph's size.
    PUSHES_PER_RELABELLING = 200
    SCANS_PER_RELABELLING = 25

    # What it costs to start on a row, in edges.
    ROW_COST = 8

    # The share of edges with an opposite edge, from which over-relaxation speeds PageRank up.
    LEAST_TWO_WAY_PERCENT = 60
