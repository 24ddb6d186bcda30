"""scipy's rarer Krylov methods, held to the same meaning of success as spx's own."""

import functools
import inspect
import math
from collections.abc import Callable
from typing import Any

import numpy as np
import scipy.sparse.linalg
from numpy.typing import ArrayLike

from ..._kernels import Buffer
from ..._ops.core.dispatch import overridable
from .._borrowed import guarded
from .._products import MatrixLike, as_sparse
from .system import Guess, System

Method = Callable[..., tuple[Buffer, int]]

_MOST_RUNS = 3


def _is_finite(*operands: MatrixLike | Guess) -> bool:
    arrays = (x if (sparse := as_sparse(x)) is None else sparse.data for x in operands)
    return all(np.isfinite(x).all() for x in arrays if isinstance(x, np.ndarray) and x.dtype.kind in "fc")


def _verified(function: Method, checks_itself: bool = False) -> Method:
    """A method that starts again from its answer if the true residual denies its success, and then gives up.

    One that `checks_itself` stops at NaN, and otherwise only on a true residual, provided that it makes an iteration.
    """
    run = guarded(function, by_products=True)
    defaults = {name: parameter.default for name, parameter in inspect.signature(function).parameters.items()}

    @functools.wraps(function)
    def wrapper(A: MatrixLike, b: ArrayLike, x0: Guess = None, **options: Any) -> tuple[Buffer, int]:
        settings = defaults | options
        system = functools.partial(
            System, A, b, M=None, rtol=settings["rtol"], atol=settings["atol"], maxiter=settings["maxiter"]
        )
        if not checks_itself and not _is_finite(A, b, x0):  # scipy would go on for all its iterations
            (hopeless := system(x0)).r_norm = math.nan
            return hopeless.failure()[:]
        if settings["maxiter"] == 0 or not np.size(b):
            unmoved = system(x0)
            return (unmoved.result(0) if unmoved.is_solved() else unmoved.failure())[:]
        for _ in range(_MOST_RUNS):
            x0, info = run(A, b, x0, **options)
            if info or checks_itself or (answer := system(x0)).is_solved():
                return x0, info
        return answer.failure()[:]

    return overridable(wrapper)


bicg = _verified(scipy.sparse.linalg.bicg)
cgs = _verified(scipy.sparse.linalg.cgs)
gcrotmk = _verified(scipy.sparse.linalg.gcrotmk, checks_itself=True)
lgmres = _verified(scipy.sparse.linalg.lgmres, checks_itself=True)
qmr = _verified(scipy.sparse.linalg.qmr)
tfqmr = _verified(scipy.sparse.linalg.tfqmr)
