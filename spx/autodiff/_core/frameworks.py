"""The array libraries whose values can be traced, and the few steps that each spells in its own way."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from types import ModuleType
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ..._kernels import Buffer
from ..._ops.core.axes import Shape
from ..._ops.core.dtypes import accumulator_dtype

if TYPE_CHECKING:
    from .primitive import Primitive

Array: TypeAlias = NDArray[Any]
"""A dense array, traced or not. Those of CuPy, torch, JAX and spx's own tracer are described by NumPy's type."""
Params: TypeAlias = Mapping[str, object]


@dataclass(frozen=True)
class Spec:
    """The shape and dtype of an array whose values are not known.

    Attributes
    ----------
    shape : tuple of int
    dtype : numpy.dtype

    Examples
    --------
    >>> import numpy as np
    >>> from spx.autodiff import Spec
    >>> Spec((2, 3), np.dtype(float)).ndim
    2
    """

    shape: Shape
    dtype: np.dtype

    @property
    def ndim(self) -> int:
        """The number of axes."""
        return len(self.shape)


class Framework:
    """What the rules need of an array library. This base serves plain arrays."""

    kind: type = np.ndarray
    xp: ModuleType = np

    def apply(self, primitive: Primitive, args: Sequence[Array], params: Params) -> Array:
        return primitive.function(*args, **params)

    def adopt(self, constant: Buffer) -> Array:
        """A NumPy or CuPy array in a form that can meet this framework's, and that its owner's edits do not reach."""
        return constant

    def concrete(self, x: Array) -> Buffer:
        """The values of `x` as a plain array. Raises TypeError if they are not known yet, or vary along a batch."""
        return x

    def dtype(self, x: Array) -> np.dtype:
        return x.dtype if hasattr(x, "dtype") else np.asarray(x).dtype

    def astype(self, x: Array, dtype: np.dtype) -> Array:
        return x.astype(dtype)

    def permute(self, x: Array, axes: Sequence[int]) -> Array:
        return x.transpose(tuple(axes))

    def copy(self, x: Array) -> Array:
        return x.copy()

    def sum(self, x: Array, axes: Shape) -> Array:
        """A sum that loses no accuracy over a long axis."""
        return x.sum(axes, dtype=accumulator_dtype(x.dtype)).astype(x.dtype)

    def as_matrix(self, x: Array) -> Array:
        """A dense result of one of the matrix classes, which untraced would be a `numpy.matrix`."""
        return x


PLAIN = Framework()
FRAMEWORKS: list[Framework] = []


def framework_of(*values: object) -> Framework:
    found = PLAIN
    for x in values:
        for framework in () if type(x) is np.ndarray else FRAMEWORKS:
            if isinstance(x, framework.kind):
                if found not in (PLAIN, framework):
                    raise TypeError(f"values of {found.xp.__name__} and {framework.xp.__name__} cannot meet")
                found = framework
                break
    return found


def namespace(*values: object) -> ModuleType:
    """Return the module whose functions a rule should call on these values.

    Parameters
    ----------
    *values : arrays

    Returns
    -------
    module
        ``torch``, ``jax.numpy`` or ``numpy``.

    Examples
    --------
    >>> import numpy as np
    >>> from spx.autodiff import namespace
    >>> x = np.zeros(2)
    >>> namespace(x).exp(x)
    array([1., 1.])
    """
    return framework_of(*values).xp


def is_number(x: object) -> bool:
    """Whether `x` is a scalar of Python's or NumPy's, which is never traced."""
    return np.isscalar(x)


def shape_of(x: object) -> Shape:
    return tuple(getattr(x, "shape", ()))


def spec_of(x: Array) -> Spec:
    return Spec(shape_of(x), framework_of(x).dtype(x))


def dtype_of(x: Array) -> np.dtype:
    return framework_of(x).dtype(x)


def concrete(x: Array) -> Buffer:
    return framework_of(x).concrete(x)


def peek(x: Array) -> Buffer | None:
    """The values of `x`, or None under `jit` or `vmap`."""
    try:
        return concrete(x)
    except TypeError:
        return None


def together(*values: Array) -> list[Array]:
    """The values as arrays of one framework."""
    framework = framework_of(*values)
    return [x if isinstance(x, framework.kind) or is_number(x) else framework.adopt(x) for x in values]


def cast(x: Array, dtype: np.dtype) -> Array:
    own = dtype_of(x)
    if own == dtype:
        return x
    return framework_of(x).astype(x.real if own.kind == "c" != dtype.kind else x, dtype)


def copy(x: Array) -> Array:
    return framework_of(x).copy(x)


def permute(x: Array, axes: Sequence[int]) -> Array:
    return x if list(axes) == sorted(axes) else framework_of(x).permute(x, axes)


def reshape(x: Array, shape: Sequence[int]) -> Array:
    return x if tuple(x.shape) == tuple(shape) else x.reshape(tuple(shape))


def broadcast(x: Array, shape: Shape) -> Array:
    return x if tuple(x.shape) == shape else namespace(x).broadcast_to(x, shape)


def fit_cotangent(cotangent: Array, spec: Spec) -> Array:
    """Undo broadcasting and promotion."""
    if cotangent.shape == spec.shape:
        return cast(cotangent, spec.dtype)
    own = (1,) * (cotangent.ndim - spec.ndim) + spec.shape
    if axes := tuple(axis for axis, length in enumerate(own) if length != cotangent.shape[axis]):
        cotangent = framework_of(cotangent).sum(cotangent, axes)
    return cast(reshape(cotangent, spec.shape), spec.dtype)
