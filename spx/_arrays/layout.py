"""The layout of a pickle. Stored files name this module, `restore` and `public_class`, so those must stay."""

from __future__ import annotations

import copyreg
import sys
from abc import ABCMeta
from collections.abc import Callable
from importlib import import_module
from typing import TYPE_CHECKING

from .._ops.core.axes import Shape

if TYPE_CHECKING:
    from .base import Layout

PICKLE_VERSION = 1
MAXPRINT = 50
_PUBLIC_MODULES = "spx", "spx.linalg"


def check_version(version: int) -> None:
    if version > PICKLE_VERSION:
        raise ValueError(
            f"this array was pickled in format {version}, by a newer spx; this one reads up to {PICKLE_VERSION}"
        )


def restore(cls: type[Layout], version: int, shape: Shape, buffers: tuple[object, ...]) -> Layout:
    """Rebuild a pickled array."""
    check_version(version)
    array = cls._allocate()
    array.__dict__.update(zip(cls._form.buffers, buffers, strict=True), _shape=shape, maxprint=MAXPRINT)
    return array


def public_class(module: str, name: str) -> Public:
    """Find a pickled class."""
    found = getattr(import_module(module), name) if module in _PUBLIC_MODULES else None
    if not isinstance(found, Public):
        raise ValueError(f"{module}.{name} is not one of spx's classes")
    return found


class Public(ABCMeta):
    """A metaclass whose classes are pickled by their public names, so that their source files are free to move."""

    def __init_subclass__(cls) -> None:
        copyreg.pickle(cls, _by_name)


def _by_name(cls: Public) -> str | tuple[Callable[[str, str], Public], tuple[str, str]]:
    for module in _PUBLIC_MODULES:
        if getattr(sys.modules.get(module), cls.__name__, None) is cls:
            return public_class, (module, cls.__name__)
    return cls.__qualname__  # a user's subclass


copyreg.pickle(Public, _by_name)
