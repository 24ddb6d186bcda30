"""Matchings between a matrix's rows and its columns, in which a stored entry joins its row to its column."""

import numpy as np
from numpy.typing import NDArray

from .._kernels import Matrix, cpu
from .._kernels.groups.graphs import graphs
from .._ops.core.warn import warn_inefficient
from ._view import GraphLike, Nodes, is_dense, out_edges, stored_edges, warn


def _require_sparse(graph: GraphLike) -> None:
    if is_dense(graph):
        raise TypeError("graph must be sparse")


def maximum_bipartite_matching(graph: GraphLike, perm_type: str = "row") -> Nodes:
    """Pair as many rows with columns as the stored entries allow.

    Parameters
    ----------
    graph : (m, n) sparse array or matrix
    perm_type : {"row", "column"}, default "row"
        Return the row for each column, or the column for each row.

    Returns
    -------
    (n,) or (m,) ndarray of int32
        -1 where there is no partner.

    Examples
    --------
    >>> import spx
    >>> spx.csgraph.maximum_bipartite_matching(spx.csr_array([[1, 1, 0], [1, 0, 0]]))
    array([ 1,  0, -1], dtype=int32)
    """
    _require_sparse(graph)
    M = out_edges(graph, weighted=False, parallel=True, square=False)
    column_of, row_of = graphs(M.data).maximum_matching(M)
    return column_of if perm_type == "column" else row_of


def structural_rank(graph: GraphLike) -> np.intp:
    """Find the greatest rank that a matrix with these stored entries could have.

    Parameters
    ----------
    graph : (m, n) sparse array or matrix

    Returns
    -------
    int
        The size of a maximum matching.

    Examples
    --------
    >>> import spx
    >>> int(spx.csgraph.structural_rank(spx.csr_array([[1, 1, 1], [1, 0, 0], [1, 0, 0]])))
    2
    """
    _require_sparse(graph)
    M = stored_edges(graph, square=False)
    if getattr(graph, "_format", None) in ("bsr", "dia", "dok", "lil"):
        warn_inefficient("Input matrix should be in CSC, CSR, or COO matrix format")
    column_of, _ = graphs(M.data).maximum_matching(M)
    return np.intp(np.count_nonzero(column_of >= 0))


def _costs(graph: GraphLike, maximize: bool) -> Matrix:
    """The entries that may be chosen, with the costs whose sum is to be least."""
    M = cpu.normalised(out_edges(graph, square=False))
    if not M.data.all():
        warn("explicit zero weights are removed before matching")
        M = cpu.drop_zeros(M)
    if maximize:
        M = M.with_data(-M.data)
    if np.isfinite(M.data).all():
        return M
    if (M.data == -np.inf).any():
        raise ValueError("no full matching exists with a finite best weight: one weight is infinitely good")
    return cpu.drop_zeros(M.with_data(np.where(M.data < np.inf, M.data, 0)))


def min_weight_full_bipartite_matching(
    biadjacency: GraphLike, maximize: bool = False
) -> tuple[NDArray[np.integer], NDArray[np.integer]]:
    """Pair every row with a column, or every column with a row if those are fewer, at the least total weight.

    Parameters
    ----------
    biadjacency : (m, n) sparse array or matrix
        The weights. Stored zeros are dropped with a warning, as in scipy.
    maximize : bool, default False
        Seek the greatest total weight.

    Returns
    -------
    rows, columns : (min(m, n),) ndarray of int
        The pairs, by rising row.

    Raises
    ------
    ValueError
        If the stored entries allow no such pairing.

    Examples
    --------
    >>> import spx
    >>> spx.csgraph.min_weight_full_bipartite_matching(spx.csr_array([[1, 2], [1, 5]]))
    (array([0, 1]), array([1, 0], dtype=int32))
    """
    _require_sparse(biadjacency)
    M = _costs(biadjacency, maximize)
    partners = graphs(M.data).cheapest_assignment(M if M.m <= M.n else cpu.transpose(M))
    if partners is None:
        raise ValueError("no full matching exists")
    if M.m <= M.n:
        return np.arange(M.m), partners
    columns = np.argsort(partners)
    return partners[columns], columns
