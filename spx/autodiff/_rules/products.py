"""Contractions of traced operands: the steps of an `Algebra`, from which `_ops.matmul` builds them."""

import operator
from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np

import spx

from ..._kernels import Buffer
from ..._ops.core.axes import Shape
from ..._ops.core.operand import Sparse, one_row
from ..._ops.matmul import contract
from ..._ops.matmul.algebra import FAST, Algebra
from ..._ops.matmul.axes import Contraction, TensordotAxes, contraction, free_axes
from ..._ops.matmul.einsum import einsum
from ..._ops.matmul.selective import check_factors
from ..._ops.reduce.sums import summed_duplicates
from .._core.frameworks import Array, cast, dtype_of, framework_of, is_number, permute, reshape, together
from .._core.overrides import rule
from .._core.traced import TracedArray, is_any_sparse, operand, wrapped
from . import plans
from .plans import Operand
from .sparse import Pattern, sddmm, spgemm, spmm

Product: TypeAlias = Sparse | Buffer  # how the contractions describe a `TracedArray` or a dense array


class TracedAlgebra(Algebra):
    """`pattern` is that of the sparse result, if the caller has it already."""

    def __init__(self, accurate: bool = False, pattern: Sparse | None = None) -> None:
        super().__init__(accurate)
        self.pattern = pattern

    def is_sparse(self, x: object) -> bool:
        return is_any_sparse(x)

    def permute(self, x: Any, axes: Sequence[int]) -> Any:
        if not is_any_sparse(x):
            return permute(x, axes)
        return x if self.pattern is not None else x.tocoo().transpose(axes)

    def reshape(self, x: Any, shape: Shape) -> Any:
        return reshape(x, shape)

    def sparse_times_dense(self, A: Sparse, X: Array, plan: Contraction) -> Array:
        pattern, values = plans.fold(operand(A), plan.left.outer, plan.left.inner)
        return spmm(values, X, pattern=pattern, accurate=self.accurate)

    def sparse_times_sparse(self, A: Sparse, B: Sparse, plan: Contraction) -> Product:
        first, second = operand(A), operand(B)
        left, a = plans.fold(first, plan.left.outer, plan.left.contracted)
        right, b = plans.fold(second, plan.right.outer, plan.right.contracted)

        def product(pattern: Pattern) -> Array:
            return spgemm(a, b, pattern=pattern, left=left, right=right, accurate=self.accurate)

        if not plan.shape:
            origin = np.zeros(1, np.int32, like=first.pattern.data)
            return reshape(product(Pattern(one_row(origin, origin, 1))), ())
        P = self.pattern
        if P is None:
            P = FAST.sparse_times_sparse(plans.ones(first.pattern), plans.ones(second.pattern), plan)
        return wrapped(Operand(P, plans.unfold(P, *plan.result_axes, product)))

    def dense_times_dense(self, U: Array, V: Array, plan: Contraction) -> Array:
        dtype = np.result_type(dtype_of(U), dtype_of(V))
        U, V = (cast(x, self.working_dtype(dtype, plan)) for x in together(U, V))
        return cast(U @ V, dtype)

    def sample(self, P: Sparse, U: Array, V: Array, plan: Contraction) -> Array:
        return plans.unfold(P, *plan.result_axes, lambda pattern: sddmm(U, V, pattern=pattern))

    def sum(self, x: Any, axes: Shape) -> Product:
        if not is_any_sparse(x):
            return framework_of(x).sum(x, axes)
        if len(axes) == x.ndim:
            return x.sum(dtype=x.dtype)
        C, kept = operand(x.tocoo()), free_axes(x.ndim, axes)
        coords, shape = [C.pattern.coords[axis] for axis in kept], tuple(x.shape[axis] for axis in kept)
        fewer = C.pattern._from_coords(shape, coords, C.pattern.data)
        return wrapped(plans.merged(Operand(fewer, C.data), summed_duplicates(plans.ones(fewer))))

    def sparsify(self, template: Sparse, X: Array) -> TracedArray:
        P = TracedArray.of(template).pattern
        return wrapped(plans.moved(lambda numbers: FAST.sparsify(P, np.asarray(numbers, like=P.data)), X))

    def diagonal(self, A: Sparse, labels: str, distinct: str) -> TracedArray:
        return wrapped(plans.moved(lambda numbers: FAST.diagonal(numbers, labels, distinct), operand(A)))


