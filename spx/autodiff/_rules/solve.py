"""The `solve` primitive, which differentiates a linear solve by any method, and the rule for `spsolve`.

If A x = b, then A dx = db - dA x. So each derivative is one more solve with A or its transpose, and the solver's
own steps are never differentiated.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from ... import linalg
from ..._arrays.coo import coo_array
from ..._kernels import Buffer
from ..._ops.core.axes import broadcast_shapes
from ..._ops.core.dtypes import promote
from ..._ops.matmul.axes import system_axes
from .._core.frameworks import Array, Spec, reshape
from .._core.overrides import rule
from .._core.primitive import Primitive, broadcasting
from .._core.traced import is_any_sparse, operand
from . import plans
from .sparse import Pattern, as_columns, as_rows, from_columns, spmm

Inverse = Callable[[Buffer, bool], Buffer]  # (B, transposed) gives the X for which A @ X, or A.T @ X, is the matrix B
Solver = Callable[[coo_array], Inverse]  # does once whatever work depends on A alone, such as factorising it


class System:
    """A pattern and its solver. It keeps the latest inverse, which a solve and its derivatives share.

    If `stacks`, a batch of matrices is solved as one block diagonal, and otherwise one matrix at a time.
    """

    def __init__(self, pattern: Pattern, solver: Solver, stacks: bool) -> None:
        self.pattern, self.solver, self.stacks = pattern.kept, solver, stacks
        self._latest: tuple[Buffer, Inverse] | None = None

    def inverse(self, values: Buffer) -> Inverse:
        latest = self._latest
        if latest is None or latest[0].dtype != values.dtype or not np.array_equal(latest[0], values):
            values = values.copy()
            M = self.pattern.filled(values, values.shape[:-1])
            latest = self._latest = values, self.solver(coo_array((M.data, (M.rows, M.cols)), shape=(M.m, M.n)))
        return latest[1]


def _solve_result(values: Spec | Buffer, B: Spec | Buffer, *, system: System, transposed: bool) -> Spec:
    batch = broadcast_shapes(values.shape[:-1], B.shape[:-2])
    return Spec((*batch, *B.shape[-2:]), promote(values.dtype, B.dtype, np.dtype(np.float32)))


def _solve(values: Buffer, B: Buffer, *, system: System, transposed: bool) -> Buffer:
    """The X for which A @ X, or A.T @ X, is B."""
    out = _solve_result(values, B, system=system, transposed=transposed)
    batch, values, B = out.shape[:-2], values.astype(out.dtype, copy=False), B.astype(out.dtype, copy=False)
    if math.prod(values.shape[:-1]) == 1:
        return from_columns(system.inverse(values.reshape(-1))(as_columns(B), transposed), batch, B.shape[-1])
    values, B = np.broadcast_to(values, (*batch, values.shape[-1])), np.broadcast_to(B, out.shape)
    if system.stacks:
        return system.inverse(values)(as_rows(B), transposed).reshape(out.shape)
    X = np.empty_like(B, order="C")
    for element in np.ndindex(batch):
        X[element] = system.inverse(values[element])(B[element], transposed)
    return X


def _solve_jvp(tangent: Array, X: Array, values: Array, B: Array, *, system: System, transposed: bool) -> Array:
    change = spmm(tangent, X, pattern=system.pattern.T if transposed else system.pattern)
    return -solve(values, change, system=system, transposed=transposed)


solve: Primitive = Primitive(
    "solve",
    _solve,
    result=_solve_result,
    jvp=[_solve_jvp],
    transpose=[
        None,
        lambda ct, values, B, *, system, transposed: solve(values, ct, system=system, transposed=not transposed),
    ],
    batch=broadcasting,
)


def solution(A: Any, b: Array, solver: Solver, *, stacks: bool = False) -> Array:
    """The x, of b's shape, for which A @ x is b. A is sparse and b dense, and either may be traced."""
    if not is_any_sparse(A) or is_any_sparse(b):
        raise NotImplementedError("a solve is differentiable for a sparse A and a dense b")
    A, b = operand(A), operand(b)
    row_axes, column_axes, width = system_axes(A.pattern.shape, tuple(b.shape))
    pattern, values = plans.fold(A, row_axes, column_axes)
    B = reshape(b, (math.prod(A.pattern.shape[:-1]), width))
    return reshape(solve(values, B, system=System(pattern, solver, stacks), transposed=False), b.shape)


def _by_factors(A: coo_array) -> Inverse:
    if not isinstance(A.data, np.ndarray):
        raise NotImplementedError("spsolve runs only on the CPU: move its operands there")
    factors = linalg.factorize(A.tocsc())
    return lambda B, transposed: factors.solve(B, "T" if transposed else "N")


@rule(linalg.spsolve)
def _spsolve(function: object, A: Any, b: Array, *hints: object, **more_hints: object) -> Array:
    x = solution(A, b, _by_factors, stacks=True)
    as_vector = x.shape[1:] == (1,) and A.format != "bcoo" and A.ndim == 2  # as scipy's
    return reshape(x, x.shape[:1]) if as_vector else x
