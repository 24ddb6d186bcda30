from ...groups.factorisations import Breakdown, Layout
from ...matrix import Buffer, Matrix

def factorise(
    layout: Layout, matrix: Matrix, sign: float, tolerance: float, serial_blas: bool
) -> tuple[Buffer, Breakdown | None]: ...
