from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import scipy.sparse as sp
import scipy.sparse.linalg
from matrices import definite, grid_edges, laplacian, poisson
from numpy.linalg import LinAlgError

import spx
from spx.linalg import amg, ichol, ilu0

from support import ROOT, check, from_entries, run_python, threaded

RNG = np.random.default_rng(0)


def iterations(A, M, solver=spx.linalg.cg, b=None):
    b, steps = A @ np.random.default_rng(1).random(A.shape[0]) if b is None else b, []
    x, info = solver(A, b, M=M, rtol=1e-8, maxiter=200, callback=lambda x: steps.append(1))
    assert info == 0 and np.linalg.norm(A @ x - b) <= 2e-8 * np.linalg.norm(b)
    return len(steps)


def grounded(shape, weigh):
    first, second, axes = grid_edges(*shape)
    A = laplacian(first, second, weigh(first, second, axes), np.prod(shape))
    return (A + sp.diags_array(A.diagonal() * (np.arange(A.shape[0]) < shape[-1]))).tocsr()


def across_blocks(first, second, axes):
    conductivity = np.kron(10 ** RNG.uniform(-4, 4, (10, 10)), np.ones((8, 8))).ravel()
    return np.minimum(conductivity[first], conductivity[second])


def convection(n, behind, ahead=0.0):
    T = sp.diags_array([-1 - behind, 2 + behind + ahead, -1 - ahead], offsets=[-1, 0, 1], shape=(n, n))
    return sp.kronsum(T, T.T, format="csr")


def shuffled(A):
    order = RNG.permutation(A.shape[0])
    return A[order][:, order]


DIFFUSIONS = {
    "line": lambda: poisson(5000),
    "square": lambda: poisson(80, 80),
    "cube": lambda: poisson(18, 18, 18),
    "shuffled": lambda: shuffled(poisson(80, 80)),
    "shuffled and large": lambda: shuffled(poisson(150, 150)),
    "anisotropic": lambda: grounded((80, 80), lambda first, second, axes: 1e-3**axes),
    "layers": lambda: grounded((16, 16, 16), lambda first, second, axes: np.where(axes == 1, 1e-3, 1)),
    "jumps": lambda: grounded((80, 80), across_blocks),
    "singular": lambda: laplacian(*grid_edges(70, 70)[:2], 1.0, 4900),
    "singular pieces": lambda: sp.block_diag([laplacian(*grid_edges(n, n)[:2], 0.1, n * n) for n in range(1, 25)]),
    "penalty": lambda: poisson(60, 60) + sp.diags_array(1e8 * (np.arange(3600) < 60)),
    "tiny": lambda: poisson(60, 60) * 1e-100,
    "mass": lambda: abs(poisson(60, 60)) + sp.eye_array(3600),
    "Hermitian": lambda: (A := poisson(60, 60)) + 0.01j * (sp.triu(A, 1) - sp.tril(A, -1)),
    "hub": lambda: poisson(60, 60) + laplacian(np.zeros(900, int), np.arange(1, 3600, 4), 1.0, 3600),
    "small world": lambda: laplacian(*RNG.integers(5000, size=(2, 25_000)), 1.0, 5000),
}


@pytest.mark.parametrize("name", DIFFUSIONS)
def test_amg_needs_few_iterations_and_little_memory(name, threads):
    A = DIFFUSIONS[name]().tocsr()
    M = amg(A)
    assert iterations(A, M) <= 20
    assert sum(level.entries for level in M._levels) < 2.5 * A.nnz


@pytest.mark.parametrize(("behind", "ahead"), [(0.1, 0), (1.0, 0), (100.0, 0), (0.5, -0.5), (1.5, -1.5)])
def test_amg_for_convection(behind, ahead, threads):
    A = convection(70, behind, ahead)
    for each in A, A.T, -shuffled(A):
        assert iterations(each, amg(each), spx.linalg.bicgstab) <= 15


def test_the_iterations_of_amg_do_not_grow():
    small, large = (iterations(A, amg(A), scipy.sparse.linalg.cg) for A in (poisson(40, 40), poisson(320, 320)))
    assert large <= small + 2


@pytest.mark.parametrize("count", [1, 2, 16])
def test_the_cycle_is_symmetric_definite_and_repeatable(count):
    A = shuffled(poisson(10, 11))
    with threaded(count):
        D = amg(A) @ np.eye(110)
        check(amg(A).H @ np.eye(110)[:, :3], D[:, :3])
    np.testing.assert_allclose(D, D.T, atol=1e-13)
    spectrum = np.linalg.eigvals(D @ A.toarray()).real
    assert spectrum.min() > 0.4 and spectrum.max() < 1 + 1e-12


