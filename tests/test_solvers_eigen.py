"""Eigenvalues and singular values, against LAPACK."""

import numpy as np
import pytest
import scipy.linalg
import scipy.sparse.linalg
from scipy.sparse.linalg import ArpackError, ArpackNoConvergence, LinearOperator

import spx
from spx import linalg
from spx.linalg._locality import gathered

from support import Place, check, fetch, property_test, put

WHICH = ["LM", "LA", "SA", "SM", "BE"]


def path(n):
    return 2 * np.eye(n) - np.eye(n, k=1) - np.eye(n, k=-1)


def grid(side):
    return np.kron(path(side), np.eye(side)) + np.kron(np.eye(side), path(side))


def laplacian(rng, n):
    W = np.triu(rng.random((n, n)) < 3 / n, 1) * 1.0
    return np.diag((W + W.T).sum(axis=1)) - W - W.T


def rotated(rng, values):
    Q = np.linalg.qr(rng.standard_normal((len(values), len(values)))).Q
    return Q * values @ Q.T


SPECTRA = {
    "random": lambda rng, n: rotated(rng, rng.standard_normal(n)),
    "grid": lambda rng, n: grid(int(n**0.5) + 1),
    "copies": lambda rng, n: np.kron(np.eye(4), rotated(rng, rng.standard_normal(n // 4 + 1))),
    "disconnected": lambda rng, n: scipy.linalg.block_diag(*(laplacian(rng, n // 3 + 1) for _ in range(3))),
    "few values": lambda rng, n: np.diag(rng.integers(-2, 3, n) * 1.0),
    "low rank": lambda rng, n: rotated(rng, np.arange(n) // (n - 1) * 5.0 - (np.arange(n) < 2)),
    "clusters": lambda rng, n: rotated(rng, np.arange(n) // 3 + 1e-9 * rng.random(n)),
    "outlier": lambda rng, n: np.diag(np.append(rng.random(n - 1), 1e3)),
    "zero": lambda rng, n: np.zeros((n, n)),
}


def hermitian(draw):
    sizes = [70, 3, 12, 45, 130] if Place.device == "cpu" else [3, 12]
    D, dtype = SPECTRA[draw.one_of(SPECTRA)](draw.rng, draw.one_of(sizes)), draw.dtype("dfDF")
    phases = np.exp(1j * draw.rng.random(len(D))) if dtype.kind == "c" else np.ones(len(D))
    D = (phases[:, None] * D * phases.conj()).astype(dtype)
    return (D + D.conj().T) / 2


def wanted(values, which, k):
    """In a form that is the same for every right choice."""
    values = np.sort(abs(values) if which[1] == "M" else values)
    return {"L": values[-k:], "S": values[:k], "B": np.append(values[: k // 2], values[k // 2 - k :])}[which[0]]


def check_pairs(D, values, vectors, tolerance, M=None):
    values, vectors, M = fetch(values), fetch(vectors), np.eye(len(D)) if M is None else M
    assert abs(vectors.conj().T @ M @ vectors - np.eye(len(values))).max() <= tolerance
    assert abs(D @ vectors - M @ vectors * values).max() <= tolerance * max(abs(D).max(), 1e-3)


@property_test
def test_eigsh_misses_nothing(draw):
    D, which = hermitian(draw), draw.one_of(WHICH)
    n, exact = len(D), np.linalg.eigvalsh(D.astype("D"))
    k, tol = min(draw.one_of([6, 1, 2, 15, n]), n - 1), draw.one_of([0, 0, 1e-5])
    v0 = draw.one_of([None, put(np.ones(n)), put(np.eye(n)[0])])
    values, vectors = linalg.eigsh(spx.csr_array(D).to_device(Place.device), k, which=which, v0=v0, tol=tol)
    error = 300 * np.finfo(D.dtype).eps + 3 * tol
    assert values.dtype == D.real.dtype and vectors.dtype == D.dtype
    assert abs(wanted(fetch(values), which, k) - wanted(exact, which, k)).max() <= error * abs(exact).max()
    check_pairs(D, values, vectors, 10 * error)


@property_test
def test_eigsh_with_a_shift_or_a_mass(draw):
    if Place.device != "cpu":
        return
    D = hermitian(draw)
    n, k = len(D), min(draw.one_of([6, 1, 11]), len(D) - 2)
    M = draw.one_of([None, (np.eye(n) + path(n) / 4).astype(D.dtype)])
    exact, sigma = scipy.linalg.eigvalsh(D.astype("D"), M), draw.one_of([-0.0123, 0.4321, None])
    mode = draw.one_of(["normal", "cayley"]) if sigma else "normal"
    kind = draw.one_of([spx.csr_array, np.asarray])
    values, vectors = linalg.eigsh(kind(D), k, None if M is None else kind(M), sigma, mode=mode)
    merit = abs(exact) if sigma is None else abs((exact + sigma if mode == "cayley" else 1) / (exact - sigma))
    error = np.finfo(D.dtype).eps ** 0.6
    if mode == "cayley":  # it maps an eigenvalue far from the shift to nearly 1, where rounding hides its digits
        error += 4 * np.finfo(D.dtype).eps * abs(exact / sigma).max()
    expected = np.sort(exact[np.argsort(merit)[-k:]])
    assert abs(wanted(values, "LM", k) - wanted(expected, "LM", k)).max() <= error * max(abs(exact).max(), 1)
    check_pairs(D, values, vectors, 10 * error, M)


@pytest.mark.parametrize("parts", [1, 3])
@pytest.mark.parametrize("sigma", [-1e-14, -1e-9, -1e-5])
def test_a_shift_next_to_a_null_space(parts, sigma):
    D = grid(9)
    D = np.kron(np.eye(parts), D - np.diag(D.sum(axis=1)))
    values, vectors = linalg.eigsh(spx.csr_array(D), 7, sigma=sigma)
    check(values, np.linalg.eigvalsh(D)[:7], rtol=1e-11)
    check_pairs(D, values, vectors, 1e-9)


@pytest.mark.parametrize("massive", [12, 60])
def test_a_singular_mass(massive):
    K, M = path(120), np.diag(np.arange(120) % (120 // massive) == 0) * 1.0
    values, vectors = linalg.eigsh(spx.csr_array(K), 5, spx.csr_array(M), 0)
    check(values, 1 / scipy.linalg.eigvalsh(M, K)[:-6:-1], rtol=1e-10)
    check_pairs(K, values, vectors, 1e-9, M)


@pytest.mark.parametrize("scale", [1e-200, 1e200])
def test_matrices_whose_squares_leave_the_range(scale):
    A = spx.diags_array(np.arange(60.0) * scale)
    check(linalg.eigsh(A, 2)[0] / scale, [58.0, 59], rtol=1e-12)
    check(linalg.svds(A, 2)[1] / scale, [58.0, 59], rtol=1e-12)


@pytest.mark.parametrize("which", WHICH)
@pytest.mark.parametrize("sigma", [None, 2.3])
@pytest.mark.parametrize("vectors", [True, False])
def test_eigenvalues_come_in_scipys_order(which, sigma, vectors):
    A = scipy.sparse.diags_array(np.append(-1.07 * np.arange(1, 30), np.arange(1.0, 30)), format="csr")
    ours, theirs = (
        la.eigsh(A, 5, None, sigma, which, return_eigenvectors=vectors) for la in (linalg, scipy.sparse.linalg)
    )
    check(ours[0] if vectors else ours, theirs[0] if vectors else theirs, rtol=1e-10)


def test_failures_are_reported():
    with pytest.raises(ArpackNoConvergence, match="0/2") as failure:
        linalg.eigsh(spx.csr_array(path(300)), 2, ncv=5, maxiter=2)
    assert failure.value.eigenvectors.shape == (300, 0)
    with pytest.raises(ArpackError, match="NaN"):
        linalg.eigsh(spx.diags_array(np.append(np.ones(99), np.nan)), 2)
    with pytest.warns(RuntimeWarning, match="not Hermitian"):
        linalg.eigsh(spx.random_array((60, 60), density=0.2, rng=0), 3)


def test_the_same_bits_on_every_call(threads):
    A = spx.random_array((80, 80), density=0.1, rng=0)
    for call in lambda: linalg.eigsh(A + A.T)[1], lambda: linalg.svds(A)[0], lambda: linalg.eigs(A, 2)[1]:
        check(call(), call())


@pytest.mark.parametrize("form", [spx.csr_array, np.asarray, scipy.sparse.linalg.aslinearoperator])
@pytest.mark.parametrize("above", [0, 0.1])
def test_eigs_finds_a_zero_eigenvalue(form, above):
    D = np.diag(np.arange(100.0)) + np.diag(np.arange(99) * above / 99, 1)
    check(np.sort(linalg.eigs(form(D), 2, which="SR")[0]), [0j, 1], rtol=1e-8)


@property_test
def test_svds(draw):
    D = hermitian(draw)
    D = draw.one_of([D, D[:, 1:], D[1:], np.vstack([D, D])])
    exact, which = np.linalg.svdvals(D.astype("D"))[::-1], draw.one_of(["LM", "LM", "SM"])
    k, eps = min(draw.one_of([6, 1, 15]), min(D.shape) - 1), np.finfo(D.dtype).eps
    u, s, vh = fetch(linalg.svds(spx.csc_array(D).to_device(Place.device), k, which=which))
    assert (u.dtype, s.dtype, vh.dtype) == (D.dtype, D.real.dtype, D.dtype)
    assert abs(s**2 - wanted(exact, which, k) ** 2).max() <= 300 * eps * exact[-1] ** 2
    for Q in u, vh.T:
        check(Q.conj().T @ Q, np.eye(k), dtype=False, rtol=1000 * eps)
    assert abs(u.conj().T @ D @ vh.conj().T - np.diag(s)).max() <= 1000 * eps * exact[-1]


def test_small_singular_values_beside_a_large_one_in_single_precision():
    D = (np.random.default_rng(0).standard_normal((300, 100)) + 100).astype("f")
    check(linalg.svds(spx.csr_array(D), 5)[1] / np.linalg.svdvals(D.astype("d"))[4::-1], np.ones(5), rtol=1e-4)


@property_test
def test_the_spectral_norm(draw):
    A, D = draw.sparse(draw.shape(least=1) if Place.device == "cpu" else (5, 3), "dfDl?b")
    check(linalg.norm(A, 2), np.linalg.norm(D.astype("D"), 2), dtype=False, rtol=1e-5)


@property_test
def test_lobpcg(draw):
    n, k, dtype = 40, draw.one_of([3, 1, 6]), draw.dtype("dfDF")
    D, largest = np.diag(np.arange(n) // 2 + 1).astype(dtype), draw.flag()
    B = draw.one_of([None, (np.eye(n) + path(n) / 40).astype(dtype)])
    M = None if largest else draw.one_of([None, lambda R: put(1 / D.diagonal())[:, None] * R])
    exact, Q = scipy.linalg.eigh(D, B)
    exact, Q, skipped = (*((exact[::-1], Q[:, ::-1]) if largest else (exact, Q)), draw.one_of([0, 2]))
    A, metric = (x if x is None else spx.csr_array(x).to_device(Place.device) for x in (D, B))
    X, tol = draw.rng.standard_normal((n, k)).astype(dtype), 30 * np.finfo(dtype).eps ** 0.7
    X.flags.writeable = False
    values, vectors = linalg.lobpcg(A, put(X), metric, M, put(Q[:, :skipped].copy()), tol, 999, largest)
    check(values, exact[skipped:][:k], rtol=tol)
    check_pairs(D, values, vectors, tol, B)


def test_lobpcg_follows_scipys_iterates_and_warns_as_it_does():
    A, X = spx.csr_array(grid(12)), np.random.default_rng(0).random((144, 3))
    histories = []
    for la in linalg, scipy.sparse.linalg:
        with pytest.warns(UserWarning, match="Exited"):
            histories.append(la.lobpcg(A.to_scipy(), X.copy(), maxiter=5, retLambdaHistory=True)[2])
    check(np.array(histories[0]), histories[1], rtol=1e-8)
    with pytest.raises(ValueError, match="dependent initial"):
        linalg.lobpcg(A, np.ones((144, 2)))


def test_operators_with_no_dtype_or_strided_results():
    class Doubling(LinearOperator):
        def _matvec(self, x):
            return np.repeat(np.arange(50) * x.ravel(), 2)[::2]

    check(linalg.eigsh(Doubling(None, (50, 50)), 2)[0], [48.0, 49], rtol=1e-12)


@pytest.mark.parametrize("seed", range(20))
def test_copies_behind_a_start_in_one_block(seed):
    """The probe leaves out unfinished Ritz vectors, which must not hide the last copy."""
    D = SPECTRA["copies"](np.random.default_rng(seed), 260)
    values = linalg.eigsh(spx.csr_array(D), 10, which="SA", v0=np.eye(len(D))[0], tol=1e-8)[0]
    check(values, np.linalg.eigvalsh(D)[:10], rtol=1e-7)


@pytest.mark.parametrize("dtype", ["f", "d"])
def test_a_large_null_space(dtype):
    D = SPECTRA["disconnected"](np.random.default_rng(0), 260)
    check(linalg.eigsh(spx.csr_array(D, dtype=dtype), 10, which="SA", maxiter=400)[0], np.zeros(10, dtype), rtol=1e-5)


@pytest.mark.parametrize("format", ["csr", "csc"])
def test_a_shuffled_matrix_is_renumbered(format):
    n = 60_000
    diagonal, shuffle = np.append([9, -64], np.zeros(n - 2)), np.random.default_rng(0).permutation(n)
    A = spx.diags_array([np.full(n - 1, 1j), diagonal, np.full(n - 1, -1j)], offsets=[-1, 0, 1], format="csr")
    A = A[shuffle][:, shuffle].asformat(format)
    assert gathered(A) is not None
    values, vectors = linalg.eigsh(A, 2, v0=np.ones(n))
    check(A @ vectors, vectors * values, rtol=1e-11)


@pytest.mark.parametrize(("dtype", "outlier"), [("f", 1e3), ("f", 1e4), ("d", 1e9)])
def test_singular_values_whose_squares_drown_in_an_outliers(dtype, outlier):
    values = np.append(np.linspace(0, 1, 100), [outlier, outlier]).astype(dtype)
    check(linalg.svds(spx.diags_array(values), 6)[1], values[-6:], rtol=1e-5)


@pytest.mark.parametrize("seed", range(6))
def test_a_shift_next_to_a_null_space_of_many_dimensions(seed):
    D = SPECTRA["disconnected"](np.random.default_rng(seed), 90)
    check(linalg.eigsh(spx.csr_array(D), 15, sigma=-1e-13)[0], np.linalg.eigvalsh(D)[:15], rtol=1e-11)
