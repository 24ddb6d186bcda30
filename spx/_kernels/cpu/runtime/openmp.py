"""Loads the OpenMP runtime and tells it what the environment allows."""

import math
import os
from importlib import import_module
from pathlib import Path
from types import ModuleType

# Idle workers would otherwise spin for milliseconds, on the cores that BLAS needs next.
_SPIN_SETTINGS = {"GOMP_SPINCOUNT": "1000", "KMP_BLOCKTIME": "0"}
_FORKED_WITHOUT_EXEC = 0x40  # in the flags of /proc/self/stat


def _read(path: Path) -> str:
    try:
        return path.read_text()
    except OSError:
        return ""


def _import_threads() -> ModuleType:
    """The runtime reads its settings once, as it loads, so they need only be set until then."""
    chosen_by_user = any(name in os.environ for name in ("OMP_WAIT_POLICY", *_SPIN_SETTINGS))
    settings = {} if chosen_by_user else _SPIN_SETTINGS
    os.environ.update(settings)
    try:
        return import_module(f"{__package__}.threads")
    except ModuleNotFoundError as error:
        raise ImportError(
            f"{Path(__file__).parents[3]} holds spx's source without its compiled kernels: "
            "start Python in another folder, or run `make` here and use .venv/bin/python"
        ) from error
    finally:
        for name in settings:
            del os.environ[name]


def cpu_quota(root: Path = Path("/sys/fs/cgroup"), membership: Path = Path("/proc/self/cgroup")) -> int | None:
    """The tightest quota, in whole processors, of this process's control groups and their parents."""
    quotas = []
    for line in _read(membership).splitlines():
        _, controllers, group = line.split(":", 2)
        if controllers and "cpu" not in controllers.split(","):
            continue
        relative = Path(group.lstrip("/"))
        for folder in (root / controllers / part for part in (relative, *relative.parents)):
            names = ("cpu.cfs_quota_us", "cpu.cfs_period_us") if controllers else ("cpu.max",)
            fields = " ".join(_read(folder / name) for name in names).split()
            if len(fields) == 2 and fields[0].isdigit():
                quotas.append(math.ceil(int(fields[0]) / int(fields[1])))
    return min(quotas, default=None)


def _inherited_runtime() -> bool:
    """Whether this is a forked child that holds its parent's libgomp, whose workers are gone."""
    fields = _read(Path("/proc/self/stat")).rpartition(")")[2].split()
    return bool(fields and int(fields[6]) & _FORKED_WITHOUT_EXEC and "/libgomp.so" in _read(Path("/proc/self/maps")))


def _requested_threads() -> int:
    outermost = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
    return int(outermost) if outermost.isdecimal() else 0


_safe = not _inherited_runtime()
threads = _import_threads()
threads.configure(_requested_threads(), cpu_quota() or 2**30, _safe)
if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=threads.dismiss_workers)
