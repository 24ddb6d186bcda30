"""The choice of a direct method from the matrix itself."""

import numpy as np
from numpy.typing import ArrayLike

from ..._kernels import Matrix
from ..._kernels.groups.factorisations import Breakdown
from ..._kernels.groups.solvers import solvers
from ..._ops.core.operand import stored
from . import _tuning
from ._cholesky import Cholesky, NotPositiveDefinite, analyse
from ._superlu import lu_inverse
from ._systems import (
    EPSILON,
    Inverse,
    MatrixLike,
    System,
    as_array,
    as_columns,
    by_parts,
    flipped,
    permuted,
    symmetrised,
    system_from,
    system_of,
)

# A pivot this near to its rounding errors may belong to a singular matrix, on which SuperLU's verdict is wanted.
_DOUBTFUL_PIVOT = 100 * EPSILON
_CLEAR_PIVOT = 1e-6  # of its row: a negative pivot of that size is no rounding error
_HARMLESS_ASYMMETRY = 2 * EPSILON
_HARMLESS_IMBALANCE = 4  # where unknowns are scaled more unevenly, the errors of large rows reach small ones


def _sweep(matrix: Matrix, lower: bool) -> Inverse:
    """The inverse of a triangular matrix with no zero on its diagonal."""
    kernels = solvers(matrix.data)

    def inverse(B: np.ndarray, transposed: bool) -> np.ndarray:
        def solve(part: np.ndarray) -> np.ndarray:
            X = np.array(part, order="C")
            kernels.solve_triangular(matrix, X, lower != transposed, False, transposed)
            return X

        return by_parts(solve, B, matrix.data.dtype)

    return inverse


def _quotient(diagonal: np.ndarray) -> Inverse:
    def inverse(B: np.ndarray, transposed: bool) -> np.ndarray:
        with np.errstate(all="ignore"):
            return B / diagonal

    return inverse


def _by_sweep(system: System, lasting: bool) -> Inverse | None:
    survey, matrix = system.survey, system.matrix
    if not (survey.lower or survey.upper):
        return None
    if survey.lower and survey.upper:  # a quotient is exact more often than the sweep's product with a reciprocal
        return _quotient(matrix.data[:, None].copy())
    inverse = _sweep(stored(as_array(matrix).copy()) if lasting else matrix, survey.lower)
    return flipped(inverse) if system.by_columns else inverse


def _refined(system: System, inverse: Inverse) -> Inverse:
    """One step of iterative refinement, which makes the residual of every row small beside that row's own entries."""
    A = as_array(system.matrix).copy()

    def refined(B: np.ndarray, transposed: bool) -> np.ndarray:
        X = inverse(B, transposed)
        with np.errstate(all="ignore"):
            return X + inverse(B - (A if transposed == system.by_columns else A.T) @ X, transposed)

    return refined


def _after_breakdown(system: System, order: np.ndarray, breakdown: Breakdown) -> Inverse | None:
    """SuperLU in Cholesky's order, if the breakdown came so late that the matrix is nearly definite.

    Then partial pivoting seldom leaves the diagonal, and the better order repays the time that the guess has cost.
    """
    matrix, row = system.matrix, order[breakdown.column]
    size = abs(matrix.data[matrix.indptr[row] : matrix.indptr[row + 1]]).max()
    is_late = breakdown.descendants >= _tuning.LATE_BREAKDOWN * matrix.n
    if not (is_late and breakdown.pivot < -_CLEAR_PIVOT * size and system.survey.imbalance <= 1):
        return None
    ordered, numbers = permuted(matrix, order)
    options = {"ColPerm": "NATURAL", "SymmetricMode": True, "DiagPivotThresh": 1.0}
    try:
        inverse = lu_inverse(system._replace(matrix=ordered), ordered.data.dtype, options)
    except RuntimeError:
        return None
    return lambda B, transposed: inverse(B[order], transposed)[numbers]


