"""Run products and scikit-learn fits on scipy's array and on spx's, and compare answers and times.

    python examples/demo.py [matrix.npz | matrix.mtx | matrix.mtx.gz]

Without a file it makes a seeded corpus of word counts.
"""

import argparse
import sys
import time
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import scipy.io
from sklearn.decomposition import NMF, TruncatedSVD
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import normalize

import spx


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


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("path", nargs="?", type=Path, help="an .npz, .mtx or .mtx.gz file")
    path = parser.parse_args().path
    given = read(path) if path else corpus()
    if given.ndim != 2 or 0 in given.shape or not np.isfinite(given.data).all():
        sys.exit(f"the demo needs a 2-D matrix of finite values with rows and columns; this one is {given!r}")
    print(f"{given.shape[0]:,} x {given.shape[1]:,}, {given.nnz:,} entries of {given.dtype}, total {given.sum():.10g}")
    # The estimators want real, non-negative floats; text and counts are usually scaled like this.
    theirs = normalize(abs(given).log1p().to_scipy())
    ours = spx.csr_array(theirs)  # the one change

    warnings.simplefilter("ignore", ConvergenceWarning)
    print(f"{'':20}{'scipy':>12}{'spx':>12}{'speed-up':>10}  on {spx.get_num_threads()} threads")
    agreed = True
    for name, job in jobs(theirs).items():
        (slow, expected), (fast, result) = timed(job, theirs), timed(job, ours)
        difference = np.abs(result - expected).max() / max(np.abs(expected).max(), 1e-3)
        agrees = bool(difference < 1e-2)  # an iterative fit stops at a slightly different point
        verdict = f"answers {'agree' if agrees else 'DIFFER'} ({difference:.0e})"
        print(f"{name:20}{slow * 1e3:9.2f} ms{fast * 1e3:9.2f} ms{slow / fast:9.1f}x  {verdict}")
        agreed &= agrees
    return int(not agreed)


if __name__ == "__main__":
    sys.exit(main())
