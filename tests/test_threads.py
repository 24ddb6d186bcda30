import ast
import functools
import multiprocessing
import os
import re
import shutil
import subprocess
import sys
from importlib.util import find_spec

import numpy as np
import pytest
from threadpoolctl import threadpool_limits

import spx
from spx._kernels.cpu.runtime import threads as team
from spx._kernels.cpu.runtime.openmp import cpu_quota, stack_size

from support import ROOT, run_capped, run_python, threaded

CONFIG = spx.show_config("dicts")
needs_openmp = pytest.mark.skipif(not CONFIG["OpenMP"], reason="built without OpenMP")
needs_two_cores = pytest.mark.skipif(
    sys.platform != "linux" or CONFIG["threads"] < 2, reason="needs Linux, OpenMP and two cores"
)

# Workers are steered once they are seen on the caller's core, so this script puts them there.
CROWDED = """
        import os, numpy as np, spx
        from support import threaded
        A = spx.diags_array([1.0] * 9, offsets=range(9), shape=(5000, 5000), format="csr")
        cores = sorted(os.sched_getaffinity(0))
        def tasks():
            return set(map(int, os.listdir("/proc/self/task")))
        def multiply(times):
            for _ in range(times):
                assert (A @ np.ones(5000)).sum() == A.nnz
"""


@needs_openmp
def test_the_count_can_be_set_and_limited():
    default = spx.get_num_threads()
    with threaded(5):
        assert spx.get_num_threads() == 5
    with threadpool_limits(1, "openmp"):
        assert spx.get_num_threads() == 1
    assert spx.get_num_threads() == default
    with pytest.raises(ValueError, match="from 1 to"):
        spx.set_num_threads(0)


def test_the_environment_is_respected_and_left_alone():
    script = """
        import os
        before = dict(os.environ) | {"OPENBLAS_THREAD_TIMEOUT": "18"}
        import spx
        assert spx.get_num_threads() == 1 and dict(os.environ) == before
    """
    run_python(script, OMP_NUM_THREADS="1", KMP_DUPLICATE_LIB_OK="False")


@needs_openmp
def test_the_runtime_reads_the_short_spin():
    """LLVM's runtime reads its settings only at the first call, and spx must not have removed them by then."""
    script = "import spx\nspx.get_num_threads()"
    shown = run_python(script, OMP_DISPLAY_ENV="verbose")
    assert re.search(r"GOMP_SPINCOUNT ?= ?'1000'|KMP_BLOCKTIME ?= ?'0(ms|us)?'", shown.stdout + shown.stderr)


@pytest.mark.skipif(os.name != "posix", reason="OpenBLAS spins only on POSIX threads")
@pytest.mark.parametrize("first", ["spx", "scipy.linalg"])
@pytest.mark.parametrize(
    ("settings", "expected"), [({}, 18), ({"OPENBLAS_THREAD_TIMEOUT": "25"}, 25), ({"SPX_SHORT_SPIN": "0"}, 0)]
)
def test_openblas_reads_the_short_spin_and_still_works(first, settings, expected, monkeypatch):
    monkeypatch.delenv("OPENBLAS_THREAD_TIMEOUT", raising=False)
    script = f"""
        import {first}
        import numpy as np, scipy.linalg, spx, threadpoolctl
        A = np.random.default_rng(0).random((400, 400)) + 400 * np.eye(400)
        assert np.allclose(A @ scipy.linalg.lu_solve(scipy.linalg.lu_factor(A), A), A)
        for library in threadpoolctl.ThreadpoolController().lib_controllers:
            if hasattr(library.dynlib, "openblas_read_env"):
                assert library.dynlib.openblas_thread_timeout() == {expected}
    """
    run_python(script, **settings)


@functools.cache
def loaded_runtime():
    """The file of the OpenMP runtime that the kernels use, which need not be the only one loaded."""
    script = """
        import spx, threadpoolctl
        print(*(pool["filepath"] for pool in threadpoolctl.threadpool_info() if pool["user_api"] == "openmp"))
    """
    return run_python(script).stdout.strip()


