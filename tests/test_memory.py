"""Running out of memory, leaking it, and needing a great deal of it."""

import gc
import os
import sys
import tracemalloc

import numpy as np
import pytest

import spx

from operations import applicable
from support import FORMATS, check, messy, run_capped, threaded


@pytest.mark.capped
@pytest.mark.parametrize("format", FORMATS)
def test_under_a_cap_every_operation_succeeds_or_raises_memory_error(format):
    script = f"""
        from operations import applicable
        from support import buffers, messy
        from spx._kernels.cpu.runtime import threads as team
        A = messy("{format}", n=700, count=150_000)
        before, outcomes = [buffer.copy() for buffer in buffers(A)], set()
        operations = [operation for name, operation in applicable(A).items() if name != "kron"]
        for operation in operations:  # lazy imports come first
            operation(spx, messy("{format}"))
        unlimited = (resource.RLIM_INFINITY,) * 2
        for spare in 0, 1, 3, 8, 25:
            for operation in operations:
                team.dismiss_workers()  # new ones need room for their stacks
                cap(spare)
                try:
                    operation(spx, type(A)(A))  # a read may swap sorted buffers into its operand
                    outcomes.add("done")
                except MemoryError:
                    outcomes.add("refused")
                resource.setrlimit(resource.RLIMIT_AS, unlimited)
                assert all(map(np.array_equal, buffers(A), before))
        assert len(outcomes) == 2
    """
    run_capped(script, MALLOC_MMAP_THRESHOLD_="65536", GLIBC_TUNABLES="glibc.pthread.stack_cache_size=0")


@pytest.mark.capped
def test_memory_follows_entries_along_a_billion_rows_or_columns():
    run_capped(
        """
        import long_axes
        long_axes.check_small_results(10**9)
    """,
        megabytes=400,
    )


@pytest.mark.filterwarnings("ignore")
def test_nothing_leaks_over_100_000_calls():
    def held_after(repeats):
        for _ in range(repeats):
            for A, operation in calls:
                operation(spx, A)
        gc.collect()
        sys._clear_type_cache()  # it keeps the names that were looked up
        return tracemalloc.get_traced_memory()[0]

    calls = [(A, operation) for A in map(messy, FORMATS) for operation in applicable(A).values()]
    repeats = 100_000 // len(calls) + 1
    tracemalloc.start()
    try:
        before, after = held_after(100), held_after(repeats)
    finally:
        tracemalloc.stop()
    assert after - before < 16 * repeats  # the size of the least object


@pytest.mark.skipif("SPX_HUGE" not in os.environ, reason="needs 21 GB: set SPX_HUGE=1")
def test_more_entries_than_int32_can_count():
    m, n = 2**15 + 8, 2**16
    indices, data = np.empty((m, n), np.int64), np.ones((m, n), np.int8)
    indices[:], data[-1, -1] = np.arange(n), 5
    A = spx.csr_array((data.ravel(), indices.ravel(), np.arange(m + 1) * n), shape=(m, n))
    assert A.nnz > 2**31 and A.has_canonical_format
    rows, columns = np.full(m, n), np.full(n, m)
    rows[-1], columns[-1] = n + 4, m + 4
    with threaded(2):
        check(A @ np.ones(n), rows.astype(float))
        check(A.T @ np.ones((m, 2)), np.column_stack([columns, columns]).astype(float))
        check(A.sum(axis=0), columns)
        check(A.sum(axis=1), rows)
        assert A.sum() == m * n + 4 and A.argmax(axis=1)[-1] == n - 1 and A.max(axis=0).sum() == n + 4
        assert A[-1, -1] == 5 and A[[0, -1]].sum() == 2 * n + 4 and A[:, -1:].sum() == m + 4 and (A > 1).nnz == 1


def test_freed_results_are_reused_within_the_limit():
    A = spx.eye_array(600, format="csr")
    earlier = spx.set_spare_memory(0)
    spx.set_spare_memory(earlier)
    first = A.toarray()
    place, first[:] = first.ctypes.data, 7
    del first
    second, third = A.toarray(), A.toarray()
    assert second.ctypes.data == place != third.ctypes.data and second.flags.owndata
    check(second, np.eye(600))
    for length in 300_000, 2_000_000, 5:
        second.resize(length, refcheck=False)
        check(second[:5], np.eye(5)[0])
    with pytest.raises(ValueError, match="negative"):
        spx.set_spare_memory(-1)


@pytest.mark.capped
def test_spare_memory_gives_way():
    script = """
        A = spx.eye_array(3000, format="csr")
        for n in range(3000, 1000, -150):  # ever smaller, so that no block fits the next
            assert A[:n, :n].toarray().trace() == n
        spx.set_spare_memory(0)
        assert np.ones(3000**2).all()
    """
    run_capped(script, megabytes=180)
