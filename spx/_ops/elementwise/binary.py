"""Binary operators: what each gives for a scalar, a dense and a sparse operand.

Formats and exceptions are scipy's. Each function takes any spx array A, and returns NotImplemented
for an operand that it cannot read. With `reflected`, A is the right operand.
"""

import operator
from typing import Any

import numpy as np
from numpy.typing import DTypeLike
from scipy.sparse import issparse

from ..._kernels import CANONICAL, Buffer, is_device, to_host
from ..._kernels.devices import ones
from ..core.axes import broadcast_shapes
from ..core.canonical import coalesced
from ..core.convert import dense_to_compressed, dense_to_coords, spread, to_dense, with_values
from ..core.dense import as_dense, dense_result, is_scalar
from ..core.dtypes import loop_for, promote, quotient_dtype, scalar_type
from ..core.operand import Result, Sparse, native
from ..core.warn import warn_inefficient
from ..structure.shape import reshape
from . import values
from .mixed import add_dense, densely, on_pattern
from .union import combine, combine_densely

MIRRORED: dict[np.ufunc, np.ufunc] = {
    np.equal: np.equal,
    np.not_equal: np.not_equal,
    np.less: np.greater,
    np.greater: np.less,
    np.less_equal: np.greater_equal,
    np.greater_equal: np.less_equal,
}
_SYMBOLS = dict(zip(MIRRORED, ["==", "!=", "<", ">", "<=", ">="], strict=True))
_OPERATORS = dict(
    zip(MIRRORED, [operator.eq, operator.ne, operator.lt, operator.gt, operator.le, operator.ge], strict=True)
)
_OPPOSITES = {"==": "!=", "!=": "==", "<": ">=", ">=": "<", ">": "<=", "<=": ">"}


def classify(A: Sparse, other: object) -> tuple[str | None, Any]:
    """Whether `other` is "sparse", "scalar" or "dense", and it in a form that operations read."""
    if type(other) is np.ndarray and other.ndim:  # the tests below are slow beside a small operation
        return "dense", as_dense(other, A)
    if issparse(other):
        return "sparse", native(A._adopt(other))
    if isinstance(other, str | bytes):
        return None, other
    if np.isscalar(other):
        return "scalar", other
    X = as_dense(other, A)
    if X is None:
        return None, other
    return ("scalar", to_host(X)[()]) if is_scalar(X) else ("dense", X)


def _compressed(A: Sparse) -> Sparse:
    return A if A._form.compressed or A.ndim > 2 else A.tocsr()


def _sparsified(A: Sparse, dense: Buffer, format: str) -> Sparse:
    dense = dense.astype(promote(dense.dtype), copy=False)
    if format == "coo" or dense.ndim > 2:
        result = A._from_coords(dense.shape, *dense_to_coords(dense))
        result.has_canonical_format = True
        return result
    M = dense_to_compressed(dense.T if format == "csc" else np.atleast_2d(dense))
    return A._from_matrix(format, dense.shape, M, CANONICAL)


def _beside_dense(ufunc: np.ufunc, A: Sparse, given: Result, X: Buffer) -> Result:
    """A dense result, of the kind that NumPy gives: a masked array, a matrix or a DataFrame keeps its own."""
    if given is X or is_device(X) or not hasattr(given, "__array_ufunc__"):
        return dense_result(A, densely(ufunc, A, X))
    return _OPERATORS.get(ufunc, ufunc)(dense_result(A, to_dense(A)), given)


def add_or_subtract(A: Sparse, other: object, ufunc: np.ufunc, reflected: bool = False) -> Result:
    kind, other = classify(A, other)
    if kind == "sparse":
        if ufunc is np.subtract and A.dtype == other.dtype == bool:  # scipy gives where they differ
            ufunc = np.not_equal
        return combine(ufunc, other, native(A)) if reflected else combine(ufunc, native(A), other)
    if kind == "dense":
        return dense_result(A, add_dense(ufunc, native(A), other, reflected))
    if kind is None:
        return NotImplemented
    if other != 0:
        verb = "adding" if ufunc is np.add else "subtracting"
        raise NotImplementedError(
            f"{verb} a nonzero scalar and a sparse array is not supported, as the result is dense: "
            f"use spx.{ufunc.__name__} if that is what you want"
        )
    return -A if reflected and ufunc is np.subtract else A.copy()


def multiply(A: Sparse, other: object, reflected: bool = False) -> Result:
    kind, other = classify(A, other)
    if kind is None:
        return NotImplemented
    A = native(A)
    if kind == "sparse":
        left, right = (other, A) if reflected else (A, other)
        product = combine(np.multiply, left, right)
        return product if left._shape == right._shape else _in_scipys_format(product, left, right)
    return _scale(np.multiply, A, other, scaled_dtype(np.multiply, A.data.dtype, other))


def _in_scipys_format(product: Sparse, A: Sparse, B: Sparse) -> Sparse:
    """scipy broadcasts a sparse row or column by a product with a diagonal matrix, whose format the result takes."""
    if A.ndim != 2 or B.ndim != 2 or B.shape[0] == 1:
        return product
    return product.asformat(B._form.nearest_compressed if A.shape[0] == 1 else "csr")


