"""Direct solvers, and the incomplete factorisations."""

from ._choice import factorize
from ._cholesky import Cholesky, cholesky
from ._incomplete import ichol, ilu0
from ._scipy_names import factorized, inv, spilu, splu, spsolve, use_solver

__all__ = [
    "Cholesky",
    "cholesky",
    "factorize",
    "factorized",
    "ichol",
    "ilu0",
    "inv",
    "spilu",
    "splu",
    "spsolve",
    "use_solver",
]

for _function in cholesky, factorize, factorized, ichol, ilu0, inv, spilu, splu, spsolve:
    _function.__module__ = "spx.linalg"  # pickles name it so
