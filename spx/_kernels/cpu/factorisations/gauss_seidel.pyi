from ...api import Array
from ...groups.factorisations import Smoother
from ...matrix import Matrix

def gauss_seidel(matrix: Matrix, floors: Array) -> Smoother: ...
