"""Registering the rule that takes over a public function when an argument is traced."""

from collections.abc import Callable
from typing import TypeVar

from ..._ops.core.dispatch import RULES
from .traced import wrapped

Handler = TypeVar("Handler", bound=Callable[..., object])


def rule(*functions: Callable[..., object]) -> Callable[[Handler], Handler]:
    """Register `handler(function, *args, **options)` for public functions that are `overridable`."""

    def register(handler: Handler) -> Handler:
        RULES.update(dict.fromkeys(functions, lambda *args, **options: wrapped(handler(*args, **options))))
        return handler

    return register
