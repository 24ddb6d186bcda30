"""What Dask and anndata must be told about spx's classes. Importing one of these modules tells its library.

Both libraries would otherwise treat spx's arrays wrongly, and neither has a place for plug-ins. A worker may also
meet spx only by unpickling a chunk, before or after it imports Dask. So `watch_imports` loads each module as soon as
its library is there, and never imports a library itself.
"""

import sys
import warnings
from collections.abc import Sequence
from importlib import import_module
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from types import ModuleType

_ADAPTERS = {"dask.array": "spx.interop.dask", "anndata": "spx.interop.anndata"}


def _adapt(library: str) -> None:
    try:
        import_module(_ADAPTERS[library])
    except (ImportError, AttributeError) as error:  # a program that never mixes the two must still run
        message = f"spx's arrays cannot be used with this version of {library}: {error}"
        warnings.warn(message, RuntimeWarning, stacklevel=2)


class _AdaptingLoader(Loader):
    """Stands in for a library's own loader until the library is imported, and then adapts it."""

    def __init__(self, spec: ModuleSpec, loader: Loader) -> None:
        self._spec, self._loader = spec, loader

    def __getattr__(self, name: str) -> object:
        return getattr(self._loader, name)

    def create_module(self, spec: ModuleSpec) -> ModuleType | None:
        return self._loader.create_module(spec)

    def exec_module(self, module: ModuleType) -> None:
        module.__loader__ = self._spec.loader = self._loader
        self._loader.exec_module(module)
        _adapt(self._spec.name)


class _Watcher(MetaPathFinder):
    """Lets the other finders find every module, and wraps the loaders of the libraries in `_ADAPTERS`."""

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        if name not in _ADAPTERS:
            return None
        for finder in sys.meta_path[sys.meta_path.index(self) + 1 :]:
            if hasattr(finder, "find_spec") and (spec := finder.find_spec(name, path, target)):
                spec.loader = spec.loader and _AdaptingLoader(spec, spec.loader)
                return spec
        return None


def watch_imports() -> None:
    """Adapt the libraries that are imported already, and the others when they are."""
    sys.meta_path.insert(0, _Watcher())
    for library in _ADAPTERS:
        if sys.modules.get(library):
            _adapt(library)
