"""Whatever a caller passes as a matrix, as an operator whose products are fused with the solvers' vector work."""

from __future__ import annotations

import functools
import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from typing import TypeAlias

import numpy as np
from scipy.sparse import issparse, sparray
from scipy.sparse.linalg import LinearOperator, aslinearoperator

from .._arrays.base import own
from .._kernels import Buffer, backend, is_device, same_device
from .._kernels.cpu.runtime.blas import serial_blas
from .._kernels.devices import ones
from .._kernels.groups.plans import plans
from .._kernels.groups.solvers import solvers
from .._ops.core.operand import Sparse, is_sparse, native
from .._ops.matmul.prepared import Prepared
from ._locality import gathered
from ._operators import CenteredOperator, Plan
from ._tuning import PATIENCE
from ._vectors import HOST, contiguous, new_vector, working_dtype

MatrixLike: TypeAlias = sparray | Buffer | LinearOperator
"""What scipy's solvers take: a sparse or dense matrix of any library, or an object with `shape` and `matvec`."""

_MatrixOperator = type(aslinearoperator(np.eye(1)))


class Operator(ABC):
    """A matrix A, known by its products. One solve owns it, so it may keep scratch."""

    shape: tuple[int, int]
    dtype: np.dtype
    like: Buffer = HOST
    """An array on the device where products are made."""
    entries: int | None = None
    """How many entries a product reads, if A is a sparse matrix."""

    @abstractmethod
    def product(self, x: Buffer) -> Buffer:
        """A @ x in x's dtype, for a C-contiguous vector or matrix. The result lasts until the next product."""

    @abstractmethod
    def adjoint(self) -> Operator:
        """The conjugate transpose."""

    def combine(
        self,
        out: Buffer,
        a: complex,
        x: Buffer,
        b: complex = 0,
        y: Buffer | None = None,
        c: complex = 0,
        z: Buffer | None = None,
        against: Buffer | None = None,
    ) -> complex:
        """out = a A x + b y + c z. Returns <against, out>, or by default <out, out>. `out` must not be x."""
        return solvers(out).combine(out, a, self.product(x), b, y, c, z, against)

    @property
    def renumbered(self) -> tuple[Operator, Buffer] | None:
        """A[order][:, order] and that order, if its products are so much quicker as to repay a copy."""
        return None

    def apply_to_rows(self, out: Buffer, basis: Buffer) -> None:
        """out[i] = A @ basis[i]."""
        out[...] = self.product(contiguous(basis.T, basis.dtype)).T


class _Sparse(Operator):
    def __init__(self, prepared: Prepared, dtype: np.dtype, transposed: bool = False) -> None:
        A = prepared.A
        self.shape = (A.shape[1], A.shape[0]) if transposed else A.shape
        self.dtype, self.like, self.entries = dtype, A.data, A.data.size
        self._prepared, self._transposed = prepared, transposed
        self._scratch: Buffer | None = None
        self._fused: Callable[..., float] | None = None

    def product(self, x: Buffer) -> Buffer:
        shape, out = (self.shape[0], *x.shape[1:]), self._scratch
        if out is None or out.shape != shape or out.dtype != x.dtype:
            out = self._scratch = backend(x).new_array(shape, x.dtype)
        if x.dtype.kind == "c" and self.like.dtype.kind != "c":  # real and imaginary parts are two real columns
            x, parts = (vector.reshape(len(vector), -1).view(vector.real.dtype) for vector in (x, out))
            self._prepared.times_by_rows(x, self._transposed, parts)
            return out
        return self._prepared.times_by_rows(x, self._transposed, out)

    def combine(
        self,
        out: Buffer,
        a: complex,
        x: Buffer,
        b: complex = 0,
        y: Buffer | None = None,
        c: complex = 0,
        z: Buffer | None = None,
        against: Buffer | None = None,
    ) -> complex:
        if x.ndim == 1 and x.dtype.kind == "f":
            if self._fused is None and (layout := self._prepared.slices(self._transposed)):
                self._fused, self._scratch = functools.partial(plans(x).sliced_combine, layout), None
            if self._fused is not None:
                return self._fused(out, a, x, b, y, c, z, against)
        return super().combine(out, a, x, b, y, c, z, against)

    def apply_to_rows(self, out: Buffer, basis: Buffer) -> None:
        for target, source in zip(out, basis, strict=True):
            self.combine(target, 1, source)

    @functools.cached_property
    def renumbered(self) -> tuple[Operator, Buffer] | None:
        # A caller's plan is laid out already, and one that is never to be laid out must not be copied either.
        better = gathered(self._prepared.A) if self._prepared.patience == PATIENCE and not self._transposed else None
        return better and (_Sparse(Prepared(better[0], 0), self.dtype), better[1])

    def adjoint(self) -> Operator:
        A = self._prepared.A
        prepared = Prepared(A.conj(), _patience(A)) if A.dtype.kind == "c" else self._prepared
        return _Sparse(prepared, self.dtype, not self._transposed)


