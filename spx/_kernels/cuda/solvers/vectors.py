"""Linear combinations and dot products of vectors."""

import cupy
import numpy as np

from ...matrix import Buffer
from ..runtime.launch import TILE, Template, blocks_for, kernel

_MOST_BLOCKS = 1024  # enough to fill a GPU, and few enough sums for the host to add

_combine = Template("solvers/vectors.cu", "combine<{}, {}>")


def _launch(
    out: Buffer | None, terms: list[tuple[complex, Buffer | None]], against: Buffer | None, like: Buffer
) -> complex:
    wide, blocks = np.promote_types(like.dtype, float), min(blocks_for(like.size, TILE), _MOST_BLOCKS)
    for vector in (out, against, *(vector for _, vector in terms)):
        if vector is not None and (vector.dtype, vector.size, vector.flags.c_contiguous) != (
            like.dtype,
            like.size,
            True,
        ):
            raise ValueError("the vectors must be contiguous arrays of one dtype and one length")
    sums = cupy.empty(blocks, wide)
    arguments = [argument for weight, vector in terms for argument in (np.array([weight], wide), vector)]
    _combine[like.dtype, wide](blocks, out, *arguments, against, like.size, sums)
    return sums.get().sum().item()


@kernel
def combine(
    out: Buffer,
    a: complex,
    x: Buffer,
    b: complex = 0,
    y: Buffer | None = None,
    c: complex = 0,
    z: Buffer | None = None,
    against: Buffer | None = None,
) -> complex:
    total = _launch(out, [(a, x), (b, y if b else None), (c, z if c else None)], against, out)
    return total.real if against is None else total


@kernel
def dot(x: Buffer, y: Buffer) -> complex:
    return _launch(None, [(1, y), (0, None), (0, None)], x, x)
