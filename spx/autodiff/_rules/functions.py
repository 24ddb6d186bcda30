"""The public functions, when an argument is traced."""

from typing import Any

import numpy as np

import spx

from ..._api.bcoo import pattern_of_product
from ..._kernels.devices import ones
from ..._ops.bcoo.primitives import read_dimensions
from ..._ops.core.axes import as_axes
from ..._ops.matmul import contract
from ..._ops.matmul.einsum import Algebra, einsum
from ..._ops.matmul.selective import check_factors
from ..._ops.reduce.groups import read_groups
from .._core.frameworks import cast, framework_of, permute, reshape, together
from .._core.overrides import rule
from .._core.traced import TracedArray, apply_ufunc, is_any_sparse, operand, wrapped
from . import plans
from .plans import Operand


def _concrete(x: Any) -> Any:
    return framework_of(x).concrete(x)


@rule(
    spx.bcoo_transpose,
    spx.bcoo_reshape,
    spx.bcoo_squeeze,
    spx.bcoo_rev,
    spx.bcoo_broadcast_in_dim,
    spx.bcoo_slice,
    spx.bcoo_dynamic_slice,
    spx.bcoo_gather,
    spx.bcoo_sort_indices,
    spx.bcoo_update_layout,
    spx.tril,
    spx.triu,
    spx.permute_dims,
    spx.swapaxes,
    spx.matrix_transpose,
    spx.expand_dims,
)
def _moved(function: Any, A: Any, *args: Any, **options: Any) -> Any:
    return plans.moved(lambda numbers: function(numbers, *map(_concrete, args), **options), operand(A))


@rule(spx.bcoo_concatenate, spx.hstack, spx.vstack, spx.block_diag)
def _joined(function: Any, arrays: Any, *args: Any, dtype: None = None, **options: Any) -> Any:
    if not all(map(is_any_sparse, arrays)) or dtype is not None or len(args) > 1:
        raise NotImplementedError(f"{function.__name__} of traced arrays takes only sparse blocks, and no dtype")
    return plans.moved(lambda *numbers: function(numbers, *args, **options), *map(operand, arrays))


@rule(spx.add, spx.subtract, spx.matmul)
def _arithmetic(function: Any, a: Any, b: Any, **options: Any) -> Any:
    if options.get("out") is not None or options.get("accumulate"):
        raise NotImplementedError("out= has no differentiation rule")
    return apply_ufunc(getattr(np, function.__name__), "__call__", (a, b), {})


@rule(spx.asarray, spx.bcoo_fromdense)
def _fromdense(function: Any, X: Any, **options: Any) -> Any:
    if isinstance(X, TracedArray):
        X = X.asformat(options["format"]) if options.get("format") else X
        return X.astype(options["dtype"]) if options.get("dtype") else X
    P = function(_concrete(X), **options)
    return Operand(P, cast(plans.values_at(X, P), P.dtype))


@rule(spx.bcoo_todense)
def _todense(function: Any, A: Any) -> Any:
    return A.toarray()


@rule(spx.bcoo_extract)
def _extract(function: Any, A: Any, X: Any, *, assume_unique: bool | None = None) -> Any:
    P = TracedArray.of(A).pattern
    if tuple(X.shape) != P.shape:
        raise ValueError(f"the sparse array has shape {P.shape}, but the dense one {tuple(X.shape)}")
    data = plans.values_at(X, P)
    return TracedArray.of(P).with_data(data if assume_unique else plans.only_first(Operand(P, data)))


@rule(spx.bcoo_sum_duplicates)
def _sum_duplicates(function: Any, A: Any, nse: int | None = None) -> Any:
    return plans.merged(operand(A), function(plans.ones(A.pattern), nse))


@rule(spx.bcoo_reduce_sum)
def _reduce_sum(function: Any, A: Any, *, axes: Any) -> Any:
    """The entries keep their order as they lose coordinates, and are then merged."""
    kept, C = contract.free_axes(A.ndim, as_axes(axes, A.ndim)), operand(A.tocoo())
    coords = [C.pattern.coords[axis] for axis in kept] or [np.zeros_like(C.pattern.coords[0])]
    fewer = C.pattern._from_coords(tuple(A.shape[axis] for axis in kept) or (1,), coords, C.pattern.data)
    return plans.merged(Operand(fewer, C.data), function(plans.ones(A.pattern), axes=axes).coalesce())


@rule(spx.bcoo_multiply_dense)
def _multiply_dense(function: Any, A: Any, X: Any) -> Any:
    A = TracedArray.of(A)
    data, others = together(A.data, X if np.isscalar(X) else plans.values_at(X, A.pattern))
    return data * others


@rule(spx.bcoo_multiply_sparse)
def _multiply_sparse(function: Any, A: Any, B: Any) -> Any:
    return TracedArray.of(A).multiply(B)


