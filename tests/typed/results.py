"""The types of results. The tests have mypy check each claim, and then check it again as the program runs."""

from typing import Any, assert_type

import numpy as np
from numpy.typing import NDArray

import spx
from spx import coo_array, coo_matrix, csc_array, csc_matrix, csr_array, csr_matrix

Matrix = tuple[int, int]
Vector = np.ndarray[tuple[int], np.dtype[np.float64]]
x: NDArray[np.float64] = np.ones(2)

A = assert_type(csr_array([[1.0, 0.0], [2.0, 3.0]]), csr_array[np.float64])
assert_type(csr_array((2, 2)), csr_array[np.float64])
assert_type(csr_array((2, 2), dtype=bool), csr_array[np.bool_])
assert_type(csc_array([[1, 2]]), csc_array[np.int64])
assert_type(csc_array(A, dtype=np.float32), csc_array[np.float32])
assert_type(coo_array((x, ([0, 1], [1, 0]))), coo_array[np.float64, Matrix])
assert_type(spx.lil_array((2, 2), dtype=int), spx.lil_array[np.int64])

assert_type(A.T, csc_array[np.float64])
assert_type(A.T.T, csr_array[np.float64])
assert_type(A.T.var(), np.float64)
assert_type(A.tocoo().coalesce(), coo_array[np.float64, Matrix])
assert_type(A.asformat("dia"), spx.dia_array[np.float64])
assert_type(A.astype(np.int8), csr_array[np.int8])
assert_type(A + A * 2.5 - A / 2, csr_array[np.float64])
assert_type(A.astype(int) * 0.5, csr_array[Any])
assert_type(A.T @ A, csc_array[np.float64])
assert_type(A @ x, NDArray[np.float64])
assert_type(A * x, coo_array[np.float64, Matrix])
assert_type(A > 1, csr_array[np.bool_])
assert_type(A.log1p().topk(1), csr_array[np.float64])
assert_type(A[0, 0], np.float64)
assert_type(A[0], coo_array[np.float64, tuple[int]])
assert_type(A[:, [1]], csr_array[np.float64])
assert_type(next(iter(A)), csr_array[np.float64, tuple[int]])
assert_type(A.sum(axis=0), Vector)
assert_type(A.sum(dtype=np.float32), np.float32)
assert_type(A.std(axis=1, ddof=1), Vector)
assert_type(A.max(axis=0), coo_array[np.float64, tuple[int]])
assert_type(A.argmax(), int)

assert_type(spx.eye_array(2), spx.dia_array[np.float64])
assert_type(spx.eye_array(2, dtype=np.int8, format="csc"), csc_array[np.int8])
assert_type(spx.diags_array(x, format="csr"), csr_array[np.float64])
assert_type(spx.hstack([A, A]), csr_array[np.float64])
assert_type(spx.block_array([[A, None], [None, A]], format="coo"), coo_array[np.float64, Matrix])
assert_type(spx.tril(A), coo_array[np.float64, Matrix])
assert_type(spx.asarray(A.to_scipy(), format="csc"), csc_array[np.float64])
assert_type(spx.normalize(A.T, "l1"), csc_array[Any])
assert_type(spx.matmul(A, x, out=x.copy()), NDArray[np.float64])

assert_type(spx.linalg.cg(A.T @ A, x).x, NDArray[Any])
assert_type(spx.linalg.inv(A.T), csc_array[np.float64])
assert_type(spx.csgraph.minimum_spanning_tree(A), csr_array)
assert_type(spx.csgraph.triangles(A), int)

M = assert_type(csr_matrix(A), csr_matrix[np.float64])
assert_type(M * M, csr_matrix[np.float64])
assert_type(M.T[0], csc_matrix[np.float64])
assert_type(M.mean(axis=0), np.matrix[Matrix, np.dtype[np.float64]])
assert_type(spx.block_diag([M, M]), coo_matrix[np.float64])
assert_type(spx.random(2, 2, format="csr"), csr_matrix[np.float64])


def mistakes() -> None:
    A.var(dof=1)  # type: ignore[call-overload]
    A.tolil().topk(1)  # type: ignore[attr-defined]
    spx.normalize(A, "l3")  # type: ignore[call-overload]
    spx.group_reduce(A, x)  # type: ignore[arg-type]
