"""Operations on four entries along an axis of any length, for the test that memory follows entries.

Each is tried on every array of `arrays`. It is held to the rule only where its result does not grow with the axis.
"""

import copy
import io
import pickle
import warnings

import numpy as np

import spx

from operations import in_place
from support import buffers


def arrays(n):
    """Unsorted, with a duplicate, and with `n` rows or columns or both."""
    data, long, short = np.array([1.0, -2, 3, 4, 5]), np.array([n - 1, 5, 5, 77, 5]), np.array([0, 0, 1, 1, 1])
    wide = spx.csr_array((data, long, [0, 2, 5]), shape=(2, n))
    return {
        "wide csr": wide,
        "tall csc": wide.T,
        "wide coo": wide.tocoo(),
        "tall coo": wide.T.tocoo(),
        "square coo": spx.coo_array((data, (short * 5, long)), shape=(n, n)),
        "integer csr": spx.csr_array((data.astype(np.int8), long, [0, 2, 5]), shape=(2, n)),
    }


def short_ones(A, axis):
    """A dense vector along one of A's axes. None is made along a long one, where it would itself be large."""
    if A.shape[axis] > 2:
        raise NotImplementedError
    return np.ones(A.shape[axis])


def saved(A):
    spx.save_npz(stream := io.BytesIO(), A)
    return spx.load_npz(io.BytesIO(stream.getvalue()))


def _on_each_axis(operations):
    return {
        f"{name}, axis={axis}": lambda A, operation=operation, axis=axis: operation(A, axis)
        for name, operation in operations.items()
        for axis in (None, 0, 1)
    }


def _method(name, **options):
    return lambda A, axis: getattr(A, name)(axis=axis, **options)


_REDUCTIONS = "sum mean max min nanmax argmax argmin var std any all median count_nonzero"

