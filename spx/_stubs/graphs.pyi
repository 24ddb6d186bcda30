"""The graph functions whose results are sparse, and those that scipy lacks."""

# ruff: noqa: F403, F405

from typing import Any, Literal, Protocol, overload

import numpy as np
from numpy.typing import DTypeLike

from .classes import csr_array
from .operands import *

class MaximumFlowResult(Protocol):
    flow_value: int
    flow: csr_array

def breadth_first_tree(csgraph: Operand, i_start: Integer, directed: bool = True) -> csr_array: ...

depth_first_tree = breadth_first_tree

def minimum_spanning_tree(csgraph: Operand, overwrite: bool = False) -> csr_array: ...
def reconstruct_path(csgraph: Operand, predecessors: Indices, directed: bool = True) -> csr_array: ...
def csgraph_from_dense(
    graph: DenseLike, null_value: float | None = 0, nan_null: bool = True, infinity_null: bool = True
) -> csr_array: ...
def csgraph_from_masked(graph: DenseLike) -> csr_array: ...
def maximum_flow(
    csgraph: Sparse, source: Integer, sink: Integer, *, method: Literal["edmonds_karp", "dinic"] = "dinic"
) -> MaximumFlowResult: ...
def laplacian(
    csgraph: Operand,
    normed: bool = False,
    return_diag: bool = False,
    use_out_degree: bool = False,
    *,
    copy: bool = True,
    form: Literal["array", "function", "lo"] = "array",
    dtype: DTypeLike | None = None,
    symmetrized: bool = False,
) -> Any: ...
def pagerank(
    A: Operand, *, damping: float = 0.85, personalization: DenseLike | None = None, tol: float = 1e-09
) -> Vector[np.float64]: ...
@overload
def triangles(A: Operand, *, per_node: Literal[False] = False) -> int: ...
@overload
def triangles(A: Operand, *, per_node: Literal[True]) -> Vector[np.int64]: ...
