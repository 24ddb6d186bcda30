"""Primitives, their rules, and the frameworks that consume them."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

Rule = Callable[..., Any]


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


def broadcasting(primitive: Primitive, mapped: Sequence[bool], *args: Any, **params: Any) -> Any:
    """The batching rule of a primitive whose function broadcasts over leading axes.

    Each argument that is not mapped gets a leading axis of length 1. Pass it as `Primitive`'s `batch`.
    """
    return primitive(*(x if own else x.reshape((1, *x.shape)) for x, own in zip(args, mapped, strict=True)), **params)


class Primitive:
    """A function of arrays, with the rules that differentiate and batch it in every framework.

    Call it as ``primitive(*arrays, **params)``. Parameters are hashable and carry no gradient. Rules may
    use operators, primitives and the functions of `namespace`, and so can be differentiated again. Their
    results are broadcast, summed and cast to the right shape and dtype.

    Parameters
    ----------
    name : str
    function : callable
        ``function(*arrays, **params)``, on plain arrays; returns one new array.
    result : callable, optional
        ``result(*specs, **params)`` gives the result's `Spec`. Needed with `transpose` and under ``jax.jit``.
    transpose : sequence of callable or None, optional
        For each argument in which the function is linear, ``rule(cotangent, *args, **params)``, where
        that argument is a `Spec`. It is the plain transpose, with no conjugation.
    jvp : sequence of callable or None, optional
        For each argument, ``rule(tangent, out, *args, **params)``, which is linear in `tangent`, or returns
        None for zero. An argument that has a `transpose` needs none.
    batch : callable, optional
        ``rule(primitive, mapped, *args, **params)``, where each argument marked in `mapped`, and the
        result, has the batch as its first axis. See `broadcasting`.
    """

    def __init__(
        self,
        name: str,
        function: Rule,
        *,
        result: Rule | None = None,
        transpose: Sequence[Rule | None] = (),
        jvp: Sequence[Rule | None] = (),
        batch: Rule | None = None,
    ) -> None:
        self.name, self.function, self._result, self._batch = name, function, result, batch
        self._transposes, self._jvps = dict(enumerate(transpose)), dict(enumerate(jvp))

    def __repr__(self) -> str:
        return f"<Primitive {self.name}>"

    def __call__(self, *args: Any, **params: Any) -> Any:
        return framework_of(*args).apply(self, args, params)

    def _rule(self, rule: Rule | None, kind: str) -> Rule:
        if rule is None:
            raise NotImplementedError(f"the primitive {self.name} has no {kind}")
        return rule

    def _is_linear(self, k: int) -> bool:
        return self._transposes.get(k) is not None

    def _spec(self, args: Sequence[Any], params: dict[str, Any]) -> Spec:
        return self._rule(self._result, "`result` rule")(*args, **params)

    def _tangent(self, tangents: Sequence[Any], out: Any, args: Sequence[Any], params: dict[str, Any]) -> Any:
        """The result's tangent. None stands for zero, there and in `tangents`."""
        total = None
        for k, tangent in enumerate(tangents):
            if tangent is None:
                continue
            if self._is_linear(k) and self._jvps.get(k) is None:
                term = self(*args[:k], tangent, *args[k + 1 :], **params)
            else:
                term = self._rule(self._jvps.get(k), f"derivative for argument {k}")(tangent, out, *args, **params)
            total = total if term is None else term if total is None else total + term
        return None if total is None else fit_tangent(total, spec_of(out))

    def _cotangent(self, k: int, cotangent: Any, args: Sequence[Any], params: dict[str, Any]) -> Any:
        """The cotangent of the linear argument k, which is a `Spec`."""
        rule = self._rule(self._transposes.get(k), f"transpose for argument {k}, but a JVP rule passed a tangent there")
        return fit_cotangent(rule(cotangent, *args, **params), args[k])

    def _batched(self, mapped: Sequence[bool], args: Sequence[Any], params: dict[str, Any]) -> Any:
        return self._rule(self._batch, "batching rule")(self, mapped, *args, **params)
