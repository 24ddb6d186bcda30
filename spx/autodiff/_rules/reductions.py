"""Reductions and normalising. The value of each is that of the concrete operation: only its derivative is here."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import DTypeLike

from ..._kernels import CANONICAL, Buffer
from ..._ops.core.axes import Axis, Shape
from ..._ops.core.canonical import check_bounds, renumber
from ..._ops.core.convert import coordinates
from ..._ops.core.dense import plain_view
from ..._ops.core.dtypes import mean_dtype, real_dtype, sum_dtype
from ..._ops.core.operand import AnyArray, Sparse, is_sparse, is_wide, stored
from ..._ops.elementwise import scaling
from ..._ops.matmul.axes import free_axes
from ..._ops.reduce.norms import vector_norms
from ..._ops.reduce.sums import reduced_axes, reduced_shape
from ..._ops.structure.shape import ravel_axes, unravel
from .._core.frameworks import Array, Spec, cast, dtype_of, reshape
from .._core.primitive import Primitive, broadcasting
from .._core.snapshots import snapshot, snapshot_of_pattern
from . import plans
from .plans import Operand
from .sparse import Index, Pattern, gather, transfer


@dataclass(frozen=True, eq=False)
class Lines:
    """A native pattern's entries, grouped by the element of a reduction over `axes` that each belongs to."""

    pattern: Sparse
    axes: Shape

    @property
    def count(self) -> int:
        return math.prod(self.pattern.shape[axis] for axis in free_axes(self.pattern.ndim, self.axes))

    @property
    def length(self) -> int:
        """The elements in a line, stored or not."""
        return math.prod(self.pattern.shape[axis] for axis in self.axes)

    @cached_property
    def keys(self) -> Buffer:
        """Each entry's line."""
        P = self.pattern
        check_bounds(coords := coordinates(P)[0], P.shape)
        return ravel_axes(coords, P.shape, free_axes(P.ndim, self.axes))[0]

    def filled(self, values: Buffer) -> tuple[Sparse, Shape]:
        """A concrete array and its axes to reduce. A batch of value sets lies along a new first axis."""
        P = self.pattern
        if values.ndim == 1:
            return plans.filled(P, values), self.axes
        size = math.prod(values.shape[:-1])
        owners = np.arange(size, like=values).repeat(values.shape[-1])
        coords = [owners, *(np.tile(indices, size) for indices in coordinates(P)[0])]
        return P._from_coords((size, *P.shape), coords, values.reshape(-1)), tuple(axis + 1 for axis in self.axes)

    def at_entries(self, x: Array) -> Array:
        """A value for each line, repeated for each of its entries."""
        return transfer(x, targets=Index(None, len(self.keys)), sources=Index(self.keys, self.count))

    def sums(self, values: Array) -> Array:
        return _total(values, lines=self, name="sum", dtype=dtype_of(values))

    def greatest(self, values: Array) -> Array:
        """Of the stored entries."""
        return _extreme(values, lines=self, name="max", dtype=dtype_of(values), explicit=True)

    def inner_products(self, left: Array, right: Array) -> Array:
        """The real inner product along each line."""
        return self.sums((left.conj() * right).real)


@snapshot.register
def _snapshot_of_lines(lines: Lines) -> Lines:
    return Lines(snapshot_of_pattern(lines.pattern), lines.axes)


def _reduction(name: str, reduce: Callable[..., AnyArray], **rules: list[Callable[..., Array]]) -> Primitive:
    """A primitive from the values of some lines to one number for each, by `reduce(A, axes, dtype, **options)`."""

    def result(values: Spec, *, lines: Lines, dtype: np.dtype, **options: object) -> Spec:
        return Spec((*values.shape[:-1], lines.count), dtype)

    def function(values: Buffer, *, lines: Lines, dtype: np.dtype, **options: object) -> Buffer:
        found = reduce(*lines.filled(values), dtype, **options)
        found = found.toarray() if is_sparse(found) else plain_view(np.asarray(found, like=values))
        return found.reshape(*values.shape[:-1], lines.count)

    return Primitive(name, function, result=result, batch=broadcasting, **rules)


def _nonzero(x: Array) -> Array:
    """A divisor for a sum of no terms."""
    return x + (x == 0)


def _total_transpose(cotangent: Array, values: Spec, *, lines: Lines, dtype: np.dtype, name: str) -> Array:
    return lines.at_entries(cotangent / float(lines.length) if name == "mean" else cotangent)


def _spread_jvp(t: Array, out: Array, x: Array, *, lines: Lines, dtype: np.dtype, name: str, ddof: float) -> Array:
    """The mean's own change drops out, since the distances from it add up to zero."""
    distances = x - lines.at_entries(_total(x, lines=lines, name="mean", dtype=dtype_of(x)))
    change = lines.inner_products(distances, t) / float(max(lines.length - ddof, 0))
    return change * 2 if name == "var" else change / _nonzero(out)


def _shares(chosen: Array, lines: Lines, dtype: np.dtype) -> Array:
    """Weights that give the chosen entries of a line equal shares of one, as JAX does with a tie."""
    marks = cast(chosen, dtype)
    return marks / lines.at_entries(_nonzero(lines.sums(marks)))


def _extreme_jvp(t: Array, out: Array, x: Array, *, lines: Lines, dtype: np.dtype, **options: object) -> Array:
    return lines.sums(t * _shares(x == lines.at_entries(out), lines, dtype))


