from ...groups.factorisations import Smoother
from ...matrix import Buffer, Matrix

def gauss_seidel(matrix: Matrix, floors: Buffer) -> Smoother: ...
