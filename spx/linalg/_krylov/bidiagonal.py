"""What lsqr and lsmr share: Golub and Kahan's bidiagonalisation, and the rules for stopping."""

import math
from enum import IntEnum

import numpy as np
from numpy.typing import ArrayLike

from ..._kernels import Buffer
from ..._kernels.groups.solvers import solvers
from .._products import MatrixLike, as_array, as_operator
from .._vectors import contiguous, copied, epsilon, new_vector, norm, safe_scale, working_dtype

_SLACK = 10  # by which a true residual may exceed its estimate


class Stop(IntEnum):
    """scipy's `istop`."""

    NOT_YET = 0  # as a result: the first guess was exact
    SOLVED = 1
    LEAST_SQUARES = 2
    ILL_CONDITIONED = 3
    SOLVED_TO_ROUNDING = 4
    LEAST_SQUARES_TO_ROUNDING = 5
    ILL_CONDITIONED_TO_ROUNDING = 6
    NOT_CONVERGED = 7


class LeastSquares:
    """min |A x - b| ** 2 + |damp (x - x0)| ** 2, with x = x0 + dx.

    The bidiagonalisation's unit vectors are u / beta and v / alpha. A b of extreme size is multiplied by `scale`.
    """

    def __init__(self, A: MatrixLike, b: ArrayLike, x0: ArrayLike | None, damp: float) -> None:
        self.A, self.damp = as_operator(A), abs(float(damp))
        self.AH = self.A.adjoint()
        (m, n), b = self.A.shape, as_array(b, self.A)
        guess = None if x0 is None else as_array(x0, self.A)
        for vector, length in (b, m), (guess, n):
            if vector is not None and not vector.size == length in (1, *vector.shape):
                raise ValueError(f"dimension mismatch between A of shape {(m, n)} and a vector of shape {vector.shape}")
        dtype = working_dtype(self.A.dtype, b.dtype, b.dtype if guess is None else guess.dtype)
        self.b = contiguous(b, dtype).reshape(m)
        self.scale = safe_scale(self.b)
        if self.scale != 1:
            self.b = self.b * self.scale
        self.x0 = None if guess is None else copied(guess, dtype) * self.scale
        self.u, self.v, self.dx = self.b.copy(), new_vector(n, self.b, True), new_vector(n, self.b, True)
        self.b_norm = norm(self.b)
        self.beta = self.b_norm if self.x0 is None else math.sqrt(self.A.combine(self.u, -1, self.x0, 1, self.b).real)
        self.alpha = math.sqrt(self.AH.combine(self.v, 1 / self.beta, self.u).real) if self.beta else 0.0

    def advance(self) -> tuple[float, float]:
        """Make the next u and v, and return their beta and alpha. Once either is 0, the problem is solved."""
        u, v, alpha = self.u, self.v, self.alpha
        self.beta = beta = math.sqrt(self.A.combine(u, 1 / alpha, v, -alpha / self.beta, u).real)
        self.alpha = math.sqrt(self.AH.combine(v, 1 / beta, u, -beta / alpha, v).real) if beta else 0.0
        return beta, self.alpha

    def solution(self) -> Buffer:
        """x, which as in scipy has double precision unless a guess has set another."""
        x = self.dx if self.x0 is None else self.x0 + self.dx
        x = x.astype(np.promote_types(x.dtype, float), copy=False) if self.x0 is None else x
        return x if self.scale == 1 else x / self.scale


class StoppingRule:
    """Paige and Saunders's three tests, on estimates of norms."""

    def __init__(self, problem: LeastSquares, atol: float, btol: float, conlim: float) -> None:
        self._problem, self._atol, self._btol = problem, atol, btol
        self._conlim = conlim if conlim > 0 else math.inf
        self._rounding = epsilon(np.dtype(float)) / 2

    def __call__(self, r_norm: float, AHr_norm: float, A_norm: float, x_norm: float, condition: float) -> Stop:
        b_norm, rounding = self._problem.b_norm, self._rounding
        if not math.isfinite(r_norm + AHr_norm):
            return Stop.NOT_CONVERGED
        if r_norm <= self._btol * b_norm + self._atol * A_norm * x_norm:
            return Stop.SOLVED
        if AHr_norm <= self._atol * A_norm * r_norm:
            return Stop.LEAST_SQUARES
        if condition >= self._conlim:
            return Stop.ILL_CONDITIONED
        if r_norm <= rounding * (b_norm + A_norm * x_norm):
            return Stop.SOLVED_TO_ROUNDING
        if AHr_norm <= rounding * A_norm * r_norm:
            return Stop.LEAST_SQUARES_TO_ROUNDING
        return Stop.ILL_CONDITIONED_TO_ROUNDING if condition * rounding >= 1 else Stop.NOT_YET

    def confirmed(self, stop: Stop, r_norm: float, AHr_norm: float, A_norm: float) -> int:
        """`stop`, unless it claims a success that the true residual denies. It spoils u and v."""
        problem, damp = self._problem, self._problem.damp
        if stop in (Stop.ILL_CONDITIONED, Stop.ILL_CONDITIONED_TO_ROUNDING, Stop.NOT_CONVERGED):
            return int(stop)
        x, r = problem.dx, problem.u
        if problem.x0 is not None:
            solvers(x).combine(x := problem.v, 1, problem.x0, 1, problem.dx)
        rounding = _SLACK * epsilon(x.dtype) * (problem.b_norm + A_norm * norm(x))
        true = math.sqrt(problem.A.combine(r, -1, x, 1, problem.b).real)
        if stop in (Stop.SOLVED, Stop.SOLVED_TO_ROUNDING):
            bound = r_norm + rounding
        else:
            true = math.sqrt(problem.AH.combine(problem.v, 1, r, -damp * damp, problem.dx).real)
            bound = max(AHr_norm, self._atol * A_norm * r_norm) + A_norm * rounding
        return int(stop if true <= _SLACK * bound else Stop.NOT_CONVERGED)
