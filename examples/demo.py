"""Run a whole job with and without the accelerator, then single calls on scipy's array and on spx's.

    python examples/demo.py [matrix.npz | matrix.mtx | matrix.mtx.gz]

Without a file it makes a seeded corpus of word counts.
"""

import spx  # before NumPy, whose BLAS then leaves the cores to spx between calls

# isort: split
import argparse
import sys
import time
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import scipy.io
import scipy.sparse
from scipy.sparse import csgraph, linalg
from sklearn.decomposition import NMF, TruncatedSVD
from sklearn.exceptions import ConvergenceWarning
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import normalize


def corpus(documents: int = 20_000, words: int = 10_000, topics: int = 20, length: int = 200) -> Any:
    """Each topic prefers its own words, over one Zipfian vocabulary."""
    rng = np.random.default_rng(0)
    ranks = (words ** rng.random((documents, length))).astype(np.int32) - 1
    shifted = (ranks + (np.arange(documents) % topics * (words // topics))[:, None]) % words
    tokens = np.where(rng.random(ranks.shape) < 0.3, shifted, ranks).astype(np.int32).ravel()
    rows = np.arange(documents, dtype=np.int32).repeat(length)
    return spx.csr_array((np.ones(tokens.size), (rows, tokens)), shape=(documents, words))


def read(path: Path) -> Any:
    try:
        found = spx.load_npz(path) if path.suffix.lower() == ".npz" else scipy.io.mmread(path, spmatrix=False)
        return spx.asarray(found, format="csr")
    except (OSError, ValueError) as error:
        sys.exit(f"cannot read {path} as a sparse .npz or Matrix Market file: {error}")


def whole_job(counts: scipy.sparse.csr_array) -> np.ndarray:
    """Weight the counts, find topics, link similar rows and spread a label along the links. It knows only scipy."""
    X = TfidfTransformer().fit_transform(counts)
    strengths = TruncatedSVD(min(20, *X.shape), random_state=0).fit(X).singular_values_ if min(X.shape) > 1 else []
    some = X[:2000]
    links = (some @ some.T > 0.15).astype(float)
    groups, _ = csgraph.connected_components(links)
    system = csgraph.laplacian(links) + 0.01 * scipy.sparse.eye_array(links.shape[0])
    spread, _ = linalg.cg(system, np.arange(links.shape[0]) % 2, rtol=1e-8)
    return np.log1p([sum(strengths), groups, spread.mean(), spread.max()])  # so that each counts in the comparison


def accelerated(counts: scipy.sparse.csr_array) -> np.ndarray:
    with spx.accelerate():  # what `python -m spx` does for a whole script
        return whole_job(counts)


def jobs(A: Any) -> dict[str, Callable[[Any], Any]]:
    """Each job is ordinary code that knows nothing of spx."""
    rng, (m, n) = np.random.default_rng(0), A.shape
    x, y, X = (rng.random(shape).astype(A.dtype) for shape in (n, m, (n, 32)))
    scores, rank = A @ rng.standard_normal(n), min(20, m - 1, n - 1)
    labels = scores > np.median(scores)
    found = {
        "A @ x": lambda A: A @ x,
        "A.T @ y": lambda A: A.T @ y,
        "A @ X": lambda A: A @ X,
        "A.mean(axis=0)": lambda A: A.mean(axis=0),
    }
    if labels.any():
        found["LogisticRegression"] = lambda A: LogisticRegression(tol=1e-6).fit(A, labels).predict_proba(A)
    if rank > 0 and A.nnz:
        found["TruncatedSVD"] = lambda A: TruncatedSVD(rank, random_state=0).fit(A).singular_values_
        found["NMF"] = lambda A: NMF(rank, max_iter=30, random_state=0).fit(A).reconstruction_err_
    return found


def timed(job: Callable[[Any], Any], A: Any) -> tuple[float, Any]:
    times = []
    for _ in range(3):
        start = time.perf_counter()
        result = job(A)
        times.append(time.perf_counter() - start)
    return min(times), result


def compare(name: str, on_scipy: tuple[float, np.ndarray], on_spx: tuple[float, np.ndarray]) -> bool:
    """Print two timed results side by side, and return whether they agree."""
    (slow, expected), (fast, result) = on_scipy, on_spx
    difference = np.abs(result - expected).max() / max(np.abs(expected).max(), 1e-3)
    agrees = bool(difference < 1e-2)  # an iterative fit stops at a slightly different point
    verdict = f"answers {'agree' if agrees else 'DIFFER'} ({difference:.0e})"
    print(f"{name:20}{slow * 1e3:9.2f} ms{fast * 1e3:9.2f} ms{slow / fast:9.1f}x  {verdict}")
    return agrees


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("path", nargs="?", type=Path, help="an .npz, .mtx or .mtx.gz file")
    path = parser.parse_args().path
    given = read(path) if path else corpus()
    if given.ndim != 2 or 0 in given.shape or not np.isfinite(given.data).all():
        sys.exit(f"the demo needs a 2-D matrix of finite values with rows and columns; this one is {given!r}")
    print(f"{given.shape[0]:,} x {given.shape[1]:,}, {given.nnz:,} entries of {given.dtype}, total {given.sum():.10g}")
    # The estimators want real, non-negative floats; text and counts are usually scaled like this.
    counts = abs(given).log1p().to_scipy()
    theirs = normalize(counts)
    ours = spx.csr_array(theirs)  # the one change

    warnings.simplefilter("ignore", ConvergenceWarning)
    print(f"{'':20}{'scipy':>12}{'spx':>12}{'speed-up':>10}  on {spx.get_num_threads()} threads")
    print("\nscipy's own arrays, under the accelerator:")
    agreed = compare("A whole job", timed(whole_job, counts), timed(accelerated, counts))
    print("\nspx's array in place of scipy's:")
    for name, job in jobs(theirs).items():
        agreed &= compare(name, timed(job, theirs), timed(job, ours))
    return int(not agreed)


if __name__ == "__main__":
    sys.exit(main())
