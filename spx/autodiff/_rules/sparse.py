"""The sparse primitives: a set that is closed under transposition.

Each is linear in each of its arrays. Patterns are parameters, so they carry no gradient.
All arrays of a call have the same number of leading batch axes, which broadcast.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..._kernels import Buffer, Matrix, backend
from ..._ops.core.axes import Shape, broadcast_shapes
from ..._ops.core.canonical import canonical_rows
from ..._ops.core.dtypes import accumulator_dtype, promote
from ..._ops.core.operand import INT32_MAX, is_wide
from .._core.frameworks import Array, Spec
from .._core.primitive import Primitive, broadcasting
from .._core.snapshots import snapshot


@dataclass(frozen=True, eq=False)
class Pattern:
    """Where a matrix's entries lie: those of `matrix`, whose values are not read, or of its transpose."""

    matrix: Matrix
    transposed: bool = False

    @property
    def T(self) -> Pattern:
        return Pattern(self.matrix, not self.transposed)

    @property
    def shape(self) -> tuple[int, int]:
        return (self.matrix.n, self.matrix.m) if self.transposed else (self.matrix.m, self.matrix.n)

    @property
    def nnz(self) -> int:
        return len(self.matrix.cols)

    @cached_property
    def kept(self) -> Pattern:
        """A snapshot. One operation makes a pattern, and all its derivatives share this."""
        indptr, rows, cols = map(snapshot, self.matrix[:3])
        return Pattern(Matrix(indptr, rows, cols, cols, self.matrix.m, self.matrix.n), self.transposed)

    def repeated(self, batch: Shape, row_batch: Shape, column_batch: Shape) -> Matrix:
        """A copy for each batch element, in that element's band of rows and of columns, in coordinate form."""
        kernels = backend(self.matrix.cols)
        M = self.matrix.with_data(self.matrix.cols)
        M = M if M.indptr is None else kernels.expand(M)
        M = M.swapped() if self.transposed else M
        m, n = math.prod(row_batch) * M.m, math.prod(column_batch) * M.n
        dtype = np.dtype(np.int64 if is_wide((M.cols,), m, n) else np.int32)
        rows, cols = (
            kernels.outer(np.add, _owners(own, batch, indices) * length, indices, dtype)
            for own, indices, length in [(row_batch, M.rows, M.m), (column_batch, M.cols, M.n)]
        )
        return Matrix(None, rows, cols, cols, m, n)

    def filled(self, values: Buffer, batch: Shape) -> Matrix:
        """The block diagonal of a batch of value sets."""
        return self.repeated(batch, batch, batch).with_data(_spread(values, batch))


def _owners(own: Shape, batch: Shape, like: Buffer) -> Buffer:
    return np.broadcast_to(np.arange(math.prod(own), like=like).reshape(own), batch).reshape(-1)


def _spread(values: Buffer, batch: Shape) -> Buffer:
    return np.broadcast_to(values, (*batch, values.shape[-1])).reshape(-1)


def as_rows(X: Buffer) -> Buffer:
    return X.reshape(math.prod(X.shape[:-1]), X.shape[-1])


def as_columns(X: Buffer) -> Buffer:
    """A batch of matrices, side by side."""
    return X if X.ndim == 2 else np.moveaxis(X, -2, 0).reshape(X.shape[-2], math.prod(X.shape[:-2]) * X.shape[-1])


def from_columns(Y: Buffer, batch: Shape, width: int) -> Buffer:
    return np.moveaxis(Y.reshape(len(Y), *batch, width), 0, -2) if batch else Y


def _transfer(x: Buffer, *, targets: Index, sources: Index) -> Buffer:
    """out[..., targets[k]] += x[..., sources[k]], accumulated as any sum over an axis is."""
    kernels = backend(x)
    targets, sources = targets.beside(x), sources.beside(x)
    picked = x if sources.positions is None else x.take(sources.positions, axis=-1)
    if targets.positions is None:
        return picked.copy() if picked is x else picked
    rows, cells = math.prod(x.shape[:-1]), targets.positions
    if rows != 1:  # each row of the batch adds into its own band of the result
        cells = kernels.outer(np.add, np.arange(rows, like=x) * targets.length, cells, np.dtype(np.int64))
    entries = Matrix(None, cells, cells, picked.reshape(-1), min(picked.shape[-1], INT32_MAX), rows * targets.length)
    return kernels.sum_columns(entries, x.dtype).reshape(*x.shape[:-1], targets.length)


@dataclass(frozen=True, eq=False)
class Index:
    """Some positions along an axis of a given length; None stands for all, in order."""

    positions: Buffer | None
    length: int

    def beside(self, x: Buffer) -> Index:
        """As in CuPy, positions on the host may index an array on a GPU."""
        return self if self.positions is None else Index(np.asarray(self.positions, like=x), self.length)


snapshot.register(Pattern, lambda pattern: pattern.kept)
snapshot.register(Index, lambda index: Index(snapshot(index.positions), index.length))


def _working_dtype(out: Spec, accurate: bool) -> np.dtype:
    return accumulator_dtype(out.dtype) if accurate else out.dtype


