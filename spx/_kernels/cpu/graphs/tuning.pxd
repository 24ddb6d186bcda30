# The constants that choose among the graph kernels' methods. `python -m benchmarks graphs` shows their effect.

cdef enum:
    # The cost of an edge, in entries of A @ x, by which a search earns threads.
    SEARCH_COST = 4

    # Nodes by which a queue's rows are prefetched ahead.
    QUEUE_AHEAD = 8

    # Breadth-first searches share a traversal, a bit each, if there are so many and the first is no deeper.
    LEAST_SHARED_SOURCES = 8
    MOST_SHARED_LEVELS = 48

    # Dijkstra's buckets are so narrow that this many edges in 100 nodes stay inside one.
    LIGHT_EDGES_PER_100_NODES = 40
    # Passes over the whole graph after which the buckets are given up for a heap.
    MOST_BUCKET_PASSES = 4

    # Arcs in a push of flow. Goldberg's partial augment-relabel method (2008) found 4 to be good.
    PUSH_LENGTH = 4

    # Bids for each row, before an assignment is finished by shortest paths.
    BIDS_PER_ROW = 8

    # The work between two exact relabellings of a matching or a flow, as a percentage of the graph's size.
    PUSHES_PER_RELABELLING = 50
    SCANS_PER_RELABELLING = 50

    # The share of edges with an opposite edge, from which over-relaxation speeds PageRank up.
    LEAST_TWO_WAY_PERCENT = 60
