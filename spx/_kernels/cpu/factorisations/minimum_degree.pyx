"""A greedy ordering: each step eliminates the vertex that seems to cause the least fill.

Elimination runs on the quotient graph (George and Liu), in which the clique that a pivot leaves is kept as one
*element*, and the vertices still to be ordered are *variables*. Degrees are upper bounds (Amestoy, Davis and Duff),
and the score is the fill for each column eliminated (Rothberg and Eisenstat).
"""

from libc.math cimport sqrt, sqrtf
from libc.stdint cimport int32_t, int64_t, uint32_t
from libc.stdlib cimport free, malloc
from libc.string cimport memcpy, memmove

from .common cimport INTERRUPTED, NO_MEMORY, NONE, interrupted
from .ordering_graph cimport Graph, new_integers, total_weight
from .tuning cimport DENSE_DEGREE, GIVEN_UP_CLIQUE
from ..support.types cimport OK, prefetch

cdef enum:
    ABSORBED = 0        # the mark of an element that lies within a later one
    SCORE_STEPS = 2     # of the queue, to one unit of degree


cdef struct Node:
    int64_t mark        # an element's weight outside the new element, counted from the current stamp
    uint32_t start      # of its list: a variable's elements and then its variables, or an element's variables
    int32_t length, elements
    int32_t weight      # of a variable: negated while it is in the new element, and 0 once it is ordered or merged
    int32_t degree      # a variable's bound, or an element's weight
    int32_t key         # a variable's place in the queue, or its hash while it is out of the queue
    int32_t next, previous  # among those with that key
    int32_t follower, last  # the chain of vertices that are ordered together with it


cdef struct Quotient:
    Node* nodes
    int32_t* lists      # the variables' lists, which never grow, and then the elements' in order of birth
    int32_t* queue      # the first variable with each key
    int32_t* hashed     # the first variable with each hash
    int32_t* pivots
    int64_t stamp, first_element, end, capacity
    int32_t n, inner, steps, least_key, most_key, remaining, waiting
    uint32_t hash_mask


cdef inline void enqueue(Quotient* Q, int32_t v, float clique) noexcept nogil:
    """Key a variable by the root of its fill per column. Neighbours that weigh `clique` are joined already."""
    cdef Node* node = Q.nodes + v
    cdef float degree = node.degree
    cdef float fill = max(degree * degree - clique * clique, 0) / node.weight
    node.key = <int32_t>min(<int64_t>(SCORE_STEPS * sqrtf(fill)), Q.most_key)
    node.next, node.previous = Q.queue[node.key], NONE
    Q.nodes[node.next].previous = v
    Q.queue[node.key], Q.least_key = v, min(Q.least_key, node.key)


cdef inline void dequeue(Quotient* Q, Node* node) noexcept nogil:
    Q.nodes[node.next].previous = node.previous
    (&Q.queue[node.key] if node.previous == NONE else &Q.nodes[node.previous].next)[0] = node.next


cdef inline void follow(Quotient* Q, int32_t leader, int32_t v) noexcept nogil:
    """Order v, and those that follow it, together with `leader`."""
    Q.nodes[Q.nodes[leader].last].follower = v
    Q.nodes[leader].last, Q.nodes[v].weight = Q.nodes[v].last, 0


cdef void compact(Quotient* Q) noexcept nogil:
    """Close the gaps that absorbed elements have left. The live ones never take more room than the graph did."""
    cdef Node* element
    cdef int32_t step
    Q.end = Q.first_element
    for step in range(Q.steps):
        element = Q.nodes + Q.pivots[step]
        if element.mark != ABSORBED:
            memmove(Q.lists + Q.end, Q.lists + element.start, element.length * sizeof(int32_t))
            element.start = <uint32_t>Q.end
            Q.end += element.length


cdef inline int32_t gather(Quotient* Q, const int32_t* variables, int32_t count) noexcept nogil:
    """Add to the new element those variables that it lacks, and return their weight."""
    cdef int32_t k, v, weight = 0
    cdef Node* node
    for k in range(count):
        v = variables[k]
        node = Q.nodes + v
        if node.weight > 0:
            prefetch(Q.lists + node.start)
            weight += node.weight
            node.weight, Q.lists[Q.end] = -node.weight, v
            Q.end += 1
            if v < Q.inner:
                dequeue(Q, node)
    return weight


cdef inline void form_element(Quotient* Q, Node* pivot) noexcept nogil:
    """Make the pivot an element: the union of its variables and of its elements, which it absorbs."""
    cdef const int32_t* own = Q.lists + pivot.start
    cdef int64_t start = Q.end
    cdef Node* element
    cdef int32_t k, weight = gather(Q, own + pivot.elements, pivot.length - pivot.elements)
    for k in range(pivot.elements):
        element = Q.nodes + own[k]
        weight += gather(Q, Q.lists + element.start, element.length)
        element.mark = ABSORBED
    pivot.start, pivot.length, pivot.degree = <uint32_t>start, <int32_t>(Q.end - start), weight


