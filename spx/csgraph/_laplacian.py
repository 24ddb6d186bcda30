"""The Laplacian D - A, where A has lost its diagonal and D holds its sums along one axis."""

from collections.abc import Callable
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import DTypeLike
from scipy.sparse.linalg import LinearOperator

from .._kernels import Buffer, Matrix, cpu
from .._ops.core.canonical import coalesced
from .._ops.core.operand import Sparse, stored
from ._view import FLOAT64, GraphLike, as_spx, is_dense, is_pydata, overwrite_with

Product: TypeAlias = Callable[[Buffer], Buffer]
Laplacian: TypeAlias = Sparse | Buffer | Product | LinearOperator

_INT64 = np.dtype(np.int64)


class _Options(NamedTuple):
    normed: bool
    axis: int  # along which the degrees add up
    copy: bool
    dtype: DTypeLike | None
    symmetrized: bool


def _cast(A: Sparse, dtype: np.dtype) -> Sparse:
    """A as COO, with its entries cast one by one, so that they stay as they lie and no sum of them wraps."""
    A = coalesced(A.tocoo()) if A.dtype == bool else A.tocoo()  # True + True is True
    return A if A.dtype == dtype else A._from_coords(A.shape, A.coords, A.data.astype(dtype))


def _require_int64_degrees(A: Sparse | Buffer, axis: int, symmetrized: bool) -> None:
    values = A if isinstance(A, np.ndarray) else A.tocoo().data
    if not values.size or 2 * values.size * max(int(values.max()), -int(values.min())) < 2**63:
        return
    sizes: Buffer = abs(A.astype(FLOAT64) if isinstance(A, np.ndarray) else _cast(A, FLOAT64))  # type: ignore[arg-type]
    if (sizes.sum(axis).max() + symmetrized * sizes.sum(1 - axis).max()) >= 2**63:
        raise OverflowError("the weights are too large for a Laplacian of int64: convert them to float64")


def _working_dtype(given: np.dtype, normed: bool) -> np.dtype:
    """One in which the degrees neither wrap nor lose their sign."""
    if given.kind in "fc":
        return given.newbyteorder("=")
    return FLOAT64 if normed else _INT64


def _result_dtype(given: np.dtype, asked: DTypeLike | None, *parts: Buffer) -> np.dtype:
    """The dtype asked for, or else the graph's own if it holds every part of the result."""
    working = parts[0].dtype
    own_dtype = given.newbyteorder("=") if given.kind == working.kind else working
    dtype: np.dtype = own_dtype if asked is None else np.dtype(asked)
    if dtype.kind in "iu" and working == _INT64 and dtype != _INT64:
        limits = np.iinfo(dtype)
        if any(part.size and not limits.min <= part.min() <= part.max() <= limits.max for part in parts):
            if asked is not None:
                raise OverflowError(f"the Laplacian's values do not fit in {dtype}")
            return working
    return dtype


def _roots(degrees: Buffer) -> Buffer:
    """The scale of each row and column of a normed Laplacian. An isolated node keeps its zeros."""
    return np.where(degrees == 0, 1, np.sqrt(degrees))


def _off_diagonal(M: Matrix) -> Matrix:
    is_loop = M.rows == M.cols
    if not is_loop.any():
        return M
    kept = ~is_loop
    return Matrix(None, M.rows[kept], M.cols[kept], M.data[kept], M.m, M.n)


def _of_sparse(A: Sparse, normed: bool, axis: int) -> tuple[Sparse, Buffer]:
    """As COO in scipy's order: A's entries off the diagonal, and then the whole diagonal."""
    entries = stored(A.tocoo())
    cpu.order(entries)  # checks the indices
    edges = _off_diagonal(cpu.normalised(entries))
    diagonal = degrees = cpu.sum_columns(edges.swapped() if axis else edges, edges.data.dtype)
    data = np.empty(len(edges.data) + edges.n, edges.data.dtype)
    weights = np.multiply(edges.data, -1, out=data[: len(edges.data)])
    if normed:
        diagonal, degrees = degrees != 0, _roots(degrees)
        weights /= degrees.take(edges.rows)
        weights /= degrees.take(edges.cols)
    data[len(weights) :] = diagonal
    nodes = np.arange(edges.n, dtype=edges.cols.dtype)
    coords = np.concatenate((edges.rows, nodes)), np.concatenate((edges.cols, nodes))
    return A._from_coords(A.shape, coords, data), degrees


def _of_dense(L: Buffer, normed: bool, axis: int) -> Buffer:
    """Turn L into its Laplacian, and return the degrees."""
    np.fill_diagonal(L, 0)
    diagonal = degrees = L.sum(axis)
    if normed:
        diagonal, degrees = degrees != 0, _roots(degrees)
        L /= degrees
        L /= degrees[:, None]
    L *= -1
    np.fill_diagonal(L, diagonal)
    return degrees


def _sparse_form(A: Sparse, options: _Options) -> tuple[Sparse, Buffer]:
    work = _cast(A, _working_dtype(A.dtype, options.normed))
    L, degrees = _of_sparse(work + work.T.conj() if options.symmetrized else work, options.normed, options.axis)
    if work.dtype != A.dtype and not options.normed:
        L.sum_duplicates()
    dtype = _result_dtype(A.dtype, options.dtype, L.data)
    if L.dtype != dtype:
        L = coalesced(_cast(L, dtype))
    return _as_dia(L) if A.format == "dia" and not options.normed else L, degrees.astype(dtype)


