"""Run other libraries' own tests on spx: ``python tests/client_suites.py SUITE ... [-- pytest options]``.

A program that is right on scipy must be right on spx. So whatever fails is run again without spx, and counts only if
it does not fail there too and is not one of the listed differences. Each run is a pytest process of its own, which
loads this file as a plugin. It is never spread by xdist, whose workers would test plain scipy.
"""

import argparse
import json
import os
import subprocess
import sys
import tarfile
import tempfile
from collections import Counter
from collections.abc import Callable
from fnmatch import fnmatchcase
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pytest

HERE = Path(__file__).resolve().parent
SDISTS = HERE.parent / "build" / "sdists"
SPARSE = "sparse or csr or csc or coo or lil or dok or bsr"
FORMATS = "csr", "csc", "coo", "lil", "dok", "bsr", "dia"

# Tests that pass on scipy alone and may fail on spx, as patterns of their ids.
DIFFERENCES = [
    # They replace scipy's private helpers for index types, and check that those are called.
    "sparse/tests/test_64bit.py::Test64BitTools::*",
    # It compares the `base` of two buffers. scipy's are always views, where those that spx has made own their memory.
    "feature_extraction/tests/test_text.py::test_tfidf_transformer_copy*",
    # It numbers a mesh's edges by the order of the columns in a sparse product, which scipy leaves arbitrary.
    "gallery/tests/test_fem.py::TestQuadratic::test_quadratic",
]


def installed(package):
    return Path(find_spec(package).origin).parent


def sdist(project):
    """The unpacked source of the installed release of a project whose wheel leaves its tests out."""
    folder = SDISTS / f"{project}-{version(project)}"
    if not folder.exists():
        download = ["download", "--quiet", "--no-deps", "--no-binary", project, "--dest", SDISTS]
        subprocess.run([sys.executable, "-m", "pip", *download, f"{project}=={version(project)}"], check=True)
        with tarfile.open(f"{folder}.tar.gz") as archive:
            archive.extractall(SDISTS, filter="data")
    return folder


class Suite(NamedTuple):
    package: str
    files: tuple[str, ...]
    """Patterns below the package's folder."""
    options: tuple[str, ...] = ()
    mentioning: str = ""
    """Only the files that hold this text are run."""
    locate: Callable[[str], Path] = installed
    containers: bool = False
    """Not the accelerator, but spx's own classes in scikit-learn's lists of sparse containers."""

    def paths(self):
        found = (path for pattern in self.files for path in sorted(self.locate(self.package).glob(pattern)))
        return [path for path in found if self.mentioning.encode() in path.read_bytes()]


EVERY_TEST = ("**/tests/**/test_*.py",)
NOT_SLOW = "-m", "not slow and not xslow"
OFFLINE = "not openml and not fetch"
LOCAL_CPU = "not distributed and not gpu"
CVXPY_FILES = """
attributes coeff_extractor complex constant expressions interfaces lin_ops linalg_utils matrices python_backends
quad_form
"""

SUITES = {
    "scipy": Suite("scipy", ("sparse/**/tests/test_*.py",), NOT_SLOW),
    "sklearn": Suite("sklearn", EVERY_TEST, ("-k", f"({SPARSE}) and {OFFLINE}")),
    # Given dense data, these estimators build sparse arrays themselves, or call `linalg` and `csgraph`.
    "sklearn-inside": Suite(
        "sklearn",
        (
            "cluster/tests/test_bicluster.py",
            "cluster/tests/test_hierarchical.py",
            "cluster/tests/test_spectral.py",
            "decomposition/tests/test_kernel_pca.py",
            "decomposition/tests/test_truncated_svd.py",
            "feature_extraction/tests/test_*.py",
            "manifold/tests/test_isomap.py",
            "manifold/tests/test_locally_linear.py",
            "manifold/tests/test_spectral_embedding.py",
            "semi_supervised/tests/test_label_propagation.py",
        ),
        ("-k", f"not ({SPARSE}) and {OFFLINE}"),
    ),
    "sklearn-containers": Suite("sklearn", EVERY_TEST, ("-k", OFFLINE), mentioning="_CONTAINERS", containers=True),
    "pyamg": Suite("pyamg", EVERY_TEST),
    "networkx": Suite("networkx", EVERY_TEST, mentioning="scipy"),
    "anndata": Suite(
        "anndata",
        ("tests/test_*.py",),
        ("-ptesting.anndata._pytest", "-ppytest_mock", "--import-mode=importlib", "-k", f"({SPARSE}) and {LOCAL_CPU}"),
        locate=sdist,
    ),
    "cvxpy": Suite(
        "cvxpy",
        tuple(f"tests/test_{name}.py" for name in CVXPY_FILES.split()),
    ),
    # Neither its wheel nor its sdist has the tests, which leaves the examples in its docstrings.
    "scikit-fem": Suite("skfem", ("**/*.py",), ("--doctest-modules",), mentioning=">>>"),
}


def pytest_addoption(parser):
    parser.addoption("--outcomes", type=Path, help="the file that gets each test's outcome")
    parser.addoption("--only", type=Path, help="a file with the ids of the tests to run")
    parser.addoption("--containers", action="store_true", help="put spx's classes in scikit-learn's lists")


