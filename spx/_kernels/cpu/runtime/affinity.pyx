"""Keeping a parallel region useful while other threads hold the cores. It acts on Linux only.

BLAS's idle workers spin for about 0.1 s. Finding no idle core, the system then wakes our workers on
the leader's, or stops one for milliseconds while the leader waits for it. Once that is seen, and only
for the length of each job, workers are kept off the leader's core, and one that has stalled is given
that core as soon as the leader has no more use for it. A worker never leaves the cores that it was
allowed. If the threads still lose time against one, jobs run on the leader alone for a while.
"""

from libc.stdint cimport int64_t

from ..support cimport tuning
from ..support.types cimport ACQUIRE, RELEASE, atomic_load, atomic_store

cdef extern from "platform.h" nogil:
    ctypedef int clockid_t
    ctypedef struct cpu_set_t:
        pass
    struct timespec:
        int64_t tv_sec, tv_nsec
    clockid_t WALL_CLOCK
    int this_thread()
    void this_clock(clockid_t* clock)
    int read_clock(clockid_t clock, timespec* time)
    int sched_getcpu()
    int sched_getaffinity(int thread, size_t size, cpu_set_t* cores)
    int sched_setaffinity(int thread, size_t size, const cpu_set_t* cores)
    void CPU_ZERO(cpu_set_t* cores)
    void CPU_SET(int core, cpu_set_t* cores)
    void CPU_CLR(int core, cpu_set_t* cores)
    bint CPU_ISSET(int core, const cpu_set_t* cores)
    void yield_cpu()

cdef enum:
    MOST_MEMBERS = 256


cdef struct Member:
    int thread, core
    clockid_t clock
    int64_t done, used
    bint moved
    cpu_set_t allowed


# One job at a time is watched. `threads` holds its lock for each call, but for those from within that job.
cdef Member members[MOST_MEMBERS]
cdef int size = 0, known = 0
cdef bint watching = False, steering = False, rescued = False
cdef int64_t began = 0, leader_done = 0, contended_until = 0, resting_until = 0, lost = 0


cdef int64_t read(clockid_t clock) noexcept nogil:
    cdef timespec time
    time.tv_sec = time.tv_nsec = 0
    read_clock(clock, &time)
    return time.tv_sec * 1_000_000_000 + time.tv_nsec


cdef bint should_run_alone() noexcept:
    return read(WALL_CLOCK) < resting_until


cdef bint begin(int threads) noexcept:
    """Start to watch a job, if no other is being watched."""
    global watching, steering, rescued, size, began
    if watching or threads > MOST_MEMBERS:
        return False
    cdef int k, core = sched_getcpu()
    cdef cpu_set_t others
    cdef Member* member
    watching, rescued = True, False
    size, began = threads, read(WALL_CLOCK)
    steering = began < contended_until and threads <= known and members[0].thread == this_thread()
    for k in range(threads):
        member = &members[k]
        member.done = member.used = 0
        member.moved = k and steering and sched_getaffinity(member.thread, sizeof(cpu_set_t), &member.allowed) == 0
        if member.moved:
            others = member.allowed
            CPU_CLR(core, &others)
            sched_setaffinity(member.thread, sizeof(cpu_set_t), &others)  # refused if no core is left
    return True


cdef void check_in(int thread) noexcept nogil:
    cdef Member* member = &members[thread]
    if not member.moved:
        member.thread = this_thread()
        this_clock(&member.clock)
    member.core, member.used = sched_getcpu(), -read(member.clock)


cdef void check_out(int thread, int present) noexcept nogil:
    """The leader looks after the `present` threads, which may be fewer than were asked for."""
    global leader_done
    cdef int k
    members[thread].used += read(members[thread].clock)
    atomic_store(&members[thread].done, 1, RELEASE)
    if thread == 0:
        leader_done = read(WALL_CLOCK)
        for k in range(1, present):
            if members[k].moved:
                wait_for(&members[k], k == present - 1)


cdef void wait_for(Member* worker, bint is_last) noexcept nogil:
    """Wait while a worker runs; if it does not, bring it to this core and give way to it."""
    global rescued
    cdef int64_t until, before = -1, after = read(worker.clock), deadline
    cdef cpu_set_t here
    while after != before:
        until = read(WALL_CLOCK) + tuning.STALL_TIME
        while read(WALL_CLOCK) < until:
            if atomic_load(&worker.done, ACQUIRE):
                return
        before, after = after, read(worker.clock)
    cdef int core = sched_getcpu()
    if not CPU_ISSET(core, &worker.allowed):
        return
    CPU_ZERO(&here)
    CPU_SET(core, &here)
    rescued, deadline = True, read(WALL_CLOCK) + tuning.LATE_TIME
    if sched_setaffinity(worker.thread, sizeof(cpu_set_t), &here) == 0 and not is_last:
        while not atomic_load(&worker.done, ACQUIRE) and read(WALL_CLOCK) < deadline:
            yield_cpu()


cdef void end(int present) noexcept:
    """Put the workers' affinities back, and learn from how the job went."""
    global watching, known, contended_until, resting_until, lost
    cdef int64_t now = read(WALL_CLOCK), used = 0
    cdef bint contended = rescued or now - leader_done > max(tuning.LATE_TIME, leader_done - began)
    cdef int k
    for k in range(size):
        if members[k].moved:
            sched_setaffinity(members[k].thread, sizeof(cpu_set_t), &members[k].allowed)
    for k in range(present):
        contended |= k and members[k].core == members[0].core
        used += members[k].used
    if contended:
        contended_until = now + tuning.CONTENTION_TIME
    watching, known = False, present
    lost += min(now - began - used, tuning.PATIENCE_TIME // 2)  # one bad job is not enough
    lost = max(lost, -tuning.PATIENCE_TIME)
    if lost > tuning.PATIENCE_TIME:
        resting_until, lost = now + tuning.REST_TIME, 0


cdef void forget() noexcept:
    """The workers are about to end."""
    global known
    known = 0
