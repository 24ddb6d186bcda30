"""PETSc's Krylov methods, through its C interface, which unlike petsc4py works beside any NumPy."""

import ctypes
import ctypes.util
import os
from functools import cache

import numpy as np
from scipy.sparse import csr_array

Handle = ctypes.c_void_p
UNPRECONDITIONED = 2  # KSPNormType


@cache
def runtime() -> ctypes.CDLL:
    if (name := ctypes.util.find_library("petsc_real") or ctypes.util.find_library("petsc")) is None:
        raise ImportError("PETSc is not installed")
    os.environ.setdefault("OMPI_MCA_ess_singleton_isolated", "1")  # one process needs no MPI daemon
    library = ctypes.CDLL(name, ctypes.RTLD_GLOBAL)
    library.PetscInitializeNoArguments()
    library.PetscPopSignalHandler()
    return library


def call(name: str, *arguments: object) -> None:
    values = [
        Handle(x.ctypes.data) if isinstance(x, np.ndarray) else ctypes.c_double(x) if isinstance(x, float) else x
        for x in arguments
    ]
    if status := getattr(runtime(), name)(*values):
        raise RuntimeError(f"{name} returned {status}")


def create(name: str, *arguments: object) -> Handle:
    made = Handle()
    call(name, Handle.in_dll(runtime(), "PETSC_COMM_WORLD"), *arguments, ctypes.byref(made))
    return made


class Solver:
    """A method on a float64 CSR array with int32 indices. Its objects are made once, outside the timing."""

    def __init__(self, A: csr_array, method: str, preconditioner: str, rtol: float, maxiter: int) -> None:
        self.A, self.ksp, pc = A, create("KSPCreate"), Handle()
        matrix = create("MatCreateSeqAIJWithArrays", *A.shape, A.indptr, A.indices, A.data)
        call("KSPSetOperators", self.ksp, matrix, matrix)
        call("KSPSetType", self.ksp, method.encode())
        call("KSPGetPC", self.ksp, ctypes.byref(pc))
        call("PCSetType", pc, preconditioner.encode())
        call("KSPSetTolerances", self.ksp, rtol, 0.0, 1e30, maxiter)
        if method == "cg":
            call("KSPSetNormType", self.ksp, UNPRECONDITIONED)

    def __call__(self, b: np.ndarray) -> np.ndarray:
        x = np.zeros_like(b)
        vectors = [create("VecCreateSeqWithArray", 1, len(b), array) for array in (b, x)]
        call("KSPSolve", self.ksp, *vectors)
        for vector in vectors:
            call("VecDestroy", ctypes.byref(vector))
        return x
