"""Singular triplets, from the eigenvectors of the smaller of A'A and AA'."""

import math
import numbers
from typing import Literal, TypeAlias

import numpy as np
import scipy.linalg
import scipy.sparse.linalg
from numpy.typing import ArrayLike
from scipy.sparse.linalg import ArpackNoConvergence

from ..._kernels import Buffer, to_host
from ..._kernels.groups.solvers import solvers
from ..._ops.core.dispatch import overridable
from .._borrowed import guarded
from .._products import MatrixLike, Operator, as_array, as_operator, blas_held
from .._vectors import RandomVectors, copied, new_basis, unit_scale, working_dtype
from .eigsh import Seed
from .pencil import Composition, Pencil
from .results import find
from .search import Request

Triplets: TypeAlias = tuple[Buffer | None, Buffer, Buffer | None]

_MOST_OVERLAP = 1.5  # of a unit row with all, itself included. That bounds the Gram matrix's condition by 3.

_scipys_svds = guarded(scipy.sparse.linalg.svds, by_products=True)


def _request(A: Operator, k: int, ncv: int | None, tol: float, which: str, maxiter: int | None) -> Request:
    """The errors are worded as scipy's are, which programs match."""
    if A.dtype.kind not in "biufc":
        raise ValueError("`A` must be of numeric data type.")
    if not (size := min(A.shape)):
        raise ValueError("`A` must not be empty.")
    if int(k) != k or not 0 < k < size:
        raise ValueError("`k` must be an integer satisfying `0 < k < min(A.shape)`.")
    if ncv is not None and (int(ncv) != ncv or not k < ncv < size):
        raise ValueError("`ncv` must be an integer satisfying `k < ncv < min(A.shape)`.")
    if tol < 0 or not math.isfinite(tol):
        raise ValueError("`tol` must be a non-negative floating point value.")
    if (end := {"LM": "LA", "SM": "SA"}.get(str(which).upper())) is None:
        raise ValueError("`which` must be in {'LM', 'SM'}.")
    if maxiter is not None and (int(maxiter) != maxiter or maxiter <= 0):
        raise ValueError("`maxiter` must be a positive integer.")
    return Request(int(k), end, float(tol) ** 2, ncv and int(ncv), maxiter and int(maxiter))


def _first_vector(A: Operator, v0: ArrayLike | None, rng: Seed) -> Buffer | None:
    size, dtype = min(A.shape), working_dtype(A.dtype)
    if v0 is not None:
        if (guess := as_array(v0, A)).dtype.kind not in "fc":
            raise ValueError("`v0` must be of floating or complex floating data type.")
        if guess.shape != (size,):
            raise ValueError(f"`v0` must have shape {(size,)}.")
        return copied(guess, dtype)
    if rng is None:
        return None
    if not isinstance(rng, numbers.Integral | np.random.RandomState):
        rng = np.random.default_rng(rng)
    generator = np.random.RandomState(int(rng)) if isinstance(rng, numbers.Integral) else rng
    return np.asarray(generator.standard_normal(size), dtype, like=A.like)


def _orthogonalise_images(images: Buffer) -> tuple[Buffer, Buffer]:
    """The SVD of images.T: its left vectors overwrite the rows. Returns its values, ascending, and right vectors.

    The rows are nearly orthogonal already, so a Cholesky factor of their Gram matrix is as good as a QR
    factorisation, and far quicker. That fails for rows that are mere rounding, as beyond the rank.
    """
    kernels = solvers(images)
    gram = kernels.inner(images, images)
    lengths = np.sqrt(gram.diagonal().real)
    independent = lengths.all() and abs(gram / lengths / lengths[:, None]).sum(axis=0).max() < _MOST_OVERLAP
    R = np.linalg.cholesky(gram).conj().T if independent else to_host(images).T
    left, values, right = np.linalg.svd(R, full_matrices=False)
    signs = np.sign(right[range(len(right)), abs(right).argmax(axis=1)])  # the search's own are kept
    left, right = (left * signs)[:, ::-1], (right.conj() * signs[:, None])[::-1]
    if independent:
        kernels.mix(images, scipy.linalg.solve_triangular(R, left).T, images)
    else:
        images[...] = np.asarray(left.T, like=images)
    return values[::-1], right


