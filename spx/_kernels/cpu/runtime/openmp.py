"""Loads the OpenMP runtime, and tells it what the environment allows."""

import ctypes
import math
import os
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from .... import _effects as effects

_FORKED_WITHOUT_EXEC = 0x40  # in the flags of /proc/self/stat
_UNLIMITED = 2**30  # threads
_USUAL_STACK = 8 << 20  # bytes
_LEAST_STACK = 256 << 10  # bytes: kernels keep their blocks of entries on the stack
_BYTES_PER_UNIT = {"b": 1, "": 1 << 10, "k": 1 << 10, "m": 1 << 20, "g": 1 << 30}


def _read(path: Path) -> str:
    """A system file's text, or none. It may name files and programs in any encoding."""
    try:
        return os.fsdecode(path.read_bytes())
    except OSError:
        return ""


def _quota_in(folder: Path) -> int | None:
    """One control group's quota, in whole processors. The first file is cgroup v2's, and the others are v1's."""
    fields = " ".join(_read(folder / name) for name in ("cpu.max", "cpu.cfs_quota_us", "cpu.cfs_period_us")).split()
    limited = len(fields) == 2 and fields[0].isdigit()
    return math.ceil(int(fields[0]) / int(fields[1])) if limited else None


def cpu_quota(root: Path = Path("/sys/fs/cgroup"), membership: Path = Path("/proc/self/cgroup")) -> int | None:
    """The tightest quota, in whole processors, of this process's control groups and their parents."""
    quotas = []
    for controllers, group in re.findall(r"^\d+:([^:]*):/*(.*)$", _read(membership), re.MULTILINE):
        names = controllers.split(",")
        if controllers and "cpu" not in names:
            continue
        # A v1 mount may list its controllers in another order, or be reached through a link named "cpu".
        mounts = {controllers, ",".join(sorted(names)), "cpu"} if controllers else {""}
        quotas += [_quota_in(root / mount / part) for mount in mounts for part in (Path(group), *Path(group).parents)]
    return min(filter(None, quotas), default=None)


def stack_size() -> int:
    """The bytes of stack that the runtime will ask for, for each worker."""
    for name in "OMP_STACKSIZE", "GOMP_STACKSIZE", "KMP_STACKSIZE":
        if size := re.fullmatch(r"\s*\+?([0-9]+)\s*([bkmg]?)b?\s*", os.environ.get(name, "").lower()):
            return min(int(size[1]) * _BYTES_PER_UNIT[size[2]], sys.maxsize >> 12)
    inherited = re.search(r"Max stack size +([0-9]+)", _read(Path("/proc/self/limits")))
    return int(inherited[1]) if inherited else _USUAL_STACK


def _requested_threads() -> int:
    outermost = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
    return min(int(outermost), _UNLIMITED) if outermost.isdecimal() else 0


def _is_forked() -> bool:
    fields = _read(Path("/proc/self/stat")).rpartition(")")[2].split()
    return bool(fields and int(fields[6]) & _FORKED_WITHOUT_EXEC)


def _loaded_libgomps() -> set[str]:
    """Wheels bring their own copies, under names such as libgomp-a34b3233.so.1."""
    return set(re.findall(r"/.*/libgomp[^/\n]*\.so", _read(Path("/proc/self/maps"))))


def _uses_one_of(libgomps: set[str]) -> bool:
    """Whether the kernels run on a copy that was there before them: they brought none, or another takes precedence."""
    return bool(libgomps) and (_loaded_libgomps() == libgomps or hasattr(ctypes.CDLL(None), "GOMP_parallel"))


def _libomp_ignores_forks() -> bool:
    """LLVM's runtime starts afresh in a forked child, unless it is told not to. Importing joblib tells it so."""
    return os.environ.get("KMP_INIT_AT_FORK", "").lower().lstrip(".").startswith(("0", "f", "n", "of", "d"))


@contextmanager
def _environment(settings: dict[str, str]) -> Iterator[None]:
    os.environ.update(settings)
    try:
        yield
    finally:
        for name in settings:
            del os.environ[name]


# A forked child's libgomp would wait for ever for the workers that its parent had.
_inherited = _loaded_libgomps() if _is_forked() else set()

# A runtime reads its settings once: libgomp as it loads, and Intel's and LLVM's at the first call.
with _environment(effects.SPIN_SETTINGS):
    from .threads import configure, dismiss_workers, has_libomp

    if has_libomp:
        effects.allow_other_libomps()
    _configure = partial(
        configure,
        requested=_requested_threads(),
        quota=cpu_quota() or _UNLIMITED,
        stack_size=stack_size(),
        steer=effects.STEERING,
    )
    _deaf_to_forks = has_libomp and _libomp_ignores_forks()
    _has_lost_workers = _uses_one_of(_inherited) or (_deaf_to_forks and _is_forked())
    _configure(safe=stack_size() >= _LEAST_STACK and not _has_lost_workers)

if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=dismiss_workers)
    if _deaf_to_forks:
        os.register_at_fork(after_in_child=partial(_configure, safe=False))
