"""The names of `scipy.sparse.linalg`, and more. Sparse results are spx's classes."""

from inspect import isfunction as _isfunction

import scipy.sparse.linalg as _scipys
from scipy.sparse.linalg import (
    ArpackError,
    ArpackNoConvergence,
    LaplacianNd,
    LinearOperator,
    MatrixRankWarning,
    SuperLU,
    aslinearoperator,
)

from . import _direct, _multigrid
from ._borrowed import guarded as _guarded
from ._direct import *  # noqa: F403
from ._eigen.eigs import eigs
from ._eigen.eigsh import eigsh
from ._eigen.lobpcg import lobpcg
from ._eigen.svds import svds
from ._exponential import expm_multiply
from ._krylov.bicgstab import bicgstab
from ._krylov.borrowed import bicg, cgs, gcrotmk, lgmres, qmr, tfqmr
from ._krylov.cg import cg
from ._krylov.functions import funm_multiply_krylov
from ._krylov.gmres import gmres
from ._krylov.lsmr import lsmr
from ._krylov.lsqr import lsqr
from ._krylov.minres import minres
from ._krylov.system import SolveResult
from ._multigrid import *  # noqa: F403
from ._norm import norm, onenormest
from ._operators import CenteredOperator
from ._structure import is_sptriangular, spbandwidth
from ._triangular import spsolve_triangular

__all__ = [
    "ArpackError",
    "ArpackNoConvergence",
    "CenteredOperator",
    "LaplacianNd",
    "LinearOperator",
    "MatrixRankWarning",
    "SolveResult",
    "SuperLU",
    "aslinearoperator",
    "bicg",
    "bicgstab",
    "cg",
    "cgs",
    "eigs",
    "eigsh",
    "expm",
    "expm_multiply",
    "funm_multiply_krylov",
    "gcrotmk",
    "gmres",
    "is_sptriangular",
    "lgmres",
    "lobpcg",
    "lsmr",
    "lsqr",
    "matrix_power",
    "minres",
    "norm",
    "onenormest",
    "qmr",
    "spbandwidth",
    "spsolve_triangular",
    "svds",
    "tfqmr",
]
__all__ += _direct.__all__
__all__ += _multigrid.__all__

expm = _guarded(_scipys.expm, inexact=True)
matrix_power = _guarded(_scipys.matrix_power)

# Pickles name a function by its module, which must not be a source file that is free to move.
for _name in __all__:
    if _isfunction(_value := globals()[_name]) and _value is not aslinearoperator:
        _value.__module__ = __name__
