"""A x = lambda M x as the eigenproblem of one operator, in the modes that scipy has from ARPACK."""

import functools
import math
from collections.abc import Callable

import numpy as np
from scipy.linalg import lu_factor, lu_solve
from scipy.sparse.linalg import LinearOperator

from ..._api.creation import eye_array
from ..._arrays.mixins.devices import require_host
from ..._kernels.api import Array
from .._direct import factorize
from .._krylov.gmres import gmres
from .._products import MatrixLike, Operator, as_operator, as_sparse
from .._vectors import epsilon, new_vector
from .lanczos import Space


class Composition(Operator):
    """outer @ inner, or outer @ (scale * inner)."""

    def __init__(self, outer: Operator, inner: Operator, scale: float = 1) -> None:
        self.shape, self.dtype, self.like = (outer.shape[0], inner.shape[1]), inner.dtype, inner.like
        self.entries = None if outer.entries is None or inner.entries is None else outer.entries + inner.entries
        self._outer, self._inner, self._scale = outer, inner, scale
        self._between: Array | None = None

    def _first(self, x: Array) -> Array:
        if self._between is None:
            self._between = new_vector(self._inner.shape[0], x)
        self._inner.combine(self._between, self._scale, x)
        return self._between

    def product(self, x: Array) -> Array:
        return self._outer.product(self._first(x))

    def combine(
        self,
        out: Array,
        a: complex,
        x: Array,
        b: complex = 0,
        y: Array | None = None,
        c: complex = 0,
        z: Array | None = None,
        against: Array | None = None,
    ) -> complex:
        return self._outer.combine(out, a, self._first(x), b, y, c, z, against)

    def adjoint(self) -> Operator:
        return Composition(self._inner.adjoint(), self._outer.adjoint(), self._scale)


def _from_function(function: Callable[[Array], Array], n: int, dtype: np.dtype) -> Operator:
    return as_operator(LinearOperator((n, n), function, dtype=dtype))


def _shifted(A: Operator, M: Operator | None, shift: float, dtype: np.dtype) -> Operator:
    """A - shift M, by products."""
    return _from_function(lambda x: A.product(x) - shift * (M.product(x) if M else x), A.shape[0], dtype)


def _solve_iteratively(K: Operator, tol: float, b: Array) -> Array:
    x, info = gmres(K, b, rtol=max(tol, 1000 * math.sqrt(len(b)) * epsilon(b.dtype)))
    if info:
        raise ValueError("gmres did not converge on the matrix to be inverted: pass its inverse as OPinv or Minv")
    return x


def _inverse(A: MatrixLike, M: MatrixLike | None, shift: float, dtype: np.dtype, tol: float) -> Operator:
    """inv(A - shift M), by a factorisation in double precision if the entries are at hand."""
    n, wide, M = A.shape[0], np.promote_types(dtype, float), M if shift else None
    sparse_A, sparse_M = as_sparse(A), as_sparse(M)
    solve: Callable[[Array], Array]
    if sparse_A is not None and (M is None or sparse_M is not None):
        require_host(sparse_A, "eigsh with sigma or M")
        K = sparse_A.astype(wide)
        if shift:
            K = K - shift * (eye_array(n, format="csr") if sparse_M is None else sparse_M.astype(wide))
        solve = factorize(K.tocsc()).solve
    elif all(x is None or isinstance(x, np.ndarray) for x in (A if sparse_A is None else None, M if sparse_M is None else None)):
        first, second = (x if sparse is None else sparse.toarray() for x, sparse in ((A, sparse_A), (M, sparse_M)))
        K = np.asarray(first, wide) - shift * (np.eye(n) if second is None else np.asarray(second, wide))
        solve = functools.partial(lu_solve, lu_factor(K, overwrite_a=True), check_finite=False)
    else:
        K = _shifted(as_operator(A), None if M is None else as_operator(M), shift, dtype)
        solve = functools.partial(_solve_iteratively, K, tol)
    return _from_function(solve, n, dtype)


class Pencil:
    """The `space` in which to search, and the way back from its eigenvalues."""

    def __init__(
        self,
        A: MatrixLike,
        M: MatrixLike | None,
        sigma: float | None,
        mode: str,
        inverse: MatrixLike | None,
        like: Array,
        tol: float,
    ) -> None:
        """`inverse` is that of A - sigma M, or with no sigma that of M."""
        self.A, self.M = as_operator(A), None if M is None else as_operator(M)
        self.sigma, self._mode, dtype = sigma, mode, like.dtype
        if sigma is None:
            if M is None:
                self.space = Space(self.A, like)
                return
            solve = _inverse(M, None, 0, dtype, tol) if inverse is None else as_operator(inverse)
            self.space = Space(Composition(solve, self.A), like, self.M)
            return
        solve = _inverse(A, M, sigma, dtype, tol) if inverse is None else as_operator(inverse)
        B = self.A if mode == "buckling" else self.M
        right = _shifted(self.A, self.M, -sigma, dtype) if mode == "cayley" else B
        self.space = Space(Composition(solve, right) if right else solve, like, B, inverted=True)

    def eigenvalues(self, theta: Array) -> Array:
        if self.sigma is None:
            return theta
        with np.errstate(divide="ignore"):  # a singular M has infinite ones
            if self._mode == "normal":
                return self.sigma + 1 / theta
            return self.sigma * (theta + 1 if self._mode == "cayley" else theta) / (theta - 1)
