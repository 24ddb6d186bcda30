"""Contractions over any axes, each folded into one product of two matrices."""

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from ..._kernels import Buffer, Matrix, backend, is_huge, same_device
from ..core.axes import Shape, as_axes, broadcast_shapes
from ..core.canonical import canonical_rows, check_bounds, ready_for
from ..core.compact import compact_indices
from ..core.dtypes import accumulator_dtype, promote
from ..core.operand import Sparse, is_sparse, is_wide, stored
from ..structure.shape import fold, permute, reshape, unravel


def _rows_of(M: Matrix, transposed: bool) -> Matrix:
    if M.indptr is None:
        return canonical_rows(M.swapped() if transposed else M)
    return backend(M.data).transpose(M) if transposed else M


def _coordinate_form(M: Matrix, transposed: bool) -> Matrix:
    M = M if M.indptr is None else backend(M.data).expand(M)
    check_bounds((M.rows, M.cols), (M.m, M.n))
    return M.swapped() if transposed else M


def multiply_matrices(
    left: Matrix,
    left_transposed: bool,
    right: Matrix,
    right_transposed: bool,
    dtype: np.dtype,
    keep_zeros: bool = False,
) -> Matrix:
    """The compressed product of two matrices in any form, either of which may stand for its transpose."""
    inner, count = right.n if right_transposed else right.m, len(left.data)
    if (right_transposed or right.indptr is None) and is_huge(inner, count + len(right.data)):
        left, right = _coordinate_form(left, left_transposed), _coordinate_form(right, right_transposed)
        used, (cols, rows) = compact_indices(inner, left.cols, right.rows)
        left, right = left._replace(cols=cols, n=len(used)), right._replace(rows=rows, m=len(used))
        left_transposed = right_transposed = False
    return backend(left.data).spgemm(
        _rows_of(left, left_transposed), _rows_of(right, right_transposed), dtype, keep_zeros
    )


def free_axes(ndim: int, *used: Sequence[int]) -> list[int]:
    taken = [axis for group in used for axis in group]
    return [axis for axis in range(ndim) if axis not in taken]


def check_axes(A: Any, B: Any, *groups: Sequence[Sequence[int]]) -> None:
    for a_axes, b_axes in groups:
        if [A.shape[axis] for axis in a_axes] != [B.shape[axis] for axis in b_axes]:
            raise ValueError(
                f"sizes of the corresponding axes must match, but axes {tuple(a_axes)} of {A.shape} "
                f"meet axes {tuple(b_axes)} of {B.shape}"
            )


def result_shape(A: Any, B: Any, contracted: Sequence[Sequence[int]], paired: Sequence[Sequence[int]]) -> Shape:
    a_free, b_free = free_axes(A.ndim, contracted[0], paired[0]), free_axes(B.ndim, contracted[1], paired[1])
    return (*(A.shape[axis] for axis in (*paired[0], *a_free)), *(B.shape[axis] for axis in b_free))


def system_axes(left: Shape, right: Shape) -> tuple[list[int], list[int], int]:
    """A batch of linear systems as one block diagonal: its row axes, its column axes, and the right side's width."""
    if len(left) < 2 or left[-1] != left[-2] or right[: len(left) - 1] != left[:-1] or len(right) > len(left):
        raise ValueError(f"A must have shape (..., n, n) and b shape (..., n) or (..., n, k), not {left} and {right}")
    batch = range(len(left) - 2)
    return [*batch, len(batch)], [*batch, len(batch) + 1], math.prod(right[len(left) - 1 :])


def as_matrix(X: Buffer, row_axes: Sequence[int], column_axes: Sequence[int]) -> Buffer:
    """The dense counterpart of `fold`."""
    m, n = (math.prod(X.shape[axis] for axis in axes) for axes in (row_axes, column_axes))
    return X.transpose((*row_axes, *column_axes)).reshape(m, n)


