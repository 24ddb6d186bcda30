"""Eigenpairs of any square matrix: scipy's ARPACK, kept from its known faults."""

from collections.abc import Callable

import numpy as np
import scipy.sparse.linalg
from numpy.typing import ArrayLike
from scipy.sparse.linalg import LinearOperator, aslinearoperator

from ..._arrays.mixins.devices import require_host
from ..._kernels import Buffer
from ..._ops.core.dispatch import overridable
from .._borrowed import guarded
from .._products import MatrixLike, as_operator, as_sparse, blas_held
from .._vectors import RandomVectors, contiguous, working_dtype
from .eigsh import Seed, eigsh
from .pencil import inverse_of
from .selection import best_first

_FOR_REAL_SPECTRA = {"LM": "LM", "SM": "SM", "LR": "LA", "SR": "SA"}

_scipys_eigs = guarded(scipy.sparse.linalg.eigs, inexact=True)


def _is_hermitian(A: MatrixLike) -> bool:
    if isinstance(A, np.ndarray):
        return np.array_equal(A, A.conj().T)
    return (sparse := as_sparse(A)) is not None and not (sparse != sparse.conj().T).nnz


def _sparing(first: Buffer, product: Callable[[Buffer], Buffer]) -> LinearOperator:
    """An operator that leaves ARPACK's first vector as it is.

    ARPACK multiplies that vector before it starts, which wipes out its parts along any null vectors. It is known by
    its length: every later vector has length 1.
    """
    is_first = [True]

    def matvec(x: Buffer) -> Buffer:
        spared, is_first[0] = is_first[0] and np.array_equal(x, first), False
        return x if spared else product(x)

    return LinearOperator((len(first), len(first)), matvec, dtype=first.dtype)


def _as_arpacks(
    values: Buffer, vectors: Buffer, sigma: float | None, which: str, with_vectors: bool
) -> Buffer | tuple[Buffer, Buffer]:
    """Real eigenpairs as complex ones, in ARPACK's usual order."""
    dtype = np.promote_types(vectors.dtype, np.complex64)
    with np.errstate(divide="ignore"):
        order = best_first(values if sigma is None else 1 / (values - sigma), which)
    if with_vectors:
        return values[order].astype(dtype), vectors[:, order].astype(dtype)
    return values[order[::-1]].astype(dtype)


@overridable
def eigs(
    A: MatrixLike,
    k: int = 6,
    M: MatrixLike | None = None,
    sigma: complex | None = None,
    which: str = "LM",
    v0: ArrayLike | None = None,
    ncv: int | None = None,
    maxiter: int | None = None,
    tol: float = 0,
    return_eigenvectors: bool = True,
    Minv: MatrixLike | None = None,
    OPinv: MatrixLike | None = None,
    OPpart: str | None = None,
    rng: Seed = None,
) -> Buffer | tuple[Buffer, Buffer]:
    """Find `k` solutions of ``A @ v = w * M @ v`` for any square `A`, as `scipy.sparse.linalg.eigs` does.

    An array `A` that is exactly Hermitian goes to `eigsh` if there is no `M`. Other problems go to scipy's ARPACK,
    which may miss a copy of a repeated eigenvalue.

    Parameters
    ----------
    A, k, M, sigma, v0, ncv, maxiter, tol, return_eigenvectors, Minv, OPinv, rng
        As in `eigsh`, but `k` is less than ``n - 1``, and `sigma` may be complex.
    which : {"LM", "SM", "LR", "SR", "LI", "SI"}
        The largest or smallest in magnitude, in real part or in imaginary part.
    OPpart : {"r", "i"}, optional
        For a real `A` and a complex `sigma`, which part of the inverse to work on.

    Returns
    -------
    w : complex ndarray of shape (k,)
    v : complex ndarray of shape (n, k)
        If `return_eigenvectors`.

    Examples
    --------
    >>> import numpy as np, spx
    >>> A = spx.diags_array([np.arange(50.0), np.ones(49)], offsets=[0, 1])
    >>> spx.linalg.eigs(A, 1, return_eigenvectors=False).round(6)
    array([49.+0.j])
    """
    require_host(A, "eigs")
    n, sparse = A.shape[0], as_sparse(A)
    options = dict(v0=v0, ncv=ncv, maxiter=maxiter, tol=tol, return_eigenvectors=return_eigenvectors, rng=rng)
    if (
        tuple(A.shape) != (n, n) or not 0 < k < n - 1 or (M is not None and M.shape != A.shape)
    ):  # errors, and dense problems
        return _scipys_eigs(A, k, M, sigma, which, Minv=Minv, OPinv=OPinv, OPpart=OPpart, **options)
    plain = M is Minv is OPinv is OPpart is None and which in _FOR_REAL_SPECTRA and not np.imag(sigma or 0)
    if plain and _is_hermitian(A):
        shift, end = None if sigma is None else sigma.real, _FOR_REAL_SPECTRA[which]
        values, vectors = eigsh(A, k, None, shift, end, v0, ncv, maxiter, tol, rng=rng)
        return _as_arpacks(values, vectors, shift, end, return_eigenvectors)

    matrix = as_operator(A)
    dtype = working_dtype(matrix.dtype)
    if v0 is None:
        drawn = RandomVectors(n, np.empty(0)).draw() if rng is None else np.random.default_rng(rng).uniform(-1, 1, n)
        options["v0"] = v0 = drawn.astype(dtype)
    if sparse is not None and sigma is not None and OPinv is None:  # SuperLU could crash on a singular matrix
        OPinv = inverse_of(A, M, sigma, np.result_type(dtype, 1j if np.imag(sigma) else 1.0), tol)
    elif sigma is None and Minv is None and as_sparse(M) is not None:
        Minv = inverse_of(M, None, 0, dtype, tol)
    elif sigma is None and M is None:
        options["v0"] = first = 2 * np.array(v0, dtype).reshape(-1)
        product = aslinearoperator(A).matvec if sparse is None else lambda x: matrix.product(contiguous(x, dtype))
        A = _sparing(first, product)
    with blas_held(matrix):
        return _scipys_eigs(A, k, M, sigma, which, Minv=Minv, OPinv=OPinv, OPpart=OPpart, **options)
