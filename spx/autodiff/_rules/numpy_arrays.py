"""The NumPy reductions, products and changes of shape that spx's own tracer knows."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index, normalize_axis_tuple

from ..._kernels import is_device, to_host
from ..._kernels.devices import full
from ..._ops.core.axes import as_shape
from ..._ops.matmul.contract import matmul_axes
from ..._ops.structure.shape import infer_shape
from .._core.frameworks import Spec, spec_of
from .._core.primitive import Primitive, broadcasting
from .._core.traced import is_any_sparse
from .._core.tracers import Tracer
from .numpy_elementwise import KNOWN, aligned, known, promoted, same, shape_of
from .sparse import gather


def _buffer_of(x: Any) -> Any:
    """An array on x's device."""
    while isinstance(x, Tracer):
        x = getattr(x, "primal", getattr(x, "value", None))
    return x if is_device(x) else None


KNOWN["toarray"] = Primitive(
    "toarray", lambda x: x.toarray() if is_any_sparse(x) else x, result=promoted, transpose=[same], batch=broadcasting
)
_astype = Primitive(
    "astype",
    lambda x, *, dtype: x.astype(dtype),
    result=lambda x, *, dtype: Spec(x.shape, dtype),
    transpose=[lambda ct, x, *, dtype: ct],
    batch=broadcasting,
)
_reshape = Primitive(
    "reshape",
    lambda x, *, shape: x.reshape(shape),
    result=lambda x, *, shape: Spec(shape, x.dtype),
    transpose=[lambda ct, x, *, shape: ct.reshape(x.shape)],
    batch=lambda p, mapped, x, *, shape: p(x, shape=(x.shape[0], *shape)),
)
_transpose = Primitive(
    "transpose",
    lambda x, *, axes: x.transpose(axes),
    result=lambda x, *, axes: Spec(tuple(x.shape[axis] for axis in axes), x.dtype),
    transpose=[lambda ct, x, *, axes: ct.transpose(tuple(map(axes.index, range(x.ndim))))],
    batch=lambda p, mapped, x, *, axes: p(x, axes=(0, *(axis + 1 for axis in axes))),
)
_broadcast = Primitive(
    "broadcast_to",
    lambda x, *, shape: np.broadcast_to(x, shape),
    result=lambda x, *, shape: Spec(shape, x.dtype),
    transpose=[lambda ct, x, *, shape: ct],
    batch=lambda p, mapped, x, *, shape: p(
        aligned([True, False], [x, Spec(shape, x.dtype)])[0], shape=(len(x), *shape)
    ),
)
_matmul = Primitive(
    "matmul",
    np.matmul,
    result=lambda a, b: Spec(matmul_axes(a.shape, b.shape)[3], np.result_type(a.dtype, b.dtype)),
    transpose=[lambda ct, a, b: ct @ b.mT, lambda ct, a, b: a.mT @ ct],
    batch=lambda p, mapped, *args: np.matmul(*aligned(mapped, args)),
)


def _reduction(name: str, **rules: Any) -> None:
    """The primitive keeps the reduced axes."""
    primitive = Primitive(
        name,
        lambda x, *, axes: getattr(x, name)(axes, keepdims=True),
        result=lambda x, *, axes: Spec(tuple(1 if k in axes else n for k, n in enumerate(x.shape)), x.dtype),
        batch=lambda p, mapped, x, *, axes: p(x, axes=tuple(axis + 1 for axis in axes)),
        **rules,
    )

    @known(name)
    def reduce(x: Any, axis: Any = None, *, keepdims: bool = False) -> Any:
        axes = tuple(range(x.ndim)) if axis is None else normalize_axis_tuple(axis, x.ndim)
        out = primitive(x, axes=axes)
        return out if keepdims else out.reshape(tuple(n for k, n in enumerate(x.shape) if k not in axes))


def _extreme_tangent(t: Any, out: Any, x: Any, *, axes: tuple[int, ...]) -> Any:
    chosen = (x == out).astype(out.dtype)
    return np.sum(t * chosen, axes, keepdims=True) / np.sum(chosen, axes, keepdims=True)


_reduction("sum", transpose=[lambda ct, x, *, axes: np.broadcast_to(ct, x.shape)])
_reduction("max", jvp=[_extreme_tangent])
_reduction("min", jvp=[_extreme_tangent])

