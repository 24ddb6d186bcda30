"""After this is imported, spx's differentiable operations take torch tensors.

Kernels read the tensors' own memory. They run outside any graph that torch records or compiles.
"""

import inspect
from collections.abc import Sequence
from dataclasses import dataclass
from importlib import import_module
from typing import Any

import numpy as np
import torch
from torch.autograd.function import FunctionCtx

from .._kernels import Buffer
from .._ops.core.axes import Shape
from . import _torch_internals as internals
from ._core.frameworks import Framework, Params, Spec, spec_of
from ._core.primitive import Primitive, broadcasting
from ._core.snapshots import snapshot, snapshot_of_params
from ._core.traced import register

_DTYPE_NAMES = "bool uint8 int8 int16 int32 int64 float16 float32 float64 complex64 complex128"
_NUMPY_DTYPES = {getattr(torch, name): np.dtype(name) for name in _DTYPE_NAMES.split()}
_TORCH_DTYPES = {ours: theirs for theirs, ours in _NUMPY_DTYPES.items()}


@dataclass
class _Call:
    primitive: Primitive
    params: Params


def _to_buffer(x: torch.Tensor) -> Buffer:
    """`Tensor.numpy` is quicker than DLPack, but leaves the mark that `_numpy_can_write` looks for."""
    if x.is_cpu and _numpy_can_write(x):
        return x.numpy(force=True)
    if internals.is_zero_tensor(x):  # it has no memory
        x = torch.zeros(x.shape, dtype=x.dtype, device=x.device)
    return (np if x.is_cpu else import_module("cupy")).from_dlpack(x.detach().resolve_conj().resolve_neg())


def _to_tensor(x: Buffer) -> torch.Tensor:
    if isinstance(x, torch.Tensor):
        return x
    if not isinstance(x, np.ndarray | np.generic | int | float | complex):
        return torch.from_dlpack(x)
    x = np.asarray(x)
    return torch.from_numpy(x if x.flags.writeable and min(x.strides, default=0) >= 0 else x.copy())


def _refuse_recording() -> None:
    """A recorder sees only torch's own operations, and so would take a kernel's result for a constant."""
    if internals.is_recording():
        raise NotImplementedError(
            "torch cannot record spx's kernels, as torch.func.linearize, make_fx, jit.trace and export need: "
            "use torch.func.jvp or vjp, or torch.compile without fullgraph"
        )


class _Apply(torch.autograd.Function):
    @staticmethod
    def forward(call: _Call, *args: torch.Tensor) -> torch.Tensor:
        return _to_tensor(call.primitive.function(*map(_to_buffer, args), **call.params))

    @staticmethod
    def setup_context(ctx: FunctionCtx, inputs: tuple[Any, ...], output: torch.Tensor) -> None:
        ctx.call, *args = inputs
        # A linear rule never reads the result, which the user may then change in place.
        ctx.save_for_backward(*args, None if ctx.call.primitive._is_multilinear(len(args)) else output)
        ctx.save_for_forward(*args, output)

    @staticmethod
    def jvp(ctx: FunctionCtx, _: None, *tangents: torch.Tensor | None) -> torch.Tensor:
        *args, out = ctx.saved_tensors
        tangent = ctx.call.primitive._tangent(tangents, out, args, ctx.call.params)
        return torch.zeros_like(out) if tangent is None else tangent

    @staticmethod
    def backward(ctx: FunctionCtx, cotangent: torch.Tensor) -> tuple[torch.Tensor | None, ...]:
        (*args, out), primitive, params = ctx.saved_tensors, ctx.call.primitive, ctx.call.params

        def gradient(k: int) -> torch.Tensor:
            if primitive._is_linear(k):  # the rules hold the plain transpose, and torch wants the adjoint
                known = [*args[:k], spec_of(args[k]), *args[k + 1 :]]
                return primitive._cotangent(k, cotangent.conj(), known, params).conj()

            def push(tangent: torch.Tensor) -> torch.Tensor:
                found = primitive._tangent([None] * k + [tangent], out, args, params)
                return torch.zeros_like(out) if found is None else found

            return torch.func.vjp(push, torch.zeros_like(args[k]))[1](cotangent)[0]

        return None, *(gradient(k) if ctx.needs_input_grad[k + 1] else None for k in range(len(args)))

    @staticmethod
    def vmap(info: object, in_dims: Sequence[int | None], call: _Call, *args: torch.Tensor) -> tuple[torch.Tensor, int]:
        moved = [x if axis is None else x.movedim(axis, 0) for x, axis in zip(args, in_dims[1:], strict=True)]
        return call.primitive._batched([axis is not None for axis in in_dims[1:]], moved, call.params), 0


