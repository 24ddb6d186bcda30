"""The table of `python -m spx --report`: where a program's sparse time went, and what ran on spx."""

import functools
import inspect
import threading
import time
from collections import defaultdict
from dataclasses import dataclass, field

from .._ops.core.operand import Result
from . import patches
from .views import OURS
from .wrappers import Function, Switch, inherited_or_own

_ROWS = 15
_ON_SPX = ""
_NO_KERNEL = "spx has no kernel for it"
_UNTIMED = frozenset(
    ["__class_getitem__", "__hash__", "__len__", "__new__", "__reduce__", "__repr__", "__setstate__", "__contains__"]
)
_UNROUTED_FUNCTIONS = "diags diags_array eye eye_array identity rand random random_array spdiags"


@dataclass
class _Call:
    """A call in progress."""

    reason: str
    inner_seconds: float = 0.0
    """Spent in calls that have rows of their own."""


@dataclass
class _Row:
    calls: int = 0
    seconds: float = 0.0


@dataclass
class _Stack(threading.local):
    calls: list[_Call] = field(default_factory=list)


class Report:
    """Times every sparse call. A moment counts once: for the innermost call on spx, or else the outermost call."""

    def __init__(self) -> None:
        self._rows: defaultdict[tuple[str, str], _Row] = defaultdict(_Row)
        self._stack, self._lock, self._start = _Stack(), threading.Lock(), time.perf_counter()
        Switch.observe, Switch.note = self._timed, self._note

    def watch_the_rest(self) -> None:
        """Time the methods and functions that the accelerator leaves alone too."""
        for cls in OURS:
            for name in dir(cls):
                member = inspect.getattr_static(cls, name)
                is_public = (name.endswith("__") or not name.startswith("_")) and name not in _UNTIMED
                if is_public and inspect.isfunction(member) and not patches.is_patched(cls, name):
                    method = functools.wraps(member)(_forwarding(inherited_or_own(cls, name)))
                    patches.set_method(cls, name, self._timed(method, cls.__name__, name, _NO_KERNEL))
        patches.wrap_functions("scipy.sparse", _UNROUTED_FUNCTIONS.split(), self._timed_as_scipys)

    def _timed_as_scipys(self, function: Function, home: str) -> Function:
        timed = self._timed(function, home, function.__name__, _NO_KERNEL)
        timed.__module__ = home
        return timed

    def _note(self, reason: str) -> None:
        if self._stack.calls:
            self._stack.calls[-1].reason = reason

    def _timed(self, function: Function, owner: str, name: str, reason: str = _ON_SPX) -> Function:
        owner = owner.removeprefix("scipy.").removeprefix("sparse.")
        label = f"{owner}(...)" if name == "__init__" else f"{owner}.{name}"

        @functools.wraps(function)
        def timed(*args: object, **options: object) -> Result:
            calls, call, start = self._stack.calls, _Call(reason), time.perf_counter()
            calls.append(call)
            try:
                return function(*args, **options)
            finally:
                calls.pop()
                self._record(label, call, time.perf_counter() - start, calls[-1] if calls else None)

        return timed

    def _record(self, label: str, call: _Call, seconds: float, caller: _Call | None) -> None:
        if caller is not None and call.reason != _ON_SPX and caller.reason != _ON_SPX:
            caller.inner_seconds += call.inner_seconds  # scipy's own steps are part of its call
            return
        if caller is not None:
            caller.inner_seconds += seconds
        with self._lock:
            row = self._rows[label, call.reason]
            row.calls += 1
            row.seconds += seconds - call.inner_seconds

    def __str__(self) -> str:
        whole = time.perf_counter() - self._start
        with self._lock:
            rows = sorted(self._rows.items(), key=lambda item: -item[1].seconds)
        if not rows:
            return f"spx: the run took {whole:.2f} s and made no sparse call in this process, so spx cannot help it."
        lines = [f"{'call':40}{'calls':>9}{'seconds':>10}{'of run':>8}  ran on"]
        for (label, reason), row in rows[:_ROWS]:
            where = f"scipy: {reason}" if reason else "spx"
            lines.append(f"{label:40}{row.calls:9,}{row.seconds:10.3f}{row.seconds / whole:8.1%}  {where}")
        if rest := [row for _, row in rows[_ROWS:]]:
            calls, seconds = sum(row.calls for row in rest), sum(row.seconds for row in rest)
            lines.append(f"{f'{len(rest)} others':40}{calls:9,}{seconds:10.3f}{seconds / whole:8.1%}")
        on_spx = sum(row.seconds for (_, reason), row in rows if not reason)
        on_scipy = sum(row.seconds for (_, reason), row in rows if reason)
        lines.append(
            f"Sparse calls took {on_spx + on_scipy:.2f} s of {whole:.2f} s ({(on_spx + on_scipy) / whole:.0%}): "
            f"{on_spx / whole:.0%} of the run on spx, and {on_scipy / whole:.0%} left to scipy."
        )
        return "\n".join(lines)


def _forwarding(function: Function) -> Function:
    """A new function object, which can be given another's name without changing the original."""
    return lambda *args, **options: function(*args, **options)
