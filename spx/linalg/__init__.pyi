"""spx.linalg as type checkers see it. A function with scipy's signature and a dense result has scipy-stubs' types."""

from scipy.sparse.linalg import (
    ArpackError,
    ArpackNoConvergence,
    LaplacianNd,
    LinearOperator,
    MatrixRankWarning,
    SuperLU,
    aslinearoperator,
    bicg,
    cgs,
    eigs,
    eigsh,
    expm,
    expm_multiply,
    factorized,
    funm_multiply_krylov,
    gcrotmk,
    inv,
    is_sptriangular,
    lgmres,
    lobpcg,
    lsmr,
    lsqr,
    matrix_power,
    norm,
    onenormest,
    qmr,
    spbandwidth,
    spilu,
    splu,
    spsolve_triangular,
    svds,
    tfqmr,
    use_solver,
)

from .._stubs.solvers import SolveResult, bicgstab, cg, gmres, minres, spsolve
from ._direct._choice import factorize
from ._direct._cholesky import Cholesky, cholesky
from ._direct._incomplete import ichol, ilu0
from ._multigrid._cycle import amg
from ._operators import CenteredOperator

__all__ = [
    "ArpackError", "ArpackNoConvergence", "CenteredOperator", "Cholesky", "LaplacianNd", "LinearOperator",
    "MatrixRankWarning", "SolveResult", "SuperLU", "amg", "aslinearoperator", "bicg", "bicgstab", "cg", "cgs",
    "cholesky", "eigs", "eigsh", "expm", "expm_multiply", "factorize", "factorized", "funm_multiply_krylov", "gcrotmk",
    "gmres", "ichol", "ilu0", "inv", "is_sptriangular", "lgmres", "lobpcg", "lsmr", "lsqr", "matrix_power", "minres",
    "norm", "onenormest", "qmr", "spbandwidth", "spilu", "splu", "spsolve", "spsolve_triangular", "svds", "tfqmr",
    "use_solver",
]  # fmt: skip
