from ...groups.formats import Diagonals
from ...matrix import Matrix

def dia_to_csr(diagonals: Diagonals) -> Matrix: ...
