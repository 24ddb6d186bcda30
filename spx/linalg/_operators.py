"""Linear operators for scipy's solvers."""

from functools import cached_property
from typing import Any

import numpy as np
from scipy.sparse import issparse
from scipy.sparse.linalg import LinearOperator

from .._api.creation import asarray
from .._arrays.layout import Public
from .._arrays.mixins.devices import require_host
from .._ops.core.canonical import coalesced
from .._ops.core.operand import native
from .._ops.matmul.prepared import Prepared


class Plan(LinearOperator):
    """A matrix prepared for repeated products. `spx.plan` makes one."""

    def __init__(self, prepared: Prepared, transposed: bool = False) -> None:
        super().__init__(prepared.A.dtype, prepared.A.shape[:: -1 if transposed else 1])
        self._prepared, self._transposed = prepared, transposed

    def __matmul__(self, other: Any) -> Any:
        # LinearOperator's own checks cost as much as a small product.
        if type(other) is np.ndarray and other.shape[:1] == self.shape[1:] and other.ndim <= 2:
            return self._prepared.times(other, self._transposed)
        return super().__matmul__(other)

    def _matmat(self, X: Any) -> Any:
        if issparse(X):
            return (self._prepared.A.T if self._transposed else self._prepared.A) @ X
        return self._prepared.times(np.asarray(X), self._transposed)

    def _rmatmat(self, Y: Any) -> Any:
        return self._flipped._matmat(Y.conj()).conj() if self.dtype.kind == "c" else self._flipped._matmat(Y)

    @cached_property
    def _flipped(self) -> "Plan":
        return Plan(self._prepared, not self._transposed)

    def _transpose(self) -> "Plan":
        return self._flipped

    def __reduce__(self) -> tuple[Any, ...]:
        """The layouts are left out, so that they are free to change between releases."""
        return plan, (self._prepared.A.T if self._transposed else self._prepared.A,)


def plan(A: Any) -> Plan:
    """Prepare a matrix for many products with dense vectors or matrices.

    The plan holds a copy of `A`, so later changes to `A` do not reach it. Its first product in each
    orientation lays the entries out for speed, and takes as long as several plain ones.

    Parameters
    ----------
    A : sparse array or matrix of shape (m, n)

    Returns
    -------
    scipy.sparse.linalg.LinearOperator
        Immutable, and safe to share among threads. ``P @ x``, ``P.T @ y`` and ``y @ P`` give what `A` gives,
        but for rounding.

    Examples
    --------
    >>> import numpy as np, spx
    >>> P = spx.plan(spx.csr_array([[1.0, 0, 2], [0, 3, 0]]))
    >>> P.T @ (P @ np.ones(3))
    array([3., 9., 6.])
    """
    A = asarray(A)
    require_host(A, "plan")
    if A.ndim != 2:
        raise ValueError(f"a plan is of a matrix, but the array has shape {A.shape}")
    # Duplicates of an exact type must add up before they are cast.
    own = A if A.format in ("csr", "csc") and A.dtype.kind in "fc" else coalesced(native(A))
    own = own.tocsr() if own.format == "coo" else own.copy() if own is A else own
    return Plan(Prepared(own))


plan.__module__ = "spx"


class CenteredOperator(LinearOperator, metaclass=Public):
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

    Examples
    --------
    >>> import numpy as np, spx
    >>> centered = spx.linalg.CenteredOperator(spx.csr_array([[2.0, 0], [0, 4]]))
    >>> centered @ np.eye(2)
    array([[ 1., -2.],
           [-1.,  2.]])
    """

    def __init__(self, A: Any, mean: Any = None) -> None:
        self.A = asarray(A)
        self.mean = self.A.mean(axis=0) if mean is None else np.asarray(mean)
        if self.A.ndim != 2 or self.mean.shape != self.A.shape[1:]:
            raise ValueError(f"a mean of shape {self.mean.shape} does not fit the columns of shape {self.A.shape}")
        super().__init__(np.result_type(self.A.dtype, self.mean.dtype), self.A.shape)

    def __setstate__(self, state: dict[str, Any]) -> None:
        """scipy's part of the state differs between its releases, so it is made anew."""
        self.__dict__.update(state)
        LinearOperator.__init__(self, state["dtype"], state["shape"])

    def _matmat(self, X: np.ndarray) -> np.ndarray:
        return self.A @ X - self.mean[None] @ X

    def _rmatmat(self, Y: np.ndarray) -> np.ndarray:
        conjugate = Y.conj()
        return (self.A.T @ conjugate - self.mean[:, None] * conjugate.sum(axis=-2, keepdims=True)).conj()
