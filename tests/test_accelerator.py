"""scipy's own classes on spx. `test_programs.py` compares behaviour; these check the patching and what is served."""

import inspect
import multiprocessing
import pickle
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from types import ModuleType

import numpy as np
import pytest
import scipy.sparse
import scipy.sparse.csgraph
import scipy.sparse.linalg

import spx
from spx._accelerate import routes

from operations import applicable
from support import FORMATS, check, messy, run_python

pytestmark = pytest.mark.filterwarnings("ignore::scipy.sparse.SparseEfficiencyWarning", "ignore::RuntimeWarning")
KINDS = ["array", "matrix"] if hasattr(spx, "csr_matrix") else ["array"]
CLASSES = [getattr(scipy.sparse, f"{name}_{kind}") for name in (*FORMATS, "bsr", "dia", "dok", "lil") for kind in KINDS]
MODULES = [scipy.sparse, scipy.sparse.linalg, scipy.sparse.csgraph]
DENSE = np.array([[4.0, 1, 0], [1, 3, 1], [0, 1, 5]])


@pytest.fixture
def accelerated():
    with spx.accelerate():
        yield


@pytest.fixture
def no_scipy_kernels(monkeypatch):
    """scipy's compiled routines raise, but for the checks of order behind its cached flags."""

    def refuse(*args):
        raise AssertionError("scipy's compiled code was called")

    routines = vars(scipy.sparse._sparsetools)
    compiled = {id(value) for name, value in routines.items() if callable(value) and not name.startswith("csr_has_")}
    for module in [module for name, module in sys.modules.items() if name.startswith("scipy.sparse._")]:
        for name in [name for name, value in vars(module).items() if id(value) in compiled]:
            monkeypatch.setattr(module, name, refuse)


def state():
    return [dict(vars(owner)) for owner in (*CLASSES, *MODULES)]


def test_it_is_undone_when_the_last_call_is_and_adds_no_name():
    before, names = state(), [dir(cls) for cls in CLASSES]
    signatures = [inspect.signature(scipy.sparse.csr_array.sum), inspect.signature(scipy.sparse.linalg.cg)]
    outer = spx.accelerate()
    with spx.accelerate() as inner:
        assert state() != before and [dir(cls) for cls in CLASSES] == names
        assert [inspect.signature(scipy.sparse.csr_array.sum), inspect.signature(scipy.sparse.linalg.cg)] == signatures
    inner.undo()
    assert outer.active and not inner.active and state() != before
    outer.undo()
    assert state() == before


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("format", FORMATS)
def test_operations_run_on_spx_and_give_scipys_classes(format, kind, request):
    A = getattr(scipy.sparse, f"{format}_{kind}")(messy("coo").to_scipy())
    left_to_scipy = {"A / A", "resize", "count_nonzero", "A[i, j] = c", "A[a:b] = c", "diagonal", "trace"}
    calls = {name: call for name, call in applicable(A, False).items() if name not in left_to_scipy}
    expected = {name: call(scipy.sparse, A.copy()) for name, call in calls.items()}
    with spx.accelerate():
        request.getfixturevalue("no_scipy_kernels")
        for name, call in calls.items():
            found = call(scipy.sparse, A.copy())
            assert (name, type(found)) == (name, type(expected[name]))
            check(dense(found), dense(expected[name]), rtol=1e-12)
            assert b"spx" not in pickle.dumps(found)


def dense(value):
    return spx.asarray(value).toarray() if spx.issparse(value) else value


def test_a_diagonal_on_the_left_reaches_spx(accelerated, monkeypatch):
    monkeypatch.setattr(scipy.sparse._compressed, "csr_matmat", None)
    check((scipy.sparse.diags_array([1.0, 2, 3]) @ scipy.sparse.csr_array(DENSE)).toarray(), DENSE * [[1], [2], [3]])


@pytest.mark.usefixtures("accelerated")
def test_what_scipy_refuses_is_refused_in_its_words():
    A = scipy.sparse.csr_array(DENSE)
    for call, error, words in [
        (lambda: A + A[[0]], ValueError, "^inconsistent shapes$"),
        (lambda: A.sum(keepdims=True), TypeError, "keepdims"),
        (lambda: A @ np.ones((2, 3, 3)), ValueError, "could not interpret dimensions"),
        (lambda: A[5], IndexError, r"^index \(5\) out of range$"),
        (lambda: A.var(), AttributeError, "var"),
    ]:
        with pytest.raises(error, match=words):
            call()


def test_a_zero_in_a_divisor_warns_even_where_nothing_is_stored(accelerated):
    with pytest.warns(RuntimeWarning, match="divide by zero"):
        check((scipy.sparse.csr_array(DENSE) / DENSE).toarray(), np.sign(DENSE))


