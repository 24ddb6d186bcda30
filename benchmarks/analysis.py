"""The operations that scipy.sparse lacks, beside what users run for them today."""

import os
from functools import cache
from importlib import import_module
from typing import Any

import numpy as np
import scipy.sparse

from . import operations
from .measure import Calls

INPUTS = ["text-5M", "cells-8M", "graph-4M"]
BASELINE, TOLERANCE = "today", 1e-4
GROUPS, BEST, GRAM_COLUMNS, GRAM_ROWS, GRAM_ENTRIES = 20, 10, 2000, 20_000, 300_000


class Inputs(operations.Inputs):
    def labels(self) -> np.ndarray:
        return np.random.default_rng(5).integers(0, GROUPS, self.m)

    def narrow(self) -> Any:
        """The commonest columns, as one keeps for a dense Gram matrix."""
        A = self.A[:, np.sort(np.bincount(self.A.indices, minlength=self.n).argsort()[-GRAM_COLUMNS:])]
        return A[: min(max(A.indptr.searchsorted(GRAM_ENTRIES), 1), GRAM_ROWS)]


def with_spx(given: Inputs) -> Calls:
    spx, labels, (m, n) = import_module("spx"), given.labels(), given.A.shape
    A, left, right, narrow, scaled = map(
        spx.csr_array, (given.A, given.left, given.right, given.narrow(), given.A.copy())
    )
    U, V, signs = given.dense(m, 32), given.dense(n, 32), -np.ones(m, A.dtype)
    return {
        "var(axis=0)": lambda: A.var(axis=0),
        "var(axis=1)": lambda: A.var(axis=1),
        "normalize": lambda: spx.normalize(A),
        "scale_rows": lambda: scaled.scale_rows(signs) or scaled,
        "group_reduce, mean": lambda: spx.group_reduce(A, labels, "mean"),
        "group_reduce, var": lambda: spx.group_reduce(A, labels, "var"),
        "gram": lambda: spx.gram(narrow),
        "sparse @ sparse, dense": lambda: spx.matmul(narrow, narrow[:GRAM_COLUMNS].T, out=dense_out(narrow)),
        "matmul_topk": lambda: spx.matmul_topk(left, right, BEST),
        "sddmm": lambda: spx.sddmm(A, U, V.T),
    }


def dense_out(narrow: Any) -> np.ndarray:
    return np.empty((narrow.shape[0], min(narrow.shape[0], GRAM_COLUMNS)), narrow.dtype)


def as_today(given: Inputs) -> Calls:
    from sklearn.preprocessing import normalize
    from sklearn.utils.extmath import safe_sparse_dot
    from sklearn.utils.sparsefuncs import inplace_row_scale, mean_variance_axis

    A, narrow, scaled, labels, (m, n) = given.A, given.narrow(), given.A.copy(), given.labels(), given.A.shape
    signs = -np.ones(m, A.dtype)

    def group_means(B: Any) -> np.ndarray:
        weights = 1 / np.bincount(labels)[labels]
        return (
            scipy.sparse.csr_array((weights, (labels.astype(np.int32), np.arange(m, dtype=np.int32)))) @ B
        ).toarray()

    matrices = cache(lambda: [scipy.sparse.csr_matrix(x) for x in (given.left, given.right)])

    def topn() -> Any:
        return import_module("sparse_dot_topn").sp_matmul_topn(*matrices(), BEST, n_threads=os.cpu_count())

    @cache
    def tensors() -> tuple[Any, ...]:
        torch = import_module("torch")
        pattern = torch.sparse_csr_tensor(*map(torch.from_numpy, (A.indptr, A.indices, A.data)), A.shape)
        return pattern, torch.from_numpy(given.dense(m, 32)), torch.from_numpy(given.dense(n, 32)).T

    return {
        "var(axis=0)": lambda: mean_variance_axis(A, 0)[1],
        "var(axis=1)": lambda: mean_variance_axis(A, 1)[1],
        "normalize": lambda: normalize(A),
        "scale_rows": lambda: inplace_row_scale(scaled, signs) or scaled,
        "group_reduce, mean": lambda: group_means(A),
        "group_reduce, var": lambda: group_means(A.power(2)) - group_means(A) ** 2,
        "gram": lambda: safe_sparse_dot(narrow.T, narrow, dense_output=True),
        "sparse @ sparse, dense": lambda: safe_sparse_dot(narrow, narrow[:GRAM_COLUMNS].T, dense_output=True),
        "matmul_topk": topn,
        "sddmm": lambda: import_module("torch").sparse.sampled_addmm(*tensors(), beta=0),
    }


LIBRARIES = {"spx": with_spx, "today": as_today}
