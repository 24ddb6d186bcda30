"""What a back end offers: each kernel's signature, equation and contract. Optional kernels are in `groups`.

Unless a kernel says otherwise:

- A is the m x n `matrix`, or A and B are `left` and `right`. Each may be compressed or in coordinate form,
  unsorted, and hold duplicates.
- It checks every index and row pointer that it follows, and raises ValueError for a bad one.
- It writes to no operand but `out`.
- Its arrays lie on one device. Their shapes fit together: the caller has checked them.
"""

from collections.abc import Sequence
from typing import Protocol, TypeAlias

import numpy as np
from numpy.typing import DTypeLike

from .matrix import Buffer, Matrix

Loop: TypeAlias = tuple[np.dtype, ...]
"""The dtypes of a ufunc's operands, and then of its result."""


class Matmul(Protocol):
    """Products, computed in `dtype`.

    An `out` is C-contiguous, has that dtype and shares no memory with the operands. It is overwritten, or with
    `accumulate` added to, and returned.
    """

    def spmm(
        self, matrix: Matrix, dense: Buffer, dtype: np.dtype, out: Buffer | None = None, accumulate: bool = False
    ) -> Buffer:
        """A @ X, for a 1-D or 2-D X of n rows."""

    def spmm_transposed(
        self, matrix: Matrix, dense: Buffer, dtype: np.dtype, out: Buffer | None = None, accumulate: bool = False
    ) -> Buffer:
        """A.T @ X, for a 1-D or 2-D X of m rows."""

    def spgemm(
        self, left: Matrix, right: Matrix, dtype: np.dtype, keep_zeros: bool = False, wide: bool = False
    ) -> Matrix:
        """A @ B for compressed operands, without duplicates, and with each row's entries in no particular order.

        Sums that come to zero are dropped unless `keep_zeros`. `wide` asks for int64 indices.
        """

    def spgemm_dense(
        self,
        left: Matrix,
        right: Matrix,
        dtype: np.dtype,
        out: Buffer | None = None,
        accumulate: bool = False,
        starts: Buffer | None = None,
    ) -> Buffer:
        """A @ B for compressed operands, as a dense array.

        With `starts`, entry p of A meets its row of B only from position starts[p] on.
        """

    def spgemm_topk(
        self, left: Matrix, right: Matrix, dtype: np.dtype, k: int, threshold: Buffer | None, explicit: bool
    ) -> Matrix:
        """The k greatest elements of each row of A @ B that exceed a 0-d `threshold`, in no particular order.

        A and B are compressed, `dtype` is int64 or a real float, and 0 <= k <= n. With `explicit`, zeros do
        not compete.
        """

    def sddmm(self, matrix: Matrix, U: Buffer, V: Buffer, dtype: np.dtype) -> Buffer:
        """U @ V.T at A's entries, for an m x k U and an n x k V. A's values are not read."""

    def sampled_spgemm(self, matrix: Matrix, left: Matrix, right: Matrix, dtype: np.dtype) -> Buffer:
        """left @ right.T at the entries of `matrix`, for canonical compressed factors."""

    def group_deviations(self, left: Matrix, right: Matrix, labels: Buffer, centres: Buffer) -> Buffer:
        """`column_deviations` for each group of B's rows, with shape (groups, n, 2).

        Row g of A lists the rows of B whose label is g. Both are compressed, and `centres` is (groups, n).
        """

    def mirror(self, square: Buffer) -> Buffer:
        """A C-contiguous square array with its upper triangle copied to the lower. It may work in place."""


class Reduce(Protocol):
    """Reductions along rows and down columns. In extremes, unstored zeros count unless `explicit`."""

    def sum_rows(self, matrix: Matrix, dtype: np.dtype) -> Buffer:
        """The m row sums as `dtype`, accumulated in 64 bits or more."""

    def sum_columns(self, matrix: Matrix, dtype: np.dtype) -> Buffer:
        """The n column sums as `dtype`, accumulated in 64 bits or more."""

    def row_distances(self, matrix: Matrix, squared: bool, centres: Buffer | None = None) -> Buffer:
        """For a compressed matrix of real floats, each row's sum of |value - centre| or of its square.

        The result is double or long double. The centres are zero by default.
        """

    def column_deviations(self, matrix: Matrix, centres: Buffer) -> Buffer | tuple[Buffer, Buffer]:
        """A pair, by column of a real matrix: the sum over its entries of (value - centre)**2, and their number.

        Both have the dtype of `centres`, which is double or long double.
        """

    def row_extremes(self, matrix: Matrix, ufunc: np.ufunc, explicit: bool) -> Buffer:
        """ufunc.reduce along each row of a canonical compressed matrix. An empty row gives zero."""

    def row_arg_extremes(self, matrix: Matrix, largest: bool, explicit: bool, positions: bool = False) -> Buffer:
        """argmax or argmin along each row of a canonical compressed matrix.

        With `explicit`, `positions` asks for places in storage in place of columns.
        """

    def column_extremes(self, matrix: Matrix, ufunc: np.ufunc, explicit: bool) -> Buffer:
        """ufunc.reduce down each column of a canonical compressed matrix, whose dtype fits int64 or float64.

        An empty column gives zero.
        """


