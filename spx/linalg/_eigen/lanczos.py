"""Lanczos's process, with partial reorthogonalisation (Simon, 1984) and thick restarts (Wu and Simon, 2000)."""

import math
from typing import NamedTuple

import numpy as np
from scipy.sparse.linalg import ArpackError

from ..._kernels import Buffer
from ..._kernels.cpu.runtime.blas import serial_blas
from ..._kernels.groups.solvers import solvers
from .._products import Operator
from .._vectors import RandomVectors, epsilon, new_basis, new_vector, unit_scale
from .selection import best_first

_MOST_ROUNDS = 3  # of Gram-Schmidt: a vector that is still shrinking then lies in the basis's span
_DRIFT_POWER = 0.7  # of epsilon: the loss of orthogonality allowed, which leaves room for a poor measurement
_GRAM_ROWS = 16  # taken at a time, so that little of the lower triangle is computed
_TIE = 2  # epsilons of the largest value
_NOT_FINITE = -9999  # ARPACK's code for a process that cannot go on


class Space:
    """An operator that is self-adjoint in the inner product of B, or in the plain one.

    It is multiplied by `factor`, so that no square overflows. `noise` is the rounding in its products, relative to
    its norm, that is left once its dominant eigenvectors are set aside. It `purifies` if B may be singular: vectors
    must then be kept in its range.
    """

    def __init__(
        self, operator: Operator, like: Buffer, noise: float, B: Operator | None = None, purifies: bool = False
    ) -> None:
        self.operator, self.like, self.noise, self.B, self.purifies = operator, like, noise, B, purifies
        self.size, self.eps, self.kernels = operator.shape[0], epsilon(like.dtype), solvers(like)
        self.random = RandomVectors(self.size, like)
        self.fixed = self.random.draw()
        self.factor = unit_scale(operator.product(self.fixed))
        self._weighted = new_vector(self.size if B else 0, like)

    def weigh(self, v: Buffer) -> Buffer:
        """B v, until the next call."""
        if self.B is None:
            return v
        self.B.combine(self._weighted, 1, v)
        return self._weighted

    def recur(self, w: Buffer, v: Buffer, beta: float, older: Buffer) -> tuple[float, float]:
        """w = A v - alpha v - beta older. Returns alpha and |w| ** 2. `w` may be `older`."""
        alpha = self.operator.combine(w, self.factor, v, -beta, older, against=self.weigh(v)).real
        if not math.isfinite(alpha):
            raise ArpackError(_NOT_FINITE, {_NOT_FINITE: "the matrix or its products hold NaN or infinity"})
        return alpha, self.kernels.combine(w, 1, w, -alpha, v).real

    def orthonormalise(self, w: Buffer, V: Buffer, negligible: float = 0) -> float:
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

    def begin(self, v: Buffer, V: Buffer, guess: Buffer | None = None) -> bool:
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


class Watch:
    """Reorthogonalises new vectors against a set of rows, but only when their parts along those exceed a tolerance.

    The parts are measured all at once, against a sum of the rows with scattered weights. A three-term recurrence
    would bring them straight back from the vector before, so two vectors in a row are treated.
    """

    def __init__(self, space: Space, rows: Buffer, tolerance: float) -> None:
        self._space, self._tolerance, self._count = space, tolerance if space.B is None else 0, len(rows)
        self._sum, self._due = new_vector(space.size if self._tolerance else 0, rows), True
        if self._tolerance:
            space.kernels.mix(self._sum[None], np.array([[_weight(i) for i in range(len(rows))]]), rows)

    def add(self, row: Buffer) -> None:
        if self._tolerance:
            self._space.kernels.combine(self._sum, 1, self._sum, _weight(self._count), row)
            self._count += 1

    def normalise(self, w: Buffer, squares: float, rows: Buffer, size: float) -> float:
        """As `Space.orthonormalise`, for a w with these squares that came from a product of the given size."""
        space, length = self._space, math.sqrt(squares)
        if self._due or length * self._tolerance <= space.eps * size:
            self._due = False
            return space.orthonormalise(w, rows, space.eps * size)
        self._due = abs(space.kernels.combine(w, 1 / length, w, against=self._sum)) > self._tolerance
        return length * space.orthonormalise(w, rows, space.eps * size / length) if self._due else length


def _weight(place: int) -> float:
    return math.copysign(1, chirp := math.cos(place * place)) + chirp


class Ritz(NamedTuple):
    """The eigenpairs of the projected matrix, in ascending order, and the norms of their residuals."""

    values: Buffer
    coordinates: Buffer  # by columns
    residuals: Buffer


