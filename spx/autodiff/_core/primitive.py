"""A function of arrays together with the rules that differentiate and batch it."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

from .frameworks import Array, Params, Spec, broadcast, cast, dtype_of, fit_cotangent, framework_of, shape_of

Rule: TypeAlias = Callable[..., Any]


def broadcasting(primitive: Primitive, mapped: Sequence[bool], *args: Array, **params: object) -> Array:
    """The batching rule of a primitive whose function broadcasts over leading axes.

    Pass it as `Primitive`'s `batch`. It gives each argument that is not mapped a leading axis of length 1.

    Parameters
    ----------
    primitive : Primitive
    mapped : sequence of bool
        For each argument, whether its first axis is the batch.
    *args : arrays
    **params
        The primitive's parameters.

    Returns
    -------
    array
        With the batch as its first axis.

    Examples
    --------
    >>> import numpy as np
    >>> from spx.autodiff import Primitive, broadcasting, vmap
    >>> hypot = Primitive("hypot", np.hypot, batch=broadcasting)
    >>> vmap(hypot, (0, None))(np.array([5.0, 9.0]), np.array(12.0))
    array([13., 15.])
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

    Examples
    --------
    >>> import numpy as np
    >>> from spx.autodiff import Primitive, grad
    >>> cbrt = Primitive("cbrt", np.cbrt, jvp=[lambda tangent, out, x: tangent / (3 * out**2)])
    >>> grad(lambda x: cbrt(x).sum())(np.array([0.125]))
    array([1.33333333])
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

    def __call__(self, *args: Array, **params: object) -> Array:
        return framework_of(*args).apply(self, args, params)

    def _rule(self, rule: Rule | None, kind: str) -> Rule:
        if rule is None:
            raise NotImplementedError(f"the primitive {self.name} has no {kind}")
        return rule

    def _is_linear(self, k: int) -> bool:
        return self._transposes.get(k) is not None

    def _is_multilinear(self, count: int) -> bool:
        """Whether it is linear in each of its `count` arguments, so that no derivative reads its result."""
        return all(map(self._is_linear, range(count))) and not self._jvps

    def _spec(self, args: Sequence[Array | Spec], params: Params) -> Spec:
        return self._rule(self._result, "`result` rule")(*args, **params)

    def _tangent(
        self, tangents: Sequence[Array | None], out: Array, args: Sequence[Array], params: Params
    ) -> Array | None:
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
        return None if total is None else broadcast(cast(total, dtype_of(out)), shape_of(out))

    def _cotangent(self, k: int, cotangent: Array, args: Sequence[Array | Spec], params: Params) -> Array:
        """The cotangent of the linear argument k, which is a `Spec`."""
        rule = self._rule(self._transposes.get(k), f"transpose for argument {k}, but a JVP rule passed a tangent there")
        return fit_cotangent(rule(cotangent, *args, **params), Spec(args[k].shape, args[k].dtype))

    def _batched(self, mapped: Sequence[bool], args: Sequence[Array], params: Params) -> Array:
        return self._rule(self._batch, "batching rule")(self, mapped, *args, **params)
