"""Renumbering a matrix whose unknowns come in no useful order, as a mesh's or a neighbour graph's often do."""

import numpy as np

from .._kernels import Buffer, is_device
from .._kernels.groups.graphs import graphs
from .._ops.core.canonical import order_of
from .._ops.core.operand import Sparse, stored
from ._tuning import LEAST_GATHERING, NEAR

_SAMPLES = 255


def _spread(first: Buffer, second: Buffer) -> float:
    return float(np.median(abs(first - second)))


def gathered(A: Sparse) -> tuple[Sparse, Buffer] | None:
    """A[order][:, order] and that order, if a breadth-first one brings the entries much nearer to the diagonal.

    A product then finds its pieces of x in the first-level cache.
    """
    if is_device(A.data) or not A._form.compressed or A.shape[0] < LEAST_GATHERING * NEAR or A.nnz < A.shape[0]:
        return None
    order_of(A)  # the indices are followed below
    M, places = stored(A), np.random.default_rng(0).integers(A.nnz, size=_SAMPLES)
    rows, cols = M.indptr.searchsorted(places.astype(M.indptr.dtype), "right") - 1, M.cols[places]
    if (spread := _spread(rows, cols)) < NEAR:
        return None
    reached = graphs(M.data).breadth_first_order(M, int(rows[0]), False)[0]
    order = np.append(reached, np.delete(np.arange(M.m, dtype=reached.dtype), reached))
    rank = np.empty(M.m, M.cols.dtype)
    rank[order] = np.arange(M.m)
    if _spread(rank[rows], rank[cols]) * LEAST_GATHERING > spread:
        return None
    B = A[:, order] if A._form.transposed else A[order]
    B.indices = rank[B.indices]
    return B, order
