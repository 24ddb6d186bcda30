"""Run the installed scipy's csgraph tests on spx: ``python tests/scipy_csgraph_suite.py [threads] [pytest options]``.

As in scipy_suite.py, only the test modules see the substitution. It goes by identity, so that a public function is
replaced even where a test takes it from a private module.
"""

import builtins
import os
import sys
from pathlib import Path
from types import ModuleType

import pytest
import scipy.sparse.csgraph

import spx

from support import threaded

TESTS = "scipy.sparse.csgraph.tests"
OURS = {
    id(getattr(theirs, name)): getattr(ours, name)
    for theirs, ours in ((scipy.sparse, spx), (scipy.sparse.csgraph, spx.csgraph))
    for name in theirs.__all__
    if not isinstance(getattr(theirs, name), ModuleType)
}


def view(module):
    class View(ModuleType):
        def __dir__(self):
            return dir(module)

        def __getattr__(self, name):
            value = getattr(module, name)
            return view(value) if isinstance(value, ModuleType) else OURS.get(id(value), value)

    return View(module.__name__) if module.__name__ == "scipy" or "scipy.sparse" in module.__name__ else module


class Substitution:
    """A pytest plugin that gives each test module its own ``__import__``."""

    def pytest_sessionstart(self):
        sys.meta_path.insert(0, self)

    def find_spec(self, name, path=None, target=None):
        if not name.startswith(f"{TESTS}."):
            return None
        spec = next(filter(None, (finder.find_spec(name, path, target) for finder in sys.meta_path[1:])))
        self.inner, spec.loader = spec.loader, self
        return spec

    def create_module(self, spec):
        return None

    def exec_module(self, module):
        module.__builtins__ = vars(builtins) | {"__import__": lambda *args, **kw: view(__import__(*args, **kw))}
        self.inner.exec_module(module)

    def pytest_collection_finish(self):
        assert sys.modules[f"{TESTS}.test_shortest_path"].dijkstra is spx.csgraph.dijkstra


def main(threads="1", *options):
    sys.dont_write_bytecode = True
    os.environ["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"  # xdist's workers would test plain scipy
    folder = str(Path(scipy.sparse.csgraph.__file__).parent / "tests")
    isolated = ["-c", os.devnull, "--rootdir", folder, "--noconftest", "-p", "no:cacheprovider"]
    with threaded(int(threads)):
        return pytest.main([folder, *isolated, "-q", "--tb=line", "--disable-warnings", *options], [Substitution()])


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
