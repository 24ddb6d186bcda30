import multiprocessing
import os
from importlib.util import find_spec

import numpy as np
import pytest
from threadpoolctl import threadpool_limits

import spx
from spx._kernels.cpu.runtime.openmp import cpu_quota

from support import ROOT, run_python, threaded

CONFIG = spx.show_config("dicts")
needs_openmp = pytest.mark.skipif(not CONFIG["OpenMP"], reason="built without OpenMP")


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
        before = dict(os.environ)
        import spx
        assert spx.get_num_threads() == 1 and dict(os.environ) == before
    """
    run_python(script, OMP_NUM_THREADS="1")


@pytest.mark.parametrize(
    ("membership", "files", "quota"),
    [
        ("0::/a/b", {"a/cpu.max": "150000 100000", "a/b/cpu.max": "max 100000"}, 2),
        ("0::/", {"cpu.max": "max 100000"}, None),
        ("3:cpu,cpuacct:/", {"cpu,cpuacct/cpu.cfs_quota_us": "300000", "cpu,cpuacct/cpu.cfs_period_us": "100000"}, 3),
    ],
)
def test_cgroup_quotas(tmp_path, membership, files, quota):
    for name, text in (files | {"membership": membership}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text + "\n")
    assert cpu_quota(tmp_path, tmp_path / "membership") == quota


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
