"""Connected components, and the lightest forest that keeps them connected."""

import numpy as np
import scipy

from .._kernels.groups.graphs import graphs
from .._ops.core.operand import Sparse
from ._view import (
    FLOAT64,
    GraphLike,
    Nodes,
    out_edges,
    overwrite_with,
    result_like,
    sparse_graph,
    stored_edges,
)

# Strong components are numbered as the installed scipy numbers them, which follows its search. Before 1.18 that went
# backwards along each row, and sorted the rows first unless they held float64.
_EARLY_SCIPY = np.lib.NumpyVersion(scipy.__version__) < "1.18.0.dev0"


def connected_components(
    csgraph: GraphLike, directed: bool = True, connection: str = "weak", return_labels: bool = True
) -> int | tuple[int, Nodes]:
    """Find the connected components of a graph.

    Parameters
    ----------
    csgraph : (n, n) sparse array, array_like or masked array
    directed : bool, default True
        If False, every edge may be followed both ways, and `connection` makes no difference.
    connection : {"weak", "strong"}, default "weak"
        In a strong component each node has a path to each other. A weak one ignores the edges' directions.
    return_labels : bool, default True

    Returns
    -------
    count : int
    labels : (n,) ndarray of int32
        Only if asked for. The number of each node's component.

    Examples
    --------
    >>> from spx import csgraph
    >>> csgraph.connected_components([[0, 0, 1], [0, 0, 0], [0, 0, 0]])
    (2, array([0, 1, 0], dtype=int32))
    """
    if connection.lower() not in ("weak", "strong"):
        raise ValueError("connection must be 'weak' or 'strong'")
    if directed and connection.lower() == "strong":
        M = out_edges(csgraph, weighted=False, parallel=not _EARLY_SCIPY)
        count, labels = graphs(M.data).strong_components(M, backwards=_EARLY_SCIPY)
    else:
        M = stored_edges(csgraph)
        count, labels = graphs(M.data).weak_components(M)
    return (count, labels) if return_labels else count


def minimum_spanning_tree(csgraph: GraphLike, overwrite: bool = False) -> Sparse:
    """Find the lightest set of edges that keeps each component connected, whatever their directions.

    Parameters
    ----------
    csgraph : (n, n) sparse array, array_like or masked array
    overwrite : bool, default False
        Let a CSR array of float64 become the tree.

    Returns
    -------
    (n, n) csr_array of float64
        The chosen entries of `csgraph`. Of equal ones the first is chosen. As in scipy, an edge of weight zero
        joins its nodes, but is not stored.

    Examples
    --------
    >>> from spx import csgraph
    >>> csgraph.minimum_spanning_tree([[0, 1, 5], [0, 0, 2], [0, 0, 0]]).toarray()
    array([[0., 1., 0.],
           [0., 0., 2.],
           [0., 0., 0.]])
    """
    A = sparse_graph(csgraph, keeps_matrix=True)
    tree = result_like(csgraph, A, graphs(A.data).spanning_forest(out_edges(A)))
    if overwrite and getattr(csgraph, "_format", None) == "csr" and A.dtype == FLOAT64:
        overwrite_with(csgraph, tree)
    return tree