@needs_two_cores
@pytest.mark.skipif(not team.has_libomp, reason="needs LLVM's OpenMP")
def test_a_second_copy_of_libomp_does_not_end_the_process(tmp_path):
    script = """
        import ctypes, os, sys
        os.environ.pop("KMP_DUPLICATE_LIB_OK", None)
        import spx
        assert ctypes.CDLL(sys.argv[1]).omp_get_max_threads() >= 1
    """
    run_python(script, shutil.copy(loaded_runtime(), tmp_path / "libomp-other.so"))


@pytest.mark.parametrize(
    ("membership", "files", "quota"),
    [
        ("0::/a/b", {"a/cpu.max": "150000 100000", "a/b/cpu.max": "max 100000"}, 2),
        ("0::/", {"cpu.max": "max 100000"}, None),
        ("3:cpu,cpuacct:/", {"cpu,cpuacct/cpu.cfs_quota_us": "300000", "cpu,cpuacct/cpu.cfs_period_us": "100000"}, 3),
        ("3:cpuacct,cpu:/", {"cpu,cpuacct/cpu.cfs_quota_us": "300000", "cpu,cpuacct/cpu.cfs_period_us": "100000"}, 3),
        ("4:memory:/\n3:cpu:/", {"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100000"}, None),
        ("0::/\udcff", {"cpu.max": "100000 100000"}, 1),
    ],
)
def test_cgroup_quotas(tmp_path, membership, files, quota):
    for name, text in (files | {"membership": membership}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_bytes(os.fsencode(text + "\n"))
    assert cpu_quota(tmp_path, tmp_path / "membership") == quota


@pytest.mark.skipif(sys.platform != "linux", reason="Linux cuts a program's name after 15 bytes")
def test_import_in_a_script_whose_name_is_cut_inside_a_letter(tmp_path):
    script = tmp_path / "обработка.py"
    script.write_text(f"#!{sys.executable}\nimport spx\n")
    script.chmod(0o755)
    assert subprocess.run([script]).returncode == 0


@needs_two_cores
@pytest.mark.parametrize("setting", [{"OMP_THREAD_LIMIT": "1"}, {"OMP_THREAD_LIMIT": "2"}, {"OMP_DYNAMIC": "true"}])
def test_fewer_threads_start_than_were_asked_for(setting):
    script = """
        import signal
        signal.alarm(60)
        with threaded(5):
            assert spx.get_num_threads() == int(os.environ.get("OMP_THREAD_LIMIT", 5))
            for _ in range(100):
                os.sched_setaffinity(0, cores[:1]), os.sched_setaffinity(0, cores)
                multiply(3)
                assert (A + A).sum() == 2 * A.nnz  # each part of a sum waits for the one before
        assert sorted(os.sched_getaffinity(0)) == cores
    """
    run_python(CROWDED + script, **setting)


@needs_two_cores
def test_a_call_from_inside_a_parallel_region():
    script = """
        import ctypes, signal
        from spx._kernels.cpu.runtime import threads
        signal.alarm(60)
        done = []
        @ctypes.CFUNCTYPE(None, ctypes.c_void_p)
        def body(_):
            multiply(100)
            done.append((A + A).sum())
        with threaded(3):
            multiply(50)
            ctypes.CDLL(threads.__file__).GOMP_parallel(body, None, 2, 0)
            multiply(50)
        assert done == [2 * A.nnz] * 2
    """
    run_python(CROWDED + script)


def watch_workers(worker_cores, **environment):
    """The sets of cores that a worker is seen to have while products run, and the one that it is left with."""
    script = f"""
        import sys, threading
        sys.setswitchinterval(1e-4)
        with threaded(2):
            before = tasks()
            multiply(1)
            (worker,) = tasks() - before
            os.sched_setaffinity(worker, {worker_cores})
            def allowed():
                return tuple(cores.index(core) for core in sorted(os.sched_getaffinity(worker)))
            seen, stop = set(), threading.Event()
            def watch():
                while not stop.is_set():
                    seen.add(allowed())
            watcher = threading.Thread(target=watch)
            watcher.start()
            for turn in range(100):
                os.sched_setaffinity(0, [cores[turn % 2]])
                multiply(5)
            stop.set(), watcher.join()
        print((seen, allowed()))
    """
    return ast.literal_eval(run_python(CROWDED + script, **environment).stdout)


@needs_two_cores
def test_steering_moves_a_worker_only_for_the_length_of_a_job():
    seen, left = watch_workers("cores[:2]")
    assert seen & {(0,), (1,)} and left == (0, 1)


@needs_two_cores
def test_steering_keeps_a_worker_within_the_cores_that_it_was_allowed():
    assert watch_workers("cores[:1]") == ({(0,)}, (0,))


@needs_two_cores
def test_steering_can_be_turned_off():
    assert watch_workers("cores[:2]", SPX_STEERING="0") == ({(0, 1)}, (0, 1))


@pytest.mark.parametrize(
    ("name", "value", "effect"),
    [
        ("SPX_STEERING", "0", "steering"),
        ("OMP_PROC_BIND", "true", "steering"),
        ("OMP_PLACES", "cores", "steering"),
        ("SPX_SHORT_SPIN", "0", "short spin"),
        ("OMP_WAIT_POLICY", "active", "short spin"),
        ("SPX_SERIAL_BLAS", "0", "serial BLAS in solvers"),
        ("SPX_REUSE_MEMORY", "0", "spare memory limit"),
    ],
)
def test_each_effect_on_the_process_has_a_switch(name, value, effect):
    run_python(f"import spx\nassert not spx.show_config('dicts')[{effect!r}]", **{name: value})


def test_a_misspelt_switch_is_refused():
    assert "SPX_STEERING must be 0 or 1" in run_python("import spx\n", check=False, SPX_STEERING="off").stderr


@pytest.mark.parametrize(
    ("text", "size"), [("512M", 512 << 20), (" 3000 ", 3000 << 10), ("1 g", 1 << 30), ("70000B", 70000)]
)
def test_the_stack_size_is_read_as_openmp_reads_it(monkeypatch, text, size):
    monkeypatch.setenv("OMP_STACKSIZE", text)
    assert stack_size() == size


@pytest.mark.capped
@pytest.mark.parametrize("size", ["512M", "32K"])
def test_stacks_too_large_or_too_small_leave_the_work_to_the_caller(size):
    script = """
        A = spx.random_array((900, 900), density=0.3, format="csr", rng=0)
        assert (A.multiply(np.full((900, 1), 2.0)) != A + A).nnz == 0
    """
    run_capped(script, 200, OMP_STACKSIZE=size)


BLAS = """
        import os, threading, pytest
        from threadpoolctl import threadpool_info, threadpool_limits
        import scipy.linalg
        from spx._kernels.cpu.runtime.blas import serial_blas
        def counts():
            return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}
        class Holder(threading.Thread):
            "Stays inside a `with` block until it is released."
            def __init__(self, block):
                super().__init__(daemon=True)
                self.block, self.inside, self.go = block, threading.Event(), threading.Event()
                self.start(), self.inside.wait()
            def run(self):
                with self.block():
                    self.seen = counts()
                    self.inside.set(), self.go.wait()
            def release(self):
                self.go.set(), self.join()
                return self.seen
        before = counts()
"""


@needs_two_cores
@pytest.mark.parametrize(
    "script",
    [
        """
        with pytest.raises(KeyError), serial_blas():  # nested, and left by an exception
            with serial_blas():
                assert counts() == {1}
            assert counts() == {1}
            raise KeyError
        """,
        """
        with serial_blas():  # two solves overlap
            other = Holder(serial_blas)
        other.release()
        """,
        """
        with serial_blas():  # another thread's limit begins during a solve, and outlasts it
            other = Holder(lambda: threadpool_limits(3, "blas"))
        assert counts() == {3} == other.release()
        """,
        """
        other = Holder(serial_blas)  # a limit begins during another thread's solve
        with threadpool_limits(3, "blas"):
            other.release()
            assert counts() == {3}
        """,
        """
        with threadpool_limits(3, "blas"):  # a solve within a limit
            with serial_blas():
                assert counts() == {1}
            assert counts() == {3}
        """,
        """
        with serial_blas():
            if (child := os.fork()) == 0:
                os._exit(counts() != before)
        assert os.waitpid(child, 0)[1] == 0
        """,
    ],
)
def test_a_solve_leaves_blas_and_threadpoolctl_as_they_were(script):
    afterwards = """
        assert counts() == before and threading.getprofile() is None
        assert Holder(lambda: threadpool_limits(3, "blas")).release() == {3} and counts() == before
    """
    run_python(BLAS + script + afterwards)


@needs_two_cores
@pytest.mark.skipif(team.has_libomp, reason="needs GCC's OpenMP")
@pytest.mark.parametrize("name", ["libgomp.so.1", "libgomp-a34b3233.so.1.0.0"])  # as auditwheel renames it
def test_a_child_that_inherits_a_running_libgomp_does_not_hang(name, tmp_path):
    script = """
        import ctypes, os, signal, sys
        gomp = ctypes.CDLL(sys.argv[1])
        gomp.GOMP_parallel(ctypes.CDLL(None).getpid, None, 2, 0)
        if (child := os.fork()) == 0:
            signal.alarm(60)
            import spx
            A = spx.random_array((900, 900), density=0.3, format="csr", rng=0)
            os._exit((A + A != 2 * A).nnz)
        assert os.waitpid(child, 0)[1] == 0
    """
    run_python(script, shutil.copy(loaded_runtime(), tmp_path / name))


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_forked_child_does_not_hang():
    run_python("""
        import os, signal, spx
        from support import threaded
        A = spx.eye_array(1000, format="csr")
        with threaded(3):
            for _ in range(20):
                assert (A + A).sum() == 2000
                if (child := os.fork()) == 0:
                    signal.alarm(20)
                    os._exit(int((A + A).sum() != 2000))
                assert os.waitpid(child, 0)[1] == 0
    """)


@pytest.mark.parametrize("method", [*multiprocessing.get_all_start_methods(), "loky"])
def test_worker_processes(method):
    script = """
        import multiprocessing, operator, sys, joblib, spx
        A = spx.random_array((900, 900), density=0.3, format="csr", rng=0)
        expected = A + A
        if sys.argv[1] == "loky":
            results = joblib.Parallel(2)(joblib.delayed(operator.add)(A, A) for _ in range(4))
        else:
            with multiprocessing.get_context(sys.argv[1]).Pool(2) as pool:
                results = pool.starmap(operator.add, [(A, A)] * 4)
        assert all(type(B) is spx.csr_array and (B != expected).nnz == 0 for B in results)
    """
    run_python(script, method)


@pytest.mark.parametrize("order", ["spx, {}", "{}, spx"])
@pytest.mark.parametrize("library", ["torch", "sklearn.cluster"])
def test_beside_another_openmp_runtime(library, order):
    if not find_spec(library.partition(".")[0]):
        pytest.skip(f"needs {library}")
    theirs = {"torch": "torch.ones(900, 900).exp()", "sklearn.cluster": "sklearn.cluster.KMeans(2, max_iter=2).fit(A)"}
    script = f"""
        import {order.format(library)}
        A = spx.random_array((900, 900), density=0.3, format="csr", rng=0)
        for _ in range(3):
            {theirs[library]}
            assert (A + A != 2 * A).nnz == 0
        assert spx.get_num_threads() == {min(CONFIG["threads"], 2)}
    """
    run_python(script, OMP_NUM_THREADS="2")


@pytest.mark.parametrize("format", ["csr", "csc", "coo"])
def test_the_same_call_gives_the_same_bits(format):
    A, X = spx.random_array((300, 200), density=0.2, format=format, rng=0), np.random.default_rng(0).random((200, 5))
    with threaded(3):
        for call in (lambda: A @ X, lambda: A @ X[:, 0], lambda: A.sum(axis=0), lambda: A.sum()):
            assert len({call().tobytes() for _ in range(20)}) == 1


@pytest.mark.parametrize("level", CONFIG["instruction sets available"][1:])
def test_the_other_instruction_sets(level):
    files = [ROOT / "tests" / f"test_{name}.py" for name in ("matmul", "convert", "elementwise", "plan", "analysis")]
    chosen = "test_matmul or test_convert or storing_values or two_sparse_operands or sddmm"
    assert level in run_python("import spx\nspx.show_config()", SPX_ISA=level).stdout.split("instruction set: ")[1][:9]
    run_python("-m", "pytest", "-q", "-p", "no:cacheprovider", "-k", chosen, *files, SPX_ISA=level)
