import os
from unittest import mock

import numpy as np
import pytest

import spx

from support import ROOT, check, run_python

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
}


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
            assert (name, spx.issparse(result)) == (name, name in ("ufuncs", "slices", "concatenation"))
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