class Elementwise(Protocol):
    """Ufuncs on sparse and dense operands. On the CPU, floating-point errors are reported as NumPy reports them."""

    def has_loop(self, ufunc: np.ufunc, dtypes: Loop) -> bool:
        """Whether `merge` can run `ufunc` on these dtypes."""

    def merge(
        self, left: Matrix, right: Matrix, ufunc: np.ufunc, dtypes: Loop, keep_zeros: bool = False
    ) -> Matrix | None:
        """ufunc(A, B) where either has an entry, as a canonical matrix; or None if A or B is not canonical.

        A and B are compressed and of one shape. Results that are zero are dropped unless `keep_zeros`.
        """

    def sample(
        self,
        matrix: Matrix,
        dense: Buffer,
        ufunc: np.ufunc | None = None,
        dtypes: Loop | None = None,
        reflected: bool = False,
        out: Buffer | None = None,
    ) -> Buffer:
        """The values of an m x n array at A's entries; with a `ufunc`, ufunc(A's values, those).

        An axis of length 1 broadcasts. With `reflected` the ufunc's operands change places. `out` is
        contiguous and of the loop's result dtype, and may be A's own values.
        """

    def spread(self, matrix: Matrix, out: Buffer, mode: str, source: Buffer | None = None) -> None:
        """out = source + A ("add"), source - A ("subtract"), A - source ("subtract_from"), or A over source ("assign").

        Both are m x n, and `source`, which is `out` by default, overlaps it wholly or not at all.
        `out` is aligned, in native byte order, and of the dtype to compute in.
        """

    def to_dense(self, matrix: Matrix, by_columns: bool) -> Buffer:
        """A as a new array, in C order or `by_columns`."""

    def apply(self, ufunc: np.ufunc, operands: tuple[Buffer, ...], dtypes: Loop, out: Buffer | None = None) -> Buffer:
        """ufunc(*operands), for one or two arrays that are of one shape or 0-d. `out` may be one of them."""

    def outer(self, ufunc: np.ufunc, a: Buffer, b: Buffer, dtype: np.dtype) -> Buffer:
        """ufunc.outer(a, b).ravel() for 1-D arrays, computed in `dtype`."""

    def copy(self, source: Buffer, dtype: DTypeLike | None = None) -> Buffer:
        """A contiguous copy, cast to `dtype`."""

    def copy_into(self, target: Buffer, source: Buffer) -> Buffer:
        """target[...] = source, for arrays of one shape that do not overlap. Returns `target`."""

    def new_array(
        self, shape: tuple[int, ...], dtype: np.dtype, by_columns: bool = False, zeroed: bool = False
    ) -> Buffer:
        """An array in native byte order, in C order or `by_columns`, unfilled unless `zeroed`."""