def _as_dia(L: Sparse) -> Sparse:
    """``todia``, without its warning of many diagonals: the graph had them already."""
    offsets, places = np.unique(L.col - L.row, return_inverse=True)
    diagonals = np.zeros((len(offsets), L.shape[1]), L.dtype)
    diagonals[places, L.col] = L.data
    return L._family["dia"]((diagonals, offsets), shape=L.shape)


def _dense_form(A: Buffer, options: _Options) -> tuple[Buffer, Buffer]:
    normed, axis, copy, dtype, symmetrized = options
    in_place = not copy and A.flags.writeable
    L = A.astype(_working_dtype(A.dtype, normed), copy=not in_place)
    if symmetrized:
        L += L.T.conj()
    degrees = _of_dense(L, normed, axis)
    dtype = _result_dtype(A.dtype, dtype, L)
    if in_place and L is not A and _result_dtype(A.dtype, None, L) == A.dtype:
        A[...] = L
        L = A
    return L.astype(dtype, copy=False), degrees.astype(dtype)


def _product_form(A: Sparse | Buffer, options: _Options) -> tuple[Product, Buffer]:
    """The product with the Laplacian, which is never formed."""
    normed, axis, copy, dtype, symmetrized = options
    given, working = A.dtype, _working_dtype(A.dtype, normed)
    if isinstance(A, np.ndarray):
        A = A.astype(working, copy=copy)
    elif working != given:
        A = _cast(A, working)
    sums, loops = np.asarray(A.sum(axis)).ravel(), A.diagonal()
    if symmetrized:
        sums, loops = sums + np.asarray(A.sum(1 - axis)).ravel().conj(), loops + loops.conj()
    degrees = _roots(sums - loops) if normed else sums - loops

    def product(x: Buffer) -> Buffer:
        X = np.asarray(x)
        X = X[:, None] if X.ndim == 1 else X
        X = X / degrees[:, None] if normed else X
        Y = sums[:, None] * X - A @ X
        if symmetrized:
            Y -= (A.T @ X.conj()).conj()
        return (Y / degrees[:, None] if normed else Y).reshape(np.shape(x))

    return product, degrees.astype(_result_dtype(given, dtype, degrees))


def _operand(graph: GraphLike) -> Sparse | Buffer:
    A = np.asarray(graph) if is_dense(graph) else as_spx(graph, fill_values=(0,))
    if A.ndim != 2 or A.shape[0] != A.shape[1]:
        raise ValueError("csgraph must be a square matrix or array")
    return A


def laplacian(
    csgraph: GraphLike,
    normed: bool = False,
    return_diag: bool = False,
    use_out_degree: bool = False,
    *,
    copy: bool = True,
    form: str = "array",
    dtype: DTypeLike | None = None,
    symmetrized: bool = False,
) -> Laplacian | tuple[Laplacian, Buffer]:
    """Form the Laplacian of a graph: its degrees on the diagonal, and its negated weights off it.

    Parameters
    ----------
    csgraph : (n, n) sparse array or array_like
        The weights. Those on the diagonal are ignored.
    normed : bool, default False
        Divide each row and each column by the square root of its degree.
    return_diag : bool, default False
    use_out_degree : bool, default False
        Take a degree as the sum of a row, not that of a column.
    copy : bool, default True
        If False, a dense or COO array becomes its Laplacian, provided that its dtype can hold that. An array
        of another format is left as it is.
    form : {"array", "function", "lo"}, default "array"
        The matrix itself, a function that multiplies by it, or a ``LinearOperator``.
    dtype : dtype, optional
        By default that of `csgraph`. Integers and booleans give float64 if `normed`, and otherwise int64 where
        their own dtype cannot hold the result.
    symmetrized : bool, default False
        Use ``csgraph + csgraph.T.conj()``.

    Returns
    -------
    L : coo_array, ndarray, callable or LinearOperator
        Dense for a dense graph. A DIA array gives DIA, unless `normed`.
    degrees : (n,) ndarray
        Only with `return_diag`. If `normed` they are the square roots, with 1 for an isolated node.

    Examples
    --------
    >>> import spx
    >>> spx.csgraph.laplacian(spx.csr_array([[0, 2], [2, 0]])).toarray()
    array([[ 2, -2],
           [-2,  2]])
    """
    A, options = _operand(csgraph), _Options(normed, int(bool(use_out_degree)), copy, dtype, symmetrized)
    if A.dtype.kind in "iu" and not normed:
        _require_int64_degrees(A, options.axis, symmetrized)
    L: Laplacian
    if form in ("function", "lo"):
        L, degrees = _product_form(A, options)
        if form == "lo":
            L = LinearOperator(A.shape, matvec=L, matmat=L, dtype=degrees.dtype)
    elif form != "array":
        raise ValueError(f"Invalid form: {form!r}")
    elif isinstance(A, np.ndarray):
        L, degrees = _dense_form(A, options)
    else:
        L, degrees = _sparse_form(A, options)
        if is_pydata(csgraph):
            L = type(csgraph).from_scipy_sparse(L.to_scipy())  # type: ignore[union-attr]
        elif not (copy or symmetrized) and A.format == "coo" and L.dtype == A.dtype:
            overwrite_with(csgraph, L)
            L = csgraph
    return (L, degrees) if return_diag else L
