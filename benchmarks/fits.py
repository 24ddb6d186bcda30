"""Whole scikit-learn fits and scipy solvers, unchanged but for the class of their operand."""

import argparse
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse
from scipy.sparse.linalg import cg, svds

from .families import matrix
from .measure import Calls

INPUTS = ["text-1.5M", "cells-2M"]
BASELINE, TOLERANCE = "scipy", 2e-2  # float32 solvers stop at slightly different points


class Inputs:
    """Rows of unit length, with the labels in NAME.labels.npy or else those of a random linear model."""

    def __init__(self, name: str, options: argparse.Namespace) -> None:
        A, self.kind = matrix(name), options.kind
        A = A.astype(options.dtype or np.promote_types(A.dtype, np.float32)).log1p()
        self.A = import_module("sklearn.preprocessing").normalize(A)
        file = Path(name).with_suffix(".labels.npy")
        scores = self.A @ np.random.default_rng(0).standard_normal((A.shape[1], 20))
        self.labels = np.load(file) if file.exists() else (scores - scores.mean(axis=0)).argmax(axis=1)

    def __str__(self) -> str:
        return f"{self.A.shape[0]:,} x {self.A.shape[1]:,}, {self.A.nnz:,} entries of {self.A.dtype}"


def fits(sp: Any, given: Inputs) -> Calls:
    from sklearn.decomposition import NMF, PCA, TruncatedSVD
    from sklearn.linear_model import LogisticRegression, Ridge

    cls, y = getattr(sp, given.kind), given.labels
    A, start = cls(given.A), np.ones(min(given.A.shape), given.A.dtype)
    # A shifted graph Laplacian on the same pattern.
    m, n = A.shape
    degrees = [scipy.sparse.diags_array(given.A.sum(axis=axis) + 0.01) for axis in (1, 0)]
    system = cls(scipy.sparse.block_array([[degrees[0], -given.A], [-given.A.T, degrees[1]]], dtype=float))
    right = np.random.default_rng(0).random(m + n)
    return {
        "LogisticRegression, binary": lambda: LogisticRegression(C=10).fit(A, y % 2).predict_proba(A[:99]),
        "LogisticRegression": lambda: LogisticRegression(max_iter=30).fit(A, y).predict_proba(A[:99]),
        "Ridge": lambda: Ridge().fit(A, y.astype(A.dtype)).predict(A[:99]),
        "TruncatedSVD": lambda: TruncatedSVD(50, random_state=0).fit(A).singular_values_,
        "NMF": lambda: NMF(20, max_iter=30, random_state=0).fit(A).reconstruction_err_,
        "PCA": lambda: PCA(20, random_state=0).fit(A).singular_values_,
        "svds": lambda: svds(A, 20, v0=start, return_singular_vectors=False),
        "cg": lambda: cg(system, right, maxiter=200)[0],
    }


LIBRARIES = {"spx": lambda given: fits(import_module("spx"), given), "scipy": lambda given: fits(scipy.sparse, given)}
