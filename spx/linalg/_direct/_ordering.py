"""The choice of an order of elimination that keeps a Cholesky factor sparse."""

from typing import Literal, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from ..._kernels import Matrix
from ..._kernels.groups.factorisations import Tree, factorisations
from . import _tuning

Ordering: TypeAlias = Literal["auto", "natural", "minimum_degree", "nested_dissection"] | ArrayLike
_NAMES = "auto", "natural", "minimum_degree", "nested_dissection"


def _permutation(given: ArrayLike, n: int) -> np.ndarray:
    order = np.asarray(given)
    if order.shape != (n,) or (n and (order.dtype.kind not in "iu" or order.min() < 0 or order.max() >= n)):
        raise ValueError(f"the ordering must be one of {', '.join(_NAMES)}, or hold each of the {n} rows once")
    return order


def ordered_tree(matrix: Matrix, ordering: Ordering, lasting: bool) -> Tree:
    """The elimination tree of a mirrored pattern.

    "auto" keeps a narrow band as it is. Otherwise it takes minimum degree, and also tries nested dissection if the
    factor would still take much longer to compute than that ordering does. A `lasting` factor repays it sooner,
    since its many solves gain too.
    """
    kernels = factorisations(matrix.data)
    graph = kernels.adjacency(matrix)
    if not isinstance(ordering, str) or ordering not in _NAMES:
        return kernels.elimination_tree(graph, _permutation(ordering, matrix.n))
    is_band = graph.envelope <= _tuning.NARROW_ENVELOPE * (graph.edges + graph.vertices)
    if ordering == "natural" or (ordering == "auto" and is_band):
        return kernels.elimination_tree(graph, np.arange(matrix.n, dtype=np.int32))
    merged, classes = kernels.merge_twins(graph, int(_tuning.MERGED_SHARE * graph.vertices)) or (graph, None)

    def tree_with(leaf: int) -> Tree:
        order = kernels.dissect(merged, leaf)
        if classes is not None:
            rank = np.empty_like(order)
            rank[order] = np.arange(len(order), dtype=np.int32)
            order = np.argsort(rank[classes], kind="stable")
        return kernels.elimination_tree(graph, order)

    leaf = min(max(merged.vertices // _tuning.LEAVES, _tuning.LEAF_SIZES[0]), _tuning.LEAF_SIZES[1])
    if ordering == "nested_dissection":
        return tree_with(leaf)
    greedy = tree_with(merged.vertices)
    break_even = _tuning.DISSECTION_FOR_MANY_SOLVES if lasting else _tuning.DISSECTION_FOR_ONE_SOLVE
    if ordering == "minimum_degree" or greedy.operations < break_even * merged.edges:
        return greedy
    return min(greedy, tree_with(leaf), key=lambda tree: tree.operations)
