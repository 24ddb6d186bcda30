"""The sparse forms of NumPy's functions."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from scipy.sparse import issparse

from .._arrays.base import own
from .._arrays.mixins.numpy_dispatch import FUNCTIONS
from .._ops.bcoo import elementwise as batched
from .._ops.bcoo import shape as batched_shape
from .._ops.core.axes import as_axes, as_shape, broadcast_shapes
from .._ops.core.convert import map_merged
from .._ops.core.dispatch import wrapper_for
from .._ops.core.operand import is_sparse, native
from .._ops.indexing import extract
from .._ops.matmul.axes import free_axes
from .._ops.structure import shape
from .._ops.structure.construct import concatenate as join
from . import analysis, construct
from .creation import asarray

_METHODS = "all any argmax argmin count_nonzero max mean median min nanmax nanmin nonzero reshape std sum transpose var"


def implements(function: Callable[..., Any]) -> Callable[..., Any]:
    return FUNCTIONS.setdefault(function.__name__, function)


def _method(name: str) -> Callable[..., Any]:
    def call(a: Any, *args: Any, **options: Any) -> Any:
        return getattr(a, name)(*args, *([options.pop("shape")] if "shape" in options else []), **options)

    return call


def _is_batched(A: Any) -> bool:
    return getattr(A, "format", None) == "bcoo"


def _map(A: Any, function: Callable[[Any], Any]) -> Any:
    if function(np.zeros((), A.dtype)):
        raise ValueError("this would turn the unstored zeros into something else: pass A.toarray()")
    return batched.map_merged(A, function) if _is_batched(A) else map_merged(native(own(A)), function)


def _with_axis(A: Any, axis: int) -> Any:
    (axis,) = as_axes([axis], np.ndim(A) + 1)
    return np.reshape(A, (*np.shape(A)[:axis], 1, *np.shape(A)[axis:]))


@implements
def concatenate(arrays: Sequence[Any], axis: int | None = 0, *, dtype: Any = None) -> Any:
    arrays = [np.reshape(A, -1) for A in arrays] if axis is None else list(arrays)
    (axis,) = as_axes([axis or 0], np.ndim(arrays[0]))
    if first := next(([A] for A in arrays if _is_batched(A)), None):
        joined = batched_shape.concatenate([A if _is_batched(A) else type(first[0])(A) for A in arrays], axis)
    elif all(np.ndim(A) == 2 for A in arrays):
        joined = (construct.hstack if axis else construct.vstack)(arrays)
    else:
        joined = join([native(own(asarray(A))) for A in arrays], axis)
    return joined if dtype is None else joined.astype(dtype, copy=False)


@implements
def stack(arrays: Sequence[Any], axis: int = 0, *, dtype: Any = None) -> Any:
    return concatenate([_with_axis(A, axis) for A in arrays], axis, dtype=dtype)


@implements
def vstack(tup: Sequence[Any], *, dtype: Any = None) -> Any:
    return concatenate([_with_axis(A, 0) if np.ndim(A) == 1 else A for A in tup], dtype=dtype)


@implements
def hstack(tup: Sequence[Any], *, dtype: Any = None) -> Any:
    return concatenate(tup, int(np.ndim(tup[0]) > 1), dtype=dtype)


@implements
def dot(a: Any, b: Any) -> Any:
    if 0 in (np.ndim(a), np.ndim(b)):
        return a * b
    if max(np.ndim(a), np.ndim(b)) <= 2:
        return a @ b
    return analysis.tensordot(a, b, (np.ndim(a) - 1, max(np.ndim(b) - 2, 0)))


@implements
def einsum(subscripts: str, *operands: Any, dtype: Any = None, optimize: Any = None) -> Any:
    return analysis.einsum(subscripts, *(x if dtype is None else x.astype(dtype, copy=False) for x in operands))


@implements
def zeros_like(a: Any, dtype: Any = None, order: str = "K", subok: bool = True, shape: Any = None) -> Any:
    new, none = a.shape if shape is None else as_shape((shape,)), native(a).data[:0]
    if not new:
        return np.zeros((), dtype or a.dtype, like=none)
    empty = a._from_coords(new, [np.zeros(0, np.int32, like=none)] * len(new), none.astype(dtype or a.dtype))
    if _is_batched(a):
        return type(a)(empty, n_batch=a.n_batch * (new == a.shape))
    return empty.asformat(a.format) if len(new) == a.ndim else empty


@implements
def moveaxis(a: Any, source: Any, destination: Any) -> Any:
    return _permuted(a, np.moveaxis(np.broadcast_to(0, range(a.ndim)), source, destination).shape)


@implements
def swapaxes(a: Any, axis1: int, axis2: int) -> Any:
    return _permuted(a, np.broadcast_to(0, range(a.ndim)).swapaxes(axis1, axis2).shape)


def _permuted(A: Any, axes: Sequence[int]) -> Any:
    return A if list(axes) == sorted(axes) else A.transpose(axes)


@implements
def squeeze(a: Any, axis: Any = None) -> Any:
    new = np.broadcast_to(0, [min(n, 2) for n in a.shape]).squeeze(axis)
    dropped = [k for k, n in enumerate(a.shape) if n == 1] if axis is None else as_axes(np.atleast_1d(axis), a.ndim)
    return a.reshape([a.shape[k] for k in free_axes(a.ndim, dropped)]) if new.ndim else a.sum(dtype=a.dtype)


@implements
def broadcast_to(array: Any, shape: Any) -> Any:
    return _broadcast(array, as_shape((shape,)))


def _broadcast(A: Any, new: tuple[int, ...]) -> Any:
    if broadcast_shapes(A.shape, new) != new:
        raise ValueError(f"cannot broadcast shape {A.shape} to {new}")
    if _is_batched(A):
        return batched_shape.broadcast_in_dim(A, new, range(len(new) - A.ndim, len(new)))
    return A._apply(shape.broadcast_to, new)


@implements
def take(a: Any, indices: Any, axis: int | None = None) -> Any:
    if axis is None:
        return a.reshape(-1)[indices]
    return (a if _is_batched(a) else native(a))[(slice(None),) * as_axes([axis], a.ndim)[0] + (indices,)]


@implements
def array_equal(a1: Any, a2: Any) -> bool:
    if np.shape(a1) != np.shape(a2):
        return False
    A, B = (
        x if is_sparse(x) and not wrapper_for(x) else asarray(x.tocoo() if is_sparse(x) or issparse(x) else x)
        for x in (a1, a2)
    )
    first, second = (extract.nonzeros(own(x)) for x in (A, B))
    pairs = zip((*first[0], first[1]), (*second[0], second[1]), strict=True)
    return len(first[1]) == len(second[1]) and all((x == y).all() for x, y in pairs)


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
