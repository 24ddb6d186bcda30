"""Repeated products on the CPU with a matrix that does not change."""

import math

import numpy as np

from ..._kernels import Buffer, Matrix, cpu
from ..._kernels.groups.plans import Slices, plans
from ..core.convert import compressed
from ..core.dtypes import promote
from ..core.operand import Sparse
from .products import sparse_dense, times_dense


class Prepared:
    """A matrix whose entries may be cast one by one, and the layouts made of it so far for each orientation.

    An orientation runs on the plain kernels for its first `patience` products, and for ever if there is no memory
    for a layout. Threads that ask for one layout at once each make an equal one, so there is no lock.
    """

    def __init__(self, A: Sparse, patience: float = 0) -> None:
        self.A, self.patience = A, patience
        self._waiting = [patience, patience]
        self._rows: dict[bool, Matrix] = {}
        self._slices: dict[bool, Slices | None] = {}

    def times(self, X: Buffer, transposed: bool) -> Buffer:
        """A @ X or A.T @ X, for a dense X of the right height."""
        if X.ndim > 2:
            return sparse_dense(self.A.T if transposed else self.A, X)
        dtype = promote(self.A.data.dtype, X.dtype)
        out = cpu.new_array((self.A.shape[transposed], *X.shape[1:]), dtype)
        if dtype.char in "fd" and X.shape[1:] in ((), (1,)) and (layout := self.slices(transposed)):
            plans(X).sliced_combine(layout, out, 1.0, X)
            return out
        return self.times_by_rows(X, transposed, out)

    def slices(self, transposed: bool) -> Slices | None:
        """The layout for products with a real vector, if there is one by now."""
        if transposed not in self._slices and self._waiting[transposed] <= 0:
            try:
                rows = self._compress(transposed)
                self._slices[transposed] = plans(rows.data).slice_rows(rows, promote(rows.data.dtype, np.dtype("f")))
            except MemoryError:
                self._waiting[transposed] = math.inf
        return self._slices.get(transposed)

    def times_by_rows(self, X: Buffer, transposed: bool, out: Buffer) -> Buffer:
        """The product on the plain kernels. Once the wait is over they gather, from a transpose if need be."""
        if transposed not in self._rows and self._waiting[transposed] <= 0:
            try:
                self._rows[transposed] = self._compress(transposed)
            except MemoryError:
                self._waiting[transposed] = math.inf
        if rows := self._rows.get(transposed):
            return cpu.spmm(rows, X, out.dtype, out)
        self._waiting[transposed] -= 1
        return times_dense(self.A, X, transposed, out)

    def _compress(self, transposed: bool) -> Matrix:
        return self._rows.get(transposed) or compressed(self.A, "csc" if transposed else "csr")