def scaled_dtype(ufunc: np.ufunc, dtype: np.dtype, other: Buffer) -> np.dtype:
    """The dtype of A * other, or of A / other for a dense one, which scipy takes as A * (1 / other)."""
    if ufunc is np.multiply:
        return loop_for(ufunc, dtype, scalar_type(other))[2]
    return promote(dtype, loop_for(ufunc, int, other.dtype)[2])


def _scale(ufunc: np.ufunc, A: Sparse, other: Any, dtype: np.dtype) -> Result:
    """A * other or A / other for a scalar or dense operand."""
    if np.ndim(other) == 0:
        return values.scale(ufunc, A, other, dtype)
    if A.ndim <= 2 and other.size == 1 and other.ndim <= 2:
        scaled = values.scale(ufunc, _compressed(A), to_host(other).reshape(())[()], dtype)
        return reshape(scaled, (broadcast_shapes(A.shape, other.shape),))
    result = on_pattern(ufunc, _as_scipy_scales(A), other, (dtype,) * 3)
    return to_dense(result) if A.ndim <= 2 and (other.ndim > 2 or A.shape in ((1,), (1, 1))) else result


def _as_scipy_scales(A: Sparse) -> Sparse:
    """scipy scales a COO matrix by way of CSR: the result is sorted, and has coordinates of its own."""
    if A._form.compressed:
        return A
    B = coalesced(A) if A.ndim <= 2 else A
    return with_values(A, A.data) if B is A else B


def divide(A: Sparse, other: object, reflected: bool = False) -> Result:
    kind, other = classify(A, other)
    if kind is None or (reflected and kind != "sparse"):
        return NotImplemented
    A = native(A)
    if kind == "dense":
        return _scale(np.divide, A, other, scaled_dtype(np.divide, A.data.dtype, other))
    if kind == "scalar":
        dtype = quotient_dtype(A.data.dtype)
        A = A if dtype == A.data.dtype else coalesced(A)  # scipy casts first, which sorts
        return _scale(np.divide, A, other, loop_for(np.divide, dtype, scalar_type(other))[2])
    A, B = (other, A) if reflected else (A, other)
    dtype = promote(quotient_dtype(A.data.dtype), B.data.dtype)
    return dense_result(A, combine_densely(np.divide, A, B, (dtype,) * 3))


def extreme(A: Sparse, given: object, ufunc: np.ufunc) -> Result:
    """The elementwise maximum or minimum."""
    kind, other = classify(A, given)
    if kind is None:
        raise NotImplementedError(f"{ufunc.__name__} with an unrecognized array type is not supported")
    A = native(A)
    if kind == "sparse":
        return combine(ufunc, A, other)
    if kind == "dense":
        return _beside_dense(ufunc, A, given, other)
    if ufunc(0, other):
        sign = "positive" if ufunc is np.maximum else "negative"
        warn_inefficient(f"Taking {ufunc.__name__} with a {sign} number results in a dense matrix.")
        return _sparsified(A, densely(ufunc, A, other), A.format)
    C = values.with_scalar(ufunc, coalesced(_compressed(A)), other)
    return C if values.is_nonzero(C.data).all() else values.without_zeros(C, CANONICAL)


def compare(A: Sparse, given: object, ufunc: np.ufunc) -> Result:
    kind, other = classify(A, given)
    if kind is None:
        return NotImplemented
    A, symbol = native(A), _SYMBOLS[ufunc]
    if kind == "dense":
        return _beside_dense(ufunc, A, given, other)
    format, advice = A._form.nearest_compressed, f"is inefficient. Try using {_OPPOSITES[symbol]} instead."
    if kind == "scalar":
        if not ufunc(0, other):
            return values.where_true(ufunc, _compressed(A), other)
        warn_inefficient(f"Comparing a sparse matrix with {other} using {symbol} {advice}")
        out = ones(A.shape, bool, like=A.data)
        spread(values.map_merged(A, lambda x: ufunc(x, other)), out, "assign")
        return _sparsified(A, out, format)
    try:
        broadcast_shapes(A.shape, other.shape)
    except ValueError:
        if symbol in ("==", "!="):
            return symbol == "!="
        raise
    if not ufunc(0, 0):
        return combine(ufunc, A, other)
    warn_inefficient(f"Comparing two sparse matrices using {symbol} {advice}")
    return _sparsified(A, combine_densely(ufunc, A, other), format)


def power(A: Sparse, exponent: object, dtype: DTypeLike | None = None) -> Result:
    kind, exponent = classify(A, exponent)
    if kind != "scalar":
        raise NotImplementedError("input is not scalar: use numpy.power for an array of exponents")
    if exponent == 0:
        raise NotImplementedError(
            "zero power is not supported as it would densify the matrix: use np.ones(A.shape, dtype=A.dtype)"
        )
    A = native(A) if dtype is None else coalesced(native(A)).astype(dtype, copy=False)
    if A.data.dtype.kind == "b" and type(exponent) is int:
        A = A.astype(np.int8 if exponent == 2 else np.int_)  # the dtypes of NumPy's ** operator
    if np.real(exponent) > 0:
        shortcut = {2: np.square, 0.5: np.sqrt}.get(exponent) if type(exponent) in (int, float) else None
        if shortcut is not None and (A.data.dtype.kind in "fc" or type(exponent) is int):
            return values.unary(shortcut, A)
        return values.with_scalar(np.power, A, exponent)
    warn_inefficient(f"Raising a sparse array to the power {exponent} results in a dense matrix.")
    return _sparsified(A, densely(np.power, A, exponent), A.format)
