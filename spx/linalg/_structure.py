"""Where a matrix's entries lie: scipy's answers, extended to a matrix that has none."""

import numpy as np
import scipy.sparse.linalg
from scipy.sparse import issparse

from .._ops.core.dispatch import overridable
from ._borrowed import guarded
from ._products import MatrixLike

_scipys_is_sptriangular = guarded(scipy.sparse.linalg.is_sptriangular)
_scipys_spbandwidth = guarded(scipy.sparse.linalg.spbandwidth)


def _stores_nothing(A: MatrixLike) -> bool:
    return not A.any() if isinstance(A, np.ndarray) else issparse(A) and not A.nnz


@overridable
def is_sptriangular(A: MatrixLike) -> tuple[bool, bool]:
    """Tell whether the stored entries, zeros included, lie in the lower triangle, and whether in the upper one.

    Parameters
    ----------
    A : sparse array

    Returns
    -------
    lower, upper : bool

    Examples
    --------
    >>> import spx
    >>> spx.linalg.is_sptriangular(spx.csr_array((3, 3)))
    (True, True)
    """
    return (True, True) if _stores_nothing(A) else _scipys_is_sptriangular(A)


@overridable
def spbandwidth(A: MatrixLike) -> tuple[int, int]:
    """Return how far the stored entries reach below the diagonal, and how far above it.

    Parameters
    ----------
    A : sparse array

    Returns
    -------
    below, above : int

    Examples
    --------
    >>> import spx
    >>> spx.linalg.spbandwidth(spx.eye_array(3, k=2, format="csr"))
    (0, 2)
    """
    return (0, 0) if _stores_nothing(A) else _scipys_spbandwidth(A)
