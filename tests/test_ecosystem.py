"""Other libraries, given spx's arrays, against their results on scipy's."""

import io
from xml.etree import ElementTree

import joblib
import numpy as np
import pytest
import scipy.io
import scipy.sparse
from sklearn import cluster, decomposition, feature_selection, linear_model, naive_bayes, neighbors, preprocessing, svm
from sklearn.base import clone
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_extraction.text import CountVectorizer, TfidfTransformer
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline

import spx

from support import FORMATS, check, property_test, put

THEIRS = scipy.sparse.random_array((60, 12), density=0.4, format="csr", rng=0)
LABELS = (THEIRS @ np.arange(12.0) > 12).astype(int)
ESTIMATORS = [
    linear_model.LogisticRegression(),
    linear_model.Ridge(),
    linear_model.Lasso(0.01),
    linear_model.SGDClassifier(random_state=0),
    svm.LinearSVC(random_state=0),
    svm.SVC(),
    naive_bayes.MultinomialNB(),
    neighbors.KNeighborsClassifier(),
    RandomForestClassifier(5, random_state=0),
    cluster.KMeans(3, random_state=0),
    cluster.DBSCAN(1.2, min_samples=2),
    decomposition.TruncatedSVD(3, random_state=0),
    decomposition.PCA(3, random_state=0),
    decomposition.NMF(3, random_state=0, max_iter=999),
    decomposition.LatentDirichletAllocation(3, random_state=0, max_iter=2),
    preprocessing.StandardScaler(with_mean=False),
    preprocessing.MaxAbsScaler(),
    preprocessing.Normalizer(),
    preprocessing.PolynomialFeatures(),
    feature_selection.SelectKBest(feature_selection.chi2, k=4),
    TfidfTransformer(),
]


def dense(x):
    return x.toarray() if scipy.sparse.issparse(x) else x


@pytest.mark.parametrize("kind", ["csr_array", "csc_array"])
@pytest.mark.parametrize("estimator", ESTIMATORS, ids=lambda estimator: type(estimator).__name__)
def test_scikit_learn(estimator, kind):
    def result(X):
        model = clone(estimator).fit(X, LABELS)
        method = getattr(model, "transform", getattr(model, "predict", None))
        return dense(method(X)) if method else model.labels_

    check(
        result(getattr(spx, kind)(THEIRS, copy=True)), result(getattr(scipy.sparse, kind)(THEIRS, copy=True)), rtol=1e-5
    )


def test_a_pipeline_step_turns_a_vectorisers_output_into_spxs():
    texts, step = (
        ["sparse and fast", "dense and slow", "fast fast", "slow slow"] * 3,
        preprocessing.FunctionTransformer(spx.asarray),
    )
    assert type(make_pipeline(CountVectorizer(), step).fit_transform(texts)) is spx.csr_array
    model = make_pipeline(CountVectorizer(), step, linear_model.LogisticRegression())
    assert cross_val_score(model, texts, [1, 0] * 6, cv=2).min() == 1


def test_joblib_maps_buffers_into_memory(tmp_path):
    joblib.dump(spx.asarray(THEIRS), tmp_path / "A")
    A = joblib.load(tmp_path / "A", mmap_mode="r")
    assert type(A) is spx.csr_array and isinstance(A.data, np.memmap)
    check(
        (A.T @ A).max(axis=0) + A[:12].sum(axis=1),
        (THEIRS.T @ THEIRS).max(axis=0) + THEIRS[:12].sum(axis=1),
        rtol=1e-12,
    )
    check(A @ np.ones(12), THEIRS @ np.ones(12), rtol=1e-12)
    workers = joblib.Parallel(2, max_nbytes=1)
    check(workers(joblib.delayed(np.sum)(x) for x in [spx.asarray(THEIRS)] * 2), [THEIRS.sum()] * 2, rtol=1e-12)


@pytest.mark.parametrize("format", FORMATS)
def test_matrix_market(format):
    scipy.io.mmwrite(stream := io.BytesIO(), spx.asarray(THEIRS, format=format))
    check(spx.asarray(scipy.io.mmread(io.BytesIO(stream.getvalue()), spmatrix=False)), THEIRS.toarray())


