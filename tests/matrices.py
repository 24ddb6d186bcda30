"""Model problems for the tests of direct solvers and preconditioners."""

import numpy as np
import scipy.sparse as sp


def grid_edges(*shape):
    """The ends of a grid's edges, and the axis of each."""
    nodes = np.arange(np.prod(shape)).reshape(shape)
    ends = [(np.delete(nodes, -1, axis).ravel(), np.delete(nodes, 0, axis).ravel()) for axis in range(len(shape))]
    axes = np.repeat(np.arange(len(shape)), [len(first) for first, _ in ends])
    return *np.hstack(ends), axes


def laplacian(first, second, weights, n):
    W = sp.coo_array((weights * np.ones(len(first)), (first, second)), shape=(n, n)).tocsr()
    W = W + W.T
    return (sp.diags_array(W.sum(axis=1)) - W).tocsr()


def poisson(*shape):
    A = laplacian(*grid_edges(*shape)[:2], 1.0, np.prod(shape))
    A.setdiag(2.0 * len(shape))
    return A


def definite(n, rng, dtype=float, per_row=3):
    """A random Hermitian matrix whose diagonal dominates."""
    B = sp.random_array((n, n), density=min(per_row / max(n, 1), 1), rng=rng, dtype=np.result_type(dtype, float))
    B = B + B.conj().T
    return (B + sp.diags_array(abs(B).sum(axis=1) + 0.1, shape=(n, n))).tocsr().astype(dtype)


def backward_error(A, x, b):
    """The least relative change to each row of A and b that makes x exact."""
    return (abs(b - A @ x) / (abs(A).sum(axis=1) * abs(x).max() + abs(b))).max()
