"""Iterative, eigen and triangular solvers, set-up included. Each answer is checked by its residual."""

import argparse
import ctypes
import math
from collections.abc import Callable
from functools import partial
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp
import scipy.sparse.linalg
from scipy.sparse.linalg import LinearOperator
from scipy.spatial import KDTree
from threadpoolctl import ThreadpoolController

from . import families, mkl, petsc, problems
from .measure import Calls, resident_peak

BASELINE, TOLERANCE, PEAK = "scipy", 1e-3, resident_peak
RTOL, STEPS = 1e-8, 150  # of the linear systems; and of minres, which scipy stops by another rule

# An input that is not listed gets every call that suits it.
CELLS = {
    "poisson3d-80": ["cg", "minres", "triangular"],
    "mesh2d-260000": ["cg"],
    "poisson2d-40": ["cg", "gmres", "eigsh, largest 15"],
    "jumps3d-30": ["cg, Jacobi, callback", "cg, operator"],
    "convection3d-50": ["gmres", "bicgstab"],
    "poisson2d-500": ["expm_multiply"],
    "poisson2d-200": ["eigsh, shift", "lobpcg"],
    "neighbours-30000": ["eigsh, largest 15", "eigsh, UMAP"],
    "text-1.5M": ["lsqr", "lsmr", "norm"],
    "cells-2M": ["svds, 50", "svds, centred operator"],
}
INPUTS = list(CELLS)


def neighbours(n: int) -> sp.csr_array:
    """Weights from each point of a curved, noisy sheet to its 15 nearest, normalised as UMAP does."""
    rng = np.random.default_rng(0)
    points = np.sin(3 * rng.random((n, 3)) @ rng.standard_normal((3, 8))) + 0.02 * rng.standard_normal((n, 8))
    distances, places = KDTree(points).query(points, range(2, 17))
    W = sp.csr_array((np.exp(-distances / distances[:, :1]).ravel(), places.ravel(), 15 * np.arange(n + 1)))
    W = W + W.T
    scaling = sp.diags_array(W.sum(axis=1) ** -0.5)
    W = scaling @ W @ scaling
    return ((W + W.T) / 2).tocsr()


def matrix(name: str) -> sp.csr_array:
    kind, _, size = name.partition("-")
    if kind in problems.KINDS:
        return problems.problem(name)
    if kind == "convection3d":
        return problems.convection(int(size), 3)
    return neighbours(int(size)) if kind == "neighbours" else families.matrix(name)


class Inputs:
    def __init__(self, name: str, options: argparse.Namespace) -> None:
        A = matrix(name).astype(float)
        A.sum_duplicates()
        self.A = sp.csr_array((A.data, A.indices.astype(np.int32), A.indptr.astype(np.int32)), shape=A.shape)
        self.kind, self.b = options.kind, np.random.default_rng(0).standard_normal(A.shape[0])
        general = ["gmres", "bicgstab", "expm_multiply", "triangular"]
        symmetric = ["cg", "minres", "cg, Jacobi, callback", "eigsh, largest 15", "eigsh, shift", "lobpcg"]
        oblong = ["lsqr", "lsmr", "norm", "svds, 50", "svds, centred operator"]
        suited = oblong if A.shape[0] != A.shape[1] else general if (A != A.T).nnz else general + symmetric
        self.calls = CELLS.get(Path(name).stem if name.endswith(".npz") else name, suited)

    def __str__(self) -> str:
        return f"{self.A.shape[0]:,} x {self.A.shape[1]:,}, {self.A.nnz:,} entries"


class Answer(NamedTuple):
    """A result, and how to judge it outside the timing: by a number that peers must share, or NaN if it is wrong."""

    result: object
    judge: Callable[..., float]


def fingerprint(answer: Answer) -> float:
    return answer.judge(answer.result)


def solves(A: sp.csr_array, b: np.ndarray, x: np.ndarray) -> float:
    return 1 if np.linalg.norm(A @ x - b) <= 2 * RTOL * np.linalg.norm(b) else math.nan


def fits(A: sp.csr_array, b: np.ndarray, x: np.ndarray) -> float:
    r = b - A @ x
    return (
        np.linalg.norm(r)
        if np.linalg.norm(A.T @ r - x) <= 1e-4 * np.linalg.norm(A.data) * np.linalg.norm(r)
        else math.nan
    )


