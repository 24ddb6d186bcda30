"""The one view of a graph: what each kind of input means as edges, and what kind of result it gets."""

import sys
import warnings
from operator import attrgetter
from typing import TypeAlias, cast

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.sparse import issparse

from .._arrays.base import FAMILIES, FREE_THREADED, own
from .._kernels import Buffer, Matrix, cpu
from .._kernels.groups.graphs import graphs
from .._ops.core.callers import SPX, first_frame_outside
from .._ops.core.canonical import canonical_rows
from .._ops.core.operand import Sparse, is_sparse, native, new_tuple, stored

GraphLike: TypeAlias = Sparse | ArrayLike
Floats: TypeAlias = NDArray[np.float64]
Nodes: TypeAlias = NDArray[np.int32]

FLOAT64 = np.dtype(np.float64)
_CSR_FIELDS = attrgetter("indptr", "indices", "data", "_shape")  # in one step, which other threads cannot split
_BOOL = np.dtype(bool)
_NO_EDGE = (0, np.inf, np.nan)


def warn(message: str) -> None:
    """Warn at the line of the user's code that called into spx."""
    warnings.warn(message, UserWarning, stacklevel=first_frame_outside((SPX,))[1])


def is_pydata(graph: object) -> bool:
    return isinstance(graph, getattr(sys.modules.get("sparse"), "SparseArray", ()))


def is_dense(graph: object) -> bool:
    return not (is_sparse(graph) or issparse(graph) or is_pydata(graph))


def as_spx(graph: GraphLike, fill_values: tuple[float, ...] = _NO_EDGE) -> Sparse:
    """A sparse array of spx's, scipy's or pydata's as spx's. One on a GPU is refused."""
    A = cast(Sparse, graph)
    if is_pydata(A):
        A = A.to_scipy_sparse(accept_fv=fill_values)
        A = A if A.format in ("csr", "csc") else A.tocsc()  # as in scipy, whose search orders follow from it
    if issparse(A):
        A = own(A)
    if A._form.native or A._form.batched:
        graphs(A.data)
    return A


def dense_graph(graph: GraphLike) -> Buffer:
    values = np.asarray(graph)
    if values.ndim != 2:
        raise ValueError("graph should have two dimensions")
    if values.shape[0] != values.shape[1]:
        raise ValueError("graph should be a square array")
    return values.astype(FLOAT64) if values.dtype.kind == "O" else values


def null_entries(values: Buffer, null_value: float | None = 0, nan_null: bool = True, inf_null: bool = True) -> Buffer:
    """Where a dense graph has no edge. Only an exact match counts, so that a tiny weight is an edge."""
    if null_value is None:
        null = np.zeros(values.shape, bool)
    else:
        null = values == np.asarray(null_value).item()  # a Python number takes the precision of the values
        nan_null, inf_null = nan_null or bool(np.isnan(null_value)), inf_null or bool(np.isinf(null_value))
    if nan_null and values.dtype.kind in "fc":
        null |= np.isnan(values)
    if inf_null and values.dtype.kind in "fc":
        null |= np.isinf(values)
    return null


def dense_entries(graph: GraphLike) -> tuple[Buffer, Buffer]:
    """The values of a dense or masked graph, and where it has no edge."""
    values = dense_graph(graph)
    return values, np.ma.getmaskarray(graph) if isinstance(graph, np.ma.MaskedArray) else null_entries(values)


def compress_dense(values: Buffer, null: Buffer, *, as_matrix: bool = False) -> Sparse:
    is_edge = ~np.asarray(null)
    indptr, _, cols, _, _, _ = cpu.from_dense(is_edge)
    weights = values[is_edge].astype(FLOAT64, copy=False)
    return FAMILIES[as_matrix]["csr"]((weights, cols, indptr), shape=values.shape)


