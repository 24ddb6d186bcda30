"""The only door to OpenMP: how many threads a job gets, and the loop that runs its parts."""

cimport cython
from cpython.pythread cimport PyThread_get_thread_ident
from cython.parallel cimport parallel, threadid
from libc.stdint cimport int64_t

from ..support cimport tuning
from . cimport affinity
from ..support.types cimport OK, RELAXED, Task, atomic_add, atomic_load, atomic_store

cdef extern from "platform.h" nogil:
    bint HAS_OPENMP, HAS_LIBOMP, CAN_STEER
    int omp_get_max_threads()
    int omp_get_num_procs()
    int omp_get_num_threads()
    int omp_get_thread_limit()
    int omp_get_proc_bind()
    void release_workers()
    void yield_cpu()
    bint can_map(size_t size)

cdef enum:
    STACK_MARGIN = 8 << 20  # bytes that a new thread may need beside its stack

has_openmp, has_libomp = HAS_OPENMP, HAS_LIBOMP

cdef int64_t chosen = 0   # by set_num_threads; 0 leaves it to the environment
cdef int unlimited = 1    # what omp_get_max_threads says while threadpoolctl imposes nothing
cdef int ceiling = 1
cdef bint usable = False, steering = False
cdef size_t stack_bytes = 0
cdef int64_t grain = tuning.WORK_PER_THREAD
cdef int64_t scratch = tuning.SCRATCH_BYTES

# Guards these two and the state of `affinity`. A critical section costs nothing under the GIL, and a fork releases it.
cdef object LOCK = object()
cdef long leader = 0      # the thread that opened the latest region
cdef int alive = 1        # that region's size: the runtime keeps so many threads for its leader


def configure(int requested, int quota, size_t stack_size, bint safe, bint steer):
    """Take the limits that the environment sets. `requested` is 0 without OMP_NUM_THREADS."""
    global unlimited, ceiling, stack_bytes, usable, steering
    cdef bint pinned = omp_get_proc_bind()  # as a first call, this also makes the runtime read its settings
    unlimited = requested or omp_get_num_procs()
    ceiling = quota
    stack_bytes = stack_size + STACK_MARGIN
    usable = HAS_OPENMP and safe
    steering = CAN_STEER and usable and steer and not pinned


def is_steering():
    return steering


def choose_threads(int threads):
    atomic_store(&chosen, threads, RELAXED)


cpdef int available_threads() noexcept:
    cdef int limit = omp_get_max_threads(), wanted = <int>atomic_load(&chosen, RELAXED)
    if not usable:
        return 1
    if not wanted:
        limit = min(limit, ceiling, omp_get_num_procs())
    elif limit >= unlimited or wanted < limit:
        limit = wanted
    return min(limit, omp_get_thread_limit())


def set_thresholds(int64_t least_work, int64_t scratch_bytes):
    """Set the work that earns a thread and the scratch it may have; return the earlier pair.

    Tests lower both, to send small inputs down the paths meant for large ones. No kernel may be running.
    """
    global grain, scratch
    earlier = grain, scratch
    grain, scratch = least_work, scratch_bytes
    return earlier


def dismiss_workers():
    """End this thread's workers. A forked child would wait for them for ever."""
    global alive
    if usable:
        with cython.critical_section(LOCK):
            alive = 1
            affinity.forget()
        release_workers()


cdef int team_size(int64_t work) noexcept:
    """Threads for `work` units, where a unit costs about as much as one entry of A @ x."""
    if work < 2 * grain:
        return 1
    return <int>min(available_threads(), work // grain)


cdef int64_t part_count(int threads) noexcept:
    return 1 if threads == 1 else tuning.PARTS_PER_THREAD * threads


cdef int64_t scratch_limit() noexcept:
    """Bytes of private accumulators that one thread may have."""
    return scratch


cdef void give_way() noexcept nogil:
    yield_cpu()


cdef bint can_start(int threads) noexcept:
    """Whether there is room for the stacks of new workers. The runtime ends the process if there is not."""
    cdef int missing = threads - (alive if leader == PyThread_get_thread_ident() else 1)
    return missing <= 0 or can_map(missing * stack_bytes)


cdef struct Region:
    Task task
    void* job
    int64_t parts, next_part, status
    int size  # the threads that came


cdef void work(Region* region, int thread) noexcept nogil:
    cdef int64_t part
    cdef int status
    while atomic_load(&region.status, RELAXED) == OK:
        part = atomic_add(&region.next_part, 1, RELAXED)
        if part >= region.parts:
            return
        status = region.task(region.job, part, thread, NULL, NULL)
        if status != OK:
            atomic_store(&region.status, status, RELAXED)


cdef int run(Task task, void* job, int64_t parts, int threads) noexcept:
    """Run task(job, part, thread) for each part, without the GIL, until one does not return OK.

    OpenMP may start fewer threads than are asked for, down to one. Parts start in order, so one may
    wait for those before it, but never for a later one. No result may depend on which thread ran a part.

    The caller sees all that the parts wrote, since the region ends with a barrier. So a flag or a counter that only
    the caller acts on may be RELAXED. A part that reads what another wrote needs RELEASE there and ACQUIRE here.
    """
    global leader, alive
    cdef Region region = Region(task, job, parts, 0, OK, 1)
    cdef bint alone = threads == 1 or parts <= 1, watched = False
    if not alone:
        with cython.critical_section(LOCK):
            alone = (grain > 1 and affinity.should_run_alone()) or not can_start(threads)
            watched = not alone and steering and affinity.begin(threads)
    if alone:
        with nogil:
            work(&region, 0)
        return <int>region.status
    # Not prange: its loop opens with a barrier, at which the leader would idle until every worker woke.
    with nogil, parallel(num_threads=threads):
        if watched:
            affinity.check_in(threadid())
        if threadid() == 0:
            region.size = omp_get_num_threads()
        work(&region, threadid())
        if watched:
            affinity.check_out(threadid(), omp_get_num_threads())
    with cython.critical_section(LOCK):
        leader, alive = PyThread_get_thread_ident(), region.size
        if watched:
            affinity.end(region.size)
    return <int>region.status