def singular_triplets(A: Operator, request: Request) -> tuple[Buffer, Buffer, Buffer]:
    """The values in ascending order, and the rows u and v for which A v = value u."""
    if wide := A.shape[0] < A.shape[1]:
        A, AH = A.adjoint(), A
    else:
        AH = A.adjoint()
    like = A.like[:0].astype(working_dtype(A.dtype)) if request.guess is None else request.guess[:0]
    scale = unit_scale(A.product(RandomVectors(A.shape[1], like).draw()))
    pencil = Pencil(Composition(AH, A, scale), like)
    pencil.space.noise = (10 * pencil.space.eps) ** 2  # A's own, squared
    squares, V, failure = find(pencil, request)
    if failure:
        raise ArpackNoConvergence(failure, squares / scale, V.T)
    U = new_basis(len(V), A.shape[0], like)
    with blas_held(A):
        A.apply_to_rows(U, V)
        U *= scale
        values, rotation = _orthogonalise_images(U)
    solvers(V).mix(V, rotation, V)
    values = np.asarray(values / scale, like.real.dtype, like=like)
    return (values, V, U) if wide else (values, U, V)


@overridable
def svds(
    A: MatrixLike,
    k: int = 6,
    ncv: int | None = None,
    tol: float = 0,
    which: str = "LM",
    v0: ArrayLike | None = None,
    maxiter: int | None = None,
    return_singular_vectors: bool | Literal["u", "vh"] = True,
    solver: str = "arpack",
    rng: Seed = None,
    options: dict[str, object] | None = None,
    *,
    random_state: Seed = None,
) -> Buffer | Triplets:
    """Find the `k` largest or smallest singular values of a matrix, and their vectors.

    Parameters
    ----------
    A : sparse array, ndarray or LinearOperator of shape (m, n)
    k : int, default 6
        Less than ``min(m, n)``.
    ncv, maxiter : int, optional
        As in `eigsh`.
    tol : float
        The relative accuracy of the values. 0 means the limit of rounding.
    which : {"LM", "SM"}
        The largest or the smallest.
    v0 : array of shape (min(m, n),), optional
        The first vector.
    return_singular_vectors : {True, False, "u", "vh"}
        With "u" or "vh" the other is None.
    solver : {"arpack", "lobpcg", "propack"}
        The first is spx's Lanczos method, as in `eigsh`. The others are scipy's.
    rng, random_state : int or numpy.random.Generator, optional
        Two names for what draws the first vector. By default it is the same on every call.
    options : dict, optional
        Unused, as in scipy.

    Returns
    -------
    u : ndarray of shape (m, k)
    s : ndarray of shape (k,)
        In ascending order. With ``return_singular_vectors=False`` this is the whole result.
    vh : ndarray of shape (k, n)

    Examples
    --------
    >>> import spx
    >>> A = spx.csr_array([[3.0, 0, 0], [0, 0, -4], [0, 1, 0], [0, 0, 3]])
    >>> spx.linalg.svds(A, 2, return_singular_vectors=False)
    array([3., 5.])
    """
    if rng is not None and random_state is not None:
        raise TypeError("svds() got multiple values for argument now known as `rng`")
    seed, vectors = random_state if rng is None else rng, return_singular_vectors
    if str(solver).lower() != "arpack":
        named = {"rng": rng or 0} if random_state is None else {"random_state": random_state}
        return _scipys_svds(A, k, ncv, tol, which, v0, maxiter, vectors, solver, options=options, **named)
    matrix = as_operator(A)
    request = _request(matrix, k, ncv, tol, which, maxiter)
    if vectors not in (True, False, "u", "vh"):
        raise ValueError("`return_singular_vectors` must be in {True, False, 'u', 'vh'}.")
    request.guess, request.guess_is_random = _first_vector(matrix, v0, seed), v0 is None
    values, U, V = singular_triplets(matrix, request)
    if not vectors:
        return values
    return None if vectors == "vh" else U.copy().T, values, None if vectors == "u" else np.conjugate(V)
