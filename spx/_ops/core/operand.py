"""What operations ask of a sparse operand, and how kernels see it."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any, Protocol, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from ..._kernels import UNSORTED, Buffer, Matrix
from .axes import Shape
from .format import Format

INT32_MAX = 2**31 - 1
new_tuple = tuple.__new__  # skips a named tuple's constructor, which is a tenth of a small product's time


Result: TypeAlias = Any
"""What an operator gives: by its operands a sparse array, a dense one, a scalar or NotImplemented."""
AnyArray: TypeAlias = Any
"""A sparse, dense or traced array, where only a test at run time tells which."""


class Sparse(Protocol):
    """An spx array or matrix. Besides these members it has scipy's public ones."""

    data: Buffer
    _form: Format
    _format: str
    _shape: Shape
    _is_matrix: bool

    def _from_matrix(self, format: str, shape: Shape, matrix: Matrix, order: int = UNSORTED) -> Sparse:
        """A result in this operand's family. `order` is what is known to hold of `matrix`."""

    def _from_coords(self, shape: Shape, coords: Sequence[Buffer], data: Buffer, order: int = UNSORTED) -> Sparse:
        """A COO result in this operand's family."""

    def _adopt(self, other: object) -> Sparse:
        """Any sparse array's buffers, in this operand's family."""

    def _become(self, other: Sparse) -> None:
        """Take over the buffers and shape of an array of the same format."""

    def __getattr__(self, name: str) -> Any: ...

    def __setattr__(self, name: str, value: object) -> None: ...

    def __neg__(self) -> Sparse: ...

    def __getitem__(self, key: object) -> Result: ...

    def __add__(self, other: object) -> Result: ...

    def __mul__(self, other: object) -> Result: ...
    def __matmul__(self, other: object) -> Result: ...


Scalar: TypeAlias = complex | np.generic | Buffer
"""A Python or NumPy number, or an array with no axes."""
Operand: TypeAlias = Sparse | ArrayLike
"""A sparse array, a dense one or a scalar."""


def native(A: Sparse) -> Sparse:
    """A in a format that kernels read."""
    through = A._form.through
    return A if through is None else getattr(A, f"to{through}")()


def is_sparse(value: object) -> bool:
    """Whether `value` is an spx array of any format, BCOO included."""
    return hasattr(type(value), "_from_coords")


def stored(A: Sparse) -> Matrix:
    """The buffers of a native 1-D or 2-D array as they lie: CSC gives the transpose, 1-D one row."""
    return A._form.view(A)


def one_row(cols: Buffer, data: Buffer, n: int) -> Matrix:
    count = len(cols)
    dtype = np.int64 if count > INT32_MAX else cols.dtype
    indptr = np.array((0, count), dtype) if type(cols) is np.ndarray else np.array((0, count), dtype, like=cols)
    return new_tuple(Matrix, (indptr, None, cols, data, 1, n))


def is_wide(indices: Iterable[Buffer], *sizes: int) -> bool:
    """scipy's rule: a result has int64 indices if an operand has, or if its sizes need them."""
    return max(sizes, default=0) > INT32_MAX or any(buffer.itemsize > 4 for buffer in indices)
