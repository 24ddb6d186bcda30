"""Holding BLAS to one thread while a solver alternates it with sparse products.

BLAS's thread count belongs to the whole process. Another thread that met the lowered count would be slowed by it,
and its own `threadpool_limits` would note that count and put it back for good. So the count is lowered only while
the solver's thread is the only one, and is restored as soon as another starts, and in a forked child.
"""

import functools
import os
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module

from threadpoolctl import LibController, ThreadpoolController

from .... import _effects as effects

_lowered: dict[LibController, int] = {}  # each library's count before the solve in progress


@functools.cache
def _blas() -> ThreadpoolController:
    import_module("scipy.linalg")  # it brings a BLAS of its own
    return ThreadpoolController().select(user_api="blas")


def _set_counts(counts: dict[LibController, int]) -> None:
    # threadpoolctl obeys only the thread that set a count, until that thread leaves a `with`. This one limits nothing.
    with _blas().select(user_api=[]).limit():
        for library, count in counts.items():
            library.set_num_threads(count)


def _restore() -> None:
    """Put back the counts that nobody else has set since."""
    if counts := {library: count for library, count in _lowered.copy().items() if library.num_threads == 1}:
        _set_counts(counts)


def _finish() -> None:
    _restore()
    _lowered.clear()


@contextmanager
def serial_blas() -> Iterator[None]:
    """Run BLAS on one thread, if that can affect no other thread."""
    if _lowered or not effects.SERIAL_BLAS or threading.active_count() > 1:
        yield
        return
    profiler = threading.getprofile()

    def on_thread_start(*event: object) -> None:
        sys.setprofile(profiler)
        _restore()

    try:
        threading.setprofile(on_thread_start)  # the one hook that runs in a new thread before its work
        _lowered.update({library: library.num_threads for library in _blas().lib_controllers})
        _set_counts(dict.fromkeys(_lowered, 1))
        yield
    finally:
        _finish()
        if threading.getprofile() is on_thread_start:
            threading.setprofile(profiler)


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_finish)
