"""The direct solvers of `scipy.sparse.linalg`, with its signatures, warnings and result types."""

import functools
import warnings
from collections.abc import Callable

import numpy as np
import scipy.sparse.linalg
from scipy.sparse import issparse
from scipy.sparse.linalg import MatrixRankWarning

from ..._api.construct import hstack
from ..._arrays.base import Layout, own
from ..._arrays.csr_csc import csc_array
from ..._arrays.mixins.devices import require_host
from ..._arrays.scipy_internals import convert_pydata_sparse_to_scipy, is_pydata_spmatrix
from ..._ops.core.dispatch import overridable
from ..._ops.core.warn import warn_inefficient
from ..._ops.matmul.axes import system_axes
from ..._ops.structure.shape import fold
from .._borrowed import guarded
from . import _tuning
from ._choice import Factors, special_inverse
from ._superlu import LU, SINGULAR, Options, lu_inverse, superlu
from ._systems import Inverse, MatrixLike, System, floating, system_of

use_solver = guarded(scipy.sparse.linalg.use_solver)

_COLUMN_ORDERS = None, "NATURAL", "MMD_ATA", "MMD_AT_PLUS_A", "COLAMD"


def _compressed(A: MatrixLike, formats: tuple[str, ...], complaint: str) -> MatrixLike:
    if not issparse(A):
        A = convert_pydata_sparse_to_scipy(A, formats[0], accept_fv=0)
    if issparse(A) and A.format in formats:
        if isinstance(A, Layout):
            A._tidy()  # as scipy leaves it
        return A
    A = csc_array(A)
    warn_inefficient(complaint)
    return A


def _columns_of(A: MatrixLike, name: str) -> System:
    return system_of(_compressed(A, ("csc",), f"{name} converted its input to CSC format"), name)


@functools.cache
def _solution_dtype(given: np.dtype, side: np.dtype) -> np.dtype:
    """scipy's, but where both are exact: it would solve small integers in single precision."""
    if given.kind in "biu" and side.kind in "biu":
        return np.dtype(np.float64)
    if side.kind not in "biufc":
        raise ValueError(f"the right side must hold numbers, not {side}")
    return floating(np.result_type(given, side, np.float32))


def _inverse(system: System, dtype: np.dtype, permc_spec: str | None) -> Inverse:
    special = special_inverse(system, False) if permc_spec in _COLUMN_ORDERS else None
    return special or lu_inverse(system, dtype, {"ColPerm": permc_spec})


def _solve_dense(system: System, b: np.ndarray, dtype: np.dtype, permc_spec: str | None) -> np.ndarray:
    if b.ndim > 2:
        raise ValueError(f"the right side must be a vector or a matrix, but has shape {b.shape}")
    B = b[:, None] if b.ndim == 1 else b
    try:
        X = _inverse(system, dtype, permc_spec)(B, False).astype(dtype, copy=False)
    except RuntimeError as error:
        if str(error) != SINGULAR:
            raise
        warnings.warn("Matrix is exactly singular", MatrixRankWarning, stacklevel=4)
        X = np.full(B.shape, np.nan, dtype)
    return X.ravel() if B.shape[1] == 1 else X


