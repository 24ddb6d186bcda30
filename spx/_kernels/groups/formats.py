"""Kernels for BSR and DIA as they lie.

A BSR operand is a compressed `Matrix` whose values have shape (entries, height, width), and whose indices and sizes
count blocks. A DIA operand is a `Diagonals`. Otherwise the rules of `api` hold.
"""

from typing import NamedTuple, Protocol

import numpy as np

from ..matrix import Buffer, Matrix
from . import Group


class Diagonals(NamedTuple):
    """An m x n matrix with the value data[d, j] in column j of the diagonal offsets[d].

    The diagonals may be of any one length, and lie anywhere. What falls outside the matrix is padding.
    """

    data: Buffer
    offsets: Buffer
    m: int
    n: int


class Formats(Protocol):
    def bsr_spmm(self, matrix: Matrix, dense: Buffer, dtype: np.dtype, transposed: bool = False) -> Buffer:
        """A @ X or A.T @ X in `dtype`, for a 1-D or 2-D X."""

    def bsr_spgemm(self, left: Matrix, right: Matrix, dtype: np.dtype) -> Matrix:
        """A @ B in `dtype`, where A's blocks are as wide as B's are high.

        It has no duplicates, keeps blocks of zeros, and has each row's blocks in no particular order.
        """

    def bsr_merge(self, left: Matrix, right: Matrix, ufunc: np.ufunc, dtype: np.dtype) -> Matrix:
        """The sum, difference or elementwise product of canonical matrices with blocks of one shape, in `dtype`.

        Blocks that come to zero are dropped. The difference of bools is true where they differ.
        """

    def bsr_diagonal(self, matrix: Matrix, k: int) -> Buffer:
        """The elements of diagonal k, for -rows <= k <= columns."""

    def take_blocks(self, blocks: Buffer, positions: Buffer, transposed: bool = False) -> Buffer:
        """blocks[positions] of a 3-D array, each `transposed` or not. `positions` is contiguous int32 or int64."""

    def bsr_to_csr(self, matrix: Matrix) -> Matrix:
        """The compressed matrix with an entry for every value of every block, in the order of the blocks."""

    def count_blocks(self, matrix: Matrix, height: int, width: int) -> int:
        """The number of blocks in which a compressed matrix has an entry. Their shape divides A's."""

    def bsr_from_csr(self, matrix: Matrix, height: int, width: int) -> Matrix:
        """A compressed matrix in blocks whose shape divides A's, each row's in the order in which they are first met.

        Duplicates add up.
        """

    def dia_spmm(self, diagonals: Diagonals, dense: Buffer, dtype: np.dtype, transposed: bool = False) -> Buffer:
        """A @ X or A.T @ X in `dtype`, for a 1-D or 2-D X."""

    def dia_sums(self, diagonals: Diagonals, dtype: np.dtype, by_columns: bool) -> Buffer:
        """The sums of A's rows or columns, added up in turn in `dtype`."""

    def dia_spgemm(self, left: Diagonals, right: Diagonals, offsets: list[int], length: int, dtype: np.dtype) -> Buffer:
        """The first `length` columns of those diagonals of A @ B, in `dtype`. The padding is zero."""

    def dia_merge(
        self, left: Diagonals, right: Diagonals, ufunc: np.ufunc, offsets: list[int], length: int, dtype: np.dtype
    ) -> Buffer:
        """The first `length` columns of those diagonals of A + B, A - B or A * B, in `dtype`, padding included.

        `offsets` lists those of either operand, or for the product those of both.
        """

    def dia_transpose(self, diagonals: Diagonals) -> Buffer:
        """The values of A.T, whose offsets are the negatives of A's. The padding is zero."""

    def dia_to_csr(self, diagonals: Diagonals) -> Matrix:
        """The compressed matrix of A's non-zero values, with sorted rows."""


formats = Group[Formats]("formats", "this format")
