"""Linear operators for scipy's solvers."""

from typing import Any

import numpy as np
from scipy.sparse.linalg import LinearOperator

from .creation import asarray


class CenteredOperator(LinearOperator):
    """``A - mean``, with a mean for each column, as an operator that never forms it.

    Its singular vectors, from `svds`, are the principal components.

    Parameters
    ----------
    A : sparse array of shape (m, n)
    mean : array_like of shape (n,), optional
        The columns' own means by default.

    Attributes
    ----------
    A : sparse array
    mean : ndarray
    """

    __module__ = "spx.linalg"

    def __init__(self, A: Any, mean: Any = None) -> None:
        self.A = asarray(A)
        self.mean = self.A.mean(axis=0) if mean is None else np.asarray(mean)
        if self.A.ndim != 2 or self.mean.shape != self.A.shape[1:]:
            raise ValueError(f"a mean of shape {self.mean.shape} does not fit the columns of shape {self.A.shape}")
        super().__init__(np.result_type(self.A.dtype, self.mean.dtype), self.A.shape)

    def _matmat(self, X: np.ndarray) -> np.ndarray:
        return self.A @ X - self.mean @ X

    def _rmatmat(self, Y: np.ndarray) -> np.ndarray:
        conjugate = Y.conj()
        return (self.A.T @ conjugate - np.multiply.outer(self.mean, conjugate.sum(axis=0))).conj()

    _matvec, _rmatvec = _matmat, _rmatmat