OPERATIONS = (
    _on_each_axis(
        {name: _method(name) for name in _REDUCTIONS.split()}
        | {f"{name} of entries": _method(name, explicit=True) for name in ("max", "argmin")}
        | {f"norm {p}": lambda A, axis, p=p: spx.linalg.norm(A, p, axis) for p in (None, 0, 1, -1, 3, np.inf, -np.inf)}
        | {f"normalize {p}": lambda A, axis, p=p: spx.normalize(A, p, axis) for p in ("l1", "l2", "max")}
        | {
            "topk": lambda A, axis: A.topk(1, axis),
            "topk of entries": lambda A, axis: A.topk(2, axis, explicit=True),
            "concatenate": lambda A, axis: np.concatenate([A, A], axis),
            "take": lambda A, axis: np.take(A, [1, 0], axis),
            "stack": lambda A, axis: np.stack([A, A], axis),
            "expand_dims": lambda A, axis: spx.expand_dims(A, axis=axis),
        }
    )
    | {
        "spectral norm": lambda A: spx.linalg.norm(A, 2),
        "A @ A.T": lambda A: A @ A.T,
        "A.T @ A": lambda A: A.T @ A,
        "A @ coo": lambda A: A @ A.T.tocoo(),
        "A @ sparse vector": lambda A: A @ A.tocoo()[0],
        "sparse vector @ A": lambda A: A.tocoo()[:, 0] @ A,
        "vector @ vector": lambda A: A.tocoo()[0] @ A.tocoo()[0],
        "A @ A.T into out": lambda A: spx.matmul(A, A.T, out=np.outer(*[short_ones(A, 0)] * 2)),
        "A.T @ A into out": lambda A: spx.matmul(A.T, A, out=np.outer(*[short_ones(A, 1)] * 2).T, accumulate=True),
        "gram": lambda A: spx.gram(A[:, :2]),
        "gram of A.T": lambda A: spx.gram(A[:2].T),
        "matmul_topk": lambda A: spx.matmul_topk(A, A.T, 1),
        "matmul_topk, wide": lambda A: spx.matmul_topk(spx.csr_array(short_ones(A, 0)[None]), A, 2),
        "group_reduce": lambda A: spx.group_reduce(A[:, :6], short_ones(A, 0).astype(int), "var"),
        "tensordot": lambda A: spx.tensordot(A, A),
        "tensordot of rows": lambda A: spx.tensordot(A, A, (1, 1)),
        "tensordot of columns": lambda A: spx.tensordot(A, A, (0, 0)),
        "outer product": lambda A: spx.tensordot(A, A, 0),
        **{
            f"einsum {subscripts}": lambda A, subscripts=subscripts: spx.einsum(
                subscripts, *[A for _ in subscripts.split(",")]
            )
            for subscripts in (
                "ij->",
                "ij->i",
                "ij->j",
                "ij->ji",
                "ii->i",
                "ij,ij->i",
                "ij,kj->ik",
                "ij,kl->j",
                "ij,ij",
            )
        },
        "A + A": lambda A: A + A,
        "A - coo": lambda A: A - A.tocoo(),
        "A * A": lambda A: A * A,
        "A * c": lambda A: A * 2 / 3,
        "A * column": lambda A: A * short_ones(A, 0)[:, None],
        "A / row": lambda A: A / short_ones(A, 1),
        "A * sparse row": lambda A: A * A[:1],
        "A * sparse column": lambda A: A * A[:, 5:6],
        "A != A": lambda A: A != A,
        "A > c": lambda A: A > 1,
        "maximum": lambda A: A.maximum(A).minimum(1),
        "ufuncs": lambda A: round(np.sqrt(abs(-A)).power(2)).conj().real,
        "clip": lambda A: np.nan_to_num(np.clip(A, -1, 1)),
        "array_equal": lambda A: np.array_equal(A, A),
        "astype": lambda A: A.astype(np.complex64),
        "zeros_like": lambda A: np.zeros_like(A),
        "scale_rows": in_place(lambda A: A.scale_rows(short_ones(A, 0).astype(A.dtype))),
        "scale_columns": in_place(lambda A: A.scale_columns(short_ones(A, 1).astype(A.dtype))),
        "diagonal": lambda A: A.diagonal(1),
        "trace": lambda A: A.trace(),
        "setdiag": in_place(lambda A: A.setdiag([7, 8])),
        **{f"to{name}": lambda A, name=name: A.asformat(name) for name in ("csr", "csc", "coo", "bsr", "dok")},
        "constructors": lambda A: spx.coo_array(type(A)(A.to_scipy(), copy=True)),
        "bcoo": lambda A: (spx.bcoo_array(A) * 2).coalesce().tocoo(),
        "copies": lambda A: pickle.loads(pickle.dumps(copy.deepcopy(A.copy()))),
        "npz": saved,
        "display": lambda A: bool(repr(A) + str(A) + A._repr_html_()),
        "reshape": lambda A: A.reshape(1, -1),
        "reshape, F": lambda A: A.reshape(A.shape[::-1], order="F"),
        "resize": in_place(lambda A: A.resize(2, 7)),
        "sum_duplicates": in_place(lambda A: A.sum_duplicates()),
        "eliminate_zeros": in_place(lambda A: A.eliminate_zeros()),
        "nonzero": lambda A: len(set(zip(*A.nonzero(), strict=True))),
        "find": lambda A: np.sort(spx.find(A)[2]),
        "A[i, j]": lambda A: A[1, 1],
        "A[i]": lambda A: A[1],
        "A[:, j]": lambda A: A[:, 1],
        "A[a:]": lambda A: A[1:],
        "A[:, a:]": lambda A: A[:, 1:],
        "A[::-1, ::2]": lambda A: A[::-1, ::2],
        "A[rows]": lambda A: A[[1, 0, 1]],
        "A[:, cols]": lambda A: A[:, [1, 0, 1]],
        "A[rows, cols]": lambda A: A[[0, 1], [1, 1]],
        "A[ix]": lambda A: A[np.ix_([0, 1], [1, 1])],
        "A[None]": lambda A: A[None],
        "A[sparse mask]": lambda A: A[A.astype(bool)],  # A > 1 is CSR, with a pointer for each row
        "A[i, j] = c": in_place(lambda A: A.__setitem__((0, 1), 5)),
        "A[i] = 0": in_place(lambda A: A.__setitem__(1, 0)),
        "A[:, j] = 0": in_place(lambda A: A.__setitem__((slice(None), 1), 0)),
        "A[a:b] = sparse": in_place(lambda A: A.__setitem__(slice(0, 1), A[1:2])),
        "A[sparse mask] = c": in_place(lambda A: A.__setitem__(A > 1, 9)),
        "hstack": lambda A: spx.hstack([A, A]),
        "vstack": lambda A: spx.vstack([A, A]),
        "bmat": lambda A: spx.bmat([[A, None], [A, A]]),
        "block_diag": lambda A: spx.block_diag([A, A]),
        "kron": lambda A: spx.kron(A, A, format="coo"),
        "tril": lambda A: spx.tril(A, 6),
        "triu": lambda A: spx.triu(A, 1, format=A.format),
    }
)


def summary(result):
    """What of a result must not depend on the length of the axis, and how many numbers it holds."""
    if not spx.issparse(result):
        return np.asarray(result), np.size(result)
    size = sum(np.size(buffer) for buffer in buffers(result)) if result.format != "dok" else result.nnz
    return np.sort(result.tocoo().data), size


def check_small_results(n):
    """Run each operation whose result is small along an axis of length `n`, and compare with a short axis."""
    warnings.simplefilter("ignore")
    failures, count = [], 0
    for kind in arrays(n):
        for name, operation in OPERATIONS.items():
            try:
                (values, size), (more_values, more) = (summary(operation(arrays(k)[kind])) for k in (200, 400))
            except (ValueError, TypeError, IndexError, NotImplementedError):
                continue  # not an operation for this array
            if size != more:
                continue
            count += 1
            try:
                found, _ = summary(operation(arrays(n)[kind]))
            except MemoryError:
                failures.append((name, kind))
                continue
            if np.array_equal(values, more_values):  # unlike a mean, or a position
                np.testing.assert_allclose(found, values, rtol=1e-12, err_msg=f"{name} of {kind}")
    assert not failures, failures
    assert count > 700
