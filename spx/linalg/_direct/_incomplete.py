"""Incomplete factorisations without fill, as preconditioners."""

import numpy as np
from numpy.linalg import LinAlgError
from scipy.sparse.linalg import LinearOperator

from ..._api.construct import tril, triu
from ..._arrays.csr_csc import csr_array
from ..._kernels import Matrix
from ..._kernels.groups.factorisations import factorisations
from ..._kernels.groups.solvers import solvers
from ..._ops.core.operand import stored
from ._cholesky import hermitian_system
from ._systems import EPSILON, MatrixLike, as_array, by_parts, system_of

_FIRST_SHIFT = 1e-3  # of the diagonal; it doubles until the factor exists
_LEAST_PIVOT = 1e-8  # of its diagonal entry, in an incomplete Cholesky factor


class IncompleteFactors(LinearOperator):
    """The inverse of ``(I + lower) @ diag(pivots) @ (I + upper)``, for two strict triangles."""

    def __init__(self, lower: csr_array, pivots: np.ndarray, upper: csr_array, dtype: np.dtype) -> None:
        super().__init__(dtype, lower.shape)
        self._lower, self._pivots, self._upper = lower, pivots, upper

    def _sweeps(self, B: np.ndarray, first: Matrix, second: Matrix, transposed: bool) -> np.ndarray:
        kernels = solvers(first.data)

        def solve(part: np.ndarray) -> np.ndarray:
            X = np.array(part, order="C")
            kernels.solve_triangular(first, X, True, True, transposed)
            X /= self._pivots[:, None]
            kernels.solve_triangular(second, X, False, True, transposed)
            return X

        B = np.asarray(B)
        return by_parts(solve, B, first.data.dtype).astype(np.promote_types(self.dtype, B.dtype), copy=False)

    def _matmat(self, B: np.ndarray) -> np.ndarray:
        return self._sweeps(B, stored(self._lower), stored(self._upper), False)

    def _rmatmat(self, B: np.ndarray) -> np.ndarray:
        return self._sweeps(B.conj(), stored(self._upper), stored(self._lower), True).conj()

    def _rmatvec(self, b: np.ndarray) -> np.ndarray:
        return self._rmatmat(b.reshape(-1, 1)).reshape(b.shape)

    def _with_diagonal(self, triangle: csr_array, scales: np.ndarray) -> csr_array:
        """(I + triangle) * scales, where `scales` is a row or a column."""
        n = self.shape[0]
        identity = csr_array((np.ones(n), np.arange(n, dtype=np.int32), np.arange(n + 1, dtype=np.int32)), (n, n))
        return (identity + triangle).multiply(scales).tocsr().astype(self.dtype)


class IncompleteLU(IncompleteFactors):
    """What `ilu0` returns: the inverse of ``L @ U``."""

    @property
    def L(self) -> csr_array:
        return self._with_diagonal(self._lower, np.ones((1, 1)))

    @property
    def U(self) -> csr_array:
        return self._with_diagonal(self._upper, self._pivots[:, None])


class IncompleteCholesky(IncompleteFactors):
    """What `ichol` returns: the inverse of ``L @ L.conj().T``."""

    shift = 0.0

    @property
    def L(self) -> csr_array:
        return self._with_diagonal(self._lower, np.sqrt(self._pivots)[None])


def ichol(A: MatrixLike) -> IncompleteCholesky:
    """Return an incomplete Cholesky preconditioner whose factor has the pattern of A's lower triangle.

    That factor does not exist for every positive definite matrix. Where a pivot fails, the diagonal is raised by a
    small share, which doubles until none does.

    Parameters
    ----------
    A : sparse array of shape (n, n)
        Symmetric or Hermitian, with both triangles stored and a positive diagonal.

    Returns
    -------
    scipy.sparse.linalg.LinearOperator
        It approximates the inverse of `A`, for ``M=`` in `cg` or `minres`. Its attribute `L` is the factor, and
        `shift` is the share by which the diagonal was raised.

    Raises
    ------
    numpy.linalg.LinAlgError
        If `A` is not Hermitian, or its entries show that it is not positive definite.

    Examples
    --------
    >>> import numpy as np, spx
    >>> A = spx.csr_array([[4.0, 2], [2, 5]])
    >>> M = spx.linalg.ichol(A)
    >>> M.L.toarray()
    array([[2., 0.],
           [1., 2.]])
    >>> spx.linalg.cg(A, np.array([6.0, 7]), M=M)
    (array([1., 1.]), 0)
    """
    system = hermitian_system(A, "ichol").by_rows()
    if system.survey.sign != 1:
        row = np.argmax(as_array(system.matrix).diagonal().real <= 0)
        raise LinAlgError(f"the matrix is not positive definite: the diagonal entry in row {row} is not positive")
    if not system.survey.dominated:
        raise LinAlgError("the matrix is not positive definite: an entry is too large for the diagonal beside it")
    kernels, shift = factorisations(system.matrix.data), 0.0
    while (found := kernels.incomplete_lu(system.matrix, shift, _LEAST_PIVOT, True))[1] >= 0:
        if shift > 4 * system.matrix.n:  # the diagonal dominates by now
            raise LinAlgError(f"the incomplete factor overflows in row {found[1]}")
        shift = max(2 * shift, _FIRST_SHIFT)
    factors = as_array(system.matrix.with_data(found[0]))
    lower = tril(factors, -1, format="csr")
    result = IncompleteCholesky(lower, factors.diagonal().real, lower.T.conj(copy=False).tocsr(), system.dtype)
    result.shift = shift
    return result


def ilu0(A: MatrixLike) -> IncompleteLU:
    """Return an incomplete LU preconditioner whose factors have the pattern of A.

    Rows are not exchanged, so it suits matrices with a strong diagonal. `spilu` allows fill and pivots.

    Parameters
    ----------
    A : sparse array of shape (n, n)

    Returns
    -------
    scipy.sparse.linalg.LinearOperator
        It approximates the inverse of `A`, for ``M=`` in `bicgstab` or `gmres`. Its attributes `L` and `U` are the
        factors, and `L` has ones on its diagonal.

    Raises
    ------
    numpy.linalg.LinAlgError
        If a pivot is zero or not finite. The message names its row.

    Examples
    --------
    >>> import spx
    >>> spx.linalg.ilu0(spx.csr_array([[2.0, 1], [4, 5]])).U.toarray()
    array([[2., 1.],
           [0., 3.]])
    """
    system = system_of(A, "ilu0").by_rows()
    if not system.survey.finite:
        raise LinAlgError("the matrix holds NaN or an infinity")
    values, row = factorisations(system.matrix.data).incomplete_lu(system.matrix, 0, EPSILON, False)
    if row >= 0:
        raise LinAlgError(f"the pivot in row {row} is zero or not finite: spilu can exchange rows, which ilu0 does not")
    factors = as_array(system.matrix.with_data(values))
    pivots, upper = factors.diagonal(), triu(factors, 1, format="csr")
    upper.data /= np.repeat(pivots, np.diff(upper.indptr))
    return IncompleteLU(tril(factors, -1, format="csr"), pivots, upper, system.dtype)