def _spmm_result(values: Spec | Buffer, X: Spec | Buffer, *, pattern: Pattern, accurate: bool = False) -> Spec:
    batch = broadcast_shapes(values.shape[:-1], X.shape[:-2])
    return Spec((*batch, pattern.shape[0], X.shape[-1]), promote(values.dtype, X.dtype))


def _spmm(values: Buffer, X: Buffer, *, pattern: Pattern, accurate: bool = False) -> Buffer:
    """A @ X, where A has these values on the pattern."""
    kernels, out = backend(values), _spmm_result(values, X, pattern=pattern)
    batch, working = out.shape[:-2], _working_dtype(out, accurate)
    if math.prod(values.shape[:-1]) == 1:
        kernel = kernels.spmm_transposed if pattern.transposed else kernels.spmm
        Y = kernel(pattern.matrix.with_data(values.reshape(-1)), as_columns(X), working).astype(out.dtype, copy=False)
        return from_columns(Y, batch, X.shape[-1])
    M = pattern.repeated(batch, batch, X.shape[:-2]).with_data(_spread(values, batch))
    return kernels.spmm(M, as_rows(X), working).astype(out.dtype, copy=False).reshape(out.shape)


def _sddmm_result(U: Spec | Buffer, V: Spec | Buffer, *, pattern: Pattern) -> Spec:
    return Spec((*broadcast_shapes(U.shape[:-2], V.shape[:-2]), pattern.nnz), promote(U.dtype, V.dtype))


def _sddmm(U: Buffer, V: Buffer, *, pattern: Pattern) -> Buffer:
    """U @ V.T on the pattern."""
    out = _sddmm_result(U, V, pattern=pattern)
    if math.prod(out.shape[:-1]) == 1:
        M, (U, V) = pattern.matrix.with_data(pattern.matrix.cols), (V, U) if pattern.transposed else (U, V)
    else:
        M = pattern.repeated(out.shape[:-1], U.shape[:-2], V.shape[:-2])
    return backend(U).sddmm(M, as_rows(U), as_rows(V), out.dtype).reshape(out.shape)


def _spgemm_result(
    a: Spec | Buffer, b: Spec | Buffer, *, pattern: Pattern, left: Pattern, right: Pattern, accurate: bool = False
) -> Spec:
    return Spec((*broadcast_shapes(a.shape[:-1], b.shape[:-1]), pattern.nnz), promote(a.dtype, b.dtype))


def _spgemm(a: Buffer, b: Buffer, *, pattern: Pattern, left: Pattern, right: Pattern, accurate: bool = False) -> Buffer:
    """A @ B.T on the pattern, where A has the values `a` on `left`, and B has `b` on `right`."""
    out = _spgemm_result(a, b, pattern=pattern, left=left, right=right)
    batch = out.shape[:-1]
    A, B = canonical_rows(left.filled(a, batch)), canonical_rows(right.filled(b, batch))
    values = backend(a).sampled_spgemm(pattern.repeated(batch, batch, batch), A, B, _working_dtype(out, accurate))
    return values.astype(out.dtype, copy=False).reshape(out.shape)


transfer: Primitive = Primitive(
    "transfer",
    _transfer,
    result=lambda x, *, targets, sources: Spec((*x.shape[:-1], targets.length), x.dtype),
    transpose=[lambda ct, x, *, targets, sources: transfer(ct, targets=sources, sources=targets)],
    batch=broadcasting,
)
spmm: Primitive = Primitive(
    "spmm",
    _spmm,
    result=_spmm_result,
    transpose=[
        lambda ct, values, X, *, pattern, **options: sddmm(ct, X, pattern=pattern),
        lambda ct, values, X, *, pattern, **options: spmm(values, ct, pattern=pattern.T, **options),
    ],
    batch=broadcasting,
)
sddmm: Primitive = Primitive(
    "sddmm",
    _sddmm,
    result=_sddmm_result,
    transpose=[
        lambda ct, U, V, *, pattern: spmm(ct, V, pattern=pattern),
        lambda ct, U, V, *, pattern: spmm(ct, U, pattern=pattern.T),
    ],
    batch=broadcasting,
)
spgemm: Primitive = Primitive(
    "spgemm",
    _spgemm,
    result=_spgemm_result,
    transpose=[
        lambda ct, a, b, *, pattern, left, right, **options: spgemm(
            ct, b, pattern=left, left=pattern, right=right.T, **options
        ),
        lambda ct, a, b, *, pattern, left, right, **options: spgemm(
            ct, a, pattern=right, left=pattern.T, right=left.T, **options
        ),
    ],
    batch=broadcasting,
)


def gather(x: Array, positions: Buffer, count: int | None = None, places: Buffer | None = None) -> Array:
    """The elements of a flattened x at `positions`; or `count` zeros, with those elements added at `places`."""
    size = math.prod(x.shape)
    targets = Index(places, len(positions) if count is None else count)
    return transfer(x if x.ndim == 1 else x.reshape((size,)), targets=targets, sources=Index(positions, size))
