"""Direct solvers."""

from typing import Any

import numpy as np
import scipy.sparse.linalg

from ..._arrays.csr_csc import csc_array
from ..._arrays.mixins.devices import require_host
from ..._ops.core.dispatch import overridable
from ..._ops.matmul import contract
from .._borrowed import guarded

__all__ = ["factorize", "factorized", "inv", "spilu", "splu", "spsolve", "use_solver"]

factorized = guarded(scipy.sparse.linalg.factorized)
inv = guarded(scipy.sparse.linalg.inv)
spilu = guarded(scipy.sparse.linalg.spilu)
splu = guarded(scipy.sparse.linalg.splu)
use_solver = guarded(scipy.sparse.linalg.use_solver)
_scipys_spsolve = guarded(scipy.sparse.linalg.spsolve)


def factorize(A: Any) -> scipy.sparse.linalg.SuperLU:
    """Factorise a square sparse array, and return an object whose ``solve(b)`` solves ``A @ x = b``."""
    return splu(csc_array(A))


@overridable
def spsolve(A: Any, b: Any, permc_spec: str | None = None, use_umfpack: bool = True) -> Any:
    """Solve ``A @ x = b``, as `scipy.sparse.linalg.spsolve` does, or a batch of such systems.

    Parameters
    ----------
    A : sparse array of shape (n, n), or bcoo_array of shape (..., n, n)
    b : array of shape (..., n) or (..., n, k)
        It may be sparse unless `A` is a `bcoo_array`.
    permc_spec, use_umfpack
        As in scipy. They are ignored under `spx.autodiff`, which keeps SuperLU's factors for the derivatives.

    Returns
    -------
    ndarray or sparse array
    """
    if getattr(A, "format", None) != "bcoo":
        return _scipys_spsolve(A, b, permc_spec, use_umfpack)
    require_host(A, "spsolve")
    b = np.asarray(b)
    row_axes, column_axes, width = contract.system_axes(A.shape, b.shape)
    M = contract.fold(A, row_axes, column_axes)
    system = csc_array((M.data, (M.rows, M.cols)), shape=(M.m, M.n))
    return spsolve(system, b.reshape(M.m, width), permc_spec, use_umfpack).reshape(b.shape)
