"""The locally optimal block preconditioned conjugate gradient method (Knyazev, 2001).

The basis of iterates X, earlier directions P and preconditioned residuals W is kept orthonormal, as Hetmaniuk and
Lehoucq (2006) advise, so the method does not break down when those become nearly dependent.
"""

import math
import warnings
from collections.abc import Callable
from typing import TypeAlias

import numpy as np
import scipy.linalg
import scipy.sparse.linalg
from scipy.sparse.linalg import LinearOperator

from ..._kernels import Buffer, is_device
from ..._kernels.groups.solvers import solvers
from ..._ops.core.dispatch import overridable
from .._borrowed import guarded, has_long_doubles
from .._products import MatrixLike, Operator, as_array, as_operator, as_sparse, blas_held
from .._vectors import epsilon, new_basis, working_dtype

BlockOperator: TypeAlias = MatrixLike | Callable[[Buffer], Buffer]

_MAXITER = 20
_ROWS_PER_VECTOR = 5  # with fewer, scipy warns and solves the dense problem
_MOST_ROUNDS = 3  # of orthonormalisation
_TOLERABLE_LOSS = 100  # epsilons of orthogonality that one round may leave

_scipys_lobpcg = guarded(scipy.sparse.linalg.lobpcg, iterative=True)


class _Basis:
    """B-orthonormal rows S, beside A S and B S. They are the constraints Y, and then X, P and W."""

    def __init__(self, A: Operator, B: Operator | None, rows: int, like: Buffer) -> None:
        self.A, self.B, self.kernels, self.eps = A, B, solvers(like), epsilon(like.dtype)
        self.S, self.AS = (new_basis(rows, A.shape[0], like) for _ in range(2))
        self.BS = new_basis(rows, A.shape[0], like) if B else self.S

    def orthonormalise(self, start: int, stop: int) -> int:
        """Make some rows orthonormal, and orthogonal to those before. Drops dependent ones: returns the new stop."""
        for _ in range(_MOST_ROUNDS):
            W, BW = self.S[start:stop], self.BS[start:stop]
            parts = self.kernels.inner(self.BS[:start], W)
            self.kernels.mix(W, -parts.T, self.S[:start], True)
            if self.B:
                self.B.apply_to_rows(BW, W)
            gram = self.kernels.inner(W, BW)
            if not np.isfinite(gram).all():
                return start
            # Scaled by the lengths before the projection, a small eigenvalue shows cancellation of either kind.
            lengths = np.sqrt(abs(gram.diagonal()) + (abs(parts) ** 2).sum(axis=0))
            lengths[lengths == 0] = 1
            squares, directions = np.linalg.eigh(gram / lengths / lengths[:, None])
            sound = squares > 10 * self.eps * max(squares[-1], self.eps)
            weights, stop = (directions[:, sound] / np.sqrt(squares[sound])).T / lengths, start + int(sound.sum())
            for rows in (W, BW) if self.B else (W,):
                self.kernels.mix(rows[: stop - start], weights, rows)
            if stop == start or squares[sound][0] * _TOLERABLE_LOSS > 1:
                break
        return stop

    def rotate(self, start: int, coordinates: Buffer) -> None:
        """Replace the rows from `start` by combinations of them, which are given by columns."""
        before, after = coordinates.shape
        for rows in (self.S, self.AS, self.BS) if self.B else (self.S, self.AS):
            self.kernels.mix(rows[start : start + after], coordinates.T, rows[start : start + before])


