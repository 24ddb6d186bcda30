"""20 Newsgroups: vectoriser, TF-IDF, chi2, classifiers, similarity, neighbours, KMeans, LSA, a grid search."""

import sys
from itertools import pairwise

import numpy as np
from scipy import sparse
from sklearn.cluster import KMeans
from sklearn.decomposition import TruncatedSVD
from sklearn.feature_extraction.text import CountVectorizer, TfidfTransformer
from sklearn.feature_selection import SelectKBest, chi2
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.metrics.pairwise import cosine_similarity
from sklearn.model_selection import GridSearchCV
from sklearn.naive_bayes import ComplementNB
from sklearn.neighbors import NearestNeighbors
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

DATA = sys.argv[1]
bag, y = sparse.load_npz(f"{DATA}/news20.npz"), np.load(f"{DATA}/news20.labels.npy")
words = np.array([f"w{j}" for j in range(bag.shape[1])], dtype=object)  # the data set keeps no text
docs = [" ".join(np.repeat(words[bag.indices[a:b]], bag.data[a:b])) for a, b in pairwise(bag.indptr)]

counts = CountVectorizer().fit_transform(docs)
X = TfidfTransformer(sublinear_tf=True).fit_transform(counts)
n = 11314
train, test = X[:n], X[n:]
models = [ComplementNB(), LogisticRegression(), RidgeClassifier(), LinearSVC(C=0.3, random_state=0)]
scores = [m.fit(train, y[:n]).score(test, y[n:]) for m in models]
statistic = chi2(train, y[:n])[0]
similar = cosine_similarity(test[:1500], train)
distances, _ = NearestNeighbors(n_neighbors=5, metric="cosine").fit(train).kneighbors(test[:1500])
inertia = KMeans(20, n_init=1, max_iter=20, random_state=0).fit(X).inertia_
lsa = TruncatedSVD(50, random_state=0).fit(X).singular_values_
pipeline = make_pipeline(TfidfTransformer(), SelectKBest(chi2), ComplementNB())
grid = GridSearchCV(pipeline, {"selectkbest__k": [1000, 3000], "complementnb__alpha": [0.1, 1]}, cv=3)
grid.fit(counts[:n], y[:n])

print(
    f"text scores={np.round(scores, 3)} chi2={np.nansum(statistic):.6e} cos={similar.sum():.6e}",
    f"knn={distances.sum():.6e} kmeans={inertia:.5e} lsa={lsa.sum():.6e} grid={grid.best_score_:.4f}",
)
