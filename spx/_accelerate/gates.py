"""Which calls spx takes. A gate has the signature of scipy's method, and returns why not, or None.

spx's classes accept more than scipy's, and differ from them in a few listed ways. The gates leave all of those calls
to scipy, so that an accelerated program sees scipy's behaviour and scipy's errors.
"""

import os

import numpy as np
from numpy.typing import DTypeLike

from .._arrays.base import ScipySparse
from .._kernels.tuning import DEFLATED_PIECE
from .._ops.core.operand import Result, is_sparse
from .views import OURS

Refusal = str | None

SUBCLASS = "a subclass"
OPERAND = "an operand of another kind"
SHAPES = "these shapes"
OPTION = "an option"
EMPTY = "an empty operand"
QUICK = "nothing to gain"

_NUMBERS = frozenset((bool, int, float, complex, *(np.dtype(code).type for code in "?bBhHiIlLqQfdgFDG")))
_SPARSE = tuple(OURS)
_INTEGERS = frozenset((int, *(np.dtype(code).type for code in "bBhHiIlLqQ")))


def _is_dense(value: Result) -> bool:
    return type(value) is np.ndarray and value.dtype.type in _NUMBERS and value.ndim > 0


def _is_number(value: Result) -> bool:
    return type(value) in _NUMBERS and value == value


def _like(A: ScipySparse, other: Result) -> Refusal:
    """For an operation on two sparse arrays of one shape."""
    if type(other) not in OURS:
        return OPERAND
    if other._shape != A._shape:
        return SHAPES
    if A._format == other._format == "dia" and A.dtype != other.dtype:  # scipy may give either one's dtype
        return OPERAND
    return EMPTY if other._format == "coo" and not len(other.data) else None


def _scales(A: ScipySparse, other: Result) -> Refusal:
    if _is_number(other):
        return None
    if not _is_dense(other):
        return OPERAND
    m, n = A._shape
    return None if m > 1 and n > 1 and other.shape in ((m, n), (m, 1), (n,), (1, n)) else SHAPES


def always(A: ScipySparse) -> Refusal:
    return None


def conversion(A: ScipySparse, copy: bool = False) -> Refusal:
    return None


def blocking(A: ScipySparse, blocksize: object = None, copy: bool = False) -> Refusal:
    return None if blocksize is None or type(blocksize) is tuple else OPTION


def cast(A: ScipySparse, dtype: DTypeLike, casting: str = "unsafe", copy: bool = True) -> Refusal:
    return None if np.dtype(dtype).isnative else OPTION


def dense_copy(A: ScipySparse, order: str | None = None, out: np.ndarray | None = None) -> Refusal:
    return None if out is None else OPTION


def transposition(A: ScipySparse, axes: object = None, copy: bool = False) -> Refusal:
    return None if axes is None else OPTION


def reshaping(A: ScipySparse, *shape: object, order: str = "C", copy: bool = False) -> Refusal:
    return None


def one_number(A: ScipySparse, k: int = 0) -> Refusal:
    return None if type(k) in _INTEGERS else OPERAND


def _sorts_to_cast(A: ScipySparse, dtype: DTypeLike) -> bool:
    """Whether spx would sort a COO array to add up duplicates that could wrap, where scipy just casts each."""
    return A._format == "coo" and A.data.itemsize <= 2 and A.data.dtype != dtype and not A.has_canonical_format


def product(A: ScipySparse, other: Result) -> Refusal:
    if type(other) is np.ndarray:
        if other.ndim not in (1, 2) or other.dtype.type not in _NUMBERS:
            return OPERAND
        if A._format != "coo":
            return None
        return SHAPES if 1 in A._shape else QUICK if _sorts_to_cast(A, other.dtype) else None
    if type(other) not in OURS:
        return OPERAND
    return None if len(other._shape) == 2 else SHAPES


def reflected_product(A: ScipySparse, other: Result) -> Refusal:
    return product(A, other) if type(other) is np.ndarray else OPERAND


def scaling(A: ScipySparse, other: Result) -> Refusal:
    return _like(A, other) if type(other) in OURS else _scales(A, other)


def star(A: ScipySparse, other: Result) -> Refusal:
    """``A * other``, which for a matrix is a product."""
    return scaling(A, other) if not OURS[type(A)]._is_matrix or type(other) in _NUMBERS else product(A, other)


def reflected_star(A: ScipySparse, other: Result) -> Refusal:
    return OPERAND if type(other) in OURS else star(A, other)


def quotient(A: ScipySparse, other: Result) -> Refusal:
    """scipy warns of any zero in a divisor, even where the array stores nothing."""
    return _scales(A, other) or (None if (other.all() if type(other) is np.ndarray else other) else OPERAND)


def addition(A: ScipySparse, other: Result) -> Refusal:
    if not _is_dense(other):
        return _like(A, other)
    return None if other.shape == A._shape else SHAPES


def reflected_addition(A: ScipySparse, other: Result) -> Refusal:
    return addition(A, other) if _is_dense(other) else OPERAND


def comparison(A: ScipySparse, other: Result) -> Refusal:
    """For ``<``, ``>`` and ``!=``, and for `maximum` and `minimum`."""
    return None if _is_number(other) else _like(A, other)