class Structure(Protocol):
    """Checking, converting, sorting, picking and joining entries."""

    def normalised(self, matrix: Matrix) -> Matrix:
        """A on contiguous buffers of exactly its entries, with checked row pointers. Indices are not checked."""

    def widened(self, matrix: Matrix) -> Matrix:
        """A with int64 indices. Nothing is checked."""

    def order(self, matrix: Matrix) -> int:
        """UNSORTED, SORTED or CANONICAL (sorted without duplicates), row by row. It checks every index."""

    def sort_rows(self, matrix: Matrix, merge: bool, consume: bool = False) -> Matrix:
        """A compressed matrix with its rows sorted stably, and with `merge` its duplicates added up.

        With `consume` the result may reuse the buffers, which a kernel has made and nobody else holds.
        """

    def transpose(self, matrix: Matrix) -> Matrix:
        """The compressed form of A.T. Duplicates stay. Its rows are sorted if A's entries come row by row."""

    def expand(self, matrix: Matrix) -> Matrix:
        """The coordinate form of a compressed matrix, sharing its columns and values."""

    def compress(self, matrix: Matrix) -> Matrix:
        """The compressed form of checked coordinates that come row by row, sharing their columns and values."""

    def from_dense(self, dense: Buffer) -> Matrix:
        """The canonical compressed form of a 2-D array."""

    def drop_zeros(self, matrix: Matrix) -> Matrix:
        """The entries that are not zero, in A's form."""

    def select_where(
        self, matrix: Matrix, ufunc: np.ufunc, scalar: Buffer, dtypes: Loop, values: Buffer | None
    ) -> Matrix:
        """The entries for which ufunc(value, scalar) is true, in A's form. `scalar` is a 0-d NumPy array.

        They take their values from `values`, which has one for each of A's entries, or are True if it is None.
        """

    def select_range(self, matrix: Matrix, columns: range) -> Matrix:
        """A[:, columns] for a range within 0..n, in A's form."""

    def select_diagonals(self, matrix: Matrix, least: int, greatest: int, compressed: bool) -> Matrix:
        """The entries with least <= j - i <= greatest. Only a compressed A can give a `compressed` result."""

    def diagonal(self, matrix: Matrix, k: int) -> Buffer:
        """A[i, i + k] for each i at which that lies within A, where -m <= k <= n."""

    def row_span(self, matrix: Matrix, start: int, stop: int) -> Matrix:
        """A[start:stop, :] of a compressed matrix, for 0 <= start <= stop <= m, sharing its columns and values."""

    def take_rows(self, matrix: Matrix, rows: Buffer) -> Matrix:
        """A[rows, :] of a compressed matrix, for rows in 0..m, at a cost that follows the result."""

    def take_columns(self, matrix: Matrix, columns: Buffer) -> Matrix:
        """A[:, columns] of a compressed matrix, for columns in 0..n, which may repeat."""

    def look_up(
        self, matrix: Matrix, rows: Buffer, cols: Buffer, canonical: bool = False, positions: bool = False
    ) -> Buffer:
        """A[rows, cols] of a compressed matrix, for 1-D indices in range.

        With `positions`, each cell's place in storage instead: -1 if it has none, and -2 if it has several.
        `canonical` promises that the caller has just found A so, which spares the kernel from checking.
        """

    def stack(
        self,
        matrices: list[Matrix],
        corners: list[tuple[int, ...]],
        m: int,
        n: int,
        dtype: np.dtype,
        compressed: bool,
    ) -> Matrix:
        """The m x n matrix of `dtype` that holds each matrix at its (top, left) corner.

        For a `compressed` result they are all compressed, come band by band from the top, and every
        row lies in a band. Matrices in one band have the same top and the same height, which is not 0.
        """

    def reshape_coords(
        self,
        coords: Sequence[Buffer],
        shape: Sequence[int],
        new_shape: Sequence[int],
        wide: bool,
        modes: Sequence[str] | None = None,
    ) -> tuple[Buffer, ...]:
        """The coordinates in `new_shape` that have the same C-order positions as `coords` in `shape`.

        `new_shape` is at least as large. `modes` says, by axis, what an index out of range does: "raise",
        "wrap" or "clip". The results are int64 if `wide`, and otherwise int32.
        """

    def fold_slots(
        self, indices: Buffer, owners: Buffer, lengths: tuple[int, ...], weights: Buffer, offsets: Buffer, wide: bool
    ) -> tuple[Buffer, Buffer | None]:
        """The flat indices of a BCOO array's slots that are not padding, and which slots those are: None if all.

        `indices` is (patterns, nse, axes), and batch b has pattern owners[b]. Each row of `weights` (axes long)
        and of `offsets` (batches long) gives one row of the result. Those three are NumPy arrays on any device.
        """

    def pad_rows(self, indptr: Buffer, blocks: Buffer, fill: int, out: Buffer) -> None:
        """Deal the rows of `blocks` out to batches, as checked row pointers say, and pad each batch with `fill`.

        `out` is (batches, nse, width): a C-contiguous array, or some columns of one.
        """


class Backend(Matmul, Reduce, Elementwise, Structure, Protocol):
    """The kernels that every device has. The packages `cpu` and `cuda` implement it."""

    __name__: str
