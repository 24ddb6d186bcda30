from ...matrix import Buffer

def combine(
    out: Buffer,
    a: complex,
    x: Buffer,
    b: complex = 0,
    y: Buffer | None = None,
    c: complex = 0,
    z: Buffer | None = None,
    against: Buffer | None = None,
) -> complex: ...
def dot(x: Buffer, y: Buffer) -> complex: ...