def _norm_jvp(t: Array, out: Array, x: Array, *, lines: Lines, dtype: np.dtype) -> Array:
    return lines.inner_products(x / lines.at_entries(_nonzero(out)), t)


_total: Primitive = _reduction(
    "total", lambda A, axes, dtype, name: getattr(A, name)(axes, dtype), transpose=[_total_transpose]
)
_spread = _reduction(
    "spread", lambda A, axes, dtype, name, ddof: getattr(A, name)(axes, dtype, None, ddof), jvp=[_spread_jvp]
)
_extreme = _reduction(
    "extreme", lambda A, axes, dtype, name, explicit: getattr(A, name)(axes, explicit=explicit), jvp=[_extreme_jvp]
)
_norm = _reduction("norm", lambda A, axes, dtype: vector_norms(A, 2, axes), jvp=[_norm_jvp])


def _read(A: Operand, axis: Axis, out: None, keepdims: bool, exclude: bool) -> tuple[Lines, Array, Shape]:
    """A reduction's lines, their values and the shape of its result."""
    if out is not None:
        raise NotImplementedError("out= has no differentiation rule")
    axes = reduced_axes(A.pattern, axis, exclude)
    shape = reduced_shape(A.pattern, axes, keepdims)
    A = plans.as_native(A)
    return Lines(A.pattern, axes or (0,)), A.data, shape  # an array of no axes has gained one


def _result_dtype(given: DTypeLike | None, default: np.dtype) -> np.dtype:
    dtype = default if given is None else np.dtype(given)
    if dtype.kind not in "fc" and default.kind in "fc":
        raise TypeError(f"a result of dtype {dtype} has no differentiation rule")
    return dtype


def total(
    name: str,
    A: Operand,
    axis: Axis = None,
    dtype: DTypeLike | None = None,
    out: None = None,
    *,
    keepdims: bool = False,
    exclude: bool = False,
) -> Array:
    """The "sum" or the "mean"."""
    lines, values, shape = _read(A, axis, out, keepdims, exclude)
    dtype = _result_dtype(dtype, sum_dtype(A.dtype) if name == "sum" else mean_dtype(A.dtype))
    return reshape(_total(values, lines=lines, dtype=dtype, name=name), shape)


def spread(
    name: str,
    A: Operand,
    axis: Axis = None,
    dtype: DTypeLike | None = None,
    out: None = None,
    ddof: float = 0,
    *,
    keepdims: bool = False,
    exclude: bool = False,
) -> Array:
    """The "var" or the "std"."""
    lines, values, shape = _read(plans.merged(A), axis, out, keepdims, exclude)
    dtype = _result_dtype(dtype, real_dtype(mean_dtype(A.dtype)))
    return reshape(_spread(values, lines=lines, dtype=dtype, name=name, ddof=ddof), shape)


def extreme(
    name: str,
    A: Operand,
    axis: Axis = None,
    out: None = None,
    *,
    explicit: bool = False,
    keepdims: bool = False,
    exclude: bool = False,
) -> Operand | Array:
    """The "max", "min", "nanmax" or "nanmin". Over some axes it is COO, with an entry for each line that has any."""
    lines, values, shape = _read(plans.merged(A), axis, out, keepdims, exclude)
    found = _extreme(values, lines=lines, dtype=A.dtype, name=name, explicit=explicit)
    if not shape:
        return reshape(found, ())
    used = renumber(lines.keys)[0]
    P = lines.pattern._from_coords(shape, unravel(used, shape, is_wide((), *shape)), np.ones_like(used), CANONICAL)
    return Operand(P, gather(found, used))


def euclidean_norms(A: Operand, axis: Axis) -> Array:
    lines, values, _ = _read(plans.merged(A), axis, None, False, False)
    norms = _norm(values, lines=lines, dtype=real_dtype(mean_dtype(A.dtype)))
    return reshape(norms, [A.shape[k] for k in free_axes(len(A.shape), lines.axes)])


def _normalized(values: Buffer, *, lines: Lines, norm: str) -> Buffer:
    """For a canonical 2-D pattern. A batch is a block diagonal, which keeps the entries in order."""
    P, (axis,) = lines.pattern, lines.axes
    if values.ndim == 1:
        return scaling.normalize(plans.filled(P, values), norm, axis).data
    M = Pattern(stored(P)).filled(values, values.shape[:-1])
    blocks = P._from_coords((M.m, M.n), (M.rows, M.cols), M.data)
    return scaling.normalize(blocks, norm, 1 - axis if P._form.transposed else axis).data.reshape(values.shape)


def _normalized_jvp(t: Array, unit: Array, x: Array, *, lines: Lines, norm: str) -> Array:
    """If g is the gradient of a norm, the norm is <g, x> and its change <g, t>. So nothing large is squared."""
    slopes = unit if norm == "l2" else unit / _nonzero(abs(unit))
    if norm == "max":
        sizes = abs(unit)
        slopes = slopes * _shares(sizes == lines.at_entries(lines.greatest(sizes)), lines, dtype_of(sizes))
    norms = lines.at_entries(_nonzero(lines.inner_products(slopes, x)))
    return (t - unit * lines.at_entries(lines.inner_products(slopes, t))) / norms


normalized = Primitive(
    "normalize",
    _normalized,
    result=lambda values, *, lines, norm: Spec(values.shape, mean_dtype(values.dtype)),
    jvp=[_normalized_jvp],
    batch=broadcasting,
)