KNOWN["shape"], KNOWN["ndim"], KNOWN["size"] = shape_of, lambda x: x.ndim, lambda x: math.prod(x.shape)
KNOWN["astype"] = lambda x, dtype: _astype(x, dtype=np.dtype(dtype))
KNOWN["reshape"] = lambda x, shape: _reshape(x, shape=infer_shape((shape,), x.shape))
KNOWN["ravel"] = lambda x: x.reshape(-1)
KNOWN["broadcast_to"] = lambda x, shape: _broadcast(x, shape=as_shape((shape,)))
KNOWN["expand_dims"] = lambda x, axis: x.reshape(np.expand_dims(np.broadcast_to(0, x.shape), axis).shape)
KNOWN["squeeze"] = lambda x, axis=None: x.reshape(np.squeeze(np.broadcast_to(0, x.shape), axis).shape)
KNOWN["full_like"] = lambda x, value: full(x.shape, value, x.dtype, like=_buffer_of(x))
KNOWN["zeros_like"], KNOWN["ones_like"] = lambda x: np.full_like(x, 0), lambda x: np.full_like(x, 1)
KNOWN["outer"] = lambda a, b: np.ravel(a)[:, None] * np.ravel(b)
KNOWN["vdot"] = lambda a, b: np.conjugate(np.ravel(a)) @ np.ravel(b)
KNOWN["stack"] = lambda arrays, axis=0: np.concatenate([np.expand_dims(x, axis) for x in arrays], axis)


@known("transpose")
def transpose(x: Any, axes: Any = None) -> Any:
    return _transpose(x, axes=tuple(range(x.ndim))[::-1] if axes is None else normalize_axis_tuple(axes, x.ndim))


@known("swapaxes")
def swapaxes(x: Any, axis1: int, axis2: int) -> Any:
    axes = list(range(x.ndim))
    axes[axis1], axes[axis2] = axes[axis2], axes[axis1]
    return x.transpose(axes)


@known("moveaxis")
def moveaxis(x: Any, source: int, destination: int) -> Any:
    axes = list(range(x.ndim))
    axes.insert(normalize_axis_index(destination, x.ndim), axes.pop(source))
    return x.transpose(axes)


@known("mean")
def mean(x: Any, axis: Any = None, *, keepdims: bool = False) -> Any:
    total = np.sum(x, axis, keepdims=keepdims)
    return total / (x.size // max(total.size, 1))


@known("var")
def var(x: Any, axis: Any = None, *, keepdims: bool = False) -> Any:
    return np.mean(abs(x - np.mean(x, axis, keepdims=True)) ** 2, axis, keepdims=keepdims)


@known("norm")
def norm(x: Any, *, axis: Any = None, keepdims: bool = False) -> Any:
    return np.sqrt(np.sum(np.real(x * np.conjugate(x)), axis, keepdims=keepdims))


@known("clip")
def clip(x: Any, least: Any, greatest: Any) -> Any:
    x = x if least is None else np.maximum(x, least)
    return x if greatest is None else np.minimum(x, greatest)


@known("matmul")
def matmul(a: Any, b: Any) -> Any:
    shape = matmul_axes(shape_of(a), shape_of(b))[3]
    product = _matmul(a.reshape((1, *a.shape)) if a.ndim == 1 else a, b.reshape((*b.shape, 1)) if b.ndim == 1 else b)
    return product if product.shape == shape else product.reshape(shape)


@known("dot")
def dot(a: Any, b: Any) -> Any:
    if len(shape_of(b)) > 2:
        raise NotImplementedError("spx.autodiff has no rule for dot beyond two dimensions: use matmul")
    return a @ b if shape_of(a) and shape_of(b) else a * b


@known("indexing")
def index(x: Any, key: Any) -> Any:
    """The key picks from each axis's coordinates, broadcast at no cost, and so gives flat positions."""
    items = key if isinstance(key, tuple) else (key,)
    if any(isinstance(item, Tracer) for item in items):
        raise NotImplementedError("spx.autodiff has no rule for indexing by an array that vmap batches")
    key = tuple(map(to_host, items))
    positions = np.zeros(np.broadcast_to(0, x.shape)[key].shape, np.int64)
    for axis, coordinates in enumerate(np.indices(x.shape, sparse=True)):
        positions += np.broadcast_to(coordinates, x.shape)[key] * math.prod(x.shape[axis + 1 :])
    return gather(x, positions.reshape(-1)).reshape(positions.shape)


@known("concatenate")
def concatenate(arrays: Sequence[Any], axis: int = 0) -> Any:
    arrays = [x if hasattr(x, "shape") else np.asarray(x) for x in arrays]
    owners = np.concatenate([np.broadcast_to(k, spec_of(x).shape) for k, x in enumerate(arrays)], axis)
    terms = [gather(x, np.arange(x.size), owners.size, np.flatnonzero(owners == k)) for k, x in enumerate(arrays)]
    return sum(terms[1:], terms[0]).reshape(owners.shape)
