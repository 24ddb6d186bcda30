"""The steps that every contraction is made of, on concrete operands."""

from collections.abc import Sequence

import numpy as np

from ..._kernels import CANONICAL, Buffer, Matrix, backend, is_huge, same_device
from ..core.axes import Shape
from ..core.canonical import canonical_rows, check_bounds, ready_for
from ..core.compact import compact_indices
from ..core.convert import coordinates, dense_to_coords
from ..core.dtypes import accumulator_dtype, promote
from ..core.operand import AnyArray, Sparse, is_sparse, is_wide, native, stored
from ..core.slots import fill_slots, fold_elements
from ..reduce.sums import sparse_sums
from ..structure.shape import fold, permute, reshape, unravel
from .axes import Contraction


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
) -> Matrix:
    """The compressed product of two matrices in any form, either of which may stand for its transpose."""
    inner, count = right.n if right_transposed else right.m, len(left.data)
    if (right_transposed or right.indptr is None) and is_huge(inner, count + len(right.data)):
        left, right = _coordinate_form(left, left_transposed), _coordinate_form(right, right_transposed)
        used, (cols, rows) = compact_indices(inner, left.cols, right.rows)
        left, right = left._replace(cols=cols, n=len(used)), right._replace(rows=rows, m=len(used))
        left_transposed = right_transposed = False
    return backend(left.data).spgemm(_rows_of(left, left_transposed), _rows_of(right, right_transposed), dtype, False)


class Algebra:
    """The steps of `contract` and `einsum`, for native, BCOO and dense arrays. Autodiff has a subclass for traced ones.

    An `accurate` algebra accumulates float32 in float64, as a sum over an axis does.
    """

    def __init__(self, accurate: bool = False) -> None:
        self.accurate = accurate

    def working_dtype(self, dtype: np.dtype, plan: Contraction) -> np.dtype:
        return accumulator_dtype(dtype) if self.accurate and plan.left.contracted else dtype

    def is_sparse(self, x: object) -> bool:
        return is_sparse(x)

    def permute(self, x: AnyArray, axes: Sequence[int]) -> AnyArray:
        return permute(x.tocoo(), axes) if is_sparse(x) else x.transpose(tuple(axes))

    def reshape(self, x: AnyArray, shape: Shape) -> AnyArray:
        return reshape(x, (shape,)) if is_sparse(x) else x.reshape(shape)

    def sparse_times_dense(self, A: Sparse, X: Buffer, plan: Contraction) -> Buffer:
        """A, as a matrix of its outer axes by its inner ones, times the matrix X."""
        same_device(A.data, X)
        dtype, kernels, roles = promote(A.dtype, X.dtype), backend(A.data), plan.left
        A, working = ready_for(A, dtype), self.working_dtype(dtype, plan)
        if A._form.compressed and len(roles.free) == len(roles.contracted) == 1:
            kernel = kernels.spmm if A._form.follows_pointers(roles.contracted[0]) else kernels.spmm_transposed
            return kernel(stored(A), X, working).astype(dtype, copy=False)
        return kernels.spmm(fold(A, roles.outer, roles.inner), X, working).astype(dtype, copy=False)

    def sparse_times_sparse(self, A: Sparse, B: Sparse, plan: Contraction) -> AnyArray:
        """The whole contraction, as COO; or as a dense array, if it has no axes."""
        same_device(A.data, B.data)
        dtype, shape, used_rows = promote(A.dtype, B.dtype), plan.shape, None
        left = fold(ready_for(A, dtype), plan.left.outer, plan.left.inner)
        right = fold(ready_for(B, dtype), plan.right.inner, plan.right.free)
        if is_huge(left.m, len(left.data)):
            used_rows, (rows,) = compact_indices(left.m, left.rows)
            left = left._replace(rows=rows, m=len(used_rows))
        C = backend(A.data).expand(multiply_matrices(left, False, right, False, self.working_dtype(dtype, plan)))
        data = C.data.astype(dtype, copy=False)
        if not shape:
            return np.asarray(data.sum(dtype=dtype), like=data)
        wide, middle = is_wide((), *shape), len(plan.left.outer)
        rows = C.rows if used_rows is None else used_rows[C.rows]
        result = A._from_coords(
            shape, (*unravel(rows, shape[:middle], wide), *unravel(C.cols, shape[middle:], wide)), data
        )
        result.unique_indices = True
        return result

    def dense_times_dense(self, U: Buffer, V: Buffer, plan: Contraction) -> Buffer:
        """The products of two stacks of matrices."""
        dtype = np.result_type(U.dtype, V.dtype)
        working = self.working_dtype(dtype, plan)
        return (U.astype(working, copy=False) @ V.astype(working, copy=False)).astype(dtype, copy=False)

    def sample(self, P: Sparse, U: Buffer, V: Buffer, plan: Contraction) -> Buffer:
        """Data for the BCOO pattern P, which has the result's shape: the elements there of U @ V.T."""
        (rows, cols), live = fold_elements(P, plan.result_axes)
        M = Matrix(None, rows, cols, cols, len(U), len(V))
        return fill_slots(P, live, backend(U).sddmm(M, U, V, promote(U.dtype, V.dtype)))

    def sum(self, x: AnyArray, axes: Shape) -> AnyArray:
        """The sums over some axes, in the operand's dtype. A sparse operand stays so while it has an axis."""
        if is_sparse(x):
            return sparse_sums(native(x), axes)
        return np.asarray(x.sum(axes, dtype=accumulator_dtype(x.dtype)), x.dtype, like=x)

    def sparsify(self, template: Sparse, X: Buffer) -> Sparse:
        return template._from_coords(X.shape, *dense_to_coords(X.astype(promote(X.dtype), copy=False)), CANONICAL)

    def diagonal(self, A: Sparse, labels: str, distinct: str) -> Sparse:
        """The entries whose coordinates agree along axes of one label, with one axis for each `distinct` label."""
        coords, data = coordinates(native(A))
        firsts = [coords[labels.index(label)] for label in labels]
        keep = np.stack([own == first for own, first in zip(coords, firsts, strict=True)]).all(axis=0)
        axes = [labels.index(label) for label in distinct]
        return A._from_coords(tuple(A.shape[k] for k in axes), [coords[k][keep] for k in axes], data[keep])


FAST, ACCURATE = Algebra(), Algebra(accurate=True)
