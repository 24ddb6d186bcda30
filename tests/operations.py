"""One call of every kind of operation, for the tests that make a claim about all of them.

Each takes the module (spx or scipy.sparse) and a square array or matrix of at least 3 x 3.
"""

import copy
import pickle

import numpy as np

import spx
from spx._kernels import is_device, move


def beside(A, dense):
    """A dense operand on A's device."""
    return move(dense, A.device) if is_device(A.data) else dense


def ones(A, *columns):
    return beside(A, np.ones((A.shape[0], *columns)))


def in_place(change):
    def operation(sp, A):
        B = A.copy()
        change(B)
        return B

    return operation


OPERATIONS = {
    "A @ x": lambda sp, A: A @ ones(A),
    "A @ X": lambda sp, A: A @ ones(A, 9),
    "X @ A": lambda sp, A: ones(A, 2).T @ A,
    "A.T @ x": lambda sp, A: A.T @ ones(A),
    "A @ A": lambda sp, A: A @ A,
    "A @ A.T": lambda sp, A: A @ A.T,
    "A + A.T": lambda sp, A: A + A.T,
    "A - A": lambda sp, A: A - A,
    "A + X": lambda sp, A: A + beside(A, np.ones(A.shape)),
    "X - A": lambda sp, A: beside(A, np.ones(A.shape)) - A,
    "multiply": lambda sp, A: A.multiply(A.T),
    "scale rows": lambda sp, A: A.multiply(ones(A, 1)),
    "scale columns": lambda sp, A: A.multiply(ones(A)),
    "A * c": lambda sp, A: A * 2,
    "A / c": lambda sp, A: A / 2,
    "A / X": lambda sp, A: A / beside(A, np.ones(A.shape)),
    "A / A": lambda sp, A: A / A,
    "-A": lambda sp, A: -A,
    "abs": lambda sp, A: abs(A),
    "log1p": lambda sp, A: A.log1p(),
    "power": lambda sp, A: A.power(2),
    "maximum": lambda sp, A: A.maximum(A.T),
    "minimum": lambda sp, A: A.minimum(1),
    "A > c": lambda sp, A: A > 1,
    "A != A.T": lambda sp, A: A != A.T,
    "real": lambda sp, A: A.real,
    "astype": lambda sp, A: A.astype(np.complex64),
    "sum": lambda sp, A: A.sum(),
    "sum rows": lambda sp, A: A.sum(axis=1),
    "sum columns": lambda sp, A: A.sum(axis=0),
    "mean": lambda sp, A: A.mean(axis=0),
    "max": lambda sp, A: A.max(),
    "max columns": lambda sp, A: A.max(axis=0),
    "nanmin rows": lambda sp, A: A.nanmin(axis=1),
    "argmax": lambda sp, A: A.argmax(),
    "argmin rows": lambda sp, A: A.argmin(axis=1),
    "count_nonzero": lambda sp, A: A.count_nonzero(axis=0),
    "norm": lambda sp, A: sp.linalg.norm(A),
    "row norms": lambda sp, A: sp.linalg.norm(A, axis=1),
    "diagonal": lambda sp, A: A.diagonal(1),
    "trace": lambda sp, A: A.trace(),
    "toarray": lambda sp, A: A.toarray(),
    "tocsr": lambda sp, A: A.tocsr(),
    "tocsc": lambda sp, A: A.tocsc(),
    "tocoo": lambda sp, A: A.tocoo(),
    "from dense": lambda sp, A: type(A)(beside(A, np.eye(3))),
    "from triplets": lambda sp, A: type(A)(([1, 2, 3], ([1, 0, 1], [1, 0, 1]))),
    "copy": lambda sp, A: A.copy(),
    "deepcopy": lambda sp, A: copy.deepcopy(A),
    "pickle": lambda sp, A: pickle.loads(pickle.dumps(A)),
    "T": lambda sp, A: A.T,
    "reshape": lambda sp, A: A.reshape(1, -1),
    "resize": in_place(lambda A: A.resize(2, 7)),
    "sort_indices": lambda sp, A: A.tocsr().sorted_indices(),
    "sum_duplicates": in_place(lambda A: A.sum_duplicates()),
    "eliminate_zeros": in_place(lambda A: A.eliminate_zeros()),
    "setdiag": in_place(lambda A: A.setdiag(7)),
    "nonzero": lambda sp, A: np.sort(A.tocsr().astype(complex).nonzero()[1]),
    "A[i, j]": lambda sp, A: A[1, 2],
    "A[i]": lambda sp, A: A[1],
    "A[a:b]": lambda sp, A: A[1:3],
    "A[:, ::2]": lambda sp, A: A[:, ::2],
    "A[rows]": lambda sp, A: A[[2, 0, 2]],
    "A[:, cols]": lambda sp, A: A[:, [2, 0, 2]],
    "A[rows, cols]": lambda sp, A: A[[0, 1], [2, 1]],
    "A[mask]": lambda sp, A: A[np.arange(A.shape[0]) % 2 == 0],
    "A[i, j] = c": in_place(lambda A: A.__setitem__((0, 1), 5)),
    "A[a:b] = c": in_place(lambda A: A.__setitem__(slice(1, 3), 5)),
    "hstack": lambda sp, A: sp.hstack([A, A]),
    "vstack": lambda sp, A: sp.vstack([A, A.T]),
    "bmat": lambda sp, A: sp.bmat([[A, None], [A, A]], format="csr"),
    "block_diag": lambda sp, A: sp.block_diag([A, A]),
    "kron": lambda sp, A: sp.kron(A, A, format="csr"),
    "tril": lambda sp, A: sp.tril(A),
    "triu": lambda sp, A: sp.triu(A, 1, format="csc"),
    "find": lambda sp, A: sp.find(A)[2],
}
BEYOND_SCIPY = {
    "var": lambda sp, A: A.var(axis=0) + A.std(axis=1).ravel(),
    "median": lambda sp, A: A.median(axis=0) + A.any(axis=0),
    "group_reduce": lambda sp, A: sp.group_reduce(A, beside(A, np.arange(A.shape[0]) % 2), "var"),
    "normalize": lambda sp, A: sp.normalize(A),
    "scale_rows": in_place(lambda A: A.scale_rows(beside(A, np.ones(A.shape[0], A.dtype)))),
    "sddmm": lambda sp, A: sp.sddmm(A, ones(A, 9), ones(A, 9).T),
    "topk": lambda sp, A: A.topk(2, axis=0),
    "matmul_topk": lambda sp, A: sp.matmul_topk(A, A, 2),
    "gram": lambda sp, A: sp.gram(A),
    "A @ A into out": lambda sp, A: sp.matmul(A, A, out=beside(A, np.zeros(A.shape))),
    "einsum": lambda sp, A: sp.einsum("ij,jk->ki", A, A),
    "plan": lambda sp, A: sp.plan(A).T @ (sp.plan(A) @ ones(A)),
}
# These take a 3 x 6 x 6 bcoo_array.
BATCHED = {
    "todense": lambda A: A.todense(),
    "A @ X": lambda A: A @ beside(A, np.ones((3, 6, 9))),
    "X @ A": lambda A: beside(A, np.ones((2, 6))) @ A,
    "A @ A": lambda A: A @ A.mT,
    "A + A": lambda A: A + A.mT,
    "A * A": lambda A: A * A,
    "A * X": lambda A: A * beside(A, np.ones(A.shape)),
    "extract": lambda A: spx.bcoo_extract(A, beside(A, np.ones(A.shape))),
    "sort": lambda A: spx.bcoo_sort_indices(A),
    "coalesce": lambda A: A.coalesce(),
    "sum": lambda A: A.sum(axis=1),
    "reshape": lambda A: A.reshape(3, 4, 9),
    "slice": lambda A: A[1:, 2:5, ::2],
    "concatenate": lambda A: spx.bcoo_concatenate([A, A], dimension=1),
    "tocoo": lambda A: A.tocoo(),
}


def applicable(A, beyond_scipy=True):
    """scipy's `coo_matrix` cannot be indexed, and plans are for the CPU."""
    indexable = not (A.format == "coo" and hasattr(A, "getrow"))
    chosen = OPERATIONS | BEYOND_SCIPY if beyond_scipy else dict(OPERATIONS)
    if is_device(A.data):
        chosen.pop("plan", None)
    return {name: operation for name, operation in chosen.items() if indexable or not name.startswith("A[")}
