"""The public functions beyond scipy's: normalising, grouped statistics, partial products and contractions."""

from __future__ import annotations

from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import issparse

from .._arrays.arguments import beside, read_values
from .._arrays.base import own
from .._arrays.bcoo import SparseLike
from .._kernels import Buffer
from .._ops.core.dispatch import overridable
from .._ops.core.operand import Sparse, is_sparse, native
from .._ops.elementwise import scaling
from .._ops.matmul import contract, selective
from .._ops.matmul import einsum as summation
from .._ops.matmul.axes import TensordotAxes
from .._ops.reduce import groups as grouping


def _sparse(given: Any) -> Sparse:
    if not (issparse(given) or is_sparse(given)):
        raise TypeError(f"expected a sparse array, not {type(given).__name__}")
    return native(own(given) if issparse(given) else given)


def _operand(given: SparseLike | ArrayLike) -> Sparse | Buffer:
    return _sparse(given) if issparse(given) or is_sparse(given) else read_values(given, None, False)


@overridable
def normalize(A: SparseLike, norm: Literal["l1", "l2", "max"] = "l2", axis: int = 1) -> Sparse:
    """Scale each row or column to unit norm. One that is all zero stays so.

    Parameters
    ----------
    A : sparse array
    norm : {"l1", "l2", "max"}, default "l2"
    axis : {0, 1}, default 1
        The axis along which norms are taken: 1 normalises rows.

    Returns
    -------
    sparse array
        A copy, in A's format if that is CSR, CSC or COO. Integers become float64.

    Examples
    --------
    >>> import spx
    >>> A = spx.csr_array([[3, 0, 4], [0, 2, 0]])
    >>> spx.normalize(A).toarray()
    array([[0.6, 0. , 0.8],
           [0. , 1. , 0. ]])
    """
    return scaling.normalize(_sparse(A), norm, axis)


@overridable
def group_reduce(
    A: SparseLike,
    groups: ArrayLike,
    how: Literal["sum", "mean", "var", "count"] = "sum",
    *,
    n_groups: int | None = None,
    ddof: float = 0,
) -> Buffer:
    """Reduce the rows that share a label.

    Parameters
    ----------
    A : sparse array of shape (m, n)
    groups : array_like of int, shape (m,)
        Each row's group, from 0. A row with a negative label is left out.
    how : {"sum", "mean", "var", "count"}, default "sum"
        Means and variances take in the unstored zeros, and are NaN for an empty group. "count" counts
        the non-zero elements.
    n_groups : int, optional
        One more than the greatest label by default.
    ddof : float, default 0
        For "var", the divisor is the group's size less this.

    Returns
    -------
    ndarray of shape (n_groups, n)

    Examples
    --------
    >>> import spx
    >>> A = spx.csr_array([[1, 0], [0, 2], [3, 0]])
    >>> spx.group_reduce(A, [0, 1, 0], "mean")
    array([[2., 0.],
           [0., 2.]])
    """
    return grouping.group_reduce(_sparse(A), groups, how, n_groups, ddof)


@overridable
def sddmm(pattern: SparseLike, U: ArrayLike, V: ArrayLike) -> Sparse:
    """Compute ``U @ V`` only where a sparse array has entries.

    Parameters
    ----------
    pattern : sparse array of shape (m, n)
        Its values are not read: multiply by it afterwards to scale by them.
    U : array_like of shape (m, k)
    V : array_like of shape (k, n)
        The transpose of a C-ordered (n, k) array needs no copy.

    Returns
    -------
    sparse array
        Without duplicates, in the pattern's format if that is CSR, CSC or COO.

    Examples
    --------
    >>> import spx
    >>> X = [[1, 2], [3, 4]]
    >>> spx.sddmm(spx.eye_array(2), X, X).toarray()
    array([[ 7,  0],
           [ 0, 22]])
    """
    P = _sparse(pattern)
    return selective.sddmm(P, beside(P, U), beside(P, V))


@overridable
def matmul_topk(
    A: SparseLike, B: SparseLike, k: int, *, threshold: float | None = None, explicit: bool = False
) -> Sparse:
    """Return ``(A @ B).topk(k)``, without ever holding the whole product.

    Parameters
    ----------
    A, B : sparse arrays
        Real. Integers and bools are multiplied as int64, and uint64 as long double, which on macOS for ARM and on
        Windows is float64.
    k : int
        How many elements to keep in each row.
    threshold : float, optional
        Keep only elements greater than this.
    explicit : bool, default False
        Let only non-zero elements compete. By default negative ones lose to zeros.

    Returns
    -------
    csr_array
        With sorted indices.

    Examples
    --------
    >>> import spx
    >>> A = spx.csr_array([[1, 1, 0], [0, 2, 0], [0, 0, 3]])
    >>> spx.matmul_topk(A, A.T, 1).toarray()
    array([[2, 0, 0],
           [0, 4, 0],
           [0, 0, 9]])
    """
    return selective.matmul_topk(_sparse(A), _sparse(B), k, threshold, explicit)


@overridable
def gram(A: SparseLike, weights: ArrayLike | None = None) -> Buffer:
    """Return ``A.T @ A``, or ``A.T @ diag(weights) @ A``, as a dense array. Nothing is conjugated.

    Parameters
    ----------
    A : sparse array of shape (m, n)
    weights : array_like of shape (m,), optional

    Returns
    -------
    ndarray of shape (n, n)
        Exactly symmetric.

    Examples
    --------
    >>> import spx
    >>> A = spx.csr_array([[3, 0, 4], [0, 2, 0]])
    >>> spx.gram(A)
    array([[ 9,  0, 12],
           [ 0,  4,  0],
           [12,  0, 16]])
    """
    return selective.gram(_sparse(A), weights)


@overridable
def tensordot(a: SparseLike | ArrayLike, b: SparseLike | ArrayLike, axes: TensordotAxes = 2) -> Sparse | Buffer:
    """Sum products over the given axes, as `numpy.tensordot` does.

    Parameters
    ----------
    a, b : sparse array or array_like
        At least one is sparse.
    axes : int or pair of sequences of int, default 2

    Returns
    -------
    ndarray or coo_array
        Sparse if both operands are.

    Examples
    --------
    >>> import spx
    >>> A = spx.csr_array([[3, 0, 4], [0, 2, 0]])
    >>> spx.tensordot(A, [1, 10], axes=(0, 0))
    array([ 3, 20,  4])
    """
    A, B = _operand(a), _operand(b)
    if not (is_sparse(A) or is_sparse(B)):
        raise TypeError("spx.tensordot needs a sparse operand; for two dense ones use numpy.tensordot")
    return contract.tensordot(A, B, axes)


@overridable
def einsum(subscripts: str, *operands: SparseLike | ArrayLike) -> Sparse | Buffer:
    """Evaluate an Einstein summation, as `numpy.einsum` does.

    It starts from a sparse operand, and takes next the one that shares most labels with the result so far.

    Parameters
    ----------
    subscripts : str
    *operands : sparse array or array_like
        At least one is sparse.

    Returns
    -------
    ndarray, scalar or coo_array
        Sparse if every operand is, or if the result keeps all the labels of a sparse one.

    Examples
    --------
    >>> import spx
    >>> A = spx.csr_array([[3, 0, 4], [0, 2, 0]])
    >>> spx.einsum("ij,ij->i", A, A).toarray()
    array([25,  4])
    """
    arrays = [_operand(x) for x in operands]
    dtype = np.result_type(*(x.dtype for x in arrays))
    return summation.einsum(subscripts, [x.astype(dtype, copy=False) for x in arrays])
