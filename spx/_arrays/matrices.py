"""The `*_matrix` classes. This module is imported only while scipy has them."""

from typing import Any

import scipy.sparse

from .bsr import Blocked
from .coo import Coordinate
from .csr_csc import CSC, CSR, Compressed
from .dia import Diagonal
from .dok import Keyed
from .lil import Listed
from .mixins.native import NativeMatrix
from .mixins.operators import MatrixSemantics


class csr_matrix(MatrixSemantics, NativeMatrix, Compressed, scipy.sparse.csr_matrix):
    """`csr_array` with the semantics of `scipy.sparse.csr_matrix`."""

    __module__ = "spx"
    _form = CSR


class csc_matrix(MatrixSemantics, NativeMatrix, Compressed, scipy.sparse.csc_matrix):
    """`csc_array` with the semantics of `scipy.sparse.csc_matrix`."""

    __module__ = "spx"
    _form = CSC


class coo_matrix(MatrixSemantics, NativeMatrix, Coordinate, scipy.sparse.coo_matrix):
    """`coo_array` with the semantics of `scipy.sparse.coo_matrix`."""

    __module__ = "spx"
    __getitem__ = scipy.sparse.coo_matrix.__getitem__
    __setitem__ = scipy.sparse.coo_matrix.__setitem__

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state)


class bsr_matrix(MatrixSemantics, Blocked, scipy.sparse.bsr_matrix):
    """`bsr_array` with the semantics of `scipy.sparse.bsr_matrix`."""

    __module__ = "spx"


class dia_matrix(MatrixSemantics, Diagonal, scipy.sparse.dia_matrix):
    """`dia_array` with the semantics of `scipy.sparse.dia_matrix`."""

    __module__ = "spx"


class dok_matrix(MatrixSemantics, Keyed, scipy.sparse.dok_matrix):
    """`dok_array` with the semantics of `scipy.sparse.dok_matrix`."""

    __module__ = "spx"


class lil_matrix(MatrixSemantics, Listed, scipy.sparse.lil_matrix):
    """`lil_array` with the semantics of `scipy.sparse.lil_matrix`."""

    __module__ = "spx"
