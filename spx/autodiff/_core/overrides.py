"""The table that sends a public function to its rule, when an argument is traced."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ..._ops.core.dispatch import OVERRIDES
from .frameworks import PLAIN, framework_of
from .traced import TracedArray, wrapped

RULES: dict[Callable[..., Any], Callable[..., Any]] = {}


def rule(*functions: Callable[..., Any]) -> Callable[[Any], Any]:
    """Register `rule(function, *args, **options)` for public functions that are `overridable`."""
    return lambda handler: RULES.update(dict.fromkeys(functions, handler)) or handler


def _is_traced(x: Any) -> bool:
    if isinstance(x, list | tuple):
        return any(map(_is_traced, x[:1] if x and np.isscalar(x[0]) else x))
    return isinstance(x, TracedArray) or framework_of(x) is not PLAIN


def _override(function: Any, args: Any, options: dict[str, Any]) -> Any:
    if not _is_traced([None, *args, *options.values()]):
        return NotImplemented
    if function not in RULES:
        raise NotImplementedError(f"{function.__name__} has no differentiation rule")
    return wrapped(RULES[function](function, *args, **options))


OVERRIDES.append(_override)
