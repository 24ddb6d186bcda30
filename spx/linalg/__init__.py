"""The names of `scipy.sparse.linalg`: scipy's algorithms on spx's kernels.

Sparse results are spx's classes. The iterative solvers hold BLAS to one thread while they run on a
sparse operand, since its idle workers would spin on the cores that the next sparse product needs. Those that
go on for long lay their matrix out as `spx.plan` does.
"""

from typing import Any

import numpy as np
import scipy.sparse.linalg as _scipys
from scipy.sparse import issparse as _issparse

from .._arrays.base import own as _own
from .._arrays.csr_csc import csc_array as _csc_array
from .._arrays.mixins.devices import require_host as _require_host
from .._ops.core.dispatch import overridable as _overridable
from .._ops.matmul import contract as _contract
from .._ops.reduce import norms as _norms
from .._ops.reduce.sums import reduced_axes as _reduced_axes
from ._borrowed import borrow as _borrow
from ._operators import CenteredOperator

_BY_PRODUCTS = "bicg bicgstab cg cgs eigs eigsh gcrotmk gmres lgmres lsmr lsqr minres qmr svds tfqmr".split()  # noqa: SIM905
_ITERATIVE = [*_BY_PRODUCTS, "expm_multiply", "funm_multiply_krylov", "lobpcg", "onenormest"]

_names = _borrow(_scipys, __name__, _ITERATIVE, _BY_PRODUCTS)
globals().update(_names)
__all__ = [*_names, "CenteredOperator"]


@_overridable
def norm(x: Any, ord: float | str | None = None, axis: int | tuple[int, int] | None = None) -> Any:
    """Return a norm of a sparse array, or of each of its rows or columns.

    All but the spectral norm run on spx's kernels, on a GPU too. Integers are widened first, so they do not wrap.

    Parameters
    ----------
    x : sparse array
    ord : float or "fro", optional
        As in `numpy.linalg.norm`, without a matrix's -2 and "nuc". By default, the root of the sum of squares.
    axis : int or pair of int, optional
        The axis along which vectors lie, or the axes of the rows and of the columns.

    Returns
    -------
    scalar or ndarray
    """
    if not _issparse(x) or (ord == 2 and len(_reduced_axes(x, axis)) == 2):
        return _names["norm"](x, ord, axis)
    return _norms.norm(_own(x), ord, axis)


@_overridable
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
        return _names["spsolve"](A, b, permc_spec, use_umfpack)
    _require_host(A, "spsolve")
    b = np.asarray(b)
    row_axes, column_axes, width = _contract.system_axes(A.shape, b.shape)
    M = _contract.fold(A, row_axes, column_axes)
    system = _csc_array((M.data, (M.rows, M.cols)), shape=(M.m, M.n))
    return spsolve(system, b.reshape(M.m, width), permc_spec, use_umfpack).reshape(b.shape)