class _RankOneUpdate(Operator):
    """A - outer(u, conj(v))."""

    def __init__(self, A: Operator, u: Buffer, v: Buffer) -> None:
        self.shape, self.dtype, self.like, self.entries = A.shape, u.dtype, A.like, A.entries
        self._A, self._u, self._v, self._out = A, u, v, new_vector(len(u), u)

    def product(self, x: Buffer) -> Buffer:
        if x.ndim > 1:
            return self._A.product(x) - np.outer(self._u, self._v.conj() @ x)
        u, v = self._u.astype(x.dtype, copy=False), self._v.astype(x.dtype, copy=False)
        if self._out.dtype != x.dtype:
            self._out = new_vector(self.shape[0], x)
        self._A.combine(self._out, 1, x, -solvers(x).dot(v, x), u)
        return self._out

    def adjoint(self) -> Operator:
        return _RankOneUpdate(self._A.adjoint(), self._v, self._u)


class _Opaque(Operator):
    """A dense matrix or the caller's own code, whose results may have any layout and precision."""

    def __init__(self, A: LinearOperator, adjoint: bool = False) -> None:
        if len(A.shape) != 2:
            raise ValueError(
                f"{len(A.shape)}-dimensional `A` is unsupported, expected 2-D. Only 2-D input works: loop over batches."
            )
        self.shape = (A.shape[1], A.shape[0]) if adjoint else (A.shape[0], A.shape[1])
        self.dtype = np.dtype(getattr(A, "dtype", None))
        self._A, self._adjoint = A, adjoint

    def product(self, x: Buffer) -> Buffer:
        name = ("rmat" if self._adjoint else "mat") + ("vec" if x.ndim == 1 else "mat")
        # The public methods would try to move a device's array to the host.
        y = getattr(self._A, f"_{name}")(x) if is_device(x) else np.asarray(getattr(self._A, name)(x))
        if x.ndim > 1 and y.shape != (self.shape[0], x.shape[1]) and x.shape[1] > 1:
            raise ValueError(f"an operator of shape {self.shape} turned the shape {x.shape} into {y.shape}")
        return contiguous(y, x.dtype).reshape(self.shape[0], *x.shape[1:])

    def adjoint(self) -> Operator:
        return _Opaque(self._A, not self._adjoint)


def _patience(A: Sparse) -> float:
    return math.inf if is_device(A.data) else PATIENCE


def as_sparse(given: MatrixLike | None) -> Sparse | None:
    """A sparse array of any library as one that the kernels read; None for anything else."""
    if given is not None and hasattr(given, "to_scipy_sparse"):  # pydata's
        given = given.to_scipy_sparse()
    if issparse(given):
        return native(own(given))
    return native(given) if is_sparse(given) else None  # type: ignore[arg-type]


def _sparse_operator(A: Sparse, patience: float) -> Operator:
    if A.ndim != 2:
        raise ValueError(f"expected a matrix, but the sparse array has shape {A.shape}")
    dtype = working_dtype(A.dtype)
    return _Sparse(Prepared(A if A.dtype == dtype else A.astype(dtype), patience), A.dtype)


def as_operator(given: MatrixLike | Operator) -> Operator:
    """A sparse matrix is laid out as by `spx.plan` once enough products have been made to repay that."""
    if isinstance(given, Operator):
        return given
    if (A := as_sparse(given)) is not None:
        return _sparse_operator(A, _patience(A))
    if type(given) is Plan and given.dtype.char in "fdFD":
        return _Sparse(given._prepared, given.dtype, given._transposed)
    if type(given) is CenteredOperator:
        mean = given.mean.astype(working_dtype(given.dtype))
        return _RankOneUpdate(as_operator(given.A), ones(given.shape[0], mean.dtype, like=mean), mean.conj())
    if type(given) is _MatrixOperator and (A := as_sparse(given.A)) is not None:  # type: ignore[union-attr]
        return _sparse_operator(A, math.inf)
    return _Opaque(aslinearoperator(given))


def blas_held(A: Operator, calls_out: bool = True) -> AbstractContextManager[None]:
    """Hold BLAS to one thread if a solve on a sparse A `calls_out` to code that may use it.

    BLAS's idle workers would spin on the cores that the next product needs. Any other A may need those workers.
    """
    return serial_blas() if calls_out and A.entries is not None else nullcontext()


def as_array(given: object, A: Operator) -> Buffer:
    """A dense operand as a plain array, on the same device as a sparse A."""
    array: Buffer = given if is_device(given) else np.asarray(given)  # type: ignore[assignment]
    if A.entries is not None:
        same_device(A.like, array)
    return array
