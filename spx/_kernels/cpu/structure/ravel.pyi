from collections.abc import Sequence

from ...api import Array

def reshape_coords(
    coords: Sequence[Array],
    shape: Sequence[int],
    new_shape: Sequence[int],
    wide: bool,
    modes: Sequence[str] | None = None,
) -> tuple[Array, ...]: ...
