"""The names of `scipy.sparse.linalg`, and more. Sparse results are spx's classes."""

import scipy.sparse.linalg as _scipys
from scipy.sparse.linalg import (
    ArpackError,
    ArpackNoConvergence,
    LaplacianNd,
    LinearOperator,
    MatrixRankWarning,
    SuperLU,
)

from . import _direct, _multigrid
from ._borrowed import guarded as _guarded
from ._direct import *  # noqa: F403
from ._eigen.eigsh import eigsh
from ._eigen.lobpcg import lobpcg
from ._eigen.svds import svds
from ._krylov.bicgstab import bicgstab
from ._krylov.cg import cg
from ._krylov.gmres import gmres
from ._krylov.lsmr import lsmr
from ._krylov.lsqr import lsqr
from ._krylov.minres import minres
from ._krylov.system import SolveResult
from ._multigrid import *  # noqa: F403
from ._norm import norm
from ._operators import CenteredOperator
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

aslinearoperator = _guarded(_scipys.aslinearoperator)
bicg = _guarded(_scipys.bicg, iterative=True, by_products=True)
cgs = _guarded(_scipys.cgs, iterative=True, by_products=True)
eigs = _guarded(_scipys.eigs, iterative=True, by_products=True)
expm = _guarded(_scipys.expm)
expm_multiply = _guarded(_scipys.expm_multiply, iterative=True)
funm_multiply_krylov = _guarded(_scipys.funm_multiply_krylov, iterative=True)
gcrotmk = _guarded(_scipys.gcrotmk, iterative=True, by_products=True)
is_sptriangular = _guarded(_scipys.is_sptriangular)
lgmres = _guarded(_scipys.lgmres, iterative=True, by_products=True)
matrix_power = _guarded(_scipys.matrix_power)
onenormest = _guarded(_scipys.onenormest, iterative=True)
qmr = _guarded(_scipys.qmr, iterative=True, by_products=True)
spbandwidth = _guarded(_scipys.spbandwidth)
tfqmr = _guarded(_scipys.tfqmr, iterative=True, by_products=True)
