"""Running code as soon as another library has been imported, without importing it."""

import sys
from collections.abc import Callable, Sequence
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from types import ModuleType

_CALLBACKS: dict[str, list[Callable[[str], None]]] = {}


class _CallingLoader(Loader):
    """Stands in for a module's own loader until the module has run, and then calls back."""

    def __init__(self, spec: ModuleSpec, loader: Loader) -> None:
        self._spec, self._loader = spec, loader

    def __getattr__(self, name: str) -> object:
        return getattr(self._loader, name)

    def create_module(self, spec: ModuleSpec) -> ModuleType | None:
        return self._loader.create_module(spec)

    def exec_module(self, module: ModuleType) -> None:
        module.__loader__ = self._spec.loader = self._loader
        self._loader.exec_module(module)
        for callback in _CALLBACKS[self._spec.name]:
            callback(self._spec.name)


class _Watcher(MetaPathFinder):
    """Lets the other finders find every module, and wraps the loaders of those in `_CALLBACKS`."""

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        if name not in _CALLBACKS:
            return None
        for finder in sys.meta_path[sys.meta_path.index(self) + 1 :]:
            if hasattr(finder, "find_spec") and (spec := finder.find_spec(name, path, target)):
                spec.loader = spec.loader and _CallingLoader(spec, spec.loader)
                return spec
        return None


def after_import(module: str, callback: Callable[[str], None]) -> None:
    """Call back with a module's name: now if it is imported already, and otherwise once it is."""
    if not _CALLBACKS:
        sys.meta_path.insert(0, _Watcher())
    callbacks = _CALLBACKS.setdefault(module, [])
    if callback not in callbacks:
        callbacks.append(callback)
    if sys.modules.get(module):
        callback(module)