cdef inline void weigh_elements(Quotient* Q, const Node* pivot) noexcept nogil:
    """Mark each element that meets the new one with its weight outside it."""
    cdef const int32_t* members = Q.lists + pivot.start
    cdef const int32_t* own
    cdef Node* element
    cdef int64_t mark, stamp = Q.stamp
    cdef int32_t k, q, weight
    for k in range(pivot.length):
        own, weight = Q.lists + Q.nodes[members[k]].start, -Q.nodes[members[k]].weight
        for q in range(Q.nodes[members[k]].elements):
            element = Q.nodes + own[q]
            mark = element.mark if element.mark >= stamp else stamp + element.degree
            element.mark = mark - weight if element.mark != ABSORBED else ABSORBED


cdef inline bint update_variable(Quotient* Q, int32_t v, int32_t pivot) noexcept nogil:
    """Prune v's list, add the new element to it, and bound v's degree outside that. False if nothing is outside."""
    cdef Node* node = Q.nodes + v
    cdef int32_t* own = Q.lists + node.start
    cdef int64_t beyond, degree = 0
    cdef uint32_t digest = 0
    cdef int32_t q, other, elements, kept = 0
    cdef bint keep
    for q in range(node.elements):
        other = own[q]
        beyond = Q.nodes[other].mark - Q.stamp
        keep = beyond > 0
        Q.nodes[other].mark *= keep  # one with nothing outside the new element is absorbed
        own[kept] = other
        kept, degree, digest = kept + keep, degree + beyond * keep, digest + other * keep
    elements = kept
    for q in range(node.elements, node.length):
        other = own[q]
        keep = Q.nodes[other].weight > 0
        own[kept] = other
        kept, degree, digest = kept + keep, degree + Q.nodes[other].weight * keep, digest + other * keep
    # The pivot, or an element that it absorbed, has left the list, so there is room.
    own[kept] = own[elements]
    own[elements] = pivot
    node.elements, node.length = elements + 1, kept + 1
    node.degree, node.key = <int32_t>min(node.degree, degree), digest & Q.hash_mask
    return kept > 0


cdef inline bint same_lists(Quotient* Q, const Node* first, const Node* second) noexcept nogil:
    cdef const int32_t* one = Q.lists + first.start
    cdef const int32_t* other = Q.lists + second.start
    cdef int32_t q
    if first.length != second.length or first.elements != second.elements:
        return False
    # No element is absorbed here, so every mark in these lists may be overwritten.
    Q.stamp += 1
    for q in range(first.length):
        Q.nodes[one[q]].mark = Q.stamp
    for q in range(first.length):
        if Q.nodes[other[q]].mark != Q.stamp:
            return False
    return True


cdef inline void merge_twin(Quotient* Q, int32_t v) noexcept nogil:
    """Merge v into an earlier variable of the new element that has the same list, or else file it by its hash."""
    cdef Node* node = Q.nodes + v
    cdef int32_t twin = Q.hashed[node.key]
    while twin != NONE:
        if same_lists(Q, Q.nodes + twin, node):
            Q.nodes[twin].weight += node.weight
            follow(Q, twin, v)
            return
        twin = Q.nodes[twin].next
    node.next, Q.hashed[node.key] = Q.hashed[node.key], v


cdef inline void requeue(Quotient* Q, Node* pivot) noexcept nogil:
    """Give the new element's variables their degrees and keys, and drop those that have gone."""
    cdef int32_t* members = Q.lists + pivot.start
    cdef int32_t k, v, clique, kept = 0
    cdef Node* node
    for k in range(pivot.length):
        v = members[k]
        node = Q.nodes + v
        if node.weight == 0:
            continue
        node.weight, members[kept] = -node.weight, v
        kept += 1
        if v < Q.inner:
            Q.hashed[node.key], clique = NONE, pivot.degree - node.weight
            node.degree = <int32_t>min(<int64_t>node.degree + clique, Q.remaining - node.weight)
            enqueue(Q, v, clique)
    pivot.length, Q.end = kept, pivot.start + kept


cdef inline void retire(Quotient* Q, int32_t weight) noexcept nogil:
    Q.remaining -= weight
    Q.waiting -= weight


