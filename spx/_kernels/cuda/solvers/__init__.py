"""The kernels of `groups.solvers`."""

from .bases import inner, mix
from .triangular import solve_triangular
from .vectors import combine, dot

__all__ = ["combine", "dot", "inner", "mix", "solve_triangular"]