class _Iteration:
    """X is the k rows from `first`, and P the rest of those that `H`, the projection of A, covers."""

    def __init__(self, basis: _Basis, M: Operator | None, first: int, k: int, largest: bool) -> None:
        self.basis, self.M, self.first, self.k, self.largest = basis, M, first, k, largest
        self.refresh()

    def refresh(self) -> None:
        """Forget P, and make X's products anew: the updated ones drift."""
        basis, rows = self.basis, slice(self.first, self.first + self.k)
        if basis.orthonormalise(rows.start, rows.stop) < rows.stop:
            raise ValueError("Linearly dependent initial approximations")
        self.H = np.empty((0, 0))
        self._rayleigh_ritz(rows.start, rows.stop, np.arange(0))

    def advance(self, active: Buffer) -> bool:
        """One iteration on the vectors that have not converged. False if no new direction is left."""
        basis, start = self.basis, self.first + len(self.H)
        residuals = basis.AS[start : start + len(active)] if self.M else basis.S[start:]
        for place, j in enumerate(active):
            if self.M or place != j:
                residuals[place] = basis.S[start + j]
        if self.M:
            self.M.apply_to_rows(basis.S[start : start + len(active)], residuals)
        if (stop := basis.orthonormalise(start, start + len(active))) > start:
            self._rayleigh_ritz(start, stop, active)
        return stop > start

    def _rayleigh_ritz(self, start: int, stop: int, active: Buffer) -> None:
        """Take in some new rows, and choose the next X and P. The residuals are left in the rows after those."""
        basis, k, known = self.basis, self.k, len(self.H)
        basis.A.apply_to_rows(basis.AS[start:stop], basis.S[start:stop])
        columns = basis.kernels.inner(basis.S[self.first : stop], basis.AS[start:stop])
        if not np.isfinite(columns).all():
            raise ValueError("eigh has failed in lobpcg: the matrix or its products hold NaN or infinity")
        H = np.zeros((len(columns), len(columns)), columns.dtype)
        H[:known, :known], H[:, known:] = self.H, columns
        values, vectors = np.linalg.eigh(H, UPLO="U")
        values, vectors = (values[::-1], vectors[:, ::-1]) if self.largest else (values, vectors)
        # P is the part of the old X that the new X lacks.
        P = np.linalg.qr(vectors[active, k:].conj().T).Q
        basis.rotate(self.first, np.hstack([vectors[:, :k], vectors[:, k:] @ P]))
        self.values, self.H = values[:k], scipy.linalg.block_diag(np.diag(values[:k]), P.conj().T * values[k:] @ P)
        rows = zip(
            basis.S[self.first + len(self.H) :],
            basis.AS[self.first :],
            basis.BS[self.first :],
            self.values,
            strict=False,
        )
        self.norms = np.sqrt([basis.kernels.combine(r, 1, Ax, -value, Bx).real for r, Ax, Bx, value in rows])


def _block_operator(given: BlockOperator, X: Buffer) -> Operator:
    """Here a matrix may also be a function of a block of columns, or anything with ``@``."""
    if as_sparse(given) is not None or (isinstance(given, LinearOperator) and given.dtype is not None):
        operator = as_operator(given)
    else:
        function = given if callable(given) else lambda V: given @ V
        dtype = getattr(given, "dtype", None) or function(X).dtype
        operator = as_operator(LinearOperator((len(X), len(X)), function, matmat=function, dtype=dtype))
    if operator.shape != (len(X), len(X)):
        raise ValueError(f"a matrix of shape {operator.shape} does not fit X, of shape {X.shape}")
    return operator


def _start(
    A: BlockOperator, X: Buffer, B: BlockOperator | None, M: BlockOperator | None, Y: Buffer | None, largest: bool
) -> _Iteration:
    matrix = _block_operator(A, X)
    metric, preconditioner = (None if given is None else _block_operator(given, X) for given in (B, M))
    X, Y = as_array(X, matrix), X[:, :0] if Y is None else as_array(Y, matrix)
    dtype = working_dtype(np.result_type(*(x.dtype for x in (X, matrix, metric, preconditioner) if x is not None)))
    first, k = Y.shape[1], X.shape[1]
    basis = _Basis(matrix, metric, first + 3 * k, X[:0, 0].astype(dtype))
    basis.S[:first], basis.S[first : first + k] = Y.T, X.T
    if first and basis.orthonormalise(0, first) < first:
        raise ValueError("Linearly dependent constraints")
    return _Iteration(basis, preconditioner, first, k, largest)


