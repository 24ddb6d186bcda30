import numpy as np

from ...groups.plans import Slices
from ...matrix import Matrix

def slice_rows(matrix: Matrix, dtype: np.dtype) -> Slices | None: ...
