import gzip
import importlib
import io

import pytest
import scipy.io
from sklearn.utils.estimator_checks import check_estimator

import spx

from support import ROOT, run_python

EXAMPLES = ROOT / "examples"


@pytest.mark.parametrize("name", ["A.npz", "A.mtx.gz"])
def test_the_demo_reads_files_and_agrees_with_scipy(name, tmp_path):
    A, text = spx.random_array((60, 40), density=0.2, rng=0), io.BytesIO()
    spx.save_npz(tmp_path / "A.npz", A)
    scipy.io.mmwrite(text, A)
    (tmp_path / "A.mtx.gz").write_bytes(gzip.compress(text.getvalue().replace(b"\n", b"\r\n")))
    output = run_python(EXAMPLES / "demo.py", tmp_path / name).stdout
    assert "60 x 40, 480 entries" in output and output.count("answers agree") == 8


def test_the_demo_names_a_file_that_it_cannot_read(tmp_path):
    (tmp_path / "notes.txt").write_text("hello")
    done = run_python(EXAMPLES / "demo.py", tmp_path / "notes.txt", check=False)
    assert done.returncode == 1 and done.stderr.startswith(f"cannot read {tmp_path}")


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
def test_the_estimator_passes_scikit_learns_checks(monkeypatch):
    monkeypatch.syspath_prepend(EXAMPLES)
    example = importlib.import_module("estimator")
    check_estimator(example.SoftmaxRegression())
    assert example.main() > 0.9


def test_the_graph_network_learns():
    pytest.importorskip("torch")
    output = run_python(EXAMPLES / "graph_network.py").stdout
    assert float(output.split()[-1]) > 0.8


def test_the_benchmark_runs_and_checks_its_results():
    arguments = "-m", "benchmarks", "operations", "-i", "text-500", "-l", "scipy", "-k", "@ x|hstack"
    assert "of 2 cells" in run_python(*arguments, PYTHONPATH=str(ROOT)).stdout
