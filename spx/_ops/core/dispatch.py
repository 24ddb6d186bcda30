"""How the kinds of array that lie above this layer, batched and traced, take an operation over."""

import functools
from collections.abc import Callable
from typing import Any

FOREIGN: dict[type, Callable[[Any], Any]] = {}  # BCOO and the autodiff layer add their types
OVERRIDES: list[Callable[..., Any]] = []


def wrapper_for(value: Any) -> Callable[[Any], Any] | None:
    """If `value` is of a kind that scipy's formats cannot meet, what makes one of them able to."""
    return next((wrap for kind, wrap in FOREIGN.items() if isinstance(value, kind)), None)


def overridable(function: Callable[..., Any]) -> Any:
    """Let the autodiff layer take over a public function, whenever an argument is of one of its types."""

    @functools.wraps(function)
    def wrapper(*args: Any, **options: Any) -> Any:
        for override in OVERRIDES:
            if (result := override(wrapper, args, options)) is not NotImplemented:
                return result
        return function(*args, **options)

    return wrapper
