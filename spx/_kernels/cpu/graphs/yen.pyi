from ...groups.graphs import Detours
from ...matrix import Buffer, Matrix

def detours(matrix: Matrix, sink: int, remaining: Buffer) -> Detours: ...