def comparison_with_a_number(A: ScipySparse, other: Result) -> Refusal:
    """For ``==``, ``<=`` and ``>=``, which between sparse arrays are true nearly everywhere."""
    return None if _is_number(other) else OPERAND


def power(A: ScipySparse, n: Result, dtype: DTypeLike | None = None) -> Refusal:
    return None if type(n) in (int, float) and n > 0 and A.data.dtype.kind != "b" else OPERAND


def total(A: ScipySparse, axis: object = None, dtype: DTypeLike | None = None, out: object = None) -> Refusal:
    is_plain = out is None and (axis is None or type(axis) is int) and (dtype is None or np.dtype(dtype).char in "fdFD")
    return None if is_plain else OPTION


def extreme(A: ScipySparse, axis: int, min_or_max: np.ufunc, explicit: bool) -> Refusal:
    return None


def position(A: ScipySparse, axis: object = None, out: object = None, *, explicit: bool = False) -> Refusal:
    return None if out is None and not explicit and (axis is None or type(axis) is int) else OPTION


def count(A: ScipySparse, axis: object = None) -> Refusal:
    """scipy counts along a compressed axis by a subtraction of pointers."""
    return None if type(axis) is int and not OURS[type(A)]._form.follows_pointers(axis % 2) else QUICK


def _index(part: Result) -> Refusal:
    if type(part) is slice or part is Ellipsis or type(part) in _INTEGERS:
        return None
    if type(part) is np.ndarray:
        if part.dtype.kind not in "biu" or not part.ndim:
            return OPERAND
        return None if (part.any() if part.dtype.kind == "b" else part.size) else EMPTY
    return _index(np.asarray(part)) if type(part) is list else OPERAND


def selection(A: ScipySparse, key: Result) -> Refusal:
    if type(key) is not tuple:
        return _index(key)
    return _index(key[0]) or _index(key[1]) if len(key) == 2 else OPERAND


def assignment(A: ScipySparse, key: Result, value: Result) -> Refusal:
    """scipy stores the zeros that are assigned to a region, and adds entries to an unsorted row at its end."""
    if not (_is_number(value) or _is_dense(value)):
        return OPERAND
    if not np.all(value) or not A.has_canonical_format:
        return OPTION
    return selection(A, key)


def diagonal_assignment(A: ScipySparse, values: Result, k: int = 0) -> Refusal:
    if not (_is_number(values) or _is_dense(values)):
        return OPERAND
    return one_number(A, k) if A._format == "coo" or A.has_canonical_format else OPTION


def merging(A: ScipySparse) -> Refusal:
    return QUICK if A.has_canonical_format else None


def sorting(A: ScipySparse) -> Refusal:
    return QUICK if A.has_sorted_indices else None


def construction(
    A: ScipySparse,
    arg1: Result,
    shape: object = None,
    dtype: DTypeLike | None = None,
    copy: bool = False,
    *,
    maxprint: int | None = None,
) -> Refusal:
    if dtype is not None and not np.dtype(dtype).isnative:
        return OPTION
    if type(arg1) is tuple:
        return None if type(arg1[0]) in _INTEGERS or type(arg1[0]) in (list, tuple) or _is_dense(arg1[0]) else OPERAND
    if type(arg1) not in OURS and not _is_dense(arg1):
        return OPERAND
    if dtype is not None and A._format == "coo" and type(arg1) in OURS and _sorts_to_cast(arg1, dtype):
        return QUICK
    return None if shape is None and arg1.ndim == 2 and arg1.size else SHAPES


def blocks(given: Result, format: str | None = None, dtype: DTypeLike | None = None) -> Refusal:
    """For the functions that join a list of arrays, or a list of such lists."""
    if type(given) not in (list, tuple):
        return OPERAND
    flat = [block for row in given for block in (row if type(row) in (list, tuple) else [row]) if block is not None]
    if not all(type(block) in OURS for block in flat):
        return OPERAND
    return None if all(len(block._shape) == 2 and 0 not in block._shape for block in flat) else SHAPES


def rows_of_blocks(given: Result, *, format: str | None = None, dtype: DTypeLike | None = None) -> Refusal:
    return blocks(given)


def factors(A: Result, B: Result, format: str | None = None) -> Refusal:
    return blocks([A, B]) or (None if A.nnz and B.nnz else EMPTY)


def triangle(A: Result, k: int = 0, format: str | None = None) -> Refusal:
    return blocks([A]) or one_number(A, k)


def one_array(A: Result) -> Refusal:
    return blocks([A])


def loading(file: Result) -> Refusal:
    """Should spx refuse the contents, scipy must be able to read them again from the start."""
    if not isinstance(file, str | os.PathLike):
        return OPERAND
    return None if os.path.isfile(file) and os.path.getsize(file) > DEFLATED_PIECE else QUICK


def saving(file: Result, matrix: Result, compressed: bool = True) -> Refusal:
    return one_array(matrix) or (None if compressed and matrix.data.nbytes > DEFLATED_PIECE else QUICK)


def algorithm(*args: object, **options: object) -> Refusal:
    """For `linalg` and `csgraph`, whose functions take whatever scipy's take."""
    operands = [*args, *options.values()]
    return (
        SUBCLASS if any(type(x) not in OURS and isinstance(x, _SPARSE) and not is_sparse(x) for x in operands) else None
    )
