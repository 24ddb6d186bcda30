"""The sparse Cholesky factorisation."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from typing import NoReturn

import numpy as np
from numpy.linalg import LinAlgError
from numpy.typing import ArrayLike
from scipy.sparse import issparse

from ..._arrays.csr_csc import csc_array
from ..._kernels import cpu
from ..._kernels.cpu.runtime import blas
from ..._kernels.groups.factorisations import Breakdown, Layout, factorisations
from ..._ops.core.dispatch import overridable
from . import _tuning
from ._ordering import Ordering, ordered_tree
from ._systems import EPSILON, MatrixLike, System, as_array, as_columns, by_parts, floating, symmetrised, system_of

_SURELY_FITS = 1 << 28  # bytes


class NotPositiveDefinite(LinAlgError):
    """The error of a failed pivot."""

    def __init__(self, row: int, breakdown: Breakdown) -> None:
        super().__init__(row, breakdown)
        self.row, self.breakdown = row, breakdown

    def __str__(self) -> str:
        pivot = self.breakdown.pivot
        remark = ", which is zero to rounding" if pivot > 0 else ""
        return f"the matrix is not positive definite: the pivot in row {self.row} is {pivot:.3g}{remark}"


@contextmanager
def _blas_for(multiplications: float) -> Iterator[bool]:
    """Hold BLAS to one thread if that can be done, and tell whether a kernel's own threads may call it."""
    if multiplications < _tuning.LEAST_THREADED_BLAS:
        yield True
        return
    with blas.serial_blas():
        yield all(library.num_threads == 1 for library in blas._blas().lib_controllers)


def analyse(system: System, ordering: Ordering, lasting: bool = True) -> Layout:
    """The layout of the factor of a matrix whose pattern is mirrored."""
    tree = ordered_tree(system.matrix, ordering, lasting)
    needed = tree.entries * system.matrix.data.itemsize
    if needed > _SURELY_FITS and needed > (free := import_module("spx.csgraph._memory")._obtainable()):
        raise MemoryError(
            f"the Cholesky factor would have {tree.entries:,} entries and take {needed / 1e9:.1f} GB, but "
            f"{free / 1e9:.1f} GB are free: cg with the preconditioner amg needs far less"
        )
    return factorisations(system.matrix.data).supernodes(tree)


def hermitian_system(A: MatrixLike, name: str) -> System:
    """A as a system with a mirrored pattern. It must be Hermitian to half of its precision."""
    system = system_of(A, name, math.inf)
    if not system.survey.finite:
        raise LinAlgError("the matrix is not positive definite: it holds NaN or an infinity")
    if system.survey.asymmetry > math.sqrt(np.finfo(system.dtype).eps):
        raise LinAlgError(
            f"{name} needs a symmetric or Hermitian matrix with both triangles stored, but an entry differs from its "
            f"mirror by {system.survey.asymmetry:.1e} of its size"
        )
    return system if system.survey.mirrored and system.is_hermitian else symmetrised(system)


