"""Showing that no eigenvalue has been missed.

A Krylov space holds one direction of each eigenspace, and none of one that is at right angles to its first vector.
So Lanczos's method can converge, and yet lack a copy of a repeated eigenvalue.
"""

import math

from ..._kernels import Buffer
from .._vectors import new_vector
from .lanczos import Space, Watch

_RISK = 1e-6  # about the chance that a probe overlooks an eigenvalue which the search has missed
_DRIFT = 1e-5  # the parts along the found vectors that are let be: they move a Ritz value by their square


def is_clear(space: Space, found: Buffer, limits: list[tuple[float, int]], most_steps: int) -> bool:
    """Whether, at right angles to the eigenvectors `found`, no eigenvalue lies beyond any of the limits.

    A limit is a value and a side, 1 for above and -1 for below. The probe runs Lanczos's recurrence from a random
    vector, keeping no basis, and follows its orthonormal polynomials p at each limit. One that changes sign shows a
    Ritz value beyond the limit. Until then the vector's weight beyond it is at most 1 / sum(p ** 2), by the
    inequalities of Chebyshev, Markov and Stieltjes, whereas any one eigenvector would have about 1 / n.
    """
    v, older = new_vector(space.size, found), new_vector(space.size, found)
    if not limits or not space.begin(v, found):
        return True
    enough, beta, watch = space.size / _RISK**2, 0.0, Watch(space, found, _DRIFT)
    watched = [(limit, side, 1.0, 0.0, 1.0) for limit, side in limits]  # with p, the p before, and their sum
    for _ in range(most_steps):
        alpha, squares = space.recur(older, v, beta, older)
        v, older, link = older, v, beta
        beta = watch.normalise(v, squares, found, math.hypot(alpha, link))
        still_watched = []
        for limit, side, p, older_p, total in watched:
            if (rise := side * (limit - alpha) * p - link * older_p) < 0:
                return False
            if beta and (total := total + (next_p := rise / beta) * next_p) < enough:
                still_watched.append((limit, side, next_p, p, total))
        if not (watched := still_watched):
            return True
    return False
