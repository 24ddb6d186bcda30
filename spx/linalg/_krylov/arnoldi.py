"""The orthogonalisation in a step of Arnoldi's process."""

import math

from ..._kernels import Buffer
from ..._kernels.groups.solvers import solvers
from .._vectors import epsilon

RESTART = 20  # scipy's default number of steps in a cycle
_DRIFT_POWER = 0.6  # of epsilon: the loss of orthogonality allowed


def orthonormalise(V: Buffer, w: Buffer, total: Buffer) -> tuple[Buffer, float]:
    """Make w a unit vector at right angles to the rows of V. Returns its parts along them, and its length before.

    Classical Gram-Schmidt reads V twice, where the modified form would make two passes for each row. Its loss of
    orthogonality shows against `total`, the sum of the rows, and is then mended by a second round.
    """
    kernels, eps = solvers(w), epsilon(w.dtype)
    h = kernels.inner(V, w[None])
    length = math.sqrt(kernels.mix(w[None], -h.T, V, True))
    if length and abs(kernels.combine(w, 1 / length, w, against=total)) > eps**_DRIFT_POWER:
        again = kernels.inner(V, w[None])
        if rest := math.sqrt(kernels.mix(w[None], -again.T, V, True)):
            kernels.combine(w, 1 / rest, w)
        h, length = h + length * again, length * rest
    kernels.combine(total, 1, total, 1, w)
    return h[:, 0], length
