"""Eigenpairs of Hermitian matrices."""

import operator
import warnings
from typing import TypeAlias

import numpy as np
import scipy.sparse.linalg
from numpy.typing import ArrayLike
from scipy.sparse.linalg import ArpackNoConvergence

from ..._kernels import Buffer
from ..._ops.core.dispatch import overridable
from .._borrowed import guarded
from .._products import MatrixLike, Operator, as_array, as_operator
from .._vectors import copied, working_dtype
from .pencil import Pencil
from .results import find
from .search import Request
from .selection import WHICH

Seed: TypeAlias = int | np.random.Generator | np.random.RandomState | np.random.SeedSequence | None

_scipys_eigsh = guarded(scipy.sparse.linalg.eigsh)


def _check_matrices(A: MatrixLike, M: MatrixLike | None) -> None:
    if len(A.shape) > 2:
        raise ValueError(f"{len(A.shape)}-dimensional `A` is unsupported, expected 2-D.")
    if len(A.shape) != 2 or A.shape[0] != A.shape[1]:
        raise ValueError(f"expected square matrix (shape={A.shape})")
    if M is not None and M.shape != A.shape:
        raise ValueError(f"wrong M dimensions {M.shape}, should be {A.shape}")
    if M is not None and np.dtype(M.dtype).char.lower() != np.dtype(A.dtype).char.lower():
        warnings.warn("M does not have the same type precision as A. This may slow convergence", stacklevel=4)


def _check_mode(has_M: bool, has_sigma: bool, has_Minv: bool, has_OPinv: bool, mode: str) -> None:
    if has_OPinv and not has_sigma:
        raise ValueError("OPinv should not be specified with sigma = None.")
    if has_Minv and (has_sigma or not has_M):
        raise ValueError("Minv should not be specified with sigma, or without M.")
    if has_sigma and mode not in ("normal", "buckling", "cayley"):
        raise ValueError(f"unrecognized mode '{mode}'")


def _request(n: int, k: int, which: str, tol: float, ncv: int | None, maxiter: int | None) -> Request:
    if k <= 0:
        raise ValueError("k must be greater than 0.")
    if which not in WHICH:
        raise ValueError(f"which must be one of {' '.join(WHICH)}")
    if maxiter is not None and maxiter <= 0:
        raise ValueError(f"maxiter must be positive, maxiter={maxiter}")
    if ncv is not None and ncv <= k:
        raise ValueError(f"ncv must be k<ncv<=n, ncv={ncv}")
    return Request(
        operator.index(k), which, max(float(tol), 0), ncv and min(operator.index(ncv), n), maxiter and int(maxiter)
    )


def _start(request: Request, A: Operator, M: MatrixLike | None, v0: ArrayLike | None, rng: Seed) -> Buffer:
    """Set the first vector, if the caller has a say in it. Returns an array of the dtype and device to work in."""
    n, dtype = A.shape[0], working_dtype(A.dtype)
    dtype = np.promote_types(dtype, np.complex64) if M is not None and np.dtype(M.dtype).kind == "c" else dtype
    if v0 is not None:
        request.guess, request.guess_is_random = copied(as_array(v0, A), dtype), False
        if len(request.guess) != n:
            raise ValueError(f"v0 must have {n} elements, not {len(request.guess)}")
    elif rng is not None:
        request.guess = np.asarray(np.random.default_rng(rng).uniform(-1, 1, n), dtype, like=A.like)
    return (A.like if request.guess is None else request.guess)[:0].astype(dtype)


def _scipys_order(values: Buffer, which: str, is_complex: bool, shifted: bool, with_vectors: bool) -> Buffer:
    """The order in which scipy gives values that are listed from the most wanted."""
    if not is_complex and (with_vectors or shifted or which == "BE"):
        return np.argsort(values, kind="stable")
    return np.arange(len(values))[:: 1 if with_vectors else -1]