def pytest_configure(config):
    config.pluginmanager.register(Recorder(config.getoption("outcomes")))
    if config.getoption("containers"):
        config.pluginmanager.register(Containers())


def pytest_collection_modifyitems(config, items):
    if only := config.getoption("only"):
        wanted = set(json.loads(only.read_text()))
        items[:] = [item for item in items if item.nodeid in wanted]


def pytest_runtest_setup():
    np.random.seed(0)  # noqa: NPY002 - a test that draws from the global generator must draw alike in both runs


class Recorder:
    """Shows each failure as it comes, and writes the outcomes down only if the run reaches its end."""

    def __init__(self, file):
        self.file, self.outcomes = file, {}

    def pytest_runtest_logreport(self, report):
        if report.when == "call" or not report.passed:
            self.outcomes[report.nodeid] = report.outcome
        if report.failed:
            print(f"\nFAILED {report.nodeid}\n{report.longreprtext}", file=sys.__stdout__, flush=True)

    def pytest_collectreport(self, report):
        self.pytest_runtest_logreport(report)

    def pytest_sessionfinish(self, exitstatus):
        if exitstatus in (pytest.ExitCode.OK, pytest.ExitCode.TESTS_FAILED, pytest.ExitCode.NO_TESTS_COLLECTED):
            self.file.write_text(json.dumps(self.outcomes))


class Containers:
    """Swaps the classes in scikit-learn's ``*_CONTAINERS`` lists for spx's, and keeps the tests that are given one."""

    def __init__(self):
        from sklearn.utils import fixes

        import spx

        self.classes = ()
        for format in FORMATS:
            containers = getattr(fixes, f"{format.upper()}_CONTAINERS")
            containers[:] = [getattr(spx, theirs.__name__) for theirs in containers]
            self.classes += tuple(containers)

    def holds_ours(self, value):
        if isinstance(value, list | tuple):
            return any(map(self.holds_ours, value))
        return (value if isinstance(value, type) else type(value)) in self.classes

    def pytest_collection_modifyitems(self, items):
        parametrised = [item for item in items if hasattr(item, "callspec")]
        items[:] = [item for item in parametrised if self.holds_ours(list(item.callspec.params.values()))]


def outcomes_of(suite, options, only=None):
    """Each test's outcome on spx or, if the ids of some tests are given, theirs without it."""
    root = suite.locate(suite.package)
    paths = suite.paths() if only is None else sorted({root / test.split("::")[0] for test in only})
    accelerator = ["-m", "spx"] if only is None and not suite.containers else []
    environment = os.environ | {
        "PYTHONPATH": str(HERE),
        "PYTHONHASHSEED": "0",  # both runs must give a test the same id
        "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
        "SKLEARN_SKIP_NETWORK_TESTS": "1",
        "OPENBLAS_NUM_THREADS": "1",
        "MPLBACKEND": "agg",
    }
    with tempfile.TemporaryDirectory() as folder:
        outcomes = Path(folder, "outcomes.json")
        plugin = ["-p", Path(__file__).stem, "--outcomes=outcomes.json"]
        if only is not None:
            Path(folder, "only.json").write_text(json.dumps(only))
            plugin.append("--only=only.json")
        elif suite.containers:
            plugin.append("--containers")
        isolated = ["-c", os.devnull, f"--rootdir={root}", f"--confcutdir={root}", "-p", "no:cacheprovider"]
        quiet = ["-q", "--tb=short", "--no-summary", "--continue-on-collection-errors"]
        arguments = [*plugin, *isolated, *quiet, *suite.options, *options, *paths]
        run = subprocess.run([sys.executable, *accelerator, "-m", "pytest", *arguments], cwd=folder, env=environment)
        if not outcomes.exists():
            raise RuntimeError(f"pytest did not finish the tests of {suite.package}: its status was {run.returncode}")
        return json.loads(outcomes.read_text())


def verdicts_of(suite, options=()):
    """Each test's outcome on spx. One is left as "failed" only if spx is to blame."""
    verdicts = outcomes_of(suite, options)
    failures = [test for test, outcome in verdicts.items() if outcome == "failed"]
    without_spx = outcomes_of(suite, options, only=failures) if failures else {}
    for test in failures:
        if without_spx.get(test) == "failed":
            verdicts[test] = "failed without spx too"
        elif any(fnmatchcase(test, pattern) for pattern in DIFFERENCES):
            verdicts[test] = "differ as listed"
    return verdicts


def main(arguments):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suites", nargs="+", choices=SUITES)
    end = arguments.index("--") if "--" in arguments else len(arguments)
    results = {
        name: verdicts_of(SUITES[name], arguments[end + 1 :]) for name in parser.parse_args(arguments[:end]).suites
    }
    for name, verdicts in results.items():
        print(f"{name}:", ", ".join(f"{count} {verdict}" for verdict, count in Counter(verdicts.values()).items()))
        for test in (test for test, verdict in verdicts.items() if verdict == "failed"):
            print(f"  fails only on spx: {test}")
    return any("failed" in verdicts.values() or "passed" not in verdicts.values() for verdicts in results.values())


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
