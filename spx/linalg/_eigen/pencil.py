"""A x = lambda M x as the eigenproblem of one operator, in the modes that scipy has from ARPACK."""

import functools
import math
from collections.abc import Callable

import numpy as np
from scipy.linalg import lu_factor, lu_solve
from scipy.sparse.linalg import LinearOperator

from ..._api.creation import eye_array
from ..._arrays.mixins.devices import require_host
from ..._kernels import Buffer
from .._direct import factorize
from .._krylov.gmres import gmres
from .._products import MatrixLike, Operator, as_operator, as_sparse
from .._vectors import epsilon, new_vector, norm
from .lanczos import Space

_PRODUCT_NOISE = 0.1  # epsilons. A solve has none: its errors lie along the dominant eigenvectors.


class Composition(Operator):
    """outer @ inner, or outer @ (scale * inner)."""

    def __init__(self, outer: Operator, inner: Operator, scale: float = 1) -> None:
        self.shape, self.dtype, self.like = (outer.shape[0], inner.shape[1]), inner.dtype, inner.like
        self.entries = None if outer.entries is None or inner.entries is None else outer.entries + inner.entries
        self._outer, self._inner, self._scale = outer, inner, scale
        self._between: Buffer | None = None

    def _first(self, x: Buffer) -> Buffer:
        if self._between is None:
            self._between = new_vector(self._inner.shape[0], x)
        self._inner.combine(self._between, self._scale, x)
        return self._between

    def product(self, x: Buffer) -> Buffer:
        return self._outer.product(self._first(x))

    def combine(
        self,
        out: Buffer,
        a: complex,
        x: Buffer,
        b: complex = 0,
        y: Buffer | None = None,
        c: complex = 0,
        z: Buffer | None = None,
        against: Buffer | None = None,
    ) -> complex:
        return self._outer.combine(out, a, self._first(x), b, y, c, z, against)

    def adjoint(self) -> Operator:
        return Composition(self._inner.adjoint(), self._outer.adjoint(), self._scale)


def _shifted(A: Operator, M: Operator | None, shift: complex, dtype: np.dtype) -> Operator:
    """A - shift M, by products."""
    return as_operator(
        LinearOperator(A.shape, lambda x: A.product(x) - shift * (M.product(x) if M else x), dtype=dtype)
    )


def _solve_iteratively(K: Operator, tol: float, b: Buffer) -> Buffer:
    """Its error passes into the eigenvectors, so it aims well below what it will accept, which is scipy's bound."""
    rounding = math.sqrt(len(b)) * epsilon(b.dtype)
    result = gmres(K, b, rtol=max(tol, 50 * rounding))
    if result.info and not result.residual_norm <= max(tol, 1000 * rounding) * norm(b):
        raise ValueError("gmres did not converge on the matrix to be inverted: pass its inverse as OPinv or Minv")
    return result.x


def _entries(A: MatrixLike, dtype: np.dtype) -> MatrixLike | None:
    """A sparse or dense matrix in the given dtype; None for an operator."""
    if (sparse := as_sparse(A)) is not None:
        require_host(sparse, "a factorisation")
        return sparse.astype(dtype, copy=False)
    return np.asarray(A, dtype) if isinstance(A, np.ndarray) else None


def inverse_of(A: MatrixLike, M: MatrixLike | None, shift: complex, dtype: np.dtype, tol: float) -> LinearOperator:
    """inv(A - shift M), by a factorisation in double precision if the entries are at hand."""
    wide = np.promote_types(dtype, float)
    K = _entries(A, wide)
    if shift and K is not None:
        mass = eye_array(A.shape[0], format="csr") if M is None else _entries(M, wide)
        K = None if mass is None else K - mass * (shift if wide.kind == "c" else shift.real)
    solve: Callable[[Buffer], Buffer]
    if K is None:
        shifted = _shifted(as_operator(A), None if M is None else as_operator(M), shift, dtype)
        solve = functools.partial(_solve_iteratively, shifted, tol)
    elif isinstance(K, np.ndarray):
        solve = functools.partial(lu_solve, lu_factor(np.asarray(K)), check_finite=False)
    else:
        solve = factorize(K).solve
    return LinearOperator(A.shape, lambda b: solve(b.astype(dtype, copy=False)), dtype=dtype)


class Pencil:
    """The `space` in which to search, and the way back from its eigenvalues."""

    def __init__(
        self,
        A: MatrixLike | Operator,
        like: Buffer,
        M: MatrixLike | None = None,
        sigma: float | None = None,
        mode: str = "normal",
        inverse: MatrixLike | None = None,
        tol: float = 0,
    ) -> None:
        """`inverse` is that of A - sigma M, or with no sigma that of M."""
        self.A, self.M = as_operator(A), None if M is None else as_operator(M)
        self.sigma, self._mode, dtype = sigma, mode, like.dtype
        if sigma is None:
            if M is None:
                self.space = Space(self.A, like, _PRODUCT_NOISE * epsilon(dtype))
                return
            solve = as_operator(inverse_of(M, None, 0, dtype, tol) if inverse is None else inverse)
            self.space = Space(Composition(solve, self.A), like, _PRODUCT_NOISE * epsilon(dtype), self.M)
            return
        solve = as_operator(inverse_of(A, M, sigma, dtype, tol) if inverse is None else inverse)
        B = self.A if mode == "buckling" else self.M
        right = _shifted(self.A, self.M, -sigma, dtype) if mode == "cayley" else B
        self.space = Space(Composition(solve, right) if right else solve, like, 0, B, purifies=B is not None)

    def eigenvalues(self, theta: Buffer) -> Buffer:
        if self.sigma is None:
            return theta
        with np.errstate(divide="ignore"):  # a singular M has infinite ones
            if self._mode == "normal":
                return self.sigma + 1 / theta
            return self.sigma * (theta + 1 if self._mode == "cayley" else theta) / (theta - 1)
