"""The k wanted eigenpairs of a self-adjoint operator, by rounds of Lanczos's method.

Each round converges the wanted pairs that it can see, at right angles to those that earlier rounds have locked. One
round is usually enough. Another follows if a probe finds that something was missed, or if a few huge eigenvalues
drown the others in rounding.
"""

import copy
import math
import sys
from dataclasses import dataclass

import numpy as np

from ..._kernels import Buffer
from .. import _tuning
from .._vectors import new_basis
from .lanczos import Lanczos, Ritz, Space
from .pencil import Composition
from .probe import is_clear
from .selection import best_first, limits, merits

_ROUNDING = 10  # epsilons of the spectrum's scale, within which two values are tied
_FLOOR = 0.01  # epsilons of that scale: an estimate of a residual keeps falling after the true one has stopped
_FEWEST_STEPS = 5  # beyond two for each pair, before the first look
_DWARFING = 0.25  # power of epsilon: past such a ratio of two values, the lesser loses too many digits
_NEARLY_SINGULAR = 0.4  # and past this one, a solve's errors show in the greater's vector
_MOST_LOCKED = 3  # times k: beyond that, dominant pairs are too many to be worth locking
_MOST_FRUITLESS = 5  # rounds; inside a spectrum, restarts can lead one past the best value
_HARMLESS = 1e-2  # of the room beside a limit, the share that one unfinished Ritz vector may use up


@dataclass
class Request:
    """scipy's arguments. `maxiter` restarts of a basis of `ncv` vectors set a budget of steps for each round."""

    k: int
    which: str
    tol: float = 0
    ncv: int | None = None
    maxiter: int | None = None
    guess: Buffer | None = None
    guess_is_random: bool = True


def arpack_basis_size(k: int) -> int:
    """scipy's default `ncv`."""
    return max(2 * k + 1, 20)


def _nearly_converged(ritz: Ritz, ends: list[tuple[float, int]], best: Buffer) -> Buffer:
    """Further Ritz pairs that a probe may leave out, which makes it quicker.

    Leaving one out moves a missed eigenvalue by up to residual ** 2 / distance, which must not take it past a limit.
    """
    harmless = np.full(len(ritz.values), bool(ends))
    for limit, side in ends:
        distances = np.maximum(side * (limit - ritz.values), 0)
        harmless &= ritz.residuals**2 < _HARMLESS * distances * np.minimum(distances, abs(best - limit).min())
    return np.flatnonzero(harmless)