def test_amg_shows_its_levels():
    lines = repr(amg(poisson(50, 50))).splitlines()
    assert lines[2].split() == ["0", "2,500", "12,300"] and len(lines) >= 5


def check_on_pattern(product, A):
    rows, cols = A.nonzero()
    np.testing.assert_allclose(product.toarray()[rows, cols], A.toarray()[rows, cols], atol=1e-12)


@pytest.mark.parametrize("dtype", [float, complex])
@pytest.mark.parametrize("format", ["csr", "csc"])
def test_incomplete_factors_agree_with_the_matrix_on_its_pattern(format, dtype):
    A = definite(90, RNG, dtype).tolil()
    A[0, 1:], A[1:, 0], A[0, 0] = 1e-3, 1e-3, 5  # a long row
    A, B = A.asformat(format), RNG.random((90, 2)) + 1j
    M = ichol(A)
    check_on_pattern(M.L @ M.L.conj().T, A)
    assert M.L.nnz == sp.tril(A).nnz and M.shift == 0
    check(M.L @ (M.L.conj().T @ (M @ B)), B, rtol=1e-11)
    A = (A + sp.triu(A, 2) / 3).asformat(format)
    M = ilu0(A)
    check_on_pattern(product := M.L @ M.U, A)
    assert M.L.nnz + M.U.nnz == A.nnz + 90
    check(product @ (M @ B), B, rtol=1e-11)
    check(product.conj().T @ M.rmatvec(B[:, 0]), B[:, 0], rtol=1e-11)


def test_incomplete_factors_save_iterations():
    A, C = poisson(40, 40), convection(40, 1)
    assert 2 * iterations(A, ichol(A)) < iterations(A, None)
    assert 2 * iterations(C, ilu0(C), spx.linalg.bicgstab) < iterations(C, None, spx.linalg.bicgstab)


def test_ichol_shifts_a_definite_matrix_that_has_no_such_factor():
    A = sp.csr_array([[3.0, -2, 0, 2], [-2, 3, -2, 0], [0, -2, 3, -2], [2, 0, -2, 3]])  # Kershaw's
    M = ichol(A)
    assert M.shift > 0 and iterations(A, M) <= 5
    check_on_pattern(M.L @ M.L.T, A + M.shift * 3 * sp.eye_array(4))


@pytest.mark.parametrize("make", [amg, ichol, ilu0])
class TestEveryPreconditioner:
    @pytest.mark.parametrize("n", [0, 1, 100])
    @pytest.mark.parametrize("dtype", [bool, np.int8, np.float32, np.complex64])
    def test_the_identity(self, make, n, dtype):
        M, expected = make(spx.eye_array(n, dtype=dtype)), dtype if np.dtype(dtype).kind in "fc" else float
        assert M.shape == (n, n) and M.dtype == expected
        check(M @ np.arange(n, dtype=expected), np.arange(n, dtype=expected), rtol=1e-6)

    def test_duplicates_wide_indices_and_later_changes(self, make, threads):
        A, b = poisson(20, 20).tocoo(), RNG.random(400)
        twice = RNG.permutation(2 * A.nnz) % A.nnz
        messy = from_entries("csr", A.shape, [axis[twice] for axis in A.coords], A.data[twice] / 2, np.int64)
        clean = A.tocsr()
        M = make(clean)
        clean.data[:], clean.indices[:] = 0, -1
        check(make(messy) @ b, M @ b)
        check(M @ (1j * b), 1j * (M @ b), rtol=1e-12)

    def test_threads_may_share_it(self, make):
        M, sides = make(poisson(40, 40)), RNG.random((12, 1600))
        with ThreadPoolExecutor(4) as pool:
            check(np.array(list(pool.map(M.matvec, sides))), np.array([M @ b for b in sides]))

    def test_bad_matrices(self, make):
        A = spx.csr_array(poisson(10, 10))
        with pytest.raises(ValueError, match="square"):
            make(A[:-1])
        with pytest.raises(LinAlgError, match="NaN"):
            make(A * np.nan)
        with pytest.raises(LinAlgError, match="row 0"):
            make(A - 4 * spx.eye_array(100))
        A.indices[5] = 100
        with pytest.raises(ValueError, match="100"):
            make(A)


def test_the_example_and_the_benchmark_run():
    assert "If the paste conducted 1% better" in run_python(ROOT / "examples" / "heat_sink.py", 20).stdout
    arguments = "-m", "benchmarks", "systems", "-i", "poisson2d-30", "-l", "scipy", "-k", "iterate|spsolve"
    assert "of 2 cells" in run_python(*arguments, PYTHONPATH=str(ROOT)).stdout
