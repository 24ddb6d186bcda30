"""Refusing a dense result that cannot fit. Linux would grant the memory, and end the process as it was filled."""

import re
from contextlib import suppress
from pathlib import Path

_SURELY_FITS = 1 << 28  # bytes
_CGROUP_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


def _obtainable() -> float:
    """The bytes of memory and swap that this process could get, where the system tells."""
    try:
        kibibytes = dict(re.findall(r"(\w+): +(\d+)", Path("/proc/meminfo").read_text()))
        memory, swap = 1024 * int(kibibytes["MemAvailable"]), 1024 * int(kibibytes["SwapFree"])
    except (OSError, KeyError):
        return float("inf")
    for path in _CGROUP_LIMITS:
        with suppress(OSError, ValueError):  # "max" means no limit
            memory = min(memory, int(Path(path).read_text()))
    return memory + swap


def require_memory(shape: tuple[int, int], bytes_each: int) -> None:
    rows, n = shape
    size = rows * n * bytes_each
    if size > _SURELY_FITS and size > (obtainable := _obtainable()):
        raise MemoryError(
            f"a result of {rows} x {n} needs {size / 1e9:.3g} GB, but only {obtainable / 1e9:.3g} GB are available"
        )