def are_eigenpairs(A: sp.csr_array, tolerance: float, pairs: tuple[np.ndarray, np.ndarray]) -> float:
    values, vectors = pairs
    return values.sum() if abs(A @ vectors - vectors * values).max() <= tolerance * abs(A.data).max() else math.nan


def are_triplets(A: LinearOperator, triplets: tuple[np.ndarray, ...]) -> float:
    u, s, vh = triplets
    return s.sum() if max(abs(A @ vh.T - u * s).max(), abs(A.T @ u - vh.T * s).max()) <= 1e-8 * s.max() else math.nan


def centred(A: sp.csr_array) -> LinearOperator:
    """A less its columns' means, written in Python as scikit-learn's PCA does."""
    mean, AT = np.asarray(A.mean(axis=0)).reshape(1, -1), A.T

    def product(x: np.ndarray) -> np.ndarray:
        return A @ x - mean @ x

    def transposed(y: np.ndarray) -> np.ndarray:
        return AT @ y - mean.T @ y.sum(axis=0, keepdims=True)

    return LinearOperator(A.shape, product, transposed, product, float, transposed)


def umap_laplacian(A: sp.csr_array) -> sp.csr_array:
    return sp.eye_array(A.shape[0], format="csr") - A


def judged(given: Inputs, calls: Calls) -> Calls:
    A, b = given.A, given.b
    judges: dict[str, Callable[..., float]] = {
        "minres": lambda x: np.linalg.norm(A @ x - b) / np.linalg.norm(b) + 0.1,
        "triangular": lambda x: solves(sp.tril(A), b, x),
        "lsqr": partial(fits, A, b),
        "lsmr": partial(fits, A, b),
        "eigsh, largest 15": partial(are_eigenpairs, A, 1e-10),
        "eigsh, shift": partial(are_eigenpairs, A, 1e-10),
        "eigsh, UMAP": lambda pairs: 1 + are_eigenpairs(umap_laplacian(A), 1e-4, pairs),
        "lobpcg": partial(are_eigenpairs, A, 0.1),
        "svds, 50": partial(are_triplets, A),
        "svds, centred operator": lambda triplets: are_triplets(centred(A), triplets),
        "norm": float,
        "expm_multiply": lambda x: abs(x @ b),
    }

    def answer(name: str) -> Answer:
        return Answer(calls[name](), judges.get(name, partial(solves, A, b)))

    return {name: partial(answer, name) for name in given.calls if name in calls}


def scipys_calls(
    la: ModuleType, given: Inputs, convert: Callable[..., sp.csr_array], prepare: Callable[..., object]
) -> Calls:
    """`convert` makes a library's array, outside the timing. `prepare` makes an operator of it, inside."""
    A, b, (m, n) = convert(given.A), given.b, given.A.shape
    start = np.random.default_rng(1).uniform(-1, 1, min(m, n))
    calls = {
        "lsqr": lambda: la.lsqr(prepare(A), b, 1.0)[0],
        "lsmr": lambda: la.lsmr(prepare(A), b, 1.0)[0],
        "norm": lambda: la.norm(A, 2),
        "svds, 50": lambda: la.svds(prepare(A), 50, v0=start),
        "svds, centred operator": lambda: la.svds(centred(A), 20, v0=start),
    }
    if m != n:
        return calls
    L, negated, laplacian = convert(sp.tril(given.A, format="csr")), convert(-given.A), convert(umap_laplacian(given.A))
    jacobi = convert(sp.diags_array(1 / np.where(given.A.diagonal(), given.A.diagonal(), 1), format="csr"))
    X = np.random.default_rng(1).standard_normal((n, 10))
    return calls | {
        "cg": lambda: la.cg(prepare(A), b, rtol=RTOL)[0],
        "cg, Jacobi, callback": lambda: la.cg(prepare(A), b, rtol=RTOL, M=jacobi, callback=np.linalg.norm)[0],
        "cg, operator": lambda: la.cg(LinearOperator(A.shape, lambda x: A @ x, dtype=float), b, rtol=RTOL, M=jacobi)[0],
        "minres": lambda: la.minres(prepare(A), b, rtol=1e-30, maxiter=STEPS)[0],
        "bicgstab": lambda: la.bicgstab(prepare(A), b, rtol=RTOL)[0],
        "gmres": lambda: la.gmres(prepare(A), b, rtol=RTOL, restart=30)[0],
        "eigsh, largest 15": lambda: la.eigsh(prepare(A), 15, which="LA", v0=start),
        "eigsh, UMAP": lambda: la.eigsh(prepare(laplacian), 3, None, None, "SM", np.ones(n), int(n**0.5), 5 * n, 1e-4),
        "eigsh, shift": lambda: la.eigsh(A, 10, sigma=0, v0=start),
        "lobpcg": lambda: la.lobpcg(A, X.copy(), maxiter=40, tol=1e-10),
        "expm_multiply": lambda: la.expm_multiply(negated, b),
        "triangular": lambda: la.spsolve_triangular(L, b),
    }