cdef void step(Quotient* Q, int32_t p) noexcept nogil:
    """Eliminate p, which has left the queue."""
    cdef Node* pivot = Q.nodes + p
    cdef int32_t k, v
    retire(Q, pivot.weight)
    pivot.weight = 0
    if Q.end + Q.n > Q.capacity:
        compact(Q)
    form_element(Q, pivot)
    weigh_elements(Q, pivot)
    cdef const int32_t* members = Q.lists + pivot.start
    for k in range(pivot.length):
        v = members[k]
        if not update_variable(Q, v, p) and v < Q.inner:  # it causes no fill of its own
            pivot.degree += Q.nodes[v].weight
            retire(Q, -Q.nodes[v].weight)
            follow(Q, p, v)
    Q.stamp += Q.most_key
    for k in range(pivot.length):
        if members[k] < Q.inner and Q.nodes[members[k]].weight != 0:
            merge_twin(Q, members[k])
    Q.stamp += 1
    requeue(Q, pivot)
    pivot.mark, Q.pivots[Q.steps] = 1, p
    Q.steps += 1


cdef inline bint is_dense(const Graph* G, int32_t v) noexcept nogil:
    return G.starts[v + 1] - G.starts[v] > DENSE_DEGREE * sqrt(G.n)


cdef void fill_quotient(Quotient* Q, const Graph* G) noexcept nogil:
    """Start from G without its dense vertices, whose lists would be read at nearly every step."""
    cdef int32_t v, p, length
    cdef int64_t k
    memcpy(Q.lists, G.neighbours, G.starts[G.n] * sizeof(int32_t))
    for k in range(Q.most_key + 1LL + Q.hash_mask + 1):
        Q.queue[k] = NONE
    for v in range(G.n):
        length = G.starts[v + 1] - G.starts[v]
        Q.nodes[v] = Node(1, G.starts[v], length, 0, 0 if is_dense(G, v) else G.weights[v], 0, 0, NONE, NONE, NONE, v)
        Q.remaining += Q.nodes[v].weight
    for v in range(Q.inner):
        if Q.nodes[v].weight != 0:
            for p in range(G.starts[v], G.starts[v + 1]):
                Q.nodes[v].degree += Q.nodes[G.neighbours[p]].weight
            Q.waiting += Q.nodes[v].weight
            enqueue(Q, v, 0)


cdef int choose_pivots(Quotient* Q, double* next_look, int thread) noexcept nogil:
    cdef int32_t p, size = 0
    cdef int64_t work = 0
    while Q.waiting > 0:
        while Q.queue[Q.least_key] == NONE:
            Q.least_key += 1
        p = Q.queue[Q.least_key]
        dequeue(Q, Q.nodes + p)
        if size < GIVEN_UP_CLIQUE:
            step(Q, p)
            size = Q.nodes[p].length
        else:
            retire(Q, Q.nodes[p].weight)
            Q.pivots[Q.steps] = p
            Q.steps += 1
        work += size
        if work > 4096:
            work = 0
            if interrupted(next_look, thread):
                return INTERRUPTED
    return OK


cdef void write_order(const Quotient* Q, const Graph* G, int32_t* order) noexcept nogil:
    cdef int32_t k, v, count = 0
    for k in range(Q.steps):
        v = Q.pivots[k]
        while v != NONE:
            order[count], v = v, Q.nodes[v].follower
            count += 1
    for v in range(Q.inner):
        if is_dense(G, v):
            order[count] = v
            count += 1


cdef int eliminate(const Graph* G, int32_t inner, int32_t* order, double* next_look, int thread) noexcept nogil:
    """order = the first `inner` vertices of G, in an order that keeps fill low.

    The other vertices, the halo, are to be eliminated later: they count in degrees, but are never chosen.
    """
    cdef Quotient Q
    cdef int64_t edges = G.starts[G.n]
    cdef int status = NO_MEMORY
    Q.n, Q.inner, Q.most_key, Q.hash_mask = G.n, inner, <int32_t>total_weight(G) + 1, 63
    while Q.hash_mask < <uint32_t>G.n // 16:
        Q.hash_mask = 2 * Q.hash_mask + 1
    Q.first_element, Q.end, Q.capacity = edges, edges, 2 * edges + G.n
    Q.stamp, Q.steps, Q.least_key, Q.remaining, Q.waiting = 2, 0, 0, 0, 0
    cdef Node* nodes = <Node*>malloc((G.n + 1LL) * sizeof(Node))
    Q.lists = new_integers(Q.capacity + G.n + Q.most_key + Q.hash_mask + 2)
    if nodes != NULL and Q.lists != NULL:
        Q.nodes = nodes + 1  # so that the ends of the queue's lists may be written to
        Q.pivots = Q.lists + Q.capacity
        Q.queue = Q.pivots + G.n
        Q.hashed = Q.queue + Q.most_key + 1
        fill_quotient(&Q, G)
        status = choose_pivots(&Q, next_look, thread)
        write_order(&Q, G, order)
    free(nodes)
    free(Q.lists)
    return status
