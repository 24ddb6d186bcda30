"""The replacements for scipy's methods and functions. Each asks its gate, and then calls spx or scipy."""

import functools
import threading
from collections.abc import Callable
from importlib import import_module

from .._arrays.base import ScipySparse
from .._ops.core.operand import Result
from . import gates
from .routes import Route
from .views import OURS, hand_back, is_damaged, keeps_layout, view

Function = Callable[..., Result]

# What spx raises for a call that it does not take. scipy is then asked, and either serves it or words the error.
_REFUSALS = TypeError, ValueError, IndexError, NotImplementedError, AttributeError, OverflowError
_REFUSED = "spx does not take these arguments"


class Switch:
    """What every wrapper consults."""

    on = False
    """Off, a wrapper that somebody still holds passes each call on to scipy."""
    note: Callable[[str], None] | None = None
    """Set by the report, and told why a call is left to scipy."""
    observe: Callable[[Function, str, str], Function] | None = None
    """Set by the report, to time a wrapper. It is told the class or module, and the name."""


class _Serving(threading.local):
    """The functions that spx is running on this thread. Where one of them borrows scipy's, it must reach scipy's."""

    names: frozenset[str] = frozenset()


_serving = _Serving()


def inherited_or_own(cls: type, name: str) -> Function:
    """What `cls` does today for a method. One that it inherits is looked up at each call, in case a base is patched."""
    if name in vars(cls):
        return vars(cls)[name]
    return lambda self, *args, **options: getattr(super(cls, self), name)(*args, **options)


def method(cls: ScipySparse, name: str, route: Route) -> Function:
    """The replacement for a method of one of scipy's classes."""
    ours, gate, least_entries, own = OURS[cls], route.gate, route.least_entries, vars(cls).get(name)
    serve = route.serve if callable(route.serve) else getattr(ours, route.serve or name)

    @functools.wraps(getattr(cls, name))
    def wrapper(self: ScipySparse, /, *args: object, **options: object) -> Result:
        reason: gates.Refusal = gates.SUBCLASS
        if Switch.on and (type(self) is cls or (route.for_subclasses and keeps_layout(self.__class__, cls))):
            try:
                if len(self.data) < least_entries:
                    reason = gates.QUICK
                elif len(self._shape) != 2:
                    reason = gates.SHAPES
                elif (reason := gate(self, *args, **options)) is None:
                    twin = object.__new__(ours)  # `view`, written out: this is all that a small call costs
                    twin.__dict__ = self.__dict__
                    result = serve(twin, *args, **options)
                    return self if result is twin else hand_back(result)
            except _REFUSALS:
                if is_damaged((self, *args)):
                    raise
                reason = _REFUSED
        if Switch.note:
            Switch.note(reason or _REFUSED)
        return own(self, *args, **options) if own else getattr(super(cls, self), name)(*args, **options)

    return _unless_flagged(cls, wrapper) if route.unless_flagged else wrapper


def _unless_flagged(cls: type, wrapper: Function) -> Function:
    """scipy answers these calls from a flag in a tenth of a microsecond, and makes them inside many others."""
    flag = "has_canonical_format" if OURS[cls]._format == "coo" else "_has_canonical_format"
    gives_data = wrapper.__name__ == "_deduped_data"

    @functools.wraps(wrapper)
    def shortcut(self: ScipySparse) -> Result:
        state = self.__dict__
        if state.get(flag) and state.get("_has_sorted_indices", True) and type(self) is cls:
            return state["data"] if gives_data else None
        return wrapper(self)

    return shortcut


def constructor(cls: ScipySparse) -> Function:
    """The replacement for ``__init__``. Like scipy's it takes indices on trust, since programs fill them in later."""
    ours, by_scipy = OURS[cls], inherited_or_own(cls, "__init__")

    @functools.wraps(cls.__init__)
    def wrapper(self: ScipySparse, /, *args: Result, **options: Result) -> None:
        reason: gates.Refusal = gates.SUBCLASS
        if Switch.on and type(self) is cls:
            try:
                if (reason := gates.construction(self, *args, **options)) is None:
                    twin = object.__new__(ours)
                    twin.__dict__ = self.__dict__
                    twin._construct(*args, **options)
                    return
            except _REFUSALS:
                reason = _REFUSED
        if Switch.note:
            Switch.note(reason or _REFUSED)
        by_scipy(self, *args, **options)

    return wrapper


def _handed_back(result: Result, originals: dict[int, object]) -> Result:
    if isinstance(result, tuple):
        return tuple(_handed_back(part, originals) for part in result)
    if id(result) in originals:
        return originals[id(result)]
    if hasattr(result, "flow_value"):  # of maximum_flow
        result.flow = hand_back(result.flow)
    return hand_back(result)


def _call_on_views(function: Function, args: tuple[object, ...], options: dict[str, object]) -> Result:
    given = [*args, *options.values()]
    views = [view(value) if type(value) in OURS else value for value in given]
    result = function(*views[: len(args)], **dict(zip(options, views[len(args) :], strict=True)))
    return _handed_back(result, dict(zip(map(id, views), given, strict=True)))


def function(original: Function, home: str, package: str, gate: Callable[..., gates.Refusal]) -> Function:
    """The replacement for a function of scipy's module `home`, by the one of the same name in spx's `package`."""
    name = original.__name__
    # An algorithm's errors are scipy's already, and it may have called the user's code: it cannot be run again.
    refusals = () if gate is gates.algorithm else _REFUSALS

    @functools.wraps(original)
    def wrapper(*args: object, **options: object) -> Result:
        outer = _serving.names
        if not Switch.on or name in outer:
            return original(*args, **options)
        try:
            if (reason := gate(*args, **options)) is None:
                _serving.names = outer | {name}
                return _call_on_views(getattr(import_module(package), name), args, options)
        except refusals:
            if is_damaged(args):
                raise
            reason = _REFUSED
        finally:
            _serving.names = outer
        if Switch.note:
            Switch.note(reason)
        return original(*args, **options)

    wrapper.__module__ = home  # where a pickle will look for it, with or without spx
    return wrapper
