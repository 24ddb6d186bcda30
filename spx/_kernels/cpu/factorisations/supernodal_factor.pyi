from ...api import Array
from ...groups.factorisations import Breakdown, Layout
from ...matrix import Matrix

def factorise(
    layout: Layout, matrix: Matrix, sign: float, tolerance: float, serial_blas: bool
) -> tuple[Array, Breakdown | None]: ...
