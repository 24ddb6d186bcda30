"""Reading and checking shapes and axes."""

import operator
from collections.abc import Iterable, Sequence
from typing import Any, TypeAlias

import numpy as np

Shape: TypeAlias = tuple[int, ...]
Axis: TypeAlias = int | tuple[int, ...] | None


def as_shape(given: Any) -> Shape:
    """A shape from an integer, a sequence, or the `*args` of a method that takes either."""
    if isinstance(given, tuple) and len(given) == 1:
        given = given[0]
    return tuple(map(operator.index, given)) if np.iterable(given) else (operator.index(given),)


def check_shape(shape: Shape, dimensions: Sequence[int]) -> Shape:
    if len(shape) not in dimensions:
        raise ValueError(f"shape must have length in {dimensions}. Got {shape}")
    if min(shape, default=0) < 0:
        raise ValueError(f"'shape' elements cannot be negative. Got {shape}")
    if max(shape, default=0) >= 2**63 - 1:
        raise OverflowError(f"shape {shape} has an axis too long for 64-bit indices")
    return shape


def as_axes(axes: Iterable[object], ndim: int) -> Shape:
    """Distinct axes, counted from the front."""
    numbers = []
    for axis in axes:
        if isinstance(axis, bool) or not isinstance(axis, int | np.integer):
            raise TypeError(f"axis must be an integer or a tuple of integers, not {type(axis).__name__}")
        if not -ndim <= axis < ndim:
            raise np.exceptions.AxisError(f"axis out of range for ndim {ndim}: {axis}")
        numbers.append(int(axis) % ndim)
    if len(set(numbers)) < len(numbers):
        raise ValueError(f"duplicate value in axis {tuple(numbers)}")
    return tuple(numbers)


def broadcast_shapes(first: Shape, second: Shape) -> Shape:
    """As NumPy's, which refuses shapes too large to be dense."""
    if first == second:
        return first
    ndim = max(len(first), len(second))
    pairs = list(zip((1,) * (ndim - len(first)) + first, (1,) * (ndim - len(second)) + second, strict=True))
    if any(a != b and 1 not in (a, b) for a, b in pairs):
        raise ValueError(f"inconsistent shapes {first} and {second}: they cannot be broadcast together")
    return tuple(b if a == 1 else a for a, b in pairs)
