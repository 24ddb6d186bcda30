"""Run scipy's own tests of linalg on spx: ``python tests/scipy_linalg_suite.py FILES [pytest options]``.

FILES is a pattern below scipy/sparse/linalg, such as ``_isolve/tests/test_*.py``. As in scipy_suite.py only the test
modules see the substitution. It goes by identity, since they import many public functions from private modules.
"""

import builtins
import os
import sys
from pathlib import Path
from types import ModuleType

import pytest
import scipy.sparse.linalg
from scipy._lib._array_api import xp_capabilities_table

import spx.linalg

OURS = {
    id(value): (value, getattr(ours, name))
    for theirs, ours in ((scipy.sparse, spx), (scipy.sparse.linalg, spx.linalg))
    for name in theirs.__all__
    if not isinstance(value := vars(theirs).get(name, os), ModuleType)
}


def view(module):
    if module.__name__ != "scipy" and not module.__name__.startswith("scipy.sparse"):
        return module

    class View(ModuleType):
        def __getattr__(self, name):
            value = getattr(module, name)
            return view(value) if isinstance(value, ModuleType) else OURS.get(id(value), (value, value))[1]

        def __setattr__(self, name, value):
            setattr(module, name, value)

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
    def pytest_sessionstart(self):
        sys.meta_path.insert(0, self)

    def find_spec(self, name, path=None, target=None):
        for finder in sys.meta_path[1:] if name.startswith("scipy.sparse.linalg.") and ".tests." in name else ():
            if spec := finder.find_spec(name, path, target):
                spec.loader = Loader(spec.loader)
                return spec
        return None


def main(pattern, *options):
    for theirs, ours in OURS.values():  # newer tests look each function up there
        if theirs in xp_capabilities_table:
            xp_capabilities_table[ours] = xp_capabilities_table[theirs]
    sys.dont_write_bytecode = True
    os.environ["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
    folder = Path(scipy.sparse.linalg.__file__).parent
    files = sorted(map(str, folder.glob(pattern)))
    isolated = ["-c", os.devnull, "--rootdir", str(folder.parents[1]), "-p", "no:cacheprovider"]
    quiet = ["-q", "--tb=line", "--disable-warnings", "-m", "not slow and not xslow"]
    return pytest.main([*files, *isolated, *quiet, *options], plugins=[Substitution()])


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
