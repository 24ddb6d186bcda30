import importlib
import os
import pickle
from unittest import mock

import numpy as np
import pytest

import spx

from support import ROOT, check, run_python

cloudpickle = pytest.importorskip("cloudpickle")
dask = pytest.importorskip("dask")
da = pytest.importorskip("dask.array")
distributed = pytest.importorskip("distributed")
pytestmark = pytest.mark.filterwarnings("ignore::ResourceWarning", "ignore::pytest.PytestUnraisableExceptionWarning")

A = spx.random_array((60, 20), density=0.2, format="csr", rng=0)
W = np.random.default_rng(0).random((20, 3))
COMPUTATIONS = {
    "sum": lambda X: X.sum(axis=0) + X.sum(),
    "mean": lambda X: X.mean(axis=1) + X.mean(),
    "var": lambda X: X.var(axis=0) + X.std(ddof=1),
    "ufuncs": lambda X: np.log1p(X) * 2 + np.sqrt(X),
    "slices": lambda X: X[7:50:2, 3:][[9, 0, 4]],
    "concatenation": lambda X: np.concatenate([X, X[:, :4]], axis=1),
    "products": lambda X: X.T @ (X @ W),
    "tensordot": lambda X: np.tensordot(X, W, 1),
    "sparse product": lambda X: X.T @ X,
}


# One block is all zeros and one has none, which an extreme must notice.
D = np.block(
    [[np.zeros((4, 4)), np.triu(np.full((4, 4), -2.0))], [-np.ones((4, 4)), np.arange(16.0).reshape(4, 4) % 5]]
)
V = np.arange(24.0).reshape(8, 3)
SPARSE_RESULTS = {
    "elementwise": lambda X: abs(X * X - X**2 / 3) + X.T * 2,
    "indexing": lambda X: X[1:7:2, 3:][[2, 0]][:, [4, 0, 4]],
    "concatenation": lambda X: np.concatenate([X, X[:, :4]], axis=1),
    "matmul": lambda X: (X @ X) @ X[:, :3],
    "dot": lambda X: X.dot(X) + np.tensordot(X, X, (0, 1)),
}
DENSE_RESULTS = {
    "sums": lambda X: X.sum(axis=0) + X.mean(axis=1) + X.sum(),
    "variances": lambda X: X.var(axis=0) + X.std(ddof=1),
    "extremes": lambda X: X[:, :4].max(axis=0) + X[:, :4].max() + X.min(axis=1)[:4],
    "norm": np.linalg.norm,
    "matmul": lambda X: V.T @ (X @ V) + V[:, 0] @ X @ V[:, 1],
    "dot": lambda X: X.dot(V) + np.dot(V.T, X).T + np.tensordot(X, X),
    "einsum": lambda X: np.einsum("ij,jk->ik", X, V),
}


class Counts(spx.csr_array): ...


CLASSES = [spx.csr_array, spx.csc_array, spx.coo_array, Counts]
CLASSES += [getattr(spx, name) for name in ("csr_matrix", "csc_matrix") if hasattr(spx, name)]


def from_delayed(cls, **options):
    blocks = [[dask.delayed(cls)(block) for block in np.hsplit(rows, 2)] for rows in np.vsplit(D, 2)]
    rows = [[da.from_delayed(block, (4, 4), D.dtype, **options) for block in row] for row in blocks]
    return da.concatenate([da.concatenate(row, axis=1) for row in rows])


MAKERS = {
    "from_array": lambda cls: da.from_array(cls(D), chunks=(4, 3)),
    "one chunk": lambda cls: da.from_array(cls(D), chunks=-1),
    "map_blocks": lambda cls: da.from_array(D, chunks=4).map_blocks(cls),
    "from_delayed": lambda cls: from_delayed(cls, meta=cls((0, 0))),
    "unpickled": lambda cls: pickle.loads(cloudpickle.dumps(da.from_array(cls(D), chunks=4))),
}


@pytest.mark.parametrize("maker", MAKERS)
@pytest.mark.parametrize("cls", CLASSES, ids=lambda cls: cls.__name__)
@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_every_class_however_the_array_was_made(cls, maker):
    X = MAKERS[maker](cls)
    for name, compute in SPARSE_RESULTS.items():
        result = compute(X).compute(scheduler="sync")
        assert (name, spx.issparse(result), result._is_matrix) == (name, True, cls._is_matrix)
        np.testing.assert_allclose(result.toarray(), compute(D), rtol=1e-12, err_msg=name)
    for name, compute in DENSE_RESULTS.items():
        np.testing.assert_allclose(compute(X).compute(scheduler="sync"), compute(D), rtol=1e-12, err_msg=name)


@pytest.mark.parametrize("cls", CLASSES, ids=lambda cls: cls.__name__)
@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_contractions_of_chunks_that_dask_takes_for_dense(cls):
    X = from_delayed(cls)
    for compute in DENSE_RESULTS["dot"], DENSE_RESULTS["einsum"], SPARSE_RESULTS["dot"], SPARSE_RESULTS["indexing"]:
        check(compute(X).compute(scheduler="sync"), compute(D))
    if not cls._is_matrix:  # NumPy's matmul cannot take a matrix
        check((X @ X).compute(scheduler="sync"), D @ D)


