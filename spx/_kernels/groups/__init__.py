"""Kernels that a device may lack.

Each file here holds one group's protocol. A back end offers the group by having a module or a package of
the same name, which is imported on first use.
"""

from importlib import import_module
from importlib.util import find_spec
from typing import Generic, TypeVar, cast

from .. import backend
from ..api import Backend
from ..devices import no_gpu_kernel
from ..matrix import Buffer

Kernels = TypeVar("Kernels")


class Group(Generic[Kernels]):
    """Finds a group's kernels for a buffer: ``plans(A.data).slice_rows(...)``.

    `name` is that of the implementing module, and `purpose` is what the error calls the group.
    """

    def __init__(self, name: str, purpose: str) -> None:
        self._name, self._purpose = name, purpose
        self._loaded: dict[Backend, Kernels] = {}

    def __call__(self, buffer: Buffer) -> Kernels:
        kernels = backend(buffer)
        if kernels not in self._loaded:
            module = f"{kernels.__name__}.{self._name}"
            if find_spec(module) is None:
                raise no_gpu_kernel(self._purpose)
            self._loaded[kernels] = cast(Kernels, import_module(module))
        return self._loaded[kernels]
