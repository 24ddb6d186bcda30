"""Programs that check alike against scipy-stubs and against spx. Each ignored line is a mistake that both catch."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

import spx as sp
from spx.csgraph import connected_components, dijkstra, minimum_spanning_tree
from spx.linalg import LinearOperator, cg, eigsh, splu, spsolve, svds

Floats = NDArray[np.float64]


def laplacian(n: int) -> sp.csr_array[np.float64]:
    line = sp.diags_array(np.array([[-1.0] * n, [2.0] * n, [-1.0] * n]), offsets=[-1, 0, 1], shape=(n, n)).tocsr()
    unit = sp.eye_array(n, format="csr")
    return sp.kron(line, unit, format="csr") + sp.kron(unit, line, format="csr")


def heat(n: int) -> float:
    A, b = laplacian(n), np.ones(n * n)
    factors = splu(A.tocsc())
    M = LinearOperator(A.shape, matvec=factors.solve, dtype=np.float64)
    x, status = cg(A, b, rtol=1e-8, M=M)
    values, _ = eigsh(A, k=2, which="LA")
    return float(np.abs(x - spsolve(A, b)).max() + status + values[0])


def weigh_words(rows: NDArray[np.int64], words: NDArray[np.int64]) -> sp.csr_array[np.float64]:
    counts = sp.coo_array((np.ones(len(rows)), (rows, words)), shape=(4, 5)).tocsr()
    counts.sum_duplicates()
    documents = np.bincount(counts.indices, minlength=counts.shape[1])
    counts.data *= np.log((1 + counts.shape[0]) / (1 + documents))[counts.indices]
    counts = counts[:, 1:].sqrt() * 2.0
    counts *= 3
    svds(counts, k=1)
    return sp.vstack([counts, counts[[0, 1]]])


def roads(edges: list[tuple[int, int, float]]) -> tuple[int, Floats, int]:
    builder = sp.lil_array((4, 4))
    for start, end, length in edges:
        builder[start, end] = length
    graph = builder.tocsr()
    graph = graph.maximum(graph.T).tocsr()
    count, _ = connected_components(graph, directed=False)
    tree: sp.csr_array[np.float64] = minimum_spanning_tree(graph)
    return count, dijkstra(graph, indices=[0]), tree.nnz


def with_matrices(X: Floats) -> sp.csr_matrix[np.float32]:
    M = sp.csr_matrix(X)
    M = M * M.T.tocsr() + sp.identity(M.shape[0], format="csr")
    assert M.getrow(0).nnz == M[0].nnz and M.todense().A1.size
    return sp.hstack([M, M]).astype(np.float32)


def size_of(A: sp.csr_array | Floats) -> int:
    return A.nnz if sp.issparse(A) else A.size


class Weights(sp.csr_array[np.float64]):
    def doubled(self) -> "Weights":
        return self + self.copy()


def main() -> list[Any]:
    return [
        heat(3),
        weigh_words(np.array([0, 1, 2, 3, 3]), np.array([1, 2, 3, 4, 1])),
        roads([(0, 1, 2.0), (1, 2, 1.5)]),
        with_matrices(np.eye(2)),
        size_of(Weights(np.eye(2)).doubled()),
    ]


def mistakes(A: sp.csr_array[np.float64], unknown: sp.csr_array, x: Floats) -> None:
    sp.csr_aray(x)  # type: ignore
    sp.csr_array(x, shap=(2, 2))  # type: ignore
    sp.csr_array((x, (x, x)))  # type: ignore
    sp.eye_array(3, format="crs")  # type: ignore
    sp.random_array((3, 3), densty=0.1)  # type: ignore
    sp.hstack([A, A], fmt="csr")  # type: ignore
    sp.save_npz("A.npz", A.tolil())  # type: ignore
    A.sum(axes=0)  # type: ignore
    A.astype(np.float32, cpy=False)  # type: ignore
    A.tocoo().indptr.max()  # type: ignore
    A.T.toarry()  # type: ignore
    A.getnnz()  # type: ignore
    unknown.sum(axis=0).toarray()  # type: ignore
    print(A @ "x")  # type: ignore
    print(A["x"])  # type: ignore
    print(len(A))  # type: ignore
    cg(A, x, tol=1e-8)  # type: ignore
    eigsh(A, kk=2)  # type: ignore
    dijkstra(A, indexes=[0])  # type: ignore
    minimum_spanning_tree(A).row.max()  # type: ignore
    integers: sp.csr_array[np.int64] = A  # type: ignore
    rows: sp.csr_array[np.float64] = A.T  # type: ignore
    count: int = A.sum()  # type: ignore
    print(integers, rows, count)
