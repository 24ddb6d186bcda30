"""The elementwise NumPy functions that spx's own tracer knows."""

import math
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import numpy as np
import scipy.special

from .._core.frameworks import Array, Spec, shape_of
from .._core.primitive import Primitive, Rule
from .._core.tracers import Tracer

Function = TypeVar("Function", bound=Callable[..., object])


def known(*functions: object) -> Callable[[Function], Function]:
    """Register what these very functions of NumPy's do with a tracer. Another of the same name is not one of them."""

    def register(function: Function) -> Function:
        Tracer.known.update(dict.fromkeys(functions, function))
        return function

    return register


def promoted(*args: Array | Spec) -> Spec:
    dtype = np.result_type(*(getattr(x, "dtype", x) for x in args))
    return Spec(np.broadcast_shapes(*map(shape_of, args)), dtype)


def aligned(mapped: Sequence[bool], args: Sequence[Any]) -> list[Array]:
    """Give mapped arguments the rank of the others, behind their batch axis."""
    ndim = max(len(shape_of(x)) - own for x, own in zip(args, mapped, strict=True))
    return [
        x.reshape((x.shape[0], *[1] * (ndim + 1 - x.ndim), *x.shape[1:])) if own and x.ndim <= ndim else x
        for x, own in zip(args, mapped, strict=True)
    ]


def _elementwise(function: Callable[..., Any], *jvp: Rule | None, transpose: Sequence[Rule | None] = ()) -> None:
    """Batching calls NumPy's function, not the primitive, since a batch of matrices may be a `bcoo_array`."""
    Tracer.known[function] = Primitive(
        function.__name__,
        function,
        result=promoted,
        jvp=jvp,
        transpose=transpose,
        batch=lambda primitive, mapped, *args: function(*aligned(mapped, args)),
    )


def _unary(function: np.ufunc, slope: Callable[[Array, Array], Array | float]) -> None:
    _elementwise(function, lambda t, out, x: t * slope(x, out))


def same(t: Array, *rest: object) -> Array:
    return t


def _negated(t: Array, *rest: object) -> Array:
    return -t


def _zero(*args: object) -> None:
    return None


def _share(t: Array, out: Array, own: Array, other: Array) -> Array:
    """The tangent of a maximum or minimum. A tie is shared equally, as in JAX."""
    return t * np.where(own == out, np.where(other == out, 0.5, 1), 0).astype(out.dtype)


def _power_slope(x: Array, y: Array) -> Array:
    return y * x ** (
        (y - 1 if y else 1) if not shape_of(y) and not isinstance(y, Tracer) else np.where(y == 0, 1, y - 1)
    )


_elementwise(np.add, same, same, transpose=[same, same])
_elementwise(np.subtract, same, _negated, transpose=[same, _negated])
_elementwise(np.negative, transpose=[_negated])
_elementwise(np.positive, transpose=[same])
_elementwise(np.conjugate, transpose=[lambda ct, x: np.conjugate(ct)])
_elementwise(np.multiply, transpose=[lambda ct, x, y: ct * y, lambda ct, x, y: x * ct])
_elementwise(np.divide, None, lambda t, out, x, y: t * (-out / y), transpose=[lambda ct, x, y: ct / y])
_elementwise(
    np.power,
    lambda t, out, x, y: t * _power_slope(x, y),
    lambda t, out, x, y: t * (out * np.log(np.where(x == 0, 1, x))),
)
_elementwise(np.logaddexp, lambda t, out, x, y: t * np.exp(x - out), lambda t, out, x, y: t * np.exp(y - out))
_elementwise(np.absolute, lambda t, out, x: np.real(t * (np.conjugate(x) / np.where(out == 0, 1, out))))
_function: np.ufunc
for _function in np.maximum, np.minimum:
    _elementwise(_function, _share, lambda t, out, x, y: _share(t, out, y, x))
for _function in np.floor, np.ceil, np.rint, np.trunc, np.isfinite, np.isnan, np.isinf, np.logical_not:
    _elementwise(_function, _zero)
for _function in np.equal, np.not_equal, np.less, np.less_equal, np.greater, np.greater_equal:
    _elementwise(_function)
_elementwise(
    np.where,
    _zero,
    lambda t, out, c, x, y: np.where(c, t, 0),
    lambda t, out, c, x, y: np.where(c, 0, t),
    transpose=[None, lambda ct, c, x, y: np.where(c, ct, 0), lambda ct, c, x, y: np.where(c, 0, ct)],
)
_unary(np.exp, lambda x, out: out)
_unary(np.expm1, lambda x, out: np.exp(x))
_unary(np.log, lambda x, out: 1 / x)
_unary(np.log1p, lambda x, out: 1 / (1 + x))
_unary(np.sqrt, lambda x, out: 0.5 / out)
_unary(np.square, lambda x, out: 2 * x)
_unary(np.sin, lambda x, out: np.cos(x))
_unary(np.cos, lambda x, out: -np.sin(x))
_unary(np.tan, lambda x, out: 1 + out * out)
_unary(np.sinh, lambda x, out: np.cosh(x))
_unary(np.cosh, lambda x, out: np.sinh(x))
_unary(np.tanh, lambda x, out: 1 - out * out)
_unary(np.arcsin, lambda x, out: 1 / np.sqrt(1 - x * x))
_unary(np.arctan, lambda x, out: 1 / (1 + x * x))
_unary(np.arcsinh, lambda x, out: 1 / np.sqrt(1 + x * x))
_unary(np.arctanh, lambda x, out: 1 / (1 - x * x))
_unary(np.deg2rad, lambda x, out: math.pi / 180)
_unary(np.rad2deg, lambda x, out: 180 / math.pi)
_unary(scipy.special.expit, lambda x, out: out * (1 - out))
_elementwise(np.sign, lambda t, out, x: 1j * out * np.imag(t / x) if x.dtype.kind == "c" else None)
Tracer.known |= {scipy.special.expm1: np.expm1, scipy.special.log1p: np.log1p}
