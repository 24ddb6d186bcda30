"""Ufuncs of traced sparse arrays. Each result has the pattern and dtype that the concrete operation gives for ones."""

import math
from functools import cache
from typing import Any, TypeAlias

import numpy as np
import scipy.special

from ..._arrays.bcoo import bcoo_array
from ..._arrays.coo import coo_array
from ..._kernels.devices import ones
from ..._ops.core.axes import Shape, broadcast_shapes
from ..._ops.core.convert import coordinates
from ..._ops.core.dtypes import loop_for
from ..._ops.core.operand import Sparse, is_sparse
from ..._ops.elementwise.ufuncs import keeps_zero
from .._core.frameworks import Array, cast, copy, dtype_of, is_number, namespace, peek, shape_of, together
from .._core.traced import TracedArray
from . import plans
from .plans import Operand

Factor: TypeAlias = Any
"""An `Operand`, a dense array or a number. At least one of a ufunc's is an `Operand`."""

_LINEAR = np.negative, np.positive, np.conjugate
_KEEPING_ZERO = (
    np.sin, np.tan, np.arcsin, np.arctan, np.sinh, np.tanh, np.arcsinh, np.arctanh, np.expm1, np.log1p, np.sqrt,
    np.square, np.absolute, np.sign, np.rint, np.floor, np.ceil, np.trunc, np.deg2rad, np.rad2deg, np.isnan, np.isinf,
)  # fmt: skip
_NUMPYS = {scipy.special.expm1: np.expm1, scipy.special.log1p: np.log1p}
_NAMES_ELSEWHERE = {np.rint: "round", np.conjugate: "conj", np.power: "pow"}  # in torch and JAX


def _kind(x: Factor) -> np.dtype | type:
    """What NumPy promotes by: a dtype, or the type of a Python number."""
    return type(x) if type(x) in (int, float, complex) else x.dtype if isinstance(x, Operand) else dtype_of(x)


def compute(ufunc: np.ufunc, *values: Array, dtype: np.dtype | None = None) -> Array:
    """One of NumPy's ufuncs on dense values, in their own framework but in the dtype that NumPy would choose."""
    dtype = dtype or loop_for(ufunc, *map(_kind, values))[0]
    if (xp := namespace(*values)) is np:
        return ufunc(*(dtype.type(x) if is_number(x) else cast(x, dtype) for x in values))
    arrays = together(*(np.asarray(x, dtype) if is_number(x) else x for x in values))
    return getattr(xp, _NAMES_ELSEWHERE.get(ufunc, ufunc.__name__))(*(cast(x, dtype) for x in arrays))


def _linear(ufunc: np.ufunc, A: Operand) -> Operand:
    return Operand(A.pattern, copy(compute(ufunc, A.data)))


def _nonlinear(ufunc: np.ufunc, A: Operand, *scalar: Array) -> Operand:
    """A function that maps zero to zero. Padding is passed over: its derivative may be infinite at zero."""
    A, ufunc = plans.distinct(A), _NUMPYS.get(ufunc, ufunc)
    if not A.pattern._form.batched:
        return Operand(A.pattern, compute(ufunc, A.data, *scalar))
    C = plans.as_native(A)
    return plans.merged(Operand(C.pattern, compute(ufunc, C.data, *scalar)), A.pattern)


def _power(ufunc: np.ufunc, A: Factor, exponent: Factor) -> Operand:
    if not (isinstance(A, Operand) and is_number(exponent) and np.real(exponent) > 0):
        raise NotImplementedError("only a positive constant power keeps a traced sparse array sparse")
    sorts = A.pattern._form.native and not A.pattern._form.compressed and exponent not in (2, 0.5)  # as COO's own does
    return _nonlinear(ufunc, plans.merged(A) if sorts else A, exponent)


def _dense(x: Factor) -> Array:
    return plans.to_dense(x) if isinstance(x, Operand) else x


def _on_union(ufunc: np.ufunc, A: Factor, B: Factor) -> Operand | Array:
    """A sum, difference, maximum or minimum."""
    is_linear = ufunc in (np.add, np.subtract)
    if isinstance(A, Operand) and isinstance(B, Operand):
        A, B = (A, B) if is_linear else map(plans.merged, (A, B))
        P = plans.ones(A.pattern) + plans.ones(B.pattern)
        values = (plans.merged(x, P).data if x.shape == P.shape else plans.values_at(x, P) for x in (A, B))
        return Operand(P, compute(ufunc, *values))
    sparse, other = (A, B)[:: 1 if isinstance(A, Operand) else -1]
    if not (is_number(other) and keeps_zero(ufunc, 0, other)):
        return compute(ufunc, _dense(A), _dense(B))
    if is_linear:
        return _linear(np.negative if ufunc is np.subtract and sparse is B else np.positive, sparse)
    return _nonlinear(ufunc, sparse, other)


