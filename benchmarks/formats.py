"""BSR and DIA beside scipy's, on the matrices that they are used for: elasticity's blocks, and stencils.

An input is named for its kind and its rows, as in ``bsr3x3-300k`` or ``dia-100``.
"""

import argparse
import itertools
import re
from functools import partial
from importlib import import_module
from typing import Any

import numpy as np
import scipy.sparse

from .measure import Calls

INPUTS = ["bsr2x2-100", "bsr1x1-300k", "bsr2x2-200k", "bsr3x3-150k", "bsr3x6-100k", "bsr6x6-100k", "dia-100", "dia-1M"]
BASELINE, TOLERANCE, PEAK = "scipy", 1e-4, None
WIDTH = 8  # of a dense operand


def stencil(nodes: int, neighbours: list[tuple[int, int]], rng: np.random.Generator) -> Any:
    """Random couplings between each node of a square grid and its neighbours, as DIA."""
    offsets = [int(nodes**0.5) * down + right for down, right in neighbours]
    return scipy.sparse.dia_array((rng.random((len(offsets), nodes)) + 1, offsets), shape=(nodes, nodes))


class Inputs:
    """A, a matrix B whose pattern is partly A's, and a right factor P."""

    def __init__(self, name: str, options: argparse.Namespace) -> None:
        if not (parts := re.fullmatch(r"(?:dia|bsr(\d+)x(\d+))-(\d+)([kM]?)", name)):
            raise SystemExit(f"the formats suite takes inputs such as {' and '.join(INPUTS[-2:])}, not {name}")
        rng, dtype = np.random.default_rng(0), options.dtype or float
        rows = int(parts[3]) * {"": 1, "k": 10**3, "M": 10**6}[parts[4]]
        cross, square = [(-1, 0), (0, -1), (0, 0), (0, 1), (1, 0)], list(itertools.product((-1, 0, 1), repeat=2))
        if parts[1] is None:
            self.A, self.B, self.P = (stencil(rows, near, rng).astype(dtype) for near in (cross, square[3:], cross))
            return
        height, width = int(parts[1]), int(parts[2])

        def in_blocks(neighbours: list[tuple[int, int]], height: int, nodes: int = rows // height) -> Any:
            pattern = stencil(nodes, neighbours, rng).tocsr()
            data = (rng.random((pattern.nnz, height, width)) + 1).astype(dtype)
            return scipy.sparse.bsr_array((data, pattern.indices, pattern.indptr), (nodes * height, nodes * width))

        self.A, self.B, self.P = in_blocks(square, height), in_blocks(cross, height), in_blocks(cross, width)

    def __str__(self) -> str:
        return f"{self.A.shape[0]:,} x {self.A.shape[1]:,}, {self.A.nnz:,} entries of {self.A.dtype}"


def calls_of(sp: Any, given: Inputs) -> Calls:
    A, B, P = (getattr(sp, f"{given.A.format}_array")(X) for X in (given.A, given.B, given.P))
    (m, n), rng, C = A.shape, np.random.default_rng(1), A.tocsr()
    x, y, X = (rng.random(shape).astype(A.dtype) for shape in (n, m, (n, WIDTH)))
    calls: Calls = {
        "A @ x": lambda: A @ x,
        "A @ X": lambda: A @ X,
        "y @ A": lambda: y @ A,
        "A.T": lambda: A.T,
        "A @ P": lambda: A @ P,
        "A + B": lambda: A + B,
        "A + A": lambda: A + A,
        "A - B": lambda: A - B,
        "multiply": lambda: A.multiply(B),
        "scale rows": lambda: A.multiply(y[:, None]),
        "A * c": lambda: A * 2.5,
        "A / c": lambda: A / 2.5,
        "abs": lambda: abs(A),
        "copy": A.copy,
        "sum": A.sum,
        "sum rows": lambda: A.sum(axis=1),
        "sum columns": lambda: A.sum(axis=0),
        "tocsr": A.tocsr,
        "tocoo": A.tocoo,
    }
    if A.format == "bsr":
        return calls | {"from CSR": lambda: C.tobsr(A.blocksize), "diagonal": A.diagonal}
    return calls | {
        "from CSR": C.todia,
        "diags @ CSR": lambda: sp.diags_array(y) @ C,
        "CSR @ diags": lambda: C @ sp.diags_array(x),
        "diags to CSR": lambda: sp.diags_array([x[1:], x, x[1:]], offsets=[-1, 0, 1]).tocsr(),
        "eye + CSR": lambda: sp.eye_array(n) + C,
    }


LIBRARIES = {"spx": lambda given: calls_of(import_module("spx"), given), "scipy": partial(calls_of, scipy.sparse)}