def dot_general(
    A: Any,
    B: Any,
    contracted: Sequence[Sequence[int]],
    paired: Sequence[Sequence[int]] = ((), ()),
    keep_zeros: bool = False,
    accurate: bool = False,
) -> Any:
    """Sum products over the `contracted` axes, for each position of the `paired` ones.

    At least one operand is a native or BCOO array. The result's axes are the paired ones, then A's
    others, then B's. It is COO if both operands are sparse and it has any axis, and otherwise dense.
    An `accurate` one, like a sum over an axis, accumulates float32 in float64.
    """
    check_axes(A, B, contracted, paired)
    a_free, b_free = free_axes(A.ndim, contracted[0], paired[0]), free_axes(B.ndim, contracted[1], paired[1])
    if not is_sparse(A):
        result = dot_general(B, A, contracted[::-1], paired[::-1], accurate=accurate)
        split, batch = len(paired[0]) + len(b_free), range(len(paired[0]))
        return result.transpose((*batch, *range(split, result.ndim), *range(len(batch), split)))
    dtype, kernels = promote(A.dtype, B.dtype), backend(A.data)
    same_device(A.data, B.data if is_sparse(B) else B)
    A, working = ready_for(A, dtype), accumulator_dtype(dtype) if accurate and contracted[0] else dtype
    row_shape = tuple(A.shape[axis] for axis in (*paired[0], *a_free))
    column_shape = tuple(B.shape[axis] for axis in b_free)
    if not is_sparse(B):
        X = as_matrix(B, [*paired[1], *contracted[1]], b_free)
        if A._form.compressed and len(a_free) == len(contracted[0]) == 1:
            kernel = kernels.spmm if A._form.follows_pointers(contracted[0][0]) else kernels.spmm_transposed
            return kernel(stored(A), X, working).astype(dtype, copy=False).reshape(row_shape + column_shape)
    left = fold(A, [*paired[0], *a_free], [*paired[0], *contracted[0]])
    if not is_sparse(B):
        return kernels.spmm(left, X, working).astype(dtype, copy=False).reshape(row_shape + column_shape)

    right = fold(ready_for(B, dtype), [*paired[1], *contracted[1]], b_free)
    used_rows = None
    if is_huge(left.m, len(left.data)):
        used_rows, (rows,) = compact_indices(left.m, left.rows)
        left = left._replace(rows=rows, m=len(used_rows))
    C = kernels.expand(multiply_matrices(left, False, right, False, working, keep_zeros))
    C, shape = C.with_data(C.data.astype(dtype, copy=False)), row_shape + column_shape
    if not shape:
        return np.asarray(C.data.sum(dtype=dtype), like=C.data)
    wide = is_wide((), *shape)
    coords = (
        *unravel(C.rows if used_rows is None else used_rows[C.rows], row_shape, wide),
        *unravel(C.cols, column_shape, wide),
    )
    result = A._from_coords(shape, coords, C.data)
    result.unique_indices = True
    return result


@lru_cache(maxsize=64)
def matmul_axes(left: Shape, right: Shape) -> tuple[Any, Any, list[int], Shape]:
    """`@` as a `dot_general`: its contracted and paired axes, then a permutation and a shape for its result.

    A batch axis that one operand broadcasts is a free axis of the other.
    """
    if left[-1] != right[-2:][0]:
        raise ValueError(
            f"matmul: dimension mismatch with signature (n,..,k={left[-1]}),(k={right[-2:][0]},..,m)->(n,..,m)"
        )
    try:
        batch = broadcast_shapes(left[:-2], right[:-2])
    except ValueError:
        raise ValueError(f"Batch dimensions are not broadcastable: {left} and {right}") from None
    # Name each axis: a batch axis by its place from the end, unless it is broadcast.
    a, b = (
        [*(k if shape[k - 2] == batch[k] else (side, k) for k in range(2 - len(shape), 0)), *core]
        for side, shape, core in [
            (0, left, ["row", "inner"][-len(left) :]),
            (1, right, ["inner", "column"][: len(right)]),
        ]
    )
    shared = [name for name in a if name in b and name != "inner"]
    found = shared + [name for name in a + b if name not in (*shared, "inner")]
    wanted = [*(name for name in found if type(name) is tuple), *range(-len(batch), 0), "row", "column"]
    return (
        ([a.index("inner")], [b.index("inner")]),
        ([a.index(name) for name in shared], [b.index(name) for name in shared]),
        [found.index(name) for name in wanted if name in found],
        batch + left[-2:-1] + right[1:][-1:],
    )


def batched_matmul(A: Any, B: Any) -> Any:
    """A @ B under NumPy's rules."""
    contracted, paired, axes, shape = matmul_axes(A.shape, B.shape)
    result = dot_general(A, B, contracted, paired)
    return reshape(permute(result, axes), (shape,)) if is_sparse(result) else result.transpose(axes).reshape(shape)


def tensordot(A: Sparse | Buffer, B: Sparse | Buffer, axes: Any) -> Any:
    return dot_general(A, B, tensordot_axes(A, B, axes), accurate=True)


def tensordot_axes(A: Any, B: Any, axes: Any) -> tuple[Shape, Shape]:
    if isinstance(axes, int | np.integer):
        if not 0 <= axes <= min(A.ndim, B.ndim):
            raise ValueError(f"axes integer is out of bounds for input arrays: {axes}")
        axes = range(-axes, 0), range(axes)
    elif not isinstance(axes, tuple | list):
        raise TypeError("axes must be an integer or a tuple/list of integers")
    if len(axes) != 2:
        raise ValueError("axes must be a tuple/list of length 2")
    a_axes, b_axes = (list(group) if np.iterable(group) else [group] for group in axes)
    if len(a_axes) != len(b_axes):
        raise ValueError("axes lists/tuples must be of the same length")
    return as_axes(a_axes, A.ndim), as_axes(b_axes, B.ndim)


def dot(A: Any, B: Any) -> Any:
    """NumPy's `dot` beyond two dimensions."""
    if A.shape[-1] != B.shape[-2:][0]:
        raise ValueError(f"shapes {A.shape} and {B.shape} are not aligned for n-D dot")
    return dot_general(A, B, ([A.ndim - 1], [max(B.ndim - 2, 0)]))