@pytest.mark.usefixtures("accelerated")
def test_indices_may_be_filled_in_after_construction_but_are_never_followed_out_of_range():
    A = scipy.sparse.csr_array((np.ones(2), np.int32([2**30, -7]), np.int32([0, 2])), shape=(1, 3))
    for call in (lambda: A @ np.ones(3), A.tocsc, A.toarray, lambda: scipy.sparse.csr_array(np.ones((1, 1))) @ A):
        with pytest.raises(ValueError, match="indices must be"):
            call()
    A.indices[:] = 0, 2
    check(A @ np.arange(3.0), [2.0])


@pytest.mark.usefixtures("accelerated")
def test_sorting_and_pruning_are_seen_through_shared_buffers():
    data, indices = np.array([7.0, 0, 8]), np.int32([2, 1, 0])
    A = scipy.sparse.csr_array((data, indices, np.int32([0, 3])))
    transpose = A.T
    A.sort_indices()
    assert indices.tolist() == [0, 1, 2]
    A.eliminate_zeros()
    A.data *= 2
    check(transpose.toarray(), [[16.0], [0], [14]])


@pytest.mark.usefixtures("accelerated")
def test_a_subclass_keeps_its_overrides():
    class Doubling(scipy.sparse.csr_array):
        def _matmul_vector(self, other):
            return 2 * super()._matmul_vector(other)

    A = Doubling(DENSE)
    check(A @ np.ones(3), 2 * DENSE.sum(axis=1))
    check(scipy.sparse.linalg.cg(A, DENSE.sum(axis=1), rtol=1e-12)[0], np.full(3, 0.5), rtol=1e-9)
    assert type(A + A) is type(A[1:]) is Doubling


@pytest.mark.usefixtures("accelerated")
def test_a_subclass_multiplies_on_spx_unless_it_computes_its_buffers(request):
    class Labelled(scipy.sparse.csr_array):
        pass

    class Doubled(scipy.sparse.csr_array):
        data = property(lambda A: 2 * A.values, lambda A, values: setattr(A, "values", values))

    labelled, doubled = Labelled(DENSE), Doubled(DENSE)
    doubled.values = labelled.data
    check(doubled @ DENSE, 2 * DENSE @ DENSE)
    request.getfixturevalue("no_scipy_kernels")
    check(labelled @ DENSE, DENSE @ DENSE), check(labelled @ DENSE[0], DENSE @ DENSE[0])


def test_patches_of_other_libraries_are_honoured_and_left(monkeypatch):
    A, base = scipy.sparse.csr_array(DENSE), scipy.sparse._base._spbase
    with spx.accelerate():
        monkeypatch.setattr(base, "__add__", lambda self, other: "theirs")
        assert A + object() == "theirs"
        beneath = scipy.sparse.csr_array.copy
        scipy.sparse.csr_array.copy = on_top = lambda self: beneath(self)
    assert scipy.sparse.csr_array.copy is on_top
    check(A.copy().toarray(), DENSE)
    del scipy.sparse.csr_array.copy


def test_functions_imported_earlier_are_reached_and_put_back(monkeypatch):
    module = ModuleType("library")
    module.splu = module.kept = original = scipy.sparse.linalg.splu
    monkeypatch.setitem(sys.modules, "library", module)
    monkeypatch.setattr(spx.linalg, "splu", lambda A: type(A))
    with spx.accelerate():
        assert module.splu(scipy.sparse.csc_array(DENSE)) is spx.csc_array and module.kept is original
        stale = module.splu
        assert pickle.loads(pickle.dumps(stale)) is stale
    assert module.splu is original
    check(stale(scipy.sparse.csc_array(DENSE)).solve(DENSE[0]), [1.0, 0, 0], rtol=1e-12)


def test_a_function_whose_contract_scipy_has_changed_is_left_to_scipy(monkeypatch):
    assert bool(routes.CHANGED_IN_SCIPY) == ("trans" in inspect.signature(scipy.sparse.linalg.spsolve).parameters)
    monkeypatch.setattr(routes, "CHANGED_IN_SCIPY", {"spsolve"})
    spsolve, splu = scipy.sparse.linalg.spsolve, scipy.sparse.linalg.splu
    with spx.accelerate():
        assert scipy.sparse.linalg.spsolve is spsolve and scipy.sparse.linalg.splu is not splu


