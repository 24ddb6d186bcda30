from collections.abc import Sequence

from ...matrix import Buffer

def reshape_coords(
    coords: Sequence[Buffer],
    shape: Sequence[int],
    new_shape: Sequence[int],
    wide: bool,
    modes: Sequence[str] | None = None,
) -> tuple[Buffer, ...]: ...
