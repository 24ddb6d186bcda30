"""Repeated products on the CPU with a matrix that does not change."""

import sys
from typing import Any

import numpy as np

from ..._kernels import Buffer, Matrix, cpu
from ..._kernels.groups.plans import plans
from ..core.convert import compressed
from ..core.dtypes import promote
from ..core.operand import Sparse
from .products import sparse_dense


class Prepared:
    """A matrix whose entries may be cast one by one, and the layouts made of it so far for each orientation.

    An orientation runs on the plain kernels for its first `patience` products. Threads that ask for one
    layout at once each make an equal one, so there is no lock.
    """

    def __init__(self, A: Sparse, patience: int = 0) -> None:
        self.A = A
        self._waiting = [patience, patience]
        self._rows: dict[bool, Matrix] = {}
        self._slices: dict[bool, Any] = {}

    def times(self, X: Buffer, transposed: bool) -> Buffer:
        """A @ X or A.T @ X, for a dense X of the right height."""
        if self._waiting[transposed] > 0 or X.ndim > 2:
            self._waiting[transposed] -= 1
            return sparse_dense(self.A.T if transposed else self.A, X)
        try:
            return self._times_laid_out(X, transposed)
        except MemoryError:  # the plain product needs no room for a layout
            self._waiting[transposed] = sys.maxsize
            return self.times(X, transposed)

    def _times_laid_out(self, X: Buffer, transposed: bool) -> Buffer:
        dtype = promote(self.A.data.dtype, X.dtype)
        if dtype.char in "fd" and X.shape[1:] in ((), (1,)):
            if transposed not in self._slices:
                self._slices[transposed] = self._slice(transposed)
            if layout := self._slices[transposed]:
                return plans(X).sliced_matmul(layout, X, dtype)
        if transposed not in self._rows:
            self._rows[transposed] = self._compress(transposed)
        return cpu.spmm(self._rows[transposed], X, dtype)

    def _compress(self, transposed: bool) -> Matrix:
        return self._rows.get(transposed) or compressed(self.A, "csc" if transposed else "csr")

    def _slice(self, transposed: bool) -> Any:
        rows = self._compress(transposed)
        layout = plans(rows.data).slice_rows(rows, promote(rows.data.dtype, np.dtype(np.float32)))
        if layout is None:
            self._rows[transposed] = rows
        return layout
