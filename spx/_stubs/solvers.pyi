"""The solvers that take or give more than scipy's do."""

# ruff: noqa: F403, F405

from collections.abc import Callable
from typing import Any, Literal, Protocol, TypeAlias, overload

import numpy as np

from .._arrays.bcoo import bcoo_array
from .operands import *

class HasProduct(Protocol):
    @property
    def shape(self) -> tuple[int, ...]: ...
    @property
    def matvec(self) -> Callable[..., Any]: ...

Operator: TypeAlias = Operand | HasProduct
Guess: TypeAlias = DenseLike | Literal["Mb"] | None
Callback: TypeAlias = Callable[[Any], object] | None
Ordering: TypeAlias = Literal["COLAMD", "NATURAL", "MMD_ATA", "MMD_AT_PLUS_A"]
Real: TypeAlias = float | np.floating[Any] | np.integer[Any]

class SolveResult(tuple[Dense, int]):
    @property
    def x(self) -> Dense: ...
    @property
    def info(self) -> int: ...
    iterations: int | Any
    residual_norm: float | Any

def cg(
    A: Operator,
    b: DenseLike,
    x0: Guess = None,
    *,
    rtol: Real = 1e-05,
    atol: Real = 0.0,
    maxiter: Integer | None = None,
    M: Operator | None = None,
    callback: Callback = None,
) -> SolveResult: ...

bicgstab = cg

def gmres(
    A: Operator,
    b: DenseLike,
    x0: Guess = None,
    *,
    rtol: Real = 1e-05,
    atol: Real = 0.0,
    restart: Integer | None = None,
    maxiter: Integer | None = None,
    M: Operator | None = None,
    callback: Callback = None,
    callback_type: Literal["x", "pr_norm", "legacy"] | None = None,
) -> SolveResult: ...
def minres(
    A: Operator,
    b: DenseLike,
    x0: Guess = None,
    *,
    rtol: Real = 1e-05,
    shift: Real = 0.0,
    maxiter: Integer | None = None,
    M: Operator | None = None,
    callback: Callback = None,
    show: bool = False,
    check: bool = False,
) -> SolveResult: ...
@overload
def spsolve(
    A: Operand | bcoo_array, b: DenseLike, permc_spec: Ordering | None = None, use_umfpack: bool = True
) -> Dense: ...
@overload
def spsolve(A: Operand, b: Sparse, permc_spec: Ordering | None = None, use_umfpack: bool = True) -> Any: ...
