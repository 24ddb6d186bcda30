"""The names of `scipy.sparse.linalg`: scipy's algorithms on spx's kernels.

Sparse results are spx's classes. The iterative solvers hold BLAS to one thread while they run on a
sparse operand, since its idle workers would spin on the cores that the next sparse product needs.
"""

import scipy.sparse.linalg as _scipys

from ._arrays.borrowed import borrow as _borrow

_ITERATIVE = (
    "bicg bicgstab cg cgs eigs eigsh expm_multiply funm_multiply_krylov gcrotmk gmres lgmres lobpcg lsmr lsqr minres "
    "onenormest qmr svds tfqmr"
)

_names = _borrow(_scipys, __name__, iterative=_ITERATIVE.split())
globals().update(_names)
__all__ = list(_names)
