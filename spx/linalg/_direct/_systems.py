"""Square matrices and right sides, as the kernels of the direct solvers take them."""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from scipy.sparse import issparse

from ..._arrays.base import FREE_THREADED, own
from ..._arrays.csr_csc import csr_array
from ..._arrays.mixins.devices import require_host
from ..._kernels import Matrix, cpu
from ..._kernels.groups.factorisations import Survey, factorisations
from ..._ops.core.canonical import canonical_rows
from ..._ops.core.operand import INT32_MAX

MatrixLike: TypeAlias = Any
"""A sparse array or matrix of any library or format, or anything that `csr_array` takes."""

Inverse: TypeAlias = Callable[[np.ndarray, bool], np.ndarray]
"""(B, transposed) gives the X for which A @ X, or A.T @ X, is the matrix B."""

EPSILON = float(np.finfo(np.float64).eps)

# The asymmetry that assembly may leave in a symmetric matrix. In single precision it is no more than a solver's own
# backward error. In double precision it may be, but one step of refinement makes up for that.
_ROUNDING = dict.fromkeys("fF", 2 * float(np.finfo(np.float32).eps)) | dict.fromkeys("dD", 256 * EPSILON)


class System(NamedTuple):
    """A square matrix in canonical form. It may share its buffers with the user's."""

    matrix: Matrix  # with int32 indices and double-precision values
    by_columns: bool  # `matrix` is the transpose
    dtype: np.dtype  # of the values as they were given, or float64 for exact ones
    survey: Survey

    @property
    def is_hermitian(self) -> bool:
        return self.survey.asymmetry <= _ROUNDING[self.dtype.char]

    def by_rows(self, limit: float = 0) -> "System":
        return system_from(cpu.transpose(self.matrix), False, self.dtype, limit) if self.by_columns else self


@functools.cache
def floating(dtype: np.dtype) -> np.dtype:
    """The dtype in which to solve for values of `dtype`."""
    if dtype.char in "fdFD":
        return np.dtype(dtype.char)
    if dtype.kind not in "biu":
        raise TypeError(f"cannot upcast [{dtype.name}] to a floating point format")
    return np.dtype(np.float64)


def as_array(matrix: Matrix) -> csr_array:
    return csr_array((matrix.data, matrix.cols, matrix.indptr), shape=(matrix.m, matrix.n))


def system_from(matrix: Matrix, by_columns: bool, dtype: np.dtype, limit: float = 0) -> System:
    """Survey a compressed matrix. An asymmetry beyond both `limit` and rounding is not measured to the end."""
    if matrix.data.dtype.char not in "dD":  # duplicates add up before the cast
        matrix = canonical_rows(matrix)
        matrix = matrix.with_data(matrix.data.astype(np.promote_types(dtype, np.float64)))
    if matrix.cols.dtype != np.int32 or matrix.indptr.dtype != np.int32:
        if matrix.m > INT32_MAX - 1 or len(matrix.cols) > INT32_MAX - 1:
            raise ValueError("a matrix to be factorised must have fewer than 2**31 - 1 rows and entries")
        matrix = canonical_rows(matrix)  # which checks the indices while they are whole
        matrix = matrix._replace(indptr=matrix.indptr.astype(np.int32), cols=matrix.cols.astype(np.int32))
    survey = factorisations(matrix.data).survey(matrix, max(limit, _ROUNDING[dtype.char]))
    if survey is None:
        return system_from(canonical_rows(matrix), by_columns, dtype, limit)
    return System(cpu.normalised(matrix), by_columns, dtype, survey)


def system_of(A: MatrixLike, name: str, limit: float = 0) -> System:
    """The operand of the function called `name`."""
    if not issparse(A):
        A = csr_array(A.tocoo() if getattr(A, "format", None) == "bcoo" else A)
    require_host(A, name)
    if (shape := A.shape)[:1] != shape[1:]:
        raise ValueError(f"{name} can only factor square matrices, but the shape is {shape}")
    if A.format not in ("csr", "csc"):
        A = own(A).tocsr()
    elif FREE_THREADED:
        A = own(A)
    matrix = Matrix(A.indptr, None, A.indices, A.data, *shape)
    return system_from(matrix, A.format == "csc", floating(A.data.dtype), limit)


def symmetrised(system: System) -> System:
    """The mean of a matrix and its conjugate transpose, whose pattern is mirrored and keeps stored zeros."""
    A = cpu.expand(system.matrix)
    rows, cols, halves = (
        np.hstack([A.rows, A.cols]),
        np.hstack([A.cols, A.rows]),
        np.hstack([A.data, A.data.conj()]) / 2,
    )
    return system_from(canonical_rows(Matrix(None, rows, cols, halves, A.m, A.n)), system.by_columns, system.dtype)


def permuted(matrix: Matrix, order: np.ndarray) -> tuple[Matrix, np.ndarray]:
    """A[order][:, order], with unsorted rows, and the new number of each row."""
    numbers = np.empty(len(order), np.int32)
    numbers[order] = np.arange(len(order), dtype=np.int32)
    rows = cpu.take_rows(matrix, order)
    return rows._replace(cols=numbers.take(rows.cols)), numbers


def flipped(inverse: Inverse) -> Inverse:
    return lambda B, transposed: inverse(B, not transposed)


def by_parts(solve: Callable[[np.ndarray], np.ndarray], B: np.ndarray, dtype: np.dtype) -> np.ndarray:
    """Apply a solver that works in `dtype`. A real one takes the two parts of a complex B as further columns."""
    if B.dtype.kind != "c" or dtype.kind == "c":
        return solve(B.astype(dtype, copy=False))
    paired = np.promote_types(dtype, np.complex64)
    return np.ascontiguousarray(solve(np.ascontiguousarray(B, paired).view(dtype))).view(paired)


def as_columns(b: np.ndarray, n: int) -> np.ndarray:
    """A right side as a matrix of n rows."""
    if b.dtype.kind not in "biufc":
        raise TypeError(f"the right side must hold numbers, not {b.dtype}")
    if b.ndim not in (1, 2) or b.shape[0] != n:
        raise ValueError(f"b is of incompatible size: its shape must be ({n},) or ({n}, k), not {b.shape}")
    return b[:, None] if b.ndim == 1 else b
