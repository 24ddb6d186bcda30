"""Linear systems from partial differential equations, named by kind and size, as in "poisson3d-80"."""

from collections.abc import Callable
from functools import reduce

import numpy as np
import scipy.sparse as sp
from scipy.spatial import Delaunay


def laplacian(first: np.ndarray, second: np.ndarray, weights: np.ndarray, n: int) -> sp.csr_array:
    W = sp.coo_array((weights, (first, second)), shape=(n, n)).tocsr()
    W = W + W.T
    return (sp.diags_array(W.sum(axis=1)) - W).tocsr()


def poisson(side: int, dimensions: int) -> sp.csr_array:
    line = sp.diags_array([-1.0, 2, -1], offsets=[-1, 0, 1], shape=(side, side), format="csr")
    return reduce(sp.kronsum, [line] * dimensions).tocsr()


def diffusion(conductivity: np.ndarray, by_axis: tuple[float, ...] = (1, 1, 1)) -> sp.csr_array:
    """Finite volumes on a grid of cells, whose surroundings are held at zero."""
    padded = np.pad(conductivity, 1, mode="edge")
    cells, k = np.arange(padded.size).reshape(padded.shape), padded.ravel()
    A = sp.csr_array((padded.size, padded.size))
    for axis in range(padded.ndim):
        first, second = np.delete(cells, -1, axis).ravel(), np.delete(cells, 0, axis).ravel()
        A = A + laplacian(first, second, by_axis[axis] * 2 / (1 / k[first] + 1 / k[second]), padded.size)
    inner = cells[(slice(1, -1),) * padded.ndim].ravel()
    return A[inner][:, inner]


def jumps(side: int, dimensions: int, block: int = 10) -> sp.csr_array:
    """Blocks of cells whose conductivities spread over six decades."""
    blocks = 10 ** np.random.default_rng(0).uniform(-3, 3, (side // block + 1,) * dimensions)
    return diffusion(blocks[np.ix_(*[np.arange(side) // block] * dimensions)])


def convection(side: int, dimensions: int = 2, peclet: float = 1.0, swirl: bool = False) -> sp.csr_array:
    """Diffusion with upwind differences of a wind that is steady or goes round. `peclet` is that of one cell."""
    A, shape = poisson(side, dimensions), (side,) * dimensions
    place = (np.indices(shape).reshape(dimensions, -1) + 1) / (side + 1)
    x, y = place[:2]
    wind = (
        [4 * x * (1 - x) * (2 * y - 1), 4 * y * (1 - y) * (1 - 2 * x), 0 * x]
        if swirl
        else [1 + 0 * x, 0.5 + 0 * x, 0.3 + 0 * x]
    )
    for axis in range(dimensions):
        before, after = sp.eye_array(side**axis), sp.eye_array(side ** (dimensions - 1 - axis))
        for direction in 1, -1:
            difference = sp.kron(sp.kron(before, sp.eye_array(side) - sp.eye_array(side, k=-direction)), after)
            A = A + sp.diags_array(peclet * np.maximum(direction * wind[axis], 0)) @ difference
    return A.tocsr()


def mesh(nodes: int, dimensions: int = 2) -> sp.csr_array:
    """The graph Laplacian of a triangulation of random points, in their random order, with a small shift."""
    triangulation = Delaunay(np.random.default_rng(0).random((nodes, dimensions)))
    starts, neighbours = triangulation.vertex_neighbor_vertices
    W = sp.csr_array((np.ones(len(neighbours)), neighbours, starts))
    return (sp.diags_array(W.sum(axis=1) + 1e-3) - W).tocsr()


KINDS: dict[str, Callable[[int], sp.csr_array]] = {
    "poisson2d": lambda side: poisson(side, 2),
    "poisson3d": lambda side: poisson(side, 3),
    "jumps2d": lambda side: jumps(side, 2),
    "jumps3d": lambda side: jumps(side, 3),
    "anisotropy2d": lambda side: diffusion(np.ones((side, side)), (1, 0.01)),
    "anisotropy3d": lambda side: diffusion(np.ones((side, side, side)), (1, 1, 0.01)),
    "convection2d": convection,
    "swirl2d": lambda side: convection(side, 2, 10, swirl=True),
    "mesh2d": mesh,
    "mesh3d": lambda nodes: mesh(nodes, 3),
}


def problem(name: str) -> sp.csr_array:
    """A canonical matrix with int32 indices, made or read from an .npz file."""
    kind, _, size = name.partition("-")
    A = sp.csr_array(sp.load_npz(name) if name.endswith(".npz") else KINDS[kind](int(size)))
    A.sum_duplicates()
    return sp.csr_array((A.data.astype(float), A.indices.astype(np.int32), A.indptr.astype(np.int32)), shape=A.shape)