def test_a_product_of_unfit_shapes_is_refused():
    X = da.from_array(spx.csr_array(D), chunks=4)
    with pytest.raises(ValueError, match="mismatch"):
        X @ X[:1]


@pytest.mark.skipif(not hasattr(spx, "csr_matrix"), reason="scipy has no matrix classes")
@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_a_matrix_keeps_its_product_beside_dask():
    check(V.T * spx.csr_matrix(D), V.T @ D)


@pytest.mark.parametrize("imports", ["spx, dask.array", "dask.array, spx", "dask.array"])
def test_in_other_processes_with_nothing_else_imported(imports, tmp_path):
    """In the last case only the workers ever import spx."""
    (script := tmp_path / "script.py").write_text(f"""
import {imports}
import numpy as np

def sparse(block):
    import spx
    return spx.csr_array(block)

if __name__ == "__main__":
    D = np.arange(64.0).reshape(8, 8) % 5
    dense = dask.array.from_array(D, chunks=4)
    X = dense.map_blocks(sparse, meta=D[:0, :0])
    found = dask.compute(X.dot(dense), dense.dot(X), X.var(axis=0), scheduler="processes", num_workers=1)
    assert all(map(np.allclose, found, [D @ D, D @ D, D.var(axis=0)]))
""")
    run_python(script)


def test_a_dense_graph_does_not_need_spx():
    X = da.from_array(D, chunks=4)
    for compute in *SPARSE_RESULTS.values(), *DENSE_RESULTS.values(), dask.delayed(da.matmul):
        graph = compute(X, X) if dask.is_dask_collection(compute) else compute(X)
        assert b"spx" not in cloudpickle.dumps(graph)


@pytest.mark.parametrize("library", ["dask", "anndata"])
def test_the_undocumented_names_that_spx_uses_are_still_there(library):
    """Each module takes them all as it is imported, so the error names the one that has gone."""
    pytest.importorskip(library)
    assert importlib.import_module(f"spx.interop.{library}")


def test_a_dask_that_lacks_such_a_name_can_still_be_imported_beside_spx():
    run_python("""
        import dask.array.reductions, pytest
        del dask.array.reductions.moment_chunk
        with pytest.warns(RuntimeWarning, match="moment_chunk"):
            import spx
    """)


@pytest.mark.parametrize("imports", ["spx, anndata", "anndata, spx"])
def test_anndata_writes_arrays_and_dask_arrays(imports, tmp_path):
    pytest.importorskip("anndata")
    script = f"""
        import {imports}
        import os, sys, dask.array as da, numpy as np, scipy.sparse
        os.chdir(sys.argv[1])
        assert type(anndata.__loader__) is type(da.__loader__) is type(np.__loader__)
        D = np.arange(48.0).reshape(8, 6) % 3
        names = [name for name in ("csr_array", "csc_array", "csr_matrix", "csc_matrix") if hasattr(spx, name)]
        for name in names:
            A = getattr(spx, name)(D)
            data = anndata.AnnData(X=da.from_array(A, chunks=3), layers={{"plain": A}})
            data.write_h5ad("A.h5ad")
            data[:].write_zarr("A.zarr")
            for read in anndata.read_h5ad("A.h5ad"), anndata.read_zarr("A.zarr"):
                for B in read.X, read.layers["plain"]:
                    assert B.format == A.format and np.array_equal(B.toarray(), D)
    """
    run_python(script, tmp_path)


@pytest.fixture(scope="module")
def client():
    options = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with (
        mock.patch.dict(os.environ),  # Dask leaves its workers' thread limits there, for later tests to inherit
        distributed.LocalCluster(processes=True, **options) as cluster,
        distributed.Client(cluster) as client,
    ):
        yield client


def test_on_a_cluster_of_two_processes(client):
    assert set(client.run(spx.get_num_threads).values()) == {1}
    for chunks in (25, 20), (25, 8):
        X = da.from_array(A, chunks=chunks, asarray=False)
        assert type(X.blocks[0, 0].compute()) is spx.csr_array
        for name, compute in COMPUTATIONS.items():
            result = compute(X).compute()
            assert (name, spx.issparse(result)) == (
                name,
                name in ("ufuncs", "slices", "concatenation", "sparse product"),
            )
            check(result, compute(A.toarray()), rtol=1e-12)


def test_no_chunk_is_densified():
    huge = spx.eye_array(10**6, format="csr")  # one dense chunk would take terabytes
    X = da.from_array(huge, chunks=(500_000, 10**6), asarray=False)
    results = da.compute(X.var(axis=0), X.mean(axis=0), X.T @ (X @ np.ones((10**6, 2))), scheduler="threads")
    check([result.flat[0] for result in results], [1e-6 - 1e-12, 1e-6, 1], rtol=1e-12)


def test_the_out_of_core_example(tmp_path, monkeypatch):
    output = run_python(ROOT / "examples" / "out_of_core_svd.py", 3, 20_000, 1000).stdout
    monkeypatch.syspath_prepend(ROOT / "examples")
    for k in range(3):
        pytest.importorskip("out_of_core_svd").write_block(tmp_path / f"{k}.npz", 20_000, k)
    whole = spx.vstack([spx.load_npz(tmp_path / f"{k}.npz") for k in range(3)]).toarray()
    check(np.array(output.split()[-5:], float), np.linalg.svd(whole, compute_uv=False)[:5], rtol=2e-3)