def factors(*operands: object) -> list[Any]:
    """The operands of a contraction, each as a `TracedArray` or a dense array."""
    arrays = [
        TracedArray(*x) if isinstance(x, Operand) else TracedArray.of(x) if is_any_sparse(x) else x for x in operands
    ]
    sparse = next((x for x in arrays if isinstance(x, TracedArray)), None)
    if sparse is None:
        raise TypeError("this function needs a sparse operand; for dense ones use NumPy's, torch's or JAX's")
    return [x if isinstance(x, TracedArray) else np.asarray(x) if is_number(x) else operand(x, sparse) for x in arrays]


def _matmul(function: object, a: object, b: object) -> Product:
    A, B = factors(a, b)
    if not (is_any_sparse(A) and is_any_sparse(B)) or A.ndim == B.ndim == 1:
        return contract.batched_matmul(A, B, TracedAlgebra())
    P = operator.matmul(*(plans.ones(x.pattern) for x in (A, B)))
    if max(A.ndim, B.ndim) <= 2:  # the product's axes need no rearranging
        return contract.batched_matmul(A, B, TracedAlgebra(pattern=P))
    return wrapped(plans.merged(operand(contract.batched_matmul(A, B, TracedAlgebra())), P))


def _dot(function: object, a: object, b: object) -> Product:
    A, B = factors(a, b)
    if 0 in (A.ndim, B.ndim):
        return A.multiply(b) if is_any_sparse(A) else B.multiply(a)
    return _matmul(function, A, B) if max(A.ndim, B.ndim) <= 2 else contract.dot(A, B, TracedAlgebra())


@rule(spx.tensordot)
def _tensordot(function: object, a: object, b: object, axes: TensordotAxes = 2) -> Product:
    A, B = factors(a, b)
    return contract.tensordot(A, B, axes, TracedAlgebra(accurate=True))


@rule(spx.einsum)
def _einsum(function: object, subscripts: str, *operands: object, optimize: object = None) -> Any:
    arrays = factors(*operands)
    dtype = np.result_type(*(x.dtype if is_any_sparse(x) else dtype_of(x) for x in arrays))
    arrays = [x.astype(dtype, copy=False) if is_any_sparse(x) else cast(x, dtype) for x in arrays]
    return einsum(subscripts, arrays, TracedAlgebra(accurate=True))


@rule(spx.sddmm)
def _sddmm(function: object, pattern: Sparse, U: Array, V: Array) -> Operand:
    A, U, V = factors(pattern, U, V)
    P = plans.merged(plans.as_native(operand(A))).pattern
    check_factors(P.shape, tuple(U.shape), tuple(V.shape))
    plan = contraction(tuple(U.shape), tuple(V.shape), ([1], [0]))
    return Operand(P, contract.dot_general_sampled(P, U, V, plan, TracedAlgebra()))


@rule(spx.gram)
def _gram(function: object, A: Any, weights: Array | None = None) -> Array:
    A = TracedArray.of(A)
    if A.ndim != 2 or (weights is not None and tuple((weights := operand(weights, A)).shape) != A.shape[:1]):
        raise ValueError(f"gram needs a 2-D array and one weight a row, but the array has shape {A.shape}")
    return (A.T @ (A if weights is None else A.multiply(weights[:, None]))).toarray()


TracedArray.known |= {np.matmul: _matmul, np.dot: _dot, np.tensordot: _tensordot, np.einsum: _einsum}