def _solve_sparse(A: MatrixLike, system: System, b: MatrixLike, dtype: np.dtype) -> MatrixLike:
    """Solve for a few columns at a time. The result is of A's class."""
    if A.format != "csc":
        warn_inefficient("splu converted its input to CSC format")
    inverse = _inverse(system, dtype, None)
    if b.format != "csc":
        warn_inefficient("spsolve is more efficient when sparse b is in the CSC matrix format")
    b, step = csc_array(b), max(_tuning.SPARSE_SIDE_CELLS // max(b.shape[0], 1), 1)
    blocks = [
        csc_array(inverse(b[:, first : first + step].toarray(), False).astype(dtype, copy=False))
        for first in range(0, max(b.shape[1], 1), step)
    ]
    return type(own(A))(hstack(blocks, format="csc"))


def _solve_batch(A: MatrixLike, b: np.ndarray, permc_spec: str | None) -> np.ndarray:
    require_host(A, "spsolve")
    row_axes, column_axes, width = system_axes(A.shape, b.shape)
    M = fold(A, row_axes, column_axes)
    block_diagonal = csc_array((M.data, (M.rows, M.cols)), shape=(M.m, M.n))
    return spsolve(block_diagonal, b.reshape(M.m, width), permc_spec).reshape(b.shape)


def _operand(A: MatrixLike) -> MatrixLike:
    A = _compressed(A, ("csc", "csr"), "spsolve requires A be CSC or CSR matrix format")
    if (shape := A.shape)[:1] != shape[1:]:
        raise ValueError(f"matrix must be square (has shape {shape})")
    return A


@overridable
def spsolve(A: MatrixLike, b: MatrixLike, permc_spec: str | None = None, use_umfpack: bool = True) -> MatrixLike:
    """Solve ``A @ x = b``, or a batch of such systems.

    The method is a sweep if `A` is triangular, Cholesky if it is Hermitian and turns out definite, and otherwise
    SuperLU. An exactly singular matrix gives NaN, with a `MatrixRankWarning`.

    Parameters
    ----------
    A : sparse array of shape (n, n), or bcoo_array of shape (..., n, n)
        CSR or CSC; another of scipy's formats is converted, with a warning.
    b : array of shape (..., n) or (..., n, k)
        It may be sparse unless `A` is a `bcoo_array`.
    permc_spec : {"COLAMD", "MMD_AT_PLUS_A", "MMD_ATA", "NATURAL"}, optional
        The order of the columns, if SuperLU is used.
    use_umfpack : bool
        Accepted for scipy's sake. UMFPACK is never used.

    Returns
    -------
    ndarray or sparse array
        Sparse if `b` is sparse and has several columns. A single column comes back as a vector.

    Examples
    --------
    >>> import spx
    >>> spx.linalg.spsolve(spx.csr_array([[2.0, 1], [0, 4]]), [4, 8])
    array([1., 2.])
    """
    if getattr(A, "format", None) == "bcoo":
        return _solve_batch(A, np.asarray(b), permc_spec)
    if type(b) is not np.ndarray and is_pydata_spmatrix(b):
        x = spsolve(A, b.to_scipy_sparse().tocsc(), permc_spec)
        return type(b).from_scipy_sparse(x) if issparse(x) else x
    A = _operand(A)
    b = own(b) if issparse(b) else np.asarray(b)
    if b.shape[:1] != A.shape[:1]:
        raise ValueError(f"matrix - rhs dimension mismatch ({A.shape} - {b.shape[0] if b.ndim else 'a scalar'})")
    dtype, system = _solution_dtype(A.data.dtype, b.dtype), system_of(A, "spsolve")
    if type(b) is np.ndarray:
        return _solve_dense(system, b, dtype, permc_spec)
    require_host(b, "spsolve")
    if b.shape[1:] in ((), (1,)):
        return _solve_dense(system, b.toarray(), dtype, permc_spec)
    return _solve_sparse(A, system, b, dtype)


@overridable
def inv(A: MatrixLike) -> MatrixLike:
    """Return the inverse of a square sparse array, which is often far denser.

    Parameters
    ----------
    A : sparse array of shape (n, n)

    Returns
    -------
    sparse array of shape (n, n)

    Raises
    ------
    RuntimeError
        If `A` is exactly singular.

    Examples
    --------
    >>> import spx
    >>> spx.linalg.inv(spx.csc_array([[1.0, 0], [1, 2]])).toarray()
    array([[ 1. ,  0. ],
           [-0.5,  0.5]])
    """
    if is_pydata_spmatrix(A):
        return type(A).from_scipy_sparse(inv(A.to_scipy_sparse().tocsc()))
    if not issparse(A):
        raise TypeError("Input must be a sparse arrays")
    format, A = A.format, _operand(A)
    system = system_of(A, "inv")
    identity = scipy.sparse.eye_array(A.shape[0], format="csc" if format == "csc" else "csr")
    return _solve_sparse(A, system, identity, system.dtype)


def _lu(A: MatrixLike, incomplete: bool, options: Options, more: Options | None) -> LU:
    system, options = _columns_of(A, "spilu" if incomplete else "splu"), {**options, **(more or {})}
    if options["ColPerm"] == "NATURAL":
        options["SymmetricMode"] = True  # or SuperLU would still reorder the columns by their elimination tree
    convert = type(A).from_scipy_sparse if is_pydata_spmatrix(A) else None
    return LU(superlu(system, system.dtype, options, incomplete), system.dtype, convert)


@overridable
def splu(
    A: MatrixLike,
    permc_spec: str | None = None,
    diag_pivot_thresh: float | None = None,
    relax: int | None = None,
    panel_size: int | None = None,
    options: Options | None = None,
) -> LU:
    """Compute the LU factorisation of a square matrix with SuperLU.

    Parameters
    ----------
    A : sparse array of shape (n, n)
        CSC; another format is converted, with a warning.
    permc_spec, diag_pivot_thresh, relax, panel_size, options
        As for `scipy.sparse.linalg.splu`.

    Returns
    -------
    scipy.sparse.linalg.SuperLU

    Raises
    ------
    RuntimeError
        If `A` is exactly singular.

    Examples
    --------
    >>> import numpy as np, spx
    >>> spx.linalg.splu(spx.csc_array([[0.0, 2], [4, 0]])).solve(np.array([2j, 8]))
    array([2.+0.j, 0.+1.j])
    """
    chosen = {"DiagPivotThresh": diag_pivot_thresh, "ColPerm": permc_spec, "PanelSize": panel_size, "Relax": relax}
    return _lu(A, False, chosen, options)


@overridable
def spilu(
    A: MatrixLike,
    drop_tol: float | None = None,
    fill_factor: float | None = None,
    drop_rule: str | None = None,
    permc_spec: str | None = None,
    diag_pivot_thresh: float | None = None,
    relax: int | None = None,
    panel_size: int | None = None,
    options: Options | None = None,
) -> LU:
    """Compute an incomplete LU factorisation with SuperLU, which drops small entries.

    Parameters
    ----------
    A : sparse array of shape (n, n)
        CSC; another format is converted, with a warning.
    drop_tol, fill_factor, drop_rule, permc_spec, diag_pivot_thresh, relax, panel_size, options
        As for `scipy.sparse.linalg.spilu`. A `fill_factor` below 1 counts as 1.

    Returns
    -------
    scipy.sparse.linalg.SuperLU

    Examples
    --------
    >>> import numpy as np, spx
    >>> spx.linalg.spilu(spx.csc_array([[2.0, 0], [1, 4]])).solve(np.array([2.0, 9]))
    array([1., 2.])
    """
    chosen = {"DiagPivotThresh": diag_pivot_thresh, "ColPerm": permc_spec, "PanelSize": panel_size, "Relax": relax}
    dropping = {"ILU_DropRule": drop_rule, "ILU_DropTol": drop_tol, "ILU_FillFactor": fill_factor}
    return _lu(A, True, dropping | chosen, options)


@overridable
def factorized(A: MatrixLike) -> Callable[..., np.ndarray]:
    """Return a function that solves ``A @ x = b``, having factorised `A` once by the method that `spsolve` chooses.

    Parameters
    ----------
    A : sparse array of shape (n, n)
        CSC; another format is converted, with a warning.

    Returns
    -------
    callable
        It takes `b` of shape (n,) or (n, k).

    Raises
    ------
    RuntimeError
        If `A` is exactly singular.

    Examples
    --------
    >>> import numpy as np, spx
    >>> spx.linalg.factorized(spx.csc_array([[2.0, 0], [1, 4]]))(np.array([2.0, 9]))
    array([1., 2.])
    """
    system = _columns_of(A, "splu")
    if inverse := special_inverse(system, True):
        return Factors(system, inverse).solve
    return LU(superlu(system, system.dtype, {}), system.dtype, None).solve
