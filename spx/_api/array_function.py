"""The sparse forms of NumPy's functions."""

from collections.abc import Callable, Sequence
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike, DTypeLike
from scipy.sparse import issparse

from .._arrays.base import ScipySparse, own
from .._arrays.mixins.numpy_dispatch import FUNCTIONS
from .._kernels import Buffer
from .._ops.bcoo import elementwise as batched
from .._ops.bcoo import shape as batched_shape
from .._ops.core.axes import Axis, Shape, as_axes, as_shape, broadcast_shapes
from .._ops.core.convert import map_merged
from .._ops.core.dispatch import wrapper_for
from .._ops.core.operand import Result, Sparse, is_sparse, native
from .._ops.indexing import extract
from .._ops.matmul.axes import free_axes
from .._ops.structure import shape
from .._ops.structure.construct import concatenate as join
from . import analysis, construct
from .creation import asarray

Axes: TypeAlias = int | Sequence[int]
"""One axis or length, or several."""

_METHODS = "all any argmax argmin count_nonzero max mean median min nanmax nanmin nonzero reshape std sum transpose var"


def implements(function: Callable[..., Result]) -> Callable[..., Result]:
    return FUNCTIONS.setdefault(function.__name__, function)


def _method(name: str) -> Callable[..., Result]:
    def call(a: Sparse, *args: object, **options: object) -> Result:
        if "shape" in options:  # NumPy's reshape takes it by name, and scipy's by position
            args = *args, options.pop("shape")
        return getattr(a, name)(*args, **options)

    return call


def _is_batched(A: object) -> bool:
    return getattr(A, "format", None) == "bcoo"


def _map(A: Sparse, function: Callable[[Buffer], Buffer]) -> Sparse:
    if function(np.zeros((), A.dtype)):
        raise ValueError("this would turn the unstored zeros into something else: pass A.toarray()")
    return batched.map_merged(A, function) if _is_batched(A) else map_merged(native(own(A)), function)


def _with_axis(A: ScipySparse, axis: int) -> ScipySparse:
    (axis,) = as_axes([axis], np.ndim(A) + 1)
    return np.reshape(A, (*np.shape(A)[:axis], 1, *np.shape(A)[axis:]))


@implements
def concatenate(arrays: Sequence[ScipySparse], axis: int | None = 0, *, dtype: DTypeLike | None = None) -> Sparse:
    arrays = [np.reshape(A, -1) for A in arrays] if axis is None else list(arrays)
    (axis,) = as_axes([axis or 0], np.ndim(arrays[0]))
    if bcoo := next((type(A) for A in arrays if _is_batched(A)), None):
        joined = batched_shape.concatenate([A if _is_batched(A) else bcoo(A) for A in arrays], axis)
    elif all(np.ndim(A) == 2 for A in arrays):
        joined = (construct.hstack if axis else construct.vstack)(arrays)
    else:
        joined = join([native(own(asarray(A))) for A in arrays], axis)
    return joined if dtype is None else joined.astype(dtype, copy=False)


@implements
def stack(arrays: Sequence[ScipySparse], axis: int = 0, *, dtype: DTypeLike | None = None) -> Sparse:
    return concatenate([_with_axis(A, axis) for A in arrays], axis, dtype=dtype)


@implements
def vstack(tup: Sequence[ScipySparse], *, dtype: DTypeLike | None = None) -> Sparse:
    return concatenate([_with_axis(A, 0) if np.ndim(A) == 1 else A for A in tup], dtype=dtype)


@implements
def hstack(tup: Sequence[ScipySparse], *, dtype: DTypeLike | None = None) -> Sparse:
    return concatenate(tup, int(np.ndim(tup[0]) > 1), dtype=dtype)


@implements
def dot(a: ScipySparse, b: ScipySparse) -> Result:
    if 0 in (np.ndim(a), np.ndim(b)):
        return a * b
    if max(np.ndim(a), np.ndim(b)) <= 2:
        return a @ b
    return analysis.tensordot(a, b, (np.ndim(a) - 1, max(np.ndim(b) - 2, 0)))


@implements
def einsum(subscripts: str, *operands: ScipySparse, dtype: DTypeLike | None = None, optimize: object = None) -> Result:
    return analysis.einsum(subscripts, *(x if dtype is None else x.astype(dtype, copy=False) for x in operands))


