import numpy as np

from ...matrix import Buffer, Matrix

def spgemm_dense(
    left: Matrix,
    right: Matrix,
    dtype: np.dtype,
    out: Buffer | None = None,
    accumulate: bool = False,
    starts: Buffer | None = None,
) -> Buffer: ...
def group_deviations(left: Matrix, right: Matrix, labels: Buffer, centres: Buffer) -> Buffer: ...
def mirror(square: Buffer) -> Buffer: ...
