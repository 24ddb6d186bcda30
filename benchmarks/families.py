"""Seeded matrices of any size, each like one kind of real data."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import scipy.io
import scipy.sparse as sp
import scipy.spatial

Generator = np.random.Generator
SIZES = {"k": 10**3, "M": 10**6}


def _assemble(rng: Generator, rows: np.ndarray, cols: np.ndarray, shape: tuple[int, int]) -> sp.csr_array:
    A = sp.csr_array((np.ones(len(rows)), (rows.astype(np.int32), cols.astype(np.int32))), shape=shape)
    A.data = rng.random(A.nnz) + 0.01
    return A


def _skewed(rng: Generator, length: int, count: int, exponent: float) -> np.ndarray:
    """Indices whose frequencies follow a power law, in shuffled places."""
    weights = np.cumsum(np.arange(3, length + 3) ** -exponent)
    return rng.permutation(length)[weights.searchsorted(rng.random(count) * weights[-1])]


def _uneven_rows(rng: Generator, m: int, count: int, sigma: float) -> np.ndarray:
    lengths = rng.lognormal(0, sigma, m)
    return np.repeat(np.arange(m), rng.multinomial(count, lengths / lengths.sum()))


def stencil(rng: Generator, entries: int) -> sp.csr_array:
    """27 points on a cubic grid."""
    side = max(round((entries / 26) ** (1 / 3)), 3)
    line = sp.diags_array([1.0, 1.0, 1.0], offsets=[-1, 0, 1], shape=(side, side))
    grid = sp.kron(sp.kron(line, line, "csr"), line, "coo")
    return _assemble(rng, *grid.coords, grid.shape)


def mesh(rng: Generator, entries: int) -> sp.csr_array:
    """The nodes of an unstructured triangulation and their neighbours, numbered strip by strip."""
    points = rng.random((max(entries // 7, 10), 2))
    strips = np.floor(points[:, 0] * len(points) ** 0.5 / 8)
    triangles = scipy.spatial.Delaunay(points[np.lexsort((points[:, 1], strips))]).simplices
    return _assemble(rng, triangles.repeat(3), np.tile(triangles, 3).ravel(), (len(points),) * 2)


def graph(rng: Generator, entries: int) -> sp.csr_array:
    """Ten edges a vertex, with power-law degrees."""
    n = max(entries // 10, 30)
    return _assemble(rng, _skewed(rng, n, entries, 0.7), _skewed(rng, n, entries, 0.7), (n, n))


def text(rng: Generator, entries: int) -> sp.csr_array:
    """Documents of about 80 distinct words, from a Zipfian vocabulary."""
    m, n, tokens = max(entries // 80, 10), max(entries // 50, 200), int(entries * 1.25)
    return _assemble(rng, _uneven_rows(rng, m, tokens, 0.7), _skewed(rng, n, tokens, 1.0), (m, n))


def cells(rng: Generator, entries: int) -> sp.csr_array:
    """Single-cell counts: 5% dense, with long rows."""
    m, reads = max(int((entries * 8) ** 0.5), 10), int(entries * 1.15)
    return _assemble(rng, _uneven_rows(rng, m, reads, 0.4), _skewed(rng, m * 5 // 2, reads, 0.6), (m, m * 5 // 2))


def blocks(rng: Generator, entries: int) -> sp.csr_array:
    """Dense 6 x 6 blocks, eight to a row."""
    n = max(entries // 288, 4)
    grid = sp.kron(_assemble(rng, np.arange(8 * n) // 8, rng.integers(0, n, 8 * n), (n, n)), np.ones((6, 6)), "coo")
    return _assemble(rng, *grid.coords, grid.shape)


def banded(rng: Generator, entries: int) -> sp.csr_array:
    """Five diagonals."""
    n = max(entries // 5, 5)
    return _assemble(rng, np.arange(5 * n) // 5, (np.arange(n)[:, None] + np.arange(-2, 3)).ravel() % n, (n, n))


def hub(rng: Generator, entries: int) -> sp.csr_array:
    """Half of the entries in one row."""
    m, n = max(entries // 40, 10), entries
    rows = np.where(np.arange(entries) % 2, rng.integers(0, m, entries), m // 3)
    return _assemble(rng, rows, rng.permutation(n), (m, n))


def hollow(rng: Generator, entries: int) -> sp.csr_array:
    """Nineteen rows in twenty are empty."""
    m, n = max(entries // 2, 40), max(entries // 50, 50)
    return _assemble(rng, rng.choice(rng.integers(0, m, m // 20), entries), rng.integers(0, n, entries), (m, n))


def wide(rng: Generator, entries: int) -> sp.csr_array:
    """128 rows at 0.1% density."""
    n = entries * 1000 // 128
    return _assemble(rng, np.arange(entries) * 128 // entries, rng.integers(0, n, entries), (128, n))


def tall(rng: Generator, entries: int) -> sp.csr_array:
    """Sixty columns, about four to a row."""
    m = max(entries // 4, 60)
    return _assemble(rng, rng.integers(0, m, entries), rng.integers(0, 60, entries), (m, 60))


def square(rng: Generator, entries: int) -> sp.csr_array:
    """Five entries a row, placed uniformly: 500 entries make 100 x 100."""
    n = entries // 5
    return _assemble(rng, *rng.integers(0, n, (2, entries)), (n, n))


FAMILIES: dict[str, Callable[[Generator, int], sp.csr_array]] = {
    family.__name__: family
    for family in (stencil, mesh, graph, text, cells, blocks, banded, hub, hollow, wide, tall, square)
}


def matrix(name: str) -> Any:
    """A canonical CSR array, from a name such as ``text-5M`` or from an .npz or .mtx file."""
    if Path(name).is_file():
        A = sp.csr_array(sp.load_npz(name) if name.endswith(".npz") else scipy.io.mmread(name, spmatrix=False))
        A.sum_duplicates()
        return A
    family, _, size = name.partition("-")
    if family not in FAMILIES or not size:
        raise SystemExit(f"{name} is neither a file nor a name such as text-5M; the families are {', '.join(FAMILIES)}")
    entries = int(float(size.rstrip("kM")) * SIZES.get(size[-1], 1))
    return FAMILIES[family](np.random.default_rng(entries), entries)
