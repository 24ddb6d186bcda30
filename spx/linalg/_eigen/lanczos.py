"""Lanczos's process, with full reorthogonalisation and thick restarts (Wu and Simon, 2000)."""

import math
from typing import NamedTuple

import numpy as np
from scipy.sparse.linalg import ArpackError

from ..._kernels.api import Array
from ..._kernels.groups.solvers import solvers
from .._products import Operator
from .._vectors import RandomVectors, epsilon, new_basis, new_vector, unit_scale

_MOST_ROUNDS = 3  # of Gram-Schmidt: a vector that is still shrinking then lies in the basis's span
_NOT_FINITE = -9999  # ARPACK's code for a process that cannot go on


class Space:
    """An operator that is self-adjoint in the inner product of B, or in the plain one.

    It is multiplied by `factor`, so that no square overflows. If `inverted`, it holds the inverse of a shifted
    matrix. B may then be singular, and vectors must be kept in the operator's range.
    """

    def __init__(self, operator: Operator, like: Array, B: Operator | None = None, inverted: bool = False) -> None:
        self.operator, self.B, self.like, self.inverted = operator, B, like, inverted
        self.size, self.eps, self.kernels = operator.shape[0], epsilon(like.dtype), solvers(like)
        self.purifies = inverted and B is not None
        self.random = RandomVectors(self.size, like)
        self.fixed = self.random.draw()
        self.factor = unit_scale(operator.product(self.fixed))
        self._weighted = new_vector(self.size if B else 0, like)

    def weigh(self, v: Array) -> Array:
        """B v, until the next call."""
        if self.B is None:
            return v
        self.B.combine(self._weighted, 1, v)
        return self._weighted

    def recur(self, w: Array, v: Array, beta: float, older: Array) -> tuple[float, float]:
        """w = A v - alpha v - beta older. Returns alpha and |w| ** 2. `w` may be `older`."""
        alpha = self.operator.combine(w, self.factor, v, -beta, older, against=self.weigh(v)).real
        if not math.isfinite(alpha):
            raise ArpackError(_NOT_FINITE, {_NOT_FINITE: "the matrix or its products hold NaN or infinity"})
        return alpha, self.kernels.combine(w, 1, w, -alpha, v).real

    def orthonormalise(self, w: Array, V: Array, negligible: float = 0) -> float:
        """Make w a unit vector at right angles to V's rows. Returns the length that was left, or 0 if none was."""
        for _ in range(_MOST_ROUNDS):
            h = self.kernels.inner(V, self.weigh(w)[None])
            squares = self.kernels.mix(w[None], -h.T, V, True)
            if self.B is not None:
                squares = self.B.combine(self._weighted, 1, w, against=w).real
            if not squares > negligible * negligible:
                break
            if squares > np.vdot(h, h).real:  # little has cancelled, so little rounding is left
                self.kernels.combine(w, 1 / math.sqrt(squares), w)
                return math.sqrt(squares)
        return 0

    def begin(self, v: Array, V: Array, guess: Array | None = None) -> bool:
        """Make v a unit vector at right angles to V's rows, from a guess or at random. False if there is none."""
        for candidate in (None,) if guess is None else (guess, None):
            v[...] = self.random.draw() if candidate is None else candidate * unit_scale(candidate)
            if not self.orthonormalise(v, V):
                continue
            if self.purifies:
                self.operator.combine(v, self.factor, v.copy())
            if not self.purifies or self.orthonormalise(v, V):
                return True
        return False


class Ritz(NamedTuple):
    """The eigenpairs of the projected matrix, in ascending order, and the norms of their residuals."""

    values: Array
    coordinates: Array  # by columns
    residuals: Array


class Lanczos:
    """An orthonormal basis V of `count` rows, and the real matrix T, for which A V' = V' T + beta v e'.

    v is the row after V. The process runs at right angles to the `locked` rows, which are stored before V.
    """

    def __init__(self, space: Space, locked: Array, capacity: int, guess: Array | None) -> None:
        self.space, self.first = space, len(locked)
        self.capacity = min(capacity, space.size - self.first)
        self.rows = new_basis(self.first + self.capacity + 1, space.size, space.like)
        self.rows[: self.first] = locked
        self.count, self.beta, self._link = 0, 0.0, 0.0
        self._T = np.zeros((self.capacity + 1, self.capacity + 1))  # only the lower triangle is filled
        self.exhausted = not space.begin(self.rows[self.first], locked, guess)
        """Whether the rows span the whole space, so that every Ritz pair is exact."""

    def extend(self) -> None:
        """Add v to the basis, and find the next v."""
        space, j, end = self.space, self.count, self.first + self.count + 1
        V, w = self.rows[:end], self.rows[end]
        alpha, _ = space.recur(w, V[-1], self._link, self.rows[end - 2])
        negligible = space.eps * math.hypot(alpha, self._link)
        self.beta = self._link = space.orthonormalise(w, V, negligible) if end < space.size else 0.0
        self._T[j, j], self._T[j + 1, j], self.count = alpha, self.beta, j + 1
        if not self.beta:  # the basis spans an invariant subspace
            self.exhausted = end == space.size or not space.begin(w, V)

    def ritz(self) -> Ritz:
        values, coordinates = np.linalg.eigh(self._T[: self.count, : self.count])
        return Ritz(values, coordinates, abs(self._T[self.count, : self.count] @ coordinates))

    def restart(self, ritz: Ritz, kept: Array) -> None:
        """Shrink the basis to some of its Ritz vectors. The process goes on from the same v."""
        V, count, coordinates = self.rows[self.first :], len(kept), ritz.coordinates[:, kept]
        self.space.kernels.mix(V[:count], coordinates.T, V[: self.count])
        V[count] = V[self.count]
        self._T[...] = 0
        self._T[range(count), range(count)] = ritz.values[kept]
        self._T[count, :count] = self.beta * coordinates[-1]
        self.count, self._link = count, 0.0

    def finish(self, ritz: Ritz, kept: Array) -> Array:
        """The locked rows and then some Ritz vectors, in the basis's own memory. That ends the process."""
        V, weights = self.rows[self.first :], ritz.coordinates[:, kept].T
        if self.space.purifies and self.beta:  # A y / theta, which has no part that B cannot see
            along_v, values = self.beta * weights[:, -1], ritz.values[kept]
            small = abs(along_v) < math.sqrt(self.space.eps) * abs(values)
            weights = np.column_stack([weights, np.divide(along_v, values, np.zeros(len(kept)), where=small)])
        self.space.kernels.mix(V[: len(kept)], weights, V[: weights.shape[1]])
        return self.rows[: self.first + len(kept)]