@pytest.mark.usefixtures("accelerated")
def test_algorithms_give_scipys_types():
    A, linalg, csgraph = scipy.sparse.csr_array(DENSE), scipy.sparse.linalg, scipy.sparse.csgraph
    results = linalg.cg(A, np.ones(3)), linalg.inv(A.tocsc()), csgraph.laplacian(A, return_diag=True)
    results += csgraph.minimum_spanning_tree(A), csgraph.maximum_flow(A.astype(int), 0, 2), linalg.matrix_power(A, 2)
    assert b"spx" not in pickle.dumps(results) and type(results[0]) is tuple


@pytest.mark.usefixtures("accelerated")
def test_threads_may_read_one_unsorted_array_while_others_switch_on_and_off():
    A, stop = messy("csr", n=200, count=20_000).to_scipy(), threading.Event()
    expected = dense(A.copy())

    def toggle():
        while not stop.is_set():
            spx.accelerate().undo()

    with ThreadPoolExecutor(5) as pool:
        toggling = pool.submit(toggle)
        results = list(pool.map(lambda read: read(A), [abs, lambda A: A * 1, lambda A: A.power(1), np.max] * 4))
        stop.set(), toggling.result()
    for result in [A, *results]:
        check(dense(result), expected if spx.issparse(result) else expected.max())


def _product_in_a_child(_):
    A = scipy.sparse.random_array((2000, 2000), density=0.05, format="csr", rng=0)
    return "__matmul__" in vars(type(A)) and np.allclose(A @ np.ones(2000), A.sum(axis=1))


@pytest.mark.skipif(sys.platform != "linux", reason="needs fork")
@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_a_forked_child_is_accelerated(accelerated):
    assert _product_in_a_child(None)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(_product_in_a_child, [None]).get(60)


def test_spawned_workers_are_accelerated_by_one_line():
    run_python("""
        import joblib, scipy.sparse, spx
        is_on = lambda: "__matmul__" in vars(scipy.sparse.csr_array)
        assert not is_on()
        with joblib.parallel_config("loky", initializer=spx.accelerate):
            assert joblib.Parallel(2)([joblib.delayed(is_on)()] * 2) == [True, True]
    """)


@pytest.mark.parametrize("change", ["version", "attribute", "method"])
def test_an_unknown_scipy_is_left_alone(change, monkeypatch):
    base = scipy.sparse._base._spbase
    start = base.__init__
    if change == "version":
        monkeypatch.setattr(scipy, "__version__", "3.0.0")
    elif change == "attribute":
        monkeypatch.setattr(base, "__init__", lambda A, *a, **k: (start(A, *a, **k), setattr(A, "fill", 0))[0])
    else:
        monkeypatch.delattr(scipy.sparse._data._data_matrix, "_deduped_data")
    before = state()
    with pytest.warns(RuntimeWarning, match="leaves scipy as it is"), spx.accelerate() as acceleration:
        assert not acceleration.active and state() == before


PROGRAM = """
import pickle, sys
import numpy as np
from scipy import sparse
from scipy.sparse.linalg import cg
import neighbour

class Mine: ...

A = sparse.lil_array(np.eye(3)).tocsr()
cg(A, A @ np.ones(3))
pickle.dumps(Mine())
print(__name__, sys.argv[1:], "__matmul__" in vars(type(A)), cg.__module__)
sys.exit(3)
"""


@pytest.mark.parametrize("how", [["program.py"], ["-m", "program"], ["--report", "program.py"]])
def test_the_command_runs_a_program_as_python_would(how, tmp_path):
    (tmp_path / "program.py").write_text(PROGRAM), (tmp_path / "neighbour.py").touch()
    command = [sys.executable, "-m", "spx", *how, "--report", "-m", "x"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert (done.stdout, done.returncode) == ("__main__ ['--report', '-m', 'x'] True scipy.sparse.linalg\n", 3)
    if how[0] != "--report":
        assert not done.stderr
        return
    rows = {line.split()[0]: line for line in done.stderr.splitlines() if line}
    assert rows["linalg.cg"].endswith(" spx") and rows["csr_array.__matmul__"].endswith(" spx")
    assert rows["lil_array.tocsr"].endswith("scipy: spx has no kernel for it") and "left to scipy" in rows["Sparse"]


def test_the_command_names_a_missing_program():
    done = run_python("-m", "spx", "absent.py", check=False)
    assert done.returncode == 2 and "can't open file 'absent.py'" in done.stderr


def test_the_notebook_extension():
    pytest.importorskip("IPython")
    run_python("""
        import scipy.sparse
        from IPython.core.interactiveshell import InteractiveShell
        shell = InteractiveShell()
        for magic, is_on in ("load_ext", True), ("reload_ext", True), ("unload_ext", False):
            shell.run_line_magic(magic, "spx")
            assert ("__matmul__" in vars(scipy.sparse.csr_array)) == is_on
    """)
