"""After this is imported, spx's differentiable operations take JAX arrays, and its sparse arrays are pytrees.

Kernels run on the host, as callbacks. Patterns are constants of the compiled function.
"""

from collections.abc import Sequence
from typing import Any, TypeAlias

import jax
import jax.extend.core
import jax.numpy as jnp
import numpy as np
from jax.interpreters import ad, batching, mlir

from .._arrays.base import FAMILIES
from .._arrays.bcoo import bcoo_array
from .._kernels import Buffer
from .._ops.core.axes import Shape
from .._ops.core.operand import Sparse
from ._core.frameworks import Framework, Params, Spec
from ._core.primitive import Primitive
from ._core.snapshots import is_buffer, snapshot, snapshot_of_params, snapshot_of_pattern, with_buffers
from ._core.traced import TracedArray, register
from ._rules import plans

# One JAX primitive carries all of spx's, as a parameter.
_call = jax.extend.core.Primitive("spx")
_Items: TypeAlias = tuple[tuple[str, object], ...]  # a primitive's parameters, in a form that JAX can hash


def _spec(x: jax.core.ShapedArray) -> Spec:
    return Spec(tuple(x.shape), np.dtype(x.dtype))


def _abstract(*args: jax.core.ShapedArray, op: Primitive, params: _Items) -> jax.core.ShapedArray:
    """The result varies over the same axes of a `shard_map` as the arguments, and is otherwise not sharded."""
    spec, first = op._spec([_spec(x) for x in args], dict(params)), args[0]
    whole = first.sharding.update(spec=jax.sharding.PartitionSpec())
    return first.update(spec.shape, jax.dtypes.canonicalize_dtype(spec.dtype), False, sharding=whole)


def _on_host(*args: jax.Array, op: Primitive, params: _Items) -> np.ndarray:
    out = np.asarray(op.function(*map(np.asarray, args), **dict(params)))
    return out.astype(jax.dtypes.canonicalize_dtype(out.dtype), copy=False)


def _lower(context: mlir.LoweringRuleContext, *operands: object, op: Primitive, params: _Items) -> Sequence[object]:
    """As `jax.pure_callback`, which would also wrap each argument as a JAX array on every call."""
    return mlir.emit_python_callback(
        context,
        lambda *args: (_on_host(*args, op=op, params=params),),
        None,
        list(operands),
        context.avals_in,
        context.avals_out,
        has_side_effect=False,
        returns_token=False,
    )[0]


def _jvp(
    args: Sequence[jax.Array], tangents: Sequence[jax.Array], *, op: Primitive, params: _Items
) -> tuple[jax.Array, jax.Array]:
    out = _call.bind(*args, op=op, params=params)
    tangent = op._tangent([None if type(t) is ad.Zero else t for t in tangents], out, args, dict(params))
    return out, ad.Zero(jax.typeof(out).to_tangent_aval()) if tangent is None else tangent


def _transpose(cotangent: jax.Array, *args: jax.Array, op: Primitive, params: _Items) -> list[jax.Array | None]:
    known = [_spec(x.aval) if ad.is_undefined_primal(x) else x for x in args]
    wanted = [isinstance(x, Spec) and type(cotangent) is not ad.Zero for x in known]
    return [op._cotangent(k, cotangent, known, dict(params)) if own else None for k, own in enumerate(wanted)]


def _batch(
    _: object, args: Sequence[jax.Array], axes: Sequence[int | None], *, op: Primitive, params: _Items
) -> tuple[jax.Array, int | None]:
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


def _varying_alike(args: Sequence[jax.Array]) -> list[jax.Array]:
    """Under `shard_map`, mark what all shards share as varying like the rest. Its gradient then adds up over them."""
    own = [jax.typeof(x).manual_axis_type.varying for x in args]
    missing = [tuple(frozenset().union(*own) - axes) for axes in own]
    return [jax.lax.pcast(x, axes, to="varying") if axes else x for x, axes in zip(args, missing, strict=True)]


def _is_tracer(x: object) -> bool:
    return isinstance(x, jax.core.Tracer)


class _Jax(Framework):
    kind, xp = jax.Array, jnp

    def apply(self, primitive: Primitive, args: Sequence[jax.Array], params: Params) -> jax.Array:
        if not any(map(_is_tracer, args)):
            narrowed = (np.asarray(x, jax.dtypes.canonicalize_dtype(x.dtype)) for x in args)
            return jnp.asarray(_on_host(*narrowed, op=primitive, params=tuple(params.items())))
        args = _varying_alike([x if _is_tracer(x) else self.adopt(x) for x in args])
        return _call.bind(*args, op=primitive, params=tuple(snapshot_of_params(params).items()))

    def adopt(self, constant: Buffer) -> jax.Array:
        """JAX may use a NumPy array's memory for its own, at once or when it compiles."""
        return jnp.asarray(snapshot(np.asarray(constant)))

    def concrete(self, x: jax.Array) -> Buffer:
        reason = "spx needs a concrete pattern: under jit or vmap, make it outside and use with_data or bcoo_extract"
        return np.asarray(jax.extend.core.concrete_or_error(None, x, reason))

    def astype(self, x: jax.Array, dtype: np.dtype) -> jax.Array:
        return x.astype(jax.dtypes.canonicalize_dtype(dtype))

    def sum(self, x: jax.Array, axes: Shape) -> jax.Array:
        return x.sum(axes, dtype=x.dtype)


register(_Jax())


class _Structure:
    """All of a sparse array but its values. JAX compares these to tell whether a compiled function fits."""

    def __init__(self, pattern: Sparse) -> None:
        self.pattern = pattern

    def __hash__(self) -> int:
        return hash((self.pattern.format, self.pattern.shape))

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, _Structure):
            return NotImplemented
        P, Q = self.pattern, other.pattern
        return type(P) is type(Q) and P.data.shape == Q.data.shape and plans.same_pattern(P, Q)

    def __repr__(self) -> str:
        return f"{self.pattern.format} pattern of shape {self.pattern.shape}, with {self.pattern.data.size} values"


def _flatten(A: Any) -> tuple[tuple[object], _Structure]:
    if "_structure" in vars(A):
        return (A.data,), A._structure
    B = TracedArray.of(A)
    P = snapshot_of_pattern(B.pattern)
    if B is A:
        return (A.data,), _Structure(P)
    P._concrete_format = A.format  # it stays with the pattern, so that what goes in concrete comes out so
    return (B.data.copy(),), _Structure(P)  # JAX keeps what it is given, as if that could never change


def _unflatten(structure: _Structure, leaves: Sequence[Any]) -> TracedArray | Sparse:
    P, (values,) = structure.pattern, leaves
    if _is_tracer(values) or "_concrete_format" not in vars(P):
        return TracedArray(P, values)
    A = with_buffers(P, lambda buffer: buffer if buffer is P.data else buffer.copy())
    if (is_buffer(values) or isinstance(values, jax.Array)) and values.shape == P.data.shape:
        A = A.with_data(values if is_buffer(values) else np.array(values))
        return A if A.format == P._concrete_format else A.asformat(P._concrete_format)
    A.data, A._structure = values, structure  # JAX also fills trees with placeholders, which no operation accepts
    return A


for _kind in (TracedArray, bcoo_array, *FAMILIES[False].values(), *FAMILIES[True].values()):
    jax.tree_util.register_pytree_node(_kind, _flatten, _unflatten)