def _by_cholesky(system: System, lasting: bool) -> Inverse | None:
    """For a Hermitian matrix that turns out definite, of either sign."""
    survey = system.survey
    if not (system.is_hermitian and survey.dominated and survey.sign * survey.mean > _DOUBTFUL_PIVOT):
        return None
    mirrored = system if survey.mirrored else symmetrised(system)
    layout = analyse(mirrored, "auto", lasting)
    try:
        inverse = Cholesky(mirrored, layout, survey.sign, _DOUBTFUL_PIVOT)._inverse
    except NotPositiveDefinite as error:
        error.__traceback__ = None  # which frees the factor
        return _after_breakdown(system, layout.order, error.breakdown)
    if survey.asymmetry <= _HARMLESS_ASYMMETRY and survey.imbalance <= _HARMLESS_IMBALANCE:
        return inverse
    return _refined(system, inverse)


def _around_fixed_unknowns(system: System, lasting: bool) -> Inverse | None:
    """For a definite matrix in which some rows were replaced by the identity's, as boundary conditions often are."""
    system = system.by_rows()
    if not system.survey.lone_rows:
        return None
    A = as_array(system.matrix)
    is_fixed = A.count_nonzero(axis=1) == 1
    fixed, free = np.flatnonzero(is_fixed), np.flatnonzero(~is_fixed)
    equations = A[free]
    inner = _by_cholesky(system_from(stored(equations[:, free]), False, system.dtype), lasting)
    if inner is None:
        return None
    coupling, diagonal = equations[:, fixed], A.diagonal()[fixed, None]

    def inverse(B: np.ndarray, transposed: bool) -> np.ndarray:
        X = np.empty(B.shape, np.result_type(B, diagonal))
        with np.errstate(all="ignore"):
            if transposed:
                X[free] = solved = inner(B[free], True)
                X[fixed] = (B[fixed] - coupling.T @ solved) / diagonal
            else:
                X[fixed] = known = B[fixed] / diagonal
                X[free] = inner(B[free] - coupling @ known, False)
        return X

    return inverse


def special_inverse(system: System, lasting: bool) -> Inverse | None:
    """The inverse by a quicker method than SuperLU, if one serves.

    A `lasting` one shares no buffer with the user, and is made for many solves.
    """
    survey = system.survey
    if system.matrix.n < _tuning.LEAST_SPECIAL or not (survey.finite and survey.full_diagonal):
        return None
    if inverse := _by_sweep(system, lasting):
        return inverse
    if survey.sign and system.is_hermitian:
        return _by_cholesky(system, lasting)
    return _around_fixed_unknowns(system, lasting) if system.matrix.n >= _tuning.LEAST_SPLIT else None


class Factors:
    """A factorised matrix, with the `solve` of scipy's `SuperLU`."""

    def __init__(self, system: System, inverse: Inverse) -> None:
        self.shape, self.dtype, self._inverse = (system.matrix.m, system.matrix.n), system.dtype, inverse

    def solve(self, rhs: ArrayLike, trans: str = "N") -> np.ndarray:
        """Solve ``A @ x = rhs``, or with `trans` "T" or "H" the transposed or conjugate transposed system."""
        if trans not in ("N", "T", "H", "n", "t", "h"):
            raise ValueError("trans must be N, T, or H")
        b = np.asarray(rhs)
        B = as_columns(b, self.shape[0])
        X = self._inverse(B.conj(), True).conj() if trans in "Hh" else self._inverse(B, trans in "Tt")
        dtype = np.promote_types(self.dtype, np.complex64) if b.dtype.kind == "c" else self.dtype
        x = X.reshape(b.shape).astype(dtype, copy=False)
        return x.view(np.matrix) if isinstance(rhs, np.matrix) else x


def factorize(A: MatrixLike) -> Factors:
    """Factorise a square matrix by the quickest method that is safe for it.

    That is a sweep if it is triangular, Cholesky if it is Hermitian and turns out definite, and otherwise SuperLU.

    Parameters
    ----------
    A : sparse array of shape (n, n)

    Returns
    -------
    object
        Its ``solve(rhs, trans="N")`` takes one right side or many, as that of `splu` does.

    Raises
    ------
    RuntimeError
        If `A` is exactly singular.

    Examples
    --------
    >>> import spx
    >>> spx.linalg.factorize(spx.csr_array([[2.0, 0], [1, 4]])).solve([2, 9])
    array([1., 2.])
    """
    system = system_of(A, "factorize")
    return Factors(system, special_inverse(system, True) or lu_inverse(system, system.dtype, {}))
