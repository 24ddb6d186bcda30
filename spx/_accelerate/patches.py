"""Putting the wrappers in place of scipy's methods and functions, and taking them out again."""

import sys
from collections.abc import Callable, Iterable
from types import ModuleType

from .._import_hooks import after_import
from . import gates, routes, wrappers
from .views import OURS
from .wrappers import Function, Switch

_ABSENT = object()

_methods: list[tuple[type, str, object, Function]] = []
"""For each patched method: its class, its name, what the class itself had under that name, and the wrapper."""
_functions: dict[str, dict[str, tuple[Function, Function]]] = {}
"""For each patched module of scipy's, by name: the original function and the wrapper."""


def set_method(cls: type, name: str, wrapper: Function) -> None:
    _methods.append((cls, name, vars(cls).get(name, _ABSENT), wrapper))
    setattr(cls, name, wrapper)


def is_patched(cls: type, name: str) -> bool:
    return any(patched[:2] == (cls, name) for patched in _methods)


def _rebind(swaps: dict[str, tuple[Function, Function]]) -> None:
    """Swap functions in every module that holds them under their own names, so earlier imports are reached too.

    spx's modules keep scipy's originals, and so do the private modules in which scipy defines and combines them.
    """
    for name, module in list(sys.modules.items()):
        is_internal = name.partition(".")[0] == "spx" or (name.startswith("scipy.sparse.") and "._" in name)
        if is_internal or not issubclass(type(module), ModuleType):
            continue
        names = object.__getattribute__(module, "__dict__")  # a lazy module must stay unloaded
        for function in swaps.keys() & names.keys():
            old, new = swaps[function]
            if names.get(function) is old:
                names[function] = new


def wrap_functions(home: str, names: Iterable[str], wrap: Callable[[Function, str], Function]) -> None:
    """Replace those of the named functions that a module of scipy's has, each by ``wrap(function, home)``."""
    module = vars(sys.modules[home])
    swaps = {name: (module[name], wrap(module[name], home)) for name in names if name in module}
    _functions.setdefault(home, {}).update(swaps)
    _rebind(swaps)


def _routed(original: Function, home: str) -> Function:
    name = original.__name__
    gate = routes.CONSTRUCTION_FUNCTIONS[name] if home == "scipy.sparse" else gates.algorithm
    return _observed(wrappers.function(original, home, home.replace("scipy.sparse", "spx"), gate), home, name)


def _patch_algorithms(home: str) -> None:
    if Switch.on and home not in _functions:
        module = vars(sys.modules[home])
        names = [
            name for name in module["__all__"] if callable(module.get(name)) and not isinstance(module[name], type)
        ]
        wrap_functions(home, set(names) - routes.NOT_ALGORITHMS - routes.CHANGED_IN_SCIPY, _routed)


def _observed(wrapper: Function, owner: str, name: str) -> Function:
    return wrapper if Switch.observe is None else Switch.observe(wrapper, owner, name)


def install() -> None:
    for theirs, ours in OURS.items():
        if ours._form.native:
            set_method(theirs, "__init__", _observed(wrappers.constructor(theirs), theirs.__name__, "__init__"))
        for name, route in routes.METHODS.items():
            is_refused = name.endswith("item__") and theirs.__name__ == "coo_matrix"
            if ours._format in route.formats and not is_refused:
                set_method(theirs, name, _observed(wrappers.method(theirs, name, route), theirs.__name__, name))
    Switch.on = True
    wrap_functions("scipy.sparse", routes.CONSTRUCTION_FUNCTIONS, _routed)
    for home in routes.ALGORITHM_PACKAGES:
        after_import(home, _patch_algorithms)


def remove() -> None:
    """What another library has patched since is left to it: the wrapper beneath passes every call on."""
    Switch.on = False
    while _methods:
        cls, name, original, wrapper = _methods.pop()
        if vars(cls).get(name) is wrapper:
            delattr(cls, name)
            if original is not _ABSENT:
                setattr(cls, name, original)
    while _functions:
        _, swaps = _functions.popitem()
        _rebind({name: (wrapper, original) for name, (original, wrapper) in swaps.items()})