def sparse_graph(graph: GraphLike, *, square: bool = True, keeps_matrix: bool = False) -> Sparse:
    """Any graph as one of spx's CSR, CSC or COO arrays on the host. Those formats are not copied.

    With `keeps_matrix` a `numpy.matrix` becomes a sparse matrix, as in some of scipy's functions.
    """
    if is_dense(graph):
        return compress_dense(*dense_entries(graph), as_matrix=keeps_matrix and isinstance(graph, np.matrix))
    A = as_spx(graph)
    shape = A._shape
    if len(shape) != 2:
        raise ValueError("compressed-sparse graph must be 2-D")
    if square and shape[0] != shape[1]:
        raise ValueError("compressed-sparse graph must be shape (N, N)")
    if A._format == "bsr":  # its blocks are filled out with zeros, which are no edges
        return A._from_matrix("csr", shape, cpu.drop_zeros(stored(native(A))))
    return native(A)


def with_weights(M: Matrix) -> Matrix:
    if M.data.dtype == FLOAT64:
        return M
    return M.with_data(M.data.astype(FLOAT64) if M.data.dtype.kind == "c" else cpu.copy(M.data, FLOAT64))


def _plain_rows(graph: GraphLike) -> Matrix | None:
    """A short cut for a square CSR array, without which a search of a small graph would take twice as long."""
    if getattr(graph, "_format", None) != "csr" or not issparse(graph):
        return None
    indptr, cols, data, shape = _CSR_FIELDS(own(graph) if FREE_THREADED else graph)
    return new_tuple(Matrix, (indptr, None, cols, data, *shape)) if len(shape) == 2 and shape[0] == shape[1] else None


def stored_edges(graph: GraphLike, *, square: bool = True) -> Matrix:
    """The edges of the graph or of its transpose, in compressed form and in no particular order."""
    M = _plain_rows(graph) or stored(sparse_graph(graph, square=square))
    return cpu.transpose(M.swapped()) if M.indptr is None else M


def out_edges(
    graph: GraphLike, *, directed: bool = True, weighted: bool = True, parallel: bool = False, square: bool = True
) -> Matrix:
    """The edges that leave each node, in the order and with the weights that scipy's algorithms see.

    In a compressed array of float64, or of any dtype if `parallel`, each stored entry is an edge of its own. Otherwise
    the rows are sorted and duplicates add up. Unless `directed`, the result may be the transpose.
    """
    M = _plain_rows(graph)
    if M and M.data.dtype == FLOAT64:
        return M
    A = sparse_graph(graph, square=square)
    M = stored(A)
    if M.indptr is None and M.data.dtype.kind == "b":
        M = canonical_rows(M)  # True + True is True
    merged = M.indptr is None or not (parallel or M.data.dtype == FLOAT64)
    if weighted or M.data.dtype.kind == "c":  # a complex graph always gets NumPy's warning
        M = with_weights(M)
    if directed and A._form.transposed:
        M = cpu.transpose(M)
    return canonical_rows(M) if merged else M


def undirected(M: Matrix, weighted: bool) -> Matrix:
    """Each node's own edges, and then those that lead to it."""
    kernels = graphs(M.data)
    return M if kernels.is_symmetric(M, weighted) else kernels.both_ways(M, weighted)


def symmetric_pattern(M: Matrix) -> Matrix:
    """The canonical pattern of M and its transpose together. Its values mean nothing."""
    if graphs(M.data).is_symmetric(M, False):
        return M
    pattern = canonical_rows(M.with_data(np.ones(M.data.shape, _BOOL)))
    return cast(Matrix, cpu.merge(pattern, cpu.transpose(pattern), np.logical_or, (_BOOL,) * 3, keep_zeros=True))


def result_like(graph: GraphLike, A: Sparse, M: Matrix) -> Sparse:
    """M as CSR of the kind that the user gave: `graph` as it came, of which `sparse_graph` made A."""
    result = A._from_matrix("csr", A._shape, M)
    if is_pydata(graph):
        return type(graph).from_scipy_sparse(result.to_scipy(), fill_value=graph.fill_value)  # type: ignore[union-attr]
    return result


def overwrite_with(graph: GraphLike, result: Sparse) -> None:
    """Give a sparse array of spx's or scipy's the contents of another of its format. Its old buffers stay whole."""
    for name in (*result._form.buffers, "has_canonical_format"):
        setattr(graph, name, getattr(result, name))
