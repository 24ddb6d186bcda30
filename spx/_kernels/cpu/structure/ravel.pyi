from typing import Any

import numpy as np

def reshape_coords(
    coords: Any, shape: Any, new_shape: Any, wide: bool, modes: Any = None
) -> tuple[np.ndarray, ...]: ...
