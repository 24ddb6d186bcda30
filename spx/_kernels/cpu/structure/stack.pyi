import numpy as np

from ...matrix import Matrix

def stack(
    matrices: list[Matrix], corners: list[tuple[int, ...]], m: int, n: int, dtype: np.dtype, compressed: bool
) -> Matrix: ...
