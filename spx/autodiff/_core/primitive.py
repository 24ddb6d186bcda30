"""A function of arrays together with the rules that differentiate and batch it."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from .frameworks import Spec, fit_cotangent, fit_tangent, framework_of, spec_of

Rule = Callable[..., Any]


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
