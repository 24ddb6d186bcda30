"""`softmax` and `logsumexp`. scipy.special's turn their argument into a plain array at once, so cannot be traced."""

from typing import Any

import numpy as np
import scipy.special
from numpy.lib.array_utils import normalize_axis_tuple

from ..._ops.core.axes import Axis, Shape
from .._core.frameworks import Array, Spec, dtype_of, framework_of, namespace, reshape
from .._core.primitive import Primitive
from .._core.traced import is_any_sparse, operand, wrapped
from . import plans, reductions
from .plans import Operand


def _kept(shape: Shape, axes: Shape) -> Shape:
    return tuple(1 if axis in axes else length for axis, length in enumerate(shape))


def _sums(x: Array, axes: Shape) -> Array:
    return reshape(framework_of(x).sum(x, axes), _kept(tuple(x.shape), axes))


def _float_dtype(x: Spec) -> np.dtype:
    return x.dtype if x.dtype.kind in "fc" else np.dtype(float)


def _along_later_axes(primitive: Primitive, mapped: object, x: Array, *, axes: Shape) -> Array:
    return primitive(x, axes=tuple(axis + 1 for axis in axes))


_softmax: Primitive = Primitive(
    "softmax",
    lambda x, *, axes: scipy.special.softmax(x, axes),
    result=lambda x, *, axes: Spec(x.shape, _float_dtype(x)),
    jvp=[lambda t, out, x, *, axes: out * (t - _sums(out * t, axes))],
    batch=_along_later_axes,
)
_logsumexp = Primitive(
    "logsumexp",
    lambda x, *, axes: scipy.special.logsumexp(x, axes, keepdims=True),
    result=lambda x, *, axes: Spec(_kept(x.shape, axes), _float_dtype(x)),
    jvp=[lambda t, out, x, *, axes: _sums(_softmax(x, axes=axes) * t, axes)],
    batch=_along_later_axes,
)


def _read_axes(axis: Axis, ndim: int) -> Shape:
    return tuple(range(ndim)) if axis is None else normalize_axis_tuple(axis, ndim)


def softmax(x: Any, axis: Axis = None) -> Any:
    """Return ``exp(x)`` scaled to sum to one, as `scipy.special.softmax` does, for traced arrays too.

    Parameters
    ----------
    x : array_like or sparse array
        Of a sparse array only the stored entries take part, as the edges of a graph do in attention.
    axis : int or tuple of int, optional
        The axes along which the result sums to one; all by default.

    Returns
    -------
    array or sparse array

    Examples
    --------
    >>> import numpy as np, spx
    >>> from spx.autodiff import grad, softmax
    >>> grad(lambda x: softmax(x)[0])(np.zeros(2))
    array([ 0.25, -0.25])
    >>> softmax(spx.csr_array([[5.0, 0, 5], [0, -1, 0]]), axis=1).toarray()
    array([[0.5, 0. , 0.5],
           [0. , 1. , 0. ]])
    """
    if not is_any_sparse(x):
        x = x if hasattr(x, "shape") else np.asarray(x)
        return _softmax(x, axes=_read_axes(axis, x.ndim))
    A = plans.merged(operand(x))
    P, values = plans.as_native(A)
    lines = reductions.Lines(P, _read_axes(axis, P.ndim))
    values = values if dtype_of(values).kind == "f" else values * 1.0
    weights = namespace(values).exp(values - lines.at_entries(lines.greatest(values)))
    return wrapped(plans.merged(Operand(P, weights / lines.at_entries(lines.sums(weights))), A.pattern.copy()))


def logsumexp(a: Any, axis: Axis = None, *, keepdims: bool = False) -> Array:
    """Return ``log(sum(exp(a)))`` without overflow, as `scipy.special.logsumexp` does, for traced arrays too.

    Parameters
    ----------
    a : array_like
        Dense.
    axis : int or tuple of int, optional
        The axes to sum over; all by default.
    keepdims : bool, default False
        Keep those axes, with length 1.

    Returns
    -------
    array or scalar

    Examples
    --------
    >>> import numpy as np
    >>> from spx.autodiff import grad, logsumexp
    >>> grad(logsumexp)(np.array([1000.0, 1000.0]))
    array([0.5, 0.5])
    """
    if is_any_sparse(a):
        raise TypeError("logsumexp needs a dense array: pass A.toarray(), or A.data for the stored entries")
    a = a if hasattr(a, "shape") else np.asarray(a)
    axes = _read_axes(axis, a.ndim)
    result = _logsumexp(a, axes=axes)
    return result if keepdims else reshape(result, [n for k, n in enumerate(a.shape) if k not in axes])[()]
