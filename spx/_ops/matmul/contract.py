"""Contractions over any axes, each folded into one product of two matrices.

Each is written once, for native, batched and traced operands, in the steps of an `Algebra`.
"""

import math
from collections.abc import Sequence

from ..._kernels import Buffer
from ..core.operand import AnyArray, Sparse
from .algebra import ACCURATE, FAST, Algebra
from .axes import Contraction, TensordotAxes, contraction, matmul_axes, tensordot_axes


def _folded(X: Buffer, algebra: Algebra, *groups: Sequence[int]) -> Buffer:
    """A dense array with each group of its axes ravelled into one."""
    lengths = tuple([math.prod([X.shape[axis] for axis in group]) for group in groups])
    return algebra.reshape(algebra.permute(X, [axis for group in groups for axis in group]), lengths)


def dot_general(A: AnyArray, B: AnyArray, plan: Contraction, algebra: Algebra = FAST) -> AnyArray:
    """The contraction of two arrays. It is COO if both are sparse and it has any axis, and otherwise dense."""
    left, right = plan
    if algebra.is_sparse(A):
        if algebra.is_sparse(B):
            return algebra.sparse_times_sparse(A, B, plan)
        product = algebra.sparse_times_dense(A, _folded(B, algebra, right.inner, right.free), plan)
        return algebra.reshape(product, plan.shape)
    if algebra.is_sparse(B):
        swapped = Contraction(right, left)
        of_right, of_left = swapped.result_axes
        return algebra.permute(dot_general(B, A, swapped, algebra), of_left + of_right[len(right.paired) :])
    U = _folded(A, algebra, left.paired, left.free, left.contracted)
    V = _folded(B, algebra, right.paired, right.contracted, right.free)
    return algebra.reshape(algebra.dense_times_dense(U, V, plan), plan.shape)


def dot_general_sampled(P: Sparse, A: Buffer, B: Buffer, plan: Contraction, algebra: Algebra = FAST) -> Buffer:
    """Data for the pattern P: the contraction of two dense arrays there."""
    U = _folded(A, algebra, plan.left.outer, plan.left.contracted)
    V = _folded(B, algebra, plan.right.outer, plan.right.contracted)
    return algebra.sample(P, U, V, plan)


def batched_matmul(A: AnyArray, B: AnyArray, algebra: Algebra = FAST) -> AnyArray:
    """A @ B under NumPy's rules."""
    plan, axes, shape = matmul_axes(tuple(A.shape), tuple(B.shape))
    return algebra.reshape(algebra.permute(dot_general(A, B, plan, algebra), axes), shape)


def tensordot(A: AnyArray, B: AnyArray, axes: TensordotAxes, algebra: Algebra = ACCURATE) -> AnyArray:
    return dot_general(A, B, contraction(tuple(A.shape), tuple(B.shape), tensordot_axes(A.ndim, B.ndim, axes)), algebra)


def dot(A: AnyArray, B: AnyArray, algebra: Algebra = FAST) -> AnyArray:
    """NumPy's `dot` beyond two dimensions."""
    if A.shape[-1] != B.shape[-2:][0]:
        raise ValueError(f"shapes {A.shape} and {B.shape} are not aligned for n-D dot")
    return dot_general(A, B, contraction(tuple(A.shape), tuple(B.shape), ([A.ndim - 1], [max(B.ndim - 2, 0)])), algebra)
