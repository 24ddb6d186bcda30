from ...groups.plans import Slices
from ...matrix import Buffer

def sliced_combine(
    layout: Slices,
    out: Buffer,
    a: complex,
    x: Buffer,
    b: complex = 0,
    y: Buffer | None = None,
    c: complex = 0,
    z: Buffer | None = None,
    against: Buffer | None = None,
) -> float: ...
