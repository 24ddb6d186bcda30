"""The `*_matrix` classes. This module is imported only while scipy has them."""

import scipy.sparse

from .bsr import Blocked
from .coo import Coordinate
from .csr_csc import CSC, CSR, Compressed
from .dia import Diagonal
from .dok import Keyed
from .lil import Listed
from .mixins.indexing import MatrixIndexing
from .mixins.operators import MatrixSemantics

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


class bsr_matrix(MatrixSemantics, Blocked, scipy.sparse.bsr_matrix):
    __doc__ = _DOC.format(format="bsr")


class dia_matrix(MatrixSemantics, Diagonal, scipy.sparse.dia_matrix):
    __doc__ = _DOC.format(format="dia")


class dok_matrix(MatrixSemantics, Keyed, scipy.sparse.dok_matrix):
    __doc__ = _DOC.format(format="dok")


class lil_matrix(MatrixSemantics, Listed, scipy.sparse.lil_matrix):
    __doc__ = _DOC.format(format="lil")
