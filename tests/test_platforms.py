"""What has gone wrong, or would, on other processors, compilers and interpreters."""

import platform
import shutil
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
import pytest

import spx
from spx._arrays.base import FREE_THREADED
from spx._kernels.cpu.runtime import isa
from spx._kernels.cpu.runtime.allocator import new_array

from support import FORMATS, Place, check, from_entries, messy, run_python, threaded


@pytest.mark.parametrize("index_dtype", [np.int32, np.int64])
def test_long_sorted_rows_are_compressed(index_dtype, threads):
    """GCC 12 for aarch64 once gave the count of a row's int64 indices the wrong sign."""
    lengths = [40, 0, 17, 300, 16, 1, 95]
    rows, cols = np.repeat(np.arange(7), lengths), np.concatenate([np.arange(length) for length in lengths])
    A = from_entries("coo", (7, 300), (rows, cols), np.ones(len(rows)), index_dtype)
    assert A.tocsr().indptr.tolist() == [0, *np.cumsum(lengths)]


@pytest.mark.device
@pytest.mark.parametrize("format", FORMATS)
def test_topk_of_uint64_needs_no_wide_long_double(format, monkeypatch):
    ascending = np.array([0, 1, 2**53 + 1, 2**63 - 1, 2**63, 2**63 + 1, 2**64 - 2, 2**64 - 1], np.uint64)
    order = np.random.default_rng(0).permutation(8)
    # The greatest value is stored as two duplicates, and the zero is stored too.
    values, cols = np.append(ascending[order] - (order == 7), np.uint64(1)), np.append(np.arange(8), order.argmax())
    A = from_entries(format, (1, 8), (np.zeros(9), cols), values).to_device(Place.device)
    for k in range(9):
        with monkeypatch.context() as patch:
            patch.setattr(np, "longdouble", np.float64)
            best = A.topk(k)
        check(best, np.where(order >= 8 - k, ascending[order], 0)[None])
        assert best.nnz == min(k, 7)


def test_a_processor_below_the_baseline_is_refused_before_any_kernel_is_loaded():
    run_python("""
        import sys, types, pytest
        isa = sys.modules["spx._kernels.cpu.runtime.isa"] = types.ModuleType("isa")
        isa.SUPPORTED = []
        with pytest.raises(ImportError, match="x86-64-v2"):
            import spx
        files = [getattr(module, "__file__", "") for name, module in sys.modules.items() if name.startswith("spx")]
        assert all(file.endswith(".py") for file in files if file), files
    """)


@pytest.mark.skipif(platform.machine() != "x86_64" or not shutil.which("qemu-x86_64"), reason="needs qemu-x86_64")
@pytest.mark.parametrize(("processor", "levels"), [("core2duo", []), ("Nehalem", ["baseline"])])
def test_older_processors_are_recognised(processor, levels):
    """Only the one module is loaded, since NumPy may refuse the processor first."""
    script = f"import sys; sys.path[0] = {str(Path(isa.__file__).parent)!r}; import isa; print(isa.SUPPORTED)"
    command = ["qemu-x86_64", "-cpu", processor, sys.executable, "-S", "-c", script]
    assert subprocess.run(command, capture_output=True, text=True, check=True).stdout.strip() == str(levels)


@pytest.mark.skipif(not FREE_THREADED, reason="needs a free-threaded Python")
def test_no_module_turns_the_gil_back_on():
    run_python("""
        import importlib, pkgutil, sys, spx.csgraph, spx.linalg
        from spx._kernels import cpu
        for module in pkgutil.iter_modules(cpu.__path__):
            importlib.import_module(f"{cpu.__name__}.{module.name}")
        assert not sys._is_gil_enabled()
    """)


def at_once(*calls):
    """The results of the calls, each made on a thread of its own, and all started together."""
    start = threading.Barrier(len(calls))
    with ThreadPoolExecutor(len(calls)) as pool:
        return list(pool.map(lambda call: (start.wait(), call())[1], calls))


def test_threads_share_the_spare_memory():
    def fill_and_free(mark):
        for turn in range(400):
            block = new_array((20_000 + 3000 * (turn % 7),), np.dtype(np.int64))
            block[::512] = mark
            spx.set_spare_memory(limit >> (turn % 12))
            assert (block[::512] == mark).all()  # no other thread was given it too

    limit = spx.set_spare_memory(0)
    try:
        at_once(*(partial(fill_and_free, mark) for mark in range(4)))
        spx.set_spare_memory(0)
        assert spx.show_config("dicts")["spare memory held"] == 0
    finally:
        spx.set_spare_memory(limit)


def test_threads_lead_teams_while_the_count_changes():
    A, x = messy("csr", n=60, count=900), np.arange(60.0)
    expected = A.toarray() @ x

    def multiply():
        for turn in range(100):
            spx.set_num_threads([None, 2, 3][turn % 3])
            assert (A @ x == expected).all()

    with threaded(2):
        at_once(multiply, multiply, multiply)


@pytest.mark.parametrize("format", FORMATS)
def test_a_short_cut_never_sees_half_of_a_swap(format):
    """These calls take no snapshot under the GIL. Here another thread keeps swapping the buffers."""
    n, done = 8, threading.Event()
    shuffled = messy(format, n=n, count=40)
    shuffled.data += 1
    A, tidied, x = shuffled.copy(), shuffled.copy(), np.arange(1.0, n + 1)
    tidied.sum_duplicates()
    calls = lambda: A @ x, lambda: spx.csgraph.shortest_path(A, "D", indices=0, unweighted=True)
    expected = [call() for call in calls]

    def swap():
        while not done.is_set():
            A._become(tidied), A._become(shuffled)
            time.sleep(0)

    def read():
        try:
            for _ in range(3000 if FREE_THREADED else 100):
                assert all((call() == wanted).all() for call, wanted in zip(calls, expected, strict=True))
        finally:
            done.set()

    at_once(swap, read)
