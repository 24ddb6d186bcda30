"""Elementwise operations over the union of two patterns."""

from typing import NamedTuple

import numpy as np

from ...api import Loop
from ...matrix import CANONICAL, Buffer, Matrix
from ..runtime.launch import TILE, Template, blocks_for, kernel, wait
from ..support.buffers import index_dtype, new_matrix, order_in, peek, plain, start_survey, verdict, with_indices
from ..support.numpy_loops import OPERATIONS
from ..support.tiles import count_then_fill, with_cuts

_find_cuts = Template("elementwise/union.cu", "find_cuts<Pair<{}>>")
_merge = Template("elementwise/union.cu", "merge<{}, {}>")


class Pair(NamedTuple):
    Ap: Buffer
    Aj: Buffer
    Bp: Buffer
    Bj: Buffer
    m: int
    room: int
    cuts: Buffer | None = None
    report: int = 0

    @property
    def tiles(self) -> int:
        return blocks_for(self.room + self.m, TILE - 1)


@kernel
def merge(left: Matrix, right: Matrix, ufunc: np.ufunc, dtypes: Loop, keep_zeros: bool = False) -> Matrix | None:
    A, B = peek(left), peek(right)
    for M in A, B:
        start_survey(M)
    if order_in(verdict(A, B)) != CANONICAL:
        return None
    room, wide, dtype = len(A.cols) + len(B.cols), max(A.cols.itemsize, B.cols.itemsize) > 4, dtypes[2]
    A, B = with_indices(A, indices := index_dtype(wide, room)), with_indices(B, indices)
    arguments = plain(A.data, dtype), plain(B.data, dtype), OPERATIONS.index(ufunc), bool(keep_zeros)
    C = count_then_fill(
        lambda pair, out: _merge[indices, dtype](pair.tiles, pair, *arguments, out),
        with_cuts(Pair(A.indptr, A.cols, B.indptr, B.cols, int(A.m), room), _find_cuts),
        lambda: new_matrix(A.m, A.n, wait().total, indices, dtype, True),
    )
    return with_indices(C, index_dtype(wide, len(C.cols)))