def _iterate(iteration: _Iteration, tol: float, maxiter: int) -> list[tuple[Buffer, Buffer]]:
    """Returns the values and the residuals' norms after each step. The last are from fresh products."""
    history, stuck = [(iteration.values, iteration.norms)], False
    while True:
        # As in scipy, the first step does not count.
        while len(history) <= maxiter + 1 and (active := np.flatnonzero(~(iteration.norms <= tol))).size:
            if stuck := not iteration.advance(active):
                break
            history.append((iteration.values, iteration.norms))
        iteration.refresh()
        if stuck or len(history) > maxiter + 1 or (iteration.norms <= tol).all():
            return [*history, (iteration.values, iteration.norms)]


@overridable
def lobpcg(
    A: BlockOperator,
    X: Buffer,
    B: BlockOperator | None = None,
    M: BlockOperator | None = None,
    Y: Buffer | None = None,
    tol: float | None = None,
    maxiter: int | None = None,
    largest: bool = True,
    verbosityLevel: int = 0,
    retLambdaHistory: bool = False,
    retResidualNormsHistory: bool = False,
    restartControl: int = 20,
) -> tuple[Buffer | list[Buffer], ...]:
    """Find the largest or smallest solutions of ``A @ v = w * B @ v`` for a Hermitian `A`, with a preconditioner.

    Parameters
    ----------
    A : sparse array, ndarray, LinearOperator or callable
    X : ndarray of shape (n, k)
        First guesses at the eigenvectors. It is not changed.
    B, M : sparse array, ndarray, LinearOperator or callable, optional
        A positive definite matrix, and a preconditioner near the inverse of `A`.
    Y : ndarray of shape (n, j), optional
        Vectors to which the results must be orthogonal, in the inner product of `B`.
    tol : float, optional
        The norm allowed for each residual; ``n * sqrt(eps)`` by default. A UserWarning says if it is not reached.
    maxiter : int, default 20
    largest : bool, default True
    verbosityLevel : int
        Whether to print a log. scipy's code then runs, as it does if `n` is less than ``5 * k``.
    retLambdaHistory, retResidualNormsHistory : bool
        Whether to return also a list of the eigenvalues, and one of the residuals' norms, at each iteration.
    restartControl : int
        Unused: the basis stays orthonormal, so the residuals do not jump.

    Returns
    -------
    w : ndarray of shape (k,)
        From the end of the spectrum inwards.
    v : ndarray of shape (n, k)

    Examples
    --------
    >>> import numpy as np, spx
    >>> X = np.random.default_rng(0).random((50, 2))
    >>> spx.linalg.lobpcg(spx.diags_array(np.arange(50.0)), X, maxiter=200)[0].round(6)
    array([49., 48.])
    """
    constraints = 0 if Y is None else Y.shape[-1]
    usual = getattr(X, "ndim", 0) == 2 and X.dtype.kind in "fc" and X.size and (Y is None or Y.ndim == 2)
    if verbosityLevel or not usual or has_long_doubles(X, A, B) or len(X) - constraints < _ROWS_PER_VECTOR * X.shape[1]:
        flags = largest, verbosityLevel, retLambdaHistory, retResidualNormsHistory, restartControl
        return _scipys_lobpcg(A, None if X is None else X.copy(), B, M, Y, tol, maxiter, *flags)
    tol = tol if tol is not None and tol > 0 else math.sqrt(epsilon(X.dtype)) * len(X)
    iteration = _start(A, X if is_device(X) else np.asarray(X), B, M, Y, largest)
    with blas_held(iteration.basis.A):
        history = _iterate(iteration, tol, _MAXITER if maxiter is None else maxiter)
    if not (iteration.norms <= tol).all():
        for stage in f"at iteration {len(history) - 2}", "postprocessing":  # programs filter scipy's two by these words
            message = f"Exited {stage} with accuracies {iteration.norms}, not reaching the requested tolerance {tol}."
            warnings.warn(message, UserWarning, stacklevel=3)
    vectors = iteration.basis.S[constraints:][: X.shape[1]].T.copy()
    histories = [[np.squeeze(step[k].astype(X.dtype)) for step in history] for k in (0, 1)]
    asked = [h for h, wanted in zip(histories, (retLambdaHistory, retResidualNormsHistory), strict=True) if wanted]
    return np.asarray(iteration.values, vectors.real.dtype, like=vectors), vectors, *asked