class Cholesky:
    """The factorisation ``A[perm][:, perm] = L @ L.conj().T`` that `cholesky` returns.

    It never changes, and threads may share it. It cannot be pickled.

    Attributes
    ----------
    shape : tuple of int
    dtype : numpy.dtype
        That of `A`, or float64 for bools and integers. The factor is computed and held in double precision.

    Examples
    --------
    >>> import numpy as np, spx
    >>> factor = spx.linalg.cholesky(spx.diags_array([4.0, 16.0], format="csc"))
    >>> factor.solve(np.array([8.0, 16.0]))
    array([2., 1.])
    """

    def __init__(self, system: System, layout: Layout, sign: int = 1, tolerance: float = EPSILON) -> None:
        matrix = system.matrix
        self.shape, self.dtype = (matrix.m, matrix.n), system.dtype
        self._kernels, self._layout, self._sign = factorisations(matrix.data), layout, sign
        if system.by_columns and system.dtype.kind == "c":
            matrix = matrix.with_data(matrix.data.conj())
        with _blas_for(layout.operations) as serial:
            self._values, breakdown = self._kernels.factorise(layout, matrix, sign, tolerance, serial)
        if breakdown:
            raise NotPositiveDefinite(int(layout.order[breakdown.column]), breakdown)

    def __repr__(self) -> str:
        return f"<Cholesky factor of shape {self.shape} and dtype {self.dtype}, with {self._values.nbytes:,} bytes>"

    def __reduce__(self) -> NoReturn:
        raise TypeError("a Cholesky factor cannot be pickled: pickle A and F.perm, and call cholesky(A, ordering=perm)")

    def __deepcopy__(self, memo: object = None) -> "Cholesky":
        return self

    __copy__ = __deepcopy__

    @property
    def perm(self) -> np.ndarray:
        """The rows of `A` in the order of elimination."""
        return self._layout.order.copy()

    @property
    def L(self) -> csc_array:
        """The lower triangular factor, as a new array without stored zeros."""
        return as_array(cpu.drop_zeros(self._kernels.factor_columns(self._layout, self._values))).T.astype(
            self.dtype, copy=False
        )

    @overridable
    def solve(self, b: ArrayLike) -> np.ndarray:
        """Return the `x` for which ``A @ x`` is `b`.

        Parameters
        ----------
        b : array_like of shape (n,) or (n, k)
            Many right sides at once take much less time than one by one.

        Returns
        -------
        ndarray of the shape of `b`
        """
        b = b.toarray() if issparse(b) else np.asarray(b)  # type: ignore[union-attr]
        X = self._inverse(as_columns(b, self.shape[0]), False)
        return X.reshape(b.shape).astype(floating(np.promote_types(self.dtype, b.dtype)), copy=False)

    def logdet(self) -> float:
        """Return the natural logarithm of the determinant of `A`."""
        diagonal = self._kernels.factor_diagonal(self._layout, self._values)
        return np.finfo(self.dtype).dtype.type(2 * np.log(diagonal).sum())

    @overridable
    def refactor(self, A: MatrixLike) -> "Cholesky":
        """Factorise a matrix with other values, without ordering and analysing it again.

        Parameters
        ----------
        A : sparse array of shape (n, n)
            Hermitian and positive definite. Its nonzeros must lie where the first matrix had stored entries.

        Returns
        -------
        Cholesky
            A new factorisation. This one stays as it is.
        """
        return Cholesky(hermitian_system(A, "refactor"), self._layout)

    def _inverse(self, B: np.ndarray, transposed: bool) -> np.ndarray:
        if transposed and self.dtype.kind == "c":
            return self._inverse(B.conj(), False).conj()
        return by_parts(self._substitute, B, self._values.dtype)

    def _substitute(self, B: np.ndarray) -> np.ndarray:
        if B.shape[1] < _tuning.LEAST_BLOCK:
            return self._kernels.substitute(self._layout, self._values, B, self._sign)
        with _blas_for(self._layout.size * B.shape[1]) as serial:
            return self._kernels.substitute_blocks(self._layout, self._values, B, self._sign, serial)

    def _inverse_entries(self, rows: np.ndarray, cols: np.ndarray) -> np.ndarray:
        return self._kernels.inverse_entries(self._layout, self._values, rows, cols)


@overridable
def cholesky(A: MatrixLike, ordering: Ordering = "auto") -> Cholesky:
    """Factorise a symmetric or Hermitian positive definite matrix.

    Parameters
    ----------
    A : sparse array of shape (n, n)
        Both triangles must be stored. They may differ by rounding.
    ordering : {"auto", "minimum_degree", "nested_dissection", "natural"} or array_like of int, default "auto"
        How to order the rows so that the factor stays sparse, or the order itself. Rows that do not depend on each
        other may still change places, which leaves the fill as it is.

    Returns
    -------
    Cholesky

    Raises
    ------
    numpy.linalg.LinAlgError
        If `A` is not Hermitian or not positive definite. The message names the pivot that failed.
    MemoryError
        If the factor would not fit. That is known before any of it is computed.

    Examples
    --------
    >>> import spx
    >>> A = spx.csr_array([[4.0, 2, 0], [2, 5, 0], [0, 0, 1]])
    >>> F = spx.linalg.cholesky(A)
    >>> F.solve([6, 7, 3])
    array([1., 1., 3.])
    >>> print(f"{F.logdet():.4f}")
    2.7726
    >>> F.refactor(4 * A).solve([6, 7, 3])
    array([0.25, 0.25, 0.75])
    """
    system = hermitian_system(A, "cholesky")
    return Cholesky(system, analyse(system, ordering))
