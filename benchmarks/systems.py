"""Time to the solution of a linear system, set-up included. Each answer is checked by its residual.

The peers are scipy, pyamg, PARDISO (pypardiso), CHOLMOD (scikit-sparse) and hypre. For hypre, set PETSC_PYTHON to a
command that starts a Python with petsc4py. Inputs are named as in `problems`, or are .npz files.
"""

import argparse
import os
import shlex
import subprocess
import tempfile
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse
import scipy.sparse.linalg

from . import mkl
from .measure import Calls, resident_peak
from .problems import problem

ITERATIVE = ["poisson2d-500", "jumps2d-300", "anisotropy2d-300", "poisson3d-80", "mesh2d-260000", "convection2d-300"]
DIRECT = ["poisson2d-40", "poisson2d-300", "poisson3d-28", "mesh2d-100000"]
INPUTS = ITERATIVE + DIRECT
BASELINE, TOLERANCE, PEAK = "scipy", 1e-6, resident_peak
RTOL, MOST_STEPS, REPEATS, EIGENVALUES = 1e-8, 2500, 100, 6

Solve = Callable[[np.ndarray], np.ndarray]


class Inputs:
    def __init__(self, name: str, options: argparse.Namespace) -> None:
        self.A, self.iterative, self.direct = problem(name), name not in DIRECT, name not in ITERATIVE
        self.symmetric = abs(self.A - self.A.T).max() <= 1e-14 * abs(self.A).max()
        self.b = np.random.default_rng(0).random(self.A.shape[0])

    def __str__(self) -> str:
        return f"{self.A.shape[0]:,} unknowns, {self.A.nnz:,} entries"


class Solution(NamedTuple):
    given: Inputs
    x: np.ndarray


def fingerprint(result: Solution | np.ndarray) -> float:
    """1 for a solution whose residual is small enough, and NaN, which agrees with nothing, for another."""
    if not isinstance(result, Solution):
        return float(result.sum())
    A, b = result.given.A, result.given.b
    return 1.0 if np.linalg.norm(A @ result.x - b) <= 2 * RTOL * np.linalg.norm(b) else np.nan


def iterative(given: Inputs, solve: Callable[[], np.ndarray]) -> Calls:
    return {"iterate to 1e-8": lambda: Solution(given, solve())} if given.iterative else {}


def krylov(given: Inputs, linalg: Any, A: Any, M: Any = None) -> np.ndarray:
    x, info = (linalg.cg if given.symmetric else linalg.bicgstab)(A, given.b, rtol=RTOL, maxiter=MOST_STEPS, M=M)
    if info:
        raise RuntimeError(f"no convergence in {MOST_STEPS} iterations")
    return x


def direct(given: Inputs, factorise: Callable[[], Solve], linalg: Any = None, A: Any = None) -> Calls:
    """A library without the names of scipy's `linalg` gives its factors to scipy's eigsh."""

    def many_solves() -> Solution:
        solve = factorise()
        for _ in range(REPEATS):
            x = solve(given.b)
        return Solution(given, x)

    def eigenvalues() -> np.ndarray:
        options = {"sigma": 0, "v0": given.b, "return_eigenvectors": False}
        if linalg:
            return linalg.eigsh(A, EIGENVALUES, **options)
        inverse = scipy.sparse.linalg.LinearOperator(given.A.shape, factorise(), dtype=float)
        return scipy.sparse.linalg.eigsh(given.A, EIGENVALUES, OPinv=inverse, **options)

    calls = {
        "spsolve": lambda: Solution(given, linalg.spsolve(A, given.b) if linalg else factorise()(given.b)),
        f"factorise, {REPEATS} solves": many_solves,
        "eigsh, shift-invert": eigenvalues,
    }
    return calls if given.direct and given.symmetric else {}


def with_linalg(given: Inputs, sparse: Any, precondition: bool, factorise: bool = True) -> Calls:
    linalg, A, columns = sparse.linalg, sparse.csr_array(given.A), sparse.csc_array(given.A)
    calls = iterative(given, lambda: krylov(given, linalg, A, linalg.amg(A) if precondition else None))
    return calls | direct(given, lambda: linalg.factorized(columns), linalg, columns) if factorise else calls


def with_pyamg(given: Inputs, method: str) -> Calls:
    build, A = getattr(import_module("pyamg"), method), scipy.sparse.csr_matrix(given.A)
    import_module("threadpoolctl").threadpool_limits(1, "blas")
    return iterative(given, lambda: krylov(given, scipy.sparse.linalg, A, build(A).aspreconditioner()))


def with_hypre(given: Inputs) -> Calls:
    if not given.iterative or "PETSC_PYTHON" not in os.environ:
        return {}
    folder, A = tempfile.TemporaryDirectory(), given.A
    file, script = Path(folder.name, "system.npz"), Path(__file__).with_name("hypre.py")
    np.savez(file, indptr=A.indptr, indices=A.indices, data=A.data, b=given.b, symmetric=given.symmetric)
    command = [*shlex.split(os.environ["PETSC_PYTHON"]), script, file]
    worker = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)

    def solve(keep: object = folder) -> np.ndarray:
        worker.stdin.write(b"\n")
        worker.stdin.flush()
        return np.frombuffer(worker.stdout.read(given.b.nbytes))

    return iterative(given, solve)


def with_pardiso(given: Inputs) -> Calls:
    mkl.runtime()
    os.environ["PYPARDISO_MKL_RT"] = mkl.path()
    import_module("threadpoolctl").ThreadpoolController().select(internal_api="openblas").limit(limits=1)
    solver, upper = import_module("pypardiso").PyPardisoSolver(mtype=2), scipy.sparse.triu(given.A, format="csr")
    for number, value in {1: 1, 2: 3, 25: 0}.items():  # threaded nested dissection, and no iterative refinement
        solver.set_iparm(number, value)

    def phase(number: int, b: np.ndarray) -> np.ndarray:
        solver.set_phase(number)
        return solver._call_pardiso(upper, b)  # its `solve` would compare the matrix with a copy each time

    def factorise() -> Solve:
        phase(-1, given.b)
        phase(12, given.b)
        return lambda b: phase(33, b)

    return direct(given, factorise)


def with_cholmod(given: Inputs) -> Calls:
    cholesky, A = import_module("sksparse.cholmod").cholesky, scipy.sparse.csc_matrix(given.A)
    import_module("threadpoolctl").threadpool_limits(1)  # on two cores its threads and BLAS's slow each other
    return direct(given, lambda: cholesky(A))


LIBRARIES = {
    "spx": lambda given: with_linalg(given, import_module("spx"), precondition=True),
    "scipy": lambda given: with_linalg(given, scipy.sparse, precondition=False),
    "spx-plain": lambda given: with_linalg(given, import_module("spx"), precondition=False, factorise=False),
    "pyamg-RS": lambda given: with_pyamg(given, "ruge_stuben_solver"),
    "pyamg-SA": lambda given: with_pyamg(given, "smoothed_aggregation_solver"),
    "hypre": with_hypre,
    "PARDISO": with_pardiso,
    "CHOLMOD": with_cholmod,
}