@rule(spx.bcoo_dot_general)
def _dot_general(function: Any, A: Any, B: Any, *, dimension_numbers: Any, **options: Any) -> Any:
    if dtype := options.get("preferred_element_type"):
        A, B = (x.astype(dtype) if is_any_sparse(x) else cast(x, np.dtype(dtype)) for x in (A, B))
    axes, (A, B), P = read_dimensions(A, B, dimension_numbers), map(operand, (A, B)), None
    if isinstance(A, Operand) and isinstance(B, Operand):
        P = function(plans.ones(A.pattern), plans.ones(B.pattern), dimension_numbers=dimension_numbers)
    result = plans.dot_general(A, B, *axes, P)
    return result if P is None or P.ndim else Operand(P, plans.values_at(result, P))


@rule(spx.bcoo_dot_general_sampled)
def _sampled(function: Any, U: Any, V: Any, indices: Any, *, dimension_numbers: Any) -> Any:
    contracted, paired = read_dimensions(U, V, dimension_numbers)
    return plans.sampled(pattern_of_product(U, V, _concrete(indices), contracted, paired), U, V, contracted, paired)


@rule(spx.sddmm)
def _sddmm(function: Any, pattern: Any, U: Any, V: Any) -> Any:
    P, (U, V) = plans.merged(operand(pattern)).pattern, map(operand, (U, V))
    check_factors(P.shape, tuple(U.shape), tuple(V.shape))
    return TracedArray.of(P).with_data(plans.sampled(P, U, V, ([1], [0]), ([], [])))


@rule(spx.gram)
def _gram(function: Any, A: Any, weights: Any = None) -> Any:
    A = TracedArray.of(A)
    return (A.T @ (A if weights is None else A.multiply(operand(weights)[:, None]))).toarray()


@rule(spx.normalize)
def _normalize(function: Any, A: Any, norm: str = "l2", axis: int = 1) -> Any:
    if norm not in ("l1", "l2"):
        raise NotImplementedError(f"normalize has a differentiation rule for the norms 'l1' and 'l2', not {norm!r}")
    sums = (abs(A) if norm == "l1" else abs(A).power(2)).sum(axis, keepdims=True)
    sums = sums + (sums == 0)
    return (A / (sums if norm == "l1" else sums**0.5)).asformat(A.format)


@rule(spx.group_reduce)
def _group_reduce(function: Any, A: Any, groups: Any, how: str = "sum", *, n_groups: int | None = None) -> Any:
    if how not in ("sum", "mean"):
        raise NotImplementedError(f"group_reduce has a differentiation rule for 'sum' and 'mean', not {how!r}")
    labels, count = read_groups(_concrete(groups), A.pattern, n_groups)
    C, rows = operand(A.tocoo()), np.flatnonzero(labels >= 0)
    weights = ones(len(rows), A.dtype, like=rows)
    weights /= np.bincount(labels[rows])[labels[rows]] if how == "mean" else 1
    return (C.pattern._from_coords((count, A.shape[0]), (labels[rows], rows), weights) @ wrapped(C)).toarray()


class _TracedAlgebra(Algebra):
    def is_sparse(self, x: Any) -> bool:
        return is_any_sparse(x)

    def dot_general(self, A: Any, B: Any, contracted: Any, paired: Any) -> Any:
        return wrapped(plans.dot_general(operand(A), operand(B), contracted, paired))

    def sum(self, x: Any, axes: Any) -> Any:
        """A sparse operand meets ones along each axis, and so stays sparse."""
        if not is_any_sparse(x):
            return x.sum(axes, dtype=x.dtype)
        for axis in reversed(axes):
            units = ones(x.shape[axis], x.dtype, like=TracedArray.of(x).pattern.data)
            x = self.dot_general(x, self.sparsify(x, units), ([axis], [0]), ((), ()))
        return x

    def permute(self, x: Any, axes: Any) -> Any:
        return TracedArray.of(x).tocoo().transpose(axes) if is_any_sparse(x) else permute(x, axes)

    def sparsify(self, template: Any, X: Any) -> Any:
        """Every element is stored, as a zero has a derivative too."""
        P = TracedArray.of(template).pattern
        cells = np.indices(X.shape).reshape(X.ndim, -1)
        P = P._from_coords(tuple(X.shape), np.asarray(cells, like=P.data), ones(cells.shape[1], like=P.data))
        return TracedArray(P, reshape(X, cells.shape[1:]))

    def dense_einsum(self, *arguments: Any) -> Any:
        raise NotImplementedError("einsum has a rule only where each step has a sparse operand, with no repeated label")

    def diagonal(self, A: Any, labels: str, distinct: str) -> Any:
        return self.dense_einsum()


@rule(spx.einsum)
def _einsum(function: Any, subscripts: str, *operands: Any) -> Any:
    return einsum(_TracedAlgebra(), subscripts, [x if is_any_sparse(x) else operand(x) for x in operands])


@rule(spx.tensordot)
def _tensordot(function: Any, A: Any, B: Any, axes: Any = 2) -> Any:
    return _TracedAlgebra().dot_general(A, B, contract.tensordot_axes(A, B, axes), ((), ()))
