"""NumPy's `__array_function__`. A function with no sparse meaning is refused, not densified."""

from collections.abc import Callable, Collection, Sequence
from typing import Any

from ..._ops.core.operand import Result

# These only look at attributes, so NumPy's own code serves.
_INSPECTING = "can_cast common_type iscomplexobj isrealobj may_share_memory ndim result_type shape shares_memory size"
_SAVING = "save", "savez", "savez_compressed"
FUNCTIONS: dict[str, Callable[..., Result]] = {}  # filled by `_api.array_function`


def dispatch(
    self: object,
    function: Any,
    types: Collection[type],
    args: Sequence[object],
    options: dict[str, object],
) -> Result:
    name = function.__name__
    if name in _INSPECTING.split():
        return function._implementation(*args, **options)
    if name in _SAVING:
        raise TypeError(f"numpy.{name} cannot store a sparse array: use spx.save_npz(file, A), and spx.load_npz(file)")
    if name not in FUNCTIONS or function.__module__ != "numpy":
        raise TypeError(f"{function.__module__}.{name} has no sparse form, and spx does not densify: pass A.toarray()")
    return FUNCTIONS[name](*args, **options)
