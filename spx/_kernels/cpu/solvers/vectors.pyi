from ...api import Array

def combine(
    out: Array,
    a: complex,
    x: Array,
    b: complex = 0,
    y: Array | None = None,
    c: complex = 0,
    z: Array | None = None,
    against: Array | None = None,
) -> complex: ...
def dot(x: Array, y: Array) -> complex: ...
