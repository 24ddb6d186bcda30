"""Norms of sparse arrays."""

import numpy as np
import scipy.sparse.linalg
from scipy.sparse import issparse, sparray

from .._arrays.base import Layout, own
from .._kernels import Buffer
from .._ops.core.compact import compacted
from .._ops.core.dispatch import overridable
from .._ops.core.operand import Sparse, native
from .._ops.reduce import norms
from .._ops.reduce.sums import reduced_axes
from ._borrowed import guarded
from ._eigen.search import Request
from ._eigen.svds import singular_triplets
from ._products import MatrixLike, as_operator, as_sparse
from ._vectors import epsilon, working_dtype

_SCIPY = np.lib.NumpyVersion(scipy.__version__)
# The kinds of array for which the installed scipy gives most norms in float64.
_WIDENED_KINDS = "" if _SCIPY < "1.18.0.dev0" else "biuf" if _SCIPY.major == 1 else "biu"

_NORM_DIGITS = 0.75  # the share that a singular vector needs: its value's error is about the square of its own

_scipys_onenormest = guarded(scipy.sparse.linalg.onenormest, inexact=True, iterative=True)


def _spectral_norm(A: Sparse) -> np.floating:
    A = compacted(compacted(native(A), 0)[0], 1)[0]  # empty lines change no singular value
    if min(A.shape) <= 1:
        return norms.norm(A, None, None)
    return singular_triplets(as_operator(A), Request(1, "LA", epsilon(working_dtype(A.dtype)) ** _NORM_DIGITS))[0][0]


def is_widened(dtype: np.dtype, ord: float | str | None, axis: int | tuple[int, ...] | None) -> bool:
    """Whether the installed scipy gives this norm in float64, whatever the array's own precision."""
    is_frobenius = ord in (None, "fro", "f") and (axis is None or isinstance(axis, tuple))
    return dtype.kind in _WIDENED_KINDS and ord != 0 and not is_frobenius and np.can_cast(dtype, np.float64)


@overridable
def norm(x: sparray, ord: float | str | None = None, axis: int | tuple[int, int] | None = None) -> np.floating | Buffer:
    """Return a norm of a sparse array, or of each of its rows or columns.

    All run on spx's kernels, on a GPU too. Integers are widened first, so they do not wrap.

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

    Examples
    --------
    >>> import spx
    >>> A = spx.csr_array([[3.0, 0], [0, 4]])
    >>> print(spx.linalg.norm(A), spx.linalg.norm(A, 2).round(12))
    5.0 4.0
    """
    if isinstance(x, Layout) and (ord != 2 or isinstance(axis, int)):
        x._tidy()  # as scipy's leaves it
    A = own(x) if issparse(x) else as_sparse(x)
    if A is None:
        raise TypeError("input is not sparse. use numpy.linalg.norm")
    if ord == 2 and len(reduced_axes(A, axis)) == A.ndim == 2:
        return _spectral_norm(A)
    result = norms.norm(A, ord, axis)
    return result.astype(np.float64) if is_widened(A.dtype, ord, axis) else result


@overridable
def onenormest(
    A: MatrixLike, t: int = 2, itmax: int = 5, compute_v: bool = False, compute_w: bool = False
) -> np.floating | tuple[np.floating | Buffer, ...]:
    """Return the 1-norm of a square sparse array, or scipy's lower bound on that of any other matrix.

    Parameters
    ----------
    A : sparse array, ndarray or LinearOperator
    t, itmax : int
        The columns and the most iterations of scipy's estimate. A sparse array's exact norm costs less than that.
    compute_v, compute_w : bool
        Whether to return also the unit vector ``v`` that attains the result, and ``w = A @ v``.

    Returns
    -------
    float or tuple

    Examples
    --------
    >>> import spx
    >>> print(spx.linalg.onenormest(spx.csr_array([[1.0, -2], [0, 3]])))
    5.0
    """
    sparse = as_sparse(A)
    if sparse is None or sparse.shape != (sparse.shape[0],) * 2:
        return _scipys_onenormest(A, t, itmax, compute_v, compute_w)
    sums = norms.norm(sparse, 1, 0).astype(float)
    v = np.zeros_like(sums)
    v[sums.argmax() if len(v) else slice(0)] = 1
    extras = ([v] if compute_v else []) + ([sparse @ v] if compute_w else [])
    largest = sums.max() if len(v) else sums.sum()
    return (largest, *extras) if extras else largest
