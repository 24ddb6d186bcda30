"""The layout of a Cholesky factor as dense panels, and how threads share them."""

cimport numpy as cnp
from libc.stdint cimport int32_t, int64_t

from .common cimport NONE
from .elimination_tree cimport Tree
from .ordering_graph cimport Graph
from .tuning cimport ENTRIES_PER_ZERO, FREE_ZEROS, GROUPS_PER_THREAD, LEAST_TASK, WIDEST_PANEL
from ..runtime.allocator cimport empty, zeros
from ..runtime.threads cimport team_size
from ..support.buffers cimport address, type_of

cnp.import_array()

cdef enum:
    OPERATIONS_PER_UNIT = 16     # of a thread's work
    SCATTER_COST = 12            # of one entry, in multiplications
    VISIT_COST = 40              # of one supernode in a solve, in entries
    PADDING = 64                 # values after the last panel, which vector loads may reach


cdef int32_t find_supernodes(
    int32_t n, const int32_t* parent, const int32_t* count, int32_t* firsts, int64_t* needed
) noexcept nogil:
    """firsts = the first column of each supernode; returns how many there are.

    Columns with one pattern make a supernode, which then takes in the children before it while that stores few zeros
    (Ashcraft and Grimes). needed[s] is how many of the entries of s are not such zeros.
    """
    cdef int32_t first = 0, end, found = 0
    cdef int64_t entries, width, stored
    while first < n:
        end, entries = first + 1, count[first]
        while end < n and parent[end - 1] == end and count[end - 1] == count[end] + 1 and end - first < WIDEST_PANEL:
            end, entries = end + 1, entries + count[end]
        while found > 0 and first <= parent[first - 1] < end:
            width = end - firsts[found - 1]
            stored = width * (count[end - 1] - 1) + width * (width + 1) // 2
            if width > WIDEST_PANEL or stored - entries - needed[found - 1] > FREE_ZEROS + stored // ENTRIES_PER_ZERO:
                break
            found -= 1
            first, entries = firsts[found], entries + needed[found]
        firsts[found], needed[found] = first, entries
        found, first = found + 1, end
    firsts[found] = n
    return found


cdef void place_panels(Layout* L, const int32_t* firsts, const int32_t* parent, const int32_t* count) noexcept nogil:
    cdef int64_t rows = 0, values = 0
    cdef int32_t s, j, width, height
    cdef Supernode* node
    L.tallest = 0
    for s in range(L.count):
        width = firsts[s + 1] - firsts[s]
        height = width + count[firsts[s + 1] - 1] - 1
        L.nodes[s] = Supernode(firsts[s], width, height, NONE, s, rows, values, 0)
        rows, values, L.tallest = rows + height, values + <int64_t>width * height, max(L.tallest, height)
        for j in range(firsts[s], firsts[s + 1]):
            L.owner[j] = s
    L.nodes[L.count] = Supernode(L.n, 0, 0, NONE, L.count, rows, values, 0)
    for s in range(L.count):
        node = L.nodes + s
        if node.height > node.width:
            node.parent = L.owner[parent[firsts[s + 1] - 1]]
            L.nodes[node.parent].first_descendant = min(L.nodes[node.parent].first_descendant, node.first_descendant)


cdef struct Visit:
    int64_t cursor
    int32_t row, parent


cdef void find_rows(Layout* L, const Graph* G, Visit* visits) noexcept nogil:
    """Row i is in each supernode on the way up from one of its entries to column i. So the rows come out sorted."""
    cdef int32_t i, p, s
    for s in range(L.count):
        visits[s] = Visit(L.nodes[s].rows, NONE, L.nodes[s].parent)
    for i in range(L.n):
        s = L.owner[i]
        L.rows[visits[s].cursor], visits[s].row = i, i
        visits[s].cursor += 1
        for p in range(G.starts[L.order[i]], G.starts[L.order[i] + 1]):
            s = L.owner[min(L.position[G.neighbours[p]], i)]
            while visits[s].row != i:
                L.rows[visits[s].cursor], visits[s].row = i, i
                visits[s].cursor += 1
                s = visits[s].parent


cdef void list_updates(Layout* L, double* work) noexcept nogil:
    """Count the updates that each supernode takes, and their `work`; or without `work`, list them from the back."""
    cdef const Supernode* source
    cdef const int32_t* rows
    cdef int32_t s, target, begin, end
    for s in range(L.count - 1, -1, -1):
        source = L.nodes + s
        rows, end = L.rows + source.rows, source.height
        if work != NULL:
            work[s] += (0.5 * source.width + SCATTER_COST) * source.width * source.height
        while end > source.width:
            target, begin = L.owner[rows[end - 1]], end - 1
            while rows[begin - 1] >= L.nodes[target].first:
                begin -= 1
            if work != NULL:
                work[target] += <double>(source.width + SCATTER_COST) * (end - begin + 2) * (source.height - begin + 8)
                L.nodes[target].updates += 1
            else:
                L.nodes[target].updates -= 1
                L.updates[L.nodes[target].updates] = Update(s, begin, end)
            end = begin


