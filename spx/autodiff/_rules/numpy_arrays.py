"""The NumPy reductions, products and changes of shape that spx's own tracer knows."""

import math
from collections.abc import Callable, Sequence
from typing import Any, Literal, NoReturn

import numpy as np
from numpy.lib.array_utils import normalize_axis_index, normalize_axis_tuple
from numpy.typing import DTypeLike

from ..._kernels import is_device
from ..._kernels.devices import full
from ..._ops.core.axes import Axis, Shape, as_shape
from ..._ops.matmul.axes import matmul_axes
from ..._ops.structure.shape import infer_shape
from .._core.frameworks import Array, Spec, shape_of
from .._core.primitive import Primitive, Rule, broadcasting
from .._core.traced import is_any_sparse
from .._core.tracers import Tracer
from .numpy_elementwise import aligned, known, promoted, same
from .numpy_views import as_view
from .sparse import gather

_astype = Primitive(
    "astype",
    lambda x, *, dtype: x.astype(dtype),
    result=lambda x, *, dtype: Spec(x.shape, dtype),
    transpose=[lambda ct, x, *, dtype: ct],
    batch=broadcasting,
)
_copy = Primitive(
    "copy",
    lambda x, *, order: x.copy() if is_any_sparse(x) else x.copy(order),
    result=lambda x, *, order: Spec(x.shape, x.dtype),
    transpose=[lambda ct, x, *, order: ct],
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
    result=lambda a, b: Spec(matmul_axes(a.shape, b.shape)[-1], np.result_type(a.dtype, b.dtype)),
    transpose=[lambda ct, a, b: ct @ b.mT, lambda ct, a, b: a.mT @ ct],
    batch=lambda p, mapped, *args: np.matmul(*aligned(mapped, args)),
)
Tracer.known[Tracer.toarray] = Primitive(
    "toarray", lambda x: x.toarray() if is_any_sparse(x) else x, result=promoted, transpose=[same], batch=broadcasting
)


def _part(name: str, transpose: Rule) -> Primitive:
    return Primitive(
        name,
        lambda x: getattr(x, name),
        result=lambda x: Spec(x.shape, np.zeros(0, x.dtype).real.dtype),
        transpose=[transpose],
        batch=broadcasting,
    )


def _half_of_each_element(whole: Array) -> NoReturn:
    raise NotImplementedError("a complex traced array cannot change in place while its real or imag part is held")


_real, _imag = _part("real", same), _part("imag", lambda ct, x: ct * -1j)


def _reduction(name: str, **rules: Sequence[Rule]) -> Callable[..., Array]:
    """The primitive keeps the reduced axes."""
    primitive = Primitive(
        name,
        lambda x, *, axes: getattr(x, name)(axes, keepdims=True),
        result=lambda x, *, axes: Spec(tuple(1 if k in axes else n for k, n in enumerate(x.shape)), x.dtype),
        batch=lambda p, mapped, x, *, axes: p(x, axes=tuple(axis + 1 for axis in axes)),
        **rules,
    )

    def reduce(x: Array, axis: Axis = None, *, keepdims: bool = False) -> Array:
        axes = _read_axes(x, axis)
        out = primitive(x, axes=axes)
        return out if keepdims else out.reshape(tuple(n for k, n in enumerate(x.shape) if k not in axes))

    return reduce


def _read_axes(x: Array, axis: Axis) -> Shape:
    return tuple(range(x.ndim)) if axis is None else normalize_axis_tuple(axis, x.ndim)


def _count(x: Array, axis: Axis) -> int:
    return math.prod(x.shape[k] for k in _read_axes(x, axis))


def _extreme_tangent(t: Array, out: Array, x: Array, *, axes: Shape) -> Array:
    chosen = (x == out).astype(out.dtype)
    return np.sum(t * chosen, axes, keepdims=True) / np.sum(chosen, axes, keepdims=True)


_sum = _reduction("sum", transpose=[lambda ct, x, *, axes: np.broadcast_to(ct, x.shape)])
known(np.max, np.amax)(_reduction("max", jvp=[_extreme_tangent]))
known(np.min, np.amin)(_reduction("min", jvp=[_extreme_tangent]))


@known(np.sum)
def total(x: Array, axis: Axis = None, dtype: DTypeLike | None = None, *, keepdims: bool = False) -> Array:
    if dtype is None:
        return _sum(x, axis, keepdims=keepdims)
    return _sum(x.astype(dtype, copy=False), axis, keepdims=keepdims).astype(dtype, copy=False)


@known(np.mean)
def mean(x: Array, axis: Axis = None, dtype: DTypeLike | None = None, *, keepdims: bool = False) -> Array:
    dtype = float if dtype is None and x.dtype.kind not in "fc" else dtype
    return total(x, axis, dtype, keepdims=keepdims) / _count(x, axis)


def _squared_sizes(x: Array) -> Array:
    return np.square(x) if x.dtype.kind != "c" else np.square(x.real) + np.square(x.imag)


@known(np.var)
def var(x: Array, axis: Axis = None, *, ddof: float = 0, keepdims: bool = False) -> Array:
    squares = _squared_sizes(x - mean(x, axis, keepdims=True))
    return total(squares, axis, keepdims=keepdims) / max(_count(x, axis) - ddof, 0)


