"""Maximum flow."""

import numpy as np

from .._arrays.scipy_internals import MaximumFlowResult
from .._kernels import Matrix, cpu
from .._kernels.groups.graphs import graphs
from .._ops.core.canonical import canonical_rows
from .._ops.core.operand import INT32_MAX, Sparse, stored
from ._view import GraphLike, is_pydata, result_like, sparse_graph, symmetric_pattern

_INT64_MAX = 2**63 - 1


def _capacities(A: Sparse) -> Matrix:
    if A.dtype.kind not in "iu":
        raise ValueError("graph capacities must be integers")
    M = canonical_rows(stored(A.tocsr()), merge=False)
    return M.with_data(np.minimum(M.data, _INT64_MAX)) if M.data.dtype == np.uint64 else M


def maximum_flow(csgraph: GraphLike, source: int, sink: int, *, method: str = "dinic") -> MaximumFlowResult:
    """Find the greatest flow from one node to another that the edges' capacities allow.

    Parameters
    ----------
    csgraph : (n, n) csr_array or csr_matrix of int
        The capacities. Parallel ones add up, and a negative one counts as zero.
    source, sink : int
    method : {"dinic", "edmonds_karp"}, default "dinic"
        scipy's names. Both run a push-relabel method, which finds a flow of the same value.

    Returns
    -------
    MaximumFlowResult
        Its ``flow_value`` is the total, and its ``flow`` a CSR array of the net flow along each edge and against it.
        That is of int32, or of int64 if a flow needs it.

    Raises
    ------
    OverflowError
        If the total does not fit in int64.

    Examples
    --------
    >>> import spx
    >>> result = spx.csgraph.maximum_flow(spx.csr_array([[0, 5, 1], [0, 0, 3], [0, 0, 0]]), 0, 2)
    >>> int(result.flow_value)
    4
    """
    if getattr(csgraph, "_format", None) != "csr" and not is_pydata(csgraph):
        raise TypeError("graph must be in CSR format")
    A = sparse_graph(csgraph)
    capacities = _capacities(A)
    if source == sink:
        raise ValueError("source and sink vertices must differ")
    for name, node in ("source", source), ("sink", sink):
        if not 0 <= node < capacities.n:
            raise ValueError(f"{name} value ({node}) must be between 0 and {capacities.n - 1}")
    if method not in ("dinic", "edmonds_karp"):
        raise ValueError(f"method must be 'dinic' or 'edmonds_karp', not {method!r}")
    arcs = symmetric_pattern(capacities)
    value, flow = graphs(A.data).greatest_flow(arcs, capacities, int(source), int(sink))
    index_dtype = np.int32 if len(flow) <= INT32_MAX else np.int64
    indptr, cols = cpu.copy(arcs.indptr, index_dtype), cpu.copy(arcs.cols, index_dtype)
    if flow.max(initial=0) <= INT32_MAX:
        flow = cpu.copy(flow, np.int32)
    return MaximumFlowResult(np.int64(value), result_like(csgraph, A, Matrix(indptr, None, cols, flow, *A.shape)))
