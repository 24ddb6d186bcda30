"""The layout of a pickle. Stored files name this module and its `restore`, so both must stay."""

from typing import Any

from .._ops.core.axes import Shape

PICKLE_VERSION = 1
MAXPRINT = 50


def check_version(version: int) -> None:
    if version > PICKLE_VERSION:
        raise ValueError(
            f"this array was pickled in format {version}, by a newer spx; this one reads up to {PICKLE_VERSION}"
        )


def restore(cls: Any, version: int, shape: Shape, buffers: tuple[Any, ...]) -> Any:
    """Rebuild a pickled array."""
    check_version(version)
    array = cls.__new__(cls)
    array.__dict__.update(zip(cls._form.buffers, buffers, strict=True), _shape=shape, maxprint=MAXPRINT)
    return array