cdef double cut_groups(const Layout* L, Schedule* schedule, const double* work, double each) noexcept nogil:
    """Close a group whenever it has `each` of the work, and return the work in all groups."""
    cdef int32_t s, group = 0
    cdef double total = 0
    schedule.cuts[0] = schedule.top_count = 0
    for s in range(L.count):
        if total >= each * (group + 1) and group + 1 < schedule.groups:
            group += 1
            schedule.cuts[group] = s
        if in_group(L, schedule, group, s):
            total += work[s]
        else:
            schedule.top[schedule.top_count] = s
            schedule.top_count += 1
    for group in range(group, schedule.groups):
        schedule.cuts[group + 1] = L.count
    return total


cdef void cut_runs(Schedule* schedule, const double* work) noexcept nogil:
    cdef int32_t k
    cdef double total = LEAST_TASK
    schedule.run_count = 0
    for k in range(schedule.top_count):
        if total >= LEAST_TASK:
            schedule.runs[schedule.run_count], total = k, 0
            schedule.run_count += 1
        total += work[schedule.top[k]]
    schedule.runs[schedule.run_count] = schedule.top_count


cdef class Supernodes:
    """Where each entry of a factor lies among `size` values. It never changes, so factors may share it."""

    def __cinit__(self, Tree tree not None):
        cdef Layout* L = &self.layout
        cdef const int32_t* parent = <int32_t*>address(tree.parents)
        cdef const int32_t* count = <int32_t*>address(tree.counts)
        cdef int32_t s
        self.order, self.buffers, self.operations = tree.order, [tree.position], tree.operations
        self.order.flags.writeable = False
        L.n, L.order, L.position = tree.graph.graph.n, <int32_t*>address(tree.order), <int32_t*>address(tree.position)
        firsts, scratch = empty(L.n + 1LL, cnp.NPY_INT32), empty(2LL * L.n, cnp.NPY_INT64)
        cdef void* space = address(scratch)
        L.count = find_supernodes(L.n, parent, count, <int32_t*>address(firsts), <int64_t*>space)
        L.nodes = <Supernode*>self.keep((L.count + 1LL) * sizeof(Supernode))
        L.owner = <int32_t*>self.keep(L.n * sizeof(int32_t))
        place_panels(L, <int32_t*>address(firsts), parent, count)
        self.size = L.nodes[L.count].values + PADDING
        L.rows = <int32_t*>self.keep(L.nodes[L.count].rows * sizeof(int32_t))
        costs = zeros(L.count, cnp.NPY_DOUBLE)
        cdef double* work = <double*>address(costs)
        with nogil:
            find_rows(L, &tree.graph.graph, <Visit*>space)
            list_updates(L, work)
            for s in range(L.count):
                L.nodes[s + 1].updates += L.nodes[s].updates
        L.updates = <Update*>self.keep(L.nodes[L.count].updates * sizeof(Update))
        with nogil:
            list_updates(L, NULL)
        cdef int threads = team_size(<int64_t>min(costs.sum() / OPERATIONS_PER_UNIT, 1e15))
        self.share_out(&self.for_factors, work, 1 if threads == 1 else GROUPS_PER_THREAD * threads)
        for s in range(L.count):
            work[s] = <double>L.nodes[s].width * L.nodes[s].height + VISIT_COST
        self.share_out(&self.for_solves, work, team_size(self.size // 4))

    cdef void* keep(self, int64_t size) except NULL:
        self.buffers.append(empty(size + 1, cnp.NPY_UINT8))
        return address(self.buffers[len(self.buffers) - 1])

    cdef int share_out(self, Schedule* schedule, const double* work, int groups) except -1:
        cdef const Layout* L = &self.layout
        cdef int _
        schedule.groups, schedule.cuts = groups, <int32_t*>self.keep((groups + 2LL * L.count + 2) * sizeof(int32_t))
        schedule.top = schedule.cuts + groups + 1
        cdef double grouped = cut_groups(L, schedule, work, 1e300)
        for _ in range(2 if groups > 1 else 0):  # the second try knows about how much goes to the top
            grouped = cut_groups(L, schedule, work, grouped / groups)
        schedule.runs = schedule.top + schedule.top_count
        cut_runs(schedule, work)
        return 0


cdef const void* panels_of(Supernodes layout, cnp.ndarray values) except NULL:
    """The address of a factor's values, which must be of this layout."""
    if type_of(values) not in (cnp.NPY_DOUBLE, cnp.NPY_CDOUBLE) or not cnp.PyArray_ISCARRAY_RO(values):
        raise ValueError("a factor's values must be contiguous and of double precision")
    if values.size != layout.size:
        raise ValueError(f"the factor has {layout.size} values, not {values.size}")
    return address(values)


def supernodes(tree):
    return Supernodes(tree)
