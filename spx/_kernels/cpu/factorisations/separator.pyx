"""A small set of vertices whose removal cuts a graph into two parts of like size.

The multilevel method (Hendrickson and Leland; Karypis and Kumar) contracts the graph until it is small, cuts that, and
improves the cut on each finer graph by moving vertices (Fiduccia and Mattheyses). A level of a breadth-first search
competes with it, since on grids that finds the slanting separators, which are the smallest.
"""

from libc.math cimport INFINITY
from libc.stdint cimport int32_t, int64_t
from libc.stdlib cimport free
from libc.string cimport memcpy

from .common cimport INTERRUPTED, NO_MEMORY, NONE, interrupted
from .ordering_graph cimport Graph, contract, free_graph, new_integers, total_weight
from .tuning cimport COARSEST_GRAPH, FIRST_SEPARATORS, FUTILE_MOVES, MOST_PASSES
from ..support.types cimport OK, scrambled

cdef struct Entry:
    int32_t gain, vertex


cdef struct Cut:
    # A cut of one graph, with scratch that is long enough for the finest.
    int32_t* side
    int64_t weights[3]   # by side
    int32_t* members     # the separator's vertices, and during a pass all that have been among them
    int32_t count
    int32_t* changes     # during a pass: v for a vertex that left the separator, and ~v for one that entered it
    int32_t* place       # in the heap, or NONE
    Entry* heap          # the separator's vertices, by how much lighter it would be without them
    int32_t heap_size
    double* next_look
    int thread


cdef inline double cost(const Cut* cut) noexcept nogil:
    """The separator's weight over the product of the parts', which favours both a small cut and an even one."""
    cdef double product = <double>cut.weights[LEFT] * cut.weights[RIGHT]
    return (cut.weights[SEPARATOR] + 0.5) / product if product > 0 else INFINITY


cdef inline void move(Cut* cut, const Graph* G, int32_t v, int32_t side) noexcept nogil:
    cut.weights[cut.side[v]] -= G.weights[v]
    cut.weights[side] += G.weights[v]
    cut.side[v] = side


cdef inline void settle(Cut* cut, Entry entry, int32_t k) noexcept nogil:
    """Put an entry at place k of the heap, or above it. Of equal gains the latest comes first."""
    while k > 0 and cut.heap[(k - 1) >> 1].gain <= entry.gain:
        cut.heap[k] = cut.heap[(k - 1) >> 1]
        cut.place[cut.heap[k].vertex] = k
        k = (k - 1) >> 1
    cut.heap[k], cut.place[entry.vertex] = entry, k


cdef inline int32_t pop(Cut* cut) noexcept nogil:
    cdef int32_t best = cut.heap[0].vertex, k = 0, child = 1
    cut.heap_size -= 1
    while child < cut.heap_size:
        child += cut.heap[child + 1].gain > cut.heap[child].gain and child + 1 < cut.heap_size
        cut.heap[k] = cut.heap[child]
        cut.place[cut.heap[k].vertex] = k
        k, child = child, 2 * child + 1
    settle(cut, cut.heap[cut.heap_size], k)
    cut.place[best] = NONE
    return best


cdef inline void push(Cut* cut, const Graph* G, int32_t v, int32_t source, bint entered) noexcept nogil:
    """Offer v for a move. If it has just `entered` from `source`, its neighbours no longer have to pull it in."""
    cdef int32_t p, u, gain = G.weights[v]
    for p in range(G.starts[v], G.starts[v + 1]):
        u = G.neighbours[p]
        gain -= G.weights[u] * (cut.side[u] == source)
        if entered and cut.place[u] != NONE:
            settle(cut, Entry(cut.heap[cut.place[u]].gain + G.weights[v], u), cut.place[u])
    cut.heap_size += 1
    settle(cut, Entry(gain, v), cut.heap_size - 1)


cdef bint shift(Cut* cut, const Graph* G, int32_t target) noexcept nogil:
    """Move the separator away from `target`, vertex by vertex, and keep the best cut seen. True if it is new."""
    cdef int32_t k, p, u, v, source = 1 - target, changed = 0, kept = 0, futile = 0
    cdef int32_t patience = min(2 * cut.count, FUTILE_MOVES)
    cdef double best = cost(cut)
    for k in range(cut.count):
        push(cut, G, cut.members[k], source, False)
    while cut.heap_size > 0 and futile < patience:
        v = pop(cut)
        move(cut, G, v, target)
        cut.changes[changed], changed = v, changed + 1
        for p in range(G.starts[v], G.starts[v + 1]):
            u = G.neighbours[p]
            if cut.side[u] == source:
                move(cut, G, u, SEPARATOR)
                push(cut, G, u, source, True)
                cut.changes[changed], changed = ~u, changed + 1
                cut.members[cut.count] = u
                cut.count += 1
        futile += 1
        if cost(cut) < best:
            best, kept, futile = cost(cut), changed, 0
    for k in range(changed - 1, kept - 1, -1):
        v = cut.changes[k]
        move(cut, G, v if v >= 0 else ~v, SEPARATOR if v >= 0 else source)
    changed, cut.count, cut.heap_size = cut.count, 0, 0
    for k in range(changed):
        v = cut.members[k]
        cut.members[cut.count], cut.place[v] = v, NONE
        cut.count += cut.side[v] == SEPARATOR
    return kept > 0


