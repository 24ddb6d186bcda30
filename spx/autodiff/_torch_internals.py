"""Every private name of torch's that spx uses. All are fetched on import, so that the error names one that has gone."""

from operator import attrgetter

import torch

try:
    from torch._C import _DisableFuncTorch as outside_transforms
    from torch._C import _get_dispatch_mode, _TorchDispatchModeKey
    from torch._C._functorch import TransformType, get_interpreter_stack, get_unwrapped
    from torch._C._functorch import is_functorch_wrapped_tensor as is_wrapped
    from torch._C._functorch import is_gradtrackingtensor as is_wrapped_for_gradients
    from torch._dynamo.trace_rules import add as exempt_from_compiling
    from torch.autograd import forward_ad
    from torch.fx.experimental.proxy_tensor import get_proxy_mode

    is_zero_tensor = torch.Tensor._is_zerotensor
    _FAKE, _JVP = _TorchDispatchModeKey.FAKE, TransformType.Jvp
    _dual_level = attrgetter("_current_level")
    _dual_level(forward_ad)
except (ImportError, AttributeError) as error:
    raise ImportError(f"spx cannot be used with torch {torch.__version__}: {error}") from error

__all__ = [
    "exempt_from_compiling",
    "forward_depth",
    "get_unwrapped",
    "is_recording",
    "is_transforming",
    "is_wrapped",
    "is_wrapped_for_gradients",
    "is_zero_tensor",
    "outside_transforms",
]


def is_recording() -> bool:
    """Whether torch is noting operations down in a graph, or running them on tensors that have no values."""
    return bool(torch.jit.is_tracing() or get_proxy_mode() or _get_dispatch_mode(_FAKE))


def forward_depth() -> int:
    """How many forward-mode transformations of `torch.func` are in force."""
    return sum(level.key() == _JVP for level in get_interpreter_stack() or ())


def is_transforming() -> bool:
    """Whether any transformation of `torch.func`, or plain forward mode, is in force."""
    return bool(get_interpreter_stack()) or _dual_level(forward_ad) >= 0
