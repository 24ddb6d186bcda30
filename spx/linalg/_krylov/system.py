"""What the methods for A x = b share: reading the arguments, and judging success by the true residual."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Literal, TypeAlias

from numpy.typing import ArrayLike
from scipy.sparse.linalg import LinearOperator

from ..._arrays.layout import Public
from ..._kernels import Buffer
from .._products import MatrixLike, Operator, as_array, as_operator, blas_held
from .._tuning import LEAST_RENUMBERED
from .._vectors import contiguous, copied, new_vector, norm, safe_scale, working_dtype

Guess: TypeAlias = ArrayLike | Literal["Mb"] | None
Callback: TypeAlias = Callable[[Buffer], object] | None

_PROGRESS = 0.9  # a run that leaves more of the true residual than this has met the limit of rounding


class SolveResult(tuple[Buffer, int], metaclass=Public):
    """The pair ``(x, info)`` that an iterative solver returns, with more as attributes.

    Attributes
    ----------
    x : ndarray
    info : int
        0 if the true residual meets the tolerance, positive if it does not, and negative after a breakdown.
    iterations : int
        How many were made. For `gmres` these are the inner ones.
    residual_norm : float
        The norm of ``b - A @ x``, computed from `x` itself.

    With several right-hand sides the last two are arrays, with an element for each.

    Examples
    --------
    >>> import numpy as np, spx
    >>> x, info = result = spx.linalg.cg(spx.diags_array([1.0, 2, 2]), np.ones(3))
    >>> info, result.iterations, result.residual_norm < 1e-14
    (0, 2, True)
    """

    iterations: int | Buffer
    residual_norm: float | Buffer

    @classmethod
    def _of(cls, x: Buffer, info: int, iterations: int | Buffer, residual_norm: float | Buffer) -> SolveResult:
        result = cls((x, info))
        result.iterations, result.residual_norm = iterations, residual_norm
        return result

    @property
    def x(self) -> Buffer:
        """The solution, or the last iterate if `info` is not 0."""
        return self[0]

    @property
    def info(self) -> int:
        """0 on success, positive if the tolerance was not met, and negative after a breakdown."""
        return self[1]


def absolute_tolerance(atol: float | str | None) -> float:
    if atol is None or isinstance(atol, str) or atol < 0:
        raise ValueError(f"invalid `atol`={atol}; if set, `atol` must be a real, non-negative number")
    return float(atol)


def operators(A: MatrixLike | Operator, M: MatrixLike | Operator | None) -> tuple[Operator, Operator | None]:
    """The matrix and its preconditioner. As in scipy, a matrix may bring its own as a `psolve` method."""
    matrix = as_operator(A)
    if matrix.shape[0] != matrix.shape[1]:
        raise ValueError(f"expected square matrix, but got shape={matrix.shape}")
    if M is None and hasattr(A, "psolve"):
        M = LinearOperator(matrix.shape, A.psolve, dtype=matrix.dtype)
    preconditioner = None if M is None else as_operator(M)
    if preconditioner and preconditioner.shape != matrix.shape:
        raise ValueError("matrix and preconditioner have different shapes")
    return matrix, preconditioner


class System:
    """(A - shift I) x = b, with the preconditioner M, the iterate x and its residual r.

    A b of extreme size is scaled, and x and r with it.
    """

    def __init__(
        self,
        A: MatrixLike | Operator,
        b: ArrayLike,
        x0: Guess,
        M: MatrixLike | Operator | None,
        rtol: float,
        atol: float,
        maxiter: int | None,
        callback: Callback = None,
        shift: float = 0,
    ) -> None:
        self.A, self.M = operators(A, M)
        b = self._as_vector(b, "b")
        self.b = contiguous(b, working_dtype(self.A.dtype, b.dtype))
        self._scale = safe_scale(self.b)
        if self._scale != 1:
            self.b = self.b * self._scale
        self.b_norm = norm(self.b)
        self.x, self.r = self._start(x0), self.vector()
        self._at_zero = x0 is None or self.b_norm == 0 or not self.x.any()
        self.tolerance = max(absolute_tolerance(atol) * self._scale, float(rtol) * self.b_norm)
        self.maxiter = 10 * len(b) if maxiter is None else maxiter
        self.shift, self._callback = shift, callback
        self.calls_out = callback is not None or (self.M is not None and self.M.entries is None)
        self._numbering: Buffer | None = None
        self.is_singular = False  # as a method may find
        self.iterations, self.r_norm, self._target = 0, math.inf, self.tolerance

    def _as_vector(self, given: ArrayLike, name: str) -> Buffer:
        vector, n = as_array(given, self.A), self.A.shape[0]
        if vector.shape not in ((n,), (n, 1)):
            raise ValueError(f"shapes of A {self.A.shape} and {name} {vector.shape} are incompatible")
        return vector.reshape(n)

    def _start(self, x0: Guess) -> Buffer:
        if isinstance(x0, str):
            if x0 != "Mb":
                raise ValueError(f"x0 must be a vector, 'Mb' or None, not {x0!r}")
            return copied(self.M.product(self.b.copy()) if self.M else self.b, self.b.dtype)
        guess = None if x0 is None else self._as_vector(x0, "x0")
        if guess is None or self.b_norm == 0:
            return new_vector(len(self.b), self.b, zeroed=True)
        return copied(guess, self.b.dtype) * self._scale

    def renumber(self) -> None:
        """Take the unknowns in an order that makes products quicker, if there is one and nobody else sees them."""
        if self.M is None and self._callback is None and self.maxiter >= LEAST_RENUMBERED and self.A.renumbered:
            self.A, self._numbering = self.A.renumbered
            self.b, self.x = self.b[self._numbering], self.x[self._numbering]

    def vector(self) -> Buffer:
        """A new, unfilled one."""
        return new_vector(len(self.b), self.b)

    def is_solved(self) -> bool:
        """Compute the true residual, into `r` and `r_norm`, and tell whether it meets the tolerance."""
        if self._at_zero:
            self.r[...], self.r_norm, self._at_zero = self.b, self.b_norm, False
        else:
            self.r_norm = math.sqrt(self.A.combine(self.r, -1, self.x, 1, self.b, self.shift, self.x).real)
        return self.r_norm <= self.tolerance and math.isfinite(self.r_norm)

    def is_small(self, squares: float) -> bool:
        """Whether a method's own idea of |r| ** 2 calls for a look at the true residual."""
        return not self._target * self._target < squares < math.inf

    def report(self) -> None:
        if self._callback is not None:
            self._callback(self.x if self._scale == 1 else self.x / self._scale)

    def step(self, squares: float) -> bool:
        """Count an iteration, and tell whether the method should stop."""
        self.iterations += 1
        self.report()
        return self.iterations >= self.maxiter or self.is_small(squares)

    def solve(self, method: Callable[[System], int | None]) -> SolveResult:
        """Run a method, which may return a code of breakdown, until the true residual is small or stops falling.

        A recurrence's residual drifts from the true one. Starting afresh mends that, and most breakdowns too.
        """
        before, breakdown = math.inf, None
        self.renumber()
        with blas_held(self.A, self.calls_out):
            while not self.is_solved():
                if self.iterations >= self.maxiter or self.is_singular or not self.r_norm < _PROGRESS * before:
                    return self.failure(breakdown)
                before, breakdown = self.r_norm, method(self)
                self._target = self.tolerance / 2
        return self.result(0)

    def failure(self, breakdown: int | None = None) -> SolveResult:
        if not math.isfinite(self.r_norm):
            self.x[...] = math.nan
        return self.result(breakdown or max(self.maxiter, 1))

    def result(self, info: int) -> SolveResult:
        x = self.x if self._scale == 1 else self.x / self._scale
        if self._numbering is not None:
            x[self._numbering] = x.copy()
        return SolveResult._of(x, info, self.iterations, self.r_norm / self._scale)
