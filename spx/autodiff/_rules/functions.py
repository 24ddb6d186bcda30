"""spx's public functions and NumPy's, when an argument is traced. Contractions and BCOO have files of their own."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

import spx

from ... import linalg
from ..._arrays.base import FAMILIES, Layout
from ..._arrays.mixins import numpy_dispatch
from ..._arrays.mixins.native import Native
from ..._ops.core.axes import Axis, Shape, as_axes
from ..._ops.core.dispatch import is_traced
from ..._ops.core.dtypes import mean_dtype, sum_dtype
from ..._ops.reduce.groups import read_groups
from ..._ops.reduce.sums import reduced_axes
from ...linalg._norm import is_widened
from .._core.frameworks import Array, cast, concrete, is_number, reshape
from .._core.overrides import rule
from .._core.traced import TracedArray, apply_ufunc, checked_cast, is_any_sparse, operand, wrapped
from . import plans, reductions
from .elementwise import compute
from .plans import Operand

Public = Callable[..., Any]


def _blocks(given: object) -> list[Any]:
    """The arrays in nested lists. A list of plain numbers is one array."""
    if isinstance(given, list | tuple) and (is_traced(given) or any(x is None or is_any_sparse(x) for x in given)):
        return [block for item in given for block in _blocks(item)]
    return [] if given is None else [given]


def _with_blocks(given: Any, new: dict[int, object]) -> object:
    if given is None or id(given) in new:
        return new.get(id(given))
    return [_with_blocks(item, new) for item in given]


def rearranged(function: Public, arrays: object, *args: Any, **options: Any) -> Any:
    """The rule of a function that only moves the entries of its first argument, which may be lists of arrays."""
    blocks = list({id(block): block for block in _blocks(arrays)}.values())
    others = [concrete(x) for x in args]

    def on_numbers(*numbers: object) -> object:
        result = function(_with_blocks(arrays, dict(zip(map(id, blocks), numbers, strict=True))), *others, **options)
        return TracedArray.of(result).pattern if is_any_sparse(result) else result

    operands = (operand(x) for x in blocks)
    return plans.moved(on_numbers, *(np.asarray(x) if is_number(x) else x for x in operands))


def _concrete_indices(given: Any) -> object:
    return tuple(map(concrete, given)) if isinstance(given, tuple) else concrete(given)


def as_array(given: Any) -> Array:
    """A traced array, or lists of traced numbers, as one array."""
    return rearranged(np.array, given) if isinstance(given, list | tuple) else given


def _cast(A: Operand, dtype: DTypeLike | None) -> Operand:
    """Unlike `astype`, a constructor casts each entry as it lies."""
    return A if dtype is None else Operand(A.pattern, checked_cast(A.data, dtype))


@rule(Native)
def _construct(
    function: object,
    cls: type[Layout],
    arg1: Any,
    shape: Shape | None = None,
    dtype: DTypeLike | None = None,
    copy: bool = False,
    *,
    maxprint: int | None = None,
) -> TracedArray:
    """The same call on ones gives the pattern. Triplets go through COO, which keeps an entry for each value."""
    plain = partial(FAMILIES[cls._is_matrix][cls._format], shape=shape)
    if not isinstance(arg1, tuple):
        A = rearranged(plain, arg1) if is_any_sparse(arg1) else from_dense(plain, as_array(arg1))
    else:
        values, indices = as_array(arg1[0]), arg1[1:]
        keeps_entries = partial(FAMILIES[cls._is_matrix]["coo"], shape=shape) if len(indices) == 1 else plain
        P = keeps_entries((np.ones(tuple(values.shape), bool), *map(_concrete_indices, indices)))
        A = Operand(P, values if len(values) == P.nnz else values[: P.nnz])
    return TracedArray(*_cast(A, dtype)).asformat(cls._format, copy)


rule(spx.tril, spx.triu, spx.permute_dims, spx.swapaxes, spx.matrix_transpose, spx.expand_dims)(rearranged)


@rule(spx.hstack, spx.vstack, spx.block_diag, spx.block_array, spx.bmat)
def _joined(function: Public, blocks: object, format: str | None = None, dtype: DTypeLike | None = None) -> Operand:
    return _cast(rearranged(function, blocks, format=format), dtype)


@rule(spx.diags_array)
def _diagonals(function: Public, diagonals: object, /, *, dtype: DTypeLike | None = None, **options: Any) -> Operand:
    return _cast(rearranged(function, diagonals, dtype=np.int64, **options), dtype)


@rule(spx.add, spx.subtract, spx.matmul)
def _arithmetic(function: Public, a: object, b: object, /, *, out: None = None, accumulate: bool = False) -> Any:
    if out is not None or accumulate:
        raise NotImplementedError("out= has no differentiation rule")
    ufunc = {spx.add: np.add, spx.subtract: np.subtract, spx.matmul: np.matmul}[function]
    return apply_ufunc(ufunc, "__call__", (a, b), {})


def from_dense(function: Public, X: Array, **options: Any) -> Operand:
    """The rule of a function that stores a dense array's non-zeros. Those that are zero now have no derivative."""
    P = function(concrete(X), **options)
    P = TracedArray.of(P).pattern
    return Operand(P, cast(plans.values_at(X, P), P.dtype))