cdef double refine(Cut* cut, const Graph* G) noexcept nogil:
    """Improve the cut in `side` until a pass in each direction has failed, and return its cost."""
    cdef int32_t v, _, failures = 0
    cdef int64_t right = 0, middle = 0
    cut.count = 0
    for v in range(G.n):
        right += G.weights[v] * (cut.side[v] == RIGHT)
        if cut.side[v] == SEPARATOR:
            cut.members[cut.count], middle = v, middle + G.weights[v]
            cut.count += 1
    cut.weights[LEFT], cut.weights[RIGHT], cut.weights[SEPARATOR] = total_weight(G) - right - middle, right, middle
    cdef int32_t target = LEFT if cut.weights[LEFT] < cut.weights[RIGHT] else RIGHT
    for _ in range(MOST_PASSES):
        failures, target = 0 if shift(cut, G, target) else failures + 1, 1 - target
        if failures == 2:
            break
    return cost(cut)


cdef int32_t grow(Cut* cut, const Graph* G, int32_t seed, int64_t weight) noexcept nogil:
    """Search breadth-first until LEFT has `weight`; the frontier is the separator. Returns the last vertex reached."""
    cdef int32_t* queue = cut.changes
    cdef int32_t* side = cut.side
    cdef int32_t p, u, v, head = 0, tail = 1, unseen = 0
    for v in range(G.n):
        side[v] = RIGHT
    queue[0], side[seed] = seed, SEPARATOR
    while weight > 0:
        if head == tail:  # a component is used up
            while side[unseen] != RIGHT:
                unseen += 1
            queue[tail], tail = unseen, tail + 1
        v, head = queue[head], head + 1
        side[v], weight = LEFT, weight - G.weights[v]
        for p in range(G.starts[v], G.starts[v + 1]):
            u = G.neighbours[p]
            if side[u] == RIGHT:
                side[u], queue[tail], tail = SEPARATOR, u, tail + 1
    return queue[tail - 1]


cdef void try_searches(Cut* cut, const Graph* G, int32_t* side, int32_t tries, double best) noexcept nogil:
    """Replace `side`, which costs `best`, by any better cut that grows from the far end of an earlier search."""
    cdef int64_t total = total_weight(G)
    cdef int32_t attempt, seed
    cdef double found
    cut.side = new_integers(G.n)
    if cut.side == NULL:
        return
    seed = grow(cut, G, 0, total)
    for attempt in range(tries):
        grow(cut, G, seed, total // 2)
        found = refine(cut, G)
        if found < best:
            best = found
            memcpy(side, cut.side, G.n * sizeof(int32_t))
        seed = (scrambled(attempt + 1) >> 33) % G.n
    free(cut.side)


cdef int32_t match(const Graph* G, int32_t* group) noexcept nogil:
    """Pair each vertex with the free neighbour that is most heavily tied to it, and return the count of groups."""
    cdef int64_t limit = 3 * total_weight(G) // COARSEST_GRAPH
    cdef int32_t v, u, p, partner, tie, heaviest, groups = 0
    for v in range(G.n):
        group[v] = NONE
    for v in range(G.n):
        if group[v] != NONE:
            continue
        partner, heaviest = v, 0
        for p in range(G.starts[v], G.starts[v + 1]):
            u, tie = G.neighbours[p], G.edge_weights[p] if G.edge_weights != NULL else 1
            tie *= (group[u] == NONE) & (G.weights[u] + G.weights[v] <= limit)
            partner, heaviest = u if tie > heaviest else partner, max(tie, heaviest)
        group[v] = group[partner] = groups
        groups += 1
    return groups


cdef int cut_by_levels(Cut* cut, const Graph* G, int32_t* side) noexcept nogil:
    """side = a cut of G, found on coarser graphs and not yet refined on G."""
    cdef Graph coarse
    cdef int32_t v, groups
    cdef int32_t* group = new_integers(G.n)
    cdef int status = OK
    if group == NULL:
        return NO_MEMORY
    groups = match(G, group) if G.n > COARSEST_GRAPH else G.n
    if groups > G.n - G.n // 8 - 1:  # small enough, or too star-like to shrink
        for v in range(G.n):
            side[v] = LEFT
        try_searches(cut, G, side, FIRST_SEPARATORS, INFINITY)
    elif interrupted(cut.next_look, cut.thread):
        status = INTERRUPTED
    elif contract(G, group, groups, &coarse) != OK:
        status = NO_MEMORY
    else:
        status = cut_by_levels(cut, &coarse, side)
        if status == OK:
            cut.side = side
            refine(cut, &coarse)
            for v in range(G.n - 1, -1, -1):  # in place, since no group's number exceeds its members'
                side[v] = side[group[v]]
        free_graph(&coarse)
    free(group)
    return status


cdef int bisect(const Graph* G, int32_t* side, double* next_look, int thread) noexcept nogil:
    """side[v] = LEFT, RIGHT or SEPARATOR, such that no edge joins LEFT to RIGHT. A part is empty if G has no cut."""
    cdef Cut cut
    cdef int64_t v, n = G.n + 1
    cut.members, cut.heap_size, cut.next_look, cut.thread = new_integers(6 * n), 0, next_look, thread
    if cut.members == NULL:
        return NO_MEMORY
    cut.place, cut.changes, cut.heap = cut.members + n, cut.members + 2 * n, <Entry*>(cut.members + 4 * n)
    for v in range(G.n):
        cut.place[v] = NONE
    cdef int status = cut_by_levels(&cut, G, side)
    if status == OK:
        cut.side = side
        try_searches(&cut, G, side, 1, refine(&cut, G))
    free(cut.members)
    return status
