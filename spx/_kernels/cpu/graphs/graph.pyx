"""A graph as kernels see it: its checked buffers, their scratch space, and a way to run that heeds Ctrl-C."""

cimport cython
cimport numpy as cnp
from cpython.time cimport monotonic
from libc.math cimport INFINITY
from libc.stdint cimport INT32_MAX, int32_t, int64_t
from libc.string cimport memset

from ..runtime cimport threads as runtime
from ..runtime.allocator cimport new_array, workspace
from ..support cimport types
from ..support.buffers cimport address, plain, view
from ..support.types cimport (
    ACQUIRE, DAMAGED, OK, RELAXED, RELEASE, Sparse, atomic_add, atomic_load, atomic_store, index_t, outside, share
)

import numpy as np

from ..support.buffers import damage

cnp.import_array()

cdef extern from "Python.h" nogil:
    ctypedef int PyGILState_STATE
    PyGILState_STATE PyGILState_Ensure()
    void PyGILState_Release(PyGILState_STATE state)
    int PyErr_CheckSignals()
    int check_signals "PyErr_CheckSignals"() except -1

cdef enum:
    WORK_PER_POLL = 1 << 16

cdef double SECONDS_PER_SIGNAL_CHECK = 0.04  # each may wait 0.005 for the GIL
cdef object INT32 = np.dtype(np.int32), FLOAT64 = np.dtype(np.float64)


cdef struct Team:
    Task task
    const Sparse* A
    void* job
    int64_t parts, next_part, busy, status
    double checked_at
    bint signalled


cdef bint poll(Worker* worker) noexcept nogil:
    """Whether to stop. The calling thread, which is number 0, runs Python's signal handlers from here."""
    cdef Team* team = <Team*>worker.team
    cdef PyGILState_STATE state
    worker.credit = WORK_PER_POLL
    if worker.thread == 0 and not team.signalled and monotonic() - team.checked_at > SECONDS_PER_SIGNAL_CHECK:
        state = PyGILState_Ensure()
        team.signalled = PyErr_CheckSignals() < 0
        PyGILState_Release(state)
        team.checked_at = monotonic()
        if team.signalled:
            atomic_store(&team.status, STOPPED, RELAXED)
    return atomic_load(&team.status, RELAXED) != OK


cdef int take_parts(Team* team, int64_t seat, int thread, void* _i, void* _v) noexcept nogil:
    cdef Worker worker = Worker(team.A, 0, team.parts, thread, WORK_PER_POLL, team)
    cdef const void* Ap = team.A.indptr if team.A != NULL else NULL
    cdef const void* Aj = team.A.cols if team.A != NULL else NULL
    cdef int status
    atomic_add(&team.busy, 1, RELAXED)
    while atomic_load(&team.status, RELAXED) == OK:
        worker.part = atomic_add(&team.next_part, 1, RELAXED)
        if worker.part >= team.parts:
            break
        status = team.task(Ap, Aj, team.job, &worker)
        if status != OK and status != STOPPED:
            atomic_store(&team.status, status, RELAXED)
    atomic_add(&team.busy, -1, RELEASE)
    while thread == 0 and atomic_load(&team.busy, ACQUIRE):  # the others cannot look for signals
        poll(&worker)
        runtime.give_way()
    return OK


cdef int run_parts(Task task, const Sparse* A, void* job, int64_t parts, int threads) except -1:
    """Run the parts without the GIL until one fails, and return its status. A is NULL for a dense graph.

    What a signal handler raises is raised.
    """
    check_signals()
    cdef Team team = Team(task, A, job, parts, 0, 0, OK, monotonic(), False)
    runtime.run(<types.Task>take_parts, &team, threads, threads)
    return -1 if team.signalled else <int>team.status


cdef int check_part(const index_t* Ap, const index_t* Aj, void* job, Worker* worker) noexcept nogil:
    cdef index_t signs = 0, last = <index_t>(worker.A.n - 1)
    cdef int64_t p, nnz = worker.A.nnz
    for p in range(share(nnz, worker.part, worker.parts), share(nnz, worker.part + 1, worker.parts)):
        signs |= Aj[p] | (last - Aj[p])
    return DAMAGED if signs < 0 else OK


