"""The product of two compressed matrices, straight into a dense result."""

import cupy
import numpy as np

from ...matrix import Buffer, Matrix
from ..reduce.columns import column_deviations
from ..runtime.launch import kernel
from ..structure.filter import dense_pointers
from ..support.buffers import INT64, deliver, plain, summable, surveyed
from .spgemm import Products, right_operand


@kernel
def spgemm_dense(
    left: Matrix,
    right: Matrix,
    dtype: np.dtype,
    out: Buffer | None = None,
    accumulate: bool = False,
    starts: Buffer | None = None,
) -> Buffer:
    found, total = (
        Products(left, right_operand(left, right, dtype), starts),
        cupy.zeros((left.m, right.n), summable(dtype)),
    )
    found.gather(plain(dense_pointers(*total.shape), INT64), None, total)
    return deliver(plain(total, dtype), out, accumulate)


@kernel
def group_deviations(left: Matrix, right: Matrix, labels: Buffer, centres: Buffer) -> Buffer:
    B = surveyed(right, expanded=True)[0]
    groups = labels[B.rows]
    cells = (groups * B.n + B.cols)[groups >= 0]
    found = column_deviations(Matrix(None, cells, cells, B.data[groups >= 0], 1, centres.size), centres.reshape(-1))
    return cupy.stack(found, axis=1).reshape(*centres.shape, 2)


@kernel
def mirror(square: Buffer) -> Buffer:
    return cupy.where(cupy.tri(len(square), k=-1, dtype=bool), square.T, square)