def _is_finite(x: Array) -> bool:
    """True, too, if the values are not known."""
    values = peek(x)
    return values is None or bool(np.isfinite(values).all())


def _marks(A: Operand) -> Sparse:
    """Ones, but NaN for the values that are known not to be finite: those leave a NaN even against an unstored zero."""
    marks = plans.ones(A.pattern)
    if (values := peek(A.data)) is not None:
        marks.data[np.broadcast_to(~np.isfinite(values), marks.data.shape)] = np.nan
    return marks


def _multiply(ufunc: np.ufunc, A: Factor, B: Factor) -> Operand | Array:
    if not (isinstance(A, Operand) and isinstance(B, Operand)):
        return _scale(ufunc, A, B) if isinstance(A, Operand) else _scale(ufunc, B, A)
    P = _marks(A).multiply(_marks(B))
    return Operand(P, compute(ufunc, plans.values_at(A, P), plans.values_at(B, P)))


def _divide(ufunc: np.ufunc, A: Factor, B: Factor) -> Operand | Array:
    if isinstance(B, Operand):
        raise NotImplementedError("division by a sparse array has no differentiation rule")
    return _scale(ufunc, A, B)


@cache
def _scaled_dtype(ufunc: np.ufunc, batched: bool, own: np.dtype, other: np.dtype | type, dense: bool) -> np.dtype:
    """scipy's choice is not always NumPy's, so a small concrete array is asked."""
    A = (bcoo_array if batched else coo_array)(np.ones((2, 2), own))
    return ufunc(A, np.ones(2, other) if dense else other(1) if isinstance(other, type) else other.type(1)).dtype


def _sorts_first(ufunc: np.ufunc, A: Operand, X: Array, dtype: np.dtype) -> bool:
    """scipy scales COO by a dense array by way of CSR, and casts before it divides by a scalar."""
    if shape_of(X):
        return A.pattern._form.native and not A.pattern._form.compressed and len(A.shape) <= 2
    return A.pattern._form.native and ufunc is np.divide and dtype != A.dtype


def _scale(ufunc: np.ufunc, A: Operand, X: Array) -> Operand | Array:
    """A * X or A / X for a scalar or dense X. Unstored zeros stay zero."""
    dtype = _scaled_dtype(ufunc, A.pattern._form.batched, A.dtype, _kind(X), bool(shape_of(X)))
    if _sorts_first(ufunc, A, X, dtype):
        A = plans.merged(A)
    B, factors, is_dense = A, X, False
    if shape_of(X):
        B, is_dense = _stretched(A, shape_of(X))
        factors = plans.values_at(X, B.pattern)
        if ufunc is np.divide and B.pattern._form.batched:  # padding must not divide by zero
            factors = compute(np.add, factors, plans.values_at(ones((), bool, like=B.pattern.data), B.pattern) == 0)
    result = Operand(B.pattern, compute(ufunc, B.data, factors, dtype=dtype))
    if not _is_finite(result.data) and (unique := plans.distinct(A)) is not A:
        return _scale(ufunc, unique, X)  # duplicates must add up before they meet an infinity
    return plans.to_dense(result) if is_dense else result


def _stretched(A: Operand, shape: Shape) -> tuple[Operand, bool]:
    """A on the pattern of its product with a dense array of this shape; and whether scipy gives that one dense."""
    P = A.pattern
    if P._form.native and broadcast_shapes(P.shape, shape) == P.shape and math.prod(shape) > 1:  # no entry moves
        return Operand(P._from_coords(P.shape, *coordinates(P)), A.data), False
    units, came_dense = np.broadcast_to(ones((), np.int64, like=P.data), shape), []

    def product(numbers: Sparse) -> Sparse:
        found = numbers.multiply(units)
        came_dense.append(not is_sparse(found))
        return found if is_sparse(found) else coo_array(found)

    return plans.moved(product, A), came_dense[-1]


TracedArray.known |= dict.fromkeys(_LINEAR, _linear)
TracedArray.known |= dict.fromkeys([*_KEEPING_ZERO, *_NUMPYS], _nonlinear)
TracedArray.known |= dict.fromkeys([np.add, np.subtract, np.maximum, np.minimum], _on_union)
TracedArray.known |= {np.multiply: _multiply, np.divide: _divide, np.power: _power}