@cython.final
@cython.auto_pickle(False)
cdef class Graph:
    """A compressed matrix with sound row pointers. It keeps its buffers and all scratch space alive."""

    cdef void* reserve(self, int64_t count, int64_t size) except NULL:
        """Unfilled scratch for `count` items of `size` bytes."""
        cdef void* place = NULL
        self.scratch.append(workspace(count * size, &place))
        return place

    cdef void* reserve_filled(self, int64_t count, int64_t size, int byte) except NULL:
        """As `reserve`, with every byte set: 0 gives zeros, and -1 gives integers of -1."""
        return memset(self.reserve(count, size), byte, count * size)

    cdef int run(self, Task narrow, Task wide, void* job, int64_t parts=1, int threads=1) except -1:
        """Run the task's specialisation for this graph. Returns OK or NO_ANSWER."""
        cdef int status = run_parts(wide if self.A.wide else narrow, &self.A, job, parts, threads)
        if status == DAMAGED:
            raise damage(self.matrix)
        return status

    cdef int check_columns(self) except -1:
        """Check every column index, so that a kernel that goes over the edges many times may trust them."""
        cdef int threads = runtime.team_size(self.A.nnz // 8)
        return self.run(<Task>check_part[int32_t], <Task>check_part[int64_t], NULL, threads, threads)

    cdef int32_t node(self, number) except -1:
        if not 0 <= number < self.A.m:
            raise ValueError(f"node {number} is out of range for a graph of {self.A.m} nodes")
        return number


cdef Graph open_bipartite(matrix, dtype=None):
    """View a compressed matrix of any shape. Its values are cast to `dtype`, if the kernel reads them."""
    cdef Graph graph = Graph.__new__(Graph)
    if dtype is not None:
        matrix = matrix.with_data(plain(matrix.data, dtype))
    graph.matrix, graph.scratch = view(matrix, &graph.A), []
    if graph.A.indptr == NULL:
        raise ValueError("a graph must be in compressed form")
    if max(graph.A.m, graph.A.n) >= INT32_MAX:
        raise ValueError(f"a graph must have fewer than {INT32_MAX} nodes")
    return graph


cdef Graph open_graph(matrix, dtype=None):
    cdef Graph graph = open_bipartite(matrix, dtype)
    if graph.A.m != graph.A.n:
        raise ValueError("a graph's matrix must be square")
    return graph


cdef tuple open_search(Search* search, Graph graph, sources, double limit, bint with_predecessors):
    """Check the 2-D array of sources, and return unfilled distances and predecessors."""
    cdef cnp.ndarray nodes = plain(sources, INT32)
    cdef int64_t k
    graph.scratch.append(nodes)
    search.rows, search.sources_per_row = sources.shape
    search.sources, search.limit = <int32_t*>address(nodes), limit
    for k in range(search.rows * search.sources_per_row):
        if outside(search.sources[k], graph.A.n):
            graph.node(search.sources[k])  # raises
    distances = new_array((search.rows, graph.A.n), FLOAT64)
    predecessors = new_array((search.rows, graph.A.n), INT32) if with_predecessors else None
    search.distances = <double*>address(distances)
    search.predecessors = <int32_t*>address(predecessors) if with_predecessors else NULL
    return distances, predecessors


cdef void clear_row(const Search* search, int64_t row, int64_t n) noexcept nogil:
    """Make a row of the results say that only its sources have been reached."""
    cdef double* distances = search.distances + row * n
    cdef int32_t* predecessors = search.predecessors
    cdef int64_t k
    for k in range(n):
        distances[k] = INFINITY
    for k in range(row * n, (row + 1) * n if predecessors != NULL else 0):
        predecessors[k] = NO_NODE
    for k in range(row * search.sources_per_row, (row + 1) * search.sources_per_row):
        distances[search.sources[k]] = 0
