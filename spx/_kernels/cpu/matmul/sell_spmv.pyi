from ...api import Array
from ...groups.plans import Slices

def sliced_combine(
    layout: Slices,
    out: Array,
    a: complex,
    x: Array,
    b: complex = 0,
    y: Array | None = None,
    c: complex = 0,
    z: Array | None = None,
    against: Array | None = None,
) -> float: ...
