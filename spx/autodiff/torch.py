"""After this is imported, spx's differentiable operations take torch tensors, without copying them."""

import inspect
from collections.abc import Sequence
from dataclasses import dataclass
from importlib import import_module
from typing import Any

import numpy as np
import torch

from ._core.frameworks import Framework, spec_of
from ._core.primitive import Primitive
from ._core.traced import register

_NUMPY_DTYPES = {torch.from_numpy(np.zeros(0, code)).dtype: np.dtype(code) for code in "?bBhilefdFD"}
_TORCH_DTYPES = {ours: theirs for theirs, ours in _NUMPY_DTYPES.items()}


@dataclass
class _Call:
    primitive: Primitive
    params: dict[str, Any]


def _to_buffer(x: torch.Tensor) -> Any:
    if x.is_cpu:
        return x.numpy(force=True)
    x = torch.zeros(x.shape, dtype=x.dtype, device=x.device) if x._is_zerotensor() else x  # it has no memory
    return import_module("cupy").from_dlpack(x.detach().resolve_conj().resolve_neg())


def _to_tensor(x: Any) -> torch.Tensor:
    if not isinstance(x, np.ndarray | np.generic | int | float | complex):
        return torch.from_dlpack(x)
    x = np.asarray(x)
    return torch.from_numpy(x if x.flags.writeable and min(x.strides, default=0) >= 0 else x.copy())


class _Apply(torch.autograd.Function):
    @staticmethod
    def forward(call: _Call, *args: torch.Tensor) -> torch.Tensor:
        return _to_tensor(call.primitive.function(*map(_to_buffer, args), **call.params))

    @staticmethod
    def setup_context(ctx: Any, inputs: Any, output: torch.Tensor) -> None:
        ctx.call, *args = inputs
        # A linear rule never reads the result, which the user may then change in place.
        ctx.linear = all(map(ctx.call.primitive._is_linear, range(len(args)))) and not ctx.call.primitive._jvps
        ctx.save_for_backward(*args, None if ctx.linear else output)
        ctx.save_for_forward(*args, output)

    @staticmethod
    def jvp(ctx: Any, _: None, *tangents: Any) -> Any:
        *args, out = ctx.saved_tensors
        tangent = ctx.call.primitive._tangent(tangents, out, args, ctx.call.params)
        return torch.zeros_like(out) if tangent is None else tangent

    @staticmethod
    def backward(ctx: Any, cotangent: torch.Tensor) -> tuple[Any, ...]:
        (*args, out), primitive, params = ctx.saved_tensors, ctx.call.primitive, ctx.call.params

        def gradient(k: int) -> Any:
            if primitive._is_linear(k):  # the rules hold the plain transpose, and torch wants the adjoint
                return primitive._cotangent(
                    k, cotangent.conj(), [*args[:k], spec_of(args[k]), *args[k + 1 :]], params
                ).conj()

            def push(tangent: torch.Tensor) -> torch.Tensor:
                found = primitive._tangent([None] * k + [tangent], out, args, params)
                return torch.zeros_like(out) if found is None else found

            return torch.func.vjp(push, torch.zeros_like(args[k]))[1](cotangent)[0]

        return None, *(gradient(k) if ctx.needs_input_grad[k + 1] else None for k in range(len(args)))

    @staticmethod
    def vmap(info: Any, in_dims: Any, call: _Call, *args: torch.Tensor) -> tuple[torch.Tensor, int]:
        moved = [x if axis is None else x.movedim(axis, 0) for x, axis in zip(args, in_dims[1:], strict=True)]
        return call.primitive._batched([axis is not None for axis in in_dims[1:]], moved, call.params), 0


# torch would otherwise work the signature out again on every call.
_Apply.forward.__signature__ = inspect.signature(_Apply.forward)  # type: ignore[attr-defined]


class _Torch(Framework):
    kind, xp = torch.Tensor, torch

    def apply(self, primitive: Primitive, args: Sequence[Any], params: dict[str, Any]) -> Any:
        levels = torch._C._functorch.get_interpreter_stack() or ()
        if sum(level.key() == torch._C._functorch.TransformType.Jvp for level in levels) > 1:
            raise NotImplementedError(
                "torch gives zeros for forward mode nested in forward mode through a custom function: "
                "use torch.func.hessian, or jacrev for one of the two"
            )
        # In a plain backward pass nothing is recorded, and torch's bookkeeping would cost as much as a small kernel.
        recorded = levels or torch.is_grad_enabled() or torch.autograd.forward_ad._current_level >= 0
        run = _Apply.apply if recorded else _Apply.forward
        return run(_Call(primitive, params), *(x if isinstance(x, self.kind) else _to_tensor(x) for x in args))

    def adopt(self, constant: Any) -> Any:
        return _to_tensor(constant)

    def concrete(self, x: Any) -> Any:
        while torch._C._functorch.is_gradtrackingtensor(x):
            x = torch._C._functorch.get_unwrapped(x)
        with torch._C._DisableFuncTorch():
            return _to_buffer(x)

    def dtype(self, x: Any) -> np.dtype:
        if x.dtype not in _NUMPY_DTYPES:
            raise TypeError(f"spx has no kernels for {x.dtype}: cast the tensor to float32")
        return _NUMPY_DTYPES[x.dtype]

    def astype(self, x: Any, dtype: np.dtype) -> Any:
        return x.to(_TORCH_DTYPES[dtype])

    def permute(self, x: Any, axes: Sequence[int]) -> Any:
        return x.permute(tuple(axes))


register(_Torch())
