"""Twenty-eight operations that cover scipy.sparse's API."""

import argparse
from functools import cache, cached_property, partial
from importlib import import_module
from typing import Any

import numpy as np
import scipy.sparse

from . import mkl
from .families import matrix
from .measure import Calls, best_time, size_of

INPUTS = ["stencil-6M", "mesh-2M", "graph-4M", "text-5M", "cells-8M"]
BASELINE, TOLERANCE = "scipy", 1e-4
WIDTH, PRODUCTS, CELLS = 32, 30_000_000, 8_000_000


class Inputs:
    """A matrix, and the operands made from it on first use."""

    def __init__(self, name: str, options: argparse.Namespace) -> None:
        A, self.kind, self.index_dtype = matrix(name), options.kind, options.index_dtype
        self.A = self.indexed(A.astype(options.dtype or A.dtype))
        self.m, self.n = A.shape
        self.dtype = self.A.dtype if self.A.dtype.kind in "fc" else np.dtype(float)

    def __str__(self) -> str:
        return f"{self.m:,} x {self.n:,}, {self.A.nnz:,} entries of {self.A.dtype}"

    def indexed(self, A: Any) -> Any:
        A.indices, A.indptr = A.indices.astype(self.index_dtype), A.indptr.astype(self.index_dtype)
        return A

    @cache  # noqa: B019 - the process ends with the inputs
    def dense(self, *shape: int, dtype: Any = None) -> np.ndarray:
        return np.random.default_rng(0).random(shape).astype(dtype or self.dtype)

    @cached_property
    def B(self) -> Any:
        """A's rows, half of them moved, so that the two patterns overlap in part."""
        rows = np.arange(self.m)
        rows[::2] = np.random.default_rng(1).permutation(rows[::2])
        return self.A[rows]

    @cached_property
    def few(self) -> scipy.sparse.csr_array:
        """One entry of B in a hundred."""
        B = self.B.tocoo()
        kept = np.random.default_rng(5).random(B.nnz) < 0.01
        return self.indexed(scipy.sparse.csr_array((B.data[kept], (B.row[kept], B.col[kept])), shape=B.shape))

    @cached_property
    def unsorted(self) -> scipy.sparse.csr_array:
        """A with each row's entries shuffled, as a product or a vectoriser leaves them."""
        A = self.A
        order = np.argsort(A.tocoo().row + np.random.default_rng(6).random(A.nnz))
        return scipy.sparse.csr_array((A.data[order], A.indices[order], A.indptr), shape=A.shape)

    @cached_property
    def single(self) -> Any:
        return self.A.real.astype(np.float32)

    @cached_property
    def right(self) -> Any:
        return self.A if self.m == self.n else self.A.T.tocsr()

    @cached_property
    def left(self) -> Any:
        products = np.append(0, np.diff(self.right.indptr)[self.A.indices].cumsum())[self.A.indptr]
        return self.A[: max(products.searchsorted(PRODUCTS), 1)]

    @cached_property
    def slab(self) -> Any:
        return self.A[: max(CELLS // self.n, 1)]

    @cached_property
    def slab_dense(self) -> np.ndarray:
        return self.slab.toarray()

    @cached_property
    def triplets(self) -> tuple[np.ndarray, tuple[np.ndarray, np.ndarray]]:
        """As many as A has entries, drawn from those at random, so that over a third are duplicates."""
        A, order = self.A.tocoo(), np.random.default_rng(2).integers(self.A.nnz, size=self.A.nnz)
        return A.data[order], (A.row[order], A.col[order])

    @cached_property
    def rows(self) -> np.ndarray:
        return np.random.default_rng(3).permutation(self.m)[: self.m // 2]

    @cached_property
    def columns(self) -> np.ndarray:
        return np.sort(np.random.default_rng(4).permutation(self.n)[: self.n // 4])

    @cached_property
    def median(self) -> float:
        return float(np.median(abs(self.A.data)))


def bytes_read(given: Inputs, call: str) -> int:
    """The least that a call must read: each of its operands' buffers once."""
    A, width = given.A, WIDTH * given.dtype.itemsize
    whole, cells = size_of(A), given.slab.shape[0] * given.n * given.dtype.itemsize
    special = {
        "A @ X": whole + given.n * width,
        "A.T @ Y": whole + given.m * width,
        "A @ X, float32": size_of(given.single) + given.n * WIDTH * 4,
        "A[:k] @ B": size_of(given.left) + size_of(given.right),
        "A + B": 2 * whole,
        "A.multiply(B)": 2 * whole,
        "unsorted + B": 2 * whole,
        "A[:k] + dense": size_of(given.slab) + cells,
        "A.sum(axis=1)": A.data.nbytes + A.indptr.nbytes,
        "from dense": cells,
        "toarray": size_of(given.slab),
        "A[rows]": whole // 2,
    }
    return special.get(call, whole)


def bandwidth() -> float:
    """Bytes moved each second by the faster of a copy and a sum of 400 MB, on all threads."""
    kernels, source, target = import_module("spx._kernels.cpu"), np.ones(50_000_000), np.ones(50_000_000)
    row = np.int32([0, len(source)]), None, np.zeros(len(source), np.int32), source, 1, 1
    copy, add_up = partial(kernels.copy_into, target, source), partial(kernels.sum_rows, row, source.dtype)
    return source.nbytes / min(min(best_time(copy) / 2, best_time(add_up)) for _ in range(3))


def scipy_like(sp: Any, given: Inputs) -> Calls:
    cls, (m, n), dense = getattr(sp, given.kind), given.A.shape, given.dense
    own = cache(lambda name: cls(getattr(given, name)))
    A, other = own("A"), "tocsr" if given.kind.startswith("csc") else "tocsc"
    coo = getattr(sp, "coo" + given.kind[3:])

    def sum_duplicates() -> Any:
        C = coo(given.triplets, shape=(m, n))
        C.sum_duplicates()
        return C

    calls = {
        "A @ x": lambda: A @ dense(n),
        "A.T @ y": lambda: A.T @ dense(m),
        "A @ X": lambda: A @ dense(n, WIDTH),
        "A.T @ Y": lambda: A.T @ dense(m, WIDTH),
        "A @ X, float32": lambda: own("single") @ dense(n, WIDTH, dtype="f"),
        "A[:k] @ B": lambda: own("left") @ own("right"),
        "A + B": lambda: A + own("B"),
        "A.multiply(B)": lambda: A.multiply(own("B")),
        "A + few": lambda: A + own("few"),
        "A.multiply(few)": lambda: A.multiply(own("few")),
        "unsorted + B": lambda: own("unsorted") + own("B"),
        "unsorted.multiply(few)": lambda: own("unsorted").multiply(own("few")),
        "A.multiply(column).tocsr()": lambda: A.multiply(dense(m, 1)).tocsr(),
        "A[:k] + dense": lambda: own("slab") + dense(*given.slab.shape),
        "A.sum(axis=0)": lambda: A.sum(axis=0),
        "A.sum(axis=1)": lambda: A.sum(axis=1),
        "A.mean(axis=0)": lambda: A.mean(axis=0),
        "A.max(axis=0)": lambda: A.max(axis=0),
        "A.argmax(axis=1)": lambda: A.argmax(axis=1),
        "A.tocsc()": getattr(A, other),
        "from triplets": lambda: cls(given.triplets, shape=(m, n)),
        "sum_duplicates": sum_duplicates,
        "from dense": lambda: cls(given.slab_dense),
        "toarray": lambda: own("slab").toarray(),
        "A[rows]": lambda: A[given.rows],
        "A[:, columns]": lambda: A[:, given.columns],
        "hstack": lambda: sp.hstack([A, A]),
        "A > c": lambda: given.median < A,
    }
    # scipy indexes COO by comparing every entry with every index, which would fill the memory.
    return {name: call for name, call in calls.items() if A.format != "coo" or name not in ("A[rows]", "A[:, columns]")}


def scipy_idioms(given: Inputs) -> Calls:
    """What an expert writes in place of the plain call."""
    A = given.A

    def scale_rows() -> scipy.sparse.csr_array:
        data = A.data * np.repeat(given.dense(given.m), np.diff(A.indptr))
        return scipy.sparse.csr_array((data, A.indices, A.indptr), shape=A.shape)

    return {
        "sum_duplicates": lambda: scipy.sparse.csr_array(given.triplets, shape=A.shape).tocoo(copy=False),
        "A.multiply(column).tocsr()": scale_rows,
    }


def with_fastscipy(given: Inputs) -> Calls:
    import_module("fastscipy").patch()
    return scipy_like(scipy.sparse, given)


def with_mkl(given: Inputs) -> Calls:
    mkl.runtime()
    (m, n), dense, own = given.A.shape, given.dense, cache(lambda name: mkl.Csr(getattr(given, name)))
    plan = cache(lambda name, width, transposed: mkl.Plan(getattr(given, name), width, transposed))
    return {
        "A @ x": lambda: plan("A", 1, False)(dense(n)),
        "A.T @ y": lambda: plan("A", 1, True)(dense(m)),
        "A @ X": lambda: plan("A", WIDTH, False)(dense(n, WIDTH)),
        "A.T @ Y": lambda: plan("A", WIDTH, True)(dense(m, WIDTH)),
        "A @ X, float32": lambda: plan("single", WIDTH, False)(dense(n, WIDTH, dtype="f")),
        "A[:k] @ B": lambda: own("left") @ own("right"),
    }


def with_graphblas(given: Inputs) -> Calls:
    gb = import_module("graphblas")
    gb.init("suitesparse", blocking=True)
    own = cache(lambda name: gb.io.from_scipy_sparse(getattr(given, name)))
    vector = cache(lambda length: gb.Vector.from_dense(given.dense(length)))
    scaling = cache(lambda: vector(m).diag())
    (m, n), A = given.A.shape, own("A")

    def from_triplets() -> object:
        data, coords = given.triplets
        return gb.Matrix.from_coo(*coords, data, nrows=m, ncols=n, dup_op=gb.binary.plus)

    # GraphBLAS sorts a matrix as it takes it in, so it has no unsorted operands.
    return {
        "A @ x": lambda: A.mxv(vector(n)).new(),
        "A.T @ y": lambda: A.T.mxv(vector(m)).new(),
        "A[:k] @ B": lambda: own("left").mxm(own("right")).new(),
        "A + B": lambda: A.ewise_add(own("B"), gb.binary.plus).new(),
        "A.multiply(B)": lambda: A.ewise_mult(own("B"), gb.binary.times).new(),
        "A + few": lambda: A.ewise_add(own("few"), gb.binary.plus).new(),
        "A.multiply(few)": lambda: A.ewise_mult(own("few"), gb.binary.times).new(),
        "A.multiply(column).tocsr()": lambda: scaling().mxm(A).new(),
        "A.sum(axis=0)": lambda: A.reduce_columnwise(gb.monoid.plus).new(),
        "A.sum(axis=1)": lambda: A.reduce_rowwise(gb.monoid.plus).new(),
        "A.mean(axis=0)": lambda: (A.reduce_columnwise(gb.monoid.plus) / m).new(),
        "A.max(axis=0)": lambda: A.reduce_columnwise(gb.monoid.max).apply(gb.binary.max, right=0).new(),
        "A.tocsc()": lambda: Transposed(A.T.new()),
        "from triplets": from_triplets,
        "sum_duplicates": from_triplets,
        "A[rows]": lambda: A[given.rows, :].new(),
        "A[:, columns]": lambda: A[:, given.columns].new(),
        "hstack": lambda: gb.ss.concat([[A, A]]),
        "A > c": lambda: A.select(">", given.median).new().apply(gb.unary.one).new(bool),
    }


class Transposed:
    """GraphBLAS's rows of A.T, standing for the columns of A."""

    def __init__(self, rows: Any) -> None:
        self.rows = rows

    def to_scipy(self) -> Any:
        return import_module("graphblas").io.to_scipy_sparse(self.rows).T


def with_torch(given: Inputs, device: str = "cpu") -> Calls:
    torch, (m, n) = import_module("torch"), given.A.shape

    def tensor(array: np.ndarray) -> Any:
        return torch.from_numpy(array).to(device)

    @cache
    def own(name: str) -> Any:
        A = getattr(given, name)
        if isinstance(A, np.ndarray):
            return tensor(A)
        return torch.sparse_csr_tensor(*map(tensor, (A.indptr, A.indices, A.data)), A.shape)

    dense = cache(lambda *shape, **options: tensor(given.dense(*shape, **options)))
    triplets = cache(lambda: (tensor(np.array(given.triplets[1], np.int64)), tensor(given.triplets[0])))
    return {
        "A @ x": lambda: own("A") @ dense(n),
        "A @ X": lambda: own("A") @ dense(n, WIDTH),
        "A @ X, float32": lambda: own("single") @ dense(n, WIDTH, dtype="f"),
        "A[:k] @ B": lambda: own("left") @ own("right"),
        "A + B": lambda: own("A") + own("B"),
        "A + few": lambda: own("A") + own("few"),
        "A[:k] + dense": lambda: dense(*given.slab.shape) + own("slab"),
        "sum_duplicates": lambda: torch.sparse_coo_tensor(*triplets(), (m, n)).coalesce(),
        "from dense": lambda: own("slab_dense").to_sparse_csr(),
        "toarray": lambda: own("slab").to_dense(),
    }


LIBRARIES = {
    "spx": lambda given: scipy_like(import_module("spx"), given),
    "scipy": lambda given: scipy_like(scipy.sparse, given),
    "idioms": scipy_idioms,
    "fastscipy": with_fastscipy,
    "MKL": with_mkl,
    "GraphBLAS": with_graphblas,
    "torch": with_torch,
}
