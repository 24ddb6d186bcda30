from typing import Any

import numpy as np

def fold_slots(
    indices: np.ndarray,
    owners: np.ndarray,
    lengths: tuple[Any, ...],
    weights: np.ndarray,
    offsets: np.ndarray,
    wide: bool,
) -> tuple[Any, ...]: ...
def pad_rows(indptr: np.ndarray, blocks: np.ndarray, fill: Any, out: np.ndarray) -> None: ...