def with_library(name: str, given: Inputs) -> Calls:
    library, la = import_module(name), import_module(f"{name}.linalg")
    return judged(given, scipys_calls(la, given, getattr(library, given.kind), lambda A: A))


def on_mkl(A: sp.csr_array) -> LinearOperator:
    transposed = mkl.Plan(A, 1, True) if A.shape[0] != A.shape[1] else None
    plain = mkl.Plan(A, 1, False)
    return LinearOperator(A.shape, lambda x: plain(x.ravel()), lambda y: transposed(y.ravel()), dtype=float)


def sweep_on_mkl(L: sp.csr_array, b: np.ndarray) -> np.ndarray:
    """With no analysis, which one solve would not repay."""
    handle, x, lower = ctypes.c_void_p(), np.empty_like(b), mkl.Description(23, 40, 50)  # triangular, lower, not unit
    mkl.call("d_create_csr", ctypes.byref(handle), 0, *L.shape, L.indptr, L.indptr[1:], L.indices, L.data)
    mkl.call("d_trsv", mkl.PLAIN, ctypes.c_double(1), handle, lower, b, x)
    mkl.call("destroy", handle)
    return x


def with_mkl(given: Inputs) -> Calls:
    """scipy's loops on MKL's optimised products. OpenBLAS gets one thread, as its idle workers would slow MKL's."""
    mkl.runtime()
    ThreadpoolController().select(internal_api="openblas").limit(limits=1)
    calls = scipys_calls(scipy.sparse.linalg, given, sp.csr_array, on_mkl)
    for name in "norm", "svds, centred operator", "cg, operator", "eigsh, shift", "lobpcg", "expm_multiply":
        calls.pop(name, None)
    return judged(given, calls | {"triangular": partial(sweep_on_mkl, sp.tril(given.A, format="csr"), given.b)})


def with_petsc(given: Inputs) -> Calls:
    settings = {
        "cg": ("cg", "none", RTOL, 10**6),
        "cg, Jacobi, callback": ("cg", "jacobi", RTOL, 10**6),
        "minres": ("minres", "none", 1e-30, STEPS),
        "bicgstab": ("bcgs", "none", RTOL, 10**6),
        "gmres": ("gmres", "none", RTOL, 10**6),
    }
    solvers = {name: petsc.Solver(given.A, *settings[name]) for name in given.calls if name in settings}
    return judged(given, {name: partial(solver, given.b) for name, solver in solvers.items()})


def with_primme(given: Inputs) -> Calls:
    """Its tolerance is relative to the matrix's norm, which for UMAP's small eigenvalues asks far less than scipy's."""
    primme, A = import_module("primme"), given.A
    laplacian = umap_laplacian(A) if "eigsh, UMAP" in given.calls else None
    calls = {
        "eigsh, largest 15": lambda: primme.eigsh(A, 15, which="LA"),
        "eigsh, UMAP": lambda: primme.eigsh(laplacian, 3, which="SA", tol=1e-4, v0=np.ones((A.shape[0], 1))),
        "svds, 50": lambda: primme.svds(A, 50),
        "norm": lambda: primme.svds(A, 1)[1][0],
    }
    return judged(given, calls)


LIBRARIES = {
    "spx": partial(with_library, "spx"),
    "scipy": partial(with_library, "scipy.sparse"),
    "MKL": with_mkl,
    "PETSc": with_petsc,
    "PRIMME": with_primme,
}
