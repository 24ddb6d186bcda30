"""Between sparse, dense and masked graphs."""

import numpy as np
from numpy.typing import ArrayLike

from .._kernels.groups.graphs import graphs
from .._ops.core.operand import Sparse
from ._memory import require_memory
from ._view import Floats, GraphLike, compress_dense, dense_graph, is_dense, null_entries, out_edges, sparse_graph


def csgraph_from_dense(
    graph: ArrayLike, null_value: float | None = 0, nan_null: bool = True, infinity_null: bool = True
) -> Sparse:
    """Make a sparse graph of a dense one.

    Parameters
    ----------
    graph : (n, n) array_like
    null_value : float or None, default 0
        The value that means no edge. Only an exact match counts.
    nan_null, infinity_null : bool, default True
        Whether NaN, and whether infinity of either sign, also means no edge.

    Returns
    -------
    csr_array
        Of float64. A ``numpy.matrix`` gives a ``csr_matrix``.

    Examples
    --------
    >>> from spx import csgraph
    >>> csgraph.csgraph_from_dense([[-1, 0], [2, -1]], null_value=-1).data
    array([0., 2.])
    """
    values = dense_graph(graph)
    null = null_entries(values, null_value, nan_null, infinity_null)
    return compress_dense(values, null, as_matrix=isinstance(graph, np.matrix))


def csgraph_from_masked(graph: ArrayLike) -> Sparse:
    """Make a sparse graph whose edges are the entries that a mask leaves.

    Parameters
    ----------
    graph : (n, n) numpy.ma.MaskedArray

    Returns
    -------
    csr_array
        Of float64.

    Examples
    --------
    >>> import numpy as np
    >>> from spx import csgraph
    >>> csgraph.csgraph_from_masked(np.ma.masked_equal([[9, 0], [2, 9]], 9)).data
    array([0., 2.])
    """
    return compress_dense(dense_graph(graph), np.ma.getmaskarray(np.ma.asarray(graph)))


def csgraph_masked_from_dense(
    graph: ArrayLike,
    null_value: float | None = 0,
    nan_null: bool = True,
    infinity_null: bool = True,
    copy: bool = True,
) -> np.ma.MaskedArray:
    """Mask the entries of a dense graph that are no edges.

    Parameters
    ----------
    graph : (n, n) array_like
    null_value, nan_null, infinity_null
        As for `csgraph_from_dense`.
    copy : bool, default True
        If False, the result shares the values of `graph`.

    Returns
    -------
    numpy.ma.MaskedArray

    Examples
    --------
    >>> from spx import csgraph
    >>> csgraph.csgraph_masked_from_dense([[0, 3], [2, 0]]).tolist()
    [[None, 3], [2, None]]
    """
    values = dense_graph(graph)
    masked = np.ma.MaskedArray(values, null_entries(values, null_value, nan_null, infinity_null), copy=copy)
    if null_value is not None and np.isfinite(null_value):
        masked.fill_value = null_value
    return masked


def csgraph_to_dense(csgraph: GraphLike, null_value: float = 0) -> Floats:
    """Make a dense graph of a sparse one.

    Unlike ``toarray``, it takes the lightest of parallel edges, and can tell a stored zero from no edge.

    Parameters
    ----------
    csgraph : (n, n) sparse array or matrix
    null_value : float, default 0
        What stands where there is no edge.

    Returns
    -------
    (n, n) ndarray of float64

    Examples
    --------
    >>> import spx
    >>> A = spx.csr_array(([5.0, 2.0], [1, 1], [0, 2, 2]), shape=(2, 2))
    >>> spx.csgraph.csgraph_to_dense(A, null_value=-1)
    array([[-1.,  2.],
           [-1., -1.]])
    """
    if is_dense(csgraph):
        raise ValueError("csgraph must be sparse")
    A = sparse_graph(csgraph)
    require_memory(A.shape, 8)
    M = out_edges(A, parallel=True)
    return graphs(M.data).lightest_edges(M, np.nan if null_value is None else null_value)


def csgraph_to_masked(csgraph: GraphLike) -> np.ma.MaskedArray:
    """Make a masked graph of a sparse one.

    Parameters
    ----------
    csgraph : (n, n) sparse array or matrix

    Returns
    -------
    (n, n) numpy.ma.MaskedArray of float64
        Masked where there is no edge of finite weight.

    Examples
    --------
    >>> import spx
    >>> spx.csgraph.csgraph_to_masked(spx.csr_array([[0, 3], [0, 0]])).tolist()
    [[None, 3.0], [None, None]]
    """
    return np.ma.masked_invalid(csgraph_to_dense(csgraph, np.nan), copy=False)
