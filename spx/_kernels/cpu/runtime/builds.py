"""The choice among the builds of a kernel module for several instruction sets."""

import os
from importlib import import_module
from importlib.util import find_spec
from types import ModuleType

from .isa import SUPPORTED

_KERNELS = __name__.rsplit(".", 2)[0]
LEVELS: list[str] = [level for level in SUPPORTED if find_spec(f"{_KERNELS}.matmul.spmm_{level}")]
LEVEL = os.environ.get("SPX_ISA") or LEVELS[0]
if LEVEL not in LEVELS:
    raise ImportError(f"SPX_ISA is {LEVEL!r}, but this build and processor offer only {', '.join(LEVELS)}")


def load(family: str) -> ModuleType:
    return import_module(f"{_KERNELS}.{family}_{LEVEL}")