# torch would otherwise work the signature out again on every call.
_Apply.forward.__signature__ = inspect.signature(_Apply.forward)  # type: ignore[attr-defined]

_keep = Primitive(
    "keep", snapshot, result=lambda x: Spec(x.shape, x.dtype), transpose=[lambda ct, x: ct], batch=broadcasting
)


def _numpy_can_write(x: torch.Tensor) -> bool:
    """torch notices its own edits of a saved tensor, and raises. It cannot see those through a NumPy array."""
    while internals.is_wrapped(x):
        x = internals.get_unwrapped(x)
    return not (internals.is_zero_tensor(x) or x.untyped_storage().resizable())


def _may_need_gradient(x: torch.Tensor | Buffer) -> bool:
    """`requires_grad` tells only of the innermost transformation of `torch.func`."""
    return isinstance(x, torch.Tensor) and (x.requires_grad or internals.is_wrapped(x))


def _kept(x: torch.Tensor | Buffer) -> torch.Tensor:
    """An argument as the backward pass may read it."""
    if not isinstance(x, torch.Tensor):
        return _to_tensor(snapshot(x))
    return _keep(x) if _numpy_can_write(x) else x


class _Torch(Framework):
    kind, xp = torch.Tensor, torch

    def apply(self, primitive: Primitive, args: Sequence[torch.Tensor], params: Params) -> torch.Tensor:
        _refuse_recording()
        if internals.forward_depth() > 1:
            raise NotImplementedError(
                "torch gives zeros for forward mode nested in forward mode through a custom function: "
                "use torch.func.hessian, or jacrev for one of the two"
            )
        wanted = {k for k, x in enumerate(args) if _may_need_gradient(x)}
        if wanted and torch.is_grad_enabled():
            # The gradient for an argument in which a function is linear reads only the others.
            linear, params = primitive._is_multilinear(len(args)), snapshot_of_params(params)
            args = [x if linear and wanted == {k} else _kept(x) for k, x in enumerate(args)]
        elif not internals.is_transforming():
            # Nothing is recorded, and torch's bookkeeping would cost as much as a small kernel.
            return _Apply.forward(_Call(primitive, params), *map(_to_tensor, args))
        return _Apply.apply(_Call(primitive, params), *map(_to_tensor, args))

    def adopt(self, constant: Buffer) -> torch.Tensor:
        return _to_tensor(constant.copy())

    def concrete(self, x: torch.Tensor) -> Buffer:
        _refuse_recording()
        while internals.is_wrapped_for_gradients(x):
            x = internals.get_unwrapped(x)
        if internals.is_wrapped(x):
            raise TypeError("spx needs a concrete pattern: under vmap, make it outside and use with_data")
        with internals.outside_transforms():
            return _to_buffer(x)

    def dtype(self, x: torch.Tensor) -> np.dtype:
        if x.dtype not in _NUMPY_DTYPES:
            raise TypeError(f"spx has no kernels for {x.dtype}: cast the tensor to float32")
        return _NUMPY_DTYPES[x.dtype]

    def astype(self, x: torch.Tensor, dtype: np.dtype) -> torch.Tensor:
        return x.to(_TORCH_DTYPES[dtype])

    def permute(self, x: torch.Tensor, axes: Sequence[int]) -> torch.Tensor:
        return x.permute(tuple(axes))

    def copy(self, x: torch.Tensor) -> torch.Tensor:
        return x.clone()

    def sum(self, x: torch.Tensor, axes: Shape) -> torch.Tensor:
        return x.sum(axes, dtype=x.dtype) if axes else x  # torch adds in stages, and takes no axes for all


register(_Torch())
# torch.compile would otherwise rewrite the NumPy calls in spx's own code, and freeze what they found.
internals.exempt_from_compiling("spx")
