"""The choice among the builds of a kernel module for several instruction sets."""

import os
import sys
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from types import ModuleType

try:
    from .isa import SUPPORTED
except ModuleNotFoundError as error:
    raise ImportError(
        f"{Path(__file__).parents[4]} holds spx's source without its compiled kernels: "
        "start Python in another folder, or run `make` here and use .venv/bin/python"
    ) from error
if "baseline" not in SUPPORTED:
    raise ImportError(
        "spx needs a processor with x86-64-v2 (SSE4.2 and POPCNT). In a virtual machine, choose a newer CPU model"
    )

_KERNELS = __name__.rsplit(".", 2)[0]
LEVELS: list[str] = [level for level in SUPPORTED if find_spec(f"{_KERNELS}.matmul.spmm_{level}")]
LEVEL = os.environ.get("SPX_ISA") or LEVELS[0]
if LEVEL not in LEVELS:
    raise ImportError(f"SPX_ISA is {LEVEL!r}, but this build and processor offer only {', '.join(LEVELS)}")


def load(family: str) -> ModuleType:
    """The chosen build of a module such as "matmul.spmm", which can from then on be imported under that name."""
    name = f"{_KERNELS}.{family}"
    sys.modules[name] = import_module(f"{name}_{LEVEL}")
    return sys.modules[name]
