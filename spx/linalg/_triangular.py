"""Triangular systems."""

import warnings

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import SparseEfficiencyWarning, issparse

from .._arrays.csr_csc import csc_array
from .._kernels import Buffer, is_device, same_device
from .._kernels.groups.solvers import solvers
from .._ops.core.canonical import ready_for
from .._ops.core.dispatch import overridable
from .._ops.core.operand import stored
from ._products import MatrixLike, as_sparse
from ._vectors import contiguous, working_dtype


@overridable
def spsolve_triangular(
    A: MatrixLike,
    b: ArrayLike,
    lower: bool = True,
    overwrite_A: bool = False,
    overwrite_b: bool = False,
    unit_diagonal: bool = False,
) -> Buffer:
    """Solve ``A @ x = b`` for a triangular `A`, in one sweep over its entries as they lie.

    Parameters
    ----------
    A : CSR or CSC array of shape (n, n)
        Entries in the other triangle are ignored.
    b : array of shape (n,) or (n, k)
    lower : bool, default True
        Whether to use the lower triangle, or else the upper one.
    overwrite_A, overwrite_b : bool
        Ignored: neither operand is ever changed.
    unit_diagonal : bool, default False
        Whether to take the diagonal as ones, whatever is stored there.

    Returns
    -------
    ndarray
        Of the shape of `b`.

    Raises
    ------
    numpy.linalg.LinAlgError
        If the diagonal has a zero.

    Examples
    --------
    >>> import numpy as np, spx
    >>> spx.linalg.spsolve_triangular(spx.csr_array([[2.0, 0], [1, 4]]), np.array([2.0, 9]))
    array([1., 2.])
    """
    if not hasattr(A, "to_scipy_sparse") and not (issparse(A) and getattr(A, "format", None) in ("csr", "csc")):
        message = "CSC or CSR matrix format is required. Converting to CSC matrix."
        warnings.warn(message, SparseEfficiencyWarning, stacklevel=3)
    T = as_sparse(A)
    T = T if T is not None and T._form.compressed else csc_array(A if T is None else T)
    B: Buffer = b if is_device(b) else np.asarray(b)  # type: ignore[assignment]
    same_device(T.data, B)
    if T.ndim != 2 or T.shape[0] != T.shape[1]:
        raise ValueError(f"A must be a square matrix but its shape is {T.shape}.")
    if B.ndim not in (1, 2) or len(B) != T.shape[0]:
        raise ValueError(
            f"b must have 1 or 2 dims and as many rows as A, but their shapes are {B.shape} and {T.shape}."
        )
    # scipy solves a float32 matrix and a b of small integers in single precision.
    dtype = working_dtype(np.result_type(working_dtype(T.dtype), B.dtype))
    x = B.astype(dtype, order="C")
    # A real matrix solves for the real and imaginary parts as columns of their own.
    parts = x if T.dtype.kind == dtype.kind or not x.size else x.reshape(len(x), -1).view(x.real.dtype)
    M = stored(ready_for(T, dtype))
    M = M.with_data(contiguous(M.data, parts.dtype))
    if not solvers(x).solve_triangular(M, parts, lower, unit_diagonal, T._form.transposed):
        raise np.linalg.LinAlgError("A is singular: zero entry on diagonal.")
    return x
