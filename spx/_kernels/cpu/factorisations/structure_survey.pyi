from ...groups.factorisations import Survey
from ...matrix import Matrix

def survey(matrix: Matrix, limit: float) -> Survey | None: ...
