"""The kernels of `groups.solvers`."""

from ..runtime import builds

builds.load("solvers.bases")
builds.load("solvers.vectors")

from .bases import inner, mix  # noqa: E402
from .triangular import solve_triangular  # noqa: E402
from .vectors import combine, dot  # noqa: E402

__all__ = ["combine", "dot", "inner", "mix", "solve_triangular"]
