"""How the kinds of array that lie above this layer, batched and traced, take an operation over."""

import functools
from collections.abc import Callable
from typing import Any, ParamSpec, TypeVar

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

# BCOO and the autodiff layer fill these.
FOREIGN: dict[type, Callable[[Any], Any]] = {}
TRACED: set[type] = set()
RULES: dict[Callable[..., object], Callable[..., Any]] = {}


def wrapper_for(value: object) -> Callable[[Any], Any] | None:
    """If `value` is of a kind that scipy's formats cannot meet, what makes one of them able to."""
    for kind, wrap in FOREIGN.items():
        if isinstance(value, kind):
            return wrap
    return None


def is_traced(value: object) -> bool:
    """Whether `value` is traced, or is a list or tuple that holds something traced."""
    return bool(TRACED) and _is_among(value, tuple(TRACED))


def _is_among(value: object, kinds: tuple[type, ...]) -> bool:
    if not isinstance(value, list | tuple):
        return isinstance(value, kinds)
    if set(map(type, value)) <= {int, float}:  # a long list of numbers is not worth a call for each
        return False
    return any(_is_among(item, kinds) for item in value)


def builds_traced(arg1: object) -> bool:
    """Whether a constructor's first argument holds traced values. Its indices, or a shape, may be tensors too."""
    values = arg1[0] if isinstance(arg1, tuple) and arg1 else arg1
    return is_traced(values) and getattr(values, "shape", None) != ()


def by_rule(function: Callable[..., object], /, *args: object, **options: object) -> Any:
    """The result of a public function, one of whose arguments is traced."""
    if function not in RULES:
        raise NotImplementedError(f"{function.__name__} has no differentiation rule")
    return RULES[function](function, *args, **options)


def overridable(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """Let the autodiff layer take over a public function, whenever an argument is traced."""

    @functools.wraps(function)
    def public(*args: Arguments.args, **options: Arguments.kwargs) -> Result:
        if TRACED and is_traced((*args, *options.values())):
            return by_rule(public, *args, **options)
        return function(*args, **options)

    return public
