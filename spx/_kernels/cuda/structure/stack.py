"""Joining matrices side by side and one above another."""

import itertools
from collections.abc import Sequence

import cupy
import numpy as np

from ...matrix import Buffer, Matrix
from ..runtime.launch import Template, kernel, word
from ..support.buffers import index_dtype, new_matrix, normalised, plain, verdict, with_indices
from ..support.tiles import tiled

_copy_block = Template("structure/copies.cu", "copy_block<{}, {}>")

Block = tuple[Matrix, Sequence[int]]


def _copy(block: Block, result: Matrix, shift: int, shifts: Buffer | None = None) -> None:
    (M, corner), pattern = block, tiled(block[0])
    target = *result[1:4], len(result.data), *corner
    _copy_block[M.cols.dtype, word(M.data)](pattern.tiles, pattern, M.data, target, shift, shifts)


def _copy_band(band: list[Block], result: Matrix, start: int) -> None:
    """Blocks with the same rows. Row i of one follows rows 0..i of those to its left, and 0..i-1 of the rest."""
    (first, (top, _)), *rest = band
    pointers = result.indptr[top : top + first.m + 1]
    cupy.add(first.indptr, start, out=pointers)
    for M, _ in rest:
        pointers += M.indptr
    shifts = pointers[:-1] - first.indptr[:-1] if rest else None
    _copy(band[0], result, 0 if rest else start, shifts)
    for (previous, _), block in itertools.pairwise(band):
        shifts += previous.indptr[1:] - block[0].indptr[:-1]
        _copy(block, result, 0, shifts)


@kernel
def stack(
    matrices: Sequence[Matrix], corners: Sequence[Sequence[int]], m: int, n: int, dtype: np.dtype, compressed: bool
) -> Matrix:
    pieces = [normalised(M) for M in matrices]
    total, start = sum(len(M.data) for M in pieces), 0
    indices = index_dtype(any(M.cols.itemsize > 4 for M in pieces), m, n, total * compressed)
    result = new_matrix(m, n, total, indices, dtype, compressed)
    blocks = zip([with_indices(M, indices).with_data(plain(M.data, dtype)) for M in pieces], corners, strict=True)
    if compressed:
        result.indptr[:1] = 0
        for _, group in itertools.groupby(blocks, lambda block: block[1][0]):
            _copy_band(band := list(group), result, start)
            start += sum(len(M.data) for M, _ in band)
    else:
        for block in blocks:
            _copy(block, result, start)
            start += len(block[0].data)
    verdict(*pieces)
    return result
