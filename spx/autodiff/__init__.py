"""Automatic differentiation of sparse operations, from one registry of rules.

The transformations here need only NumPy. Import `spx.autodiff.torch` or `spx.autodiff.jax` to use the
same rules from those frameworks.
"""

from ._core.batching import vmap
from ._core.checks import check_grads
from ._core.frameworks import Spec, namespace
from ._core.jacobians import jacfwd, jacrev
from ._core.primitive import Primitive, broadcasting
from ._core.traced import TracedArray
from ._core.transforms import grad, jvp, value_and_grad, vjp
from ._rules import bcoo as _bcoo  # noqa: F401

# Importing a file of rules registers them.
from ._rules import cholesky as _cholesky  # noqa: F401
from ._rules import elementwise as _elementwise  # noqa: F401
from ._rules import functions as _functions  # noqa: F401
from ._rules import iterative as _iterative  # noqa: F401
from ._rules import numpy_arrays as _numpy_arrays  # noqa: F401
from ._rules import products as _products  # noqa: F401
from ._rules import solve as _solve  # noqa: F401
from ._rules.special import logsumexp, softmax

__all__ = [
    "Primitive", "Spec", "TracedArray", "broadcasting", "check_grads", "grad", "jacfwd", "jacrev", "jvp", "logsumexp",
    "namespace", "softmax", "value_and_grad", "vjp", "vmap",
]  # fmt: skip