@overridable
def eigsh(
    A: MatrixLike,
    k: int = 6,
    M: MatrixLike | None = None,
    sigma: float | None = None,
    which: str = "LM",
    v0: ArrayLike | None = None,
    ncv: int | None = None,
    maxiter: int | None = None,
    tol: float = 0,
    return_eigenvectors: bool = True,
    Minv: MatrixLike | None = None,
    OPinv: MatrixLike | None = None,
    mode: str = "normal",
    rng: Seed = None,
) -> Buffer | tuple[Buffer, Buffer]:
    """Find `k` solutions of ``A @ v = w * M @ v`` for a Hermitian `A`, by Lanczos's method.

    A repeated eigenvalue is returned as often as it occurs, with orthonormal vectors.

    Parameters
    ----------
    A : sparse array, ndarray or LinearOperator of shape (n, n)
    k : int, default 6
        Less than `n`.
    M : sparse array, ndarray or LinearOperator, optional
        Positive definite, or with `sigma` semidefinite. The identity by default.
    sigma : float, optional
        Work on the inverse of ``A - sigma * M``, so that "LM" means the eigenvalues nearest to `sigma`.
    which : {"LM", "SM", "LA", "SA", "BE"}
        The largest or smallest in magnitude, the largest or smallest algebraically, or half from each end.
    v0 : array of shape (n,), optional
        The first vector.
    ncv : int, optional
        The size of ARPACK's basis, more than `k`. The basis here holds at most twice as many vectors.
    maxiter : int, optional
        Allows about ``maxiter * (ncv - k)`` products, as so many restarts of ARPACK would; ``10 * n`` by default.
    tol : float
        The residual allowed, relative to each eigenvalue. 0 means the limit of rounding.
    return_eigenvectors : bool, default True
    Minv, OPinv : LinearOperator, optional
        The inverse of `M`, or with `sigma` that of ``A - sigma * M``. By default the matrix is factorised.
    mode : {"normal", "buckling", "cayley"}
        With `sigma`, `which` applies to ``1 / (w - sigma)``, ``w / (w - sigma)`` or ``(w + sigma) / (w - sigma)``.
    rng : int or numpy.random.Generator, optional
        Draws the first vector. By default it is the same on every call.

    Returns
    -------
    w : ndarray of shape (k,)
        In scipy's order, which for a real `A` and with vectors is ascending.
    v : ndarray of shape (n, k)
        If `return_eigenvectors`.

    Raises
    ------
    ArpackNoConvergence
        If `maxiter` does not suffice. It holds the pairs that did converge.

    Examples
    --------
    >>> import numpy as np, spx
    >>> A = spx.diags_array(np.arange(100.0) // 2)
    >>> spx.linalg.eigsh(A, 3, return_eigenvectors=False)
    array([48., 49., 49.])
    """
    n, is_complex = A.shape[0], np.dtype(A.dtype).kind == "c"
    if k >= n - (is_complex and isinstance(A, np.ndarray)) or np.imag(sigma or 0):  # dense, or no longer Hermitian
        return _scipys_eigsh(A, k, M, sigma, which, v0, ncv, maxiter, tol, return_eigenvectors, Minv, OPinv, mode, rng)
    _check_matrices(A, M)
    _check_mode(M is not None, sigma is not None, Minv is not None, OPinv is not None, mode)
    request = _request(n, k, {"LR": "LA", "SR": "SA"}.get(which, which) if is_complex else which, tol, ncv, maxiter)
    like = _start(request, matrix := as_operator(A), M, v0, rng)
    sigma, numbering = None if sigma is None else float(np.real(sigma)), None
    if sigma is None and M is None and matrix.renumbered:
        A, numbering = matrix.renumbered
        request.guess = None if request.guess is None else request.guess[numbering]
    pencil = Pencil(A, like, M, sigma, mode, Minv if sigma is None else OPinv, tol)
    values, rows, failure = find(pencil, request, check=OPinv is None)  # beside OPinv, A need only have a shape

    order = _scipys_order(values, which, is_complex, sigma is not None, return_eigenvectors)
    values, vectors = np.asarray(values[order], like.real.dtype, like=like), rows[np.asarray(order, like=like)].T
    vectors = vectors.copy() if numbering is None else vectors[np.argsort(numbering)].copy()
    if failure:
        raise ArpackNoConvergence(failure, values, vectors)
    return (values, vectors) if return_eigenvectors else values
