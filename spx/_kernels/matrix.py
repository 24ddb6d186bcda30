"""The one form in which every kernel sees a sparse operand."""

from __future__ import annotations

from typing import Any, NamedTuple, TypeAlias

from numpy.typing import NDArray

from .tuning import HUGE_AXIS_FLOOR, HUGE_AXIS_RATIO

Buffer: TypeAlias = NDArray[Any]
"""A dense array of a back end's own kind. CuPy's has no type hints, and is described by NumPy's."""

# What the `order` kernel finds, weakest first.
UNSORTED, SORTED, CANONICAL = range(3)


def is_huge(length: int, entries: int) -> bool:
    """Whether a workspace as long as an axis would dwarf the entries."""
    return length > HUGE_AXIS_RATIO * entries + HUGE_AXIS_FLOOR


class Matrix(NamedTuple):
    """Buffers and sizes of an m x n matrix, which may be unsorted and hold duplicates.

    Exactly one of `indptr` (the compressed form) and `rows` (the coordinate form) is None.
    They are typed `| Any` so that code which knows the form need not test for that.
    """

    indptr: Buffer | Any
    rows: Buffer | Any
    cols: Buffer
    data: Buffer
    m: int
    n: int

    def with_data(self, data: Buffer) -> Matrix:
        return Matrix(self.indptr, self.rows, self.cols, data, self.m, self.n)

    def swapped(self) -> Matrix:
        """The transpose of a matrix in coordinate form."""
        return Matrix(None, self.cols, self.rows, self.data, self.n, self.m)
