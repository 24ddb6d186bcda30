"""The array libraries whose values can be traced, and the few steps that each spells in its own way."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    from .primitive import Primitive


@dataclass(frozen=True)
class Spec:
    """The shape and dtype of an array whose values are not known.

    Attributes
    ----------
    shape : tuple of int
    dtype : numpy.dtype
    """

    shape: tuple[int, ...]
    dtype: np.dtype

    @property
    def ndim(self) -> int:
        """The number of axes."""
        return len(self.shape)


class Framework:
    """What the rules need of an array library. This base serves plain arrays."""

    kind: Any = ()
    xp: Any = np

    def apply(self, primitive: Primitive, args: Sequence[Any], params: dict[str, Any]) -> Any:
        return primitive.function(*args, **params)

    def adopt(self, constant: Any) -> Any:
        """A NumPy or CuPy array, in a form that can meet this framework's."""
        return constant

    def concrete(self, x: Any) -> Any:
        """The values of `x` as a plain array."""
        return x

    def dtype(self, x: Any) -> np.dtype:
        return x.dtype if hasattr(x, "dtype") else np.asarray(x).dtype

    def astype(self, x: Any, dtype: np.dtype) -> Any:
        return x.astype(dtype)

    def permute(self, x: Any, axes: Sequence[int]) -> Any:
        return x.transpose(tuple(axes))


PLAIN = Framework()
FRAMEWORKS: list[Framework] = []


def framework_of(*values: Any) -> Framework:
    found = PLAIN
    for x in values:
        for framework in () if type(x) is np.ndarray else FRAMEWORKS:
            if isinstance(x, framework.kind):
                if found not in (PLAIN, framework):
                    raise TypeError(f"values of {found.xp.__name__} and {framework.xp.__name__} cannot meet")
                found = framework
                break
    return found


def namespace(*values: Any) -> Any:
    """Return the module whose functions a rule should call on these values.

    Parameters
    ----------
    *values : arrays

    Returns
    -------
    module
        ``torch``, ``jax.numpy`` or ``numpy``.
    """
    return framework_of(*values).xp


def spec_of(x: Any) -> Spec:
    return Spec(tuple(getattr(x, "shape", ())), framework_of(x).dtype(x))


def together(*values: Any) -> list[Any]:
    """The values as arrays of one framework."""
    framework = framework_of(*values)
    return [x if isinstance(x, framework.kind) or np.isscalar(x) else framework.adopt(x) for x in values]


def cast(x: Any, dtype: np.dtype) -> Any:
    own = spec_of(x).dtype
    if own == dtype:
        return x
    return framework_of(x).astype(x.real if own.kind == "c" != dtype.kind else x, dtype)


def permute(x: Any, axes: Sequence[int]) -> Any:
    return x if list(axes) == sorted(axes) else framework_of(x).permute(x, axes)


def reshape(x: Any, shape: Sequence[int]) -> Any:
    return x if tuple(x.shape) == tuple(shape) else x.reshape(tuple(shape))


def fit_tangent(tangent: Any, spec: Spec) -> Any:
    tangent = cast(tangent, spec.dtype)
    return tangent if tuple(tangent.shape) == spec.shape else namespace(tangent).broadcast_to(tangent, spec.shape)


def fit_cotangent(cotangent: Any, spec: Spec) -> Any:
    """Undo broadcasting and promotion."""
    if cotangent.shape == spec.shape:
        return cast(cotangent, spec.dtype)
    own = (1,) * (cotangent.ndim - spec.ndim) + spec.shape
    if axes := tuple(axis for axis, length in enumerate(own) if length != cotangent.shape[axis]):
        cotangent = cotangent.sum(axes)
    return cast(reshape(cotangent, spec.shape), spec.dtype)