def test_networkx():
    networkx = pytest.importorskip("networkx")
    ours, theirs = (networkx.from_scipy_sparse_array(A) for A in (spx.asarray(THEIRS[:12]), THEIRS[:12]))
    assert networkx.utils.graphs_equal(ours, theirs) and ours.number_of_edges() > 20


def test_pandas():
    pandas = pytest.importorskip("pandas")
    ours, theirs = (pandas.DataFrame.sparse.from_spmatrix(A) for A in (spx.asarray(THEIRS), THEIRS))
    pandas.testing.assert_frame_equal(ours, theirs)


@pytest.mark.filterwarnings("ignore::FutureWarning", "ignore::DeprecationWarning")
@pytest.mark.parametrize("format", ["csr", "csc"])
def test_anndata(format, tmp_path):
    anndata = pytest.importorskip("anndata")
    pytest.importorskip("spx.interop.anndata")
    data, D = anndata.AnnData(X=spx.asarray(THEIRS, format=format)), THEIRS.toarray()
    joined = anndata.concat([data[:5, [3, 1]], data[50:, [3, 1]].copy()])
    check(joined.X.toarray(), D[np.r_[:5, 50:60]][:, [3, 1]])
    data.write_h5ad(tmp_path / "cells.h5ad")
    check(anndata.read_h5ad(tmp_path / "cells.h5ad").X.toarray(), D)


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_matplotlibs_spy():
    axes = pytest.importorskip("matplotlib.figure").Figure().subplots()
    assert len(axes.spy(spx.asarray(THEIRS)).get_xdata()) == THEIRS.nnz


@pytest.mark.parametrize("make", [spx.csr_array, spx.csc_array, spx.coo_array, spx.bcoo_array])
def test_the_notebook_picture(make):
    page = ElementTree.fromstring(make(np.eye(2, 3)[::-1])._repr_html_())
    facts = {row[0].text: row[-1].text for row in page.iter("tr")}
    assert (facts["shape"], facts["dtype"], facts["density"], facts["device"]) == ("(2, 3)", "float64", "33.3%", "cpu")
    assert "".join(path.get("d") for path in page[1]) == "M1 0h1v1h-1zM0 1h1v1h-1z"
    assert "0 bytes" in spx.coo_array((0, 2**40))._repr_html_()


NUMPYS = {
    "concatenate": lambda A, X: np.concatenate([A, X, A], axis=1),
    "stack": lambda A, X: np.stack([A, A], axis=-1),
    "vstack": lambda A, X: np.hstack([np.vstack([A, A])] * 2),
    "reductions": lambda A, X: np.sum(A, 0) + np.mean(A, axis=0) + np.var(A, 0, ddof=1) + np.count_nonzero(A, axis=0),
    "dot": lambda A, X: np.dot(A, X.T) + np.tensordot(X, A, (1, 1)) + np.einsum("ij,kj", A, X),
    "axes": lambda A, X: np.moveaxis(np.swapaxes(np.expand_dims(np.transpose(A), 1), 0, 1), 0, -1),
    "reshape": lambda A, X: np.squeeze(np.reshape(np.ravel(A), (2, 1, -1))),
    "broadcast_to": lambda A, X: np.broadcast_to(A, (2, 3, 4)),
    "zeros_like": lambda A, X: np.zeros_like(A, complex),
    "values": lambda A, X: np.real(np.round(np.clip(np.nan_to_num(np.copy(A)), -1, 2.26), 1)),
    "parts": lambda A, X: np.take(np.triu(A, 1), [3, 0], axis=1) * np.trace(A),
    "facts": lambda A, X: [*np.shape(A), np.ndim(A), np.iscomplexobj(A), np.array_equal(A, A), np.array_equal(A, X)],
}


@pytest.mark.parametrize("name", NUMPYS)
@property_test
def test_numpys_functions(draw, name):
    (A, D), X = draw.sparse((3, 4), "d") if draw.integer(0, 3) else draw.batched((3, 4), "d"), draw.dense((3, 4), "d")
    check(NUMPYS[name](A, put(X)), NUMPYS[name](D, X), rtol=1e-12)


@pytest.mark.parametrize("function", [np.cumsum, np.sort, np.ones_like, np.linalg.inv, lambda A: np.clip(A, 1, 2)])
def test_other_functions_refuse_to_densify(function):
    with pytest.raises((TypeError, ValueError), match="toarray"):
        function(spx.eye_array(2, format="csr"))
