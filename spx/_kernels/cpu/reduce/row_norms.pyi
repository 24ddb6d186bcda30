from typing import Any

import numpy as np

from ...matrix import Matrix

def row_distances(matrix: Matrix, squared: bool, centres: Any = None) -> np.ndarray: ...
