"""Keeping some of a matrix's entries."""

from typing import Any

import cupy
import numpy as np

from ...api import Loop
from ...matrix import Buffer, Matrix
from ..elementwise.ufuncs import apply
from ..runtime.launch import Template, kernel, mailbox, word
from ..support.buffers import index_dtype, new_matrix, peek, plain, verdict, with_indices
from ..support.tiles import Pattern, count_then_fill, tiled, with_cuts

_marked, _nonzero_cells = (
    Template("structure/filter.cu", f"select_entries<{rule}<{{0}}, {{2}}>, {{0}}, {{1}}>")
    for rule in ("Marked", "NonzeroCells")
)
_in_range, _on_diagonals, _renumbered, _last_of_cell = (
    Template("structure/filter.cu", f"select_entries<{rule}<{{0}}>, {{0}}, {{1}}>")
    for rule in ("InRange", "OnDiagonals", "Renumbered", "LastOfCell")
)


def _select(
    M: Matrix, pattern: Pattern, template: Template, rule: tuple[Any, ...], values: Buffer | np.dtype, compressed: bool
) -> Matrix:
    """The entries that a rule of filter.cu keeps, with their `values`, or with their positions in that dtype."""
    data, dtype = (None, values) if isinstance(values, np.dtype) else (values, values.dtype)
    indices, marks = M.cols.dtype, (rule[0].dtype,) if template in (_marked, _nonzero_cells) else ()
    launch = template[indices, dtype if data is None else word(data), *marks]
    return count_then_fill(
        lambda path, out: launch(path.tiles, path, rule, data, out),
        pattern,
        lambda: new_matrix(M.m, M.n, verdict(M).total, indices, dtype, compressed),
    )


def select_marked(M: Matrix, marks: Buffer, values: Buffer | np.dtype) -> Matrix:
    return _select(M, tiled(M, columns=False), _marked, (marks, M.cols), values, M.indptr is not None)


def select_renumbered(M: Matrix, numbers: Buffer, n: int) -> Matrix:
    """Column j becomes column numbers[j] - 1 of n, unless that is -1."""
    return _select(M, tiled(M), _renumbered, (numbers,), M.data, True)._replace(n=n)


def last_of_each_cell(M: Matrix) -> Matrix:
    """Of sorted coordinates: the distinct ones, each with the position at which its duplicates end."""
    ends = index_dtype(M.cols.itemsize > 4, len(M.cols))
    return _select(M, tiled(M), _last_of_cell, (M.rows, M.cols, len(M.cols) - 1), ends, False)


@kernel
def select_where(matrix: Matrix, ufunc: np.ufunc, scalar: np.ndarray, dtypes: Loop, values: Buffer | None) -> Matrix:
    M = peek(matrix)
    return select_marked(M, apply(ufunc, (M.data, scalar), dtypes), np.dtype(bool) if values is None else plain(values))


@kernel
def drop_zeros(matrix: Matrix) -> Matrix:
    M = peek(matrix)
    return select_marked(M, M.data, M.data)


@kernel
def select_range(matrix: Matrix, columns: range) -> Matrix:
    M, rule = peek(matrix), (columns.start if columns else 0, columns.step if len(columns) > 1 else 1, len(columns))
    return _select(M, tiled(M), _in_range, rule, M.data, M.indptr is not None)._replace(n=len(columns))


@kernel
def select_diagonals(matrix: Matrix, least: int, greatest: int, compressed: bool) -> Matrix:
    M = peek(matrix)
    rule = tuple(min(max(k, -M.m), M.n) for k in (least, greatest))
    return _select(M, tiled(M), _on_diagonals, rule, M.data, compressed and M.indptr is not None)


@kernel
def from_dense(dense: Buffer) -> Matrix:
    (m, n), cells = dense.shape, plain(dense).reshape(-1)
    indptr = dense_pointers(m, n)
    pattern = with_cuts(Pattern(indptr, None, None, m, n, m * n, None, mailbox.address))
    M = _select(Matrix(indptr, None, indptr, cells, m, n), pattern, _nonzero_cells, (cells, n), cells, True)
    return with_indices(M, index_dtype(False, m, n, len(M.data)))


def dense_pointers(m: int, n: int) -> Buffer:
    """The row pointers of a matrix that stores every cell."""
    dtype = index_dtype(False, m * n, m, n)
    return cupy.arange(0, (m + 1) * n, n, dtype=dtype) if n else cupy.zeros(m + 1, dtype)
