"""Every differentiable operation, beside the same computation on dense arrays.

A case is a function of two sparse 4 x 4 arrays and a dense one, and the dense function that it must equal.
"""

import numpy as np

import spx
from spx.autodiff import namespace

from support import from_entries

N = 4
FORMATS = ["csr", "csc", "coo", "bcoo"]
MATMUL, EYE = (([1], [0]), ([], [])), 9 * spx.eye_array(N, format="csr")


def pattern(format, seed):
    """With duplicates, and for BCOO a batch axis and padding."""
    rng = np.random.default_rng(seed)
    if format == "bcoo":
        return spx.bcoo_array((np.ones((N, 3)), rng.integers(0, N + 1, (N, 3, 1))), shape=(N, N))
    return from_entries(format, (N, N), rng.integers(0, N, (2, 10)), np.ones(10))


def inputs(format, dtype=float):
    """Two patterns, and the three arrays that a case is differentiated by."""
    rng, (P, Q) = np.random.default_rng(2), (pattern(format, seed) for seed in range(2))
    parts = [rng.uniform(0.5, 1.5, (2, *shape)) for shape in (P.data.shape, Q.data.shape, (N, N))]
    return P, Q, [(a + 1j * b if np.dtype(dtype).kind == "c" else a).astype(dtype) for a, b in parts]


def beside(A, constant):
    return constant.to_device(A.device)


def same(function):
    return function, function


SAMPLES = pattern("bcoo", 5).coalesce()
MASK = SAMPLES.toarray() != 0
CASES = {
    "A @ X": same(lambda A, B, X: A @ X),
    "X @ A": same(lambda A, B, X: X @ A),
    "A.T @ x": same(lambda A, B, X: A.T @ X[0]),
    "stacked X @ A": same(lambda A, B, X: X.reshape((2, 2, N)) @ A),
    "constant @ X": (lambda A, B, X: beside(A, EYE) @ X + X @ beside(A, EYE), lambda A, B, X: 18 * X),
    "A @ constant": same(lambda A, B, X: A @ [0.0, 1, 2, 3]),
    "A @ B": same(lambda A, B, X: A @ B),
    "A @ A.T": same(lambda A, B, X: (A @ A.T) @ X),
    "row @ row": same(lambda A, B, X: A[1] @ B[2]),
    "batches": same(lambda A, B, X: A.reshape((2, 2, N)) @ B.reshape((2, N, 2))),
    "A + B": same(lambda A, B, X: A + B),
    "A - constant": (lambda A, B, X: beside(A, EYE) - A, lambda A, B, X: 9 * np.eye(N) - A),
    "A - row": same(lambda A, B, X: A - B[1:2]),
    "X - A": same(lambda A, B, X: X - A),
    "A * B": same(lambda A, B, X: A * B),
    "A * X": same(lambda A, B, X: X[0] * A * X),
    "row * X": same(lambda A, B, X: A[1:2] * X),
    "A / X": same(lambda A, B, X: A / X[:, :1] / 2),
    "A * scalar": same(lambda A, B, X: -A * X[0, 0] * 3),
    "sum": same(lambda A, B, X: A.sum(axis=0) * B.mean(axis=1) + A.sum()),
    "reshape": same(lambda A, B, X: A.reshape((2, 8))),
    "conversions": (lambda A, B, X: A.tocoo().coalesce().tocsc().tocsr(), lambda A, B, X: A),
    "rows and columns": same(lambda A, B, X: A[[2, 0, 2]][:, [3, 1]]),
    "element": same(lambda A, B, X: A[1, 2] + B[2, 3]),
    "ufuncs": same(lambda A, B, X: np.sin(A) + abs(B) + A**2 + np.sqrt(B) + np.conjugate(A)),
    "vstack": (
        lambda A, B, X: spx.vstack([A.tocsr(), beside(A, EYE), B.tocsr()])[2:10],
        lambda A, B, X: np.vstack([A, 9 * np.eye(N), B])[2:10],
    ),
    "spsolve": (
        lambda A, B, X: spx.linalg.spsolve((A + beside(A, EYE)).tocsc(), X),
        lambda A, B, X: np.linalg.solve(A + 9 * np.eye(N), X),
    ),
    "fromdense": (lambda A, B, X: spx.bcoo_fromdense(X, n_batch=1), lambda A, B, X: X),
    "extract": (lambda A, B, X: spx.bcoo_extract(beside(A, pattern("bcoo", 5)), X), lambda A, B, X: X * MASK),
    "sampled": (
        lambda A, B, X: beside(A, SAMPLES).with_data(
            spx.bcoo_dot_general_sampled(X, X, beside(A, SAMPLES).indices, dimension_numbers=MATMUL)
        ),
        lambda A, B, X: X @ X * MASK,
    ),
    "dot_general": (
        lambda A, B, X: spx.bcoo_dot_general(A, B, dimension_numbers=(([0], [1]), ([1], [0]))) * X[0],
        lambda A, B, X: (A.T * B).sum(1) * X[0],
    ),
    "reduce_sum": (lambda A, B, X: spx.bcoo_reduce_sum(A, axes=[0]), lambda A, B, X: A.sum(0)),
    "sum_duplicates": (lambda A, B, X: spx.bcoo_sum_duplicates(A, nse=12), lambda A, B, X: A),
    "var": same(lambda A, B, X: A.var(axis=0) + B.std(ddof=1)),
    "sddmm": (lambda A, B, X: spx.sddmm(beside(A, SAMPLES).tocsr(), X, X), lambda A, B, X: X @ X * MASK),
    "gram": (lambda A, B, X: spx.gram(A, X[0]), lambda A, B, X: A.T * X[0] @ A),
    "normalize": (
        lambda A, B, X: spx.normalize((A + beside(A, EYE)).tocsr()),
        lambda A, B, X: (A + 9 * np.eye(N)) / np.linalg.norm(A + 9 * np.eye(N), axis=1, keepdims=True),
    ),
    "group_reduce": (
        lambda A, B, X: spx.group_reduce(A, [1, -1, 0, 1], "mean"),
        lambda A, B, X: np.stack([A[2], A[::3].mean(0)]),
    ),
    "einsum": (
        lambda A, B, X: (
            spx.einsum("ij,ik,jk->ji", A, X, X) + spx.einsum("ij,jk,l->li", A, B, X[0]) + spx.tensordot(X, A)
        ),
        lambda A, B, X: np.einsum("ij,ik,jk->ji", A, X, X) + np.einsum("ij,jk,l->li", A, B, X[0]) + np.tensordot(X, A),
    ),
    "bcoo moves": (
        lambda A, B, X: spx.bcoo_concatenate([spx.bcoo_rev(A, [1]), spx.bcoo_sort_indices(B)], dimension=1),
        lambda A, B, X: np.concatenate([A[:, ::-1], B], 1),
    ),
}


def on_values(name, P, Q):
    """A case as a function from three dense arrays to one, and its expected value."""
    sparse, dense = CASES[name]

    def function(a, b, X):
        result = sparse(P.with_data(a), Q.with_data(b), X)
        return result.toarray() if hasattr(result, "toarray") else result

    return function, lambda a, b, X: dense(P.with_data(a).toarray(), Q.with_data(b).toarray(), X)


def loss_of(function):
    def loss(*args):
        y = function(*args)
        return namespace(y).sin(y).real.sum()

    return loss
