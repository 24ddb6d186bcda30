"""Run the installed scipy's own sparse tests on spx: ``python tests/scipy_suite.py [threads] [pytest options]``.

Each of scipy's test modules gets a private ``__import__`` in which scipy.sparse's public names are
spx's. scipy itself and spx go on seeing the real module.
"""

import builtins
import importlib.util
import os
import sys
import tempfile
from pathlib import Path
from types import ModuleType

import pytest
import scipy.sparse

import spx

from support import threaded

TESTS = "scipy.sparse.tests"
PRIVATE = {"test_64bit.py", "test_sparsetools.py", "test_spfuncs.py", "test_sputils.py"}  # of scipy's helpers
PUBLIC = {name for name in scipy.sparse.__all__ if not isinstance(vars(scipy.sparse).get(name, os), ModuleType)}
# Each asserts something that a rule of meaning overrides; doc/differences.md says what.
SET_ASIDE = {
    "test_argmax": "NonCanonical",
    "test_has_canonical_format": "",
    "test_has_sorted_indices": "",
    "test_size_zero_matrix_arithmetic": "",
    "test_sparse_dense_divide": "",
}


def view(module):
    """`module`, with spx's objects in place of scipy.sparse's public ones."""
    if module.__name__ not in ("scipy", "scipy.sparse") and not module.__name__.startswith("scipy.sparse._"):
        return module

    class View(ModuleType):
        def __getattr__(self, name):
            value = getattr(module, name)
            if isinstance(value, ModuleType):
                return view(value)
            return getattr(spx, name) if name in PUBLIC and value is getattr(scipy.sparse, name) else value

        def __setattr__(self, name, value):
            # Some tests patch scipy and then put back what they read from this view.
            restoring = name in PUBLIC and value is getattr(spx, name)
            setattr(module, name, getattr(scipy.sparse, name) if restoring else value)

    return View(module.__name__)


class Loader:
    def __init__(self, inner):
        self.inner = inner

    def __getattr__(self, name):
        return getattr(self.inner, name)

    def exec_module(self, module):
        module.__builtins__ = vars(builtins) | {"__import__": lambda *args, **kw: view(__import__(*args, **kw))}
        self.inner.exec_module(module)


class Substitution:
    """A pytest plugin and an import hook."""

    def pytest_sessionstart(self):
        sys.meta_path.insert(0, self)  # ahead of pytest's assertion rewriter

    def find_spec(self, name, path=None, target=None):
        for finder in sys.meta_path[1:] if name.startswith(f"{TESTS}.") else ():
            if spec := finder.find_spec(name, path, target):
                spec.loader = Loader(spec.loader)
                return spec
        return None

    def pytest_collection_modifyitems(self, items):
        assert sys.modules[f"{TESTS}.test_base"].csr_array is spx.csr_array
        for item in items:
            if SET_ASIDE.get(item.originalname, "\0") in item.nodeid:
                item.add_marker(pytest.mark.xfail(reason="set aside"))


def main(threads="1", *options):
    missing = [name for name in PUBLIC if not hasattr(spx, name)]
    assert not missing, missing
    sys.dont_write_bytecode = True
    os.environ["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"  # xdist's workers would test plain scipy
    folder = Path(importlib.util.find_spec(TESTS).origin).parent
    files = sorted(str(path) for path in folder.glob("test_*.py") if path.name not in PRIVATE)
    with tempfile.TemporaryDirectory() as scratch, threaded(int(threads)):
        isolated = ["-c", os.devnull, "--rootdir", str(folder), "--noconftest", "-p", "no:cacheprovider"]
        quiet = ["--basetemp", f"{scratch}/tests", "-q", "--tb=line", "--disable-warnings"]
        return pytest.main([*files, *isolated, *quiet, *options], plugins=[Substitution()])


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