class Search:
    """`values` and the rows of `vectors` are the pairs that have converged so far."""

    def __init__(self, space: Space, request: Request) -> None:
        self.space, self.request, self.k, self.which = space, request, request.k, request.which
        self.tol = max(request.tol, space.eps)
        ncv = min(request.ncv or arpack_basis_size(self.k), space.size)
        self.usual_size = min(2 * ncv, arpack_basis_size(self.k) + _tuning.EXTRA_BASIS)
        if request.maxiter == 1:  # programs count on a single restart falling as short as ARPACK's does
            self.usual_size = ncv
        self.capacity = max(ncv, self.usual_size)
        self.budget = ncv + (request.maxiter or 10 * space.size) * (ncv - self.k)
        self.values, self.vectors = np.empty(0), new_basis(0, space.size, space.like)
        self.scale = self.noise = 0.0  # the size of the eigenvalues in play, and rounding that locking cannot remove
        self.steps = self._fruitless = 0

    def run(self) -> bool:
        """Returns whether the k pairs were found within the budget."""
        guess = self.request.guess
        while (outcome := self._round(guess)) is None:
            guess, self.vectors = None, self.vectors.copy()  # which frees the basis
        return outcome

    def best(self) -> tuple[Buffer, Buffer]:
        """The wanted values and vectors, from the most wanted.

        A vector's sign, or phase, is set by a fixed positive vector, so that it does not turn on rounding.
        """
        space, order = self.space, best_first(self.values, self.which)[: self.k]
        rows, positive = new_basis(len(order), space.size, space.like), abs(space.fixed).astype(space.like.dtype)
        for row, place in zip(rows, order.tolist(), strict=True):
            along = space.kernels.dot(self.vectors[place], positive) or 1
            space.kernels.combine(row, along / abs(along), self.vectors[place])
        return self.values[order] / space.factor, rows

    def _round(self, guess: Buffer | None) -> bool | None:
        """Returns None if another round is needed."""
        lanczos = Lanczos(self.space, self.vectors, self.capacity, guess)
        self.vectors = lanczos.rows[: lanczos.first]
        if lanczos.exhausted:
            return len(self.values) >= self.k
        ritz, wanted, dominant = self._converge(lanczos)
        if dominant:
            self._lock(lanczos, ritz, wanted)
            self._polish(lanczos.first)
            self.noise = max(self.noise, self.space.noise * self.scale)
            self.scale = 0
            return None

        complete, before = len(self.values) >= self.k, merits(self.values, self.which, self.k)
        after = merits(np.append(self.values, ritz.values[wanted]), self.which, self.k)
        margin = 2 * self.tol * abs(after[-1]) + _ROUNDING * self.space.eps * self.scale + self.noise
        if complete and abs(after - before).max() <= margin:
            self._fruitless += 1
            if self.which != "SM" or self._fruitless == _MOST_FRUITLESS or not self._converged(ritz)[wanted].all():
                return True
        converged = self._converged(ritz)[wanted]
        if lanczos.exhausted or not converged.all():
            self._lock(lanczos, ritz, wanted[converged])
            return bool(converged.all()) and len(self.values) >= self.k
        random_start = guess is None or self.request.guess_is_random
        return self._lock_and_probe(lanczos, ritz, wanted, margin, random_start) or None

    def _converge(self, lanczos: Lanczos) -> tuple[Ritz, Buffer, bool]:
        """Iterate until the wanted Ritz pairs converge, the budget is spent, or dominant pairs should be locked."""
        missing, last_step = max(self.k - len(self.values), 1), self.steps + self.budget
        # A space that fits in the basis is spanned whole, which is exact.
        whole = lanczos.first + lanczos.capacity == self.space.size
        # With a loose tolerance, programs count on the accuracy that ARPACK's first basis gives in any case.
        loose = self.tol > math.sqrt(self.space.eps)
        steps = lanczos.capacity if whole else arpack_basis_size(missing) if loose else 2 * missing + _FEWEST_STEPS
        while True:
            size = lanczos.capacity if whole else min(lanczos.capacity, self._basis_size())
            for _ in range(min(steps, size - lanczos.count, last_step - self.steps)):
                if not lanczos.exhausted:
                    lanczos.extend()
                    self.steps += 1
            ritz = lanczos.ritz(self.which)
            self.scale = max(self.scale, -ritz.values[0], ritz.values[-1])
            if (dominant := self._dominant(ritz)).size:
                return ritz, dominant, True
            order = best_first(ritz.values, self.which)
            wanted = self._wanted(ritz, order)
            if self._converged(ritz)[wanted].all() or self.steps >= last_step:
                return ritz, wanted, False
            if lanczos.count == size:
                spare = int(_tuning.KEPT_SHARE * (size - len(wanted)))
                lanczos.restart(ritz, order[: min(len(wanted) + spare, size - 1)])
            digits = math.log10(self._excess(ritz)[wanted].max())
            steps = _tuning.steps_to_next_check(lanczos.count, self.space.size, self.space.operator.entries, digits)

    def _basis_size(self) -> int:
        """A large `ncv` seldom repays its cost. It is used only as a search drags on, or if the budget is tight."""
        tight = self.budget < _tuning.STEPS_PER_VECTOR * self.capacity
        return self.capacity if tight else max(self.usual_size, self.steps // _tuning.STEPS_PER_VECTOR)

    def _wanted(self, ritz: Ritz, order: Buffer) -> Buffer:
        """The Ritz values among the k best of all. The very best count too: they may still be on their way."""
        if not len(self.values):
            return order[: self.k]
        best = best_first(np.append(self.values, ritz.values), self.which)[: self.k] - len(self.values)
        return np.union1d(best[best >= 0], order[: 2 if self.which == "BE" else 1])

    def _excess(self, ritz: Ritz) -> Buffer:
        """Each residual over the most that it may be. As in ARPACK, `tol` is relative but for values next to zero."""
        eps = self.space.eps
        floor = max(max(_FLOOR * eps, self.tol * eps ** (2 / 3)) * self.scale, self.noise, sys.float_info.min)
        return ritz.residuals / np.maximum(self.tol * abs(ritz.values), floor)

    def _converged(self, ritz: Ritz) -> Buffer:
        return self._excess(ritz) <= 1

    def _dominant(self, ritz: Ritz) -> Buffer:
        """A few converged Ritz pairs whose values dwarf the rest, if some of the rest are wanted."""
        order, eps = best_first(ritz.values, "LM")[: self.k + 1 if self.space.noise else None], self.space.eps
        sizes = abs(ritz.values[order])
        gaps = np.flatnonzero(sizes[1:] < eps**_DWARFING * sizes[:-1])
        if not gaps.size or len(self.values) > _MOST_LOCKED * self.k:
            return order[:0]
        dominant, (least, rest) = order[: gaps[0] + 1], sizes[gaps[0] :][:2]
        is_noise = rest < _ROUNDING * self.space.noise * sizes[0]
        suffice = abs(merits(np.append(self.values, ritz.values), self.which, self.k)).min() > least / 2
        if (
            suffice and not self.space.noise and rest < eps**_NEARLY_SINGULAR * least
        ):  # they need polishing all the same
            suffice = False
        return order[:0] if is_noise or suffice or not self._converged(ritz)[dominant].all() else dominant

    def _lock(self, lanczos: Lanczos, ritz: Ritz, chosen: Buffer) -> None:
        self.values, self.vectors = np.append(self.values, ritz.values[chosen]), lanczos.finish(ritz, chosen)

    def _polish(self, first: int) -> None:
        """A step of the power method on dominant vectors: a nearly singular solve is not quite self-adjoint."""
        space, V = self.space, self.vectors
        for place in range(first, len(V)):
            space.begin(V[place], V[:place], space.operator.product(V[place]))

    def _lock_and_probe(self, lanczos: Lanczos, ritz: Ritz, wanted: Buffer, margin: float, random_start: bool) -> bool:
        """Returns whether nothing better is left."""
        values, which = np.append(self.values, ritz.values[wanted]), self.which
        if which == "SM" and (ritz.values[0] > -margin or ritz.values[-1] < margin):
            which = "SA" if ritz.values[0] > -margin else "LA"
        best = values[best_first(values, self.which)[: self.k]]
        if which == "SM" or len(values) < self.k:
            self._lock(lanczos, ritz, wanted)
            return len(values) >= self.k and self._probe_inside(best, margin)
        reach = math.sqrt(self.space.eps)
        ends = limits(best, which, margin, reach, random_start and self.tol <= reach)
        nearly = np.setdiff1d(_nearly_converged(ritz, ends, best), wanted)
        rows = lanczos.finish(ritz, np.append(wanted, nearly))
        self.values, self.vectors = values, rows[: len(values)]
        return is_clear(self.space, rows, ends, 2 * self.steps + 100)

    def _probe_inside(self, best: Buffer, margin: float) -> bool:
        """A probe sees only the ends of a spectrum. The least magnitudes are at an end of the operator's square."""
        squared, eps = copy.copy(self.space), self.space.eps
        squared.operator = Composition(squared.operator, squared.operator, squared.factor)
        margin = 2 * margin * abs(best[-1]) + _ROUNDING * eps * self.scale**2
        ends = limits(best**2, "SA", margin, math.sqrt(eps), random_start=False)
        return ends[0][0] > 0 and is_clear(squared, self.vectors, ends, 2 * self.steps + 100)
