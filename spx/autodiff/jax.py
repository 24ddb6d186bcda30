"""After this is imported, spx's differentiable operations take JAX arrays, under `jit`, `grad` and `vmap`.

Kernels run on the host, as callbacks. Patterns are constants of the compiled function.
"""

from collections.abc import Sequence
from typing import Any

import jax
import jax.extend.core
import jax.numpy as jnp
import numpy as np
from jax.interpreters import ad, batching, mlir

from ._core.frameworks import Framework, Spec
from ._core.primitive import Primitive
from ._core.traced import register

# One JAX primitive carries all of spx's, as a parameter.
_call = jax.extend.core.Primitive("spx")


def _spec(x: Any) -> Spec:
    return Spec(tuple(x.shape), np.dtype(x.dtype))


def _abstract(*args: Any, op: Primitive, params: Any) -> Any:
    spec = op._spec([_spec(x) for x in args], dict(params))
    return jax.core.ShapedArray(spec.shape, jax.dtypes.canonicalize_dtype(spec.dtype))


def _on_host(*args: Any, op: Primitive, params: Any) -> Any:
    out = np.asarray(op.function(*map(np.asarray, args), **dict(params)))
    return out.astype(jax.dtypes.canonicalize_dtype(out.dtype), copy=False)


def _lower(context: Any, *operands: Any, **static: Any) -> Any:
    """As `jax.pure_callback`, which would also wrap each argument as a JAX array on every call."""
    return mlir.emit_python_callback(
        context,
        lambda *args: (_on_host(*args, **static),),
        None,
        list(operands),
        context.avals_in,
        context.avals_out,
        has_side_effect=False,
        returns_token=False,
    )[0]


def _jvp(args: Any, tangents: Any, *, op: Primitive, params: Any) -> tuple[Any, Any]:
    out = _call.bind(*args, op=op, params=params)
    tangent = op._tangent([None if type(t) is ad.Zero else t for t in tangents], out, args, dict(params))
    return out, ad.Zero(jax.typeof(out).to_tangent_aval()) if tangent is None else tangent


def _transpose(cotangent: Any, *args: Any, op: Primitive, params: Any) -> list[Any]:
    known = [_spec(x.aval) if ad.is_undefined_primal(x) else x for x in args]
    wanted = [isinstance(x, Spec) and type(cotangent) is not ad.Zero for x in known]
    return [op._cotangent(k, cotangent, known, dict(params)) if own else None for k, own in enumerate(wanted)]


def _batch(_: Any, args: Any, axes: Any, *, op: Primitive, params: Any) -> tuple[Any, int | None]:
    if all(axis is None for axis in axes):
        return _call.bind(*args, op=op, params=params), None
    moved = [x if axis is None else jnp.moveaxis(x, axis, 0) for x, axis in zip(args, axes, strict=True)]
    return op._batched([axis is not None for axis in axes], moved, dict(params)), 0


_call.def_impl(lambda *args, **static: jnp.asarray(_on_host(*args, **static)))
_call.def_abstract_eval(_abstract)
mlir.register_lowering(_call, _lower)
ad.primitive_jvps[_call] = _jvp
ad.primitive_transposes[_call] = _transpose
batching.fancy_primitive_batchers[_call] = _batch


class _Jax(Framework):
    kind, xp = jax.Array, jnp

    def apply(self, primitive: Primitive, args: Sequence[Any], params: dict[str, Any]) -> Any:
        return _call.bind(*map(jnp.asarray, args), op=primitive, params=tuple(params.items()))

    def adopt(self, constant: Any) -> Any:
        return jnp.asarray(constant)

    def concrete(self, x: Any) -> Any:
        reason = "spx needs a concrete pattern: under jit or vmap, make it outside and use with_data or bcoo_extract"
        return np.asarray(jax.extend.core.concrete_or_error(None, x, reason))

    def astype(self, x: Any, dtype: np.dtype) -> Any:
        return x.astype(jax.dtypes.canonicalize_dtype(dtype))


register(_Jax())
