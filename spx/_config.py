"""Threads, memory, and a report of how spx is set up."""

import operator
import os
import sys
from importlib.util import find_spec

import numpy
import scipy

from . import _effects as effects
from ._kernels.cpu.runtime import allocator, builds
from ._kernels.cpu.runtime import threads as _threads

_MOST_THREADS = 1024


def set_num_threads(threads: int | None) -> None:
    """Set how many threads spx's kernels may use, for the whole process.

    Limits set through threadpoolctl still apply. Small inputs always run on one thread.

    Parameters
    ----------
    threads : int or None
        From 1 to 1024. None restores the default: the processors that this process may use, within
        ``OMP_NUM_THREADS`` and any cgroup quota.

    Examples
    --------
    >>> import spx
    >>> spx.set_num_threads(1)
    >>> spx.get_num_threads()
    1
    >>> spx.set_num_threads(None)
    """
    if threads is not None and not 1 <= operator.index(threads) <= _MOST_THREADS:
        raise ValueError(f"the number of threads must be from 1 to {_MOST_THREADS}, or None, not {threads}")
    _threads.choose_threads(threads or 0)


def get_num_threads() -> int:
    """Return how many threads a large operation would use now.

    Returns
    -------
    int
        Always 1 in a build without OpenMP.

    Examples
    --------
    >>> import spx
    >>> spx.get_num_threads() >= 1
    True
    """
    return _threads.available_threads()


def set_spare_memory(size: int) -> int:
    """Set how much freed memory spx may keep for its next results, for the whole process.

    Reused memory needs no page faults, which can halve the time of a repeated operation.

    Parameters
    ----------
    size : int
        In bytes; 256 MiB at first. What is kept beyond it is released now.

    Returns
    -------
    int
        The earlier limit.

    Examples
    --------
    >>> import spx
    >>> earlier = spx.set_spare_memory(0)
    >>> spx.set_spare_memory(earlier)
    0
    """
    if operator.index(size) < 0:
        raise ValueError(f"the spare memory cannot be negative, but is {size}")
    return allocator.limit_spare(size)


def show_config(mode: str = "stdout") -> dict[str, object] | None:
    """Show the versions, threads and instruction set in use, and spx's effects on the process.

    Each effect is turned off by setting an environment variable to 0 before spx is imported:
    ``SPX_SHORT_SPIN``, ``SPX_STEERING``, ``SPX_SERIAL_BLAS`` and ``SPX_REUSE_MEMORY``.

    Parameters
    ----------
    mode : {"stdout", "dicts"}, default "stdout"
        Print the settings, or return them.

    Returns
    -------
    dict or None

    Examples
    --------
    >>> import spx
    >>> spx.show_config("dicts")["back ends"][0]
    'cpu'
    """
    if mode not in ("stdout", "dicts"):
        raise ValueError(f"mode must be 'stdout' or 'dicts', not {mode!r}")
    from . import __version__

    held, limit = allocator.spare_memory()
    config: dict[str, object] = {
        "spx": __version__,
        "numpy": numpy.__version__,
        "scipy": scipy.__version__,
        "back ends": ["cpu", *(["cuda"] if "cupy" in sys.modules or find_spec("cupy") else [])],
        "OpenMP": bool(_threads.has_openmp),
        "threads": get_num_threads(),
        "instruction set": builds.LEVEL,
        "instruction sets available": builds.LEVELS,
        "short spin": bool(effects.SPIN_SETTINGS),
        "OpenBLAS thread timeout": os.environ.get("OPENBLAS_THREAD_TIMEOUT"),
        "steering": _threads.is_steering(),
        "serial BLAS in solvers": effects.SERIAL_BLAS,
        "spare memory limit": limit,
        "spare memory held": held,
    }
    if mode == "dicts":
        return config
    for name, value in config.items():
        print(f"{name}: {', '.join(value) if isinstance(value, list) else value}")
    return None
