import numpy as np

from ...matrix import Buffer, Matrix

def spgemm_topk(
    left: Matrix, right: Matrix, dtype: np.dtype, k: int, threshold: Buffer | None, explicit: bool
) -> Matrix: ...
