"""The BCOO constructors and functions, when an argument is traced."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

import spx

from ..._api.bcoo import pattern_at
from ..._arrays.bcoo import bcoo_array
from ..._ops.core.axes import as_axes
from ..._ops.core.dtypes import promote
from ..._ops.matmul import contract
from ..._ops.matmul.axes import DimensionNumbers, read_dimension_numbers
from .._core.frameworks import Array, cast, concrete, shape_of
from .._core.overrides import rule
from .._core.traced import TracedArray, is_any_sparse, operand, wrapped
from . import plans
from .elementwise import compute
from .functions import Public, as_array, from_dense, rearranged
from .plans import Operand
from .products import TracedAlgebra, factors

rule(
    spx.bcoo_transpose, spx.bcoo_reshape, spx.bcoo_squeeze, spx.bcoo_rev, spx.bcoo_broadcast_in_dim, spx.bcoo_slice,
    spx.bcoo_dynamic_slice, spx.bcoo_gather, spx.bcoo_sort_indices, spx.bcoo_update_layout, spx.bcoo_concatenate,
)(rearranged)  # fmt: skip
rule(spx.bcoo_fromdense)(from_dense)


def _batched(A: Any) -> Operand:
    """Any sparse array as BCOO."""
    B = operand(A)
    return B if B.pattern._form.batched else plans.moved(bcoo_array, B)


@rule(bcoo_array)
def _construct(function: Public, cls: type[bcoo_array], arg1: Any, **options: Any) -> Operand:
    if isinstance(arg1, tuple):
        layout = {name: options.pop(name, None) for name in ("n_batch", "n_dense")}
        values = as_array(arg1[0])
        P = cls((np.ones(shape_of(values), np.float32), *map(concrete, arg1[1:])), **options)
        return rearranged(cls, P.with_data(values), **layout)
    return rearranged(cls, arg1, **options) if is_any_sparse(arg1) else from_dense(cls, as_array(arg1), **options)


@rule(*(vars(bcoo_array)[name].__func__ for name in ("stack", "fromdense")))
def _from_arrays(function: Public, cls: type[bcoo_array], given: Any, **options: Any) -> Operand:
    build = function.__get__(cls)
    return rearranged(build, given) if isinstance(given, list | tuple) else from_dense(build, given, **options)


@rule(vars(bcoo_array)["from_rows"].__func__)
def _from_rows(function: Public, cls: type[bcoo_array], rows: Array, values: Array, *, shape: Sequence[int]) -> Operand:
    P = function(cls, rows := concrete(rows), np.ones(shape_of(values), np.float32), shape=shape)
    return plans.merged(operand(cls((values, np.asarray(rows)[:, None]), shape=shape)), P)


@rule(spx.bcoo_todense)
def _todense(function: Public, mat: TracedArray) -> Array:
    return mat.toarray()


@rule(spx.bcoo_extract)
def _extract(function: Public, sparr: Any, arr: Array, *, assume_unique: bool | None = None) -> Operand:
    P = _batched(sparr).pattern
    if shape_of(X := operand(arr, sparr)) != P.shape:
        raise ValueError(f"the sparse array has shape {P.shape}, but the dense one {shape_of(X)}")
    sampled = Operand(plans.ones(P), plans.values_at(X, P))
    return sampled if assume_unique else sampled._replace(data=plans.only_first(sampled))


@rule(spx.bcoo_sum_duplicates)
def _sum_duplicates(function: Public, mat: TracedArray, nse: int | None = None) -> Operand:
    return plans.merged(plans.as_native(operand(mat)), function(plans.ones(mat.pattern), nse))


@rule(spx.bcoo_reduce_sum)
def _reduce_sum(function: Public, mat: TracedArray, *, axes: Sequence[int]) -> Operand:
    P = function(plans.ones(mat.pattern), axes=axes)
    sums: Any = TracedAlgebra().sum(mat, as_axes(axes, mat.ndim))
    return plans.merged(operand(sums), P) if P.ndim else Operand(P, plans.values_at(sums, P))


@rule(spx.bcoo_multiply_dense)
def _multiply_dense(function: Public, sp_mat: Any, v: Array) -> Array:
    A, X = _batched(sp_mat), operand(v, sp_mat)
    function(plans.ones(A.pattern), np.broadcast_to(np.ones((), bool, like=A.pattern.data), shape_of(X)))  # its checks
    return compute(np.multiply, A.data, plans.values_at(X, A.pattern) if shape_of(X) else X)


@rule(spx.bcoo_multiply_sparse)
def _multiply_sparse(function: Public, lhs: Any, rhs: Any) -> TracedArray:
    return np.multiply(*(wrapped(_batched(A)) for A in (lhs, rhs)))


@rule(spx.bcoo_dot_general)
def _dot_general(
    function: Public,
    lhs: Any,
    rhs: Any,
    *,
    dimension_numbers: DimensionNumbers,
    preferred_element_type: DTypeLike | None = None,
    **hints: object,
) -> Operand | Array:
    A, B = factors(lhs, rhs)
    if preferred_element_type is not None:
        dtype = promote(np.dtype(preferred_element_type))
        A, B = (x.astype(dtype) if is_any_sparse(x) else cast(x, dtype) for x in (A, B))
    plan, P = read_dimension_numbers(shape_of(A), shape_of(B), dimension_numbers), None
    if is_any_sparse(A) and is_any_sparse(B):
        P = function(plans.ones(A.pattern), plans.ones(B.pattern), dimension_numbers=dimension_numbers)
    result: Any = contract.dot_general(A, B, plan, TracedAlgebra(pattern=P))
    return result if P is None or P.ndim else Operand(P, plans.values_at(result, P))


@rule(spx.bcoo_dot_general_sampled)
def _sampled(function: Public, A: Array, B: Array, indices: Array, *, dimension_numbers: DimensionNumbers) -> Array:
    U, V = operand(A), operand(B)
    plan = read_dimension_numbers(shape_of(U), shape_of(V), dimension_numbers)
    return contract.dot_general_sampled(pattern_at(concrete(indices), plan.shape), U, V, plan, TracedAlgebra())
