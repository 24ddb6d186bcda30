from typing import Any

import numpy as np

from ..matrix import Matrix

def spread(matrix: Matrix, out: np.ndarray, mode: str, source: np.ndarray | None = None) -> None: ...
def to_dense(matrix: Matrix, by_columns: bool) -> np.ndarray: ...
def sample(
    matrix: Matrix,
    dense: np.ndarray,
    ufunc: np.ufunc | None = None,
    dtypes: tuple[Any, ...] | None = None,
    reflected: bool = False,
    out: Any = None,
) -> np.ndarray: ...