@rule(spx.asarray)
def _asarray(
    function: Public, x: Any, /, *, format: str | None = None, dtype: DTypeLike | None = None, **options: Any
) -> Any:
    if not isinstance(x, TracedArray):
        A = wrapped(from_dense(function, x, format=format, **options))
    else:
        A = x if x.pattern._form.native and not x.pattern._is_matrix else wrapped(plans.moved(function, operand(x)))
        A = A.asformat(format, bool(options.get("copy")))
    return A if dtype is None else A.astype(dtype, copy=False)


@rule(spx.normalize)
def _normalize(function: Public, A: TracedArray, norm: str = "l2", axis: int = 1) -> Operand:
    P, values = plans.merged(operand(A), function(plans.ones(A.pattern), norm, axis))
    return Operand(P, reductions.normalized(values, lines=reductions.Lines(P, as_axes([axis], 2)), norm=norm))


@rule(linalg.norm)
def _norm(function: Public, x: TracedArray, ord: float | str | None = None, axis: Axis = None) -> Array:
    of_vectors = len(reduced_axes(x, axis)) == 1
    if ord is None or ord == (2 if of_vectors else "fro"):
        result = reductions.euclidean_norms(operand(x), axis)
    elif of_vectors and ord == 1:
        result = reshape(abs(x).sum(axis), () if x.ndim == 1 else (-1,))
    else:
        raise NotImplementedError(
            f"norm has a differentiation rule for the default order and a vector's 1, not {ord!r}"
        )
    return cast(result, np.dtype(np.float64)) if is_widened(x.dtype, ord, axis) else result


@rule(spx.group_reduce)
def _group_reduce(
    function: Public, A: Any, groups: Array, how: str = "sum", *, n_groups: int | None = None, ddof: float = 0
) -> Array:
    if not isinstance(A, TracedArray) or how == "count":
        A = A._concrete() if isinstance(A, TracedArray) else A
        return function(A, concrete(groups), how, n_groups=n_groups, ddof=ddof)
    if how not in ("sum", "mean") or A.ndim != 2:
        raise NotImplementedError(
            f"group_reduce has a differentiation rule for a matrix's 'sum' and 'mean', not {how!r}"
        )
    C, (labels, count) = operand(A), read_groups(concrete(groups), A.pattern, n_groups)
    (rows, cols), positions = plans.elements(C.pattern)
    used = np.flatnonzero(labels[rows] >= 0)
    owners, dtype = labels[rows[used]], sum_dtype(C.dtype) if how == "sum" else mean_dtype(C.dtype)
    values = cast(plans.gather(C.data, positions[used]), dtype)
    sizes = np.bincount(labels[labels >= 0], minlength=count)
    if how == "mean":  # dividing first, so that the sum does not overflow
        values = compute(np.divide, values, sizes[owners], dtype=dtype)
    cells = owners * A.shape[1] + cols[used]
    sums = reshape(
        plans.gather(values, np.arange(len(used), like=used), count * A.shape[1], cells), (count, A.shape[1])
    )
    return sums if how == "sum" else compute(np.add, sums, np.where(sizes, 0, np.nan)[:, None], dtype=dtype)


def _as_for_concrete(function: Public, *args: object, **options: object) -> object:
    """A NumPy function whose sparse form calls only an array's public methods."""
    return numpy_dispatch.dispatch(args[0], function, (), args, options)


_BY_METHODS = (
    np.sum, np.mean, np.var, np.std, np.max, np.min, np.amax, np.amin, np.nanmax, np.nanmin, np.argmax, np.argmin,
    np.any, np.all, np.nonzero, np.count_nonzero, np.reshape, np.ravel, np.transpose, np.matrix_transpose, np.copy,
    np.astype, np.real, np.imag, np.shape, np.ndim, np.iscomplexobj, np.isrealobj, np.result_type,
)  # fmt: skip
_MOVES = (
    np.concatenate, np.stack, np.vstack, np.hstack, np.moveaxis, np.swapaxes, np.squeeze, np.expand_dims,
    np.broadcast_to, np.take, np.diagonal, np.tril, np.triu,
)  # fmt: skip
TracedArray.known |= dict.fromkeys(_BY_METHODS, _as_for_concrete) | dict.fromkeys(_MOVES, rearranged)
TracedArray.known[np.trace] = lambda function, a, offset=0: a.trace(offset)
