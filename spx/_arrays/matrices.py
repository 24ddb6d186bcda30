"""The `*_matrix` classes. This module is imported only while scipy has them."""

import functools
import warnings
from collections.abc import Callable

import scipy.sparse

from .._ops.core.callers import SPX, first_frame_outside
from .base import Layout
from .bsr import Blocked
from .coo import Coordinate
from .csr_csc import CSC, CSR, Compressed
from .dia import Diagonal
from .dok import Keyed
from .lil import Listed
from .mixins.indexing import MatrixIndexing
from .mixins.operators import MatrixSemantics
from .scipy_internals import MATRICES_WARN

_DOC = """A {format}_array with the semantics of `scipy.sparse.{format}_matrix`.

    It always has two axes. ``*`` and ``**`` are the matrix product and power, and dense results are `numpy.matrix`.

    Parameters
    ----------
    arg1, shape, dtype, copy, maxprint
        As for `{format}_array`.

    Examples
    --------
    >>> import spx
    >>> A = spx.{format}_matrix([[1, 1], [0, 1]])
    >>> (A * A).todense()
    matrix([[1, 2],
            [0, 1]])
    """


def _deprecated(construct: Callable[..., object]) -> Callable[..., object]:
    """A constructor that first warns as scipy's does. The message starts alike, so that the same filters match."""

    @functools.wraps(construct)
    def wrapper(self: Layout, *args: object, **options: object) -> object:
        message = f"{type(self).__name__} is being replaced by {self._format}_array. scipy will remove its matrices"
        warnings.warn(message, DeprecationWarning, stacklevel=first_frame_outside((SPX,))[1])
        return construct(self, *args, **options)

    return wrapper


class _BuiltByScipy:
    """Stands in for the constructor of `spmatrix`, whose warning would blame spx's line and not the user's."""

    if MATRICES_WARN:

        @_deprecated
        def __init__(self, *args: object, **options: object) -> None:
            super(scipy.sparse.spmatrix, self).__init__(*args, **options)


class csr_matrix(MatrixSemantics, MatrixIndexing, Compressed, scipy.sparse.csr_matrix):
    __doc__ = _DOC.format(format="csr")
    _form = CSR


class csc_matrix(MatrixSemantics, MatrixIndexing, Compressed, scipy.sparse.csc_matrix):
    __doc__ = _DOC.format(format="csc")
    _form = CSC


class coo_matrix(MatrixSemantics, MatrixIndexing, Coordinate, scipy.sparse.coo_matrix):
    __doc__ = _DOC.format(format="coo")
    __getitem__ = scipy.sparse.coo_matrix.__getitem__
    __setitem__ = scipy.sparse.coo_matrix.__setitem__

    def __setstate__(self, state: dict[str, object]) -> None:
        self.__dict__.update(state)


class bsr_matrix(MatrixSemantics, Blocked, _BuiltByScipy, scipy.sparse.bsr_matrix):
    __doc__ = _DOC.format(format="bsr")


class dia_matrix(MatrixSemantics, Diagonal, _BuiltByScipy, scipy.sparse.dia_matrix):
    __doc__ = _DOC.format(format="dia")


class dok_matrix(MatrixSemantics, Keyed, _BuiltByScipy, scipy.sparse.dok_matrix):
    __doc__ = _DOC.format(format="dok")


class lil_matrix(MatrixSemantics, Listed, _BuiltByScipy, scipy.sparse.lil_matrix):
    __doc__ = _DOC.format(format="lil")


if MATRICES_WARN:  # the accelerator calls `_construct`, which for COO is the constructor too
    for _cls in csr_matrix, csc_matrix, coo_matrix:
        _cls._construct = _deprecated(_cls._construct)  # type: ignore[assignment]
    coo_matrix.__init__ = coo_matrix._construct  # type: ignore[method-assign]
