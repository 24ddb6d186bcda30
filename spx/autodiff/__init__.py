"""Automatic differentiation of sparse operations, from one registry of rules.

The transformations here need only NumPy. Import `spx.autodiff.torch` or `spx.autodiff.jax` to use the
same rules from those frameworks.
"""

from . import _overrides  # noqa: F401 - it hooks the public functions
from ._checks import check_grads
from ._registry import Primitive, Spec, broadcasting, namespace
from ._traced import TracedArray
from ._transforms import grad, jacfwd, jacrev, jvp, value_and_grad, vjp, vmap

__all__ = [
    "Primitive", "Spec", "TracedArray", "broadcasting", "check_grads", "grad", "jacfwd", "jacrev", "jvp", "namespace",
    "value_and_grad", "vjp", "vmap",
]  # fmt: skip