class Lanczos:
    """An orthonormal basis V of `count` rows, and the real matrix T, for which A V' = V' T + beta v e'.

    v is the row after V. The process runs at right angles to the `locked` rows, which are stored before V.

    The stored rows are orthogonal only to well within the root of epsilon. By Simon's theorem T is then, to full
    accuracy, the projection on the basis that Gram-Schmidt would make of them, so Ritz vectors are formed in that.
    """

    def __init__(self, space: Space, locked: Buffer, capacity: int, guess: Buffer | None) -> None:
        self.space, self.first = space, len(locked)
        self.capacity = min(capacity, space.size - self.first)
        self.rows = new_basis(self.first + self.capacity + 1, space.size, space.like)
        self.rows[: self.first] = locked
        self._T = np.zeros((self.capacity + 1, self.capacity + 1))  # only the lower triangle is filled
        self._drift = 0 if self.first or space.B or self.capacity == space.size else space.eps**_DRIFT_POWER
        self.beta = 0.0
        self.exhausted = not space.begin(self.rows[self.first], locked, guess)
        """Whether the rows span the whole space, so that every Ritz pair is exact."""
        self._resume(0)

    def _resume(self, count: int) -> None:
        self.count, self._exact, self._link = count, count + 1, 0.0
        self._watch = Watch(self.space, self.rows[: self.first + count], self._drift)

    def extend(self) -> None:
        """Add v to the basis, and find the next v."""
        space, j, end = self.space, self.count, self.first + self.count + 1
        V, v, w = self.rows[:end], self.rows[end - 1], self.rows[end]
        alpha, squares = space.recur(w, v, self._link, self.rows[end - 2])
        self._watch.add(v)
        size = math.hypot(alpha, self._link)
        self.beta = self._link = self._watch.normalise(w, squares, V, size) if end < space.size else 0.0
        self._T[j, j], self._T[j + 1, j], self.count = alpha, self.beta, j + 1
        if not self.beta:  # the basis spans an invariant subspace
            self.exhausted = end == space.size or not space.begin(w, V)

    def ritz(self, which: str) -> Ritz:
        """Where rounding ties some values, the least wanted of them is given all of their residual.

        Otherwise each copy of a repeated eigenvalue that rounding brings in would spoil those that had converged.
        """
        with serial_blas():  # even beside an operator that needs BLAS's workers, this should not wake them
            values, coordinates = np.linalg.eigh(self._T[: self.count, : self.count])
            links = self._T[self.count, : self.count] @ coordinates
        tie, stop = _TIE * self.space.eps * max(-values[0], values[-1]), 0
        for start in np.flatnonzero(np.diff(values) <= tie).tolist():
            if start >= stop:
                stop = int(values.searchsorted(values[start] + tie, "right"))
                ranks = np.argsort(best_first(values, which))[start:stop]
                tied = start + np.argsort(-ranks)
                rotation, triangle = np.linalg.qr(links[tied, None], "complete")
                coordinates[:, tied], links[tied] = coordinates[:, tied] @ rotation, triangle[:, 0]
        return Ritz(values, coordinates, abs(links))

    def _form(self, weights: Buffer) -> None:
        """Overwrite the first rows with combinations of the orthonormal V and v."""
        kernels, V = self.space.kernels, self.rows[self.first :][: weights.shape[1]]
        if self._drift:  # Gram-Schmidt to first order: each row loses its parts along the earlier ones
            parts = np.zeros((len(V), len(V)), np.promote_types(V.dtype, float))
            for start in range(self._exact, len(V), _GRAM_ROWS):
                stop = start + _GRAM_ROWS
                parts[:stop, start:stop] = kernels.inner(V[:stop], V[start:stop])
            with serial_blas():
                weights = weights - weights @ np.triu(parts, 1).T
        kernels.mix(V[: len(weights)], weights, V)

    def restart(self, ritz: Ritz, kept: Buffer) -> None:
        """Shrink the basis to some of its Ritz vectors. The process goes on from the same v."""
        count, coordinates = len(kept), ritz.coordinates[:, kept]
        weights = np.zeros((count + 1, self.count + 1))
        weights[:-1, :-1], weights[-1, -1] = coordinates.T, 1
        self._form(weights)
        self._T[...] = 0
        self._T[range(count), range(count)] = ritz.values[kept]
        self._T[count, :count] = self.beta * coordinates[-1]
        self._resume(count)

    def finish(self, ritz: Ritz, kept: Buffer) -> Buffer:
        """The locked rows and then some Ritz vectors, in the basis's own memory. That ends the process."""
        weights = ritz.coordinates[:, kept].T
        if self.space.purifies and self.beta:  # A y / theta, which has no part that B cannot see
            along_v, values = self.beta * weights[:, -1], ritz.values[kept]
            small = abs(along_v) < math.sqrt(self.space.eps) * abs(values)
            weights = np.column_stack([weights, np.divide(along_v, values, np.zeros(len(kept)), where=small)])
        self._form(weights)
        return self.rows[: self.first + len(kept)]