@known(np.std)
def std(x: Array, axis: Axis = None, *, ddof: float = 0, keepdims: bool = False) -> Array:
    return np.sqrt(var(x, axis, ddof=ddof, keepdims=keepdims))


@known(np.linalg.norm)
def norm(x: Array, *, axis: Axis = None, keepdims: bool = False) -> Array:
    return np.sqrt(total(_squared_sizes(x if x.dtype.kind in "fc" else x.astype(float)), axis, keepdims=keepdims))


@known(np.real)
def real(x: Tracer) -> Array:
    return as_view(x, _real(x), _half_of_each_element) if x.dtype.kind == "c" else x


@known(np.imag)
def imag(x: Tracer) -> Array:
    return as_view(x, _imag(x), _half_of_each_element) if x.dtype.kind == "c" else np.zeros_like(x)


@known(np.astype)
def astype(x: Array, dtype: DTypeLike, *, copy: bool = True) -> Array:
    return _astype(x, dtype=np.dtype(dtype)) if copy or dtype != x.dtype else x


@known(np.copy)
def copy(x: Array, order: Literal["C", "K"] = "K") -> Array:
    return _copy(x, order=order)


@known(np.reshape)
def reshape(x: Tracer, shape: int | Sequence[int]) -> Array:
    new = infer_shape((shape,), x.shape)
    return as_view(x, _reshape(x, shape=new), lambda memory: memory.reshape(new))


@known(np.ravel)
def ravel(x: Tracer) -> Array:
    return as_view(x, _reshape(x, shape=(x.size,)), np.ravel)


@known(np.broadcast_to)
def broadcast_to(x: Tracer, shape: int | Sequence[int]) -> Array:
    new = as_shape((shape,))
    return as_view(x, _broadcast(x, shape=new), lambda memory: np.broadcast_to(memory, new))


@known(np.transpose)
def transpose(x: Tracer, axes: Sequence[int] | None = None) -> Array:
    order = tuple(range(x.ndim))[::-1] if axes is None else normalize_axis_tuple(axes, x.ndim)
    return as_view(x, _transpose(x, axes=order), lambda memory: memory.transpose(order))


@known(np.swapaxes)
def swapaxes(x: Array, axis1: int, axis2: int) -> Array:
    axes = list(range(x.ndim))
    axes[axis1], axes[axis2] = axes[axis2], axes[axis1]
    return x.transpose(axes)


@known(np.moveaxis)
def moveaxis(x: Array, source: int, destination: int) -> Array:
    axes = list(range(x.ndim))
    axes.insert(normalize_axis_index(destination, x.ndim), axes.pop(source))
    return x.transpose(axes)


@known(np.clip)
def clip(x: Array, least: Array | None, greatest: Array | None) -> Array:
    x = np.positive(x) if least is None else np.maximum(x, least)
    return x if greatest is None else np.minimum(x, greatest)


@known(np.matmul, np.linalg.matmul)
def matmul(a: Array, b: Array) -> Array:
    shape = matmul_axes(shape_of(a), shape_of(b))[-1]
    product = _matmul(a.reshape((1, *a.shape)) if a.ndim == 1 else a, b.reshape((*b.shape, 1)) if b.ndim == 1 else b)
    return product if product.shape == shape else product.reshape(shape)


@known(np.dot)
def dot(a: Array, b: Array) -> Array:
    a, b = (x if hasattr(x, "shape") else np.asarray(x) for x in (a, b))
    if b.ndim > 2:
        raise NotImplementedError("spx.autodiff has no rule for dot beyond two dimensions: use matmul")
    return a @ b if a.ndim and b.ndim else a * b


@known(np.concatenate)
def concatenate(arrays: Sequence[Any], axis: int = 0) -> Array:
    if any(map(is_any_sparse, arrays)):
        return NotImplemented  # the sparse array has its turn
    arrays = [x if hasattr(x, "shape") else np.asarray(x) for x in arrays]
    owners = np.concatenate([np.broadcast_to(k, x.shape) for k, x in enumerate(arrays)], axis)
    terms = [gather(x, np.arange(x.size), owners.size, np.flatnonzero(owners == k)) for k, x in enumerate(arrays)]
    return sum(terms[1:], terms[0]).reshape(owners.shape)


@known(np.full_like)
def full_like(x: Array, value: complex) -> Array:
    beneath: Any = x
    while isinstance(beneath, Tracer):
        beneath = getattr(beneath, "primal", getattr(beneath, "value", None))
    return full(x.shape, value, x.dtype, like=beneath if is_device(beneath) else None)


Tracer.known |= {
    np.shape: shape_of,
    np.ndim: lambda x: x.ndim,
    np.size: lambda x: x.size,
    np.expand_dims: lambda x, axis: x.reshape(np.expand_dims(np.broadcast_to(0, x.shape), axis).shape),
    np.squeeze: lambda x, axis=None: x.reshape(np.squeeze(np.broadcast_to(0, x.shape), axis).shape),
    np.zeros_like: lambda x: full_like(x, 0),
    np.ones_like: lambda x: full_like(x, 1),
    np.outer: lambda a, b: np.ravel(a)[:, None] * np.ravel(b),
    np.vdot: lambda a, b: np.conjugate(np.ravel(a)) @ np.ravel(b),
    np.stack: lambda arrays, axis=0: np.concatenate([np.expand_dims(x, axis) for x in arrays], axis),
}