@implements
def zeros_like(
    a: Sparse, dtype: DTypeLike | None = None, order: str = "K", subok: bool = True, shape: Axes | None = None
) -> Sparse | Buffer:
    new_shape = a.shape if shape is None else as_shape((shape,))
    no_values = native(a).data[:0]
    if not new_shape:
        return np.zeros((), dtype or a.dtype, like=no_values)
    no_coords = [np.zeros(0, np.int32, like=no_values)] * len(new_shape)
    empty = a._from_coords(new_shape, no_coords, no_values.astype(dtype or a.dtype))
    if _is_batched(a):
        bcoo: Callable[..., Sparse] = type(a)
        return bcoo(empty, n_batch=a.n_batch if new_shape == a.shape else 0)
    return empty.asformat(a.format) if len(new_shape) == a.ndim else empty


def _numbered_axes(ndim: int) -> np.ndarray:
    """An empty array whose axis k has length k. Once NumPy has moved its axes, its shape is the permutation."""
    return np.broadcast_to(0, range(ndim))


@implements
def moveaxis(a: Sparse, source: Axes, destination: Axes) -> Sparse:
    return _permuted(a, np.moveaxis(_numbered_axes(a.ndim), source, destination).shape)


@implements
def swapaxes(a: Sparse, axis1: int, axis2: int) -> Sparse:
    return _permuted(a, _numbered_axes(a.ndim).swapaxes(axis1, axis2).shape)


def _permuted(A: Sparse, axes: Sequence[int]) -> Sparse:
    return A if list(axes) == sorted(axes) else A.transpose(axes)


@implements
def squeeze(a: Sparse, axis: Axis = None) -> Sparse | np.generic:
    stand_in = np.broadcast_to(0, [min(n, 2) for n in a.shape])  # lets NumPy check `axis`, whatever a's size
    if stand_in.squeeze(axis).ndim == 0:
        return a.sum(dtype=a.dtype)
    dropped = [k for k, n in enumerate(a.shape) if n == 1] if axis is None else as_axes(np.atleast_1d(axis), a.ndim)
    return a.reshape([a.shape[k] for k in free_axes(a.ndim, dropped)])


@implements
def broadcast_to(array: Sparse, shape: Axes) -> Sparse:
    return _broadcast(array, as_shape((shape,)))


def _broadcast(A: Sparse, new: Shape) -> Sparse:
    if broadcast_shapes(A.shape, new) != new:
        raise ValueError(f"cannot broadcast shape {A.shape} to {new}")
    if _is_batched(A):
        return batched_shape.broadcast_in_dim(A, new, range(len(new) - A.ndim, len(new)))
    return A._apply(shape.broadcast_to, new)


@implements
def take(a: Sparse, indices: ArrayLike, axis: int | None = None) -> Result:
    if axis is None:
        return a.reshape(-1)[indices]
    indexable = a if _is_batched(a) else native(a)
    (axis,) = as_axes([axis], a.ndim)
    return indexable[(slice(None),) * axis + (indices,)]


def _nonzeros(x: ScipySparse) -> tuple[Buffer, ...]:
    """The coordinates of the non-zero elements of any array, and then their values."""
    if not is_sparse(x) or wrapper_for(x):
        x = asarray(x.tocoo() if is_sparse(x) or issparse(x) else x)
    coords, values = extract.nonzeros(own(x))
    return *coords, values


@implements
def array_equal(a1: ScipySparse, a2: ScipySparse) -> bool:
    if np.shape(a1) != np.shape(a2):
        return False
    pairs = zip(_nonzeros(a1), _nonzeros(a2), strict=True)
    return all(len(first) == len(second) and (first == second).all() for first, second in pairs)


FUNCTIONS |= {name: _method(name) for name in _METHODS.split()}
FUNCTIONS |= {
    "amax": _method("max"),
    "amin": _method("min"),
    "around": lambda a, decimals=0: _map(a, lambda x: np.around(x, decimals)),
    "astype": lambda x, dtype, *, copy=True: x.astype(dtype, copy=copy),
    "clip": lambda a, a_min=None, a_max=None: _map(a, lambda x: np.clip(x, a_min, a_max)),
    "copy": lambda a: a.copy(),
    "diagonal": lambda a, offset=0: native(a).diagonal(offset),
    "empty_like": zeros_like,
    "expand_dims": lambda a, axis: _with_axis(a, axis),
    "imag": lambda val: val.imag,
    "kron": construct.kron,
    "matrix_transpose": lambda x: x.mT,
    "nan_to_num": lambda x, **replacements: _map(x, lambda data: np.nan_to_num(data, **replacements | {"copy": True})),
    "ravel": lambda a, order="C": a.reshape(-1, order=order),
    "real": lambda val: val.real,
    "tensordot": analysis.tensordot,
    "trace": lambda a, offset=0: native(a).trace(offset),
    "tril": lambda m, k=0: construct.tril(native(m), k),
    "triu": lambda m, k=0: construct.triu(native(m), k),
}
FUNCTIONS["round"] = FUNCTIONS["around"]
